"""Fails if two files define a type of one name, which the linker would silently merge."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# In formatted code, only what is at namespace scope starts in the first column.
OPENS = re.compile(r"namespace (?:([\w:]+) )?\{$")
CLOSES = re.compile(r"\}  // namespace")
DEFINES = re.compile(r"(?:class|struct|union|enum(?: class)?) (?:\S+\) )?([\w:]+)(?: [^;]*)? \{")


def linked_types(source: str) -> Iterator[str]:
    """The full names of the types that are defined outside any unnamed namespace."""
    scopes: list[str | None] = []
    for line in source.splitlines():
        if opened := OPENS.match(line):
            scopes.append(opened[1])
        elif CLOSES.match(line):
            scopes.pop()
        elif (defined := DEFINES.match(line)) and all(scopes):
            yield "::".join([*filter(None, scopes), defined[1]])


def main(files: list[str]) -> int:
    homes: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for name in linked_types(Path(file).read_text()):
            homes[name].add(file)
    twins = {name: places for name, places in homes.items() if len(places) > 1}
    for name, places in twins.items():
        print(f"{name} is defined in {' and '.join(sorted(places))}")
    return 1 if twins else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
