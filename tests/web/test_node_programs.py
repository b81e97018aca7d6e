"""The WebAssembly programs under Node.js give the same results as the native programs."""

import gzip
import json
import lzma
import os
import pty
import shutil
import signal
import subprocess
import time
import zipfile

import pytest

from support import AUDIT, FIXTURES, TOOLS, VERIFY, run_process
from support.archives import build_tar, build_zip
from support.webassembly import WEB, WEB_AUDIT, WEB_VERIFY, assert_same_result

CASES = sorted(path.parent for path in FIXTURES.glob("*cases/*/expect.json"))
STORE = FIXTURES / "audit/store"
TRUST = ("--trust", FIXTURES / "audit/recorder.jwk")
ALLOW = ("--allow", "partial,unknown")
MEMBERS = [(f"Zürich/{path.name}", path.read_bytes()) for path in sorted(STORE.glob("*.jsonl"))]
ARCHIVE_BUILDERS = {
    "q4.tar": lambda: build_tar(MEMBERS),
    "q4.tar.gz": lambda: gzip.compress(build_tar(MEMBERS)),
    "q4.tar.xz": lambda: lzma.compress(build_tar(MEMBERS), check=lzma.CHECK_SHA256, preset=0),
    "x86.tar.xz": lambda: lzma.compress(
        build_tar(MEMBERS), filters=[{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 0}]
    ),
    "q4.tar.zst": lambda: run_process("zstd", input=build_tar(MEMBERS)).stdout,
    "deflate.zip": lambda: build_zip(MEMBERS),
    "bzip2.zip": lambda: build_zip(MEMBERS, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda: build_zip(MEMBERS, zipfile.ZIP_LZMA),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fixture_case_has_same_json_report(case):
    expected = json.loads((case / "expect.json").read_text())
    result = assert_same_result("ardyn-verify", "--format", "json", *expected["args"], cwd=case)
    assert json.loads(result.stdout)["exit"] == expected["exit"]


@pytest.mark.parametrize("name", ["gateway-0.1.0", "gateway-0.2.0"])
def test_gateway_store_has_same_json_report(name):
    result = assert_same_result("ardyn-verify", "--format=json", "--trust=trust.json", "store", cwd=FIXTURES / name)
    assert json.loads(result.stdout)["summary"]["verdicts"]["SUPPORTED"] > 0


@pytest.mark.parametrize("report_format", ["text", "jsonl", "junit", "sarif", "markdown", "github"])
def test_report_format_is_identical(report_format):
    assert assert_same_result("ardyn-verify", *TRUST, "--format", report_format, STORE).returncode == 3


@pytest.mark.parametrize("name", ARCHIVE_BUILDERS)
def test_archive_has_same_result_when_intact_and_corrupt(tmp_path, name):
    path, data = tmp_path / name, ARCHIVE_BUILDERS[name]()
    path.write_bytes(data)
    assert assert_same_result("ardyn-verify", *TRUST, *ALLOW, "--format=json", path).returncode == 0
    # libzstd's x86-64 assembly and its portable code give different causes for a corrupt block.
    start = len(data) - 4 if name.endswith(".zst") else len(data) // 2
    path.write_bytes(data[:start] + bytes(byte ^ 1 for byte in data[start : start + 2000]) + data[start + 2000 :])
    assert assert_same_result("ardyn-verify", *TRUST, *ALLOW, "--format=json", path).returncode in (1, 2)


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_pipe_on_standard_input_is_read(path):
    result = assert_same_result("ardyn-verify", *TRUST, *ALLOW, path, input=ARCHIVE_BUILDERS["q4.tar.gz"]())
    assert result.returncode == 0


@pytest.mark.parametrize("wire_bytes", [100, 16300, 300_000])
def test_entries_of_each_size_have_same_digests(tmp_path, wire_bytes):
    key = run_process(TOOLS / "make_evidence", "logs", tmp_path / "logs", 1, 30, wire_bytes, 1).stdout
    (tmp_path / "key").write_bytes(key)
    assert assert_same_result("ardyn-verify", "--trust=key", "--format=json", "logs", cwd=tmp_path).returncode == 0


def test_directory_with_links_and_special_files_has_same_report(tmp_path):
    root = shutil.copytree(STORE, tmp_path / "input")
    (root / "empty").mkdir()
    (root / "parent").symlink_to("..")
    (root / "loop.jsonl").symlink_to("loop.jsonl")
    (root / "external").symlink_to(FIXTURES / "audit/ci-run")
    (root / "copy.jsonl").symlink_to(next(STORE.glob("*.jsonl")).name)
    os.mkfifo(root / "fifo.jsonl")
    for name in (os.fsdecode(b"latin1-\xfc.jsonl"), "back\\slash.jsonl", "\ufeffbom.jsonl"):
        (root / name).write_text("{}\n")
    for index in range(300):
        (root / f"note-{index:0100}.txt").touch()
    (tmp_path / "link").symlink_to("input")
    assert assert_same_result("ardyn-verify", *TRUST, "--format=json", "link", cwd=tmp_path).returncode == 1


def test_deeply_nested_json_has_same_report(tmp_path):
    for depth in (100, 500, 1000, 2000, 100_000):
        (tmp_path / f"{depth}.jsonl").write_text('{"record":' + '{"b":1,"a":' * depth + "1" + "}" * depth + "}\n")
    assert assert_same_result("ardyn-verify", *TRUST, "--format=json", tmp_path).returncode == 1


@pytest.mark.parametrize(
    "arguments",
    ["--help", "--version", "", "--bogus=secret", "-x", "-xh", "--trust", "a --trust", "--he", "a --m=1", "--help=1",
     "--form json missing", "missing --jobs 2 -- --other", "--output json=missing/a.json a", "--trust . a"],
)  # fmt: skip
def test_command_line_has_same_result(tmp_path, arguments):
    result = assert_same_result("ardyn-verify", *arguments.split(), cwd=tmp_path)
    assert result.stdout or result.stderr


@pytest.mark.parametrize(
    "arguments",
    ["stats", "stats --tz Asia/Kathmandu", "list --format csv --tz Europe/Zurich", "list --tz local --format jsonl",
     "list --since 2026-10-25T02:30 --tz America/St_Johns", "list --grep refund", "timeline", "contracts", "heads",
     "sample --size 5 --seed 1 --by tool"],
)  # fmt: skip
def test_audit_command_has_same_output(monkeypatch, arguments):
    monkeypatch.setenv("TZ", "Australia/Lord_Howe")
    result = assert_same_result("ardyn-audit", *arguments.split(), *TRUST, STORE)
    assert (result.returncode, bool(result.stdout)) == (0, True)


def test_unknown_time_zone_is_rejected():
    assert assert_same_result("ardyn-audit", "list", "--tz", "Europe/Atlantis", *TRUST, STORE).returncode == 2


def test_policy_check_has_same_report():
    arguments = ["--policy=policy.json", "--trust=ci.jwk", "--trust=recorder.jwk", "--now=2026-12-18T15:00Z"]
    result = assert_same_result("ardyn-audit", "check", *arguments, "ci-run", "store", cwd=FIXTURES / "audit")
    assert result.returncode == 1


def read_tree(directory):
    return {
        path.relative_to(directory): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in directory.rglob("*")
    }


@pytest.mark.parametrize(
    "arguments",
    ["bundle -o out.zip", "bundle -o out.tar.gz", "export 93944a25b3ada3759918767471c5a3f3-2 -o out",
     "redact --tool read_file -o out",
     "check --policy {policy} --now 2027-01-01 --output sarif=out.sarif"],
)  # fmt: skip
def test_output_files_have_same_content_and_mode(tmp_path, arguments):
    results = []
    for name, program in (("native", AUDIT), ("web", WEB_AUDIT)):
        directory = tmp_path / name
        directory.mkdir()
        words = [word.format(policy=FIXTURES / "audit/policy.json") for word in arguments.split()]
        process = run_process(program, *words, *TRUST, STORE, cwd=directory)
        results.append((process.returncode, process.stderr, read_tree(directory)))
    assert results[0][2], results[0][1]
    assert results[1] == results[0]


def test_output_does_not_overwrite_evidence(tmp_path):
    log = shutil.copy(next(STORE.glob("*.jsonl")), tmp_path / "log.jsonl")
    original = log.read_bytes()
    assert assert_same_result("ardyn-verify", *TRUST, f"--output=json={log}", STORE).returncode == 2
    assert log.read_bytes() == original


def test_concurrent_trust_edits_keep_every_key(isolated_home):
    key_files = [FIXTURES / path for path in ("audit/recorder.jwk", "audit/ci.jwk", "gateway-0.2.0/trust.json")]
    processes = [subprocess.Popen([WEB_AUDIT, "trust", "add", path]) for path in key_files]
    assert [process.wait(60) for process in processes] == [0, 0, 0]
    (trust_file,) = (isolated_home / ".config/ardyn").iterdir()
    assert len(json.loads(trust_file.read_text())["keys"]) == 3
    assert assert_same_result("ardyn-verify", *ALLOW, STORE).returncode == 0


def test_terminal_gets_same_colored_output(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    outputs = []
    for program in (VERIFY, WEB_VERIFY):
        controller, terminal = pty.openpty()
        subprocess.run([program, *TRUST, *ALLOW, next(STORE.glob("*.jsonl"))], stdout=terminal, timeout=60, check=False)
        os.write(terminal, b"\0")
        output = b""
        while not output.endswith(b"\0"):
            output += os.read(controller, 65536)
        outputs.append(output)
        os.close(terminal)
        os.close(controller)
    assert b"\x1b[" in outputs[0]
    assert outputs[1] == outputs[0]


def test_closed_pipe_does_not_truncate_report_file(tmp_path):
    results = []
    for program in (VERIFY, WEB_VERIFY):
        reader, writer = os.pipe()
        os.close(reader)
        command = [program, *TRUST, f"--output=json={tmp_path / 'report.json'}", STORE]
        process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=60, check=False)
        os.close(writer)
        results.append((process.returncode, process.stderr, json.loads((tmp_path / "report.json").read_text())))
        (tmp_path / "report.json").unlink()
    assert results[1] == results[0]


def test_termination_signal_removes_unfinished_copy(tmp_path):
    command = [WEB_AUDIT, "bundle", *TRUST, "-o", "out.zip", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        while not list(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_corrupt_module_exits_with_status_2(tmp_path):
    for name in ("bin", "npm", "runtime"):
        shutil.copytree(WEB / name, tmp_path / name)
    shutil.copy(WEB / "package.json", tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/ardyn-verify.wasm").write_bytes(b"\0asm")
    result = run_process(tmp_path / "bin/ardyn-verify", *TRUST, STORE)
    assert result.returncode == 2
    assert result.stderr.startswith(b"ardyn-verify: CompileError")


def test_memory_exhaustion_exits_with_status_2(tmp_path):
    (tmp_path / "large.jsonl").write_text('{"record":"' + "a" * 12_000_000 + '"}\n')
    result = run_process("node", "--wasm-max-mem-pages=256", WEB_VERIFY, *TRUST, tmp_path / "large.jsonl")
    assert result.returncode == 2
    assert b"not enough memory" in result.stderr
