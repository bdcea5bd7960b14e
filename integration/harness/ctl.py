"""Runs mayflyctl."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from integration.harness import programs
from integration.harness.server import Server
from integration.harness.waiting import PATIENCE


class Exit(IntEnum):
    OK = 0
    FOUND = 1
    USAGE = 2
    FAILED = 3
    DAMAGED = 4
    REFUSED = 5
    INTERRUPTED = 130


def command(*words: object) -> list[str]:
    """A server among the words stands for its address."""
    named = (word.address if isinstance(word, Server) else word for word in words)
    return [programs.CTL, *map(str, named)]


def ctl(*words: object, code: Exit = Exit.OK, env: Mapping[str, str] | None = None) -> str:
    """Checks the exit code, and gives what was printed: standard output, then standard error."""
    result = _run(words, code, env)
    return result.stdout + result.stderr


def ctl_lines(*words: object, code: Exit = Exit.OK) -> list[Any]:
    """The values that it prints with --json."""
    return [json.loads(line) for line in _run((*words, "--json"), code).stdout.splitlines()]


def ctl_json(*words: object, code: Exit = Exit.OK) -> Any:
    (only,) = ctl_lines(*words, code=code)
    return only


def start_doctor(*words: object, sample_ms: int = 1) -> subprocess.Popen[str]:
    asked = command("doctor", *words, "--sample-ms", sample_ms, "--json")
    return subprocess.Popen(asked, stdout=subprocess.PIPE, text=True)


def report_of(doctor: subprocess.Popen[str]) -> dict[str, Any]:
    """Its findings are by check, less the fragmentation that a sanitizer's memory looks like."""
    report: dict[str, Any] = json.loads(doctor.communicate(timeout=120)[0])
    found = {each["check"]: each for each in report["findings"]}
    assert doctor.returncode == _code_for(report["findings"]), report
    assert bool(report["problems"]) == (doctor.returncode == Exit.FOUND), report
    if programs.SANITIZED:
        found.pop("fragmentation", None)
    return report | {"findings": found}


def findings(*words: object, code: Exit = Exit.FOUND) -> dict[str, Any]:
    """What `doctor` finds. `code` is the exit code that these findings call for."""
    found: dict[str, Any] = report_of(start_doctor(*words))["findings"]
    assert _code_for(found.values()) == code, found
    return found


def _code_for(found: Iterable[Any]) -> Exit:
    return Exit.FOUND if any(each["severity"] == "problem" for each in found) else Exit.OK


def ending(tool: subprocess.Popen[str], code: Exit = Exit.OK) -> str:
    """Waits for one that runs in the background, checks its exit code, and gives its output."""
    said = tool.communicate(timeout=3 * PATIENCE)[0]
    assert tool.returncode == code, said
    return said


def _run(
    words: tuple[object, ...], code: Exit, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        command(*words),
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result
