"""The holder of the signing key tampers with a witnessed store: each row of docs/verdicts.md, and the ledger."""

import datetime

import pytest

from support.evidence import OTHER_KEY, Log, make_document, to_json_lines
from support.ledger import WITNESS, Ledger, LogSigner, Witness, make_policy
from support.witnessed_store import HOUR, WitnessedStore, add_calls, get_time, make_period_options, verify_store

ALLOW_ALL = ("--allow", "partial,unknown,withheld,open-log,missing-log,excerpt,timing,unwitnessed")
PERIOD = make_period_options(1, 4)


@pytest.fixture
def store():
    return WitnessedStore()


def delete_entry(store):
    del store.logs[2].entries[1]


def reorder_entries(store):
    store.logs[2].entries[1:5] = store.logs[2].entries[3:5] + store.logs[2].entries[1:3]


def truncate_newest_log(store):
    del store.logs[2].entries[3:]


def truncate_and_close_newest_log(store):
    truncate_newest_log(store)
    store.logs[2].close()


def extend_closed_log(store):
    store.logs[2].entries.pop()
    add_calls(store.logs[2], get_time(3, 9)).close()


def rewrite_log_and_successors(store):
    for day in (2, 3):
        store.logs[day - 1] = store.make_log(day, text="rewritten")


def rewrite_and_witness_again(store):
    store.logs[2] = store.make_log(3, text="rewritten")
    store.ledger.add_checkpoint(get_time(5), store.logs[2])


def delete_log(index):
    return lambda store: store.logs.pop(index)


def delete_newest_log_and_its_head(store):
    log = store.logs.pop()
    store.ledger.lines = [line for line in store.ledger.lines if log.id not in line]


def delete_newest_log_and_truncate_ledger(store):
    log = store.logs.pop()
    del store.ledger.lines[next(i for i, line in enumerate(store.ledger.lines) if log.id in line) :]


def delete_newest_log_and_later_cosignatures(store):
    log = store.logs.pop()
    lines = store.ledger.lines
    first = next(i for i, line in enumerate(lines) if log.id in line)
    lines[first:] = [line for line in lines[first:] if WITNESS.name not in line]


def delete_ledger(store):
    store.ledger = None


def replace_ledger(**ledger_options):
    def tamper(store):
        store.logs.pop()
        store.ledger = Ledger(**ledger_options)
        store.ledger.add_checkpoint(get_time(1)).add_checkpoint(get_time(2, 9), *store.logs).add_checkpoint(get_time(5))

    return tamper


def replay_old_cosignature(store):
    delete_newest_log_and_truncate_ledger(store)
    store.ledger.lines[-1] = WitnessedStore().ledger.lines[-1]


def skip_head_of_deleted_log(store):
    store.logs.pop(0)
    store.ledger = store.ledger.shorten(1)


TAMPERINGS = {
    "delete-entry": (delete_entry, "RECORDS_MISSING"),
    "reorder-entries": (reorder_entries, "CHAIN_BROKEN"),
    "truncate-log": (truncate_newest_log, "HEAD_MISMATCH"),
    "truncate-and-close-log": (truncate_and_close_newest_log, "HEAD_MISMATCH"),
    "extend-log": (extend_closed_log, "HEAD_MISMATCH"),
    "rewrite-logs": (rewrite_log_and_successors, "HEAD_MISMATCH"),
    "rewrite-and-witness-again": (rewrite_and_witness_again, "HEAD_MISMATCH"),
    "delete-oldest-log": (delete_log(0), "WITNESSED_LOG_MISSING"),
    "delete-middle-log": (delete_log(1), "WITNESSED_LOG_MISSING"),
    "delete-newest-log": (delete_log(2), "WITNESSED_LOG_MISSING"),
    "delete-store": (lambda store: store.logs.clear(), "WITNESSED_LOG_MISSING"),
    "delete-head": (delete_newest_log_and_its_head, "LEDGER_INVALID"),
    "truncate-ledger": (delete_newest_log_and_truncate_ledger, "PERIOD_NOT_COVERED"),
    "delete-cosignatures": (delete_newest_log_and_later_cosignatures, "PERIOD_NOT_COVERED"),
    "delete-ledger": (delete_ledger, "LEDGER_MISSING"),
    "other-origin": (replace_ledger(signer=LogSigner("example.com/other")), "LEDGER_MISSING"),
    "other-log-key": (replace_ledger(signer=LogSigner(key=OTHER_KEY)), "PERIOD_NOT_COVERED"),
    "own-witness": (replace_ledger(witnesses=[Witness(key=OTHER_KEY)]), "PERIOD_NOT_COVERED"),
    "replay-cosignature": (replay_old_cosignature, "LEDGER_INVALID"),
    "skip-required-head": (skip_head_of_deleted_log, "PERIOD_NOT_COVERED"),
}


@pytest.mark.parametrize("period", [(), PERIOD], ids=["whole-history", "period"])
def test_honest_store_passes_without_allow(workspace, store, period):
    report = verify_store(workspace, store, *period)
    assert (report.status, report.findings, len(report.receipts)) == (0, set(), 6)


@pytest.mark.parametrize("period", [(), PERIOD], ids=["whole-history", "period"])
@pytest.mark.parametrize("name", TAMPERINGS)
def test_tampering_fails_whatever_is_allowed(workspace, store, name, period):
    tamper, code = TAMPERINGS[name]
    tamper(store)
    report = verify_store(workspace, store, *period, *ALLOW_ALL)
    assert report.status == 1 and code in report.findings
    assert "do not prove" in report["summary"]["witness_statement"]


@pytest.mark.parametrize("name", ["truncate-and-close-log", "extend-log", "rewrite-logs", "delete-newest-log"])
def test_tampering_passes_without_witnesses(workspace, store, name):
    TAMPERINGS[name][0](store)
    report = workspace.verify(store.write(workspace))
    assert report.status == 0 and "rest on the key's holder" in report["summary"]["witness_statement"]


def test_selected_receipts_do_not_replace_their_log(workspace, store):
    entries = store.logs.pop().entries
    workspace.write_file("store/1.json", make_document(*entries[1:3]))
    workspace.write_file("store/2.json", make_document(*entries[3:5]))
    report = verify_store(workspace, store, *PERIOD)
    assert report.findings == {"WITNESSED_LOG_MISSING", "NOT_WITNESSED", "EXCERPT"}
    [finding] = [finding for finding in report["findings"] if finding["code"] == "NOT_WITNESSED"]
    assert finding["message"].startswith("4 entries") and "first is entry 1," in finding["message"]
    assert sum(receipt["witnessed"] is None for receipt in report.receipts) == 2


def test_withheld_content_is_an_exception_in_the_statement(workspace, store):
    del store.logs[1].entries[1]["content"]
    report = verify_store(workspace, store, *PERIOD)
    assert (report.status, report.findings) == (3, {"CONTENT_WITHHELD"})
    assert report["summary"]["witness_statement"].endswith(", except for the reported gaps (withheld).")


def test_log_that_was_deleted_before_its_checkpoint_is_not_detected(workspace, store):
    """As for a call that bypasses the recorder, nothing was ever witnessed."""
    store.make_log(4)
    assert verify_store(workspace, store).status == 0


@pytest.mark.parametrize(("is_witnessed", "code"), [(False, "NOT_WITNESSED"), (True, "WITNESSED_LATE")])
def test_back_dated_store_is_incomplete_and_never_stated_as_proved(workspace, store, is_witnessed, code):
    store.logs.append(add_calls(Log(99, start=get_time(2, 12)), get_time(2, 12)).close())
    if is_witnessed:
        store.ledger.add_checkpoint(get_time(5), store.logs[-1])
    report = verify_store(workspace, store, *PERIOD)
    assert (report.status, [finding["code"] for finding in report["findings"]]) == (3, [code])
    assert report["findings"][0]["message"].startswith("6 entries are")
    allowed = verify_store(workspace, store, *PERIOD, *ALLOW_ALL)
    assert allowed.status == 0 and "do not prove" in allowed["summary"]["witness_statement"]


@pytest.mark.parametrize("is_witnessed", [False, True])
def test_fabricated_outcome_has_the_date_of_its_call(workspace, is_witnessed):
    store = WitnessedStore()
    log = Log(start=get_time(2, 9))
    call = log.add_call()
    store.logs, store.ledger = [log], Ledger().add_checkpoint(get_time(1)).add_checkpoint(get_time(2, 10), log)
    log.clock = get_time(5)
    log.add_outcome(call, None, "outcome_unknown", "timeout")
    store.ledger.add_checkpoint(get_time(5), *[log][:is_witnessed])
    report = verify_store(workspace, store, *PERIOD)
    assert report.findings == {"WITNESSED_LATE" if is_witnessed else "NOT_WITNESSED"}
    assert report.receipts[0]["witnessed"] == ("2026-12-05T00:00:00.000000Z" if is_witnessed else None)


def test_post_dating_out_of_the_period_is_reported(workspace, store):
    store.logs.append(add_calls(Log(99, start=get_time(20)), get_time(20)).close())
    store.ledger.add_checkpoint(get_time(5), store.logs[-1])
    assert verify_store(workspace, store, *PERIOD).findings == {"DATED_AFTER_WITNESS"}


def test_forged_copy_cannot_borrow_the_witnessed_head_of_another_copy(workspace, store):
    workspace.write_file("store/0-forged.jsonl", to_json_lines(store.make_log(3, text="forged").entries[:3]))
    report = verify_store(workspace, store, *PERIOD, *ALLOW_ALL)
    assert (report.status, report.findings) == (2, {"LOG_COPIES_DIFFER"})


def test_lagging_witness_does_not_make_a_truncated_ledger_current(workspace):
    first, _, lagging = witnesses = [Witness(alias) for alias in ("a", "b", "c")]
    store = WitnessedStore(witnesses=witnesses[:2])
    delete_newest_log_and_truncate_ledger(store)
    store.ledger.leaves.pop()
    cosigners = [(first, get_time(3)), (lagging, get_time(5)), (lagging, get_time(5) + HOUR)]
    store.ledger.add_checkpoint(None, cosigners=cosigners)
    report = verify_store(workspace, store, *PERIOD, policy=make_policy(witnesses=witnesses, threshold=2))
    assert report.findings == {"PERIOD_NOT_COVERED"}
    assert report["summary"]["ledgers"][0]["to"] == "2026-12-03T00:00:00.000000Z"


@pytest.mark.parametrize(("seconds", "findings"), [(0, set()), (1, {"WITNESSED_LATE"})])
def test_delay_of_exactly_max_delay_is_accepted(workspace, store, seconds, findings):
    store.logs = [Log(start=get_time(4) - datetime.timedelta(milliseconds=25)).close()]
    store.ledger = Ledger().add_checkpoint(get_time(5) + datetime.timedelta(seconds=seconds), *store.logs)
    report = verify_store(workspace, store)
    assert (report.findings, report["summary"]["max_delay_seconds"]) == (findings, 86400 + seconds)
