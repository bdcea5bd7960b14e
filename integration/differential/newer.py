"""What Redis 8.8 adds to strings and sorted sets, which the reference Redis cannot judge."""

from integration.differential.rule import Command, Rule
from integration.harness.client import Client


def _has_one_condition(_: Client, command: Command) -> bool:
    """Redis refuses NX before a comparison, but not after one. mayfly refuses both."""
    return b"NX" not in command[4:]


_CONDITION = "(IFEQ value | IFNE value | IFDEQ digest | IFDNE digest)"
_TIME = "(EX seconds | PX milliseconds | EXAT future_seconds | PXAT future_milliseconds | PERSIST)"
_SOURCES = "(#{zset | zset | set} | 2 zset (zset | set) WEIGHTS weight weight)"

REDIS_8_RULES = [
    Rule(f"DELEX string [{_CONDITION}] [{_CONDITION} | | ]"),
    Rule(f"DELEX key {_CONDITION}"),
    Rule("DIGEST string"),
    Rule(
        f"SET string value [NX | | ] {_CONDITION} [KEEPTTL | PXAT future_milliseconds]",
        when=_has_one_condition,
    ),
    Rule(f"SET string value (IFEQ value | IFDNE {'0' * 16}) GET", when=_has_one_condition),
    Rule("SET string (numeral | numeral | value)"),
    Rule(
        "INCREX (string | COUNTER) [BYINT integer] [SATURATE] [LBOUND integer] [UBOUND integer] "
        f"[{_TIME} [ENX]]"
    ),
    Rule(
        "INCREX (string | REAL) BYFLOAT float [SATURATE] [LBOUND float] [UBOUND float] "
        f"[{_TIME} [ENX]]"
    ),
    Rule(f"(ZUNION | ZINTER) {_SOURCES} AGGREGATE COUNT WITHSCORES"),
    Rule(f"(ZUNIONSTORE | ZINTERSTORE) zset {_SOURCES} AGGREGATE COUNT"),
]
