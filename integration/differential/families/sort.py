"""SORT, and the keys that it looks up."""

from integration.differential.rule import Command, Rule
from integration.harness.client import Client


def _would_unpack(reference: Client, command: Command) -> bool:
    """Redis gives a sorted set its large form for good. Only SORTED is kept apart for that."""
    if len(command) < 2 or command[1] == b"SORTED" or reference("TYPE", command[1]) != "zset":
        return False
    return bool(reference("OBJECT", "ENCODING", command[1]) == b"listpack")


def _order_is_defined(reference: Client, command: Command) -> bool:
    """Not for a set left unsorted, nor for ties between weights compared as text."""
    words = [word.upper() for word in command]
    if _would_unpack(reference, command):
        return False
    if b"BY" not in words[2:-1]:
        return True
    sorts = b"*" in words[words.index(b"BY", 2) + 1]
    return b"ALPHA" not in words if sorts else reference("TYPE", command[1]) != "set"


_OPTIONS = (
    "(list | set | zset | SORTED) [BY by] "
    "[LIMIT index index] [GET get [GET get]] [ASC | DESC] [ALPHA]"
)

RULES = [
    *[Rule(f"SORT {_OPTIONS} [STORE list]", when=_order_is_defined)] * 4,
    Rule(f"SORT_RO {_OPTIONS} [STORE list | ]", when=_order_is_defined),
    Rule("MSET {weight_key (numeral | numeral | float)}"),
    Rule("HSET record_key F numeral"),
    Rule("RPUSH list {numeral}"),
    Rule("ZADD SORTED {numeral member}"),
    Rule("DEL list"),
]
