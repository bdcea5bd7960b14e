"""Sorted sets."""

from integration.differential import views
from integration.differential.rule import Command, Rule
from integration.harness.client import Client


def _scores_are_equal(reference: Client, command: Command) -> bool:
    """A range by name is defined only then."""
    for key in command[1:3]:
        if reference("TYPE", key) == "zset":
            scores = reference("ZMSCORE", key, *reference("ZRANGE", key, 0, -1))
            if len(set(scores)) > 1:
                return False
    return True


_LIMIT = "[LIMIT index index]"
_BY_SCORE, _BY_NAME = "score_bound score_bound", "lex_bound lex_bound"
_SOURCES = "(#{zset | zset | set} | 2 zset (zset | set) WEIGHTS weight weight)"
_COMBINED = f"{_SOURCES} [AGGREGATE (SUM | MIN | MAX)]"

RULES = [
    Rule("ZADD zset [NX | XX] [GT | LT] [CH] {score member}"),
    Rule("ZADD zset [NX | XX] [XX | GT | LT] [CH] INCR score member"),
    Rule("ZCARD zset"),
    Rule(f"ZCOUNT zset {_BY_SCORE}"),
    Rule("ZDIFF #{zset | zset | set} [WITHSCORES]"),
    Rule("ZDIFFSTORE zset #{zset | zset | set}"),
    Rule("ZINCRBY zset score member"),
    Rule(f"ZINTER {_COMBINED} [WITHSCORES]"),
    Rule("ZINTERCARD #{zset | zset | set} [LIMIT (0 | count)]"),
    Rule(f"ZINTERSTORE zset {_COMBINED}"),
    Rule("ZMPOP #{zset} (MIN | MAX) [COUNT count]"),
    Rule("ZMSCORE zset {member}"),
    Rule("ZPOPMAX zset [count]"),
    Rule("ZPOPMIN zset [count]"),
    Rule(
        "ZRANDMEMBER zset ( | picks [WITHSCORES])",
        probe=views.random_picks("ZRANGE 0 -1 WITHSCORES", width=2),
    ),
    Rule(f"ZRANGE zset (index index | {_BY_SCORE} BYSCORE) [REV] {_LIMIT} [WITHSCORES]"),
    Rule(f"ZRANGEBYSCORE zset {_BY_SCORE} [WITHSCORES] {_LIMIT}"),
    Rule(f"ZRANGESTORE zset zset (index index | {_BY_SCORE} BYSCORE {_LIMIT}) [REV]"),
    Rule("ZRANK zset member [WITHSCORE]"),
    Rule("ZREM zset {member}"),
    Rule("ZREMRANGEBYRANK zset index index"),
    Rule(f"ZREMRANGEBYSCORE zset {_BY_SCORE}"),
    Rule("ZREVRANGE zset index index [WITHSCORES]"),
    Rule(f"ZREVRANGEBYSCORE zset {_BY_SCORE} [WITHSCORES] {_LIMIT}"),
    Rule("ZREVRANK zset member [WITHSCORE]"),
    Rule(
        "ZSCAN zset 0 [MATCH pattern] [COUNT count]", probe=views.whole_scan(cursor_at=2, width=2)
    ),
    Rule("ZSCORE zset member"),
    Rule(f"ZUNION {_COMBINED} [WITHSCORES]"),
    Rule(f"ZUNIONSTORE zset {_COMBINED}"),
    *[Rule("ZADD NAMES {0 member}")] * 2,
    *(
        Rule(syntax.replace("names", "(NAMES | NAMES | zset)"), when=_scores_are_equal)
        for syntax in (
            f"ZLEXCOUNT names {_BY_NAME}",
            f"ZRANGE names {_BY_NAME} BYLEX [REV] {_LIMIT} [WITHSCORES | ]",
            f"ZRANGEBYLEX names {_BY_NAME} {_LIMIT}",
            f"ZRANGESTORE STORED names {_BY_NAME} BYLEX [REV] {_LIMIT}",
            f"ZREMRANGEBYLEX names {_BY_NAME}",
            f"ZREVRANGEBYLEX names {_BY_NAME} {_LIMIT}",
        )
    ),
]
