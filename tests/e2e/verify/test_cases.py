"""Evidence with known verdicts, written by another implementation of the format."""

import json
from collections import Counter

import pytest

from support import FIXTURES, VERIFY, run_process
from support.evidence import Report

CASES = sorted(path.parent for path in FIXTURES.glob("*cases/*/expect.json"))


def test_fixture_case_count_is_complete():
    assert Counter(case.parent.name for case in CASES) == {"cases": 67, "ledger-cases": 15}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fixture_case_has_expected_result(case):
    expected = json.loads((case / "expect.json").read_text())
    report = Report(run_process(VERIFY, "--format", "json", *expected["args"], cwd=case))
    assert report.status == expected["exit"]
    if "verdicts" in expected:
        assert report.verdicts == expected["verdicts"]
    if "findings" in expected:
        assert report.findings == set(expected["findings"])
    assert report.findings >= set(expected.get("some_findings", []))
    assert report.problems >= set(expected.get("problems", []))
    assert {gap for receipt in report.receipts for gap in receipt["gaps"]} >= set(expected.get("gaps", []))
