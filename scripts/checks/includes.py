"""Reads the #include lines of C++ files. Paths are relative to the top of the tree."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

_INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


@dataclass(frozen=True)
class Include:
    line: int
    name: str
    quoted: bool


@functools.cache
def includes_of(file: Path) -> list[Include]:
    lines = enumerate(file.read_text(errors="replace").splitlines(), start=1)
    return [Include(n, m[2], m[1] == '"') for n, line in lines if (m := _INCLUDE.match(line))]


def with_project_headers(file: Path) -> set[Path]:
    """The file and every header of the project that it includes, directly or not."""
    found, unread = {file}, [file]
    while unread:
        current = unread.pop()
        for include in includes_of(current):
            for header in (current.parent / include.name, Path(include.name)):
                if header not in found and header.is_file():
                    found.add(header)
                    unread.append(header)
    return found
