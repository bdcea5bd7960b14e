"""DUMP and RESTORE. The servers' payloads differ, so each restores its own."""

from integration.differential import views
from integration.differential.rule import Command, Rule
from integration.harness.client import Client, Frame


def _restored(client: Client, command: Command, reply: Frame) -> object:
    """The copy is compared with the rest of the data at the end."""
    if reply.plain() is not None:
        client("RESTORE", b"restored:" + command[1], 0, reply.body, "REPLACE")
    return views.kind_only(reply)


RULES = [
    Rule("DUMP key", probe=_restored),
    Rule("RESTORE key (0 | 100000000 | -1) payload [REPLACE] [IDLETIME integer | FREQ integer]"),
    Rule("RESTORE key (0 | unix_milliseconds) payload ABSTTL [REPLACE]"),
    Rule("RESTORE-ASKING key (0 | 100000000) payload [REPLACE]"),
    Rule("HPEXPIREAT hash future_milliseconds FIELDS #{member}"),
]
