"""Hashes."""

from integration.differential import views
from integration.differential.rule import Rule

RULES = [
    Rule("HDEL hash {member}"),
    Rule("HEXISTS hash member"),
    Rule("HGET hash member"),
    Rule("HGETALL hash", views.unordered_pairs),
    Rule("HINCRBY hash member integer"),
    Rule("HINCRBYFLOAT hash member float"),
    Rule("HKEYS hash", views.unordered),
    Rule("HLEN hash"),
    Rule("HMGET hash {member}"),
    Rule("HMSET hash {member member}"),
    Rule("HRANDFIELD hash ( | picks [WITHVALUES])", probe=views.random_picks("HGETALL", width=2)),
    Rule(
        "HSCAN hash 0 [MATCH pattern] [COUNT count] [NOVALUES]",
        probe=views.whole_scan(cursor_at=2, width=2),
    ),
    Rule("HSET hash member value"),
    Rule("HSETNX hash member member"),
    Rule("HSTRLEN hash member"),
    Rule("HVALS hash", views.unordered),
]
