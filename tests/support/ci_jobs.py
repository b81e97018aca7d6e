"""The jobs of docs/ci.md, and a shell that runs their commands as a CI runner does."""

import os
import re

import yaml

from support import BUILD, ROOT, run_process

CI_DOCUMENT = (ROOT / "docs/ci.md").read_text()
GITHUB_WORKFLOW, GITLAB_PIPELINE, HOSTED_WORKFLOW = (
    yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", CI_DOCUMENT, re.S)
)
JOBS = {
    "github": ([step["run"] for step in GITHUB_WORKFLOW["jobs"]["agent"]["steps"] if "run" in step], "receipts.sarif"),
    "gitlab": (GITLAB_PIPELINE["agent"]["script"], GITLAB_PIPELINE["agent"]["artifacts"]["reports"]["junit"]),
}


def create_runner(directory, agent_command, server_command):
    """Returns a function that runs one job step in `directory`, with variables from its keyword arguments."""
    for name, command in (("run-agent", agent_command), ("notes-server", server_command)):
        (directory / name).write_text(f"#!/bin/sh\n{command}\n")
        (directory / name).chmod(0o755)
    (directory / "ci").mkdir()
    (directory / "ci/policy.json").write_text(re.search(r"```json\n(.*?)```", CI_DOCUMENT, re.S)[1])
    (directory / "tmp").mkdir()
    variables = dict(os.environ, PATH=f"{BUILD}:{os.environ['PATH']}", TMPDIR=str(directory / "tmp"))

    def run_step(command, **overrides):
        return run_process("bash", "-e", "-c", command, cwd=directory, env={**variables, **overrides})

    secret = run_step(re.search(r"```sh\n(.*?)```", CI_DOCUMENT, re.S)[1]).stdout.decode()
    variables.update(CI="true", ARDYN_SIGNING_KEY=secret, GITHUB_STEP_SUMMARY="summary.md")
    variables.update(GITHUB_SHA="0a1b2c", CI_COMMIT_SHA="0a1b2c")
    return run_step
