"""Tests `wrap` and `unwrap` on MCP clients' configuration files, in realistic encodings and layouts."""

import json
import os
import random
import re
import shutil
import sys

import pytest

from support import AUDIT, CAPTURE, FIXTURES, VERIFY, run_process
from support.proxy import encode_message, make_call, make_initialize_request, make_notification

SAMPLES = sorted((FIXTURES / "client-configs").glob("*.json"))
TOKEN_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|\s+|\w+|.', re.S)


def load_jsonc(path):
    """Parses the JSON file `path`, ignoring a BOM, comments and trailing commas."""
    tokens = [
        token for token in TOKEN_PATTERN.findall(path.read_text("utf-8-sig")) if token[0] != "/" and not token.isspace()
    ]
    return json.loads(
        "".join(
            token
            for token, next_token in zip(tokens, [*tokens[1:], ""], strict=True)
            if token != "," or next_token not in "]}"
        )
    )


def run_capture(*arguments, status=0, **options):
    """Runs ardyn-capture, asserts the exit `status`, and returns stdout and stderr."""
    result = run_process(CAPTURE, *arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return (result.stdout + result.stderr).decode()


@pytest.fixture
def write_config(tmp_path):
    """Returns a function that writes mcp.json from a fixture name, raw bytes, or a dict of servers."""

    def write_file(content):
        path = tmp_path / "mcp.json"
        if isinstance(content, str):
            content = (FIXTURES / "client-configs" / content).read_bytes()
        path.write_bytes(content if isinstance(content, bytes) else json.dumps({"mcpServers": content}).encode())
        return path

    return write_file


FILE_VARIANTS = {
    "unchanged": lambda path: path.read_bytes(),
    "CRLF and BOM": lambda path: b"\xef\xbb\xbf" + path.read_text("utf-8-sig").replace("\n", "\r\n").encode(),
    "one line": lambda path: json.dumps(load_jsonc(path), separators=(",", ":")).encode(),
    "indented": lambda path: json.dumps(load_jsonc(path), indent=4, sort_keys=True).encode(),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_wrap_is_idempotent_and_unwrap_restores_bytes(write_config, sample, variant):
    original = FILE_VARIANTS[variant](sample)
    path, reference_path = write_config(original), write_config(original).with_name("clean.json")
    shutil.copy(sample, reference_path)
    path.chmod(0o640)
    run_capture("wrap", "--check", path, status=1)
    expected_status = int(b"old-feed" in original)
    run_capture("wrap", path, reference_path, status=expected_status)
    wrapped = path.read_bytes()
    assert wrapped != original and load_jsonc(path) == load_jsonc(reference_path)
    assert wrapped.startswith(original[:3]) and (
        b"\r" not in original or wrapped.count(b"\n") == wrapped.count(b"\r\n")
    )
    assert "Restart" not in run_capture("wrap", path, status=expected_status) and path.read_bytes() == wrapped
    run_capture("wrap", "--check", path, status=expected_status)
    run_capture("unwrap", path)
    assert path.read_bytes() == original and path.stat().st_mode & 0o777 == 0o640


def test_wrap_writes_absolute_paths_and_moves_headers_to_env(write_config, isolated_home):
    path = write_config("dot-claude.json")
    output = run_capture("wrap", path.name, "--store", "logs", cwd=path.parent, status=1)
    path_options = ["--store", str(path.parent / "logs"), "--key", str(isolated_home / ".config/ardyn/signing-key.pem")]
    wrapped = load_jsonc(path)
    assert wrapped["projects"]["/home/noor/src/billing"]["mcpServers"]["db"] == {
        "type": "stdio",
        "command": str(CAPTURE.resolve()),
        "args": [
            "proxy",
            "--name",
            "db",
            *path_options,
            "--state",
            str(isolated_home / ".local/share/ardyn"),
            "--",
            "${HOME}/bin/db-mcp",
            "--schema",
            "billing",
        ],
        "env": {},
    }
    assert wrapped["mcpServers"]["wiki"] == {
        "type": "stdio",
        "command": str(CAPTURE.resolve()),
        "args": [
            "proxy",
            "--name",
            "wiki",
            *path_options,
            "--header-env",
            "Authorization=ARDYN_HEADER_AUTHORIZATION",
            "--state",
            str(isolated_home / ".local/share/ardyn"),
            "--url",
            "${WIKI_URL:-https://wiki.example.test}/mcp",
        ],
        "env": {"ARDYN_HEADER_AUTHORIZATION": "Bearer ${WIKI_TOKEN}"},
    }
    assert re.search(r"NOT RECORDED +old-feed: .*SSE", output) and b"0.4100" in path.read_bytes()


def test_portable_wrap_omits_local_paths(write_config, isolated_home):
    path = write_config("vscode-mcp.json")
    run_capture("wrap", "--portable", path)
    entry = load_jsonc(path)["servers"]["build-tools"]
    assert (entry["command"], entry["args"][:4]) == ("ardyn-capture", ["proxy", "--name", "build-tools", "--"])
    assert str(isolated_home) not in path.read_text() and not list(isolated_home.iterdir())
    assert "// keep this comment" in path.read_text()


def test_dry_run_omits_credentials_and_writes_nothing(write_config, isolated_home):
    path = write_config(
        {
            "a": {"url": "https://a.example.test/", "headers": {"X-Pass": "invented-1"}},
            "b\x1b[2J": {"command": "b", "env": {"B_TOKEN": "invented-2"}},
        }
    )
    original = path.read_bytes()
    output = run_capture("wrap", "--dry-run", path)
    assert "ARDYN_HEADER_X_PASS" in output and "invented" not in output and "\x1b" not in output
    assert path.read_bytes() == original and not list(isolated_home.iterdir())


def test_output_contains_only_allowlisted_values(write_config):
    path = write_config(
        {
            "a": {
                "command": "srv",
                "args": ["--api-key", "invented", "--token=invented", "--", "invented", 90210],
                "env": {"GITHUB_PAT": "invented", "command": "invented"},
            },
            "b": {"url": "https://u:invented@b.example.test/s/invented/mcp?key=invented#invented"},
            "c": {
                "url": "${U:-https://c.example.test/invented}",
                "headers": {"Authorization": "Bearer ${T:-invented}"},
            },
            "d": {"url": "https://d.example.test/v1/mcp", "auth": {"CLIENT_ID": "a", "CLIENT_SECRET": "invented"}},
        }
    )
    path.write_text(path.read_text().replace('"env"', '/* invented */ "env"'))
    outputs = [
        run_capture(*arguments, path) for arguments in (["wrap", "--dry-run"], ["wrap"], ["unwrap", "--dry-run"])
    ]
    assert not re.search("invented|90210", "".join(outputs).replace(str(path.parent), ""))
    assert '"--", "srv", "..."' in outputs[0] and '"--url", "https://b.example.test/...?..."' in outputs[0]
    assert "login 'SERVER_URL'" in outputs[1] and "login --client-id a https://d.example.test/v1/mcp" in outputs[1]


@pytest.mark.parametrize("value", ["${A}", "${A:-1}", "Bearer ${A:-}", "${A:-}x"])
def test_wrap_accepts_nonempty_header_expression(write_config, value):
    path = write_config({"a": {"url": "https://a.example.test/mcp", "headers": {"K": value}}})
    run_capture("wrap", path)
    run_capture("wrap", "--check", path)


def test_unwrap_preserves_later_edits(write_config):
    path = write_config(
        {"a": {"command": "a"}, "b": {"type": "http", "url": "https://b.example.test/", "headers": {"K": "1"}}}
    )
    run_capture("wrap", path)
    servers = load_jsonc(path)["mcpServers"]
    servers["a"]["args"].append("--verbose")
    servers["b"]["env"] |= {"ARDYN_HEADER_K": "2", "https_proxy": "http://proxy.example.test"}
    servers["b"]["args"][-1] += "v2"
    path.write_text(json.dumps({"theme": "dark", "mcpServers": servers | {"c": {"command": "c"}}}, indent=2))
    run_capture("unwrap", path)
    assert load_jsonc(path) == {
        "theme": "dark",
        "mcpServers": {
            "a": {"command": "a", "args": ["--verbose"]},
            "b": {
                "type": "http",
                "url": "https://b.example.test/v2",
                "headers": {"K": "2"},
                "env": {"https_proxy": "http://proxy.example.test"},
            },
            "c": {"command": "c"},
        },
    }


def generate_entry(rng):
    if rng.random() < 0.5:
        choices = {"type": ["stdio"], "args": [[], None, ["--"], ["proxy", "--url", "x"]], "env": [{}, {"A": "1"}]}
        entry = {"command": rng.choice(["npx", "/opt/My App/run", "${HOME}/é"])}
    else:
        choices = {
            "type": ["http", "streamable-http"],
            "args": [[]],
            "env": [{}, {"A": "1"}],
            "headers": [{}, None, {"X-Key": "1", "X_Key": "2", "x-key": "${K}"}],
        }
        entry = {"url": "https://a.example.test/mcp"}
    members = [*entry.items(), *((name, rng.choice(values)) for name, values in choices.items() if rng.random() < 0.6)]
    return dict(rng.sample(members, len(members)))


def test_random_layout_survives_wrap_and_unwrap(write_config):
    rng = random.Random(4)
    servers = {f"s{i}": generate_entry(rng) for i in range(600)} | {"--": {"command": "a"}, "--url": {"command": "a"}}
    tokens, text = TOKEN_PATTERN.findall(json.dumps({"servers": servers}, separators=(",", ":"))), ""
    for token, next_token in zip(tokens, [*tokens[1:], ""], strict=True):
        text += token + rng.choice(["", "", " ", "\n\t", "\r\n  ", " /* , ] */ ", " // c, \n"])
        if next_token in ("]", "}") and token not in "[{" and rng.random() < 0.3:
            text += ","
    path = write_config(text.encode())
    run_capture("wrap", path)
    for entry in load_jsonc(path)["servers"].values():
        assert entry["args"][0] == "proxy" and "url" not in entry and "headers" not in entry
        assert len([name for name in entry.get("env") or () if name.startswith("ARDYN")]) in (0, 3)
    run_capture("unwrap", path)
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "entry, reason",
    [
        ({"url": "https://a.example.test/sse"}, "SSE"),
        ({"type": "ws", "url": "wss://a.example.test/"}, "type"),
        ({"url": "https://a.example.test/", "headersHelper": "/bin/headers"}, "headersHelper"),
        ({"url": "https://a.example.test/", "headers": {"Host": "b"}}, "connection"),
        ({"url": "https://a.example.test/", "headers": {"K": ""}}, "empty"),
        ({"url": "https://a.example.test/", "command": "a"}, "both"),
        ({"command": "npx -y server"}, "command line"),
        *(
            ({"url": url}, "http://")
            for url in (
                "ws://a.example.test/",
                "unix:///run/a#/mcp",
                "a.example.test/mcp",
                "http://",
                "wss://${HOST}/mcp",
                "${URL:-ws://a.example.test}",
            )
        ),
        *(
            ({"command": line, "args": args}, "command line")
            for args in ([], ["-v"])
            for line in ("/usr/bin/node server.js", "/bin/sh bin/serve", "${HOME}/node dist/a.js", "./run\tstdio")
        ),
        *(
            ({"url": "https://a.example.test/", "headers": {"K": value}}, "empty string")
            for value in ("${A:-}", " ${A:-} ${B:-}")
        ),
        ({"command": "ardyn-capture", "args": ["proxy"], "env": {"ARDYN_HEADER_K": "${A:-}"}}, "empty string"),
        ({"Command": "a", "Arguments": ["-y"]}, "preserve this setting: Arguments"),
        ({"Command": "a", "Switches": ["-y"]}, "preserve this setting: Switches"),
        ({"command": "a", "arguments": ["-y"]}, "preserve this setting: arguments"),
        ({"Url": "https://a.example.test/", "Transport": "sse"}, "preserve this setting: Transport"),
        ({"url": "https://a.example.test/", "transport": "streamable-http"}, "preserve this setting: transport"),
        ({"command": "ardyn-capture", "args": ["proxy", "--url", "ws://a.example.test/"]}, "http://"),
        ({"command": "ardyn-capture", "args": ["proxy", "--", "node a.js"]}, "command line"),
        ({"command": "ardyn-capture", "args": ["proxy", "--help"]}, "no server"),
        ({"command": "ardyn-capture", "args": ["proxy"]}, "no server"),
        *(
            ({"url": "https://a.example.test/", name: value}, f"preserve this setting: {name}")
            for name, value in {
                "bearerTokenEnv": "TOKEN",
                "bearer_token_env_var": "TOKEN",
                "apiKey": "invented",
                "auth": "bearer",
                "Auth": {"token": "invented"},
                "env_http_headers": {"K": "V"},
                "caFile": "ca.pem",
                "verifyTls": False,
            }.items()
        ),
        (
            {
                "command": "ardyn-capture",
                "args": ["proxy", "--url", "https://a.example.test/"],
                "bearerTokenEnv": "TOKEN",
            },
            "preserve this setting: bearerTokenEnv",
        ),
        *(
            ({"command": "ardyn-capture", "args": ["proxy", *options, "--", "a"]}, cause)
            for options, cause in [
                (["--key", "/missing/key.pem"], "key file does not exist"),
                (["--key=missing.pem"], "key file does not exist"),
                (["--key", "${workspaceFolder}/missing.pem"], "key file does not exist"),
                (["--key", "mcp.json"], "not contain an Ed25519 private key"),
                (["--key", "key.pem", "--key-env", "KEY"], "both --key and --key-env"),
                (["--store", "mcp.json/store"], "not a writable directory"),
                (["--maskenv", "A"], "unknown proxy option"),
                (["--listen", "127.0.0.1:0"], "standard input"),
                (["--url", "https://a.example.test/"], "both --url and a command"),
            ]
        ),
        *(
            ({"command": "ardyn-capture", "args": ["proxy", "--url=https://a.example.test/", *options]}, cause)
            for options, cause in [
                (["--ca-file", "missing.pem"], "--ca-file does not exist"),
                (["--header-env", "K=ARDYN_HEADER_K"], "not set in env"),
                (["--timeout"], "no value"),
            ]
        ),
        ({"command": "ardyn-capture", "args": ["proxy", "a"], "env": {"ARDYN_KEY": "missing.pem"}}, "key file"),
        (
            {"command": "ardyn-capture", "args": ["proxy", "--url", "https://a.example.test/"], "oauth": {}},
            "no stored login",
        ),
        ({"command": "a", "args": "-x"}, "not an array"),
        ({"command": "a", "Command": "b"}, "duplicate"),
        ({}, "neither"),
    ],
)
def test_unsupported_server_is_reported_and_unchanged(write_config, entry, reason):
    path = write_config({"invalid": entry, "valid": {"command": "a"}})
    assert re.search(f"NOT RECORDED +invalid: .*{reason}", run_capture("wrap", path, status=1))
    assert load_jsonc(path)["mcpServers"]["invalid"] == entry
    assert re.search("recorded +valid", run_capture("wrap", "--check", path, status=1))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'{\n"mcpServers": {,}}', "line 2"),
        (b"", "line 1"),
        (b'{"theme": 1}', "mcpServers"),
        ('{"mcpServers": {}}'.encode("utf-16"), "UTF-16"),
    ],
)
def test_invalid_file_is_reported_and_unchanged(write_config, content, cause):
    path = write_config(content)
    output = run_capture("wrap", path, status=2)
    assert str(path) in output and cause in output and path.read_bytes() == content


@pytest.mark.parametrize(
    "section_path", ["mcp/servers", "mcp.servers", "Mcp/Servers", "customizations/vscode/mcp/servers"]
)
def test_wrap_modifies_only_mcp_servers(write_config, section_path):
    settings, unrelated = {"a": {"command": "a"}}, {"Servers": {"api": {"Url": "https://api.example.test/"}}}
    for name in reversed(section_path.split("/")):
        settings = {name: settings}
    path = write_config(json.dumps(settings | unrelated).encode())
    run_capture("wrap", path)
    assert path.read_text().count('"proxy"') == 1 and load_jsonc(path)["Servers"] == unrelated["Servers"]


def test_missing_key_aborts_wrap(write_config):
    path = write_config("appsettings.json")
    original = path.read_bytes()
    assert "missing.pem" in run_capture("wrap", "--key", path.with_name("missing.pem"), path, status=2)
    assert path.read_bytes() == original


def test_missing_program_fails_check_and_is_repaired_by_wrap(write_config):
    path = write_config({"a": {"command": "/missing/ardyn-capture", "args": ["proxy", "--", "a"]}})
    assert "missing or not executable" in run_capture("wrap", "--check", path, status=1)
    run_capture("wrap", path)
    assert load_jsonc(path)["mcpServers"]["a"] == {"command": str(CAPTURE.resolve()), "args": ["proxy", "--", "a"]}


def test_wrap_preserves_symlink(write_config):
    path = write_config("appsettings.json")
    link = path.with_name("link.json")
    link.symlink_to(path)
    run_capture("wrap", link)
    assert link.is_symlink() and load_jsonc(path)["McpServers"]["notes"]["Args"][0] == "proxy"


def test_wrap_without_path_lists_default_configs(isolated_home, tmp_path):
    run_capture("wrap", "--check", status=2, cwd=tmp_path)
    (tmp_path / ".vscode").mkdir()
    shutil.copy(FIXTURES / "client-configs/vscode-mcp.json", tmp_path / ".vscode/mcp.json")
    shutil.copy(FIXTURES / "client-configs/dot-claude.json", isolated_home / ".claude.json")
    (tmp_path / "appsettings.json").write_text('{"Logging": {}}')
    output = run_capture("wrap", cwd=tmp_path)
    assert ".claude.json (Claude Code)" in output and "mcp.json (VS Code)" in output and "appsettings" not in output
    assert "proxy" not in (isolated_home / ".claude.json").read_text()
    run_capture("wrap", "--check", status=1, cwd=tmp_path)


def test_wrapped_entry_records_with_empty_environment(write_config, isolated_home):
    path = write_config({"my notes": {"command": sys.executable, "args": [str(FIXTURES / "servers/notes_server.py")]}})
    run_capture("wrap", path)
    entry = load_jsonc(path)["mcpServers"]["my notes"]
    messages = [
        make_initialize_request(),
        make_notification("notifications/initialized"),
        make_call(1, "read_note", {"note_id": "n-1"}),
    ]
    sanitizers = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    result = run_process(
        entry["command"],
        *entry["args"],
        input=b"".join(encode_message(message) + b"\n" for message in messages),
        env=sanitizers,
        cwd="/",
    )
    assert result.returncode == 0, result.stderr
    report = json.loads(run_process(VERIFY, "--format=json", isolated_home / ".local/state/ardyn/store").stdout)
    assert [(receipt["server"], receipt["verdict"]) for receipt in report["receipts"]] == [("my notes", "SUPPORTED")]


@pytest.mark.parametrize("action", ["delete", "revoke", "retire"])
def test_check_fails_for_unusable_key(write_config, isolated_home, action):
    path = write_config({"a": {"url": "https://a.example.test/", "oauth": False, "autoApprove": ["read"]}})
    run_capture("wrap", path)
    run_capture("wrap", "--check", path)
    if action == "delete":
        (isolated_home / ".config/ardyn/signing-key.pem").unlink()
    else:
        public_key_path = path.with_name("public.jwk")
        public_key_path.write_text(run_capture("keygen", "--public"))
        assert run_process(AUDIT, "trust", action, public_key_path).returncode == 0
    assert re.search("NOT RECORDED +a: the key", run_capture("wrap", "--check", path, status=1))


def test_check_fails_without_servers(write_config):
    assert "no server" in run_capture("wrap", "--check", write_config({}), status=2)


@pytest.mark.parametrize("member_index", range(4))
@pytest.mark.parametrize("entry", [{"command": "a", "env": {}}, {"type": "http", "url": "https://a.example.test/"}])
def test_proxy_options_survive_unwrap_and_wrap(write_config, entry, member_index):
    user_options = ["--mask-env", "DSN", "--label=team=a", "--no-mask", "--name", "renamed", "--key-env", "KEY"]
    path = write_config({"a": entry})
    run_capture("wrap", "--portable", path)
    servers = load_jsonc(path)["mcpServers"]
    servers["a"]["args"][3:3] = user_options
    run_capture("unwrap", write_config(servers))
    assert load_jsonc(path)["mcpServers"]["a"] == {"ardynProxyArgs": user_options, **entry}

    members = list(entry.items())
    members.insert(member_index, ("ardynProxyArgs", user_options))
    run_capture("wrap", write_config({"a": dict(members)}))
    wrapped = load_jsonc(path)["mcpServers"]["a"]
    assert "ardynProxyArgs" not in wrapped and "--key" not in wrapped["args"]
    assert wrapped["args"][5:13] == user_options
    run_capture("wrap", "--check", path)
