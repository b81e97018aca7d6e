"""fixtures/ledger-0.3.0: a ledger that the real programs wrote, with the test keys. Never regenerate it."""

import shutil

from support import FIXTURES
from support.checkpoint import read_leaves
from support.ledger import ORIGIN

FIXTURE = FIXTURES / "ledger-0.3.0"
TRUST_OPTIONS = "--trust", FIXTURE / "trust.json"


def test_frozen_ledger_verifies(workspace):
    options = "--witnesses", FIXTURE / "policy.txt", "--now", "2027-01-08T14:00:00Z"
    report = workspace.verify(*TRUST_OPTIONS, *options, FIXTURE / "store")
    assert (report.status, report.findings, report.verdicts) == (0, set(), ["SUPPORTED"] * 4)
    assert sorted(receipt["witnessed"] for receipt in report.receipts) == [
        "2027-01-08T13:24:53.000000Z",
        *["2027-01-08T13:24:55.000000Z"] * 3,
    ]
    (ledger,) = report["summary"]["ledgers"]
    assert (ledger["origin"], ledger["checkpoints"]) == (ORIGIN, 4)


def test_frozen_ledger_is_continued(witnessed):
    shutil.copytree(FIXTURE / "store", witnessed.store, dirs_exist_ok=True)
    frozen_content, witness = witnessed.ledger.read_bytes(), witnessed.witnesses[0]
    frozen_heads, witness.leaves = witnessed.read_heads(), read_leaves(witnessed.ledger)
    log = witnessed.create_log(is_closed=True)
    assert witnessed.run_checkpoint() == ""
    assert witness.old_sizes == [4]
    assert witnessed.ledger.read_bytes().startswith(frozen_content)
    assert witnessed.read_heads() == [*frozen_heads, log.get_head()]
    report = witnessed.verify_store(*TRUST_OPTIONS)
    assert (report.status, report.findings, len(report.receipts)) == (0, set(), 5)
