"""Speed and size of streams."""

import functools

from bench.figures import Figures
from bench.load import SERVER_CORE, kops, play, request_file
from bench.measures.strings import resident_growth
from bench.workload import KEYS, value
from integration.harness.client import encode
from integration.harness.server import Server


@functools.cache
def _additions() -> str:
    return request_file(
        encode("XADD", "events", "*", "kind", "click", "user", number, "note", value(number)[:32])
        for number in range(KEYS)
    )


def throughput(binary: str) -> Figures:
    """XADD of three fields to one stream, at depth 32; then a group's reads of them, one each."""
    with Server(binary, core=SERVER_CORE) as server:
        added = kops(server, _additions(), depth=32)
        # Twice as many as were added in that time, so that the reads do not run out.
        enough = 2 * server.client("XLEN", "events")
        while server.client("XLEN", "events") < enough:
            play(server, _additions())
        server.client("XGROUP", "CREATE", "events", "workers", 0)
        reads = request_file(
            encode("XREADGROUP", "GROUP", "workers", name, "COUNT", 1, "STREAMS", "events", ">")
            for name in (f"worker{number % 8}" for number in range(1024))
        )
        return {
            "xadd_depth32_kops": added,
            "xreadgroup_depth32_kops": kops(server, reads, depth=32),
        }


def memory(binary: str) -> Figures:
    """Resident bytes for each entry of such a stream, its names and values included."""
    return {"bytes_per_stream_entry": resident_growth(binary, _additions(), keys=1) / KEYS}


def pending_memory(binary: str) -> Figures:
    """Resident bytes for each entry that a consumer has read and not acknowledged."""
    read = encode("XREADGROUP", "GROUP", "workers", "one", "COUNT", 10, "STREAMS", "events", ">")
    with Server(binary) as server:
        play(server, _additions())
        server.client("XGROUP", "CREATE", "events", "workers", 0)
        before = server.resident_bytes()
        play(server, request_file([read] * (KEYS // 10)))
        grown = server.resident_bytes() - before
        return {
            "bytes_per_pending_entry": grown / server.client("XPENDING", "events", "workers")[0]
        }
