"""A full group under every kind of write while its members are killed, rewritten and moved.

MAYFLY_SOAK_SECONDS and MAYFLY_SOAK_MB (its `maxmemory`) make a long run of it.
"""

import itertools
import os
import random
import statistics
import time
from contextlib import suppress

import pytest

from integration.harness import programs
from integration.harness.ctl import ctl
from integration.harness.files import await_aof_rewrite
from integration.harness.group import Group
from integration.harness.keyspace import MB, fill
from integration.harness.talk import Error, ask, do
from integration.harness.waiting import eventually

SECONDS = int(os.environ.get("MAYFLY_SOAK_SECONDS", 8))
LIMIT = int(os.environ.get("MAYFLY_SOAK_MB", 8)) * MB
# The sum of the buffers that docs/operations.md lists, for these settings.
BUFFERS = 64 * MB


def writes(chance):
    """Values grow and shrink over the run, which is what fragments a heap."""
    noise = chance.randbytes(MB)
    for batch in itertools.count():
        largest = (400, 3000, 12_000)[batch // 150 % 3]

        def blob(most=largest):
            start = chance.randrange(MB - most)
            return noise[start : start + chance.randint(1, most)]

        commands = []
        for _ in range(40):
            n, ttl = chance.randrange(LIMIT // 500), chance.randint(1, 60_000)
            few, field = n % (LIMIT // 50_000), chance.randrange(300)
            commands += [
                ("SET", f"plain:{n}", blob()),
                ("SET", f"timed:{n}", blob(), "PX", ttl),
                ("HSET", f"hash:{few}", field, blob(100)),
                ("HPEXPIRE", f"hash:{few}", ttl, "FIELDS", 1, field),
                ("RPUSH", f"list:{few}", blob(100)),
                ("LTRIM", f"list:{few}", -200, -1),
                ("SADD", f"set:{few}", f"member{field}"),
                ("ZADD", f"zset:{few}", chance.random(), field),
                ("PEXPIRE", f"zset:{few}", 10 * ttl),
                ("GET", f"plain:{chance.randrange(1000)}"),
            ]
        yield commands


def restart(member):
    member.kill()
    member.start()


def begin_rewrite(member):
    await_aof_rewrite(member)
    do(member.client, "BGREWRITEAOF")


@pytest.mark.timeout(SECONDS + 300)
def test_members_converge_and_their_memory_stays_level(lab):
    flags = ("--maxmemory", LIMIT, "--maxmemory-policy", "allkeys-adaptive", "--appendonly", "yes")
    group = Group(lab, *flags)
    chance = random.Random(1)
    faults = itertools.cycle(
        [
            restart,
            lambda primary: do(primary.client, "FAILOVER"),
            lambda primary: begin_rewrite(chance.choice(group.members)),
            lambda primary: restart(chance.choice(group.others(primary))),
        ]
    )
    fill(group.settle(), "first", LIMIT // 4000)
    load, resident, evicted = writes(chance), [], 0
    end = time.monotonic() + SECONDS
    while time.monotonic() < end or len(resident) < 4:
        primary = group.settle()
        before = primary.stat("stats", "evicted_keys")
        pause = time.monotonic() + min(SECONDS / 8, 30)
        with suppress(ConnectionError):  # The machine stalled, and the primary moved.
            writer = lab.connect(primary)
            while time.monotonic() < pause:
                refusals = [r for r in ask(writer, next(load)) if isinstance(r, Error)]
                assert all(refusal == Error("READONLY") for refusal in refusals), refusals
                time.sleep(0.01)
        evicted += primary.stat("stats", "evicted_keys") - before
        resident.append(max(member.resident_bytes() for member in group.members))
        primary = group.settle()
        ctl("verify", primary)
        next(faults)(primary)
        eventually(lambda: all(map(is_quiet, group.members)), "the handover did not end")
    ctl("verify", group.settle())

    half = len(resident) // 2
    print("Largest member, MB:", [size // MB for size in resident], "evicted:", evicted)
    early, late = statistics.median(resident[:half]), statistics.median(resident[half:])
    print("Medians of the halves, MB:", early // MB, late // MB)
    assert evicted > 0
    if programs.SANITIZED:
        return
    # A short run ends before the buffers have filled.
    assert late <= 1.1 * early + (0 if SECONDS >= 600 else BUFFERS / 2)
    assert max(resident) <= 1.3 * LIMIT + BUFFERS


def is_quiet(member):
    return member.client.info("replication")["master_failover_state"] == "no-failover"
