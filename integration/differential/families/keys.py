"""Keys of any type, and databases."""

from integration.differential import views
from integration.differential.rule import Command, Rule
from integration.harness.client import Client, Frame


def _random_key(client: Client, _: Command, reply: Frame) -> object:
    return views.kind_only(reply), reply.plain() in client("KEYS", "*")


RULES = [
    Rule("COPY key key [DB db] [REPLACE]"),
    Rule("DBSIZE"),
    Rule("DEL {key}"),
    Rule("EXISTS {key}"),
    Rule("FLUSHALL [SYNC | ASYNC]"),
    Rule("FLUSHDB [SYNC | ASYNC]"),
    Rule("KEYS pattern", views.unordered),
    Rule("MEMORY USAGE key [SAMPLES count]", views.kind_only),
    Rule("MOVE key db"),
    Rule("OBJECT (IDLETIME | FREQ | REFCOUNT) key", views.kind_only),
    Rule("RANDOMKEY", probe=_random_key),
    Rule("RENAME key key"),
    Rule("RENAMENX key key"),
    Rule(
        "SCAN 0 [MATCH pattern] [COUNT count] [TYPE (STRING | HASH | LIST | SET | ZSET)]",
        probe=views.whole_scan(cursor_at=1, width=1),
    ),
    Rule("SELECT db"),
    Rule("SWAPDB db db"),
    Rule("TOUCH {key}"),
    Rule("TYPE key"),
    Rule("UNLINK {key}"),
]
