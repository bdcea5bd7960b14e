"""Stages the moments around a deadline: keys that have expired but are not yet reaped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from integration.harness.client import Client
from integration.harness.keyspace import MB, noise
from integration.harness.lab import Lab
from integration.harness.replication import catch_up
from integration.harness.server import Server
from integration.harness.talk import Step, do, receive, send
from integration.harness.waiting import outlast


def expect_on_waking(server: Server, deadline: int, *steps: Step) -> None:
    """Holds the server across the deadline with the steps waiting, so they race the reaper."""
    with server.held():
        outlast(deadline)
        send(server.client, (command for command, _ in steps))
    for command, wanted in steps:
        assert receive(server.client) == wanted, command


@contextmanager
def replica_with_expired_keys(lab: Lab, doomed: dict[str, str], *lasting: str) -> Iterator[Client]:
    """A replica whose `doomed` keys (name: creating command) expired while its primary is held."""
    primary, replica = lab.pair()
    do(primary.client, *doomed.values(), *lasting)
    catch_up(primary, replica)
    assert replica.client("EXISTS", *doomed) == len(doomed)
    deadline = lab.soon(400)
    do(primary.client, *(("PEXPIREAT", key, deadline) for key in doomed))
    catch_up(primary, replica)
    with primary.held():
        outlast(deadline)
        yield replica.client


def add_heavy_keys(lab: Lab, primary: Server, *replicas: Server) -> tuple[int, Callable[[], bool]]:
    """Adds 4 MB of short-lived keys. Returns their deadline, and a test that replicas freed them.

    Memory is the witness because a key left behind on a replica is hidden from every read.
    """
    keys = [f"heavy:{i}" for i in range(200)]
    value = noise(4 * MB // len(keys))
    do(primary.client, *(("SET", key, value) for key in keys))
    catch_up(primary, *replicas)
    loaded = {replica: replica.used_memory() for replica in replicas}
    deadline = lab.soon(500)
    do(primary.client, *(("PEXPIREAT", key, deadline) for key in keys))
    catch_up(primary, *replicas)
    return deadline, lambda: all(r.used_memory() < full - 2 * MB for r, full in loaded.items())
