"""The table of defaults in docs/docker.md, and the server's own list of them."""

import re
import subprocess

from integration.harness import programs

UNITS = {"kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}


def as_config_get(value: str) -> str:
    """A value as a file or a page has it, in the spelling of CONFIG GET."""
    if size := re.fullmatch(r"(\d+)([kmg]b)", value):
        return str(int(size[1]) * UNITS[size[2]])
    return "" if value == '""' else value


def server_defaults() -> dict[str, str]:
    page = subprocess.check_output([programs.SERVER, "--settings"], text=True)
    rows = re.findall(r"^\| `([\w-]+)`[^|]*\| `([^`]*)` \|", page, re.MULTILINE)
    return {name: as_config_get(value) for name, value in rows}


def documented_defaults(column: str) -> dict[str, str]:
    section = (programs.TOP / "docs/docker.md").read_text().split("\n## Defaults\n")[1]
    lines = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("|")]
    headings, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: as_config_get(row[headings.index(column)]) for row in rows}
