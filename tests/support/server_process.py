"""Runs a server process that prints its listening address to stderr."""

import re
import subprocess
import tempfile
from contextlib import contextmanager

from support.proxy import TIMEOUT_SECONDS, wait_until


@contextmanager
def run_server(*command):
    """Runs `command` and yields the process, with `url` (its MCP endpoint) and `port`. Sends SIGTERM on exit."""
    with tempfile.NamedTemporaryFile() as stderr_file:
        process = subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, stderr=stderr_file)

        def find_address():
            text = open(stderr_file.name).read()
            assert process.poll() is None, text
            return re.search(r"listening on (http://\S+:(\d+))\n", text)

        try:
            match = wait_until(find_address)
            process.url, process.port = match[1] + "/mcp", int(match[2])
            yield process
        finally:
            process.terminate()
            assert process.wait(TIMEOUT_SECONDS) != 99, open(stderr_file.name).read()
