"""A mock MCP registry on loopback, with fictitious servers."""

import random
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from support.issuer import HttpServerStub

OFFICIAL_META_KEY = "io.modelcontextprotocol.registry/official"


class MockRegistry(HttpServerStub):
    def __init__(self):
        super().__init__()
        self.versions, self.requests, self.page_size = {}, [], 100
        # Maps the request number (from 1) and the page to the response. Tests replace it to inject faults.
        self.build_response = lambda request_number, page: (200, page)

    def publish_server(self, name, description="A server.", version="1.0.0", age=timedelta(0), **extra_fields):
        namespace = ".".join(reversed(name.split("/")[0].split(".")))
        remotes = [{"type": "streamable-http", "url": f"https://mcp.{namespace}/mcp"}]
        server = {"name": name, "description": description, "version": version, "remotes": remotes, **extra_fields}
        self.versions.setdefault(name, {})[version] = {
            "server": server,
            "status": "active",
            "updated_at": datetime.now(UTC) - age,
        }

    def set_status(self, name, status, version="1.0.0"):
        self.versions[name][version].update(status=status, updated_at=datetime.now(UTC))

    def get_rows(self, name):
        live_versions = [version for version, row in self.versions[name].items() if row["status"] != "deleted"]
        for version, row in self.versions[name].items():
            meta = {
                "status": row["status"],
                "updatedAt": row["updated_at"].isoformat(),
                "isLatest": live_versions[-1:] == [version],
            }
            yield {"server": row["server"], "_meta": {OFFICIAL_META_KEY: meta}}

    def handle_request(self, method, path, query, headers, body):
        self.requests.append((path, query))
        if path.endswith("/versions/latest"):
            latest = [
                row for row in self.get_rows(unquote(path.split("/")[3])) if row["_meta"][OFFICIAL_META_KEY]["isLatest"]
            ]
            return (200, latest[0]) if latest else (404, {})
        if path != "/v0.1/servers" or not 1 <= int(query["limit"]) <= 100:
            return 400, {}
        return self.build_response(len(self.requests), self.build_page(query))

    def matches_query(self, meta, query):
        if query.get("version") == "latest" and not meta["isLatest"]:
            return False
        if "updated_since" in query:
            return datetime.fromisoformat(meta["updatedAt"]) >= datetime.fromisoformat(query["updated_since"])
        return meta["status"] != "deleted"

    def build_page(self, query):
        cursor, rows = tuple(query.get("cursor", ":").split(":", 1)), []
        for name in sorted(name for name in self.versions if name >= cursor[0]):
            for row in sorted(self.get_rows(name), key=lambda row: row["server"]["version"]):
                if (name, row["server"]["version"]) > cursor and self.matches_query(
                    row["_meta"][OFFICIAL_META_KEY], query
                ):
                    rows.append(row)
                if len(rows) == self.page_size:
                    return {"servers": rows, "metadata": {"nextCursor": f"{name}:{row['server']['version']}"}}
        return {"servers": rows, "metadata": {"count": len(rows)}}


ISSUE_TRACKERS = {
    "com.example.board/issues": "An issue tracker for software teams.",
    "io.github.example/defects": "Create, assign and close bugs.",
    "com.example.desk/mcp": "Track issues and sprints.",
}


def populate_registry(registry, count):
    """Publishes `count` servers: ISSUE_TRACKERS, and others whose descriptions may also contain "Track"."""
    rng = random.Random(8)
    verbs = "Search Read Manage Track Analyse Convert Send Query Summarise Publish".split()
    nouns = (
        "invoices parcels flights papers images emails tables notes containers recipes prices videos contracts "
        "calendars logs maps songs patents workouts secrets"
    ).split()
    for name, description in ISSUE_TRACKERS.items():
        registry.publish_server(name, description)
    for index in range(count - len(ISSUE_TRACKERS)):
        noun, other_noun = rng.sample(nouns, 2)
        registry.publish_server(
            f"io.github.user{index}/{noun}-mcp",
            f"{rng.choice(verbs)} {noun} and {other_noun} with live data, from an MCP server for agents.",
        )
