"""Drives the JSON Schema validator through tests/tools/check_schema."""

import json

from support import TOOLS, run_process


def run_validator(groups, dialect="2020-12", documents=()):
    """Returns one result for each test in `groups`, a JSON array (bytes) in the official suite's format."""
    process = run_process(
        TOOLS / "check_schema", dialect, *(argument for pair in documents for argument in pair), input=groups
    )
    assert process.returncode == 0, process.stderr
    return [json.loads(line) for line in process.stdout.splitlines()]


class RawJson(str):
    """JSON text that is passed to the validator verbatim."""


def serialize_value(value):
    return value if isinstance(value, RawJson) else json.dumps(value)


def serialize_group(schema, instances):
    tests = ",".join(f'{{"data":{serialize_value(instance)}}}' for instance in instances)
    return f'{{"schema":{serialize_value(schema)},"tests":[{tests}]}}'


def validate_cases(cases, dialect="2020-12"):
    return run_validator(f"[{','.join(serialize_group(*case) for case in cases)}]".encode(), dialect)


def validate_instance(schema, instance=None):
    return validate_cases([(schema, [instance])])[0]
