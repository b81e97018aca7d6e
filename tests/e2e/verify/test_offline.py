"""The verifier cannot use the network."""

import re
import subprocess
from pathlib import Path

from support import VERIFY, run_process
from support.evidence import make_closed_log


def get_seccomp_filter_count(pid):
    return int(re.search(r"Seccomp_filters:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_seccomp_filter_is_installed_before_reading_input(workspace):
    command = [VERIFY, "--trust", workspace.trust, "-"]
    with subprocess.Popen(
        command, cwd=workspace.directory, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as verifier:
        verifier.stdin.write(bytes(make_closed_log(100)))  # exceeds the pipe buffer
        verifier.stdin.flush()
        assert get_seccomp_filter_count(verifier.pid) == get_seccomp_filter_count("self") + 1
    assert verifier.returncode == 0


def test_verifier_links_no_network_library():
    libraries = run_process("ldd", VERIFY).stdout
    assert b"libsodium" in libraries and not re.search(b"curl|libevent|libssl|sqlite", libraries)
