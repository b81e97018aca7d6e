"""The WebAssembly ardyn-verify under Node.js against the native one with --jobs 1."""

from support import VERIFY
from support.bench import RECEIPTS, TRUST, generate_evidence, measure_command, print_heading, print_row
from support.webassembly import WEB_VERIFY

MAX_RATIO = 3


def compare_builds(label, path, *options):
    native, web = (
        measure_command(program, "--trust", TRUST, "--jobs", 1, *options, path) for program in (VERIFY, WEB_VERIFY)
    )
    ratio = web.seconds / native.seconds
    result = f"{web.seconds:.2f} s = {ratio:.2f} x native, {web.mebibytes:.0f} MiB"
    print_row(label, result, f"{MAX_RATIO} x", ratio <= MAX_RATIO)


def main():
    print_heading("ardyn-verify in WebAssembly")
    log = generate_evidence(RECEIPTS)
    compare_builds(f"one log of {RECEIPTS:,} receipts", log)
    compare_builds(f"one log of {RECEIPTS:,} receipts, as JSON", log, "--format", "json")
    print_row("start-up (--version)", f"{measure_command(WEB_VERIFY, '--version').seconds * 1000:.0f} ms")


if __name__ == "__main__":
    main()
