"""Lists."""

from integration.differential.rule import Rule

RULES = [
    Rule("LINDEX list index"),
    Rule("LINSERT list (BEFORE | AFTER) member member"),
    Rule("LLEN list"),
    Rule("LMOVE list list (LEFT | RIGHT) (LEFT | RIGHT)"),
    Rule("LMPOP #{list} (LEFT | RIGHT) [COUNT count]"),
    Rule("LPOP list [count]"),
    Rule("LPOS list member [RANK index] [COUNT (0 | count)] [MAXLEN (0 | count)]"),
    Rule("LPUSH list {member}"),
    Rule("LPUSHX list {member}"),
    Rule("LRANGE list index index"),
    Rule("LREM list integer member"),
    # Not `index`: on a small list Redis 7.4 wraps a huge one round to a valid position.
    Rule("LSET list position member"),
    Rule("LTRIM list index index"),
    Rule("RPOP list [count]"),
    Rule("RPOPLPUSH list list"),
    Rule("RPUSH list {value}"),
    Rule("RPUSHX list {member}"),
]
