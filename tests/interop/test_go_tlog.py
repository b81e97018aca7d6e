"""Go's sumdb/note and sumdb/tlog check the notes, roots and proofs of `checkpoint` and `witness`."""

import http.server
import threading
from contextlib import contextmanager

from support import BUILD, CAPTURE, run_process
from support.evidence import make_closed_log
from support.ledger import ORIGIN, encode_base64
from support.witness import Witness, make_log_line
from support.witness_client import get_checkpoint, send_request

# The number of new logs before each run. The trees include the empty one, and powers of two.
LOG_COUNTS = [0, 1, 1, 1, 1, 0, 3, 1, 5, 3, 1, 20]


@contextmanager
def record_requests(witness, bodies):
    """Yields the URL of a reverse proxy for `witness` that appends each request body to `bodies`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            response = send_request(witness, bodies[-1], path=self.path)
            self.send_response_only(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(response.text.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def replace_line(text, index, line):
    lines = text.split(b"\n")
    lines[index] = line
    return b"\n".join(lines)


def test_go_accepts_notes_roots_and_proofs(tmp_path):
    key_path, policy_path, store = tmp_path / "key.pem", tmp_path / "policy", tmp_path / "store"
    witness, log_line, bodies = Witness(tmp_path / "witness"), make_log_line(key_path, ORIGIN), []
    store.mkdir()
    with witness.run(log_line), record_requests(witness, bodies) as url:
        policy_path.write_text(f"{log_line}witness w {witness.verifier_key} {url}\nquorum w\n")
        for run_index, log_count in enumerate(LOG_COUNTS):
            for seed in range(100 * run_index, 100 * run_index + log_count):
                (store / f"{seed}.jsonl").write_bytes(bytes(make_closed_log(1, seed)))
            result = run_process(CAPTURE, "checkpoint", "--witnesses", policy_path, "--key", key_path, store)
            assert result.returncode == 0, result.stderr
        latest_note = get_checkpoint(witness).text.encode()

    def run_checker(*contents):
        paths = [tmp_path / f"input-{index}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return run_process(BUILD / "tests/check_tlog", log_line.split()[1], witness.verifier_key, *paths)

    ledger = (store / "checkpoints.ledger").read_bytes()
    result = run_checker(ledger, *bodies, b"old 0\n\n" + latest_note)
    assert result.stdout == b"12 9\n", result.stderr

    wrong_hash = encode_base64(bytes(32)).encode()
    assert b"invalid transparency proof" in run_checker(ledger, replace_line(bodies[-1], 1, wrong_hash)).stderr
    assert b"wrong root" in run_checker(ledger.replace(b"\nhead ", b"\nhead 0", 1)).stderr
    first_cosignature = ledger.split(b"\n")[3]
    assert b"invalid signature" in run_checker(replace_line(ledger, -2, first_cosignature)).stderr
