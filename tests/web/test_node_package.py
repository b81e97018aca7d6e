"""The packed npm package, installed outside the checkout."""

import json
import os
import re
import sys
import tarfile

import pytest

from support import BUILD, FIXTURES, PEERS, ROOT, VERIFY, run_process
from support.webassembly import WEB, get_package_archive

TOOL_MODULES = PEERS / "web/node_modules"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A directory with the installed package and the output of scripts/demo."""
    directory = tmp_path_factory.mktemp("project")
    (directory / "package.json").write_text('{"type": "module"}')
    environment = dict(os.environ, HOME=str(directory), PYTHON=sys.executable)
    install = run_process("npm", "install", "--offline", get_package_archive(), cwd=directory, env=environment)
    assert install.returncode == 0, install.stderr
    # The demo finds the package's ardyn-verify first, and checks its exit statuses.
    environment["PATH"] = f"{directory}/node_modules/.bin:{BUILD}:{os.environ['PATH']}"
    demo = run_process(ROOT / "scripts/demo", directory, env=environment)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    return directory


def evaluate_expression(project, expression):
    """Returns the value of the JavaScript `expression`, or the error that it rejects with as a string."""
    script = f"""import {{ verify }} from "ardyn-offline";
        console.log(JSON.stringify(await ({expression}).catch(String)));"""
    result = run_process("node", "--input-type=module", "-e", script, cwd=project)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)


def test_installed_programs_verify_demo(project):
    programs = project / "node_modules/.bin"
    for path, expected_status in (("store", 3), ("altered", 1)):
        result = run_process(programs / "ardyn-verify", "--trust=trust.json", path, cwd=project)
        assert result.returncode == expected_status
    assert (
        b"rebuild_index"
        in run_process(programs / "ardyn-audit", "list", "--trust=trust.json", "store", cwd=project).stdout
    )


def test_verify_resolves_to_json_report(project):
    paths = ["store", "altered", "--help"]
    calls = [f"verify('{path}', {{trust: 'trust.json', allow: ['partial', 'unknown']}})" for path in paths]
    reports = evaluate_expression(project, f"Promise.all([{','.join(calls)}])")
    assert [report.pop("passed") for report in reports] == [True, False, False]
    options = ["--trust=trust.json", "--allow=partial,unknown", "--format=json", "--"]
    assert reports == [json.loads(run_process(VERIFY, *options, path, cwd=project).stdout) for path in paths]


def test_verify_passes_witness_options(project):
    case = (FIXTURES / "ledger-cases/head-removed").as_uri()
    options = f"trust: new URL('{case}/trust.json'), witnesses: new URL('{case}/witnesses.policy'), maxDelay: '1h'"
    report = evaluate_expression(
        project, f"verify(new URL('{case}/store'), {{{options}, now: new Date('2026-12-04')}})"
    )
    assert "LEDGER_INVALID" in {finding["code"] for finding in report["findings"]}


def test_verify_rejects_invalid_options(project):
    expected_errors = {
        "{minReceipt: 1}": "TypeError: unknown option minReceipt",
        "{trust: []}": "TypeError: trust: expected at least one file",
        "{trust: 'trust.json\\0x'}": "TypeError: trust: expected a string without NUL",
        "{allow: ['everything']}": "Error: ardyn-verify: ",
        "{signal: AbortSignal.abort()}": "AbortError",
    }
    calls = [f"verify('store', {options}).catch(String)" for options in expected_errors]
    errors = evaluate_expression(project, f"Promise.all([{','.join(calls)}])")
    for error, expected_prefix in zip(errors, expected_errors.values(), strict=True):
        assert error.startswith(expected_prefix)


def test_documented_example_and_real_reports_match_declarations(project):
    example = re.search(r"```js\n(.*?)```", (ROOT / "docs/webassembly.md").read_text(), re.S)[1]
    (project / "example.js").write_text(example)
    assert b"read_note SUPPORTED" in run_process("node", "example.js", cwd=project).stdout
    # An object literal with a member that Report lacks is an error, so the declarations stay complete.
    reports = []
    for name in ("cases/every-kind", "cases/store-log-deleted", "ledger-cases/crashed-log-in-covered-period"):
        arguments = json.loads((FIXTURES / name / "expect.json").read_text())["args"]
        report = json.loads(run_process(VERIFY, "--format=json", *arguments, cwd=FIXTURES / name).stdout)
        reports.append({**report, "passed": False})
    (project / "example.ts").write_text(
        f"""{example}
        const reports: import("ardyn-offline").Report[] = {json.dumps(reports)};
        // @ts-expect-error
        await verify("store", {{ allow: ["everything"] }});"""
    )
    options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "esnext"]
    result = run_process(TOOL_MODULES / ".bin/tsc", *options, "example.ts", cwd=project)
    assert result.returncode == 0, result.stdout.decode()


def test_package_has_license_of_each_library():
    with tarfile.open(get_package_archive()) as archive:
        text = archive.extractfile("package/THIRD_PARTY_LICENSES.txt").read().decode()
    assert set(re.findall(r"^======== (\S+) \d", text, re.M)) == {
        *("bzip2", "jansson", "libarchive", "libsodium", "libzstd", "pcre2", "xz-utils", "zlib"),
        *("wasi-libc", "libclang-rt-22-dev-wasm32"),
    }


def test_package_has_no_build_directory_name():
    with tarfile.open(get_package_archive()) as archive:
        contents = [archive.extractfile(member).read() for member in archive]
    assert sum(content.startswith(b"\0asm") for content in contents) == 2
    for directory in (ROOT, PEERS, WEB):
        assert not any(os.fsencode(f"{directory}/") in content for content in contents)
