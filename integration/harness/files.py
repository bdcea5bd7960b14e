"""Drives and inspects what a server keeps on disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from integration.harness.server import Server
from integration.harness.waiting import PATIENCE, eventually

AOF = ("--appendonly", "yes", "--appendfsync", "always")


def files_in(folder: Path) -> dict[Path, bytes]:
    """What each file under it holds, by its path from there."""
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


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


def is_saving(server: Server) -> bool:
    return server.stat("persistence", "rdb_bgsave_in_progress") != 0


def await_save(server: Server, seconds: float = PATIENCE, every: float = 0.01) -> str:
    """Waits for a background save to end, and gives its status."""
    eventually(lambda: not is_saving(server), "the save did not end", seconds, every)
    return server.client.info("persistence")["rdb_last_bgsave_status"]


def stop(server: Server) -> None:
    """Has it shut down cleanly."""
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0


def restart_from(server: Server, dump: Path) -> None:
    server.kill()
    shutil.copy(dump, server.folder / "dump.rdb")
    server.start()
