"""Owns the servers, processes, ports and connections of one test."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from integration.harness import programs
from integration.harness.client import Client
from integration.harness.files import await_save
from integration.harness.replication import catch_up
from integration.harness.server import Server, reserved_port
from integration.harness.waiting import PATIENCE, now_ms

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")


class Lab(ExitStack):
    """What it starts ends when it closes. Servers are mayfly unless `binary` names another."""

    def __init__(self) -> None:
        super().__init__()
        self.servers: list[Server] = []
        self._slowness = 1

    def server(
        self,
        *flags: object,
        binary: str = programs.SERVER,
        config: Path | None = None,
        port: int | None = None,
    ) -> Server:
        flags = ("--repl-diskless-sync-delay", 0, *flags)
        if binary == programs.SERVER and (threads := os.environ.get("MAYFLY_IO_THREADS")):
            flags = ("--io-threads", threads, *flags)
        server = Server(binary, *flags, config=config, port=port, timeout=PATIENCE)
        self.servers.append(self.enter_context(server))
        return server

    def replica(self, primary: Server, *flags: object, binary: str = programs.SERVER) -> Server:
        replica = self.server("--replicaof", "127.0.0.1", primary.port, *flags, binary=binary)
        catch_up(primary, replica)
        await_save(primary)  # Of the snapshot for the sync.
        return replica

    def pair(self, *primary_flags: object) -> tuple[Server, Server]:
        primary = self.server(*primary_flags)
        return primary, self.replica(primary)

    def connect(self, to: Server | int) -> Client:
        """A new connection to a server, or to a port."""
        return self.enter_context(Client(to if isinstance(to, int) else to.port, PATIENCE))

    def spawn(self, command: Sequence[object], **options: Any) -> subprocess.Popen[Any]:
        """Starts any program in the background, with the options of `Popen`."""
        process: subprocess.Popen[Any] = subprocess.Popen(list(map(str, command)), **options)
        self.enter_context(process)
        self.callback(process.kill)  # This runs first, since leaving a `Popen` waits for its end.
        return process

    def reserve_port(self) -> int:
        return self.enter_context(reserved_port())

    def reserve_ports_in_a_row(self, count: int) -> range:
        for _ in range(100):
            with suppress(OSError, OverflowError), ExitStack() as attempt:
                first = attempt.enter_context(reserved_port())
                for port in range(first + 1, first + count):
                    attempt.enter_context(reserved_port(port))
                self.push(attempt.pop_all())
                return range(first, first + count)
        raise OSError(f"found no {count} free ports in a row")

    def soon(self, milliseconds: int) -> int:
        """A deadline for the set-up to beat, further off each time that the test starts over."""
        return now_ms() + milliseconds * self._slowness

    def assert_no_crash(self) -> None:
        """Fails if a server has crashed, or a sanitizer has reported on one."""
        for server in self.servers:
            log = server.log()
            assert not server.crashed(), f"exit status {server.process.returncode}:\n{log[-3000:]}"
            assert not _SANITIZER_REPORT.search(log), log

    def start_over(self) -> None:
        self.assert_no_crash()  # Closing deletes the logs.
        self.close()
        self.servers.clear()
        self._slowness *= 3
