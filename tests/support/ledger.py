"""An independent writer of ardyn-ledger/1, based on docs/ledger.md and on no product code."""

import base64
import datetime
import hashlib

from nacl.signing import SigningKey

from support.evidence import KEY

ORIGIN = "example.com/agents"
LOG_KEY_TYPE, WITNESS_KEY_TYPE = b"\x01", b"\x04"


def encode_base64(data):
    return base64.b64encode(data).decode()


def to_unix_time(time):
    """Converts `time`, a naive UTC datetime or a Unix time, to a Unix time in whole seconds."""
    return int(time.replace(tzinfo=datetime.UTC).timestamp()) if isinstance(time, datetime.datetime) else time


def hash_leaf(data):
    return hashlib.sha256(b"\x00" + data).digest()


def get_left_size(size):
    return 1 << (size - 1).bit_length() - 1


def compute_root(leaves):
    """Returns the RFC 6962 tree hash of the leaf hashes `leaves`."""
    if len(leaves) <= 1:
        return leaves[0] if leaves else hashlib.sha256().digest()
    left_size = get_left_size(len(leaves))
    return hashlib.sha256(b"\x01" + compute_root(leaves[:left_size]) + compute_root(leaves[left_size:])).digest()


def compute_consistency_proof(leaves, old_size, is_old_root_known=True):
    """Returns the hashes that prove that the first `old_size` of `leaves` are a prefix of `leaves`."""
    if old_size in (0, len(leaves)):
        return [] if is_old_root_known else [compute_root(leaves)]
    left_size = get_left_size(len(leaves))
    left, right = leaves[:left_size], leaves[left_size:]
    if old_size <= left_size:
        return [*compute_consistency_proof(left, old_size, is_old_root_known), compute_root(right)]
    return [*compute_consistency_proof(right, old_size - left_size, False), compute_root(left)]


def make_checkpoint_text(origin, leaves):
    return f"{origin}\n{len(leaves)}\n{encode_base64(compute_root(leaves))}\n"


class NoteSigner:
    """A named Ed25519 key. `verifier_key` is its public form in a policy."""

    def __init__(self, name, key, key_type):
        self.name, self.key = name, key
        typed_key = key_type + key.verify_key.encode()
        self.key_id = hashlib.sha256(name.encode() + b"\n" + typed_key).digest()[:4]
        self.verifier_key = f"{name}+{self.key_id.hex()}+{encode_base64(typed_key)}"

    def format_signature_line(self, signature):
        return f"— {self.name} {encode_base64(self.key_id + signature)}"


class LogSigner(NoteSigner):
    def __init__(self, origin=ORIGIN, key=KEY):
        super().__init__(origin, key, LOG_KEY_TYPE)

    def sign(self, text):
        """Returns the signature line for the note text `text`, without LF."""
        return self.format_signature_line(self.key.sign(text.encode()).signature)


class Witness(NoteSigner):
    """A witness with the name `alias` in the policy, and by default a key derived from `alias`."""

    def __init__(self, alias="w1", key=None, url="", name=None):
        key = key or SigningKey(hashlib.sha256(f"witness {alias}".encode()).digest())
        super().__init__(name or f"witness.example/{alias}", key, WITNESS_KEY_TYPE)
        self.alias, self.url = alias, url

    def cosign(self, text, time):
        """Returns the cosignature line for the note text `text` at `time`, without LF."""
        timestamp = to_unix_time(time)
        signature = self.key.sign(f"cosignature/v1\ntime {timestamp}\n{text}".encode()).signature
        return self.format_signature_line(timestamp.to_bytes(8, "big") + signature)


LOG_SIGNER = LogSigner()
WITNESS = Witness()


def make_policy(logs=(LOG_SIGNER,), witnesses=(WITNESS,), threshold="all"):
    """Returns a policy file whose quorum is `threshold` of `witnesses`."""
    lines = [f"log {log.verifier_key}" for log in logs]
    lines += [f"witness {w.alias} {w.verifier_key} {w.url}".rstrip() for w in witnesses]
    lines += [f"group witnesses {threshold} {' '.join(w.alias for w in witnesses)}", "quorum witnesses"]
    return "".join(line + "\n" for line in lines)


class Ledger:
    """Builds a ledger. `lines` holds its lines without LF, and `leaves` the hashes of its heads."""

    def __init__(self, signer=LOG_SIGNER, witnesses=(WITNESS,)):
        self.signer, self.witnesses = signer, witnesses
        self.lines, self.leaves = [f"ardyn-ledger/1 {signer.name}"], []

    def add_head(self, head):
        """Appends `head`, a result of Log.get_head()."""
        self.lines.append(f"head {head['log']} {head['seq']} {head['hash']}")
        self.leaves.append(hash_leaf(self.lines[-1].encode() + b"\n"))
        return self

    def get_checkpoint_text(self):
        return make_checkpoint_text(self.signer.name, self.leaves)

    def add_checkpoint(self, time, *logs, cosigners=None):
        """Appends the last entry of each of `logs` and a checkpoint that every witness cosigns at `time`.

        `cosigners`, a list of (witness, time), replaces the ledger's witnesses and `time`.
        """
        for log in logs:
            self.add_head(log.get_head())
        if cosigners is None:
            cosigners = [(witness, time) for witness in self.witnesses]
        text = self.get_checkpoint_text()
        self.lines += ["checkpoint " + " ".join(text.split()[1:]), self.signer.sign(text)]
        self.lines += [witness.cosign(text, cosigned_at) for witness, cosigned_at in cosigners]
        return self

    def shorten(self, skip_count):
        """Returns the file with `skip` instead of all lines up to head number `skip_count`, from 1."""
        roots, start = [], 0
        for bit in reversed(range(skip_count.bit_length())):
            if skip_count >> bit & 1:
                roots.append(encode_base64(compute_root(self.leaves[start : start + (1 << bit)])))
                start += 1 << bit
        last_skipped = [i for i, line in enumerate(self.lines) if line.startswith("head ")][skip_count - 1]
        lines = [self.lines[0], f"skip {skip_count} {' '.join(roots)}", *self.lines[last_skipped + 1 :]]
        return "".join(line + "\n" for line in lines).encode()

    def __bytes__(self):
        return "".join(line + "\n" for line in self.lines).encode()
