"""`ardyn-capture catalogue` against a mock registry. Every sync needs --from, or it contacts the public one."""

import json
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from support import CAPTURE, FIXTURES, run_process
from support.proxy import TIMEOUT_SECONDS
from support.registry import ISSUE_TRACKERS, MockRegistry, populate_registry

OLD_AGE = timedelta(days=3)
RETRY_IMMEDIATELY = {"Retry-After": "0"}


@pytest.fixture
def registry():
    registry = MockRegistry()
    registry.page_size = 2
    for letter in "abcde":
        registry.publish_server(f"com.example/{letter}", version="1.0.0+a&b" if letter == "b" else "1.0.0", age=OLD_AGE)
    yield registry
    registry.close()


def run_catalogue(*arguments, status=0):
    assert arguments[0] != "sync" or "--from" in arguments
    process = run_process(CAPTURE, "catalogue", *arguments)
    assert process.returncode == status, process.stdout + process.stderr
    return (process.stdout if "--format=json" in arguments else process.stdout + process.stderr).decode()


def run_sync(registry, *options, status=0):
    registry.requests.clear()
    return run_catalogue("sync", "--from", registry.origin, *options, status=status)


def get_entries(*arguments):
    return {
        entry["name"]: entry
        for entry in json.loads(run_catalogue(*(arguments or ["list"]), "--format=json"))["entries"]
    }


def get_name_suffixes():
    """Returns the last character of each entry's name, in listing order."""
    return "".join(name[-1] for name in get_entries())


def test_first_sync_paginates_and_next_sync_is_incremental(registry):
    assert "sync" in run_catalogue("list")
    registry.publish_server(
        "com.example/package", remotes=[], packages=[{"transport": {"type": "streamable-http"}}], age=OLD_AGE
    )
    output = run_sync(registry)
    assert "page 1" in output and "Package-only servers skipped: 1" in output and get_name_suffixes() == "abcde"
    assert len(registry.requests) == 4 and all(query["version"] == "latest" for _, query in registry.requests)
    registry.publish_server("com.example/a", "Newer.", "2.0.0")
    registry.set_status("com.example/c", "deprecated")
    registry.set_status("com.example/d", "deleted")
    registry.publish_server("com.example/e", version="2.0.0", remotes=[])
    output = run_sync(registry)
    assert (
        "updated_since" in registry.requests[0][1]
        and "2 added or changed, 2 removed" in output
        and "skipped: 2" in output
    )
    assert [(entry["version"], entry["status"]) for entry in get_entries().values()] == [
        ("2.0.0", "active"),
        ("1.0.0+a&b", "active"),
        ("1.0.0", "deprecated"),
    ]
    assert "DEPRECATED" in run_catalogue("list") and "0 added or changed, 0 removed" in run_sync(registry)


def test_deleted_version_resolves_to_latest_remaining_version(registry):
    registry.publish_server("com.example/a", version="2.0.0", age=OLD_AGE)
    registry.publish_server("com.example/c", version="2.0.0", age=OLD_AGE)
    run_sync(registry)
    registry.set_status("com.example/a", "deleted", "2.0.0")
    registry.set_status("com.example/c", "deleted", "1.0.0")
    run_sync(registry)
    assert [get_entries()[f"com.example/{letter}"]["version"] for letter in "ac"] == ["1.0.0", "2.0.0"]
    assert registry.requests[-1][0] == "/v0.1/servers/com.example%2Fa/versions/latest"


def test_full_sync_deletes_unlisted_entries_and_rejects_empty_listing(registry):
    run_sync(registry)
    del registry.versions["com.example/a"]
    run_sync(registry, "--full")
    registry.versions.clear()
    assert "no servers" in run_sync(registry, "--full", status=2) and get_name_suffixes() == "bcde"


def test_sync_retries_transient_errors(registry):
    faults = {1: (429, b"", RETRY_IMMEDIATELY), 3: (503, b""), 4: None}
    registry.build_response = lambda request_number, page: faults.get(request_number, (200, page))
    assert run_sync(registry).count("retrying") == 3 and get_name_suffixes() == "abcde"


@pytest.mark.parametrize(
    "fault, expected_error, request_count",
    [
        ((500, b"", RETRY_IMMEDIATELY), "status 500", 6),
        ((404, b""), "status 404", 2),
        ((200, b"<html>"), "not JSON", 2),
        ((200, {"next_cursor": 1}), "servers", 2),
        ((302, b"", {"Location": "/v0.1/servers"}), "status 302", 2),
    ],
)
def test_failed_sync_preserves_entries_and_checkpoint(registry, fault, expected_error, request_count):
    run_sync(registry)
    entries_before = get_entries()
    for letter in "abc":
        registry.publish_server(f"com.example/{letter}", version="2.0.0")
    registry.build_response = lambda request_number, page: fault if request_number > 1 else (200, page)
    assert (
        expected_error in run_sync(registry, status=2)
        and len(registry.requests) == request_count
        and get_entries() == entries_before
    )
    since, registry.build_response = registry.requests[0][1]["updated_since"], lambda request_number, page: (200, page)
    assert "3 added or changed" in run_sync(registry) and registry.requests[0][1]["updated_since"] == since


def test_killed_sync_preserves_entries(registry):
    run_sync(registry)
    entries_before, request_received, release_response = get_entries(), threading.Event(), threading.Event()
    registry.publish_server("com.example/a", version="2.0.0")
    registry.requests.clear()
    registry.build_response = lambda request_number, page: (
        (200, page)
        if request_number == 1
        else request_received.set() or release_response.wait(TIMEOUT_SECONDS) and None
    )
    with subprocess.Popen([CAPTURE, "catalogue", "sync", "--full", "--from", registry.origin]) as process:
        assert request_received.wait(TIMEOUT_SECONDS) and get_entries() == entries_before
        process.kill()
    release_response.set()
    assert get_entries() == entries_before


def test_repeated_cursor_ends_sync_without_deleting_entries(registry):
    run_sync(registry)
    registry.build_response = lambda request_number, page: (
        200,
        {**page, "metadata": {"nextCursor": f"com.example/{'ab'[request_number % 2]}:"}},
    )
    assert (
        "repeated a cursor" in run_sync(registry, "--full")
        and len(registry.requests) == 3
        and get_name_suffixes() == "abcde"
    )
    run_sync(registry)
    assert "updated_since" not in registry.requests[0][1]


def test_sync_preserves_manual_edits(registry):
    run_sync(registry)
    run_catalogue("edit", "com.example/a", "--title", "Ours", "--category", "Finance")
    run_catalogue("edit", "com.example/c", "--url", "https://c.example.com/mcp")
    run_catalogue("remove", "com.example/b")
    run_catalogue("add", "z", "--url", "http://127.0.0.1:9/mcp", "--header", "X-Key", "--description", "Send email.")
    registry.publish_server("com.example/a", version="2.0.0")
    registry.set_status("com.example/c", "deleted")
    for options in ([], ["--full"]):
        run_sync(registry, *options)
        entry_a, entry_c, _, _, entry_z = get_entries().values()
        assert (entry_a["title"], entry_a["category"], entry_a["badge"], entry_c["badge"]) == (
            "Ours",
            "finance",
            "own-domain",
            "local",
        )
        assert (entry_z["category"], entry_z["credential"], entry_z["header"], entry_z["edited"]) == (
            "communication",
            "header",
            "X-Key",
            True,
        )
    assert list(get_entries("search", "ours")) == ["com.example/a"]
    for text in ('a "quoted" \\ caf\u00e9 \U0001f432', "", "[1]", "7"):
        run_catalogue("edit", "z", "--description", text)
        assert get_entries()["z"]["description"] == text


@pytest.mark.parametrize(
    "arguments, expected_error",
    [
        ("add x", "requires a url"),
        ("add x --url ftp://a.example", "http"),
        ("add a/b/c --url https://a.example", "name"),
        ("add x --url https://u:p@a.example", "password"),
        ("add x --url https://a.example --credential header", "name"),
        ("edit x --title t", "not in"),
        ("remove x", "not in"),
        ("show x", "not in"),
        ("list --category toys", "one of"),
        ("list --full", "list takes no --full"),
        ("search", "search needs TEXT"),
        ("fetch", "unknown"),
    ],
)
def test_invalid_arguments_report_cause(arguments, expected_error):
    assert expected_error in run_catalogue(*arguments.split(), status=2)
    assert get_entries() == {}


def make_remote(url="https://mcp.example.com/", type="streamable-http", **extra_fields):
    return {"type": type, "url": url, **extra_fields}


def make_header(name, **extra_fields):
    return {"name": name, "isSecret": True, "isRequired": True, **extra_fields}


@pytest.mark.parametrize(
    "name, remotes, expected",
    [
        ("com.example/x", [make_remote()], {"badge": "own-domain", "credential": "unknown", "unusable": None}),
        ("com.example/x", [make_remote("https://notexample.com/")], {"badge": "domain"}),
        ("com.example/x", [make_remote("https://example.com.evil.example/example.com")], {"badge": "domain"}),
        ("io.github.ada/x", [make_remote("https://ada.github.io/")], {"badge": "github"}),
        (
            "com.example/x",
            [make_remote(headers=[make_header("authorization", value="Bearer {t}")])],
            {"credential": "bearer"},
        ),
        ("com.example/x", [make_remote(headers=[make_header("X-Key")])], {"credential": "header", "header": "X-Key"}),
        (
            "com.example/x",
            [make_remote(headers=[make_header("Authorization", value="Token {t}")])],
            {"credential": "header", "header": "Authorization", "header_template": "Token {value}"},
        ),
        (
            "com.example/x",
            [make_remote(headers=[make_header("Authorization", value="{t}")])],
            {"credential": "header", "header": "Authorization", "header_template": None},
        ),
        (
            "com.example/x",
            [make_remote(headers=[{"name": "X-Key", "value": "{k}", "variables": {"k": {"isSecret": True}}}])],
            {"header": "X-Key"},
        ),
        (
            "com.example/x",
            [
                make_remote(
                    headers=[
                        {"name": "X-Version", "value": "2", "isRequired": True},
                        make_header("X-Key", isRequired=False),
                    ]
                )
            ],
            {"header": "X-Key", "public_headers": {"X-Version": "2"}, "unusable": None},
        ),
        (
            "com.example/x",
            [
                make_remote(
                    headers=[
                        {"name": "X-Region", "default": "eu", "isRequired": True},
                        make_header("X-Key", default="example"),
                    ]
                )
            ],
            {"header": "X-Key", "public_headers": {"X-Region": "eu"}, "unusable": None},
        ),
        (
            "com.example/x",
            [make_remote(headers=[{"name": "X-Team", "isRequired": True}, make_header("X-Key", isRequired=False)])],
            {"header": None, "unusable": "it needs several headers, and a connection sends one"},
        ),
        (
            "com.example/x",
            [make_remote(headers=[make_header("X-Key", value="{user}:{password}")])],
            {"unusable": "a header needs several values, and a connection has one credential"},
        ),
        (
            "com.example/x",
            [make_remote(headers=[make_header("Host")])],
            {"unusable": "its credential's header name is invalid or reserved"},
        ),
        (
            "com.example/x",
            [make_remote(headers=[make_header("X-Key", value="{k}\r\nX-Other: 1")])],
            {"unusable": "its credential's header template is invalid"},
        ),
        (
            "com.example/x",
            [make_remote("https://{region}.example.com/", variables={"region": {"default": "eu"}})],
            {"url": "https://eu.example.com/", "unusable": None},
        ),
        (
            "com.example/x",
            [make_remote(type="sse"), make_remote("https://b.example.com/")],
            {"host": "b.example.com", "unusable": None},
        ),
        ("com.example/x", [make_remote(type="sse")], {"unusable": "it does not offer Streamable HTTP"}),
        (
            "com.example/x",
            [make_remote("https://{host}/.example.com")],
            {"unusable": "its URL has placeholders to fill in", "badge": "domain"},
        ),
    ],
)
def test_registry_row_maps_to_entry_members(registry, name, remotes, expected):
    registry.publish_server(name, remotes=remotes)
    run_sync(registry)
    entry = json.loads(run_catalogue("show", name, "--format=json"))
    assert {member: entry[member] for member in expected} == expected


def test_sync_escapes_registry_text_and_counts_malformed_rows(registry):
    registry.publish_server(
        "com.example/x", "\x1b[2J\u202e\0\ud800\nName  forged", websiteUrl="javascript:alert(1)", size=10**30
    )
    registry.publish_server("com.example/\x1b")
    for index, url in enumerate(
        ["http://example.com/", "https://example.com@evil.example/", "https://\u0435xample.com/", 7]
    ):
        registry.publish_server(f"com.example/bad{index}", remotes=[make_remote(url)])
    assert "5 malformed" in run_sync(registry) and get_name_suffixes() == "abcdex"
    output = run_catalogue("show", "com.example/x") + run_catalogue("list")
    assert output.replace("\n", "").isprintable() and "\nName  forged" not in output and "javascript" not in output


def test_search_accepts_free_text(registry):
    registry.page_size = 100
    populate_registry(registry, 1000)
    registry.publish_server("com.example/pg", "Run SQL on PostgreSQL, for a café.")
    run_sync(registry)
    assert set(list(get_entries("search", "something for tracking bugs"))[:3]) == set(ISSUE_TRACKERS)
    assert set(get_entries("search", "tracking", "bugs", "--category", "development")) == set(ISSUE_TRACKERS)
    for text in ("postgres", "CAFE", "a database", 'NEAR(" cafe* -:^'):
        assert list(get_entries("search", text)) == ["com.example/pg"], text
    assert get_entries("search", "github") == get_entries("search", "?!") == {}
    assert len(get_entries("search", "invoices")) == 20 and len(get_entries("list", "--limit", "3")) == 3
    assert "com.example/pg" in get_entries("list", "--category", "data-storage")


def test_search_for_common_term_ranks_all_matches(registry):
    registry.page_size = 100
    populate_registry(registry, 2500)
    registry.publish_server("org.example/z", "Live data.", title="Data Hub")
    run_sync(registry)
    page = json.loads(run_catalogue("search", "data", "sprints", "--limit", "9999", "--format=json"))
    names = [entry["name"] for entry in page["entries"]]
    assert set(names[:2]) == {"org.example/z", "com.example.desk/mcp"}
    assert len(names) == len(set(names)) == page["total"] == 2499
    assert list(get_entries("search", "data", "sprints")) == names[:20]
    top_entries = list(get_entries("search", "data", "invoices", "parcels", "--limit", "3").values())
    assert all("invoices" in entry["description"] and "parcels" in entry["description"] for entry in top_entries)
    assert get_entries("search", "data", "--category", "finance", "--limit", "9999") == get_entries(
        "list", "--category", "finance"
    )


@pytest.mark.parametrize("serialize_pages", [lambda pages: "\ufeff" + "\r\n".join(map(json.dumps, pages)), json.dumps])
def test_sync_imports_saved_pages(registry, tmp_path, serialize_pages):
    pages = [registry.build_page({}), registry.build_page({"cursor": "com.example/c:"})]
    path = tmp_path / "pages.json"
    path.write_text(serialize_pages(pages)[:-9])
    assert str(path) in run_catalogue("sync", "--from", path, status=2) and get_name_suffixes() == ""
    path.write_text(serialize_pages(pages))
    run_catalogue("sync", "--from", path)
    assert get_name_suffixes() == "abcd"


def test_install_creates_connection_without_capabilities(registry, isolated_home, monkeypatch):
    registry.publish_server("com.example/keyed", title="Keyed", remotes=[make_remote(headers=[make_header("X-Key")])])
    registry.publish_server("com.example/old", remotes=[make_remote(type="sse")])
    run_sync(registry)
    assert "user add" in run_catalogue("install", "com.example/a", status=2)
    assert (
        run_process(
            CAPTURE, "user", "add", "ada", "--admin", "--password-stdin", input=b"an invented password\n"
        ).returncode
        == 0
    )
    assert "X-Key" in run_catalogue("install", "com.example/keyed", status=2)
    assert "Streamable" in run_catalogue("install", "com.example/old", status=2)
    monkeypatch.setenv("SECRET", "invented-0003")
    run_catalogue("install", "com.example/keyed", "--secret-env", "SECRET")
    run_catalogue("install", "com.example/a", "--oauth", "--name", "Notes")
    state = isolated_home / ".local/share/ardyn"
    with closing(sqlite3.connect(state / "gateway.db")) as db:
        assert db.execute("SELECT name, origin FROM connections ORDER BY name").fetchall() == [
            ("Keyed", "https://mcp.example.com"),
            ("Notes", "https://mcp.example.com"),
        ]
        assert [
            db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("credentials", "capabilities")
        ] == [
            1,
            0,
        ]
    assert not any(b"invented-0003" in path.read_bytes() for path in state.iterdir())


def test_released_catalogue_migrates_and_sync_corrects_headers(registry, isolated_home):
    (state := isolated_home / ".local/share/ardyn").mkdir(parents=True)
    shutil.copy(FIXTURES / "gateway-0.2.0/state/catalogue.db", state)
    assert {name: (entry["header"], entry["unusable"]) for name, entry in get_entries().items()} == {
        "com.example/keyed": ("X-Key", None),
        "com.example/versioned": ("X-Version", "its headers may be wrong until the next sync"),
        "local/notes": ("X-Notes", None),
    }
    assert list(get_entries("search", "invoices")) == ["com.example/keyed"]
    headers = [{"name": "X-Version", "value": "2", "isRequired": True}, make_header("X-Key", isRequired=False)]
    registry.publish_server("com.example/versioned", remotes=[make_remote(headers=headers)])
    registry.publish_server("com.example/removed")
    run_sync(registry)
    entry = get_entries()["com.example/versioned"]
    assert (entry["header"], entry["public_headers"], entry["unusable"]) == ("X-Key", {"X-Version": "2"}, None)
    assert "com.example/removed" not in get_entries() and "local/notes" in get_entries()
