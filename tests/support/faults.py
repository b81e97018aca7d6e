"""Fault injection: environments in which tests/faults/faults.c makes a library call fail."""

import itertools
import os

import pytest

from support import BUILD, SANITIZED


def make_fault_environment(fault, marker_path):
    """Returns an environment that injects `fault`, and creates `marker_path` when it does."""
    if SANITIZED:
        pytest.skip("the sanitizer intercepts the calls that fault injection replaces")
    return {
        **os.environ,
        "LD_PRELOAD": str(BUILD / "tests" / "faults.so"),
        "FAULT": fault,
        "FAULT_MARK": str(marker_path),
    }


def iterate_fault_environments(call_type, directory, step=1, is_persistent=False):
    """Yields environments that fail call 1, 1 + `step`, ... of `call_type`, until a run makes fewer calls.

    If `is_persistent`, all later calls fail too. The marker file is created in `directory`.
    """
    marker_path = directory / "fault-happened"
    for call_number in itertools.count(1, step):
        yield make_fault_environment(f"{call_type}:{call_number}{'+' if is_persistent else ''}", marker_path)
        if not marker_path.exists():
            assert call_number > 1, f"no {call_type} fault was injected"
            return
        marker_path.unlink()
