"""Deadlines on the fields of hashes."""

from integration.differential import views
from integration.differential.rule import Rule

_FIELDS = "FIELDS #{member}"
_CONDITION = "[NX | XX | GT | LT]"

RULES = [
    Rule(f"HEXPIRE hash seconds {_CONDITION} {_FIELDS}"),
    Rule(f"HEXPIREAT hash unix_seconds {_CONDITION} {_FIELDS}"),
    Rule(f"HPEXPIRE hash milliseconds {_CONDITION} {_FIELDS}"),
    Rule(f"HPEXPIREAT hash unix_milliseconds {_CONDITION} {_FIELDS}"),
    Rule(f"HPERSIST hash {_FIELDS}"),
    Rule(f"HEXPIRETIME hash {_FIELDS}", views.each(views.deadline(1))),
    Rule(f"HPEXPIRETIME hash {_FIELDS}", views.each(views.deadline(1000))),
    Rule(f"HTTL hash {_FIELDS}", views.each(views.time_left(1))),
    Rule(f"HPTTL hash {_FIELDS}", views.each(views.time_left(1000))),
    # What keeps a field's deadline, clears it, or carries it to another key.
    Rule("COPY hash hash REPLACE"),
    Rule("HDEL hash member"),
    Rule("HINCRBY hash member integer"),
    Rule("HINCRBYFLOAT hash member float"),
    Rule("HSET hash {member numeral}"),
    Rule("RENAME hash hash"),
]

_TTL = "EX seconds | PX milliseconds | EXAT unix_seconds | PXAT unix_milliseconds"

# Redis 7.4 lacks these, so they are compared with Redis 8.
NEWER_RULES = [
    Rule(f"HGETDEL hash {_FIELDS}"),
    Rule(f"HGETEX hash [{_TTL} | PERSIST] {_FIELDS}"),
    Rule(f"HGETEX hash ({_TTL} | PERSIST) {_FIELDS} [PERSIST | ]"),
    *(
        # mayfly has Valkey's NX too.
        Rule(f"HSETEX hash {arguments}", when=lambda _, command: b"NX" not in command)
        for arguments in (
            f"[FNX | FXX] [{_TTL} | KEEPTTL] FIELDS #{{member member}}",
            f"({_TTL} | KEEPTTL) FIELDS #{{member member}} [FNX | FXX]",
        )
    ),
]
