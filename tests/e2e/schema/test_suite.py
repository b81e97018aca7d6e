"""The official JSON Schema test suite, unmodified."""

import json
import os
from pathlib import Path

import pytest

from support import ROOT
from support.schemas import run_validator

VECTORS = Path(os.environ.get("ARDYN_VECTORS", "/nonexistent"))
SUITE, METASCHEMAS = VECTORS / "json-schema-test-suite", VECTORS / "json-schema-metaschemas"
pytestmark = pytest.mark.skipif(not SUITE.is_dir(), reason="ARDYN_VECTORS has no JSON Schema test suite")

CUSTOM_VOCABULARY_GROUPS = {
    ("vocabulary.json", "schema that uses custom metaschema with with no validation vocabulary"),
    ("vocabulary.json", "ignore unrecognized optional vocabulary"),
}
NESTED_REFS_GROUP = ("ref.json", "remote ref, containing refs itself")
METASCHEMA_GROUP_NAME = "validate definition against metaschema"


def iterate_documents(with_metaschemas):
    remotes = SUITE / "remotes"
    for path in remotes.rglob("*.json"):
        yield f"http://localhost:1234/{path.relative_to(remotes)}", path
    for path in METASCHEMAS.rglob("*.json") if with_metaschemas else ():
        yield json.loads(path.read_bytes())["$id"].rstrip("#"), path


def run_suite_files(paths, dialect, with_metaschemas):
    """Returns the case count and the groups whose schema was rejected. Asserts the result of every other case."""
    case_count, rejected_groups, documents = 0, set(), list(iterate_documents(with_metaschemas))
    for path in paths:
        cases = [(group["description"], test) for group in json.loads(path.read_bytes()) for test in group["tests"]]
        for (name, test), result in zip(cases, run_validator(path.read_bytes(), dialect, documents), strict=True):
            case_count += 1
            if "refused" in result:
                rejected_groups.add((path.name, name))
            else:
                assert result["valid"] == test["valid"], (path.name, name, test["description"], result)
    return case_count, rejected_groups


@pytest.mark.parametrize(
    "directory, dialect, with_metaschemas, case_count, rejected_groups",
    [
        (
            "draft2020-12",
            "2020-12",
            False,
            1299,
            CUSTOM_VOCABULARY_GROUPS | {NESTED_REFS_GROUP, ("defs.json", METASCHEMA_GROUP_NAME)},
        ),
        ("draft2020-12", "2020-12", True, 1299, CUSTOM_VOCABULARY_GROUPS),
        ("draft7", "draft-07", False, 927, {NESTED_REFS_GROUP, ("definitions.json", METASCHEMA_GROUP_NAME)}),
        ("draft7", "draft-07", True, 927, set()),
        ("draft2020-12/optional", "2020-12", False, 95, set()),
        ("draft7/optional", "draft-07", False, 95, set()),
    ],
)
def test_official_suite_passes_except_documented_groups(
    directory, dialect, with_metaschemas, case_count, rejected_groups
):
    paths = sorted((SUITE / "tests" / directory).glob("*.json"))
    assert run_suite_files(paths, dialect, with_metaschemas) == (case_count, rejected_groups)
    manual = (ROOT / "docs" / "schemas.md").read_text()
    assert all(name in manual for _, name in rejected_groups)
