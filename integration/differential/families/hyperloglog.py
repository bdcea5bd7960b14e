"""HyperLogLog. Its keys are its own, since Redis changes a sketch's header when it counts."""

from integration.differential.rule import Rule

RULES = [
    *[Rule("PFADD sketch [{visitor}] {visitor visitor | }")] * 4,
    Rule("PFADD sketch"),
    Rule("PFCOUNT sketch"),
    Rule("PFCOUNT {sketch}"),
    Rule("PFMERGE {sketch}"),
    Rule("PFDEBUG (ENCODING | ENCODING | NOTHING) sketch"),
    Rule("PEXPIREAT sketch unix_milliseconds"),
    Rule("SET TEXT value"),
    Rule("LPUSH QUEUE member"),
]
