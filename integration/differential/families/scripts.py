"""Scripts and functions that pass commands on, and hand back or reshape their replies."""

from hashlib import sha1

from integration.differential.arguments import NAMED, mostly
from integration.differential.rule import Rule
from integration.harness.client import Frame

_PASS_ON = "(ARGV[1], KEYS[1], unpack(ARGV, 2))"
_SCRIPTS = (
    f"return redis.call{_PASS_ON}",
    f"return redis.pcall{_PASS_ON}",
    f"redis.setresp(3) return redis.call{_PASS_ON}",
    f"local reply = redis.pcall{_PASS_ON} return {{type(reply), reply}}",
    f"redis.call{_PASS_ON} return redis.call{_PASS_ON}",
    f"redis.call('select', 1) return redis.call{_PASS_ON}",
    f"redis.call{_PASS_ON}\nerror('after the command')",
    f"return cmsgpack.unpack(cmsgpack.pack(redis.call{_PASS_ON}))",
    f"#!lua\nreturn redis.call{_PASS_ON}",
    f"#!lua flags=no-writes\nreturn redis.call{_PASS_ON}",
)
_BAD_SCRIPTS = ("return (", "#!lua flags=odd\nreturn 1", "#!perl\nreturn 1", "#!lua", "x = 1")


def _library(name: str, function: str, flags: str = "") -> str:
    return (
        f"#!lua name={name}\nredis.register_function{{function_name='{function}', "
        f"flags={{{flags}}}, callback=function(KEYS, ARGV)\nreturn redis.call{_PASS_ON} end}}"
    )


NAMED.update(
    script=mostly(_SCRIPTS, _BAD_SCRIPTS),
    sha=mostly([sha1(script.encode()).hexdigest() for script in _SCRIPTS], ("", "0" * 40)),
    library=mostly(
        (_library("one", "any"), _library("two", "reads", "'no-writes'")),
        (_library("three", "any"), _library("a-b", "f"), "#!lua name=empty\n", "return 1"),
    ),
    library_name=mostly(("one", "two", "three"), ("ONE", "")),
    function=mostly(("any", "reads"), ("ANY", "missing")),
)

_COMMAND = """1 (
    string (GET | SET value [NX] | INCRBY integer | APPEND member | GETDEL | STRLEN)
    | hash (HSET member member | HGET member | HDEL member | HMGET {member})
    | list (RPUSH {member} | LPOP [count] | LRANGE index index | BLPOP timeout)
    | set (SADD {member} | SISMEMBER member | SCARD)
    | zset (ZADD score member | ZSCORE member | ZRANGE index index [WITHSCORES] | ZPOPMIN)
    | key (DEL | EXISTS | TYPE | PERSIST | PEXPIREAT unix_milliseconds | RENAME key)
    | key (NOSUCH | WATCH)
)"""


def _libraries_in_order(reply: Frame) -> object:
    return sorted(map(repr, reply.body))


RULES = [
    *[Rule(f"EVAL script {_COMMAND}")] * 4,
    Rule(f"EVAL_RO script {_COMMAND}"),
    Rule(f"EVALSHA sha {_COMMAND}"),
    Rule(f"EVALSHA_RO sha {_COMMAND}"),
    *[Rule(f"FCALL function {_COMMAND}")] * 2,
    Rule(f"FCALL_RO function {_COMMAND}"),
    Rule("SCRIPT (LOAD script | EXISTS {sha} | KILL)"),
    Rule("FUNCTION (LOAD [REPLACE] library | LOAD library | DELETE library_name | STATS)"),
    Rule("FUNCTION LIST [LIBRARYNAME library_name] [WITHCODE]", _libraries_in_order),
    Rule("MULTI"),
]
