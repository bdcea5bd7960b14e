"""A full group under every kind of write while its members are killed, rewritten and moved.

MAYFLY_SOAK_SECONDS and MAYFLY_SOAK_MB (its `maxmemory`) make a long run of it. The soak of large
values reaches its full size, five million members and values of 10 MB, at 512 MB.
"""

import itertools
import os
import random
import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from integration.harness import programs
from integration.harness.client import Client
from integration.harness.ctl import ctl
from integration.harness.files import await_aof_rewrite, rewrite_aof
from integration.harness.group import Group
from integration.harness.keyspace import MB, fill
from integration.harness.replication import await_link
from integration.harness.server import Server
from integration.harness.talk import Error, ask, do
from integration.harness.waiting import PATIENCE, eventually

SECONDS = int(os.environ.get("MAYFLY_SOAK_SECONDS", 8))
LIMIT = int(os.environ.get("MAYFLY_SOAK_MB", 8)) * MB
# The sum of the buffers that docs/operations.md lists, for these settings.
BUFFERS = 64 * MB
IS_LONG = SECONDS >= 60
SCALE = min(LIMIT / (512 * MB), 1)
MEMBERS = int(5_000_000 * SCALE)
LARGEST = int(10 * MB * SCALE)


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
            Server.restart,
            lambda primary: do(primary.client, "FAILOVER"),
            lambda primary: begin_rewrite(chance.choice(group.members)),
            lambda primary: chance.choice(group.others(primary)).restart(),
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


def mixed_sizes(chance):
    """Each power of ten is as likely a size. Only the huge hash has no TTL, so it stays."""
    noise = chance.randbytes(LARGEST)
    while True:
        value = noise[: int(50 * (LARGEST / 50) ** chance.random())]
        key, other = (f"blob:{chance.randrange(2000)}" for _ in range(2))
        yield [
            ("SET", key, value, "EX", 3600),
            ("SETRANGE", key, chance.randrange(len(value)), "changed"),
            ("EXPIRE", key, 3600),
            ("HINCRBY", "huge", chance.randrange(MEMBERS), 1),
            ("HDEL", "huge", chance.randrange(MEMBERS)),
            ("EVAL", "redis.call('HSET', 'huge', ARGV[1], 1)", 0, chance.randrange(MEMBERS)),
            ("GET", other),
        ]


@contextmanager
def writing(primary, load):
    """Writes for the length of a `with` block, or until that member stops being the primary."""
    done = threading.Event()

    def write():
        with suppress(ConnectionError), Client(primary.port, PATIENCE) as client:
            while not done.wait(0.005):
                if refusals := [r for r in ask(client, next(load)) if isinstance(r, Error)]:
                    assert set(refusals) == {Error("READONLY")}, refusals
                    return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            done.set()
        writer.result()


def sync_anew(member):
    member.kill()
    shutil.rmtree(member.folder / "appendonlydir")
    member.start()
    await_link(member, "up", seconds=120)


@pytest.mark.timeout(SECONDS + 300)
def test_large_values_and_a_huge_collection_cause_no_needless_election(lab):
    limit = LIMIT + 60 * MEMBERS
    flags = ("--maxmemory", limit, "--maxmemory-policy", "volatile-lru", "--appendonly", "yes")
    # A long run has the machine to itself, and so uses the server's default.
    group = Group(lab, *flags, timeout_ms=400 if IS_LONG else 1000)
    primary = group.settle()
    for start in range(0, MEMBERS, 10_000):
        fields = range(start, min(start + 10_000, MEMBERS))
        primary.client("HSET", "huge", *(word for field in fields for word in (field, 0)))
    chance = random.Random(1)
    load = mixed_sizes(random.Random(2))

    def rewrite_everywhere(_):
        with ThreadPoolExecutor(len(group.members)) as pool:
            list(pool.map(rewrite_aof, group.members))

    def hand_over(member):
        do(member.client, "FAILOVER")
        eventually(lambda: all(map(is_quiet, group.members)), "the handover did not end")

    def term():
        return max(member.stat("failover", "failover_term") for member in group.members)

    # Each has whether it calls for an election.
    faults = [
        (rewrite_everywhere, False),
        (lambda member: sync_anew(chance.choice(group.others(member))), False),
        (hand_over, True),
        (Server.restart, True),
    ]
    end = time.monotonic() + (SECONDS if IS_LONG else 0)
    last_term = term()
    for turn, (fault, elects) in enumerate(itertools.cycle(faults)):
        if turn >= len(faults) and time.monotonic() >= end:
            break
        with writing(primary, load):
            time.sleep(min(SECONDS / 40, 10))
            assert term() == last_term, f"an election before fault {turn}"
            fault(primary)
        primary = group.settle()
        last_term = term() if elects else last_term
        ctl("verify", primary)
        assert term() == last_term, f"an election in fault {turn}"
    assert primary.client("HLEN", "huge") > MEMBERS // 2
