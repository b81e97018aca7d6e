"""Each short-lived command of ardyn-capture, and the schema validator, on a small and a large input.

Arguments select suites: `commands.py wrap schemas`.
"""

import base64
import itertools
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from support import CAPTURE, TOOLS
from support.bench import print_heading, print_row
from support.issuer import MockIssuer, run_login
from support.proxy import encode_message, make_call
from support.registry import MockRegistry
from support.schemas import RawJson, validate_cases

RUN_COUNT = 5
PASSWORD = b"an invented password\n"
rng = random.Random(1)
WORDS = "data search agent manage file issue email cloud payment image".split()
WORDS += ["".join(rng.choices("etaoinshrdlucmp", k=rng.randint(4, 10))) for _ in range(20_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def generate_prose(word_count):
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=word_count))


def time_capture_command(*arguments, input=b""):
    """Runs ardyn-capture with `arguments`, and returns the elapsed seconds."""
    start_time = time.perf_counter()
    process = subprocess.run([CAPTURE, *arguments], input=input, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.returncode == 0, (arguments, process.stderr)
    return time.perf_counter() - start_time


def prepare_keygen(count):
    directory = Path(".config/ardyn")
    directory.mkdir(parents=True)
    public_key = json.loads(subprocess.check_output([CAPTURE, "keygen", "--key", "other.pem"]))
    (directory / "trust.json").write_text(json.dumps({"keys": count * [public_key]}))
    yield {
        "keygen": lambda n: (directory / "signing-key.pem").unlink(missing_ok=True) or time_capture_command("keygen"),
        "keygen --public": lambda n: time_capture_command("keygen", "--public"),
    }


def prepare_wrap(count):
    servers = {
        "notes": {"command": "npx", "args": ["-y", "notes-mcp"], "env": {"LEVEL": "info"}},
        "wiki": {"type": "http", "url": "https://wiki.example.com/mcp"},
        "tickets": {"type": "http", "url": "https://tickets.example.com/mcp", "headers": {"X-Key": "${KEY}"}},
    }
    history = [{"display": generate_prose(40), "pastedContents": {}} for _ in range(100)]
    projects = {f"/home/ada/{n}": {"history": history, "mcpServers": servers} for n in range(count)}
    Path("client.json").write_text(json.dumps({"projects": projects}, indent=2))
    yield {
        arguments: lambda n, arguments=arguments: time_capture_command(*arguments.split(), "client.json")
        for arguments in ("wrap --dry-run", "wrap", "wrap --check", "unwrap")
    }


def prepare_logins(count):
    def time_login(n):
        start_time = time.perf_counter()
        assert run_login(issuer.url)[0] == 0
        return time.perf_counter() - start_time

    directory = Path(".local/share/ardyn/logins")
    directory.mkdir(parents=True)
    for n in range(count):
        (directory / f"{n:064x}").write_bytes(base64.b64encode(rng.randbytes(600)))
    with closing(MockIssuer()) as issuer:
        yield {
            "login, with the test issuer's time": time_login,
            "logout, with the test issuer's time": lambda n: time_capture_command("logout", issuer.url),
        }


def prepare_accounts(count):
    time_capture_command("user", "list")
    now, later = "2027-01-01T00:00:00.000000Z", "2999-01-01T00:00:00.000000Z"
    with closing(sqlite3.connect(".local/share/ardyn/gateway.db")) as db, db:
        db.executemany(
            "INSERT INTO users (name, password, is_admin, created_at) VALUES (?, '', 0, ?)",
            ((f"{generate_prose(1)}{n}", now) for n in range(count // 10)),
        )
        db.executemany(
            "INSERT INTO tokens (hash, kind, family, user, scopes, created_at, expires_at)"
            " VALUES (?, 'rest', ?, ?, 15, ?, ?)",
            ((rng.randbytes(32).hex(), f"{n:012x}", 1 + n // 10, now, later) for n in range(count)),
        )
    yield {
        "user add": lambda n: time_capture_command("user", "add", f"new{n}", "--password-stdin", input=PASSWORD),
        "user password": lambda n: time_capture_command(
            "user", "password", f"new{n}", "--password-stdin", input=PASSWORD
        ),
        "user disable": lambda n: time_capture_command("user", "disable", f"new{n}"),
        "user enable": lambda n: time_capture_command("user", "enable", f"new{n}"),
        "user list": lambda n: time_capture_command("user", "list"),
        "token create": lambda n: time_capture_command("token", "create", "--user", f"new{n}"),
        "token list": lambda n: time_capture_command("token", "list"),
        "token list --user": lambda n: time_capture_command("token", "list", "--user", f"new{n}"),
        "token revoke": lambda n: time_capture_command("token", "revoke", f"{n:012x}"),
    }


def prepare_catalogue(count):
    def make_case(*arguments):
        return lambda n: time_capture_command("catalogue", *(argument.format(n) for argument in arguments))

    def time_incremental_sync(n):
        registry.build_page = lambda query: {"servers": [{**rows[n], "server": {**rows[n]["server"], "version": "2"}}]}
        seconds = make_case("sync", "--from", registry.origin)(n)
        registry.build_page = get_page
        return seconds

    def get_page(query):
        return pages[int(query.get("cursor", 0))]

    time_capture_command("user", "add", "ada", "--admin", "--password-stdin", input=PASSWORD)
    with closing(MockRegistry()) as registry:
        for n in range(count):
            registry.publish_server(
                f"com.example/{n}" if n < RUN_COUNT else f"com.{generate_prose(1)}{n}/{generate_prose(1)}",
                generate_prose(12),
                title=generate_prose(2),
            )
        rows = [row for name in sorted(registry.versions) for row in registry.get_rows(name)]
        pages = [
            encode_message(
                {
                    "servers": rows[offset : offset + 100],
                    "metadata": {"nextCursor": str(offset // 100 + 1) if offset + 100 < count else ""},
                }
            )
            for offset in range(0, count, 100)
        ]
        Path("pages.json").write_bytes(b"\n".join(pages))
        registry.build_page = get_page
        yield {
            "catalogue sync, the first": make_case("sync", "--from", registry.origin, "--state", "first{}"),
            "catalogue sync --from FILE, again": make_case("sync", "--from", "pages.json"),
            "catalogue sync --full, again": make_case("sync", "--from", registry.origin, "--full"),
            "catalogue sync, one change": time_incremental_sync,
            "catalogue list": make_case("list"),
            "catalogue list --limit 20 --category": make_case("list", "--limit=20", "--category=finance"),
            "catalogue search, a rare word": make_case("search", WORDS[3000]),
            "catalogue search, the 8 most common words": make_case("search", *WORDS[:8]),
            "catalogue show": make_case("show", "com.example/{}"),
            "catalogue install": make_case("install", "com.example/{}", "--name=n{}"),
            "catalogue add": make_case("add", "local{}", "--url=https://mcp.example.com/"),
            "catalogue edit": make_case("edit", "local{}", "--title=Edited"),
            "catalogue remove": make_case("remove", "local{}"),
        }


def prepare_proxy(count):
    def time_first_reply(n):
        start_time = time.perf_counter()
        with subprocess.Popen(
            [CAPTURE, "proxy", "--store", "store", "--", TOOLS / "echo_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as process:
            process.stdin.write(encode_message(make_call(1)) + b"\n")
            assert b'"result"' in process.stdout.read(4096)
            return time.perf_counter() - start_time

    time_capture_command("keygen")
    if count:
        time_first_reply(0)
        log = next(Path("store").glob("*.jsonl"))
        for n in range(count):
            os.link(log, f"store/{log.name[:-14]}{n:08x}.jsonl")
    yield {"proxy, from its start to the first reply": time_first_reply}


def prepare_schemas(count):
    def make_validation_case(schema, arguments, time_member="microseconds"):
        text = json.dumps(arguments)

        def run_case(n):
            (result,) = validate_cases([(schema, [RawJson(text)])])
            assert result.get("valid"), result
            return result[time_member] / 1e6

        return run_case

    def make_closed_schema(**members):
        return {"type": "object", "properties": members, "required": list(members), "additionalProperties": False}

    text, uuid = (
        {"type": "string", "maxLength": 2000},
        {"type": "string", "pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"},
    )
    record = make_closed_schema(
        id=uuid,
        note={"anyOf": [text, {"type": "null"}]},
        price={"type": "number", "minimum": 0},
        state={"enum": WORDS[:9]},
    )
    records = [
        {"id": f"{n:08x}-0000-4000-8000-{n:012x}", "note": generate_prose(6), "price": n / 4, "state": "file"}
        for n in range(count)
    ]
    # A discriminated union, as schema generators write it: each alternative has its own value of `type`.
    kinds = [f"kind{n}" for n in range(max(5, count // 400))]
    blocks = {
        "$defs": {
            kind: {**make_closed_schema(type={"const": kind}, content=text, id=uuid), "description": generate_prose(60)}
            for kind in kinds
        },
        "items": {"oneOf": [{"$ref": f"#/$defs/{kind}"} for kind in kinds]},
    }
    block_instances = [
        {"type": rng.choice(kinds), "content": item["note"], "id": item["id"]} for item in records[: count // 10]
    ]
    base64_pattern = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
    yield {
        "validate records": make_validation_case({"items": record}, records),
        "validate 200 bytes of prose for each": make_validation_case(
            {"minLength": 1}, "\n".join(item["note"] for item in records) * 5
        ),
        "validate 20 bytes of base64 for each": make_validation_case(
            {"pattern": base64_pattern}, base64.b64encode(rng.randbytes(15 * count)).decode()
        ),
        "validate a tenth as many blocks of a union": make_validation_case(blocks, block_instances),
        "compile that union, of 5; 125 kinds": make_validation_case(blocks, [], "compile_microseconds"),
    }


SUITES = {
    prepare_keygen: ("trusted keys", 1, 1_000),
    prepare_wrap: ("projects, each of 3 servers and 35 KB of history", 1, 1_000),
    prepare_logins: ("stored sign-ins", 0, 10_000),
    prepare_accounts: ("tokens, ten for each user", 10, 100_000),
    prepare_catalogue: ("entries", 100, 30_000),
    prepare_proxy: ("logs in the store", 0, 60_000),
    prepare_schemas: ("records", 10, 50_000),
}


def measure_suite(suite, count):
    """Returns each case's minimum time, in a new HOME. Cases run round-robin, so that one can undo another."""
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        os.environ["HOME"] = home
        for cases in suite(count):
            os.sync()
            runs = [[case(n) for case in cases.values()] for n in range(RUN_COUNT)]
    return dict(zip(cases, map(min, zip(*runs, strict=True)), strict=True))


def main():
    for name in [name for name in os.environ if name.startswith("XDG_") or name in ("CI", "ARDYN_KEY", "ARDYN_STORE")]:
        del os.environ[name]
    print_heading("Commands of ardyn-capture")
    print_row("--version", f"{min(time_capture_command('--version') for _ in range(20)) * 1000:9.2f} ms")
    for suite, (unit, small, large) in SUITES.items():
        if suite.__name__.removeprefix("prepare_") in sys.argv[1:] or not sys.argv[1:]:
            print_row("", f"with {small:,}; {large:,} {unit}")
            small_times, large_times = measure_suite(suite, small), measure_suite(suite, large)
            for case in small_times:
                print_row(case, f"{small_times[case] * 1000:9.2f}; {large_times[case] * 1000:.1f} ms")


main()
