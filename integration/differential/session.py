"""One round: the same commands to two servers, comparing replies, events, encodings and data."""

import re
from contextlib import ExitStack
from random import Random
from typing import Any

from integration.differential import views
from integration.differential.arguments import KEYS, MAX, MIN, PACKED_ENTRIES, spoil
from integration.differential.rule import Command, Rule
from integration.differential.syntax import parse
from integration.harness.client import Client, Frame
from integration.harness.keyspace import contents, field_deadlines
from integration.harness.server import Server
from integration.harness.talk import do, send
from integration.harness.waiting import PATIENCE

DATABASES = (1, 0)
SCRAMBLED = b"scrambled:"  # Starts the names of keys that differ by chance between the servers.
_KEYS = {key.encode() for key in KEYS}
_INTEGER = re.compile(rb"0|-?[1-9][0-9]*")
_END_OF_TRANSACTION = (Rule("EXEC"),) * 7 + (Rule("DISCARD"),)


class Mismatch(Exception):
    def __init__(self, what: str, ours: object, theirs: object) -> None:
        super().__init__(f"{what} differs\n  mayfly: {ours!r:.700}\n  Redis:  {theirs!r:.700}")


def _until_pong(client: Client) -> list[Frame]:
    """All that the server has sent on a connection so far."""
    client.send("PING", "fence")
    frames = []
    while (frame := client.read_frame()).plain() not in (b"fence", [b"pong", b"fence"]):
        frames.append(frame)
    return frames


class Side:
    """The connections to one server."""

    def __init__(self, stack: ExitStack, server: Server, protocol: int) -> None:
        do(server.client, "FLUSHALL")
        self.client, self.subscriber, self.listener = (
            stack.enter_context(Client(server.port, PATIENCE)) for _ in range(3)
        )
        for client in (self.client, self.subscriber, self.listener):
            client("HELLO", protocol)
        self.listener("PSUBSCRIBE", "__key*")
        self.queued: list[Rule] | None = None

    def run(self, rule: Rule, command: Command) -> object:
        if rule.subscriber:
            self.subscriber.send(*command)
            return rule.view(Frame("", _until_pong(self.subscriber)))
        self.client.send(*command)
        reply = self.client.read_frame()
        if self.queued is not None:
            return self._in_transaction(self.queued, rule, reply)
        if rule.name == "multi" and reply.kind == "+":
            self.queued = []
        if reply.kind == "-":
            return reply
        return rule.probe(self.client, command, reply) if rule.probe else rule.view(reply)

    def _in_transaction(self, queued: list[Rule], rule: Rule, reply: Frame) -> object:
        if reply == Frame("+", b"QUEUED"):
            queued.append(rule)
        elif rule.name == "exec" or (rule.name == "discard" and reply.kind == "+"):
            self.queued = None
            if reply.kind == "*" and reply.body:
                results = zip(queued, reply.body, strict=True)
                return [r if r.kind == "-" else each.view(r) for each, r in results]
        return reply

    def events(self, with_misses: bool = True) -> object:
        """Changes in order, then misses, which follow the order of an unordered set in SORT."""
        events = [(frame.kind, *frame.plain()[2:]) for frame in _until_pong(self.listener)]
        misses = {event for event in events if b"keymiss" in event[1] + event[2]}
        return [event for event in events if event not in misses] + (
            sorted(misses) if with_misses else []
        )

    def encodings(self, keys: list[bytes]) -> dict[bytes, Frame]:
        send(self.client, (("OBJECT", "ENCODING", key) for key in keys))
        encodings = {key: self.client.read_frame() for key in keys}
        for key, encoding in encodings.items():
            # Redis calls a whole number `embstr` if INCRBYFLOAT happened to make it.
            if encoding.body == b"embstr" and _INTEGER.fullmatch(value := self.client("GET", key)):
                encodings[key] = Frame("$", b"int") if MIN <= int(value) <= MAX else encoding
        return encodings


class Session(ExitStack):
    def __init__(self, ours: Server, theirs: Server, protocol: int, encodings: bool) -> None:
        super().__init__()
        self._servers = ours, theirs
        self._ours, self._theirs = (Side(self, server, protocol) for server in self._servers)
        self._compares_encodings = encodings
        self._has_subscribed = False
        self.history: list[Command] = []

    def step(self, rng: Random, rule: Rule) -> None:
        if self._theirs.queued is not None and (rng.random() < 0.25 or not rule.can_be_queued):
            rule = rng.choice(_END_OF_TRANSACTION)
        command = spoil(rng, parse(rule.syntax)(rng))
        if rule.when:
            is_defined = rule.when(self._theirs.client, command)
            self._theirs.events()  # Those of its own reads.
            if not is_defined:
                return
        self.history.append(command)
        self._has_subscribed |= rule.subscriber
        reply, reference = (side.run(rule, command) for side in self._sides)
        self._compare("the reply", reply, reference)
        # How many keys a command looks up before it fails is of no account.
        failed = isinstance(reply, Frame) and reply.kind == "-"
        events = (side.events(with_misses=not failed) for side in self._sides)
        self._compare("the list of notifications", *events)
        if self._has_subscribed:
            messages = (Frame("", _until_pong(side.subscriber)) for side in self._sides)
            self._compare("the set of messages", *map(views.unordered, messages))
        if self._compares_encodings and self._theirs.queued is None:
            keys = sorted(_KEYS.intersection(command))
            ours, theirs = (side.encodings(keys) for side in self._sides)
            for key in keys:
                if not (ours[key].body == b"listpack" and self._may_stay_large(key, theirs[key])):
                    self._compare(f"the encoding of {key!r}", ours[key], theirs[key])
            for side in self._sides:
                side.events()  # Misses.

    def compare_data(self, other: Server, with_fields: bool) -> None:
        """That of our server with that of the other, which is the reference or a replica."""
        for database in DATABASES:
            ours, theirs = (
                _comparable(server.client, database, with_fields)
                for server in (self._servers[0], other)
            )
            for key in ours | theirs:
                place = "" if other is self._servers[1] else " of the replica, shown as Redis,"
                self._compare(
                    f"{key!r} in database {database}{place}", ours.get(key), theirs.get(key)
                )

    def _may_stay_large(self, key: bytes, encoding: Frame) -> bool:
        """Whether Redis packs a short list again depends on how its nodes happen to be split."""
        return bool(
            encoding.body == b"quicklist" and self._theirs.client("LLEN", key) <= PACKED_ENTRIES
        )

    @property
    def _sides(self) -> tuple[Side, Side]:
        return self._ours, self._theirs

    @staticmethod
    def _compare(what: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            raise Mismatch(what, ours, theirs)


def _comparable(client: Client, database: int, with_fields: bool) -> dict[bytes, object]:
    def deadline(ms: int) -> object:
        return views.deadline(1000)(Frame(":", ms))

    def shown(key: bytes, value: Any) -> object:
        if key.startswith(SCRAMBLED):
            return len(value)
        if isinstance(value, bytes) and value.startswith(b"HYLL"):
            return value[:8], value[16:]  # Without the count that Redis keeps in it.
        if isinstance(value, dict) and with_fields:
            return [
                (f, value[f], deadline(ms))
                for f, ms in sorted(field_deadlines(client, key).items())
            ]
        return value

    client("SELECT", database)
    return {key: (shown(key, value), deadline(ms)) for key, (value, ms) in contents(client).items()}
