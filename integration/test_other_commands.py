"""The command table and INFO beside Redis's, and the commands that the differential tests leave."""

import re
import subprocess

import pytest

from integration.harness import programs
from integration.harness.keyspace import contents
from integration.harness.replication import agree
from integration.harness.talk import Error, do, expect
from integration.harness.waiting import PATIENCE

# The fields of Redis 7.4's INFO that mayfly lacks. docs/monitoring.md says why.
ABSENT_FIELDS = re.compile(
    r"""allocator_.*|rss_overhead_.*|atomicvar_api|mem_overhead_db_hashtable_rehashing
    |.*cow_.*|module_.*|used_memory_(scripts.*|functions)|active_defrag_(key_)?(hits|misses)
    |expired_stale_perc|expired_time_cap_reached_count|expire_cycle_cpu_milliseconds
    |slave_expires_tracked_keys|unexpected_error_replies|dump_payload_sanitizations
    |reply_buffer_.*|io_threaded_.*|.*eventloop_duration_.*|aof_pending_.*|aof_delayed_fsync""",
    re.VERBOSE,
)
EVERY_TYPE = (
    "SET text hello PX 100000000",
    "RPUSH list a b c",
    "SADD set 1 2 x",
    "ZADD zset 1.5 a 2 b",
    "HSET hash a 1 b 2",
)


def rows_of(server):
    client = server.client
    client("HELLO", 3)
    rows = {row[0].decode(): row for top in client("COMMAND") for row in (top, *top[9])}
    for row in rows.values():
        for spec in row[8]:
            spec.pop(b"notes", None)
    return rows


@pytest.fixture
def both(lab, peer):
    return lab.server(), lab.server(binary=peer(programs.REFERENCE))


def test_every_command_of_redis_is_here_with_its_keys_and_tips(both):
    ours, theirs = map(rows_of, both)
    assert [name for name in theirs if name not in ours] == []
    parts = {"arity": 1, "first": 3, "last": 4, "step": 5, "tips": 7, "keys": 8}
    differing = {
        (name, part): (ours[name][place], row[place])
        for name, row in theirs.items()
        for part, place in parts.items()
        if name in ours and ours[name][place] != row[place]
    }
    assert differing == {}


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_what_newer_servers_add_to_our_types_is_here(lab, peer, name):
    ours, theirs = lab.server().client, lab.server(binary=peer(name)).client

    def tokens(docs):
        arguments = docs.get(b"arguments", [])
        own = {argument[b"token"].upper() for argument in arguments if b"token" in argument}
        return own.union(*map(tokens, arguments))

    groups = b"string bitmap hyperloglog generic hash list set sorted-set geo".split()
    for client in (ours, theirs):
        client("HELLO", 3)
    here = ours("COMMAND", "DOCS")
    missing = {
        command: tokens(docs) - tokens(here[command]) if command in here else {"all"}
        for command, docs in theirs("COMMAND", "DOCS").items()
        if docs[b"group"] in groups
    }
    assert {command: what for command, what in missing.items() if what - {b""}} == {}


def test_each_key_has_the_flags_that_redis_gives_it(both):
    for line in (
        *("SET a 1", "SET a 1 GET", "MSET a 1 b 2", "RENAME a b", "LMOVE a b LEFT LEFT", "DEL a b"),
        *("BITFIELD a GET u8 0", "BITFIELD a SET u8 0 1", "BITOP OR a b c", "PFMERGE a b c"),
        *("ZUNIONSTORE a 2 b c", "SORT a BY x STORE b", "EVAL x 2 a b", "SPUBLISH a x"),
        *("GEORADIUS a 1 1 1 m STOREDIST b", "GEOSEARCHSTORE a b FROMMEMBER x BYRADIUS 1 m"),
        *(
            "XREAD COUNT 1 STREAMS a b 0 0",
            "XTRIM a MAXLEN 1",
            "MIGRATE h 1 a 0 0",
            "MIGRATE h 1  0 0 AUTH keys KEYS a b",
        ),
    ):
        for server in both:
            server.client.send("COMMAND", "GETKEYSANDFLAGS", *line.split(" "))
        ours, theirs = (server.client.read_frame() for server in both)
        assert ours == theirs, line


def test_info_has_the_fields_of_redis(lab, peer):
    def fields(binary):
        primary = lab.server("--appendonly", "yes", binary=binary)
        replica = lab.replica(primary, binary=binary)
        return {*primary.client.info("default"), *replica.client.info("default")}

    missing = fields(peer(programs.REFERENCE)) - fields(programs.SERVER)
    assert sorted(name for name in missing if not ABSENT_FIELDS.fullmatch(name)) == []


@pytest.mark.parametrize("other", [programs.REFERENCE, "valkey"])
def test_keys_migrate_to_another_server_and_back(lab, peer, other):
    (ours, replica), theirs = lab.pair(), lab.server(binary=peer(other))
    do(ours.client, *EVERY_TYPE, ("SET", "large", "v" * 3_000_000))
    keys = ours.client("KEYS", "*")
    do(theirs.client, "ACL SETUSER mover on >secret ~* +@all", "SELECT 2")
    there = ("MIGRATE", "127.0.0.1", theirs.port, "", 2, 60_000)
    expect(
        ours.client,
        ((*there, "AUTH2", "mover", "wrong", "KEYS", *keys), Error("ERR")),
        ((*there, "AUTH2", "mover", "secret", "KEYS", *keys, "missing"), "OK"),
        ((*there, "KEYS", *keys), "NOKEY"),
        ("DBSIZE", 0),
    )
    agree(ours, replica)
    moved = contents(theirs.client)
    do(theirs.client, ("MIGRATE", "127.0.0.1", ours.port, "", 0, 60_000, "KEYS", *keys))
    assert ours.client("PERSIST", "text") == 1
    assert contents(ours.client) | {b"text": None} == moved | {b"text": None}
    assert ours.client("LRANGE", "list", 0, -1) == [b"a", b"b", b"c"]


def test_migrate_to_a_frozen_server_holds_up_only_its_own_keys(lab):
    source, target = lab.server(), lab.server()
    do(source.client, "MSET moving 1 staying 1")
    mover = lab.connect(source)
    with target.held():
        mover.send("MIGRATE", "127.0.0.1", target.port, "moving", 0, 60_000)
        source.await_blocked_clients(1)
        expect(source.client, ("INCR staying", 2), ("GET moving", b"1"))
    assert mover.read() == "OK"
    assert (source.client("GET", "moving"), target.client("GET", "moving")) == (None, b"1")


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_writes_of_newer_primaries_are_applied(lab, peer, name):
    primary = lab.server(binary=peer(name))
    replica = lab.replica(primary)
    places = [word for n in range(60) for word in (13 + n % 7 / 10, 38 + n % 5 / 10, f"p{n}")]
    do(
        primary.client,
        *EVERY_TYPE,
        ("GEOADD", "places", *places),
        "GEORADIUS places 13.2 38.2 30 km COUNT 17 STOREDIST near",
        "GEOSEARCHSTORE any places FROMMEMBER p3 BYBOX 50 40 km COUNT 9 ANY",
        ("RPUSH", "tied", *range(50, 0, -1)),
        "MSET w_7 a w_20 a w_33 b",
        "SORT tied BY w_* ALPHA STORE all",
        "SORT tied BY w_* ALPHA DESC LIMIT 5 30 STORE some",
        "PFADD sketch a b c",
        "PFDEBUG TODENSE sketch",
    )
    if name == "redis":
        do(primary.client, "DELEX hash", "INCREX n BYINT 9 UBOUND 5 SATURATE EX 1000")
        do(primary.client, "ZUNIONSTORE counted 2 zset set WEIGHTS 2 3 AGGREGATE COUNT")
    else:
        do(primary.client, "GEOSEARCHSTORE in places BYPOLYGON 3 13 38 13.6 38 13.3 38.4 STOREDIST")
    agree(primary, replica)
    assert primary.stat("stats", "sync_full") == 1


def test_newer_writes_reach_an_older_replica(lab):
    primary = lab.server()
    replica = lab.replica(primary, binary=programs.redis())
    do(
        primary.client,
        *EVERY_TYPE,
        "MSET x abcdef y 123 gone 1 too 2",
        *(f"BITOP {operation} {operation} x y" for operation in ("DIFF", "DIFF1", "ANDOR", "ONE")),
        "BITOP DIFF x x y",
        "BITOP ONE too nothing none",
        "DELEX gone IFNE 2",
        "SET y new IFDNE 0000000000000000",
        "INCREX n BYFLOAT 1.5 EX 1000",
        "ZINTERSTORE zset 2 zset zset AGGREGATE COUNT",
        "GEOADD places 13.3 38.1 a 15 37.5 b",
        "GEOSEARCHSTORE in places BYPOLYGON 3 12 37 14 37 13.4 40 STOREDIST",
        "HSETEX hash FIELDS 1 c 3",
        "HGETDEL hash FIELDS 1 a",
        "MSETEX 1 m 1 EX 1000",
    )
    agree(primary, replica)
    assert replica.stat("stats", "unexpected_error_replies") == 0


def test_a_polygon_round_most_of_the_globe_has_all_its_places(lab):
    client = lab.server().client
    do(client, "GEOADD g 0 10 middle -170 10 west 170 10 east 0 -40 outside")
    found = client(*"GEOSEARCH g BYPOLYGON 4 -179 0 179 0 179 20 -179 20".split())  # noqa: SIM905
    assert sorted(found) == [b"east", b"middle", b"west"]


def test_redis_cli_saves_only_the_functions(lab, tmp_path):
    server = lab.server()
    library = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"
    do(server.client, "SET k v", ("FUNCTION", "LOAD", library))
    command = ["-p", str(server.port), "--functions-rdb", tmp_path / "dump.rdb"]
    subprocess.run([programs.redis("redis-cli"), *command], check=True, timeout=PATIENCE)
    for binary in (programs.SERVER, programs.redis()):
        expect(
            lab.server("--dir", tmp_path, binary=binary).client, ("FCALL one 0", 1), ("DBSIZE", 0)
        )


def test_debug_sleep_stops_the_node_and_the_reports_show_it(lab):
    client = lab.server("--enable-debug-command", "local").client
    assert b"latency-monitor-threshold" in client("LATENCY", "DOCTOR")
    expect(client, ("LATENCY GRAPH command", Error("ERR")))
    do(client, "CONFIG SET latency-monitor-threshold 20", "DEBUG SLEEP 0.05")
    assert b"SLOWLOG GET" in client("LATENCY", "DOCTOR")
    assert re.match(rb"command - high \d+ ms.*\n.* ms #+\n", client("LATENCY", "GRAPH", "command"))


def test_pfdebug_shows_what_redis_shows(both):
    lines = ("DECODE h", "ENCODING h", "GETREG h", "TODENSE h", "ENCODING h", "DECODE h", "X no")
    for server in both:
        do(server.client, ("PFADD", "h", *range(200)))
    for line in lines:
        for server in both:
            server.client.send("PFDEBUG", *line.split())
        ours, theirs = (server.client.read_frame() for server in both)
        assert ours == theirs, line
