"""Sets."""

from integration.differential import views
from integration.differential.rule import Command, Rule
from integration.differential.session import SCRAMBLED
from integration.harness.client import Client, Frame


def _popped(client: Client, command: Command, reply: Frame) -> object:
    """Each server keeps different members, so the rest is put aside, where replicas must follow."""
    key, popped = command[1], {frame.body for frame in views.leaves(reply)}
    left = set(client("SMEMBERS", key))
    if left:
        client("RENAME", key, SCRAMBLED + b"%d" % client("DBSIZE"))
    return views.shape(reply), len(popped), len(left), popped & left


RULES = [
    Rule("SADD set {member}"),
    Rule("SADD set {numeral}"),
    Rule("SCARD set"),
    Rule("SDIFF {set}", views.unordered),
    Rule("SDIFFSTORE set {set}"),
    Rule("SINTER {set}", views.unordered),
    Rule("SINTERCARD #{set} [LIMIT (0 | count)]"),
    Rule("SINTERSTORE set {set}"),
    Rule("SISMEMBER set member"),
    Rule("SMEMBERS set", views.unordered),
    Rule("SMISMEMBER set {member}"),
    Rule("SMOVE set set member"),
    Rule("SPOP set [count]", probe=_popped),
    Rule("SRANDMEMBER set ( | picks)", probe=views.random_picks("SMEMBERS", width=1)),
    Rule("SREM set {member | numeral}"),
    Rule("SSCAN set 0 [MATCH pattern] [COUNT count]", probe=views.whole_scan(cursor_at=2, width=1)),
    Rule("SUNION {set}", views.unordered),
    Rule("SUNIONSTORE set {set}"),
]
