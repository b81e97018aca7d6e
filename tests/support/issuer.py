"""A strict mock OAuth authorization server and MCP resource server on loopback, and a `login` driver."""

import base64
import hashlib
import json
import os
import secrets
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from support import CAPTURE
from support.proxy import TIMEOUT_SECONDS


class HttpServerStub:
    """Passes each request to the subclass's `handle_request(method, path, query, headers, body)`.

    That returns (status, body) or (status, body, headers), or None to send no response.
    """

    def __init__(self):
        stub = self

        class Handler(BaseHTTPRequestHandler):
            def dispatch_request(self):
                url = urlsplit(self.path)
                request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                response = stub.handle_request(
                    self.command, url.path, dict(parse_qsl(url.query)), self.headers, request_body
                )
                if response is None:
                    return
                status, body, headers = (*response, {})[:3]
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_DELETE = dispatch_request

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self.server = Server(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class MockIssuer(HttpServerStub):
    """Rotates refresh tokens. Reusing one invalidates all of them."""

    def __init__(self):
        super().__init__()
        self.url, self.lock = self.origin + "/mcp", threading.Lock()
        self.challenge = f'Basic realm="a, b", Bearer resource_metadata="{self.origin}/about", scope="notes"'
        self.resource = {"resource": self.url, "authorization_servers": [self.origin + "/tenant"]}
        self.metadata = {
            "issuer": self.origin + "/tenant",
            "code_challenge_methods_supported": ["S256"],
            **{
                f"{name}_endpoint": f"{self.origin}/{path}"
                for name, path in dict(
                    authorization="authorize", token="token", registration="register", revocation="revoke"
                ).items()
            },
        }
        self.documents = {"/about": self.resource, "/.well-known/oauth-authorization-server/tenant": self.metadata}
        self.redirect_params, self.response_overrides, self.token_lifetime = {}, {}, 3600
        self.clients, self.codes, self.access_tokens, self.refresh_tokens = {}, {}, set(), set()
        self.secrets, self.requested_paths, self.calls, self.refresh_count = [], [], [], 0

    def generate_secret(self):
        self.secrets.append(secrets.token_hex(12))
        return self.secrets[-1]

    def handle_request(self, method, path, query, headers, body):
        self.requested_paths.append(path)
        if path in self.response_overrides and (response := self.response_overrides[path]()):
            return response
        with self.lock:
            if path in self.documents:
                return 200, self.documents[path]
            if path == "/mcp":
                return self.handle_mcp_request(method, headers, body)
            if path == "/register":
                client_id = f"client-{len(self.clients)}"
                self.clients[client_id] = None
                return 201, {**json.loads(body), "client_id": client_id}
            if path == "/authorize":
                code = self.generate_secret()
                self.authorization = self.codes[code] = query
                params = {"code": code, "state": query["state"], **self.redirect_params}
                redirect_query = urlencode({name: value for name, value in params.items() if value})
                return 302, b"", {"Location": f"{query['redirect_uri']}?{redirect_query}"}
            if path in ("/token", "/revoke"):
                return self.handle_token_request(path, dict(parse_qsl(body.decode())), headers)
            return 404, b""

    def handle_token_request(self, path, form, headers):
        client = form.get("client_id"), form.get("client_secret")
        if "Authorization" in headers:
            client = tuple(map(unquote, base64.b64decode(headers["Authorization"][6:]).decode().split(":")))
        if client not in self.clients.items():
            return 401, {"error": "invalid_client"}
        if path == "/revoke":
            self.access_tokens.discard(form["token"])
            self.refresh_tokens.discard(form["token"])
            return 200, {}
        if form["grant_type"] == "refresh_token":
            self.refresh_count += 1
            is_valid = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.clear()
        else:
            authorization = self.codes.pop(form["code"])
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            is_valid = (challenge.rstrip("="), "S256", form["redirect_uri"], form["resource"]) == tuple(
                authorization[name] for name in ("code_challenge", "code_challenge_method", "redirect_uri", "resource")
            )
        if not is_valid or form["resource"] != self.resource["resource"]:
            return 400, {"error": "invalid_grant", "error_description": str(form)}
        tokens = {"access_token": self.generate_secret(), "refresh_token": self.generate_secret()}
        self.access_tokens.add(tokens["access_token"])
        self.refresh_tokens.add(tokens["refresh_token"])
        return 200, {**tokens, "token_type": "bearer", "expires_in": self.token_lifetime}

    def handle_mcp_request(self, method, headers, body):
        """Echoes the access token in both the 401 and the result, to test masking."""
        token = headers.get("Authorization", "")
        if token[7:] not in self.access_tokens:
            return 401, {"error": f"invalid token: {token[7:]}"}, {"WWW-Authenticate": self.challenge}
        if method != "POST":
            return 405, b""
        message = json.loads(body)
        self.calls.append(message)
        return 200, {
            "jsonrpc": "2.0",
            "id": message["id"],
            "result": {"content": [{"type": "text", "text": token[7:]}]},
        }


def fetch_page(url):
    try:
        return build_opener(ProxyHandler({})).open(url, timeout=TIMEOUT_SECONDS).read().decode()
    except HTTPError as error:
        return error.read().decode()


def run_login(url, *options, user=lambda authorization_url, process: fetch_page(authorization_url), env=None):
    """Runs `ardyn-capture login`, and calls `user` with the authorization URL and the process.

    Returns the exit status and the combined stdout and stderr.
    """
    headless_env = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "BROWSER"}
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with subprocess.Popen(
        [CAPTURE, "login", *map(str, options), url], text=True, env=headless_env | (env or {}), **pipes
    ) as process:
        watchdog = threading.Timer(3 * TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            output = ""
            for line in process.stdout:
                output += line
                if line.startswith("  http"):
                    user(line.strip(), process)
            return process.wait(), output
        finally:
            watchdog.cancel()
            process.kill()
