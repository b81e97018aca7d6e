"""Seeded property tests of the verifier, and of a build that splits its input every few entries."""

import copy
import json
import random

import pytest

from support import BUILD, VERIFY, run_process
from support.evidence import Log, Report, make_reply, to_compact_json, to_json_lines

pytestmark = pytest.mark.threads
SMALL_UNIT_VERIFY = BUILD / "tests" / "small-unit-verify"
ALLOWED_CLASSES = "partial,unknown,withheld,missing-log,excerpt"


def generate_random_log(rng, step_count):
    log, pending_calls = Log(rng.random(), labels={"commit": "abc"}), []
    for _ in range(step_count):
        kind = rng.randrange(6)
        if kind == 0:
            log.add_entry("message", rng.randbytes(9), server="notes", **{"from": "server"})
        elif kind == 1:
            rng.choice((log.add_failed_call, log.add_timed_out_call))()
        elif kind < 4 or not pending_calls:
            pending_calls.append(log.add_call(arguments={"q": 'é"\\\n' * rng.randrange(40)}))
        else:
            call = pending_calls.pop(rng.randrange(len(pending_calls)))
            log.add_outcome(call, make_reply(call["record"]["seq"], "}\n{" * rng.choice((1, 20, 900))))
    return log.close()


def run_verifier(workspace, data, *arguments, program=VERIFY):
    command = (program, "--trust", workspace.trust, "--format", "json", "--allow", ALLOWED_CLASSES)
    return run_process(*command, *arguments, "-", input=data, cwd=workspace.directory)


def iterate_leaf_paths(value, path=()):
    if isinstance(value, (dict, list)) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from iterate_leaf_paths(value[key], (*path, key))
    else:
        yield path


def mutate_value(entry, path, rng):
    for key in path[:-1]:
        entry = entry[key]
    old = entry[path[-1]]
    if isinstance(old, str):
        position = rng.randrange(len(old))
        entry[path[-1]] = old[:position] + rng.choice([c for c in "0123" if c != old[position]]) + old[position + 1 :]
    else:
        entry[path[-1]] = old + 1 if isinstance(old, int) else ["X"]


def test_any_modified_value_fails(workspace):
    rng = random.Random(1)
    entries = generate_random_log(rng, 12).entries
    assert run_verifier(workspace, to_json_lines(entries)).returncode == 0
    changes = [(i, path) for i, entry in enumerate(entries) for path in iterate_leaf_paths(entry)]
    assert len(changes) > 200
    for index, path in changes:
        altered = copy.deepcopy(entries)
        mutate_value(altered[index], path, rng)
        program = rng.choice((VERIFY, SMALL_UNIT_VERIFY))
        assert run_verifier(workspace, to_json_lines(altered), program=program).returncode in (1, 2), (index, path)


def test_dropped_duplicated_or_reordered_line_never_passes(workspace):
    rng = random.Random(2)
    log_lines = bytes(generate_random_log(rng, 10)).splitlines(keepends=True)
    for i, line in enumerate(log_lines):
        rest = log_lines[:i] + log_lines[i + 1 :]
        positions = [position for position in range(len(log_lines)) if position != i]
        variants = [rest, log_lines[:i] + [line] + log_lines[i:], log_lines + [line]]
        variants += [rest[:position] + [line] + rest[position:] for position in rng.sample(positions, 5)]
        for variant in variants:
            program = rng.choice((VERIFY, SMALL_UNIT_VERIFY))
            assert run_verifier(workspace, b"".join(variant), program=program).returncode in (1, 2, 3)


def test_any_flipped_bit_never_passes(workspace):
    rng = random.Random(3)
    data = bytes(generate_random_log(rng, 8))
    for _ in range(200):
        position = rng.randrange(len(data))
        altered = data[:position] + bytes([data[position] ^ 1 << rng.randrange(8)]) + data[position + 1 :]
        assert run_verifier(workspace, altered).returncode in (1, 2, 3), position


def remove_line_numbers(report):
    for item in report["receipts"] + report["findings"]:
        del item["line"]
    return report


LAYOUTS = {
    "crlf": lambda entry: to_compact_json(entry) + "\r\n",
    "cr": lambda entry: to_compact_json(entry) + "\r",
    "unbroken": to_compact_json,
    "spaced": lambda entry: "  " + json.dumps(entry) + "\n\n",
    "indented": lambda entry: json.dumps(entry, indent="\t", sort_keys=True) + "\n",
    "brace-on-its-own-line": lambda entry: json.dumps(entry, indent=0, separators=(",", ":\n")) + "\n",
    "escaped": lambda entry: json.dumps(entry).replace("/", "\\/").replace('"log"', '"\\u006cog"') + "\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layout_does_not_change_report(workspace, layout):
    log = generate_random_log(random.Random(4), 700)
    clean = remove_line_numbers(Report(run_verifier(workspace, bytes(log))))
    assert clean.status == 0 and len(bytes(log)) > 2**19
    data = "".join(map(LAYOUTS[layout], log.entries)).encode()
    for program in (VERIFY, SMALL_UNIT_VERIFY):
        assert remove_line_numbers(Report(run_verifier(workspace, data, program=program))) == clean


@pytest.mark.parametrize("malformed_line", ['{"a":1}', "{]"])
def test_resync_line_is_independent_of_split_points(workspace, malformed_line):
    log_lines = [" " + to_compact_json(entry) for entry in generate_random_log(random.Random(6), 700).entries]
    log_lines[2], log_lines[-9] = malformed_line, log_lines[-9].lstrip()
    expected = Report(
        run_verifier(workspace, "\n".join(log_lines[:3] + [""] * (len(log_lines) - 12) + log_lines[-9:]).encode())
    )
    assert "RECORDS_MISSING" in expected.findings
    for program in (VERIFY, SMALL_UNIT_VERIFY):
        assert Report(run_verifier(workspace, "\n".join(log_lines).encode(), program=program)) == expected


def compute_expected_integrity(entries, valid_signatures):
    """Returns whether each of `entries` is intact, by the definition in docs/format.md."""
    intact = list(valid_signatures)
    for seq in reversed(range(len(entries) - 1)):
        intact[seq] = valid_signatures[seq] or (seq % 256 != 0 and intact[seq + 1])
    return intact


@pytest.mark.parametrize("seed", range(4))
def test_chain_authentication_is_independent_of_split_points(workspace, seed):
    rng, log, valid_signatures = random.Random(seed), Log(seed), [True]
    while len(valid_signatures) < 800:
        is_valid = rng.random() < 0.3
        for _ in range(rng.choice((1, 3, 40, 300)) if not is_valid else 1):
            log.add_call(bad_sig=not is_valid)
            valid_signatures.append(is_valid)
    expected = [
        "outcome_unknown" if is_intact else "INVALID"
        for is_intact in compute_expected_integrity(log.entries, valid_signatures)
    ]
    for program in (VERIFY, SMALL_UNIT_VERIFY):
        assert Report(run_verifier(workspace, bytes(log), program=program)).verdicts == expected[1:]
    verdicts = Report(run_verifier(workspace, bytes(log), "--every-signature", program=SMALL_UNIT_VERIFY)).verdicts
    assert verdicts == ["outcome_unknown" if is_intact else "INVALID" for is_intact in valid_signatures[1:]]


def test_output_is_independent_of_thread_count(workspace):
    rng = random.Random(5)
    for number in range(40):
        log_lines = bytes(generate_random_log(rng, 900 if number == 7 else 9)).splitlines(keepends=True)
        for _ in range(len(log_lines) // 12):
            position = rng.randrange(len(log_lines))
            log_lines[position] = rng.choice(
                (
                    b"",
                    log_lines[position] * 2,
                    log_lines[position][:99] + b"\n",
                    log_lines[position].replace(b"n", b"m"),
                )
            )
        workspace.write_file(f"in/{number}.jsonl", b"".join(log_lines))
    for program in (VERIFY, SMALL_UNIT_VERIFY):
        for name in ("text", "jsonl", "junit"):
            command = (program, "--trust", workspace.trust, "--format", name, "in", "--jobs")
            runs = [run_process(*command, jobs, cwd=workspace.directory) for jobs in (1, 2, 7)]
            assert {(process.returncode, process.stdout) for process in runs} == {(1, runs[0].stdout)}
