"""The workflows, the action and the GitLab example."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from report_support import PUBLIC, VENV, leaky, run
from ruamel.yaml import YAML
from support import PRELUDE, ROOT, TABLE, keyed

from ctaudit.report.formats import FORMATS

ACTION = YAML(typ="safe").load(ROOT / "ci/action/action.yml")


def tool(name, *arguments, folder=ROOT):
    """With the environment's programs on PATH, where actionlint looks for shellcheck."""
    env = os.environ | {"PATH": f"{VENV / 'bin'}:{os.environ['PATH']}"}
    command = [VENV / "bin" / name, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def lint(tmp_path):
    """Runs actionlint on a workflow, in a repository that has the action."""
    shutil.copytree(ROOT / "ci/action", tmp_path / "ci/action")
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)

    def linted(text):
        (tmp_path / ".github/workflows/one.yml").write_text(text)
        return tool("actionlint", folder=tmp_path)

    return linted


def test_workflows_pass_actionlint(lint):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    files = [*(ROOT / ".github/workflows").iterdir(), ROOT / "ci/saw.yml"]
    assert examples and len(files) > 1
    for text in (*examples, *(file.read_text() for file in files)):
        assert lint(text.replace("OWNER/REPO/ci/action@COMMIT", "./ci/action")) == (0, "")


def test_actionlint_knows_the_inputs_of_the_action(lint):
    text = (ROOT / ".github/workflows/ci.yml").read_text()
    status, output = lint(text.replace("args:", "arguments:"))
    assert status == 1 and 'input "arguments" is not defined' in output


def test_the_steps_of_the_action_pass_actionlint(lint):
    """It reads only workflows, so they are put into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    assert lint(json.dumps(workflow, indent=1)) == (0, "")
    assert tool("shellcheck", "ci/action/install", "ci/validators") == (0, "")


def test_our_own_gate_installs_what_the_audit_needs():
    step = YAML(typ="safe").load(ROOT / ".github/workflows/ci.yml")["jobs"]["gate"]["steps"][-1]
    usual = ACTION["inputs"]["packages"]["default"].split()
    assert {*usual, "gcc-arm-none-eabi", "libnewlib-dev"} <= {*step["with"]["packages"].split()}


def test_no_expression_is_part_of_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


@pytest.mark.parametrize(
    ("schema", "file"), [("github-actions", "ci/action/action.yml"), ("gitlab-ci", "ci/gitlab.yml")]
)
def test_files_follow_their_schemas(schema, file):
    status, output = tool("check-jsonschema", "--builtin-schema", f"vendor.{schema}", file)
    assert status == 0, output


def gate_step(folder, **inputs):
    """Runs the action's main step as a runner would: its status, outputs, summary and log."""
    (step,) = [step for step in ACTION["runs"]["steps"] if step.get("id") == "gate"]
    given = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
    env = {
        name: given[used[1]]
        for name, value in step["env"].items()
        if (used := re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value))
    }
    temp = folder / "runner temp"
    temp.mkdir()
    (temp / "ctaudit-venv").symlink_to(sys.prefix)
    env |= {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT / "ci/action"}
    env |= {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
    command = ["bash", "-eo", "pipefail", "-c", "echo $$ > step\n" + step["run"]]
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert not done.stderr
    outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
    assert outputs["status"] == str(done.returncode)
    return done.returncode, outputs, (temp / "summary").read_text(), done.stdout


def alerts(path):
    return json.loads(Path(path).read_text())["runs"][0]["results"]


def test_the_action_fails_on_a_leak_and_expands_nothing(tmp_path):
    source = PRELUDE + TABLE + keyed("lookup", "CT_RUN(out[0] = table[key[INDEX]])")
    (tmp_path / "a $(touch made).c").write_text(source)
    args = "--engine taint --cc gcc --opt O2\n -j1 -- '-DINDEX=1 + 1' '-DUNUSED=`touch made`'"
    status, outputs, summary, log = gate_step(tmp_path, files="*.c", args=args)
    assert status == 1, log
    assert summary.startswith("## ctaudit: failed") and "a $(touch made).c:" in summary
    assert [alert["ruleId"] for alert in alerts(outputs["alerts"])] == ["address"]
    assert not (tmp_path / "made").exists()
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*table\[key.*\n::\1::\n", log, re.S)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"files": "absent/*.c"}, "absent/*.c"),
        ({"args": "--target 'open"}, "the input 'args'"),
        ({"command": "chek"}, "did you mean 'check'"),
        ({"args": "--help"}, "Usage"),
    ],
)
def test_the_action_fails_if_nothing_was_checked(tmp_path, inputs, cause):
    status, outputs, summary, log = gate_step(tmp_path, **inputs)
    assert (status, list(outputs)) == (2, ["status"])
    assert cause in log and "could not run" in summary


def test_the_action_passes_a_signal_on_and_keeps_the_reports(tmp_path):
    (tmp_path / "harness.c").write_text(PRELUDE + keyed("sound", "CT_RUN(out[0] = key[0])"))
    # This compiler signals the action's script, as a runner does on a time-out.
    (tmp_path / "late").write_text(
        '#!/bin/sh\ncase "$*" in *harness.c*) kill $(cat step); sleep 1000;; esac\nexec gcc "$@"\n'
    )
    (tmp_path / "late").chmod(0o755)
    args = "--engine prove --cc ./late --opt O2"
    status, outputs, summary, _ = gate_step(tmp_path, files="harness.c", args=args)
    assert (status, list(outputs)) == (143, ["reports", "status"])
    assert summary.startswith("## ctaudit: undecided, interrupted")


def test_neither_accepted_findings_nor_shards_become_alerts(tmp_path):
    script = runpy.run_path(ROOT / "ci/action/gate.py")

    def sent(**changes):
        shown = run(leaky(accepted=PUBLIC), leaky(kind="branch"), **changes)
        (folder := tmp_path / "reports").mkdir(exist_ok=True)
        for name in ("json", "sarif"):
            (folder / script["REPORTS"][name]).write_text(FORMATS[name].render(shown))
        return script["open_alerts"](folder)

    assert [alert["ruleId"] for alert in alerts(sent())] == ["branch"]
    assert sent(shard={"number": 1, "count": 2, "plan": "p"}) is None
