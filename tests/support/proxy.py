"""Runs the proxy with the test acting as both its client and its server."""

import base64
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import CAPTURE, FIXTURES, VERIFY, run_process

TIMEOUT_SECONDS = 60
NOTES_SERVER = [sys.executable, FIXTURES / "servers" / "notes_server.py"]
STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "2"},
}


def encode_message(message):
    if isinstance(message, (dict, list)):
        message = json.dumps(message, separators=(",", ":"))
    return message.encode() if isinstance(message, str) else message


def make_request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def make_notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def make_call(id, name="tool", arguments=None, **params):
    return make_request(id, "tools/call", name=name, arguments=arguments or {}, **params)


def make_reply(id, **result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def make_success_reply(id, text="done"):
    return make_reply(id, content=[{"type": "text", "text": text}])


def make_error_reply(id, code=-32603):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "no"}}


def make_initialize_request(id=0):
    info = {"name": "client", "version": "1"}
    return make_request(id, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=info)


def make_initialize_reply(id=0):
    info = {"name": "server", "version": "3"}
    return make_reply(id, protocolVersion="2025-06-18", capabilities={}, serverInfo=info)


def get_error_reason(message):
    """Returns error.data.reason of `message`, an error response that the proxy generated."""
    return message["error"]["data"]["reason"]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition not met within {TIMEOUT_SECONDS} s"
        time.sleep(0.005)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def get_peak_memory(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


class BufferedReader:
    def __init__(self, fd):
        self.fd, self.buffer = fd, bytearray()

    def read_chunk(self):
        poller = select.poll()
        poller.register(self.fd, select.POLLIN)
        assert poller.poll(TIMEOUT_SECONDS * 1000), f"read timed out after {bytes(self.buffer[-200:])}"
        try:
            data = os.read(self.fd, 1 << 20)
        except ConnectionResetError:
            data = b""
        self.buffer += data
        return bool(data)

    def read_exactly(self, count):
        while len(self.buffer) < count:
            assert self.read_chunk(), f"EOF before {count} bytes"
        data = bytes(self.buffer[:count])
        del self.buffer[:count]
        return data

    def read_until(self, delimiter):
        """Returns the input up to and including `delimiter`, or None at EOF."""
        start = 0
        while (index := self.buffer.find(delimiter, start)) < 0:
            start = max(0, len(self.buffer) - len(delimiter))
            if not self.read_chunk():
                return None
        return self.read_exactly(index + len(delimiter))


class LineConnection:
    """One end of a newline-delimited stdio connection."""

    def __init__(self, source, sink):
        self.reader, self.source, self.sink = BufferedReader(source.fileno()), source, sink

    def send(self, *messages):
        self.sink.write(b"".join(encode_message(message) + b"\n" for message in messages))
        self.sink.flush()

    def read_line(self):
        line = self.reader.read_until(b"\n")
        return line and line[:-1]

    def receive(self):
        line = self.read_line()
        return line and json.loads(line)

    def close(self):
        for stream in (self.sink, self.source):
            try:
                stream.close()
            except BrokenPipeError:
                pass


class StdioServerStub(LineConnection):
    def __init__(self, listener):
        self.socket = listener.accept()[0]
        pid, fds, _, _ = socket.recv_fds(self.socket, 16, 2)
        self.pid = int(pid)
        super().__init__(open(fds[0], "rb"), open(fds[1], "wb"))

    def exit(self, status=0):
        try:
            self.socket.send(str(status).encode())
        except OSError:
            pass
        self.socket.close()
        self.close()


def read_store_logs(directory):
    """Returns the complete entries of each log in `directory`, by log number. A recorder may be appending."""
    # Line iteration would continue after a partial line, and return the rest of that line as another line.
    logs = [[json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] for path in directory.glob("*.jsonl")]
    return sorted(logs, key=lambda log: log[0]["record"]["number"])


class Store:
    """A store with its signing key and trust file, and access to its verification report."""

    def __init__(self, directory):
        self.path, self.key, self.trust = directory / "store", directory / "key.pem", directory / "trust.json"
        self.trust.write_bytes(run_process(CAPTURE, "keygen", "--key", self.key).stdout)
        self.options = ["--store", self.path, "--key", self.key]

    def read_logs(self):
        return read_store_logs(self.path)

    def get_records(self, kind=None):
        """Returns the records of `kind`, or all records, each with its content as bytes under "content"."""
        records = []
        for entry in (entry for log in self.read_logs() for entry in log):
            content = entry.get("content", {})
            if "text" in content:
                entry["record"]["content"] = content["text"].encode()
            elif content:
                entry["record"]["content"] = base64.b64decode(content["base64"])
            if kind in (None, entry["record"]["kind"]):
                records.append(entry["record"])
        return records

    def read_all_bytes(self):
        return b"".join(path.read_bytes() for path in self.path.iterdir())

    def get_report(self):
        result = run_process(VERIFY, "--trust", self.trust, "--every-signature", "--format=json", self.path)
        assert result.returncode in (0, 3), result.stdout + result.stderr
        return json.loads(result.stdout)

    def get_results(self):
        """Asserts that there are no findings. Returns each receipt's reason, or "succeeded", in call order."""
        report = self.get_report()
        assert report["findings"] == []
        order = [log[0]["record"]["log"] for log in self.read_logs()]
        receipts = sorted(
            report["receipts"], key=lambda receipt: (order.index(receipt["id"][:32]), int(receipt["id"][33:]))
        )
        return [receipt.get("reason") or receipt["operation"] for receipt in receipts]


class Proxy:
    """A proxy process. Without `command` or --url, accept_server() returns a StdioServerStub for each server."""

    def __init__(self, store, *options, command=None, env=None, **popen_options):
        self.store, self.servers, self.listener = store, [], None
        self.temporary_directory = tempfile.TemporaryDirectory()
        if not command and "--url" not in options:
            self.listener = socket.socket(socket.AF_UNIX)
            self.listener.bind(f"{self.temporary_directory.name}/socket")
            self.listener.listen()
            self.listener.settimeout(TIMEOUT_SECONDS)
            stub_path = Path(__file__).with_name("stdio_server_stub.py")
            command = [sys.executable, "-S", stub_path, self.listener.getsockname()]
        arguments = [CAPTURE, "proxy", *store.options, *options, *(["--", *command] if command else [])]
        self.stderr_path = Path(self.temporary_directory.name) / "stderr"
        with self.stderr_path.open("wb") as stderr:
            self.process = subprocess.Popen(
                [str(part) for part in arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                **{"stderr": stderr, **popen_options},
                env={**os.environ, **(env or {})},
            )
        self.client = LineConnection(self.process.stdout, self.process.stdin)
        if "--listen" in options:
            line = wait_until(lambda: self.stderr_path.read_text().endswith("\n") and self.stderr_path.read_text())
            assert line.startswith("listening on http://"), line
            self.url = line.split()[2] + "/mcp"
            self.port = int(line.split()[2].rpartition(":")[2])
        elif self.listener:
            self.server = self.accept_server()

    def accept_server(self):
        self.servers.append(StdioServerStub(self.listener))
        return self.servers[-1]

    def assert_forwarded_to_server(self, message):
        self.client.send(message)
        assert self.server.read_line() == encode_message(message)

    def assert_forwarded_to_client(self, message):
        self.server.send(message)
        assert self.client.read_line() == encode_message(message)

    def wait(self):
        status = self.process.wait(TIMEOUT_SECONDS)
        assert status != 99, self.stderr_path.read_text()
        return status

    def stop(self):
        """Stops the proxy with SIGTERM, and returns the results of its store."""
        self.process.send_signal(signal.SIGTERM)
        self.wait()
        return self.store.get_results()

    def close(self):
        self.process.kill()
        self.process.wait()
        for server in self.servers:
            server.exit()
        self.client.close()
        if self.listener:
            self.listener.close()
        self.temporary_directory.cleanup()
