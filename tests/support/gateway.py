"""Runs a gateway process, and provides REST, browser and MCP clients for it."""

import base64
import hashlib
import html
import http.client
import json
import re
import secrets
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from support import CAPTURE, VERIFY, run_process
from support.evidence import Report
from support.proxy import TIMEOUT_SECONDS, read_store_logs, wait_until

PASSWORD = "correct horse battery"
USERS = {"root": ["--admin"], "alice": [], "bob": []}
ALLOW_LOOPBACK = ("--allow-network", "127.0.0.0/8")
# Never followed. Its host differs from the gateway's, so the redirect does not expire the session cookie.
REDIRECT = "http://localhost:1/back"
META = "io.modelcontextprotocol/"


class HttpResponse:
    def __init__(self, response):
        self.status, self.headers, self.text = response.status, response.headers, response.read().decode()
        self.json = json.loads(self.text) if response.headers.get_content_type() == "application/json" else None

    def __getitem__(self, name):
        return self.json[name]

    def __repr__(self):
        return f"<{self.status} {self.text[:600]}>"

    @property
    def status_and_code(self):
        return self.status, self["error"]["code"]

    def assert_status(self, status=200):
        assert self.status == status, self
        return self


def make_accounts(directory):
    """Creates a gateway state with USERS in `directory`. Returns `directory` and the REST tokens by user name."""
    tokens = {}
    for name, options in USERS.items():
        result = run_process(
            CAPTURE, "user", "add", name, *options, "--password-stdin", "--state", directory, input=PASSWORD.encode()
        )
        assert result.returncode == 0, result.stderr
        tokens[name] = (
            run_process(CAPTURE, "token", "create", "--user", name, "--state", directory).stdout.decode().strip()
        )
    return directory, tokens


class Gateway:
    def __init__(self, directory, accounts):
        self.directory, self.state, self.store = directory, directory / "state", directory / "store"
        shutil.copytree(accounts[0], self.state)
        self.tokens, self.process, self.response_texts = accounts[1], None, []
        self.key, self.trust = directory / "key.pem", directory / "trust.json"
        self.stderr_path = directory / "stderr.txt"
        self.trust.write_bytes(run_process(CAPTURE, "keygen", "--key", self.key).stdout)

    def start(self, *options, network=ALLOW_LOOPBACK, env=None):
        log_offset = len(self.stderr_path.read_text()) if self.stderr_path.exists() else 0
        path_options = ["--state", self.state, "--store", self.store, "--key", self.key, "--listen", "127.0.0.1:0"]
        with self.stderr_path.open("a") as stderr_file:
            command = [str(part) for part in (CAPTURE, "serve", *path_options, *network, *options)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=stderr_file, env=env)

        def find_listen_address():
            assert self.process.poll() is None, self.stderr_path.read_text()
            return re.search(r"listening on (http://\S+:(\d+))\n", self.stderr_path.read_text()[log_offset:])

        self.origin, self.port = wait_until(find_listen_address).groups()
        return self

    def stop(self, signal_number=signal.SIGTERM):
        if self.process:
            process, self.process = self.process, None
            process.send_signal(signal_number)
            if signal_number == signal.SIGTERM:
                process.send_signal(signal.SIGINT)  # a second signal skips the wait for in-flight calls
            assert process.wait(2 * TIMEOUT_SECONDS) == (-signal_number if signal_number == signal.SIGKILL else 0), (
                self.stderr_path.read_text()
            )

    def run_command(self, *arguments, **options):
        return run_process(CAPTURE, *arguments, "--state", self.state, **options)

    def open_request(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", int(self.port), timeout=3 * TIMEOUT_SECONDS)
        text = body if isinstance(body, (str, bytes, type(None))) else json.dumps(body)
        connection.request(method, path, text.encode() if isinstance(text, str) else text, dict(headers))
        return connection

    def send_request(self, *request):
        with closing(self.open_request(*request)) as connection:
            response = HttpResponse(connection.getresponse())
        self.response_texts.append(f"{response.headers}{response.text}")
        return response

    def call_rest(self, method, path, body=None, user="alice"):
        return self.send_request(method, "/v1" + path, body, {"Authorization": f"Bearer {self.tokens[user]}"})

    def register_connection(self, url, name="Field Notes", user="alice", protocol=None, **members):
        config = {"endpoint": url, **({"protocol": protocol} if protocol else {})}
        response = self.call_rest(
            "POST", "/connections", {"family": "mcp", "name": name, "config": config, **members}, user
        )
        # Under load, the first health probe can finish after the response.
        while response.status == 201 and "probed_at" not in response.json:
            response.json = self.call_rest("GET", f"/connections/{response['id']}", user=user).json
        return response

    def discover_tools(self, connection, user="alice"):
        return self.call_rest("POST", f"/connections/{connection}/discover", user=user)

    def post_capability_action(self, capability, action, body=None, user="alice"):
        return self.call_rest("POST", f"/capabilities/{quote(capability, safe='')}/{action}", body, user)

    def invoke_capability(self, capability, arguments=None, user="alice"):
        return self.post_capability_action(capability, "invoke", {"arguments": arguments or {}}, user)

    def enable_all_tools(self, connection, user="alice", effect="read"):
        """Enables each discovered tool as `effect`, if set. Returns ids by tool name, and `connection` under None."""
        ids = self.discover_tools(connection, user).assert_status()["capability_ids"]
        for capability in ids if effect else ():
            self.post_capability_action(capability, "enable", {"effect_class": effect}, user).assert_status()
        return {
            None: connection,
            **{re.fullmatch(r"mcp:\w{8}/(.*)@\w{12}", capability_id)[1]: capability_id for capability_id in ids},
        }

    def connect_server(self, server, effect="read", user="alice", **members):
        return self.enable_all_tools(
            self.register_connection(server.url, user=user, **members).assert_status(201)["id"], user, effect
        )

    def verify_receipt(self, receipt_id, user="alice"):
        """Returns the ardyn-verify result for the exported receipt, merged with its call record."""
        export = self.call_rest("GET", f"/receipts/{receipt_id}/export", user=user).assert_status()
        result = run_process(VERIFY, "--trust", self.trust, "--format", "json", "-", input=export.text.encode())
        (receipt,) = Report(result).receipts
        assert receipt["id"] == receipt_id
        return {**export["entries"][0]["record"], **receipt}

    def verify_store(self):
        return Report(run_process(VERIFY, "--trust", self.trust, "--format", "json", self.store))

    def get_entries(self, kind):
        entries = (entry for log in read_store_logs(self.store) for entry in log)
        return [
            {**entry["record"], "text": entry.get("content", {}).get("text")}
            for entry in entries
            if entry["record"]["kind"] == kind
        ]

    def get_refusal_codes(self):
        return [entry["code"] for entry in self.get_entries("refusal")]

    def execute_sql(self, statement, *values):
        with closing(sqlite3.connect(self.state / "gateway.db")) as db, db:
            return db.execute(statement, values).fetchall()

    def assert_secrets_absent(self, *values):
        """Asserts that none of `values` occurs in any HTTP response, stderr, log or state file."""
        files = [self.stderr_path, *self.store.iterdir(), *self.state.iterdir()]
        texts = {
            "HTTP responses": "".join(self.response_texts).encode(),
            **{path.name: path.read_bytes() for path in files if path.is_file()},
        }
        assert not [(value, location) for value in values for location, text in texts.items() if value.encode() in text]


class Browser:
    """Stores one cookie and submits forms. Does not follow redirects."""

    def __init__(self, gateway):
        self.gateway, self.cookie = gateway, ""

    def send_request(self, method, path, fields=None, **headers):
        headers = {"Cookie": self.cookie, "Content-Type": "application/x-www-form-urlencoded", **headers}
        self.page = self.gateway.send_request(method, path, fields and urlencode(fields), headers)
        self.cookie = self.page.headers.get("Set-Cookie", self.cookie).split(";")[0]
        return self.page

    def get_page(self, path):
        return self.send_request("GET", path)

    def submit_form(self, form_text, **fields):
        """Posts the first form that contains `form_text`, with its hidden and checked inputs and `fields`."""
        form = next(form for form in re.findall(r"<form .*?</form>", self.page.text, re.S) if form_text in form)
        form_fields = dict(re.findall(r'type=hidden name=(\w+) value="(.*?)"', form))
        form_fields |= {name: "on" for name in re.findall(r'type=checkbox name="(.*?)" checked', form)}
        form_fields = {name: html.unescape(value) for name, value in form_fields.items()} | fields
        action = html.unescape(re.search(r'action="(.*?)"', form)[1])
        return self.send_request(
            "POST", action, {name: value for name, value in form_fields.items() if value is not None}
        )

    def sign_in(self, user, path="/"):
        self.get_page(path)
        self.get_page(
            self.submit_form("Password", username=user, password=PASSWORD).assert_status(303).headers["Location"]
        )
        return self


class Client:
    """A registered OAuth client that also sends MCP requests once it has tokens."""

    def __init__(self, gateway, **metadata):
        self.gateway, self.verifier, self.last_request_id = gateway, secrets.token_urlsafe(40), 0
        self.browser, self.headers, self.meta, self.path = Browser(gateway), {}, None, "/api/mcp"
        metadata = {"client_name": "Test client", "redirect_uris": [REDIRECT], **metadata}
        self.registration = gateway.send_request("POST", "/oauth/register", metadata).assert_status(201).json
        self.id = self.registration["client_id"]

    def build_authorize_url(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        query = dict(
            response_type="code",
            client_id=self.id,
            redirect_uri=REDIRECT,
            state="s&1",
            code_challenge=challenge,
            code_challenge_method="S256",
            resource=self.gateway.origin + "/api/mcp",
        )
        return "/oauth/authorize?" + urlencode(
            {name: value for name, value in (query | changes).items() if value is not None}
        )

    def obtain_code(self, user="alice", **changes):
        if "type=password" in self.browser.get_page(self.build_authorize_url(**changes)).text:
            self.browser.sign_in(user, self.build_authorize_url(**changes))
        if self.browser.page.status == 200:
            self.browser.submit_form("Allow", decision="allow")
        return get_redirect_query(self.browser.page)["code"]

    def post_form(self, path="/oauth/token", **fields):
        return Browser(self.gateway).send_request("POST", path, {"client_id": self.id, **fields})

    def redeem_code(self, code, **changes):
        defaults = dict(grant_type="authorization_code", code=code, code_verifier=self.verifier, redirect_uri=REDIRECT)
        return self.post_form(**(defaults | changes))

    def refresh_tokens(self, token=None, **extra_fields):
        return self.post_form(
            grant_type="refresh_token", refresh_token=token or self.tokens["refresh_token"], **extra_fields
        )

    def set_tokens(self, tokens):
        self.tokens = tokens
        self.headers |= {
            "Authorization": f"Bearer {tokens['access_token']}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        return self

    def start_session(self, revision="2025-06-18", **capabilities):
        info = {"name": "tester", "version": "1"}
        if revision >= "2026":
            self.meta = {
                META + "protocolVersion": revision,
                META + "clientCapabilities": capabilities,
                META + "clientInfo": info,
            }
        else:
            response = self.send_rpc(
                "initialize", protocolVersion=revision, capabilities=capabilities, clientInfo=info
            ).assert_status()
            self.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
            self.initialize_result = response["result"]
        return self

    def build_request(self, method, **params):
        self.last_request_id += 1
        headers = dict(self.headers)
        if self.meta:
            params["_meta"] = self.meta | params.get("_meta", {})
            headers |= {"MCP-Protocol-Version": self.meta[META + "protocolVersion"], "Mcp-Method": method}
            for name in params.keys() & {"name", "uri"}:
                headers["Mcp-Name"] = params[name]
        message = {"jsonrpc": "2.0", "id": self.last_request_id, "method": method, "params": params}
        return "POST", self.path, message, headers

    def post_message(self, message):
        return self.gateway.send_request("POST", self.path, message, self.headers)

    def send_rpc(self, method, **params):
        return self.gateway.send_request(*self.build_request(method, **params))

    def call_tool(self, name, arguments=None, **params):
        return self.send_rpc("tools/call", name=name, arguments=arguments or {}, **params)

    def read_events(self, *request):
        """Yields the content type of the response to `request`, then each JSON-RPC message as it arrives."""
        with closing(self.gateway.open_request(*request)) as connection:
            response = connection.getresponse()
            yield response.headers.get_content_type()
            for line in response:
                if line.startswith((b"data:", b"{")):
                    yield json.loads(line.removeprefix(b"data:"))

    def stream_call(self, name, arguments=None, **params):
        events = self.read_events(*self.build_request("tools/call", name=name, arguments=arguments or {}, **params))
        next(events)
        return events

    def list_tools(self):
        return [tool["name"] for tool in self.send_rpc("tools/list").assert_status()["result"]["tools"]]


def get_redirect_query(redirect):
    assert redirect.status in (302, 303), redirect
    return dict(parse_qsl(urlsplit(redirect.headers["Location"]).query))


def sign_in_client(gateway, user="alice", scope=None, revision="2025-06-18", **capabilities):
    client = Client(gateway)
    tokens = client.redeem_code(client.obtain_code(user, scope=scope)).assert_status().json
    return client.set_tokens(tokens).start_session(revision, **capabilities)


@pytest.fixture(scope="session")
def accounts(tmp_path_factory):
    return make_accounts(tmp_path_factory.mktemp("accounts"))


@pytest.fixture
def stopped_gateway(tmp_path, accounts):
    gateway = Gateway(tmp_path, accounts)
    yield gateway
    gateway.stop()
    if gateway.store.exists():
        assert gateway.verify_store().status in (0, 3), "the logs must be valid after every test"


@pytest.fixture
def gateway(stopped_gateway):
    return stopped_gateway.start()
