"""Waits for replicas and compares them with their primary."""

from integration.harness.client import ReplyError
from integration.harness.keyspace import contents
from integration.harness.server import Server
from integration.harness.waiting import PATIENCE, eventually


def await_link(replica: Server, status: str, seconds: float = PATIENCE) -> None:
    """Waits until its link to its primary is "up" or "down"."""
    eventually(
        lambda: replica.client.info("replication").get("master_link_status") == status,
        f"the link to the primary is not {status}",
        seconds,
    )


def catch_up(primary: Server, *replicas: Server) -> None:
    def is_level(replica: Server) -> bool:
        try:
            ahead, behind = primary.client.info("replication"), replica.client.info("replication")
        except ReplyError:  # Still loading.
            return False
        level = all(ahead[f] == behind[f] for f in ("master_replid", "master_repl_offset"))
        return level and behind.get("master_link_status") == "up"

    eventually(lambda: all(map(is_level, replicas)), "a replica did not catch up")


def agree(primary: Server, *replicas: Server) -> None:
    """Asserts that the replicas come to hold the primary's keys, values and deadlines."""
    catch_up(primary, *replicas)
    wanted = contents(primary.client)
    for replica in replicas:
        held = contents(replica.client)
        differing = sorted(key for key in wanted | held if wanted.get(key) != held.get(key))
        assert not differing, f"primary and replica differ on {len(differing)}: {differing[:3]}"
