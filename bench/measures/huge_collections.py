"""Writers' worst waits while a huge collection is saved. It also takes flags for the server."""

import os
import time
from collections.abc import Callable

from bench.figures import Figures
from bench.load import SERVER_CORE, Load, play, request_file
from bench.measures.large_values import blob
from bench.workload import KEYS, hundreds, key, set_for_an_hour
from integration.harness.client import encode
from integration.harness.files import await_aof_rewrite, await_save, rewrite_aof
from integration.harness.replication import catch_up
from integration.harness.server import Server

_UNDECLARED = "redis.call('RPUSH', 'queue', 'job') redis.call('LPOP', 'queue')"


def _fill(server: Server) -> None:
    pushes = (encode(b"RPUSH", b"queue", *(blob(n, 300) for n in some)) for some in hundreds())
    fields = (
        encode(b"HSET", b"hash", *(word for n in some for word in (key(5 * n + i), n)))
        for some in hundreds()
        for i in range(5)
    )
    for requests in map(request_file, (pushes, fields, map(set_for_an_hour, range(KEYS // 5)))):
        play(server, requests)
        os.remove(requests)


def _save(server: Server) -> None:
    server.client("BGSAVE")
    if await_save(server) != "ok":
        raise RuntimeError("the snapshot failed")


def waits(binary: str, *flags: object) -> Figures:
    """With a queue of a million items of 300 bytes, and a hash of five million fields.

    One client changes both in turn, directly and from a script, and sets other keys. Its worst wait
    is taken while the server is idle and while it saves; while a replica saves, with a WAIT after
    each write; and with the AOF, when idle and in a rewrite.
    """
    writes = [
        request
        for n in range(0, 5 * KEYS, 101)
        for request in (
            encode("RPUSH", "queue", "job"),
            encode("LPOP", "queue"),
            encode("HINCRBY", "hash", key(n), 1),
            encode("EVAL", _UNDECLARED, 0),
            set_for_an_hour(n % (KEYS // 5)),
        )
    ]
    plain = request_file(writes)
    replicated = request_file(write + encode("WAIT", 1, 0) for write in writes)
    flags = ("--repl-diskless-sync-delay", 0, "--auto-aof-rewrite-percentage", 0, *flags)
    # Sharing the load's core, a busy server keeps the load from running, which passes for a wait.
    with Server(binary, *flags, core=SERVER_CORE) as server:

        def worst_wait(requests: str, during: Callable[[], object]) -> float:
            load = Load(server, requests, connections=1, depth=1, seconds=120)
            during()
            return load.stop()["worst_ms"]

        _fill(server)
        figures = {
            "idle_ms": worst_wait(plain, lambda: time.sleep(2)),
            "snapshot_ms": worst_wait(plain, lambda: _save(server)),
        }
        follow = ("--replicaof", "127.0.0.1", server.port)
        with Server(binary, *follow, *flags, core=SERVER_CORE) as replica:
            catch_up(server, replica)
            figures["replica_snapshot_ms"] = worst_wait(replicated, lambda: _save(replica))
        server.client("CONFIG", "SET", "appendonly", "yes")
        await_aof_rewrite(server)
        figures["idle_with_aof_ms"] = worst_wait(plain, lambda: time.sleep(2))
        return figures | {"rewrite_ms": worst_wait(plain, lambda: rewrite_aof(server))}
