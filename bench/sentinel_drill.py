"""Fails a primary under three stock Sentinels; prints write downtime and acknowledged writes lost.

"kill" is kill -9 of the primary. "stall" first freezes both replicas for a second under 32 KiB
writes, enough to overflow the socket buffers. The writer sends one SET at a time, about 800 a
second. Loopback only.
"""

import argparse
import itertools
import json
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from integration.harness.client import Client, ReplyError
from integration.harness.lab import Lab
from integration.harness.server import Server
from integration.harness.waiting import eventually

NAME = "drill"


def start_sentinel(lab: Lab, binary: str, primary: Server, down_after_ms: int) -> Server:
    config = Path(lab.enter_context(tempfile.TemporaryDirectory()), "sentinel.conf")
    config.write_text(
        f"sentinel monitor {NAME} 127.0.0.1 {primary.port} 2\n"
        f"sentinel down-after-milliseconds {NAME} {down_after_ms}\n"
        f"sentinel failover-timeout {NAME} 5000\n"
    )
    return lab.enter_context(Server(binary, "--sentinel", config=config))


def sees_everyone(sentinel: Server) -> bool:
    return "slaves=2,sentinels=3" in sentinel.client.info("sentinel")["master0"]


class Write(NamedTuple):
    key: int
    port: int
    moment: float


class Writer(threading.Thread):
    """Writes numbered keys; after any error, asks the next Sentinel where the primary is."""

    def __init__(self, sentinels: list[Server]) -> None:
        super().__init__(daemon=True)
        self._sentinels = itertools.cycle(sentinels)
        self._stopping = threading.Event()
        self.acknowledged: list[Write] = []
        self.value = b"x" * 32

    def run(self) -> None:
        keys = itertools.count()
        while not self._stopping.wait(0.005):
            with suppress(OSError, ReplyError):
                _, port = next(self._sentinels).client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME)
                with Client(int(port), 0.5) as primary:
                    while not self._stopping.wait(0.001):
                        primary("SET", key := next(keys), self.value)
                        self.acknowledged.append(Write(key, int(port), time.monotonic()))

    def stop(self) -> None:
        self._stopping.set()
        self.join()


def drill(binary: str, sentinel_binary: str, down_after_ms: int, *, stall: bool) -> dict[str, int]:
    with Lab() as lab:
        primary = lab.server(binary=binary)
        replicas = [lab.replica(primary, binary=binary) for _ in range(2)]
        primary.client("SET", "ready", 1)
        eventually(lambda: primary.client("WAIT", 2, 100) == 2, "the replicas lag", 30)
        sentinels = [start_sentinel(lab, sentinel_binary, primary, down_after_ms) for _ in range(3)]
        eventually(lambda: all(map(sees_everyone, sentinels)), "a Sentinel lacks nodes", 30, 0.1)
        writer = Writer(sentinels)
        writer.start()
        lab.callback(writer.stop)
        time.sleep(1)
        with ExitStack() as frozen:
            if stall:
                for replica in replicas:
                    frozen.enter_context(replica.held())
                small, writer.value = writer.value, b"x" * 32768
                time.sleep(1)
                writer.value = small
            primary.kill()
        writes = writer.acknowledged
        if {write.port for write in writes} != {primary.port}:
            raise RuntimeError("no writes, or a failover, before the fault")
        eventually(lambda: writes[-1].port != primary.port, "no failover", 60)
        time.sleep(1)
        writer.stop()
        with Client(writes[-1].port) as heir:
            kept = heir("EXISTS", *(write.key for write in writes))
    longest_gap = max(b.moment - a.moment for a, b in itertools.pairwise(writes))
    return {
        "downtime_ms": round(1000 * longest_gap),
        "acknowledged": len(writes),
        "lost": len(writes) - kept,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.sentinel_drill", description=__doc__)
    parser.add_argument("data_server_binary")
    parser.add_argument("sentinel_binary")
    parser.add_argument("--down-after", type=int, default=1000, metavar="MS")
    args = parser.parse_args()
    setup = args.data_server_binary, args.sentinel_binary, args.down_after
    results = {"kill": drill(*setup, stall=False), "stall": drill(*setup, stall=True)}
    print(json.dumps({"down_after_ms": args.down_after, **results}))


if __name__ == "__main__":
    main()
