"""Validates the gateway's responses against its OpenAPI document and the published MCP schemas."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from jsonschema import Draft202012Validator, validators

from support import BUILD, ROOT, run_process
from support.gateway import sign_in_client


def test_rest_responses_match_openapi_schemas(gateway, server):
    document = gateway.send_request("GET", "/openapi.json").json
    call_unvalidated, validated_operations = gateway.call_rest, set()

    def call_rest(method, path, body=None, user="alice"):
        response = call_unvalidated(method, path, body, user)
        pattern = next(
            template
            for template in document["paths"]
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), "/v1" + path.split("?")[0])
        )
        operation = document["paths"][pattern][method.lower()]
        expected_response = (
            operation["responses"][str(response.status)]
            if response.status < 300
            else document["components"]["responses"]["Error"]
        )
        for value, part in [(response.json, expected_response), *([(body, operation["requestBody"])] if body else [])]:
            Draft202012Validator(
                {**part["content"]["application/json"]["schema"], "components": document["components"]}
            ).validate(value)
        validated_operations.add(operation["operationId"])
        return response

    gateway.call_rest = call_rest
    ids = gateway.connect_server(server, credential={"kind": "header", "name": "X-Notes", "value": "opensesame"})
    for name in ("read_note", "fail", "crash"):
        gateway.verify_receipt(gateway.invoke_capability(ids[name])["receipt_id"])
    gateway.invoke_capability(ids["read_note"], {"note_id": 1})
    gateway.post_capability_action(ids["fail"], "disable")
    path, entry = f"/connections/{ids[None]}", "/catalogue/local%2Fnotes"
    call_rest("PUT", entry, {"url": server.url}, "root")
    call_rest("POST", entry + "/install", {"oauth2": True})
    call_rest("PATCH", path, {"visibility": "shared"})
    call_rest("PUT", path + "/credential", {"kind": "bearer", "value": "opensesame"})
    for get_path in (
        "/connections",
        path,
        "/capabilities",
        "/capabilities/" + quote(ids["fail"], safe=""),
        "/receipts?limit=1",
        "/keys",
        "/catalogue",
        "/catalogue/summary",
        entry,
    ):
        call_rest("GET", get_path).assert_status()
    call_rest("DELETE", path + "/credential")
    call_rest("POST", path + "/revoke")
    call_rest("DELETE", entry, user="root")
    call_rest("POST", f"/tokens/{call_rest('GET', '/tokens')['tokens'][0]['id']}/revoke").assert_status()
    assert set(re.findall(r'"operationId": "(\w+)"', json.dumps(document))) - validated_operations == {
        "verify",
        "syncCatalogue",
    }


@pytest.mark.parametrize("revision", ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
def test_mcp_results_match_published_schema(stopped_gateway, server, tmp_path, revision):
    path = Path(os.environ.get("ARDYN_VECTORS", "")) / "mcp-schema" / revision / "schema.json"
    if not path.exists():
        pytest.skip("MCP's schemas are not in $ARDYN_VECTORS")
    schema = json.loads(path.read_text())
    (tmp_path / "review.md").write_text("Review.")
    gateway = stopped_gateway.start("--prompts", tmp_path)
    gateway.connect_server(server)
    client = sign_in_client(gateway, revision=revision)
    receipt = client.call_tool("field-notes__read_note")["result"]["_meta"]["ardyn/receipt_id"]
    results = [
        ("DiscoverResult", client.send_rpc("server/discover")["result"])
        if client.meta
        else ("InitializeResult", client.initialize_result)
    ]
    results += [
        ("CallToolResult", client.call_tool(name, {"id": receipt})["result"])
        for name in (
            "field-notes__read_note",
            "field-notes__fail",
            "field-notes__malformed_result",
            "field-notes__crash",
            "ardyn__verify_receipt",
        )
    ]
    results += [
        (name, client.send_rpc(method, **params)["result"])
        for name, method, params in [
            ("ListToolsResult", "tools/list", {}),
            ("ListPromptsResult", "prompts/list", {}),
            ("GetPromptResult", "prompts/get", {"name": "review"}),
            ("ListResourcesResult", "resources/list", {}),
            ("ListResourceTemplatesResult", "resources/templates/list", {}),
            ("ReadResourceResult", "resources/read", {"uri": f"ardyn://receipts/{receipt}"}),
        ]
    ]
    for name, result in results:
        definitions_key = "$defs" if "$defs" in schema else "definitions"
        validators.validator_for(schema)({**schema, "$ref": f"#/{definitions_key}/{name}"}).validate(result)


def test_documented_quick_start_produces_supported_receipt(gateway, servers):
    server = servers(required_header=["Authorization", "Bearer opensesame"])
    script = re.search(r"## Five steps\n+```sh\n(.*?)```", (ROOT / "docs/gateway.md").read_text(), re.S)[1]
    environment = dict(
        GATEWAY=gateway.origin,
        TOKEN=gateway.tokens["alice"],
        SERVER=server.url,
        SERVER_TOKEN="opensesame",
        no_proxy="*",
    )
    result = run_process(
        "bash",
        "-eo",
        "pipefail",
        "-c",
        script,
        cwd=gateway.directory,
        env={**environment, "PATH": f"{BUILD}:{os.environ['PATH']}"},
    )
    assert result.returncode == 0 and b"SUPPORTED" in result.stdout, result
    assert [call["params"]["arguments"] for call in server.calls] == [{"note_id": "n-1"}]
