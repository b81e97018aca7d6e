"""Latency of every route, MCP method and built-in tool of the gateway, on a small and a large state.

Also measures how long each blocks another client's trivial request. Arguments select rows by name.
"""

import base64
import http.client
import itertools
import json
import multiprocessing
import re
import socket
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_encrypt as encrypt

from support import BUILD, ROOT, TOOLS
from support.bench import generate_evidence, print_heading, print_row
from support.gateway import PASSWORD, Browser, Client, Gateway, make_accounts, sign_in_client
from support.mock_mcp_server import MockMcpServer, make_tool
from support.oauth_resource_server import OAuthResourceServer, approve_authorization
from support.registry import MockRegistry, populate_registry
from support.server_process import run_server

MIB = 1 << 20
BLOCKING_GOAL_MS = 20
HTTP_SOURCE_DIRECTORY = ROOT / "capture/gateway/http"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
FIELDS = {
    name: {"type": "string", "description": f"The {name} to look for, as the user spelled it."}
    for name in ("owner", "title", "label")
}


@dataclass
class StateSize:
    users: int  # each with five tokens, a client and a consent
    credentials: int  # on one shared connection
    connections: int
    tools: int  # per connection, all enabled
    receipts: int
    entries: int
    prompts: int
    body: int  # bytes in a call, its reply and an upload


SMALL = StateSize(users=3, credentials=2, connections=2, tools=5, receipts=20, entries=10, prompts=2, body=100)
LARGE = StateSize(
    users=5000,
    credentials=1000,
    connections=200,
    tools=500,
    receipts=100_000,
    entries=10_000,
    prompts=500,
    body=7 * MIB,
)


class BenchmarkEnvironment:
    """A gateway whose state has `size`, with methods that build requests and the objects they consume."""

    def __init__(self, size, exit_stack):
        self.size, self.serial = size, itertools.count()
        directory = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD)))
        tools = [
            make_tool(f"find_{n}", f"Finds things of kind {n} in the workspace. " * 5, FIELDS)
            for n in range(size.tools)
        ]
        self.server, self.issuer, self.registry = (
            exit_stack.enter_context(closing(server))
            for server in (MockMcpServer(tools=tools), OAuthResourceServer(), MockRegistry())
        )
        echo = exit_stack.enter_context(run_server(TOOLS / "echo_server", "--listen", "127.0.0.1:0"))
        (directory / "prompts").mkdir()
        for n in range(size.prompts):
            (directory / f"prompts/p{n}.md").write_text(
                "# Review\r\n" + "Read the change, and say what is wrong with it.\r\n" * (size.body // 5000)
            )
        options = ("--calls-per-minute", 10**9, "--probe-every", 3600, "--prompts", directory / "prompts")
        self.gateway = gateway = Gateway(directory, make_accounts(directory / "accounts")).start(*options)
        exit_stack.callback(gateway.stop)
        populate_registry(self.registry, size.entries)
        gateway.call_rest("POST", "/catalogue/sync", {"from": self.registry.origin}, "root").assert_status()
        gateway.call_rest(
            "PUT", "/catalogue/local/notes", {"url": self.server.url, "title": "Installed"}, "root"
        ).assert_status()
        self.echo = gateway.connect_server(echo, name="Echo")["echo"]
        self.oauth = gateway.register_connection(
            self.issuer.url, "Signed", credential={"kind": "oauth2"}
        ).assert_status(201)["id"]
        self.id = gateway.register_connection(self.server.url, "S0", "root", visibility="shared").assert_status(201)[
            "id"
        ]
        self.capability = gateway.discover_tools(self.id, "root").assert_status()["capability_ids"][0]
        for n in range(1, size.connections):
            gateway.register_connection(
                self.server.url, f"S{n}", ("alice", "bob")[n % 2], visibility="shared"
            ).assert_status(201)
        gateway.stop()
        self.add_rows()
        self.add_logs()
        gateway.start(*options)
        while not all(
            "probed_at" in connection
            for connection in gateway.call_rest("GET", "/connections", user="root")["connections"]
        ):
            time.sleep(0.2)
        self.receipt = gateway.invoke_capability(self.echo, {"bytes": size.body}).assert_status()["receipt_id"]
        self.document = gateway.call_rest("GET", f"/receipts/{self.receipt}/export").text.encode()
        self.client, self.browser = sign_in_client(gateway), Browser(gateway).sign_in("root")
        self.stateless, self.batching = (
            sign_in_client(gateway, revision=revision) for revision in ("2026-07-28", "2025-03-26")
        )

    def add_rows(self):
        """Inserts rows with SQL, because creating them through the API would take minutes."""
        self.gateway.execute_sql(
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT INTO users"
            " SELECT NULL, 'u' || i, password, 0, created_at, NULL FROM n, users WHERE name = 'bob'",
            self.size.users,
        )
        for statement in (
            "INSERT INTO clients SELECT hex(randomblob(16)), id, '[]', NULL, created_at, created_at FROM users",
            "INSERT INTO consents SELECT id, name, 15, 15, created_at FROM clients",
            "INSERT INTO tokens SELECT hex(randomblob(32)), value, printf('%012x', 2 * user + (value = 'rest')), user,"
            " 15, iif(value = 'rest', NULL, client), NULL, NULL, NULL, created_at, '2999', NULL"
            ' FROM consents, json_each(\'["rest", "access", "refresh", "access", "refresh"]\')',
            "INSERT INTO capabilities SELECT replace(t.id, connection, c.id), c.id, tool, contract, descriptor, state,"
            " NULL, t.discovered_at, NULL FROM connections AS c CROSS JOIN capabilities AS t"
            f" WHERE connection = '{self.id}' AND name GLOB 'S[1-9]*'",
            "UPDATE capabilities SET state = 'enabled', effect_class = 'read'",
        ):
            self.gateway.execute_sql(statement)
        key, nonce = bytes.fromhex((self.gateway.state / "credentials.key").read_text()), bytes(24)
        users = range(4, 4 + self.size.credentials)
        ciphertexts = {
            n: nonce
            + encrypt(b'{"kind":"bearer","value":"opensesame"}', f"credential {self.id} {n}".encode(), nonce, key)
            for n in users
        }
        self.gateway.execute_sql(
            "INSERT INTO credentials SELECT ?, key, 'cred_' || key, value FROM json_each(?)",
            self.id,
            json.dumps(
                {n: base64.urlsafe_b64encode(ciphertext).decode().rstrip("=") for n, ciphertext in ciphertexts.items()}
            ),
        )

    def add_logs(self):
        """Adds logs, half of them with actor alice. The edit invalidates signatures, which no row checks."""
        for n, log in enumerate(
            sorted(generate_evidence(self.size.receipts // 20, files=20, wire_bytes=300).iterdir())
        ):
            text = (
                log.read_bytes()
                .replace(b"os:build", b"user:alice" if n % 2 else b"user:u%d" % n)
                .replace(b'"orders"', b'"S%d"' % n)
            )
            name = f"20261201T090000Z-{json.loads(text[: text.index(10)])['record']['log']}.jsonl"
            (self.gateway.store / name).write_bytes(text)
            self.gateway.execute_sql("INSERT INTO logs VALUES (?)", name)

    def build_rest_request(self, method, path, body=None, user="root"):
        return method, "/v1" + path, body, {"Authorization": f"Bearer {self.gateway.tokens[user]}"}

    def build_capability_request(self, capability, action, body=None, user="root"):
        return self.build_rest_request("POST", f"/capabilities/{quote(capability, safe='')}/{action}", body, user)

    def build_page_request(self, path, browser=None):
        return "GET", path, None, {"Cookie": (browser or self.browser).cookie}

    def build_form_request(self, path, browser=None, **fields):
        csrf = re.search(r'name=csrf value="(\w+)"', (browser or self.browser).page.text)[1]
        return "POST", path, urlencode({"csrf": csrf, **fields}), {"Cookie": (browser or self.browser).cookie, **FORM}

    def build_oauth_request(self, path, **fields):
        return "POST", path, urlencode({"client_id": self.client.id, **fields}), FORM

    def build_tool_call(self, name, **arguments):
        return self.client.build_request("tools/call", name=name, arguments=arguments)

    def build_session_request(self, method, path):
        return method, path, None, Client(self.gateway).set_tokens(self.client.tokens).start_session().headers

    def generate_name(self, prefix="n"):
        return f"{prefix}{next(self.serial)}"

    def get_toggled_visibility(self):
        return (
            "private"
            if self.gateway.call_rest("GET", f"/connections/{self.oauth}")["visibility"] == "shared"
            else "shared"
        )

    def create_connection(self):
        return self.gateway.enable_all_tools(
            self.gateway.register_connection(self.server.url, self.generate_name(), "root").assert_status(201)["id"],
            "root",
            None,
        )[None]

    def create_catalogue_entry(self):
        return self.gateway.call_rest(
            "PUT", f"/catalogue/local/{self.generate_name()}", {"url": self.server.url}, "root"
        ).assert_status()["name"]

    def create_token(self):
        self.gateway.run_command("token", "create", "--user", "bob")
        return self.gateway.execute_sql("SELECT family FROM tokens ORDER BY rowid DESC LIMIT 1")[0][0]

    def create_consent(self):
        (client := Client(self.gateway)).obtain_code("bob")
        client.browser.get_page("/catalogue")
        return f"/consents/{client.id}/withdraw", client.browser

    def create_refresh_token(self):
        return self.client.redeem_code(self.client.obtain_code()).assert_status()["refresh_token"]

    def open_browser(self, user=None, path="/catalogue"):
        (browser := Browser(self.gateway)).get_page(path)
        return browser.sign_in(user, path) if user else browser

    def build_callback_request(self):
        (browser := self.open_browser("alice", f"/connections/{self.oauth}/connect")).submit_form("Continue")
        return self.build_page_request(approve_authorization(self.issuer, browser), browser)

    def build_sync_request(self):
        for versions in self.registry.versions.values():
            versions["1.0.0"]["server"]["title"] = self.generate_name()
        return self.build_rest_request("POST", "/catalogue/sync", {"from": self.registry.origin, "full": True})


def make_rest_row(path, user="root"):
    return f"GET /v1{path}" + f" as {user}" * (user != "root"), lambda env: env.build_rest_request(
        "GET", path.format(env=env), user=user
    )


def make_public_row(path):
    return f"GET {path}", lambda env: ("GET", path, None, {})


def make_page_row(path):
    return f"GET {path}", lambda env: env.build_page_request(path.format(env=env))


def make_mcp_row(method, **params):
    return method, lambda env: env.client.build_request(
        method, **{name: value.format(env=env) for name, value in params.items()}
    )


def make_built_in_tool_row(name, **arguments):
    return " ".join([name, *arguments]), lambda env: env.build_tool_call(
        f"ardyn__{name}", **{k: v.format(env=env) for k, v in arguments.items()}
    )


ROWS = [
    ("invoke", lambda env: env.build_capability_request(env.echo, "invoke", {"arguments": {}}, "alice")),
    (
        "invoke, large arguments",
        lambda env: env.build_capability_request(
            env.echo, "invoke", {"arguments": {"text": "x" * env.size.body}}, "alice"
        ),
    ),
    (
        "invoke, large reply",
        lambda env: env.build_capability_request(env.echo, "invoke", {"arguments": {"bytes": env.size.body}}, "alice"),
    ),
    ("disable", lambda env: env.build_capability_request(env.capability, "disable")),
    ("enable", lambda env: env.build_capability_request(env.capability, "enable", {"effect_class": "read"})),
    ("show a capability", lambda env: env.build_rest_request("GET", "/capabilities/" + quote(env.capability, safe=""))),
    *map(
        make_rest_row,
        (
            "/capabilities",
            "/capabilities?connection={env.id}",
            "/capabilities?state=disabled",
            "/connections",
            "/connections/{env.id}",
        ),
    ),
    (
        "register",
        lambda env: env.build_rest_request(
            "POST",
            "/connections",
            {"family": "mcp", "name": env.generate_name(), "config": {"endpoint": env.server.url}},
        ),
    ),
    (
        "share or unshare",
        lambda env: env.build_rest_request(
            "PATCH", f"/connections/{env.oauth}", {"visibility": env.get_toggled_visibility()}, "alice"
        ),
    ),
    ("discover again", lambda env: env.build_rest_request("POST", f"/connections/{env.id}/discover")),
    (
        "discover for the first time",
        lambda env: env.build_rest_request(
            "POST",
            "/connections/%s/discover"
            % env.gateway.register_connection(env.server.url, env.generate_name(), "root")["id"],
        ),
    ),
    ("revoke", lambda env: env.build_rest_request("POST", f"/connections/{env.create_connection()}/revoke")),
    (
        "set a credential",
        lambda env: env.build_rest_request(
            "PUT",
            f"/connections/{env.id}/credential",
            {"kind": "bearer", "value": env.generate_name("opensesame")},
            "bob",
        ),
    ),
    (
        "erase a credential",
        lambda env: env.build_rest_request("DELETE", f"/connections/{env.id}/credential", user="bob"),
    ),
    *(
        make_rest_row(f"/receipts?{query}")
        for query in (
            "limit=500",
            "tool=none",
            "server=none",
            "actor=none",
            "operation=failed",
            "since=2999-01-01",
            "until=2020-01-01",
            "server=s0&actor=alice",
        )
    ),
    make_rest_row("/receipts?tool=none", "alice"),
    make_rest_row("/receipts/{env.receipt}/export"),
    make_rest_row("/keys"),
    make_rest_row("/tokens"),
    make_rest_row("/tokens", "alice"),
    ("revoke a token", lambda env: env.build_rest_request("POST", f"/tokens/{env.create_token()}/revoke")),
    *map(
        make_rest_row,
        ("/catalogue?offset=9000", "/catalogue?q=tracking+bugs", "/catalogue/summary", "/catalogue/local/notes"),
    ),
    (
        "search the catalogue for 26 common words",
        lambda env: env.build_rest_request(
            "GET",
            "/catalogue?limit=100&q="
            + quote(
                "search read manage track analyse convert send query publish invoices parcels flights papers"
                " images emails tables notes prices videos logs maps songs live data mcp agents"
            ),
        ),
    ),
    ("sync, with every entry changed", BenchmarkEnvironment.build_sync_request),
    (
        "install",
        lambda env: env.build_rest_request("POST", "/catalogue/local/notes/install", {"name": env.generate_name()}),
    ),
    (
        "add an entry",
        lambda env: env.build_rest_request("PUT", f"/catalogue/local/{env.generate_name()}", {"url": env.server.url}),
    ),
    ("remove an entry", lambda env: env.build_rest_request("DELETE", f"/catalogue/{env.create_catalogue_entry()}")),
    (
        "initialize",
        lambda env: ("POST", "/mcp", *env.client.build_request("initialize", protocolVersion="2025-06-18")[2:]),
    ),
    ("server/discover", lambda env: env.stateless.build_request("server/discover")),
    *map(make_mcp_row, ("ping", "tools/list", "resources/list", "resources/templates/list", "prompts/list")),
    (
        "tools/list of one server",
        lambda env: ("POST", "/api/mcp?servers=s0", *env.client.build_request("tools/list")[2:]),
    ),
    (
        "a batch of 100 tools/list of one server",
        lambda env: (
            "POST",
            "/api/mcp?servers=s0",
            [env.batching.build_request("tools/list")[2]] * 100,
            env.batching.headers,
        ),
    ),
    ("tools/call", lambda env: env.build_tool_call("echo__echo")),
    ("tools/call, large reply", lambda env: env.build_tool_call("echo__echo", bytes=env.size.body)),
    make_mcp_row("prompts/get", name="p1"),
    make_mcp_row("resources/read", uri="ardyn://receipts/{env.receipt}"),
    make_built_in_tool_row("search_receipts", tool="none"),
    make_built_in_tool_row("search_catalogue", q="tracking bugs"),
    make_built_in_tool_row("fetch_receipt", id="{env.receipt}"),
    make_built_in_tool_row("verify_receipt", id="{env.receipt}"),
    *(
        (f"{method} {path}", lambda env, request=(method, path): env.build_session_request(*request))
        for method in ("GET", "DELETE")
        for path in ("/api/mcp", "/mcp")
    ),
    *(
        make_public_row(f"/.well-known/oauth-{suffix}")
        for suffix in (
            "protected-resource",
            "protected-resource/api/mcp",
            "protected-resource/mcp",
            "authorization-server",
        )
    ),
    ("register a client", lambda env: ("POST", "/oauth/register", {"redirect_uris": ["https://app.invalid/back"]}, {})),
    ("ask for consent", lambda env: env.build_page_request(Client(env.gateway).build_authorize_url())),
    (
        "consent",
        lambda env: env.build_form_request(
            Client(env.gateway).build_authorize_url(), decision="allow", **{"ardyn:tools.read": "on"}
        ),
    ),
    (
        "redeem a code",
        lambda env: env.build_oauth_request(
            "/oauth/token",
            grant_type="authorization_code",
            code=env.client.obtain_code(),
            code_verifier=env.client.verifier,
        ),
    ),
    (
        "refresh",
        lambda env: env.build_oauth_request(
            "/oauth/token", grant_type="refresh_token", refresh_token=env.create_refresh_token()
        ),
    ),
    ("revoke a sign-in", lambda env: env.build_oauth_request("/oauth/revoke", token=env.create_refresh_token())),
    ("sign in", lambda env: env.build_form_request("/sign-in", env.open_browser(), username="bob", password=PASSWORD)),
    ("sign out", lambda env: env.build_form_request("/sign-out", env.open_browser("bob"))),
    *map(
        make_page_row,
        ("/", "/connections/{env.id}", "/connections/{env.oauth}/connect", "/catalogue", "/catalogue?q=live+data"),
    ),
    ("form: withdraw consent", lambda env: env.build_form_request(*env.create_consent())),
    ("form: discover", lambda env: env.build_form_request(f"/connections/{env.id}/discover")),
    (
        "form: review",
        lambda env: env.build_form_request(
            f"/connections/{env.id}/review", capability=env.capability, effect_class="read"
        ),
    ),
    (
        "form: visibility",
        lambda env: env.build_form_request(
            f"/connections/{env.oauth}/visibility", env.open_browser("alice"), visibility=env.get_toggled_visibility()
        ),
    ),
    (
        "form: sign in to a server",
        lambda env: env.build_form_request(f"/connections/{env.oauth}/connect", env.open_browser("alice")),
    ),
    ("OAuth callback from a server", BenchmarkEnvironment.build_callback_request),
    ("form: install", lambda env: env.build_form_request("/catalogue", entry=env.create_catalogue_entry())),
    *map(make_public_row, ("/verify", "/openapi.json", "/assets/style.css")),
    ("POST /verify", lambda env: ("POST", "/verify", env.document, {})),
    (
        "form: verify",
        lambda env: (
            "POST",
            "/verify",
            b"--edge\r\n\r\n%s\r\n--edge--\r\n" % env.document,
            {"Content-Type": "multipart/form-data; boundary=edge"},
        ),
    ),
]


def find_uncovered_routes(requests):
    """Returns the routes, MCP methods and tools in the gateway's source that `requests` does not cover."""
    routes = re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', (HTTP_SOURCE_DIRECTORY / "router.c").read_text())
    methods = re.findall(r'\{"([\w/]+)", \w+, REVISION_', (HTTP_SOURCE_DIRECTORY / "mcp/endpoint.c").read_text())
    tools = re.findall(r'^    \{"(\w+)",', (HTTP_SOURCE_DIRECTORY / "mcp/built_in.c").read_text(), re.M)
    assert routes and methods and tools
    uncovered = {*routes, *methods, *(f"ardyn__{name}" for name in tools)}
    for method, path, body, _ in requests:
        uncovered.discard(
            next(
                route
                for route in routes
                if route[0] == method
                and re.fullmatch(route[1].replace("+", ".+").replace("*", "[^/]+"), path.split("?")[0])
            )
        )
        if isinstance(body, dict) and "jsonrpc" in body:
            uncovered -= {body["method"], body["params"].get("name")}
    return uncovered


def run_latency_probe(port, control_pipe):
    """Runs in a subprocess, and sends the maximum latency of a 1 KiB GET between two `control_pipe` messages."""
    connection = socket.create_connection(("127.0.0.1", port))
    expected_body = (HTTP_SOURCE_DIRECTORY / "assets/verify.js").read_bytes()
    while control_pipe.recv():
        latencies = []
        while not latencies or not control_pipe.poll():
            start_time, response = time.perf_counter(), b""
            connection.sendall(b"GET /assets/verify.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
            while not response.endswith(expected_body):
                response += connection.recv(4096)
            latencies.append(time.perf_counter() - start_time)
            if len(latencies) == 1:
                control_pipe.send("started")
            time.sleep(0.0002)
        control_pipe.recv(), control_pipe.send(max(latencies))


@contextmanager
def start_latency_probe(port):
    parent_pipe, child_pipe = multiprocessing.Pipe()
    (
        process := multiprocessing.get_context("spawn").Process(
            target=run_latency_probe, args=(port, child_pipe), daemon=True
        )
    ).start()
    yield lambda: (parent_pipe.send(True), parent_pipe.recv())[1]
    parent_pipe.send(False), process.join()


def time_request(connection, method, path, body, headers):
    body = body if isinstance(body, (str, bytes, type(None))) else json.dumps(body).encode()
    start_time = time.perf_counter()
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    is_stream = response.headers.get_content_type() == "text/event-stream"
    prefix = b"" if is_stream else response.read(4096)
    while not is_stream and response.read(MIB):
        pass
    elapsed = time.perf_counter() - start_time
    assert response.status < 400 and not re.search(rb'"error":|"isError":true|type=password name=password', prefix), (
        path,
        response.status,
        prefix,
    )
    if is_stream:
        connection.close(), connection.connect()
    return elapsed


def measure_rows(size, rows, runs=5, time_budget_seconds=0.5):
    """Returns, for each of `rows`, the median latency and the probe's median maximum latency, in ms."""
    results, requests = [], []
    with ExitStack() as exit_stack:
        env = BenchmarkEnvironment(size, exit_stack)
        connection = exit_stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", int(env.gateway.port))))
        toggle_probe = exit_stack.enter_context(start_latency_probe(int(env.gateway.port)))
        for _, build_request in rows:
            times, blocking_times = [], []
            while len(times) < runs and sum(times) < time_budget_seconds:
                times.append(time_request(connection, *build_request(env)))
                request = build_request(env)
                toggle_probe(), time_request(connection, *request), blocking_times.append(toggle_probe())
            requests.append(request)
            results.append([1000 * statistics.median(values) for values in (times, blocking_times)])
            env.gateway.response_texts.clear(), env.server.received.clear()
    assert rows != ROWS or not find_uncovered_routes(requests), (
        f"no benchmark row for: {find_uncovered_routes(requests)}"
    )
    return results


def main():
    rows = [(name, build_request) for name, build_request in ROWS if any(word in name for word in sys.argv[1:] or [""])]
    print_heading("Every route of the gateway")
    print_row("ms", f"{'small':>8}{'large':>10}{'blocks':>10}", f"blocks under {BLOCKING_GOAL_MS}")
    for (name, _), (small, _), (large, blocking_ms) in zip(
        rows, measure_rows(SMALL, rows), measure_rows(LARGE, rows), strict=True
    ):
        print_row(
            re.sub(r"\{env\.\w+\}", "ID", name)[:44],
            f"{small:8.2f}{large:10.2f}{blocking_ms:10.2f}",
            is_met=blocking_ms < BLOCKING_GOAL_MS,
        )


if __name__ == "__main__":
    main()
