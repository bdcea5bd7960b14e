"""A failover group of real processes."""

import re
from collections.abc import Sequence
from contextlib import suppress

from integration.harness import programs
from integration.harness.client import ReplyError
from integration.harness.lab import Lab
from integration.harness.replication import catch_up
from integration.harness.server import Server
from integration.harness.waiting import eventually

# A member may be in step though a test has given it other settings or users.
IN_STEP = re.compile(r"health=(whole|other-\w+|wrong-clock),contact=1")


class Group:
    """Starts the members, each with `flags` and its `own_flags`, and waits until they are in step.

    A stall of the machine that outlasts `failover-timeout` moves the primary, so the default here
    is longer than the server's.
    """

    def __init__(
        self,
        lab: Lab,
        *flags: object,
        size: int = 3,
        timeout_ms: int = 1000,
        own_flags: Sequence[Sequence[object]] = (),
        binary: str = programs.SERVER,
    ) -> None:
        ports = [lab.reserve_port() for _ in range(size)]
        self.addresses = [("127.0.0.1", port) for port in ports]
        peers = " ".join(f"127.0.0.1:{port}" for port in ports)
        flags = ("--failover-peers", peers, "--failover-timeout", timeout_ms, *flags)
        self.members = [
            lab.server(*flags, *own, port=port, binary=binary)
            for port, own in zip(ports, own_flags or [()] * size, strict=True)
        ]
        self.settle()

    def running(self) -> list[Server]:
        return [member for member in self.members if member.process.poll() is None]

    def primary(self, among: list[Server] | None = None) -> Server:
        """Waits for one that holds the lease. Name the members to ask if any is frozen."""
        found: list[Server] = []

        def look() -> bool:
            for member in among or self.running():
                with suppress(ReplyError, OSError):
                    info = member.client.info("replication") | member.client.info("failover")
                    if info["role"] == "master" and int(info["failover_lease_ms"]) > 0:
                        found.append(member)
            return bool(found)

        eventually(look, "the group has no primary")
        return found[0]

    def others(self, member: Server) -> list[Server]:
        return [other for other in self.running() if other is not member]

    def settle(self) -> Server:
        """Waits until the running members have recovered and caught up, and gives the primary."""
        primary = self.primary()
        catch_up(primary, *self.others(primary))
        name = primary.address

        def is_settled(member: Server) -> bool:
            try:
                info = member.client.info("failover")
            except ConnectionError:  # It has just heard of its successor.
                return False
            lines = [info[f"member{i}"] for i in range(len(self.members))]
            level = sum(bool(IN_STEP.search(line)) for line in lines)
            return info["failover_primary"] == name and level == len(self.running())

        eventually(lambda: all(map(is_settled, self.running())), "the members did not settle")
        return primary
