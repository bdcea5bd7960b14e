"""SORT, and the keys that it looks up."""

from integration.differential.rule import Command, Rule
from integration.harness.client import Client


def _would_unpack(reference: Client, command: Command) -> bool:
    """Redis gives a sorted set its large form for good. Only SORTED is kept apart for that."""
    if len(command) < 2 or command[1] == b"SORTED" or reference("TYPE", command[1]) != "zset":
        return False
    return bool(reference("OBJECT", "ENCODING", command[1]) == b"listpack")


def _order_is_defined(reference: Client, command: Command) -> bool:
    """Not for a set left unsorted, nor for ties between textual weights in a hash table."""
    # Redis's SORT fails if the last number that any command parsed was out of range.
    reference("ZADD", "NOTHING", "XX", 0, "a")
    words = [word.upper() for word in command]
    if _would_unpack(reference, command):
        return False
    if b"BY" not in words[2:-1]:
        return True
    sorts = b"*" in words[words.index(b"BY", 2) + 1]
    kind = reference("TYPE", command[1])
    if not sorts:
        return bool(kind != "set")
    return b"ALPHA" not in words or kind == "list"


_OPTIONS = (
    "(list | set | zset | SORTED) [BY by] "
    "[LIMIT index index] [GET get [GET get]] [ASC | DESC] [ALPHA]"
)

RULES = [
    *[Rule(f"SORT {_OPTIONS} [STORE list]", when=_order_is_defined)] * 4,
    Rule(f"SORT_RO {_OPTIONS} [STORE list | ]", when=_order_is_defined),
    Rule("RPUSH LONG {member member member member}"),
    Rule("SORT LONG BY by [LIMIT position count] [DESC] ALPHA [STORE list]"),
    Rule("MSET {weight_key (numeral | numeral | float)}"),
    Rule("HSET record_key F numeral"),
    Rule("RPUSH list {numeral}"),
    Rule("ZADD SORTED {numeral member}"),
    Rule("DEL list"),
]
