"""An independent writer of the evidence format, based on docs/format.md and on no product code."""

import base64
import datetime
import hashlib
import json
import random

from nacl.signing import SigningKey

from support import VERIFY, run_process

FORMAT = "ardyn-receipt/1"
START = datetime.datetime(2026, 12, 1, 9, 0)
NO_RESULT = ["TOOL_RESULT_MISSING"]
KEY = SigningKey(hashlib.sha256(b"test key").digest())
OTHER_KEY = SigningKey(hashlib.sha256(b"other test key").digest())


def to_compact_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_canonical_json(value):
    """Returns the RFC 8785 encoding of `value`, which must contain no floats."""

    def sort_members(item):
        if isinstance(item, dict):
            names = sorted(item, key=lambda name: name.encode("utf-16-be"))
            return {name: sort_members(item[name]) for name in names}
        return [sort_members(element) for element in item] if isinstance(item, list) else item

    return to_compact_json(sort_members(value)).encode()


def compute_entry_hash(entry):
    return hashlib.sha256(to_canonical_json({"record": entry["record"], "sig": entry["sig"]})).hexdigest()


def get_public_key_hex(key=KEY):
    return key.verify_key.encode().hex()


def make_jwk(key=KEY, **extra_members):
    x = base64.urlsafe_b64encode(key.verify_key.encode()).rstrip(b"=").decode()
    return {"kty": "OKP", "crv": "Ed25519", "x": x, **extra_members}


def make_request(rpc_id=1, tool="read_note", arguments=None):
    params = {"name": tool, "arguments": arguments or {}}
    return to_compact_json({"jsonrpc": "2.0", "id": rpc_id, "method": "tools/call", "params": params})


def make_reply(rpc_id=1, text="done", **extra_members):
    result = {"content": [{"type": "text", "text": text}], **extra_members}
    return to_compact_json({"jsonrpc": "2.0", "id": rpc_id, "result": result})


def to_json_lines(entries):
    return "".join(to_compact_json(entry) + "\n" for entry in entries).encode()


def make_document(*entries):
    return to_compact_json({"format": FORMAT, "entries": list(entries)}).encode()


class Log:
    """Builds a signed log. In every method, `members` overrides record members, and None omits one."""

    def __init__(self, seed=0, key=KEY, start=START, **members):
        self.random = random.Random(seed)
        self.id = self.random.randbytes(16).hex()
        self.key, self.clock, self.entries = key, start, []
        store = self.random.randbytes(16).hex()
        self.add_entry("open", **{"recorder": "test/1", "store": store, "number": 0, **members})

    def add_entry(self, kind, content=None, *, masked=0, bad_sig=False, **members):
        self.clock += datetime.timedelta(milliseconds=25)
        record = {"format": FORMAT, "log": self.id, "seq": len(self.entries), "kind": kind}
        record.update(key=get_public_key_hex(self.key), time=self.clock.strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
        if self.entries:
            record["prev"] = compute_entry_hash(self.entries[-1])
        if content is not None:
            data = content if isinstance(content, bytes) else content.encode()
            salt = self.random.randbytes(16)
            record["body"] = {"bytes": len(data), "digest": hashlib.sha256(salt + data).hexdigest()}
            if masked:
                record["body"]["masked"] = masked
        record = {k: v for k, v in sorted({**record, **members}.items()) if v is not None}
        signature = bytes(64) if bad_sig else self.key.sign(to_canonical_json(record)).signature
        entry = {"record": record, "sig": signature.hex()}
        if isinstance(content, bytes):
            entry["content"] = {"salt": salt.hex(), "base64": base64.b64encode(data).decode()}
        elif content is not None:
            entry["content"] = {"salt": salt.hex(), "text": content}
        self.entries.append(entry)
        return entry

    def add_call(self, content=None, *, tool="read_note", arguments=None, **members):
        rpc_id = len(self.entries)
        defaults = {"server": "notes", "tool": tool, "rpc_id": str(rpc_id), "transport": "stdio"}
        return self.add_entry("call", content or make_request(rpc_id, tool, arguments), **{**defaults, **members})

    def add_outcome(self, call, content=None, operation="succeeded", reason=None, /, **members):
        defaults = {"call": call["record"]["seq"], "call_hash": compute_entry_hash(call), "reason": reason}
        defaults.update(operation=operation, gaps=[] if operation == "succeeded" else NO_RESULT)
        return self.add_entry("outcome", content, **{**defaults, **members})

    def add_successful_call(self, text="done", **members):
        call = self.add_call(**members)
        return call, self.add_outcome(call, make_reply(call["record"]["seq"], text))

    def add_failed_call(self, **members):
        call = self.add_call(**members)
        error = make_reply(call["record"]["seq"], "no such note", isError=True)
        return call, self.add_outcome(call, error, "failed", "tool_error")

    def add_timed_out_call(self, **members):
        call = self.add_call(**members)
        return call, self.add_outcome(call, None, "outcome_unknown", "timeout")

    def close(self):
        self.add_entry("close")
        return self

    def get_head(self, index=-1):
        entry = self.entries[index]
        return {"log": self.id, "seq": entry["record"]["seq"], "hash": compute_entry_hash(entry)}

    def create_successor(self, seed, **members):
        """Returns the next log of the same store, with a log id generated from `seed`."""
        open_record = self.entries[0]["record"]
        defaults = {"store": open_record["store"], "number": open_record["number"] + 1, "after": self.id}
        return Log(seed, self.key, self.clock, **{**defaults, **members})

    def __bytes__(self):
        return to_json_lines(self.entries)


def make_closed_log(calls=3, seed=0, text="done", **members):
    log = Log(seed, **members)
    for _ in range(calls):
        log.add_successful_call(text)
    return log.close()


class Report(dict):
    """The JSON report of a completed ardyn-verify `process`, with its common fields as attributes."""

    def __init__(self, process):
        super().__init__(json.loads(process.stdout))
        assert self["exit"] == process.returncode
        assert process.returncode != 2 or process.stderr, "status 2 must come with a message"
        self.status, self.stderr = process.returncode, process.stderr.decode()
        self.receipts = sorted(self["receipts"], key=lambda r: int(r["id"].split("-")[1]))
        self.verdicts = [receipt["verdict"] for receipt in self.receipts]
        self.problems = {problem for receipt in self.receipts for problem in receipt["problems"]}
        self.findings = {finding["code"] for finding in self["findings"]}


class VerifierWorkspace:
    """A directory for evidence files, in which ardyn-verify runs with KEY trusted."""

    def __init__(self, directory):
        self.directory = directory
        self.trust = self.write_file("trust.json", to_compact_json({"keys": [make_jwk()]}))

    def write_file(self, name, data):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        return name

    def run_verifier(self, *arguments, **options):
        return run_process(VERIFY, "--trust", self.trust, *arguments, cwd=self.directory, **options)

    def verify(self, *arguments, **options):
        return Report(self.run_verifier("--format", "json", *arguments, **options))

    def verify_bytes(self, data, *arguments, name="log.jsonl"):
        return self.verify(*arguments, self.write_file(name, data))
