"""ardyn-verify against its goals. docs/performance.md has the method."""

import json
import subprocess

from support import BUILD, VERIFY
from support.bench import (
    RECEIPTS,
    TRUST,
    generate_evidence,
    get_cached_input,
    measure_command,
    measure_signature_seconds,
    print_heading,
    print_row,
)

FORMATS = ("text", "json", "jsonl", "junit", "sarif", "markdown", "github")
SMALL_COUNT, MEDIUM_COUNT, FILE_COUNT = RECEIPTS // 10, RECEIPTS // 5, RECEIPTS // 100


def measure_verify(*arguments, **options):
    return measure_command(VERIFY, "--trust", TRUST, *arguments, **options)


def generate_log(receipts, **options):
    return generate_evidence(receipts, **options) / "000000.jsonl"


def generate_transformed_log(name, receipts, transform):
    def write_log(path):
        with open(generate_log(receipts), "rb") as lines, open(path, "wb") as out:
            out.writelines(transform(line) for line in lines)

    return get_cached_input(f"{name}-{receipts}.jsonl", write_log)


def benchmark_large_logs(signature_seconds):
    for receipts in (MEDIUM_COUNT, RECEIPTS):
        cost = measure_verify(generate_log(receipts), runs=5)
        seconds_per_receipt = cost.seconds / receipts
        speedup = signature_seconds / seconds_per_receipt
        result = f"{seconds_per_receipt * 1e6:.2f} µs each = 1/{speedup:.1f} check, {cost.mebibytes:.0f} MiB"
        is_met = seconds_per_receipt <= signature_seconds / 8 and cost.mebibytes <= 64
        print_row(f"one log of {receipts:,} receipts", result, "1/8 check, 64 MiB", is_met)


def generate_archive(directory, extension, *command):
    """Returns a cached archive of `directory`. `command` takes the archive's path, then the files."""
    return get_cached_input(
        f"{directory.name}.{extension}",
        lambda path: subprocess.check_call([*command, path.absolute(), "."], cwd=directory),
    )


def benchmark_archives():
    """Compares verifying each archive format with that format's own integrity test."""
    for extension, receipts, goal, create_command, test_command in (
        ("tar.gz", RECEIPTS, 1.2, ("tar", "-I", "gzip -1", "-cf"), ("gzip", "-t")),
        ("tar.zst", SMALL_COUNT, None, ("tar", "--zstd", "-cf"), ("zstd", "-t")),
        ("tar.xz", FILE_COUNT, None, ("tar", "-I", "xz -0", "-cf"), ("xz", "-t")),
        ("zip", SMALL_COUNT, None, ("zip", "-qr1"), ("unzip", "-t")),
    ):
        path = generate_archive(generate_evidence(receipts), extension, *create_command)
        cost = measure_verify(path, runs=1)
        ratio = cost.seconds / measure_command(*test_command, path, runs=1).seconds
        result = f"{cost.seconds:.2f} s = {ratio:.2f} x {' '.join(test_command)}, {cost.mebibytes:.0f} MiB"
        print_row(f"{receipts:,} receipts as {extension}", result, *((f"{goal} x", ratio <= goal) if goal else ()))


def benchmark_every_signature(signature_seconds):
    cost = measure_verify("--every-signature", generate_log(FILE_COUNT))
    print_row(
        f"{FILE_COUNT:,} receipts, --every-signature",
        f"{cost.seconds / (2 * FILE_COUNT) / signature_seconds:.2f} checks an entry",
    )


def benchmark_small_files(signature_seconds):
    logs = measure_verify(generate_evidence(5, FILE_COUNT))
    documents = measure_verify("--allow", "excerpt", generate_evidence(1, FILE_COUNT, kind="documents"))
    for label, cost in (("logs of 5 receipts", logs), ("receipt documents", documents)):
        ratio = cost.seconds / FILE_COUNT / signature_seconds
        result = f"{ratio:.2f} checks a file, {cost.mebibytes:.0f} MiB"
        print_row(f"{FILE_COUNT:,} {label}", result, "2.5 checks", ratio <= 2.5)


def benchmark_large_replies():
    for mebibytes, count in ((1, 200), (10, 20), (50, 6), (50, 1)):
        path = generate_log(count, wire_bytes=mebibytes << 20)
        cost, digest = measure_verify(path), measure_command("openssl", "dgst", "-sha256", path)
        ratio = cost.seconds / digest.seconds
        result = f"{ratio:.2f} x openssl dgst, {cost.mebibytes:.0f} MiB"
        print_row(f"replies of {mebibytes} MiB: {count}", result, "2 x", ratio <= 2)


def reverse_members(value):
    if not isinstance(value, dict):
        return value
    return {name: reverse_members(value[name]) for name in reversed(value)}


def indent_line(line):
    return json.dumps(json.loads(line), indent=2).encode() + b"\n"


def reorder_line(line):
    return json.dumps(reverse_members(json.loads(line))).encode() + b"\n"


def benchmark_reformatted_logs():
    clean = measure_verify(generate_log(SMALL_COUNT), runs=5)
    for label, transform in (("re-indented", indent_line), ("reordered", reorder_line)):
        ratio = measure_verify(generate_transformed_log(label, SMALL_COUNT, transform), runs=5).seconds / clean.seconds
        print_row(f"{SMALL_COUNT:,} receipts, {label}", f"{ratio:.2f} x the clean log", "3 x", ratio <= 3)


def benchmark_corrupt_logs(signature_seconds):
    transforms = {
        "record changed": lambda line: line.replace(b'"time":"20', b'"time":"21'),
        "content changed": lambda line: line.replace(b"jsonrpc", b"jsonrpd"),
        "line truncated": lambda line: line[:-20] + b"\n",
    }
    for label, transform in transforms.items():
        cost = measure_verify(
            generate_transformed_log(label.replace(" ", "-"), SMALL_COUNT, transform), runs=1, status=1
        )
        ratio = cost.seconds / (2 * SMALL_COUNT) / signature_seconds
        result = f"{ratio:.2f} checks an entry, {cost.mebibytes:.0f} MiB"
        print_row(f"every entry corrupt: {label}", result, "1 check", ratio <= 1)
    count = 20 * RECEIPTS
    path = get_cached_input(f"braces-{count}.jsonl", lambda path: path.write_bytes(b"{\n" * count))
    print_row(f"{count:,} lines of one brace", f"{measure_verify(path, status=1).seconds / count * 1e9:.0f} ns each")


def benchmark_single_receipt():
    path = generate_evidence(1, kind="documents") / "000000.json"
    cost, empty = measure_verify(path, runs=200), measure_command(BUILD / "tests" / "empty", runs=200)
    overhead_ms = (cost.seconds - empty.seconds) * 1e3
    result = f"{cost.seconds * 1e3:.2f} ms, {overhead_ms:+.2f} over an empty program"
    print_row("one receipt", result, "+1 ms", overhead_ms <= 1)


def benchmark_report_scaling():
    """Measures each report format at two sizes. With an untrusted key, every receipt is an issue."""
    unrelated_trust = get_cached_input("unrelated-key.txt", lambda path: path.write_text("11" * 32 + "\n"))
    for name in FORMATS:
        for label, trust, status in (("passing", TRUST, 0), ("untrusted", unrelated_trust, 1)):
            command = (VERIFY, "--trust", trust, "--format", name)
            small = measure_command(*command, generate_log(SMALL_COUNT), status=status)
            large = measure_command(*command, generate_log(RECEIPTS), runs=2, status=status)
            times = f"{small.seconds:.2f} to {large.seconds:.2f} s"
            result = f"{times}, {small.mebibytes:.0f} to {large.mebibytes:.0f} MiB"
            is_met = large.seconds <= 12.5 * small.seconds and large.mebibytes <= small.mebibytes + 4
            print_row(f"{name}, {label}: {SMALL_COUNT:,} to {RECEIPTS:,}", result, "in proportion, flat", is_met)


def main():
    signature_seconds = measure_signature_seconds()
    print_heading(f"ardyn-verify; one libsodium signature check takes {signature_seconds * 1e6:.1f} µs")
    benchmark_large_logs(signature_seconds)
    benchmark_archives()
    benchmark_every_signature(signature_seconds)
    benchmark_small_files(signature_seconds)
    benchmark_large_replies()
    benchmark_reformatted_logs()
    benchmark_corrupt_logs(signature_seconds)
    benchmark_single_receipt()
    benchmark_report_scaling()


if __name__ == "__main__":
    main()
