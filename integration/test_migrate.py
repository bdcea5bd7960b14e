"""`mayflyctl migrate`, between real servers."""

import itertools
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from integration.harness.ctl import Exit, command, ctl, ctl_json, report_of, start_doctor
from integration.harness.group import Group
from integration.harness.keyspace import MB, contents, field_deadlines, noise
from integration.harness.migration import WRITE_PAUSE, PendingMigration, problems
from integration.harness.recipes import follow_recipe
from integration.harness.replication import agree, catch_up
from integration.harness.talk import Error, ask, do, expect
from integration.harness.tls import Authority
from integration.harness.waiting import PATIENCE, eventually, give_a_reaper_time, now_ms, outlast

LIBRARY = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"
KEYS = (
    "SET text v EX 1000",
    "RPUSH list a b",
    "HSET hash f v",
    "PFADD visitors a b",
    "GEOADD places 13.36 38.11 palermo",
    "XADD events * n 0",
    "XGROUP CREATE events workers 0",
    "XREADGROUP GROUP workers ann STREAMS events >",
    ("FUNCTION", "LOAD", LIBRARY),
)
PATIENT = ("--cutover-timeout", 20_000)


class Writer:
    """Counts in transactions, and moves on to the next of its clients when a write is refused."""

    def __init__(self, *clients):
        self.clients = itertools.cycle(clients)
        self.client = next(self.clients)
        self.count = int(self.client("GET", "counter") or 0)
        self.longest_gap = 0.0
        self.stopped = False

    def run(self):
        last = time.monotonic()
        while not self.stopped:
            time.sleep(WRITE_PAUSE)
            n = self.count + 1
            steps = (
                "INCR counter",
                f"XADD events * n {n}",
                "XREADGROUP GROUP workers ann COUNT 1 STREAMS events >",
                f"GEOADD places {n % 170} {n % 80} place:{n % 500}",
                "SELECT 3",
                f"SET session:{n % 50} {n} PX 30",
                "SELECT 0",
            )
            outcome = ask(self.client, ("MULTI", *steps, "EXEC"))[-1]
            if isinstance(outcome, Error):
                self.client = next(self.clients)
                continue
            assert outcome[0] == n, "an acknowledged write was lost"
            self.count = n
            now = time.monotonic()
            self.longest_gap, last = max(self.longest_gap, now - last), now

    def await_writes(self, task):
        before = self.count
        eventually(lambda: task.done() or self.count > before + 20, "the writes have stopped")
        assert not task.done(), task.result()


@contextmanager
def writing(*clients):
    """The writes flow before the block, and must flow after it."""
    writer = Writer(*clients)
    with ThreadPoolExecutor() as pool:
        task = pool.submit(writer.run)
        try:
            writer.await_writes(task)
            yield writer
            writer.await_writes(task)
        finally:
            writer.stopped = True
        task.result()


class Tap:
    """Relays to a server, until a client sends `word`. That request waits for `release`.

    On the way it turns the word "genuine" into "forgery".
    """

    def __init__(self, lab, server, word):
        self.caught, self.release = threading.Event(), threading.Event()
        self.word, self.server = word, server
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.dropping = False
        lab.enter_context(self.listener)
        lab.callback(self.drop)
        threading.Thread(target=self.accept, daemon=True).start()

    def drop(self):
        self.dropping = True
        self.release.set()
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.server.port))
                threading.Thread(target=self.relay, args=(near, far), daemon=True).start()
                threading.Thread(target=self.relay, args=(far, near), daemon=True).start()

    def relay(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(MB):
                if self.word in data and not self.hold():
                    break
                sink.sendall(data.replace(b"genuine", b"forgery"))
            sink.shutdown(socket.SHUT_RDWR)

    def hold(self):
        """Gives whether the request may go on."""
        if self.caught.is_set():
            return True
        self.caught.set()
        self.release.wait()
        return not self.dropping


class SlowingTap(Tap):
    """Makes each round of catching up, which ends with WAIT, take longer than the one before."""

    def __init__(self, lab, server):
        self.ends = [time.monotonic()]
        super().__init__(lab, server, b"WAIT")

    def hold(self):
        last_round = self.ends[-1] - self.ends[-2:][0]
        time.sleep(last_round + 0.1)
        self.ends.append(time.monotonic())
        return True


def doctor(server):
    found = report_of(start_doctor(server))["findings"]
    return {check: finding["severity"] for check, finding in found.items()}


def test_into_a_group_and_back_under_writes(lab, peer, tmp_path, monkeypatch):
    old = lab.server(binary=peer("redis"))
    group = Group(lab, timeout_ms=2000)
    primary = group.primary()
    clients = lab.connect(old), lab.connect(primary)
    for member in group.members:
        member.client("CONFIG", "SET", "masterauth", "secret")
    for server in (old, *group.members):
        server.client("CONFIG", "SET", "requirepass", "secret")
    for client in (*clients, old.client):
        client("AUTH", "secret")
    monkeypatch.setenv("MAYFLY_PASSWORD", "secret")
    do(old.client, *KEYS)
    member = group.others(primary)[0]
    variables = {"OLD": old.address, "NODE": member.address}

    # An empty group takes writes, so the writer goes there only once the old server refuses it.
    with writing(*clients) as writer:
        follow_recipe("migration.md", "Into a running group", tmp_path, variables)
    print(f"longest gap on the way there: {writer.longest_gap * 1000:.0f} ms")
    assert writer.client is clients[1]
    assert primary.client("XLEN", "events") == writer.count + 1
    assert primary.client("FCALL", "one", 0) == 1
    agree(primary, old, *group.others(primary))
    ctl("verify", primary)
    assert doctor(member)["old-server"] == "advice"

    with writing(*reversed(clients)) as writer:
        follow_recipe("migration.md", "The way back", tmp_path, variables)
    print(f"longest gap on the way back: {writer.longest_gap * 1000:.0f} ms")
    assert writer.client is clients[0]
    assert old.client("XLEN", "events") == writer.count + 1
    expect(primary.client, ("SET stray v", Error("NOREPLICAS")))
    for each in group.members:
        assert each.client("CONFIG", "GET", "min-replicas-to-write")[1] == b"1000"
    assert doctor(member)["migrated-from"] == "problem"
    assert "FROM has been migrated from" in problems(member, old, "--replace")["roles"]
    assert problems(old, member, "--replace").keys() == {"roles"}


def test_the_checks_name_every_problem_and_change_nothing(lab, peer):
    old = lab.server(binary=peer("redis"))
    new = lab.server("--maxmemory", "1mb", "--databases", 2, "--proto-max-bulk-len", "1mb")
    do(old.client, "VADD vectors VALUES 2 1 0 a", "ACL SETUSER app on >hunter2 ~* +@all")
    do(old.client, "SELECT 5", ("SET", "large", noise(2 * MB)))
    lab.connect(old)("SUBSCRIBE", "__sentinel__:hello")
    new.client("SET", "mine", "v")
    found = problems(old, new)
    assert found.keys() == {"empty", "sentinel", "commands", "users", "types", "memory", "limits"}
    assert "VADD (1 call)" in found["commands"]
    assert "vectors" in found["types"]
    assert "app does not exist" in found["users"]
    assert "database 5" in found["limits"]
    assert "Key large" in found["limits"]
    ignored = [
        word
        for check in ("sentinel", "commands", "users", "memory")
        for word in ("--ignore", check)
    ]
    assert problems(old, new, "--replace", *ignored).keys() == {"types", "limits"}
    assert new.client("KEYS", "*") == [b"mine"]
    assert old.client("SET", "k", "v") == "OK"
    assert problems(new, new).keys() == {"roles"}


def test_swapped_arguments_do_not_delete_the_old_servers_keys(lab, peer):
    old, new = lab.server(binary=peer("redis")), lab.server()
    old.client("SET", "k", "v")
    assert "FROM has no keys" in problems(new, old, "--replace")["roles"]
    do(new.client, "CLIENT IMPORT FROM old:6379", "SET partial v")
    lab.connect(new)("CLIENT", "KILL", "ID", new.client("CLIENT", "ID"))
    assert "partial copy of old:6379" in problems(new, old, "--replace")["roles"]
    assert old.client("KEYS", "*") == [b"k"]


def test_the_way_back_checks_the_old_servers_memory(lab, peer):
    new = lab.server()
    new.client("SET", "large", noise(4 * MB))
    old = lab.replica(new, "--maxmemory", "4mb", binary=peer("redis"))
    assert problems(new, old).keys() == {"memory"}
    old.client("CONFIG", "SET", "maxmemory", "20mb")
    ctl("migrate", new, old, "--dry-run")


def test_only_an_administrator_may_import(lab):
    client = lab.server().client
    do(client, "ACL SETUSER app on nopass ~* +@connection +@read +@write", "AUTH app any")
    expect(client, ("CLIENT IMPORT FROM old:6379", Error("NOPERM")))


def test_passwords_and_rights_are_checked_in_both_directions(lab, peer):
    old, new = lab.server(binary=peer("redis")), lab.server()
    everything = "on >hunter2 ~* &* +@all"
    do(old.client, f"ACL SETUSER mover {everything} -replicaof", "SET k v")
    do(new.client, f"ACL SETUSER mover {everything} -psync", "ACL SETUSER default >other")
    urls = [f"redis://mover:hunter2@127.0.0.1:{server.port}" for server in (old, new)]
    found = problems(*urls)
    assert found.keys() == {"users", "rights", "following"}
    assert "default has a password only on TO" in found["users"]
    assert "hunter2" not in str(found)

    old.client("ACL", "SETUSER", "mover", "+replicaof")
    do(new.client, "ACL SETUSER mover +psync", "ACL SETUSER default nopass")
    assert not ctl_json("migrate", *urls, "--dry-run")["moved"]
    assert new.client("DBSIZE") == 0
    assert old.client("CONFIG", "GET", "masterauth")[1] == b""
    assert ctl_json("migrate", *urls, *PATIENT)["from_state"] == "follows"
    agree(new, old)


@pytest.mark.parametrize("name", ["redis74", "valkey"])
def test_large_values_and_the_old_servers_replica(lab, peer, name):
    old = lab.server(binary=peer(name))
    old_replica = lab.replica(old, binary=peer(name))
    new, new_replica = lab.pair()
    members = [f"member:{i}" for i in range(16_000)]
    pairs = [word for i, member in enumerate(members) for word in (i / 7, member)]
    do(old.client, *KEYS, ("SET", "large", noise(5 * MB)), ("RPUSH", "long", *members))
    do(old.client, ("SADD", "set", *members), ("ZADD", "zset", "-inf", "least", *pairs))
    do(old.client, ("HSET", "wide", *reversed(pairs)), "EXPIRE long 1000")
    old.client("HEXPIRE", "wide", 1000, "FIELDS", 160, *members[::100])
    wanted = contents(old.client), field_deadlines(old.client, "wide")
    new.client("SET", "stray", "v")
    report = ctl_json("migrate", old, new, "--replace", *PATIENT)
    assert report["verified"]
    assert (contents(new.client), field_deadlines(new.client, "wide")) == wanted
    new.client("SET", "later", "v")
    catch_up(new, new_replica, old, old_replica)
    assert field_deadlines(new_replica.client, "wide") == wanted[1]
    assert old_replica.client("GET", "later") == b"v"


@pytest.mark.quick
def test_only_the_old_server_decides_when_a_key_goes(lab, tmp_path):
    old, new = lab.server(), lab.server("--appendonly", "yes")
    pending = PendingMigration(lab, tmp_path, old, new, *PATIENT)
    expect(new.client, ("SET stray v", Error("READONLY")), ("EVAL return(1) 0", 1))
    assert doctor(new)["migrating"] == "advice"
    assert "under way" in problems(old, new)["roles"]

    deadline = lab.soon(500)
    do(old.client, f"SET kept 1 PXAT {deadline}", f"SET dropped v PXAT {deadline}")
    eventually(lambda: new.client("DBSIZE") == 2 or now_ms() > deadline, "the keys did not arrive")
    pending.process.send_signal(signal.SIGSTOP)
    do(old.client, "PERSIST kept", "INCR kept")
    outlast(deadline)
    give_a_reaper_time()
    expect(
        new.client,
        ("GET kept", None),
        ("BGREWRITEAOF", "Background append only file rewriting started"),
    )
    eventually(lambda: new.stat("persistence", "aof_rewrite_in_progress") == 0, "no rewrite")
    pending.process.send_signal(signal.SIGCONT)
    pending.cut_over()
    assert contents(new.client) == {b"kept": (b"2", -1)}
    do(new.client, "SET brief v PX 1")
    eventually(lambda: new.client("DBSIZE") == 1, "expiry did not resume")

    # A lone mayfly can follow, so each way back leaves a way back.
    assert ctl_json("migrate", new, old, *PATIENT)["from_state"] == "follows"
    old.client("SET", "later", "v")
    agree(old, new)


def test_a_copy_that_outgrows_its_node_is_not_evicted_from(lab, tmp_path):
    old = lab.server()
    new = lab.server("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru")
    pending = PendingMigration(lab, tmp_path, old, new)
    do(old.client, *(("SET", f"key:{i}", noise(10_000)) for i in range(200)))
    assert "outgrown" in pending.end(Exit.FAILED)
    assert old.client("SET", "k", "v") == "OK"


def test_verification_names_a_key_that_differs(lab, peer):
    old = lab.server(binary=peer("redis"))
    new = lab.server()
    tap = Tap(lab, new, b"ASYNC")
    with ThreadPoolExecutor() as pool:
        migrating = pool.submit(ctl, "migrate", old, tap.address, code=Exit.FAILED)
        assert tap.caught.wait(PATIENCE)
        # Redis alone stores the count in the HyperLogLog, which is no difference.
        do(old.client, "SET text genuine", "PFADD visitors a", "PFCOUNT visitors")
        # Nor is it one that mayfly alone counts the second entry as deleted.
        do(old.client, "XADD jobs 1 n 1", "XADD jobs 2 n 2", "XGROUP CREATE jobs workers 0")
        do(old.client, "XREADGROUP GROUP workers ann STREAMS jobs >", "XACK jobs workers 2")
        assert old.client("XTRIM", "jobs", "MAXLEN", 0, "ACKED") == 1
        tap.release.set()
        assert "differs from the original in 1 key: text in db 0" in migrating.result()
    assert old.client("SET", "k", "v") == "OK"


def test_a_failover_of_the_group_starts_the_copy_again(lab, peer, tmp_path):
    old, group = lab.server(binary=peer("redis")), Group(lab, "--replication-ack", "quorum")
    do(old.client, *KEYS)
    first = group.primary()
    with writing(lab.connect(old)):
        pending = PendingMigration(lab, tmp_path, old, first, *PATIENT)
        first.kill()
        pending.await_line("Keeping in step")
    wanted = contents(old.client)
    pending.cut_over()
    assert contents(group.primary().client) == wanted
    agree(group.primary(), old)


def start(lab, *words):
    return lab.spawn(command("migrate", *words))


@pytest.mark.parametrize(
    ("side", "word", "blow"),
    [
        *(("FROM", b"PSYNC", blow) for blow in (signal.SIGINT, signal.SIGKILL)),
        *(("TO", b"ASYNC", blow) for blow in (signal.SIGINT, signal.SIGKILL)),
        ("FROM", b"EXEC", signal.SIGKILL),  # The next test has SIGINT at this point.
    ],
)
def test_an_interruption_leaves_the_old_server_taking_writes(lab, peer, side, word, blow):
    old, new = lab.server(binary=peer("redis")), lab.server()
    do(old.client, *KEYS)
    tap = Tap(lab, old if side == "FROM" else new, word)
    ends = (tap.address, new) if side == "FROM" else (old, tap.address)
    process = start(lab, *ends, "--cutover-timeout", 1000)
    assert tap.caught.wait(PATIENCE)
    process.send_signal(blow)
    assert process.wait(PATIENCE) == (Exit.INTERRUPTED if blow == signal.SIGINT else -blow)
    tap.drop()
    assert old.client("INCR", "counter") == 1
    eventually(lambda: new.client.info("replication")["import_state"] != "running", "it imports")
    if word == b"EXEC":
        assert doctor(new)["migration-stopped"] == "problem"
        ctl("migrate", old, new, "--replace", *PATIENT)
        assert new.client("INCR", "counter") == 2
        assert "migration-stopped" not in doctor(new)


def test_a_copy_that_falls_ever_further_behind_is_soon_given_up(lab, peer):
    old, new = lab.server(binary=peer("redis")), lab.server()
    tap = SlowingTap(lab, new)
    said = ctl("migrate", old, tap.address, "--cutover-timeout", 50, code=Exit.FAILED)
    assert "FROM takes writes faster than they can be copied" in said
    assert old.client("INCR", "counter") == 1


def test_a_cutover_that_was_given_up_cannot_land_later(lab, peer):
    old, new = lab.server(binary=peer("redis")), lab.server()
    tap = Tap(lab, old, b"EXEC")
    process = start(lab, tap.address, new, *PATIENT)
    assert tap.caught.wait(PATIENCE)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == Exit.INTERRUPTED
    assert old.client("INCR", "counter") == 1
    tap.release.set()
    eventually(lambda: b"flags=x" not in old.client("CLIENT", "LIST"), "its transaction is open")
    assert old.client("INCR", "counter") == 2


def test_a_write_that_comes_after_the_pause_is_not_lost(lab, peer):
    old, new = lab.server(binary=peer("redis")), lab.server()
    tap = Tap(lab, old, b"EXEC")
    process = start(lab, tap.address, new, *PATIENT)
    assert tap.caught.wait(PATIENCE)
    do(old.client, "CLIENT UNPAUSE", "SET late v")
    tap.release.set()
    assert process.wait(PATIENCE) == Exit.OK
    assert new.client("GET", "late") == b"v"


def test_a_write_after_the_pause_undoes_the_way_back(lab, peer):
    new = lab.server()
    old = lab.replica(new, binary=peer("redis"))
    tap = Tap(lab, new, b"EXEC")
    process = start(lab, tap.address, old, *PATIENT)
    assert tap.caught.wait(PATIENCE)
    do(new.client, "CLIENT UNPAUSE", "SET late v")
    tap.release.set()
    assert process.wait(PATIENCE) == Exit.FAILED
    assert "Following" not in new.log(), "a full sync could have dropped the late write"
    assert new.client("SET", "later", "v") == "OK"
    agree(new, old)
    assert old.client("GET", "late") == b"v"


def test_no_cutover_while_a_replica_lacks_the_data(lab, tmp_path):
    old, (new, replica) = lab.server(), lab.pair()
    pending = PendingMigration(lab, tmp_path, old, new, *PATIENT)
    with replica.held():
        old.client("SET", "k", "v")
        pending.go.touch()
        pending.await_line("Cutting over")
        eventually(lambda: new.stat("clients", "blocked_clients") == 1, "it did not WAIT")
        assert old.client("INCR", "counter") == 1
    pending.end(Exit.OK)
    assert replica.client("GET", "counter") == b"1"


def test_to_a_tls_port_without_following_and_back(lab, peer, tmp_path):
    authority, port = Authority(tmp_path), lab.reserve_port()
    old, new = lab.server(binary=peer("redis")), lab.server("--tls-port", port, *authority.flags())
    do(old.client, *KEYS)
    tls = ("--cacert", authority.ca, "--cert", authority.cert, "--key", authority.key)
    ends = (f"redis://127.0.0.1:{old.port}", f"rediss://127.0.0.1:{port}", *tls)
    assert "tls-replication" in problems(*ends)["following"]
    assert ctl_json("migrate", *ends, "--no-follow", *PATIENT)["from_state"] == "refuses-writes"
    expect(old.client, ("SET k v", Error("NOREPLICAS")), ("GET text", b"v"))

    do(new.client, "SET later v")
    old.client("CONFIG", "SET", "min-replicas-to-write", 0)
    assert problems(new, old).keys() == {"empty"}
    ctl("migrate", new, old, "--replace", *PATIENT)
    expect(old.client, ("GET later", b"v"), ("SET k v", "OK"))
