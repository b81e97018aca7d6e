"""How ledgers and witness policies are found, parsed and reported."""

import base64
import gzip
import itertools
import json
import os
import threading
from xml.etree import ElementTree

import pytest

from support.archives import build_tar, build_zip
from support.evidence import KEY, OTHER_KEY, Log
from support.ledger import LOG_SIGNER, ORIGIN, WITNESS, Ledger, LogSigner, Witness, make_policy
from support.witnessed_store import (
    LEDGER_NAME,
    WitnessedStore,
    get_time,
    make_period_options,
    make_witness_options,
    verify_store,
)

STORE = WitnessedStore()
LEDGER = bytes(STORE.ledger)
LOG_FILES = {name: content for name, content in STORE.get_files().items() if name != LEDGER_NAME}
HEAD = next(line for line in STORE.ledger.lines if line.startswith("head"))
STATEMENT = (
    f"The evidence of {ORIGIN} is complete and unaltered from 2026-12-01T00:00:00Z to 2026-12-05T00:00:00Z, "
    "witnessed by w1 with a largest delay of 60 seconds."
)
LOG_LINE = f"log {LOG_SIGNER.verifier_key}\n"
WITNESS_LINES = "".join(f"witness {alias} {Witness(alias).verifier_key}\n" for alias in ("w1", *"abcde"))


def append_lines(*lines):
    return LEDGER + "".join(line + "\n" for line in lines).encode()


def write_logs(workspace):
    for name, content in LOG_FILES.items():
        workspace.write_file(f"logs/{name}", content)
    return "logs"


def verify_ledger(workspace, ledger, policy=None):
    options = make_witness_options(workspace, policy)
    return workspace.verify(*options, write_logs(workspace), workspace.write_file("ledger", ledger))


def make_unknown_signature(size=68):
    return f"— other.example {base64.b64encode(bytes(size)).decode()}"


def cosign_last_checkpoint(time):
    return WITNESS.cosign(STORE.ledger.get_checkpoint_text(), time)


EQUIVALENT_LEDGERS = {
    "bom-and-crlf": b"\xef\xbb\xbf" + LEDGER.replace(b"\n", b"\r\n"),
    "trailing-whitespace": LEDGER.replace(b"\n", b" \t\n"),
    "empty-lines": b"\n" + LEDGER.replace(b"\n", b"\n \n"),
    "no-final-newline": LEDGER[:-1],
    "torn-head": LEDGER + HEAD[:-1].encode(),
    "torn-signature": LEDGER + cosign_last_checkpoint(get_time(6))[:-8].encode(),
    "torn-with-zeros": LEDGER + bytes(4096),
    "gzip": gzip.compress(LEDGER),
}


@pytest.mark.parametrize("name", EQUIVALENT_LEDGERS)
def test_equivalent_ledger_gives_the_same_result_and_is_not_a_conflict(workspace, name):
    assert verify_ledger(workspace, EQUIVALENT_LEDGERS[name])["summary"]["witness_statement"] == STATEMENT
    workspace.write_file(f"logs/{LEDGER_NAME}", LEDGER)
    assert verify_ledger(workspace, EQUIVALENT_LEDGERS[name])["summary"]["witness_statement"] == STATEMENT


def test_unknown_signatures_and_heads_after_the_last_witnessed_checkpoint_are_ignored(workspace):
    ledger = WitnessedStore().ledger
    ledger.lines += [make_unknown_signature(5000), *[make_unknown_signature()] * 61]
    ledger.add_checkpoint(None, Log(99), cosigners=[]).add_head({**STORE.logs[0].get_head(), "hash": "0" * 64})
    assert verify_ledger(workspace, ledger)["summary"]["witness_statement"] == STATEMENT


INVALID_LINES = {
    "upper-case-hex": ([HEAD[:5] + HEAD[5:].upper()], "lower-case"),
    "two-spaces": ([HEAD.replace(" 5 ", "  5 ")], "seq"),
    "leading-zero": ([HEAD.replace(" 5 ", " 05 ")], "seq"),
    "seq-too-large": ([HEAD.replace(" 5 ", f" {2**53} ")], "seq"),
    "extra-field": ([HEAD + " 0"], "hash"),
    "indented": ([" " + HEAD], "expected a line"),
    "second-header": ([STORE.ledger.lines[0]], "expected a line"),
    "late-skip": ([STORE.ledger.shorten(1).decode().splitlines()[1]], "second line"),
    "wrong-size": ([STORE.ledger.lines[-3].replace(" 3 ", " 2 ")], "size is 2"),
    "wrong-root": ([f"checkpoint 3 {'A' * 43}="], "tree hash"),
    "stray-bits": ([f"checkpoint 3 {'A' * 42}B="], "base64"),
    "unpadded": ([STORE.ledger.lines[-3][:-1]], "base64"),
    "non-ascii-base64": (["— other.example AAAAAAé"], "base64"),
    "signature-after-head": ([HEAD, make_unknown_signature()], "directly follow"),
    "65-signatures": ([make_unknown_signature()] * 63, "more than 64"),
    "key-id-only": ([make_unknown_signature(4)], "4 bytes"),
    "timestamp-0": ([cosign_last_checkpoint(0)], "does not verify"),
    "year-10000": ([cosign_last_checkpoint(253402300800)], "does not verify"),
    "negative-timestamp": ([cosign_last_checkpoint(2**64 - 1)], "does not verify"),
    "log-signature-of-other-text": ([LOG_SIGNER.sign("other\n")], "does not verify"),
}


@pytest.mark.parametrize("name", INVALID_LINES)
def test_invalid_line_is_reported_with_its_number_and_cause(workspace, name):
    lines, cause = INVALID_LINES[name]
    report = verify_ledger(workspace, append_lines(*lines))
    [finding] = report["findings"]
    assert (report.status, finding["code"]) == (1, "LEDGER_INVALID")
    assert finding["line"] == len(STORE.ledger.lines) + len(lines) and cause in finding["message"]


@pytest.mark.parametrize(
    ("ledger", "cause"),
    [
        (LEDGER.replace(b"ledger/1", b"ledger/2"), "newer release"),
        (append_lines(make_unknown_signature(13000)), "16 KiB"),
        (LEDGER + b"x" * 100_000, "16 KiB"),
        (LEDGER.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(append_lines(*[HEAD] * 200))[:-12], "ledger: "),
    ],
    ids=["later-version", "long-line", "long-last-line", "utf-16", "truncated-gzip"],
)
def test_unsupported_ledger_cannot_be_checked(workspace, ledger, cause):
    report = verify_ledger(workspace, ledger)
    assert (report.status, report.findings) == (2, set()) and cause in report.stderr


def test_differing_ledgers_cannot_be_checked_in_any_order(workspace):
    shorter = "".join(line + "\n" for line in STORE.ledger.lines[:7])
    paths = [write_logs(workspace), workspace.write_file("a", LEDGER), workspace.write_file("b", shorter)]
    for order in itertools.permutations(paths):
        report = workspace.verify(*make_witness_options(workspace), *order)
        assert (report.status, report.findings) == (2, set()) and "differs from the one in" in report.stderr
        assert report["summary"]["ledgers"][0]["checkpoints"] == 0


@pytest.mark.parametrize("build", [build_tar, build_zip, lambda members: gzip.compress(build_tar(members))])
def test_ledger_is_found_after_the_logs_in_an_archive(workspace, build):
    archive = workspace.write_file("bundle", build({**LOG_FILES, "notes/renamed.txt": LEDGER}.items()))
    assert workspace.verify(*make_witness_options(workspace), archive)["summary"]["witness_statement"] == STATEMENT


def test_ledger_must_precede_the_logs_in_a_pipe(workspace):
    options, members = make_witness_options(workspace), list(STORE.get_files().items())
    report = workspace.verify(*options, "-", input=build_tar(members))
    assert (report.status, report.findings) == (2, set()) and "put the ledger first" in report.stderr
    assert workspace.verify(*options, "-", input=build_tar(members[::-1])).status == 0
    assert workspace.verify(*options, write_logs(workspace), "-", input=LEDGER).status == 0
    ledger_path = workspace.write_file("ledger", LEDGER)
    assert workspace.verify(*options, "-", ledger_path, input=b"".join(LOG_FILES.values())).status == 0


def test_fifo_is_opened_once(workspace):
    fifo = workspace.directory / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[LEDGER], daemon=True).start()
    assert workspace.verify(*make_witness_options(workspace), write_logs(workspace), "fifo", timeout=30).status == 0


def test_ledger_with_an_invalid_first_line_is_skipped_with_the_cause(workspace):
    ledger = workspace.write_file("ledger", LEDGER.replace(b"\n", b"\r"))
    process = workspace.run_verifier(*make_witness_options(workspace), write_logs(workspace), ledger)
    assert process.returncode == 1 and b"LEDGER_MISSING" in process.stdout and b"ends in CR" in process.stdout


def test_other_ledgers_are_skipped_and_listed(workspace):
    workspace.write_file("logs/other.ledger", Ledger(LogSigner("example.com/other")))
    assert verify_ledger(workspace, LEDGER)["summary"]["skipped"] == ["logs/other.ledger"]
    report = workspace.verify("logs", "ledger")
    assert (report.status, report["summary"]["skipped"]) == (0, ["logs/other.ledger", "ledger"])
    assert (report["summary"]["ledgers"], report["summary"]["max_delay_seconds"]) == ([], None)
    assert workspace.verify("ledger").status == 2


@pytest.mark.parametrize("head_count", [0, 2000])
def test_ledger_header_does_not_hide_a_log(workspace, head_count):
    workspace.write_file("logs/hidden.jsonl", append_lines(*[HEAD] * head_count) + bytes(Log(99)))
    report = workspace.verify(write_logs(workspace))
    assert report.status == 2 and "contains JSON" in report.stderr


def test_each_origin_needs_a_ledger_and_the_statement_has_their_common_period(workspace):
    other = LogSigner("example.com/other", OTHER_KEY)
    policy = make_policy(logs=[LOG_SIGNER, other])
    assert verify_ledger(workspace, LEDGER, policy).findings == {"LEDGER_MISSING"}
    workspace.write_file("logs/other", Ledger(other).add_checkpoint(get_time(2)).add_checkpoint(get_time(4, 12)))
    statement = verify_ledger(workspace, LEDGER, policy)["summary"]["witness_statement"]
    assert f"{ORIGIN} and {other.name} is" in statement
    assert "from 2026-12-02T00:00:00Z to 2026-12-04T12:00:00Z" in statement


def test_log_key_counts_only_for_its_own_origin(workspace):
    other, ledger = LogSigner("example.com/other", OTHER_KEY), Ledger().add_checkpoint(get_time(5))
    ledger.lines[-2] = other.sign(ledger.get_checkpoint_text())
    report = verify_ledger(workspace, ledger, make_policy(logs=[LOG_SIGNER, other]))
    assert report["summary"]["ledgers"][0] == {
        "origin": ORIGIN,
        "from": None,
        "to": None,
        "checkpoints": 0,
        "witnesses": [],
    }


def test_log_key_can_be_rotated(workspace):
    ledger = WitnessedStore().ledger
    ledger.signer = LogSigner(key=OTHER_KEY)
    report = verify_ledger(workspace, ledger.add_checkpoint(get_time(6)), make_policy([LOG_SIGNER, ledger.signer]))
    assert report.status == 0 and [ledger["checkpoints"] for ledger in report["summary"]["ledgers"]] == [9]


def test_period_without_calls_passes_with_only_the_ledger(workspace):
    options = (*make_witness_options(workspace), workspace.write_file("ledger", LEDGER), "--max-delay", "1h")
    assert workspace.verify(*options, "--since", "2026-12-03T10:00", "--until", "2026-12-04").status == 0
    assert workspace.verify(*options, "--since", "36h").status == 0
    assert workspace.verify(*options, "--since", "2 days ago").findings == {"WITNESSED_LOG_MISSING"}
    statement = workspace.verify(*options, "--since", "2026-12-06")["summary"]["witness_statement"]
    assert statement.startswith("The witnesses prove no period complete")


def test_json_report_has_the_witness_members(workspace):
    report = verify_store(workspace, STORE)
    assert sorted(receipt["witnessed"] for receipt in report.receipts) == [
        f"2026-12-0{day}T09:01:00.000000Z" for day in (1, 1, 2, 2, 3, 3)
    ]
    assert report["summary"]["ledgers"] == [{
        "origin": ORIGIN, "from": "2026-12-01T00:00:00.000000Z", "to": "2026-12-05T00:00:00.000000Z",
        "checkpoints": 8, "witnesses": ["w1"],
    }]  # fmt: skip


@pytest.mark.parametrize("report_format", ["text", "json", "jsonl", "junit", "sarif", "markdown", "github"])
def test_every_format_has_the_statement(workspace, report_format):
    arguments = ("--format", report_format, STORE.write(workspace))
    assert STATEMENT in workspace.run_verifier(*make_witness_options(workspace), *arguments).stdout.decode()
    output = workspace.run_verifier(*arguments).stdout.decode()
    assert "completeness of the evidence rest on the key" in output and "unaltered" not in output


def test_witness_name_is_escaped_in_every_format(workspace):
    name = "<b>`##[error]%0A\u202e"
    options = make_witness_options(workspace, f"{LOG_LINE}witness {name} {WITNESS.verifier_key}\nquorum {name}\n")
    formats = ("text", "junit", "markdown", "github", "json")
    workspace.run_verifier(*options, *(f"--output={each}={each}" for each in formats), STORE.write(workspace))
    text, junit, markdown, github, json_text = ((workspace.directory / each).read_text() for each in formats)
    assert "\u202e" not in text + junit + markdown + github + json_text
    assert "<b>`##[error]" in "".join(ElementTree.fromstring(junit).itertext())
    assert "\n- `The evidence of" in markdown and "<b>`" not in markdown
    assert github.startswith("::notice ") and "##[error]%250A" in github.splitlines()[0]
    assert json.loads(json_text)["summary"]["ledgers"][0]["witnesses"] == [name]


@pytest.mark.parametrize(
    "policy",
    [
        "\ufeff" + make_policy().replace("\n", "\r\n"),
        "# comment\n\n" + make_policy().replace(" ", " \t ").replace("\n", " \n\t").rstrip(),
        f"{LOG_LINE}{WITNESS_LINES}group x any a b\ngroup y 1 w1\nquorum y\n",
    ],
    ids=["bom-and-crlf", "whitespace", "unused-group"],
)
def test_equivalent_policy_gives_the_same_result(workspace, policy):
    assert verify_ledger(workspace, LEDGER, policy)["summary"]["witness_statement"] == STATEMENT


def make_group_policy(lines):
    return LOG_LINE + WITNESS_LINES + lines.replace("; ", "\n")


INVALID_POLICIES = {
    "empty": ("", "no log line"),
    "no-log": (WITNESS_LINES + "quorum a", "no log line"),
    "no-quorum": (make_group_policy(""), "no quorum line"),
    "quorum-none": (make_group_policy("quorum none"), "quorum none"),
    "two-quorums": (make_group_policy("quorum a; quorum b"), "line 9: a second quorum"),
    "undefined": (make_group_policy("quorum z"), '"z" is not a witness'),
    "redefined": (make_group_policy("group a all b"), "already defined"),
    "member-twice": (make_group_policy("group x 2 a a; quorum x"), "already a member"),
    "self-member": (make_group_policy("group x 1 x"), '"x" is not a witness'),
    "threshold-0": (make_group_policy("group x 0 a"), "threshold"),
    "threshold-too-high": (make_group_policy("group x 3 a b"), "threshold"),
    "any-of-2": (make_group_policy("group x any a b; quorum x"), "disjoint"),
    "2-of-4": (make_group_policy("group x 2 a b c d; quorum x"), "disjoint"),
    "all-of-splittable": (make_group_policy("group x 1 a b; group y 1 c d; group z all x y; quorum z"), "disjoint"),
    "2-of-3-with-splittable": (make_group_policy("group x any a b; group y 2 x c d; quorum y"), "disjoint"),
    "same-witness-key": (make_group_policy(f"witness z {Witness('a', name='z').verifier_key}"), "same public key"),
    "same-log-key": (make_group_policy(f"log {LogSigner('z').verifier_key}"), "same public key"),
    "witness-has-log-key": (make_policy(witnesses=[Witness(key=KEY)]), "needs its own key"),
    "log-key-as-witness": (make_group_policy(f"witness z {LOG_SIGNER.verifier_key}"), "type 0x01"),
    "witness-key-as-log": (make_group_policy(f"log {WITNESS.verifier_key}"), "type 0x04"),
    "renamed-key": (make_policy().replace(ORIGIN, "example.org"), "does not match"),
    "invalid-origin": (make_policy(logs=[LogSigner("café")]), "not an origin"),
    "trailing-comment": (make_group_policy("quorum a # b"), "line of its own"),
    "control-character": (make_group_policy("quorum a\0"), "control character"),
    "cr": (make_policy().replace("\n", "\r"), "ends in CR"),
    "utf-16": (make_policy().encode("utf-16"), "UTF-16"),
}


@pytest.mark.parametrize("name", INVALID_POLICIES)
def test_invalid_policy_is_an_error_that_names_the_file_and_cause(workspace, name):
    policy, cause = INVALID_POLICIES[name]
    report = verify_ledger(workspace, LEDGER, policy)
    assert (report.status, report.receipts) == (2, [])
    assert "witnesses.policy: " in report.stderr and cause in report.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since", "2026-12-01"], "--since requires --witnesses"),
        (["--until", "2026-12-01"], "--until requires --witnesses"),
        (["--now", "2026-12-01"], "--now requires --witnesses"),
        (["--max-delay", "1h"], "--max-delay requires --witnesses"),
        (["--witnesses", ""], "empty"),
        (["--witnesses=witnesses.policy", "--witnesses=witnesses.policy"], "--witnesses"),
        (["--witnesses=witnesses.policy", "--since", ""], "--since"),
        (["--witnesses=witnesses.policy", "--until", "01/02/2026"], "--until"),
        (["--witnesses=witnesses.policy", "--max-delay", "24"], "--max-delay"),
        (["--witnesses=witnesses.policy", *make_period_options(2, 2)], "earlier than --until"),
        (["--witnesses=witnesses.policy", "--output", "text=witnesses.policy"], "witnesses.policy"),
    ],
)
def test_invalid_options_are_usage_errors(workspace, arguments, cause):
    make_witness_options(workspace)
    process = workspace.run_verifier(*arguments, STORE.write(workspace))
    assert process.returncode == 2 and cause in process.stderr.decode()
