"""Reports do not depend on the user's locale."""

import json
import os

import pytest

from support import FIXTURES, VERIFY, run_process
from support.evidence import Log, VerifierWorkspace, make_request

# It has a decimal comma, and its lower case of "I" is not "i".
TURKISH = "tr_TR.ISO-8859-9"
FORMATS = ["text", "json", "jsonl", "junit", "sarif", "markdown", "github"]


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    directory = tmp_path_factory.mktemp("locales")
    result = run_process("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", directory / TURKISH)
    assert result.returncode == 0, result.stderr
    turkish = os.environ | {"LOCPATH": str(directory), "LC_ALL": TURKISH}
    assert run_process("locale", "decimal_point", env=turkish).stdout == b",\n"
    return [os.environ | {"LC_ALL": "C"}, os.environ | {"LC_ALL": "C.UTF-8"}, turkish]


def test_reports_are_identical_in_every_locale(environments, tmp_path):
    log = Log()
    log.add_successful_call("İstanbul ılık 東京", tool="LIST_İ", arguments={"ratio": 1.5})
    log.add_failed_call(tool="Größe")
    log.add_timed_out_call()
    # U+0130 folds to "i", so "İd" is a second "id" and makes the request ambiguous. "Íd" does not.
    for name in ("İd", "Íd"):
        log.add_call(make_request()[:-1] + f',"{name}":2}}', rpc_id="1")
    workspace = VerifierWorkspace(tmp_path)
    workspace.write_file("günlük.jsonl", bytes(log))

    for name in FORMATS:
        arguments = ["--format", name.upper(), "--allow", "TIMING,PARTIAL", "günlük.jsonl"]
        results = [workspace.run_verifier(*arguments, env=environment) for environment in environments]
        assert {(result.returncode, result.stdout, result.stderr) for result in results} == {
            (1, results[0].stdout, b"")
        }
    verdicts = workspace.verify("günlük.jsonl", env=environments[-1]).verdicts
    assert verdicts == ["SUPPORTED", "PARTIALLY SUPPORTED", "outcome_unknown", "INVALID", "outcome_unknown"]

    case = FIXTURES / "cases" / "big-id-and-numbers"
    arguments = json.loads((case / "expect.json").read_text())["args"]
    results = [run_process(VERIFY, "--format", "json", *arguments, cwd=case, env=env) for env in environments]
    assert {(result.returncode, result.stdout) for result in results} == {(0, results[0].stdout)}
