"""A client of the C2SP tlog-witness protocol, based on the specification and on no product code."""

import base64
import hashlib
import http.client
from contextlib import closing
from dataclasses import dataclass

from nacl.signing import VerifyKey

from support.ledger import LOG_SIGNER, ORIGIN, compute_consistency_proof, encode_base64, hash_leaf, make_checkpoint_text
from support.proxy import TIMEOUT_SECONDS

LOG_LINE = f"log {LOG_SIGNER.verifier_key}\n"


@dataclass
class Response:
    status: int
    text: str
    headers: http.client.HTTPMessage


def make_leaves(count, forked_index=None):
    """Returns `count` leaf hashes of one fixed sequence, in which the leaf at `forked_index` is replaced."""
    return [hash_leaf(b"fork" if index == forked_index else b"%d" % index) for index in range(count)]


def make_note(leaves, signer=LOG_SIGNER, extension=""):
    text = make_checkpoint_text(signer.name, leaves) + extension
    return f"{text}\n{signer.sign(text)}\n"


def make_body(old_size, leaves, note=None, proof=None):
    """Returns an add-checkpoint body. By default its note and its proof are valid for `leaves`."""
    proof = compute_consistency_proof(leaves, old_size) if proof is None else proof
    proof_lines = "".join(encode_base64(node) + "\n" for node in proof)
    return f"old {old_size}\n{proof_lines}\n{note or make_note(leaves)}".encode()


def connect_to(witness):
    return closing(http.client.HTTPConnection("127.0.0.1", witness.port, timeout=TIMEOUT_SECONDS))


def send_request(witness, body, method="POST", path="/add-checkpoint", headers=None):
    with connect_to(witness) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return Response(response.status, response.read().decode(), response.headers)


def add_checkpoint(witness, old_size, leaves, **body_options):
    return send_request(witness, make_body(old_size, leaves, **body_options))


def get_checkpoint(witness, origin=ORIGIN):
    return send_request(witness, None, "GET", f"/{hashlib.sha256(origin.encode()).hexdigest()}/checkpoint")


def get_cosigned_size(witness):
    response = get_checkpoint(witness)
    assert response.status in (200, 404), response
    return int(response.text.split("\n")[1]) if response.status == 200 else 0


def verify_cosignature(witness, line, text):
    """Asserts that `line` is the cosignature of `witness` on the note text `text`. Returns its timestamp."""
    name, key_id, typed_key = witness.verifier_key.split("+", 2)
    prefix = f"— {name} "
    assert line.startswith(prefix) and line.endswith("\n") and line.count("\n") == 1, line
    value = base64.b64decode(line.removeprefix(prefix))
    assert value[:4].hex() == key_id
    timestamp = int.from_bytes(value[4:12], "big")
    message = f"cosignature/v1\ntime {timestamp}\n{text}".encode()
    VerifyKey(base64.b64decode(typed_key)[1:]).verify(message, value[12:])
    return timestamp
