"""Masking of the secrets in the arguments and environment of a server from --config."""

import json
import sys

from support.proxy import wait_until

ECHO_SERVER = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-06-18", "tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}
    if request["method"] == "tools/call":
        url_password = os.environ["DATABASE_URL"].split(":")[2].split("@")[0]
        values = [sys.argv[2], os.environ["DB_PASS"], url_password, os.environ["KEYCLOAK_REALM"]]
        result = {"content": [{"type": "text", "text": " ".join(values)}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_command_secrets_are_masked_but_settings_are_not(stopped_gateway, tmp_path):
    secrets = ["Zq81f0c2d94be7", "Xw72e1b3c85ad6", "Yv63d2a4b76fc5"]
    environment = {
        "DB_PASS": secrets[1],
        "DATABASE_URL": f"postgres://app:{secrets[2]}@db.invalid/app",
        "KEYCLOAK_REALM": "customers",
    }
    entry = {"command": sys.executable, "args": ["-c", ECHO_SERVER, "--api-key", secrets[0]], "env": environment}
    (config := tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"echo": entry}}))
    gateway = stopped_gateway.start("--config", config)
    (capability,) = wait_until(lambda: gateway.call_rest("GET", "/capabilities", user="root")["capabilities"])
    gateway.post_capability_action(capability["id"], "enable", {"effect_class": "read"}, "root").assert_status()
    response = gateway.invoke_capability(capability["id"], user="root").assert_status()
    assert response["result"]["content"][0]["text"] == "[masked] [masked] [masked] customers"
    gateway.assert_secrets_absent(*secrets)
