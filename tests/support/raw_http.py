"""A minimal HTTP/1.1 client and server on loopback, for tests that control each byte on the wire."""

import json
import select
import socket
import struct

from support.proxy import TIMEOUT_SECONDS, BufferedReader, encode_message

JSON_HEADERS = {"Content-Type": "application/json"}
ACCEPT_HEADERS = {"Accept": "application/json, text/event-stream"}


def format_event(message, id=None):
    return (f"id: {id}\n".encode() if id else b"") + b"data: " + encode_message(message) + b"\n\n"


def format_head(start_line, headers):
    lines = [start_line] + [f"{name}: {value}" for name, value in headers.items() if value is not None]
    return "\r\n".join(lines).encode() + b"\r\n\r\n"


class Connection:
    def __init__(self, connection):
        connection.settimeout(TIMEOUT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket, self.reader = connection, BufferedReader(connection.fileno())

    def read_head(self):
        text = self.reader.read_until(b"\r\n\r\n")
        if text is None:
            return None
        start_line, *lines = text.decode().split("\r\n")[:-2]
        self.headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        return start_line.split()

    def is_closed_by_peer(self):
        """Discards input until the peer closes the connection, and then returns True."""
        while self.reader.read_chunk():
            self.reader.buffer.clear()
        return True

    def close(self):
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()


class ReceivedRequest(Connection):
    """A request received by RawHttpServer."""

    def read_request(self):
        start_line = self.read_head()
        if start_line:
            self.method, self.target = start_line[:2]
            self.body = self.reader.read_exactly(int(self.headers.get("content-length", 0)))
        return bool(start_line)

    @property
    def json(self):
        return json.loads(self.body)

    def send_response(self, body=b"", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = encode_message(body)
        self.socket.sendall(
            format_head(f"HTTP/1.1 {status} X", {**JSON_HEADERS, "Content-Length": len(body), **headers}) + body
        )
        self.server.idle_sockets.append(self.socket)

    def start_stream(self, *chunks):
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self.socket.sendall(format_head("HTTP/1.1 200 OK", headers))
        self.write(*chunks)

    def write(self, *chunks):
        for chunk in chunks:
            self.socket.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def end_stream(self):
        self.write(b"")
        self.server.idle_sockets.append(self.socket)


class RawHttpServer:
    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url, self.idle_sockets, self.sockets = self.origin + "/mcp", [], []

    def accept_request(self, timeout=TIMEOUT_SECONDS):
        while ready := select.select([self.listener, *self.idle_sockets], [], [], timeout)[0]:
            if ready[0] is self.listener:
                self.sockets.append(self.listener.accept()[0])
                self.idle_sockets.append(self.sockets[-1])
                continue
            self.idle_sockets.remove(ready[0])
            received = ReceivedRequest(ready[0])
            received.server = self
            if received.read_request():
                return received
        assert timeout == 0, "timed out waiting for a request"

    def close(self):
        for connection in [self.listener, *self.sockets]:
            connection.close()


class ClientRequest(Connection):
    """Sends a request on construction. The response is read on demand."""

    def __init__(self, port, message=None, method="POST", path="/mcp", raw=None, **headers):
        super().__init__(socket.create_connection(("127.0.0.1", port)))
        body = b"" if message is None else encode_message(message)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers = {
            "Host": f"127.0.0.1:{port}",
            **JSON_HEADERS,
            **ACCEPT_HEADERS,
            "Content-Length": len(body),
            **headers,
        }
        self.socket.sendall(raw or format_head(f"{method} {path} HTTP/1.1", headers) + body)
        self.status_code, self.event_buffer = None, b""

    @property
    def status(self):
        if self.status_code is None:
            self.status_code = int(self.read_head()[1])
        return self.status_code

    def get_header(self, name):
        return self.status and self.headers.get(name.lower())

    def read_chunk(self):
        assert self.get_header("Transfer-Encoding") == "chunked", self.read_body()
        return self.reader.read_exactly(int(self.reader.read_until(b"\r\n"), 16) + 2)[:-2]

    def expect_bytes(self, data):
        while len(self.event_buffer) < len(data):
            self.event_buffer += (chunk := self.read_chunk())
            assert chunk, self.event_buffer
        assert self.event_buffer[: len(data)] == data
        self.event_buffer = self.event_buffer[len(data) :]

    def read_message(self):
        """Returns the next JSON-RPC message of the SSE stream, or None at its end."""
        while True:
            while b"\n\n" not in self.event_buffer:
                if not (chunk := self.read_chunk()):
                    return None
                self.event_buffer += chunk
            block, _, self.event_buffer = self.event_buffer.partition(b"\n\n")
            if data := b"".join(line[5:] for line in block.split(b"\n") if line.startswith(b"data:")).strip():
                return json.loads(data)

    def read_body(self):
        return self.reader.read_exactly(int(self.get_header("Content-Length") or 0))

    def json(self):
        """Returns the reply from a JSON body or from an SSE stream."""
        return self.read_message() if self.get_header("Transfer-Encoding") else json.loads(self.read_body())
