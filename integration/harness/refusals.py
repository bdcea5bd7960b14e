"""Starts servers that must refuse to run, and gives their reasons."""

import subprocess
from pathlib import Path

from integration.harness import programs
from integration.harness.server import Server, reserved_port
from integration.harness.waiting import PATIENCE


def refusal(folder: Path, *arguments: object) -> str:
    """What a new server says, when started in that folder."""
    with reserved_port() as port:
        own_port = [] if "--port" in arguments else ["--port", port]
        command = [programs.SERVER, *arguments, *own_port, "--bind", "127.0.0.1"]
        result = subprocess.run(
            list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=PATIENCE
        )
    assert result.returncode > 0
    return result.stdout + result.stderr


def refusal_to_start(server: Server, *flags: str) -> str:
    """What that server says, when started once more in the same folder."""
    with reserved_port() as port:
        command = [*server.command, "--port", str(port), *flags]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    return result.stderr
