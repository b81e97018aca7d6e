"""Compares the verifier on random histories with a direct transcription of docs/ledger.md."""

import datetime
import math
import random
from dataclasses import dataclass

import pytest

from support import BUILD, VERIFY, run_process
from support.evidence import START, Log, Report
from support.ledger import LOG_SIGNER, Ledger, Witness, to_unix_time

WITNESSES = [Witness(alias) for alias in "abcd"]
POLICY = "\n".join([
    f"log {LOG_SIGNER.verifier_key}",
    *(f"witness {witness.alias} {witness.verifier_key}" for witness in WITNESSES),
    "group pair all a b", "group majority 2 pair c d", "quorum majority",
])  # fmt: skip
STEP_SECONDS = 300
STEP_COUNT = 24


@dataclass
class Checkpoint:
    size: int
    existed_at: int
    current_at: int


def satisfies_quorum(cosigners):
    aliases = {witness.alias for witness, _ in cosigners}
    return ({"a", "b"} <= aliases) + ("c" in aliases) + ("d" in aliases) >= 2


def format_time(unix_time):
    return datetime.datetime.fromtimestamp(unix_time, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def parse_time(entry):
    return datetime.datetime.fromisoformat(entry["record"]["time"]).timestamp()


class History:
    """Three stores with one log each, and a ledger whose witnesses are sometimes absent or skewed."""

    def __init__(self, generator):
        self.logs = [Log(generator.random()) for _ in range(3)]
        self.ledger, self.heads, self.checkpoints = Ledger(), [], []
        for step in range(STEP_COUNT):
            now = START + datetime.timedelta(seconds=step * STEP_SECONDS)
            log = generator.choice(self.logs)
            log.clock = max(log.clock, now + datetime.timedelta(seconds=generator.choice([0] * 20 + [900])))
            log.add_successful_call()
            if generator.random() < 0.9:
                self.heads.append(log.get_head(generator.choice([-1, -1, -1, -1, -2, 0])))
                self.ledger.add_head(self.heads[-1])
            witnesses = generator.choices(WITNESSES, k=generator.randrange(2, 9))
            self.add_checkpoint([(w, to_unix_time(now) + STEP_SECONDS * generator.randrange(3)) for w in witnesses])

    def add_checkpoint(self, cosigners):
        self.ledger.add_checkpoint(None, cosigners=cosigners)
        if not satisfies_quorum(cosigners):
            return
        times = [time for _, time in cosigners]
        existed_at = min(t for t in times if satisfies_quorum([each for each in cosigners if each[1] <= t]))
        current_at = max(t for t in times if satisfies_quorum([each for each in cosigners if each[1] >= t]))
        self.checkpoints.append(Checkpoint(len(self.heads), existed_at, current_at))

    def get_witness_time(self, log, seq):
        times = [
            checkpoint.existed_at
            for checkpoint in self.checkpoints
            if any(head["log"] == log.id and head["seq"] >= seq for head in self.heads[: checkpoint.size])
        ]
        return min(times, default=math.inf)

    def compute_expected(self, input_logs, since, until, now, max_delay):
        """Returns the sorted (code, log id) of the findings, and the largest delay."""
        starts = [c for c in self.checkpoints if c.existed_at <= since]
        ends = [c for c in self.checkpoints if c.current_at >= until + max_delay]
        is_current = any(c.current_at >= now - max_delay for c in self.checkpoints)
        is_covered = (starts or since == -math.inf) and (is_current if until == math.inf else ends)
        findings, delays = set() if is_covered else {("PERIOD_NOT_COVERED", "")}, [0]
        counted_heads = self.heads[: self.checkpoints[-1].size]
        for head in counted_heads[starts[-1].size if starts else 0 : ends[0].size if ends else None]:
            if head["log"] not in [log.id for log in input_logs]:
                findings.add(("WITNESSED_LOG_MISSING", head["log"]))
        for log in input_logs:
            if not is_covered or until == math.inf:
                findings.add(("LOG_NOT_CLOSED", log.id))
            if any(head["log"] == log.id and head["seq"] >= len(log.entries) for head in counted_heads):
                findings.add(("HEAD_MISMATCH", log.id))
            for seq, entry in enumerate(log.entries):
                witnessed = self.get_witness_time(log, seq)
                date = parse_time(log.entries[entry["record"].get("call", seq)])
                if parse_time(entry) > witnessed + 300:
                    findings.add(("DATED_AFTER_WITNESS", log.id))
                if witnessed <= since or date >= until:
                    continue
                if witnessed == math.inf:
                    findings.add(("NOT_WITNESSED", log.id))
                    continue
                delays.append(witnessed - date)
                if witnessed - date > max_delay:
                    findings.add(("WITNESSED_LATE", log.id))
        return sorted(findings), math.ceil(max(delays))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.threads
def test_random_history_matches_the_model_for_any_order_and_thread_count(workspace, seed):
    generator = random.Random(seed)
    history = History(generator)
    workspace.write_file("policy", POLICY)
    workspace.write_file("ledger", history.ledger)
    del history.logs[0].entries[generator.choice([3, 999, 999]) :]
    times = [to_unix_time(START) + STEP_SECONDS * step for step in range(-1, STEP_COUNT + 4)]
    for _ in range(10):
        first, last = sorted(generator.sample(times, 2))
        since, until = generator.choice([first, -math.inf]), generator.choice([last, last, math.inf])
        now, max_delay = generator.choice(times[-6:]), STEP_SECONDS * generator.randrange(1, 9)
        input_logs = generator.sample(history.logs, generator.choice([1, 2, 3, 3]))
        paths = ["ledger", *(workspace.write_file(f"{log.id}.jsonl", log) for log in input_logs)]
        generator.shuffle(paths)
        options = [f"--now={format_time(now)}", f"--max-delay={max_delay}s", f"--jobs={generator.choice([1, 3])}"]
        options += [
            f"--{name}={format_time(t)}" for name, t in (("since", since), ("until", until)) if math.isfinite(t)
        ]
        program = generator.choice([VERIFY, BUILD / "tests" / "small-unit-verify"])
        command = [program, "--format=json", "--trust", workspace.trust, "--witnesses=policy", *options, *paths]
        report = Report(run_process(*command, cwd=workspace.directory))

        findings = sorted((finding["code"], finding.get("log", "")) for finding in report["findings"])
        expected = history.compute_expected(input_logs, since, until, now, max_delay)
        assert (findings, report["summary"]["max_delay_seconds"]) == expected, command
        assert report["summary"]["ledgers"][0]["checkpoints"] == len(history.checkpoints)
        for receipt in report.receipts:
            log_id, seq = receipt["id"].split("-")
            time = history.get_witness_time(next(log for log in input_logs if log.id == log_id), int(seq) + 1)
            assert receipt["witnessed"] == (format_time(time) if time < math.inf else None)
