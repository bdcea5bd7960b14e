"""Kills a busy node at random moments. MAYFLY_CRASH_ROUNDS and MAYFLY_CRASH_SEED change the run."""

import os
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

from integration.harness.client import ReplyError
from integration.harness.files import restart_from
from integration.harness.keyspace import noise
from integration.harness.talk import ask, do, send

ROUNDS = int(os.environ.get("MAYFLY_CRASH_ROUNDS", "9"))
SEED = int(os.environ.get("MAYFLY_CRASH_SEED", "1"))
BALLAST = 4000
SLOTS = 40
PADDING = b"." * 300


class Writer:
    """Sends numbered transactions, so that one counter says what each of its keys must hold."""

    def __init__(self, name):
        self.name = name
        self.sent = self.acknowledged = 0

    def transaction(self, number):
        return [
            "MULTI",
            f"INCR {self.name}:count",
            ("SET", f"{self.name}:{number % SLOTS}", b"%d%b" % (number, PADDING), "EX", 3600),
            f"RPUSH {self.name}:list {number}",
            f"LTRIM {self.name}:list -{SLOTS} -1",
            f"HINCRBY {self.name}:hash sum {number}",
            "EXEC",
        ]

    def send(self, client, count):
        numbers = range(self.sent + 1, self.sent + count + 1)
        self.sent += count
        send(client, (command for number in numbers for command in self.transaction(number)))

    def receive(self, client):
        while self.acknowledged < self.sent:
            replies = [client.read() for _ in self.transaction(0)]
            self.acknowledged += 1
            assert replies[-1][0] == self.acknowledged

    def whole_transactions(self, client):
        """How many the node holds. It must hold no part of any other."""
        count = int(client("GET", f"{self.name}:count") or 0)
        latest = range(max(1, count - SLOTS + 1), count + 1)
        assert client("LRANGE", f"{self.name}:list", 0, -1) == [b"%d" % n for n in latest]
        assert int(client("HGET", f"{self.name}:hash", "sum") or 0) == count * (count + 1) // 2
        values = ask(client, (f"GET {self.name}:{n % SLOTS}" for n in latest))
        assert values == [b"%d%b" % (n, PADDING) for n in latest]
        return count


def write_until_killed(lab, server, writers, background, rng):
    """The kill comes at some moment after a background command has been accepted."""
    clients = [lab.connect(server) for _ in writers]
    killer = threading.Timer(rng.uniform(0, rng.choice([0.005, 0.03, 0.15])), server.kill)
    rounds_before = rng.randrange(1, 5)
    with suppress(ConnectionError):
        while True:
            for writer, client in zip(writers, clients, strict=True):
                writer.send(client, rng.randrange(1, 12))
            rounds_before -= 1
            if rounds_before == 0:
                with suppress(ReplyError):  # One is running already.
                    server.client(background)
                killer.start()
            for writer, client in zip(writers, clients, strict=True):
                writer.receive(client)
    killer.join()
    for client in clients:
        client.close()


def kill_while_starting(server, rng):
    with subprocess.Popen(server.command, stdout=subprocess.DEVNULL) as process:
        time.sleep(rng.uniform(0, 0.1))
        process.kill()


def test_a_kill_loses_no_acknowledged_write_and_splits_no_transaction(lab):
    rng = random.Random(SEED)
    server = lab.server("--appendonly", "yes", "--auto-aof-rewrite-min-size", "1mb")
    dump_reader = lab.server()
    do(server.client, *(("SET", f"ballast:{i}", noise(1000)) for i in range(BALLAST)), "SAVE")
    writers = [Writer(f"writer{i}") for i in range(3)]
    interrupted = Counter()

    for number in range(ROUNDS):
        do(server.client, f"CONFIG SET appendfsync {('always', 'everysec', 'no')[number % 3]}")
        background = rng.choice(["BGSAVE", "BGREWRITEAOF"])
        done = "Saved dump.rdb" if background == "BGSAVE" else "new base"
        done_before = server.log().count(done)
        write_until_killed(lab, server, writers, background, rng)
        interrupted[background] += server.log().count(done) == done_before
        if rng.random() < 0.2:
            kill_while_starting(server, rng)
        server.start()

        assert server.client("EXISTS", *(f"ballast:{i}" for i in range(BALLAST))) == BALLAST
        for writer in writers:
            held = writer.whole_transactions(server.client)
            assert writer.acknowledged <= held <= writer.sent, f"round {number}"
            writer.acknowledged = writer.sent = held
        if background == "BGSAVE":
            restart_from(dump_reader, server.folder / "dump.rdb")
            for writer in writers:
                assert writer.whole_transactions(dump_reader.client) <= writer.sent
    print(f"{sum(w.sent for w in writers)} transactions; killed before the end: {interrupted}")
