"""A sharded cluster of real processes, and a client that routes by slot."""

import binascii
import itertools
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from integration.harness.client import Client, ReplyError, encode, to_bytes
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.group import Group
from integration.harness.lab import Lab
from integration.harness.server import Server
from integration.harness.waiting import PATIENCE, eventually

SLOTS = 16384


def slot_of(key: object) -> int:
    name = to_bytes(key)
    tag, closed, _ = name.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else name, 0) % SLOTS


def slot_ports(client: Client) -> list[int]:
    """The port of each slot's primary, as that node tells it."""
    ports = [0] * SLOTS
    for first, last, primary, *_ in client("CLUSTER", "SLOTS"):
        ports[first : last + 1] = [primary[1]] * (last + 1 - first)
    return ports


class ClusterClient:
    """Sends each command to its key's primary: `client("GET", "k")`.

    It follows MOVED, and sends a command again if a connection fails, so one that is not
    idempotent may then run twice. `password` is for the default user.
    """

    def __init__(self, seeds: Iterable[int], password: str | None = None) -> None:
        self._seeds = list(seeds)
        self._password = password
        self._connections: dict[int, Client] = {}
        self._ports: list[int] = []

    def __call__(self, *words: object, key: object = None) -> Any:
        """The key is the second word, unless it is given."""
        (reply,) = self.pipeline([words], [words[1] if key is None else key])
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def pipeline(
        self, commands: Sequence[Sequence[object]], keys: Sequence[object] = ()
    ) -> list[Any]:
        """The replies in order. An error is returned as a ReplyError."""
        slots = [slot_of(key) for key in keys or [words[1] for words in commands]]
        replies: dict[int, Any] = {}

        def attempt() -> bool:
            self._ports = self._ports or self._ask_for_map()
            if not self._ports:
                return False
            by_port: dict[int, list[int]] = {}
            for index, slot in enumerate(slots):
                if index not in replies:
                    by_port.setdefault(self._ports[slot], []).append(index)
            for port, indexes in by_port.items():
                self._exchange(port, {index: commands[index] for index in indexes}, replies)
            return len(replies) == len(commands)

        eventually(attempt, "the cluster did not serve", every=0.002)
        return [replies[index] for index in range(len(commands))]

    def _exchange(
        self, port: int, commands: Mapping[int, Sequence[object]], replies: dict[int, Any]
    ) -> None:
        try:
            connection = self._connection(port)
            connection.socket.sendall(b"".join(encode(*words) for words in commands.values()))
            for index in commands:
                reply = connection.read_frame().plain()
                words = str(reply).split() if isinstance(reply, ReplyError) else [""]
                if words[0] == "MOVED" and self._ports:
                    self._ports[int(words[1])] = int(words[2].rpartition(":")[2])
                elif words[0] in ("MOVED", "CLUSTERDOWN", "LOADING"):
                    self._ports = []
                else:
                    replies[index] = reply
        except OSError:
            self._drop(port)
            self._ports = []

    def _ask_for_map(self) -> list[int]:
        for _ in range(len(self._seeds)):
            # They take turns, since one may have a stale map.
            self._seeds.append(port := self._seeds.pop(0))
            try:
                if all(ports := slot_ports(self._connection(port))):
                    return ports
            except (OSError, ReplyError):
                self._drop(port)
        return []

    def _connection(self, port: int) -> Client:
        if port not in self._connections:
            self._connections[port] = Client(port, PATIENCE)
            if self._password is not None:
                self._connections[port]("AUTH", self._password)
        return self._connections[port]

    def _drop(self, port: int) -> None:
        if connection := self._connections.pop(port, None):
            connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for port in list(self._connections):
            self._drop(port)


def sharded_groups(
    lab: Lab, count: int, *flags: object, size: int = 1, timeout_ms: int = 1000
) -> list[Group]:
    """Groups that are fit to join a cluster. They hold their first elections at the same time."""

    def start(_: int) -> Group:
        return Group(lab, "--cluster-mode", "sharded", *flags, size=size, timeout_ms=timeout_ms)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(start, range(count)))


class Cluster:
    """`shards` groups of `size` members with even slots, in order, and `spares` that are in none.

    Every node gets `flags`. The record is in a file, unless `store` names another. No controller
    runs, except while a verb does. A "shard" below is one of `groups` or `spares`, or an index
    into `groups`.
    """

    def __init__(
        self,
        lab: Lab,
        *flags: object,
        shards: int = 3,
        size: int = 1,
        spares: int = 0,
        timeout_ms: int = 1000,
        store: str | None = None,
    ) -> None:
        self._lab = lab
        folder = Path(lab.enter_context(tempfile.TemporaryDirectory(prefix="mayfly-")))
        self.record_file = folder / "cluster.json"
        self.store = store or f"file:{self.record_file}"
        started = sharded_groups(lab, shards + spares, *flags, size=size, timeout_ms=timeout_ms)
        self.groups, self.spares = started[:shards], started[shards:]
        self.ctl("create", *(group.members[0] for group in self.groups))
        self.client = self.connect()
        self.settle()

    def ctl(self, verb: str, *words: object, code: Exit = Exit.OK) -> str:
        """Runs `mayflyctl cluster VERB` with this cluster's store."""
        return ctl("cluster", verb, *words, "--store", self.store, code=code)

    def ctl_json(self, verb: str, *words: object, code: Exit = Exit.OK) -> Any:
        return ctl_json("cluster", verb, *words, "--store", self.store, code=code)

    def start(self, verb: str, *words: object) -> subprocess.Popen[str]:
        """Starts a verb in the background, with both of its outputs in one pipe."""
        line = command("cluster", verb, *words, "--store", self.store)
        return self._lab.spawn(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def connect(self) -> ClusterClient:
        """Another client, as for another thread."""
        ports = [member.port for group in self.groups for member in group.members]
        return self._lab.enter_context(ClusterClient(ports))

    @property
    def seed(self) -> Server:
        """A running node, for a tool or a client library to start from."""
        return self.nodes()[0]

    def nodes(self) -> list[Server]:
        """The running members of every shard."""
        return [member for group in self.groups for member in group.running()]

    def primaries(self) -> list[Server]:
        return [group.primary() for group in self.groups]

    def slots_of(self, shard: Group | int) -> list[int]:
        """As its own primary tells it."""
        primary = self._group(shard).primary()
        return [s for s, port in enumerate(slot_ports(primary.client)) if port == primary.port]

    def keys_in(self, shard: Group | int, prefix: str = "key:") -> Iterator[str]:
        """Endless names that are now in that shard's slots."""
        slots = set(self.slots_of(shard))
        assert slots, "the shard has no slots"
        names = (f"{prefix}{number}" for number in itertools.count())
        return (name for name in names if slot_of(name) in slots)

    def key_in(self, shard: Group | int, prefix: str = "key:") -> str:
        return next(self.keys_in(shard, prefix))

    def fill(self, count: int, prefix: str = "key:", size: int = 16) -> dict[str, bytes]:
        """Sets that many strings, and gives them."""
        data = {f"{prefix}{n}": str(n).encode().ljust(size, b".") for n in range(count)}
        replies = self.client.pipeline([("SET", key, value) for key, value in data.items()])
        assert replies == ["OK"] * count
        return data

    def read(self, keys: Iterable[str]) -> dict[str, bytes | None]:
        """Those strings, to compare with what `fill` gave."""
        names = list(keys)
        return dict(zip(names, self.client.pipeline([("GET", n) for n in names]), strict=True))

    def add(self) -> Group:
        """Joins a spare group, which has no slots until `ctl("rebalance")`."""
        self.ctl("add", self.spares[0].primary())
        self.groups.append(self.spares.pop(0))
        return self.groups[-1]

    def remove(self, shard: Group | int) -> None:
        """Drains a group and lets it go. It is a spare again."""
        group = self._group(shard)
        self.ctl("drain", group.primary())
        self.ctl("remove", group.primary())
        self.groups.remove(group)
        self.spares.append(group)

    def settle(self) -> None:
        """Waits until every running node names the same, present primary for each slot."""

        def agree() -> bool:
            with suppress(ReplyError, OSError):
                first, *others = (slot_ports(node.client) for node in self.nodes())
                primaries = {primary.port for primary in self.primaries()}
                return set(first) <= primaries and all(other == first for other in others)
            return False

        eventually(agree, "the nodes did not agree on the slots")

    def _group(self, shard: Group | int) -> Group:
        return self.groups[shard] if isinstance(shard, int) else shard


@contextmanager
def shared_cluster(*flags: object, **options: Any) -> Iterator[Cluster]:
    """A `Cluster` with a lab of its own, for a fixture that a module's tests share."""
    with Lab() as lab:
        yield Cluster(lab, *flags, **options)
        lab.assert_no_crash()
