"""action.yml: its syntax, and its step as a runner would execute it."""

import json
import os
import re
import shutil
from dataclasses import dataclass

import pytest
import yaml

from support import FIXTURES, PEERS, ROOT, run_process
from support.ci_jobs import CI_DOCUMENT, HOSTED_WORKFLOW
from support.webassembly import get_package_archive

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
ACTIONLINT = shutil.which("actionlint", path=f"{PEERS}/actionlint/bin:{os.environ['PATH']}")


@dataclass
class StepResult:
    status: int
    log: str
    outputs: dict


@pytest.fixture
def run_action(tmp_path):
    """Returns a function that runs the action with the inputs of docs/ci.md and its keyword arguments."""
    inputs = {name: item.get("default", "") for name, item in ACTION["inputs"].items()}
    inputs |= HOSTED_WORKFLOW["jobs"]["check"]["steps"][-1]["with"]
    shutil.copytree(FIXTURES / "audit/ci-run", tmp_path / inputs["path"])
    (tmp_path / "ci").mkdir()
    shutil.copy(get_package_archive(), tmp_path / inputs["package"])
    shutil.copy(FIXTURES / "audit/ci.jwk", tmp_path / inputs["trust"])
    (tmp_path / inputs["policy"]).write_text(re.search(r"```json\n(.*?)```", CI_DOCUMENT, re.S)[1])
    (step,) = (step for step in ACTION["runs"]["steps"] if "run" in step)
    assert step["env"] == {"ARDYN_INPUTS": "${{ toJSON(inputs) }}"}

    def run_step(**overrides):
        environment = dict(os.environ, GITHUB_ACTION_PATH=str(ROOT), RUNNER_TEMP=str(tmp_path))
        environment.update(GITHUB_OUTPUT="outputs", GITHUB_STEP_SUMMARY="summary.md", npm_config_offline="true")
        environment.update(ARDYN_INPUTS=json.dumps(inputs | overrides))
        result = run_process("bash", "-e", "-c", step["run"], cwd=tmp_path, env=environment)
        outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
        assert outputs["exit-code"] == str(result.returncode)
        return StepResult(result.returncode, (result.stdout + result.stderr).decode(), outputs)

    return run_step


def read_sarif_results(result):
    with open(result.outputs["sarif-file"]) as file:
        return json.load(file)["runs"][0]["results"]


def test_documented_inputs_pass(run_action, tmp_path):
    result = run_action()
    assert result.status == 0, result.log
    assert not [item for item in read_sarif_results(result) if item["level"] == "error"]
    assert "PASSED" in (tmp_path / "summary.md").read_text().upper()


def test_policy_violation_fails_and_is_in_sarif(run_action, tmp_path):
    (tmp_path / "deny.json").write_text('{"format": "ardyn-policy/1", "tools": {"deny": ["issue_refund"]}}')
    result = run_action(policy="deny.json")
    assert result.status == 1
    assert "::error" in result.log
    assert "issue_refund" in json.dumps(read_sarif_results(result))


def test_inputs_are_not_interpreted_by_shell(run_action, tmp_path):
    name = "-a $(touch executed) `touch executed` \"';*"
    (tmp_path / "receipts").rename(tmp_path / name)
    result = run_action(path=f"{name}\r\n\r\n", trust=f"{FIXTURES}/audit/recorder.jwk\r\n ci/recorder.jwk ", policy="")
    assert result.status == 0, result.log
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize("name, value", [("trust", " \n"), ("package", "ci/missing.tgz")])
def test_invalid_input_fails_without_sarif(run_action, name, value):
    result = run_action(**{name: value})
    assert (result.status, list(result.outputs)) == (2, ["exit-code"])
    assert f"the input {name}" in result.log


def test_no_expression_is_interpolated_into_shell():
    assert [step["run"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


@pytest.mark.skipif(not ACTIONLINT, reason="actionlint is not installed")
def test_action_and_documented_workflows_pass_actionlint(tmp_path):
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    documented = [text for text in re.findall(r"```yaml\n(.*?)```", CI_DOCUMENT, re.S) if "runs-on" in text]
    assert len(documented) == 2
    for index, text in enumerate(documented):
        (workflows / f"{index}.yml").write_text(text.replace("OWNER/ardyn@COMMIT", "./"))
    # actionlint reads an action's metadata but not its steps, so these are checked as a workflow.
    steps_workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps_workflow))
    result = run_process(ACTIONLINT, cwd=tmp_path)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
