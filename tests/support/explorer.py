"""Drives the explorer's worker client in Chromium, through tests/web/worker_driver.mjs."""

import base64
import json
import subprocess

from support import BUILD, PEERS, ROOT

NETWORK_NAMESPACE = ["unshare", "--map-root-user", "--net"]
OPEN_SCRIPT = """
    const takeFile = (path) => ({ path, blob: files.shift() });
    globalThis.request = {
        ...argument.settings,
        evidence: argument.evidence.map(takeFile),
        keys: argument.keys.map(takeFile),
        witnessPolicy: argument.policies.map(takeFile)[0],
    };
    return client.open(request);
"""
EXPORT_SCRIPT = """
    const { name, command, blob } = await client[argument.method](argument.request);
    return { name, command, content: (await blob.bytes()).toBase64() };
"""


class ClientError(Exception):
    """A rejection of a client method."""

    def __init__(self, name, message, field=None):
        super().__init__(f"{name} ({field}): {message}")
        self.name, self.field, self.message = name, field, message


def list_files(directory, name):
    """Returns the relative paths of the file `name`, or of the files in the directory `name`."""
    if (directory / name).is_file():
        return [name]
    return sorted(str(path.relative_to(directory)) for path in (directory / name).rglob("*") if path.is_file())


class ExplorerDriver:
    def __init__(self, output_directory):
        esbuild = max(PEERS.glob("esbuild-*/node_modules/.bin/esbuild"))
        arguments = [PEERS, esbuild, BUILD / "web" / "explorer.wasm", output_directory]
        self.process = subprocess.Popen(
            [*NETWORK_NAMESPACE, "node", ROOT / "tests" / "web" / "worker_driver.mjs", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run_script(self, script, argument=None, files=()):
        print(json.dumps({"script": script, "argument": argument, "files": files}), file=self.process.stdin, flush=True)
        response = json.loads(self.process.stdout.readline())
        if "error" in response:
            raise ClientError(**response["error"])
        return response["result"]

    def open_evidence(self, directory, names, keys=("trust.json",), policy=None, **settings):
        """Opens the files and directories `names`, and returns the summary. All paths are relative to `directory`."""
        evidence = [path for name in names for path in list_files(directory, name)]
        policies = [policy] if policy else []
        argument = {"evidence": evidence, "keys": keys, "policies": policies, "settings": settings}
        return self.run_script(OPEN_SCRIPT, argument, [str(directory / path) for path in (*evidence, *keys, *policies)])

    def call_method(self, method, request):
        return self.run_script(
            "return client[argument.method](argument.request)", {"method": method, "request": request}
        )

    def get_rows(self, offset=0, limit=1000, **request):
        return self.call_method("getRows", {"offset": offset, "limit": limit, **request})

    def export_file(self, method, request):
        """Returns the content of the file that `method` exports, and the equivalent ardyn-audit arguments."""
        exported = self.run_script(EXPORT_SCRIPT, {"method": method, "request": request})
        return base64.b64decode(exported["content"]), exported["command"]

    def close(self):
        self.process.communicate(timeout=60)
