"""Setting and reading deadlines."""

from integration.differential import views
from integration.differential.rule import Rule

_CONDITIONS = "[NX | XX | GT | LT] [XX | GT | LT | ]"

RULES = [
    Rule(f"EXPIRE key seconds {_CONDITIONS}"),
    Rule(f"EXPIREAT key unix_seconds {_CONDITIONS}"),
    Rule("EXPIRETIME key", views.deadline(1)),
    Rule("PERSIST key"),
    Rule(f"PEXPIRE key milliseconds {_CONDITIONS}"),
    Rule(f"PEXPIREAT key unix_milliseconds {_CONDITIONS}"),
    Rule("PEXPIRETIME key", views.deadline(1000)),
    Rule("PTTL key", views.time_left(1000)),
    Rule("TTL key", views.time_left(1)),
]
