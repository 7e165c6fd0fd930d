"""Talks to the Actions runner: inputs, outputs, the log and the step summary."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentposture.cli.output import write
from agentposture.core.model import Failure
from agentposture.report.plain import visible
from agentposture.text.credentials import redact

# These run with the default branch's secrets and ref, whoever's code the job then checks out.
PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run", "issue_comment")
OWN_EVENTS = ("push", "schedule", "workflow_dispatch")  # only people who can write to the repository cause these


def given(name: str) -> str:
    return os.environ.get(_variable(name), "").strip()


def unpack_inputs() -> None:
    """action.yml passes them all as one JSON object, since three of its steps need every one."""
    for name, value in json.loads(os.environ.pop("INPUTS", "{}")).items():
        os.environ[_variable(name)] = "" if value is None else str(value)


def _variable(name: str) -> str:
    return f"INPUT_{name.upper().replace('-', '_')}"


def switch(name: str) -> bool:
    value = given(name).lower()
    if value not in ("true", "false"):
        raise Failure(f"the input `{name}` must be true or false, not {value!r}")
    return value == "true"


def workspace() -> Path:
    return Path(os.environ["GITHUB_WORKSPACE"])


def event_name() -> str:
    return os.environ.get("GITHUB_EVENT_NAME", "")


def event() -> Mapping[str, Any]:
    payload: Mapping[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return payload


def set_outputs(outputs: Mapping[str, object]) -> None:
    for name, value in outputs.items():
        end = os.urandom(16).hex()  # so that a line break in a value cannot start another output
        text = str(value).lower() if isinstance(value, bool) else str(value)
        _append("GITHUB_OUTPUT", f"{name}<<{end}\n{text}\n{end}\n")


def export(name: str, value: str) -> None:
    """For the job's later steps."""
    _append("GITHUB_ENV", f"{name}={value}\n")


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def annotate(level: str, message: str) -> None:
    lines = (visible(line).replace("%", "%25") for line in redact(message).split("\n"))
    write(f"::{level} title=agentposture::{'%0A'.join(lines)}\n")


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Whatever the repository gets us to print meanwhile, the runner takes as text.

    The runner reads stdout and stderr apart, so only a single stream keeps the lines between the two markers.
    """
    token = os.urandom(16).hex()
    sys.stderr.flush()
    os.dup2(1, 2)
    write(f"::stop-commands::{token}\n")
    try:
        yield
    finally:
        sys.stderr.flush()
        write(f"\n::{token}::\n")


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(text)
