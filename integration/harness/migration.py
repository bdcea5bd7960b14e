"""Drives `mayflyctl migrate`."""

import subprocess
from pathlib import Path

from integration.harness import programs
from integration.harness.ctl import Exit, command, ctl_json, ending
from integration.harness.lab import Lab

# Seconds between a test's writes. A sanitizer's build cannot copy as fast as Redis takes them.
WRITE_PAUSE = 0.005 if programs.SANITIZED else 0


class PendingMigration:
    """A migration that has verified its copy, and waits for the word to cut over."""

    def __init__(self, lab: Lab, folder: Path, *words: object) -> None:
        self.go = folder / "go"
        self.process = lab.spawn(
            command("migrate", *words, "--wait-for", self.go),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.await_line("Keeping in step")

    def await_line(self, start: str) -> None:
        lines = []
        for line in self.process.stdout or ():
            if line.startswith(start):
                return
            lines.append(line)
        raise AssertionError("".join(lines))

    def end(self, code: Exit) -> str:
        return ending(self.process, code)

    def cut_over(self, code: Exit = Exit.OK) -> str:
        self.go.touch()
        return self.end(code)


def problems(*words: object) -> dict[str, str]:
    """What each check says, of those that refuse the migration."""
    report = ctl_json("migrate", *words, code=Exit.REFUSED)
    found: dict[str, str] = {}
    for finding in report["findings"]:
        if finding["severity"] == "problem":
            found[finding["check"]] = found.get(finding["check"], "") + finding["what"]
    return found
