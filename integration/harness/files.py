"""Drives and inspects what a server keeps on disk."""

import os
from contextlib import suppress
from pathlib import Path

from integration.harness.server import Server
from integration.harness.waiting import eventually

AOF = ("--appendonly", "yes", "--appendfsync", "always")


def files_hold(server: Server, marker: bytes) -> bool:
    for folder, _, names in os.walk(server.folder):
        for name in names:
            with suppress(FileNotFoundError):  # Removed meanwhile.
                if marker in Path(folder, name).read_bytes():
                    return True
    return False


def await_aof_rewrite(server: Server) -> None:
    def is_idle() -> bool:
        info = server.client.info("persistence")
        return info["aof_rewrite_in_progress"] == info["aof_rewrite_scheduled"] == "0"

    eventually(is_idle, "the AOF rewrite did not end", 60)
    assert server.client.info("persistence")["aof_last_bgrewrite_status"] == "ok"


def rewrite_aof(server: Server) -> None:
    await_aof_rewrite(server)
    server.client("BGREWRITEAOF")
    await_aof_rewrite(server)
