"""Passwords and users: what a connection may do before and after it logs in."""

import hashlib

import pytest

from integration.harness.client import ReplyError, encode
from integration.harness.group import Group
from integration.harness.talk import Error, ask, do, expect, pairs
from integration.harness.waiting import eventually

SECRET = "tell-nobody-7f3a"


def locked(lab, *flags):
    server = lab.server("--requirepass", SECRET, *flags)
    server.client("AUTH", SECRET)
    eventually(lambda: ask(server.client, ["PING"]) == ["PONG"], "it did not finish loading")
    return server


def log_in(lab, server, name, rules):
    do(server.client, f"ACL SETUSER {name} on >{SECRET} {rules}")
    client = lab.connect(server)
    client("AUTH", name, SECRET)
    return client


def is_closed(client):
    try:
        return client.input.read() == b""
    except ConnectionResetError:
        return True


def denials(server):
    entries = (pairs(entry) for entry in server.client("ACL", "LOG"))
    fields = ("reason", "context", "object", "username")
    return [(*(entry[field].decode() for field in fields), entry["count"]) for entry in entries]


@pytest.mark.quick
def test_without_credentials_only_four_commands_run(lab):
    server = locked(lab)
    ran = set()
    rows = [row for top in server.client("COMMAND") for row in (top, *top[9])]
    assert len(rows) > 200
    for name, arity, *_, subcommands in rows:
        if subcommands and arity != -1:
            continue
        words = name.decode().split("|")
        with lab.connect(server) as client:
            client.send(*words, *["1"] * (abs(arity) - len(words)))
            if b"NOAUTH Authentication required" not in repr(client.read_frame()).encode():
                ran.add(name.decode())
    assert ran == {"auth", "hello", "quit", "reset"}
    assert server.client("DBSIZE") == 0


def test_logging_in_and_out(lab):
    expect(
        lab.connect(locked(lab)),
        ("HELLO 3", Error("NOAUTH")),
        ("AUTH wrong", Error("WRONGPASS")),
        (f"AUTH {SECRET[:-1]}", Error("WRONGPASS")),
        (f"AUTH nobody {SECRET}", Error("WRONGPASS")),
        ("HELLO 3 AUTH default wrong SETNAME me", Error("WRONGPASS")),
        ("GET k", Error("NOAUTH")),
        (f"AUTH {SECRET}", "OK"),
        ("CLIENT GETNAME", None),
        ("AUTH wrong", Error("WRONGPASS")),
        ("ACL WHOAMI", b"default"),
        ("RESET", "RESET"),
        ("GET k", Error("NOAUTH")),
    )


def test_a_new_password_leaves_those_who_are_logged_in_alone(lab):
    server = lab.server()
    server.client("CONFIG", "SET", "requirepass", SECRET)
    stranger = lab.connect(server)
    expect(stranger, ("PING", Error("NOAUTH")))
    assert lab.connect(server)("HELLO", 3, "AUTH", "default", SECRET)[b"proto"] == 3
    server.client("CONFIG", "SET", "requirepass", "")
    assert stranger("PING") == "PONG"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("header", "named"), [(b"*11\r\n", "multibulk"), (b"*2\r\n$4\r\nAUTH\r\n$16385\r\n", "bulk")]
)
def test_requests_are_small_until_the_client_logs_in(lab, header, named):
    server = locked(lab)
    stranger = lab.connect(server)
    stranger.socket.sendall(header)
    with pytest.raises(ReplyError, match=f"unauthenticated {named} length"):
        stranger.read()
    assert is_closed(stranger)
    pipeline = [["AUTH", SECRET], ["RPUSH", "list", *["x" * 20_000] * 20]]
    assert ask(lab.connect(server), pipeline) == ["OK", 20]


def test_a_stranger_who_never_reads_holds_little_memory(lab):
    server = locked(lab)
    stranger = lab.connect(server)
    stranger.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(1000):
            stranger.socket.sendall(encode("PING") * 10_000)
    assert server.stat("memory", "mem_clients_normal") < 1 << 20


@pytest.mark.parametrize(
    "opening",
    [
        b"POST / HTTP/1.1\r\nHost: cache\r\n\r\n",
        b"DEL /key HTTP/1.1\r\nHost: cache\r\n\r\n",
        b"OPTIONS / HTTP/1.1\r\n",
        b"\x16\x03\x01\x02\x00\x01\r\n",
    ],
)
def test_a_browsers_request_runs_nothing(lab, opening):
    server = lab.server()
    server.client("SET", "/key", "kept")
    browser = lab.connect(server)
    browser.socket.sendall(opening + b"FLUSHALL\r\n")
    assert is_closed(browser)
    assert server.client("GET", "/key") == b"kept"


def test_files_cannot_be_chosen_over_the_network(lab):
    server = lab.server()
    for name in ("dir", "dbfilename", "appenddirname", "aclfile", "logfile"):
        with pytest.raises(ReplyError, match=r"can't set (protected|immutable) config"):
            server.client("CONFIG", "SET", name, "elsewhere")


def test_rights_are_checked_again_when_a_queued_or_blocked_command_runs(lab):
    server = lab.server()
    queued = log_in(lab, server, "ann", "+@all ~*")
    blocked = log_in(lab, server, "ann", "")
    do(queued, "MULTI", "SET mine 1", "SET theirs 1")
    blocked.send("BLPOP", "jobs", 0)
    server.await_blocked_clients(1)
    do(server.client, "ACL SETUSER ann resetkeys ~mine", "RPUSH jobs one")
    with pytest.raises(ReplyError, match="NOPERM"):
        blocked.read()
    assert [str(reply)[:6] for reply in queued("EXEC")] == ["OK", "NOPERM"]
    expect(queued, ("MULTI", "OK"), ("GET theirs", Error("NOPERM")), ("EXEC", Error("EXECABORT")))
    expect(server.client, ("EXISTS theirs", 0), ("LLEN jobs", 1))
    assert denials(server) == [
        ("key", "multi", "theirs", "ann", 2),
        ("key", "toplevel", "jobs", "ann", 1),
    ]
    assert server.stat("stats", "acl_access_denied_key") == 3


def test_a_script_has_only_its_callers_rights(lab):
    server = lab.server()
    client = log_in(lab, server, "ann", "+eval +get +set ~mine")
    assert client("EVAL", "return redis.call('SET', 'mine', 1)", 0) == "OK"
    for call in ("'SET', 'theirs', 1", "'FLUSHALL'"):
        with pytest.raises(ReplyError, match="permissions"):
            client("EVAL", f"return redis.call({call})", 0)
    assert server.client("KEYS", "*") == [b"mine"]
    assert [entry[:3] for entry in denials(server)] == [
        ("command", "lua", "flushall"),
        ("key", "lua", "theirs"),
    ]


def test_connections_close_when_they_lose_their_user_or_a_channel(lab):
    server = lab.server()
    news, sport = (log_in(lab, server, "ann", "+@pubsub &news &sport") for _ in range(2))
    news("SUBSCRIBE", "news")
    sport("SUBSCRIBE", "sport")
    do(server.client, "ACL SETUSER ann resetchannels &sport")
    assert is_closed(news)
    expect(server.client, ("PUBLISH sport goal", 1), ("CLIENT KILL USER ann", 1))

    own = log_in(lab, server, "bob", "+@all ~*")
    assert b" user=bob " in own("CLIENT", "INFO")
    do(own, "MULTI", "ACL DELUSER bob", "SET after 1")
    assert [str(reply)[:6] for reply in own("EXEC")] == ["1", "NOPERM"]
    assert is_closed(own)


def test_a_replica_needs_credentials(lab):
    primary = locked(lab)
    do(primary.client, "SET k v", "ACL SETUSER copier on >its-own +psync +replconf")
    replica = lab.server("--replicaof", "127.0.0.1", primary.port)
    eventually(lambda: "NOAUTH" in replica.log(), "the refusal was not logged")
    do(replica.client, "CONFIG SET masteruser copier masterauth not-its-own")
    eventually(lambda: "WRONGPASS" in replica.log(), "the wrong password was not logged")
    assert replica.client("DBSIZE") == 0
    do(replica.client, "CONFIG SET masterauth its-own")
    eventually(lambda: ask(replica.client, ["GET k"]) == [b"v"], "the replica did not sync")
    do(primary.client, "SET k w")
    assert primary.client("WAIT", 1, 0) == 1
    assert "its-own" not in replica.log() + primary.log()


def test_members_of_a_group_need_only_their_own_commands(lab):
    default = "--user default on nopass ~* +@all -psync -replconf -election"
    node = f"--user node on >{SECRET} +psync +replconf +election|link +warmth"
    group = Group(lab, *f"{default} {node} --masteruser node --masterauth {SECRET}".split())
    primary = group.primary()
    primary.client("SET", "k", "v")
    assert primary.client("WAIT", 2, 0) == 2
    primary.kill()
    assert group.settle().client("GET", "k") == b"v"
    assert [denials(member) for member in group.running()] == [[], []]


def test_secrets_appear_nowhere(lab):
    server = locked(lab, "--slowlog-log-slower-than", 0, "--loglevel", "debug")
    monitor = lab.connect(server)
    do(monitor, f"AUTH {SECRET}", "MONITOR")
    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    seen = []
    for line in (
        f"AUTH {SECRET}x",
        f"AUTH default {SECRET}",
        f"HELLO 2 AUTH default {SECRET}",
        f"HELLO 2 AUTH default {SECRET}x",
        f"ACL SETUSER ann >{SECRET} #{digest}",
        f"ACL SETUSER ann <{SECRET}x",
        f"ACL SETUSER ann #{SECRET}",
        f"ACL SETUSER ann (+get >{SECRET})",
        f"ACL DRYRUN ann AUTH {SECRET}",
        f"CONFIG SET masterauth {SECRET} requirepass {SECRET}",
        "MULTI",
        f"AUTH {SECRET}",
        "EXEC",
        "SLOWLOG GET 100",
        "ACL LOG",
        "INFO everything",
        "CLIENT LIST",
        "ECHO done",
    ):
        server.client.send(*line.split())
        seen.append(repr(server.client.read_frame()))
    while "done" not in (line := monitor.read()):
        seen.append(line)
    everything = "".join(seen) + server.log()
    assert "redacted" in everything
    assert SECRET not in everything
    assert digest not in everything
