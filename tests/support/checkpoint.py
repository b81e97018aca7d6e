"""Runs `ardyn-capture checkpoint` against mock witnesses, and checks its ledger with independent code."""

import datetime
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import CAPTURE, run_process
from support.evidence import KEY, Log, VerifierWorkspace
from support.ledger import (
    LOG_SIGNER,
    ORIGIN,
    Witness,
    compute_consistency_proof,
    encode_base64,
    hash_leaf,
    make_checkpoint_text,
    make_policy,
)

PKCS8_ED25519_PREFIX = bytes.fromhex("302e020100300506032b657004220420")


def write_private_key(path, key=KEY):
    der = encode_base64(PKCS8_ED25519_PREFIX + key.encode())
    path.touch(0o600)
    path.write_text(f"-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n")
    return path


def read_leaves(ledger_path):
    lines = ledger_path.read_text().splitlines()
    return [hash_leaf(line.encode() + b"\n") for line in lines if line.startswith("head ")]


def get_file_name(log):
    """Returns the name that a recorder would give `log`."""
    return f"20270102T120000Z-{log.id}.jsonl"


class WitnessHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        response = self.server.witness.handle_request(self.path, body)
        if response:
            status, content = response[0], response[1].encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class MockWitness(Witness):
    """A witness that accepts only the checkpoint and the proof that the file `ledger_path` implies.

    If set, `override(text)` is called first. It returns (status, body), () to close the connection, or None to
    continue normally. `old_sizes` has the old size of each request.
    """

    def __init__(self, alias, ledger_path):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), WitnessHandler)
        super().__init__(alias, url=f"http://127.0.0.1:{self.server.server_port}/prefix")
        self.server.witness, self.ledger_path = self, ledger_path
        self.leaves, self.old_sizes, self.override = [], [], None
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def handle_request(self, path, body):
        assert path == "/prefix/add-checkpoint"
        header, text, signature_lines = body.split("\n\n")
        old_line, *proof = header.split("\n")
        text, old_size = text + "\n", int(old_line.removeprefix("old "))
        assert signature_lines == LOG_SIGNER.sign(text) + "\n"
        self.old_sizes.append(old_size)
        response = self.override(text) if self.override else None
        if response is not None:
            return response
        if old_size != len(self.leaves):
            return 409, f"{len(self.leaves)}\n"
        leaves = read_leaves(self.ledger_path)
        assert text == make_checkpoint_text(ORIGIN, leaves)
        assert proof == [encode_base64(node) for node in compute_consistency_proof(leaves, old_size)]
        if leaves[:old_size] != self.leaves:
            return 422, ""
        self.leaves = leaves
        return 200, self.cosign(text, int(time.time())) + "\n"

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class CheckpointWorkspace(VerifierWorkspace):
    """A directory with a signing key, a policy and a store."""

    def __init__(self, directory):
        super().__init__(directory)
        self.store, self.policy = directory / "store", directory / "policy.txt"
        self.ledger, self.cache = self.store / "checkpoints.ledger", self.store / "checkpoints.cache"
        self.key = write_private_key(directory / "log-key.pem")
        self.witnesses, self.log_count = [], 0
        self.store.mkdir(exist_ok=True)

    def start_witnesses(self, count=1, threshold="all"):
        self.witnesses = [MockWitness(f"w{number}", self.ledger) for number in range(1, count + 1)]
        self.policy.write_text(make_policy(witnesses=self.witnesses, threshold=threshold))
        return self.witnesses

    def create_log(self, calls=1, text="done", is_closed=False, **options):
        """Returns a new log that is dated now, and saves it in the store."""
        self.log_count += 1
        log = Log(self.log_count, start=datetime.datetime.now(datetime.UTC).replace(tzinfo=None), **options)
        for _ in range(calls):
            log.add_successful_call(text)
        self.save_log(log.close() if is_closed else log)
        return log

    def get_log_path(self, log):
        return self.store / get_file_name(log)

    def save_log(self, log):
        self.get_log_path(log).write_bytes(bytes(log))

    def get_command(self, *options):
        command = CAPTURE, "checkpoint", "--witnesses", self.policy, "--key", self.key, *options, self.store
        return [str(argument) for argument in command]

    def run_checkpoint(self, *options, status=0, **run_options):
        """Asserts that the command exits with `status`, and returns its standard error."""
        result = run_process(*self.get_command(*options), **run_options)
        assert result.returncode == status, result.stderr.decode()
        return result.stderr.decode()

    def read_lines(self, prefix):
        return [line for line in self.ledger.read_text().splitlines() if line.startswith(prefix)]

    def read_heads(self):
        fields = (line.split() for line in self.read_lines("head "))
        return [{"log": log, "seq": int(seq), "hash": digest} for _, log, seq, digest in fields]

    def read_last_signers(self):
        last_checkpoint = self.ledger.read_text().rpartition("\ncheckpoint ")[2]
        return [line.split()[1] for line in last_checkpoint.splitlines() if line.startswith("— ")]

    def verify_store(self, *options):
        return self.verify("--witnesses", self.policy, "--allow", "open-log", *options, self.store)
