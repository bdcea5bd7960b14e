"""Fails if a `switch` over value types has a `default:`, which hides a new type from -Wswitch."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# In formatted code, the labels of one switch are two columns further in than the switch.
SWITCH = re.compile(r"( *)switch \(")
TYPE_LABEL = re.compile(r" *case (?:\w+::)*(?:ValueType::|TypeCode::|kType\b)")
DEFAULT = re.compile(r" *default:")


def hiding_defaults(source: str) -> Iterator[int]:
    """The line numbers of the `default:` labels in switches that name a value type."""
    lines = source.splitlines()
    for start, line in enumerate(lines):
        if not (switch := SWITCH.match(line)):
            continue
        names_type, default = False, None
        for number, inner in enumerate(lines[start + 1 :], start + 2):
            if inner.startswith(switch[1] + "}"):
                break
            if len(inner) - len(inner.lstrip()) == len(switch[1]) + 2:
                names_type |= bool(TYPE_LABEL.match(inner))
                default = number if DEFAULT.match(inner) else default
        if names_type and default:
            yield default


def main(files: list[str]) -> int:
    found = [(file, line) for file in files for line in hiding_defaults(Path(file).read_text())]
    for file, line in found:
        print(f"{file}:{line}: name every value type here, in place of `default:`")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
