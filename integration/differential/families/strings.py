"""Strings and counters."""

from integration.differential.rule import Rule

# Given a past deadline, Redis's SET stores the key and reaps it at a moment of its own choosing.
_TTL = "EX seconds | PX milliseconds | EXAT future_seconds | PXAT future_milliseconds"

RULES = [
    Rule("APPEND string value"),
    Rule("DECR string"),
    Rule("DECRBY string integer"),
    Rule("GET string"),
    Rule("GETDEL string"),
    Rule(f"GETEX string [{_TTL} | PERSIST] [PERSIST | ]"),
    Rule("GETEX string (EXAT unix_seconds | PXAT unix_milliseconds)"),
    Rule("GETRANGE string index index"),
    Rule("GETSET string value"),
    Rule("INCR string"),
    Rule("INCRBY string integer"),
    Rule("INCRBYFLOAT string float"),
    Rule("LCS string string [LEN] [IDX] [MINMATCHLEN integer] [WITHMATCHLEN]"),
    Rule("MGET {key}"),
    Rule("MSET {string value}"),
    Rule("MSETNX {key value}"),
    Rule("PSETEX string milliseconds value"),
    Rule(f"SET string value [NX | XX] [GET] [{_TTL} | KEEPTTL]"),
    Rule(f"SET string value {{NX | XX | GET | KEEPTTL | {_TTL}}}"),
    Rule("SETEX string seconds value"),
    Rule("SETNX string value"),
    Rule("SETRANGE string offset value"),
    Rule("STRLEN string"),
    Rule("SUBSTR string index index"),
]
