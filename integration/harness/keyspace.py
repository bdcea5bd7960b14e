"""Fills a server with keys and reads them all back."""

import random
from typing import Any, NamedTuple

from integration.harness.client import Client
from integration.harness.server import Server
from integration.harness.talk import ask, do
from integration.harness.waiting import HOUR_MS

MB = 1 << 20

_READS = {
    "string": ("GET",),
    "list": ("LRANGE", 0, -1),
    "hash": ("HGETALL",),
    "set": ("SMEMBERS",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    "stream": ("XINFO STREAM", "FULL", "COUNT", 0),
}


class Stream(NamedTuple):
    """All but its times and the way that it is packed."""

    entries: list[Any]
    last_id: bytes
    entries_added: int
    groups: list[Any]


def contents(client: Client) -> dict[bytes, tuple[Any, int]]:
    """The value and deadline of every key in the database of a RESP2 connection."""
    keys = client("KEYS", "*")
    types = dict(zip(keys, ask(client, (("TYPE", key) for key in keys)), strict=True))
    values = ask(
        client, ((*str(_READS[t][0]).split(), key, *_READS[t][1:]) for key, t in types.items())
    )
    deadlines = ask(client, (("PEXPIRETIME", key) for key in keys))
    return {
        key: (_shaped(types[key], value), deadline)
        for key, value, deadline in zip(keys, values, deadlines, strict=True)
    }


def field_deadlines(client: Client, key: object) -> dict[bytes, int]:
    """Of each field of a hash, with -1 for none."""
    fields = client("HKEYS", key)
    deadlines = client("HPEXPIRETIME", key, "FIELDS", len(fields), *fields) if fields else []
    return dict(zip(fields, deadlines, strict=True))


def _shaped(kind: str, value: Any) -> Any:
    """A different Python type for each of Redis's, ordered only if that is."""
    match kind:
        case "set":
            return set(value)
        case "hash":
            return dict(zip(value[::2], value[1::2], strict=True))
        case "zset":
            return tuple(zip(value[::2], map(float, value[1::2]), strict=True))
        case "stream":
            stream = _shaped("hash", value)
            groups = [_shaped_group(_shaped("hash", group)) for group in stream[b"groups"]]
            history = stream[b"last-generated-id"], stream[b"entries-added"]
            return Stream(stream[b"entries"], *history, groups)
    return value


def _shaped_group(group: dict[bytes, Any]) -> tuple[Any, ...]:
    pending = [(entry, owner, deliveries) for entry, owner, _, deliveries in group[b"pending"]]
    consumers = [_shaped("hash", consumer)[b"name"] for consumer in group[b"consumers"]]
    return group[b"name"], group[b"last-delivered-id"], group[b"entries-read"], pending, consumers


def noise(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def fill(server: Server, prefix: str, count: int, *options: object) -> None:
    """Writes 4 kB values a few at a time, so that the requests themselves take little memory."""
    value = noise(4000)
    for start in range(0, count, 20):
        numbers = range(start, min(start + 20, count))
        do(server.client, *(("SET", f"{prefix}:{i}", value, *options) for i in numbers))


def add_ballast(server: Server, count: int = 2000) -> None:
    """Adds long-lived keys, so that a sampling reaper is slow to find the expired ones."""
    do(server.client, *(f"SET ballast:{i} x PX {HOUR_MS}" for i in range(count)))


def leave_room(server: Server, room: int) -> None:
    server.client("CONFIG", "SET", "maxmemory", server.used_memory() + room)
