"""The load on the one thread that keeps the keyspace, which is what limits a node on many cores."""

import os
from pathlib import Path

from bench.figures import Figures
from bench.load import LOAD_CORE, SERVER_CORE, Load, play
from bench.workload import fill, random_requests
from integration.harness.replication import catch_up
from integration.harness.server import Server


def _main_thread_seconds(server: Server) -> float:
    pid = server.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def io_threads(binary: str) -> Figures:
    """With `io-threads 2`: requests per second of the main thread's CPU time, 90% GET.

    The other threads share a core with the load. A server whose main thread spins while it waits
    for them is charged for that.
    """
    with Server(binary, "--io-threads", 2, core=LOAD_CORE) as server:
        os.sched_setaffinity(server.process.pid, {SERVER_CORE})
        play(server, fill())
        figures = {}
        for depth in (1, 32):
            load = Load(server, random_requests(0.1), connections=50, depth=depth, seconds=2)
            before = _main_thread_seconds(server)
            replies = load.wait()["replies"]
            spent = _main_thread_seconds(server) - before
            figures[f"main_thread_depth{depth}_kops"] = replies / spent / 1000
        return figures


def replica_headroom(binary: str) -> Figures:
    """A replica's CPU time to apply SETs, as a share of its primary's to write them."""
    with Server(binary, "--repl-diskless-sync-delay", 0, core=SERVER_CORE) as primary:
        play(primary, fill())
        with Server(binary, "--replicaof", "127.0.0.1", primary.port, core=LOAD_CORE) as replica:
            catch_up(primary, replica)
            before = [_main_thread_seconds(server) for server in (primary, replica)]
            Load(primary, random_requests(1), connections=50, depth=32, seconds=2).wait()
            catch_up(primary, replica)
            applying = _main_thread_seconds(replica) - before[1]
            return {"apply_cpu_pct": 100 * applying / (_main_thread_seconds(primary) - before[0])}
