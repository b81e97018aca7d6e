"""Runs `ardyn-capture witness`, and builds the policies that name it."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support import CAPTURE, run_process
from support.proxy import TIMEOUT_SECONDS, wait_until


def run_keygen(key_path, *options):
    """Returns the line that `keygen` prints, with its LF. Creates the key `key_path` if it is missing."""
    public_option = ["--public"] if Path(key_path).exists() else []
    result = run_process(CAPTURE, "keygen", "--key", key_path, *public_option, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def make_log_line(key_path, origin):
    return run_keygen(key_path, "--log", origin)


def make_policy(log_lines, witnesses, threshold="all"):
    """Returns a policy that requires `threshold` of `witnesses`, each of which must have been started."""
    witness_lines = "".join(witness.policy_line for witness in witnesses)
    names = " ".join(witness.name for witness in witnesses)
    return f"{log_lines}{witness_lines}group required {threshold} {names}\nquorum required\n"


class Witness:
    """A witness whose key and state are in `directory`. A restart reuses its port, unless `port` is reset to 0."""

    def __init__(self, directory, name="witness.example/w1"):
        self.directory, self.name, self.port = Path(directory), name, 0
        self.directory.mkdir(parents=True, exist_ok=True)
        self.key_path = self.directory / "witness-key.pem"
        self.watermark_path = self.directory / "witness-key.pem.watermark"
        self.state_directory = self.directory / "state"
        self.logs_path = self.directory / "logs.policy"
        self.stderr_path = self.directory / "stderr.txt"
        self.verifier_key = run_keygen(self.key_path, "--witness", name).split()[2]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def policy_line(self):
        return f"witness {self.name} {self.verifier_key} {self.url}\n"

    def get_command(self, *options):
        paths = ["--key", self.key_path, "--logs", self.logs_path, "--state", self.state_directory]
        arguments = [CAPTURE, "witness", "--name", self.name, *paths, "--listen", f"127.0.0.1:{self.port}", *options]
        return [str(argument) for argument in arguments]

    def start(self, log_lines, *options, **popen_options):
        """Starts the witness for the policy text `log_lines`, and waits until it listens."""
        self.logs_path.write_text(log_lines)
        with self.stderr_path.open("w") as stderr_file:
            self.process = subprocess.Popen(
                self.get_command(*options), stdin=subprocess.DEVNULL, stderr=stderr_file, **popen_options
            )

        def find_port():
            assert self.process.poll() is None, self.stderr_path.read_text()
            return re.search(r"listening on http://\S+:(\d+)\n", self.stderr_path.read_text())

        self.port = int(wait_until(find_port)[1])

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT_SECONDS) == 0, self.stderr_path.read_text()

    @contextmanager
    def run(self, log_lines, *options, **popen_options):
        self.start(log_lines, *options, **popen_options)
        try:
            yield self
        finally:
            if self.process.returncode is None:
                self.stop()

    def forget_state(self):
        """Deletes the state and the watermark of the stopped witness, so that it accepts any tree."""
        shutil.rmtree(self.state_directory)
        self.watermark_path.unlink()
