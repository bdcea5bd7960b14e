"""Blocking commands that find something at once, or time out in a moment."""

from integration.differential.rule import Rule

RULES = [
    Rule("BLMOVE list list (LEFT | RIGHT) (LEFT | RIGHT) timeout"),
    Rule("BLMPOP timeout #{list} (LEFT | RIGHT) [COUNT count]"),
    Rule("BLPOP {list} timeout"),
    Rule("BRPOP {list} timeout"),
    Rule("BRPOPLPUSH list list timeout"),
    Rule("BZMPOP timeout #{zset} (MIN | MAX) [COUNT count]"),
    Rule("BZPOPMAX {zset} timeout"),
    Rule("BZPOPMIN {zset} timeout"),
    Rule("RPUSH list {member}"),
    Rule("ZADD zset {numeral member}"),
]
