"""MULTI and WATCH, among writes that do and do not touch what is watched."""

from integration.differential.rule import Rule

RULES = [
    *[Rule("MULTI"), Rule("WATCH {key}")] * 3,
    Rule("DISCARD"),
    Rule("EXEC"),
    Rule("UNWATCH"),
    Rule("BLPOP list timeout"),
    Rule("DEL key"),
    Rule("FLUSHDB"),
    Rule("GET key"),
    Rule("INCR string"),
    Rule("NOSUCHCOMMAND [numeral]"),
    Rule("PERSIST key"),
    Rule("RENAME key key"),
    Rule("SELECT db"),
    Rule("SREM set member"),
    Rule("SWAPDB db db"),
]
