"""A store with one witnessed log a day, for tests in which the key's holder tampers with it."""

import datetime

from support.evidence import Log
from support.ledger import Ledger, make_policy

HOUR = datetime.timedelta(hours=1)
LEDGER_NAME = "checkpoints.ledger"


def get_time(day, hour=0):
    return datetime.datetime(2026, 12, day) + hour * HOUR


def make_period_options(since_day, until_day):
    return "--since", get_time(since_day).isoformat(), "--until", get_time(until_day).isoformat()


def add_calls(log, time, count=2, text="done"):
    log.clock = time
    for _ in range(count):
        log.add_successful_call(text)
    return log


class WitnessedStore:
    """Logs 0 to 2, recorded at 09:00 on December 1 to 3.

    The ledger has a checkpoint at each midnight from December 1 to 5, and one a minute after each log opens.
    """

    def __init__(self, **ledger_options):
        self.logs, self.ledger = [], Ledger(**ledger_options)
        for day in (1, 2, 3):
            self.ledger.add_checkpoint(get_time(day))
            self.logs.append(self.make_log(day))
            self.ledger.add_checkpoint(get_time(day, 9) + HOUR / 60, self.logs[-1])
        self.ledger.add_checkpoint(get_time(4)).add_checkpoint(get_time(5))

    def make_log(self, day, text="done"):
        """Returns the closed log of `day`, which follows self.logs[day - 2]."""
        members = {}
        if day > 1:
            previous = self.logs[day - 2]
            members = {"store": previous.entries[0]["record"]["store"], "number": day - 1, "after": previous.id}
        return add_calls(Log(day, start=get_time(day, 9), **members), get_time(day, 9), text=text).close()

    def get_files(self):
        """Returns the content of each file by name, with the ledger last."""
        files = {f"{log.id}.jsonl": bytes(log) for log in self.logs}
        return files if self.ledger is None else {**files, LEDGER_NAME: bytes(self.ledger)}

    def write(self, workspace, directory="store"):
        for name, content in self.get_files().items():
            workspace.write_file(f"{directory}/{name}", content)
        return directory


def make_witness_options(workspace, policy=None):
    """Writes `policy`, and returns the options that use it at the time of WitnessedStore's last checkpoint."""
    path = workspace.write_file("witnesses.policy", make_policy() if policy is None else policy)
    return "--witnesses", path, "--now", get_time(5).isoformat()


def verify_store(workspace, store, *arguments, policy=None):
    return workspace.verify(*make_witness_options(workspace, policy), *arguments, store.write(workspace))
