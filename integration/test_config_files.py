"""Redis's own configuration files, users in files, and writing changes back."""

import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from integration.harness import programs
from integration.harness.client import Client, ReplyError
from integration.harness.files import AOF, stop
from integration.harness.refusals import refusal
from integration.harness.replication import catch_up
from integration.harness.server import reserved_port
from integration.harness.talk import Error, ask, do, expect
from integration.harness.waiting import PATIENCE, eventually

DEBIANS_FILE = Path("/etc/redis/redis.conf")


def logs_in(lab, server, *credentials):
    return ask(lab.connect(server), [["AUTH", *credentials]]) == ["OK"]


def test_debians_redis_conf_starts_a_daemon(tmp_path):
    if not os.access(DEBIANS_FILE, os.R_OK):
        pytest.skip(f"{DEBIANS_FILE}, from the package redis-server, is not readable")
    log = tmp_path / "log"
    with reserved_port() as port:
        places = ["--port", str(port), "--dir", tmp_path, "--logfile", log]
        command = [programs.SERVER, DEBIANS_FILE, *places, "--pidfile", tmp_path / "pid"]
        subprocess.run(command, capture_output=True, timeout=PATIENCE, check=True)
        pid = int(re.search(r"\[(\d+)\]", log.read_text())[1])
        try:
            with Client(port, PATIENCE) as client:
                eventually(lambda: ask(client, ["SET k v"]) == ["OK"], "it did not take a write")
            assert os.getsid(pid) == pid
            second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
            assert second.returncode == 1
            assert "in use" in second.stderr
        finally:
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: "Stopped" in log.read_text(), "the daemon did not stop")
    notices = [line for line in log.read_text().splitlines() if f"[{pid}]" in line]
    assert sum("have no effect" in line for line in notices) == 1
    assert (tmp_path / "dump.rdb").exists()


@pytest.mark.parametrize("name", ["redis74", "redis", "valkey"])
def test_all_that_redis_shows_as_its_defaults_is_accepted(lab, peer, tmp_path, name):
    words = lab.server(binary=peer(name)).client("CONFIG", "GET", "*")
    config = tmp_path / "redis.conf"
    pairs = zip(words[::2], words[1::2], strict=True)
    config.write_bytes(b"".join(b'%b "%b"\n' % pair for pair in pairs))
    assert lab.server(config=config).client("PING") == "PONG"


@pytest.mark.parametrize("name", ["redis74", "redis"])
def test_the_stock_file_of_redis_is_accepted(lab, peer, name):
    stock = Path(peer(name)).parents[1] / "etc/redis.conf"
    server = lab.server("--daemonize", "no", "--pidfile", "", "--logfile", "", config=stock)
    assert "have no effect" in server.log()


@pytest.mark.parametrize(
    ("name", "given", "taken"),
    [
        ("maxmemory-policy", "allkeys-lrm", b"allkeys-lru"),
        ("maxmemory-policy", "Volatile-LRM", b"volatile-lru"),
        ("notify-keyspace-events", "Kat", b"tK"),
        ("proto-max-bulk-len", "4gb", b"4294967295"),
    ],
)
def test_a_value_that_only_redis_has_is_translated(lab, name, given, taken):
    assert lab.server(f"--{name}", given).client("CONFIG", "GET", name)[1] == taken


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--notify-keyspace-events", "KEo"], "events for overwritten keys"),
        (["--check-system"], "only redis-server has"),
    ],
)
def test_what_only_redis_can_do_is_refused_by_name(tmp_path, flags, cause):
    done = subprocess.run(
        [programs.SERVER, *flags], cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 1
    assert cause in done.stderr


@pytest.mark.parametrize("line", ["import-mode yes", "loadmodule auth.so"])
def test_a_setting_that_would_be_unsafe_to_ignore_is_refused(tmp_path, line):
    (tmp_path / "redis.conf").write_text(line)
    assert f"'{line.split()[0]}': mayfly does not support this" in refusal(tmp_path, "redis.conf")


def test_standard_input_comes_between_the_file_and_the_flags(tmp_path):
    (tmp_path / "my.conf").write_text("hz x")
    command = [programs.SERVER, "my.conf", "--port", "x", "-"]
    done = subprocess.run(
        command, cwd=tmp_path, input=b"\ntimeout x", capture_output=True, timeout=PATIENCE
    )
    assert re.search(rb"my.conf, line 1.*\nstandard input, line 2.*\non the command", done.stderr)


@pytest.mark.parametrize("threads", [1, 2])
def test_renamed_commands_answer_only_to_their_new_names(lab, tmp_path, threads):
    config = tmp_path / "mayfly.conf"
    renames = ['FLUSHALL ""', 'CLUSTER ""', "SET put", "CONFIG c", "c Tune", "BLPOP await"]
    config.write_text("".join(f"rename-command {names}\n" for names in renames))
    server = lab.server(*AOF, "--io-threads", threads, config=config)
    replica, waiter = lab.replica(server), lab.connect(server)
    waiter.send("AWAIT", "jobs", 0)
    for gone in ("FLUSHALL", "SET k v", "CONFIG GET hz", "c GET hz"):
        with pytest.raises(ReplyError, match=f"unknown command '{gone.split()[0]}'"):
            server.client(*gone.split())
    with pytest.raises(ReplyError, match="Unknown Redis command"):
        server.client("EVAL", "redis.call('flushall')", 0)
    do(
        server.client,
        "PUT a 1",
        "MULTI",
        "put b 2",
        "EXEC",
        ("EVAL", "redis.call('put', 'c', 3)", 0),
    )
    do(server.client, "RPUSH jobs x", "TUNE REWRITE")
    assert waiter.read() == [b"jobs", b"x"]
    catch_up(server, replica)
    server.restart()
    for node in (server, replica):
        expect(node.client, ("MGET a b c", [b"1", b"2", b"3"]))
    expect(server.client, ("FLUSHALL", Error("ERR")))


def test_a_replica_with_the_same_renames_follows_redis(lab, peer):
    rename = ("--rename-command", "SADD", "enrol")
    primary = lab.server(*rename, binary=peer(programs.REFERENCE))
    replica = lab.replica(primary, *rename)
    do(primary.client, "ENROL club ann")
    catch_up(primary, replica)
    expect(replica.client, ("SCARD club", 1))


def test_the_log_follows_a_rotation(lab, tmp_path):
    log = tmp_path / "log"
    server = lab.server("--logfile", log)
    rotated = log.rename(tmp_path / "log.1")
    do(server.client, "SAVE")
    assert re.fullmatch(
        rf"[-\d :.]+ \[{server.process.pid}] \w+: Saved dump.rdb\n", log.read_text()
    )
    assert "Saved" not in rotated.read_text()


def test_settings_of_the_process_take_effect(lab):
    server = lab.server("--disable-thp", "yes", "--shutdown-on-sigterm", "save")
    assert "THP_enabled:\t0" in Path(f"/proc/{server.process.pid}/status").read_text()
    stop(server)
    assert (server.folder / "dump.rdb").exists()


def test_timeout_closes_only_clients_that_are_idle(lab):
    server = lab.server("--timeout", 1)
    subscriber, blocked, idle = (lab.connect(server) for _ in range(3))
    subscriber("SUBSCRIBE", "news")
    blocked.send("BLPOP", "jobs", 0)
    idle("PING")
    assert idle.input.read() == b""
    expect(lab.connect(server), ("PUBLISH news x", 1), ("RPUSH jobs x", 1))
    assert blocked.read() == [b"jobs", b"x"]


@pytest.mark.parametrize(("seconds", "timer"), [(0, "00"), (300, "02")])
def test_tcp_keepalive_sets_the_kernels_timer(lab, seconds, timer):
    server = lab.server("--tcp-keepalive", seconds)
    ends = [f"0100007F:{port:04X}" for port in (server.port, server.client.socket.getsockname()[1])]

    def timers():
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        return {row[5][:2] for row in rows if row[1:3] == ends}

    eventually(lambda: timers() == {timer}, "the socket has the wrong timer")


def test_a_rewritten_file_keeps_its_comments_and_brings_back_settings_and_users(lab, tmp_path):
    config = tmp_path / "mayfly.conf"
    config.write_text("# Sized by hand.\nmaxmemory 1gb\nuser ann on >one ~* +get\nuser old on\n")
    config.chmod(0o640)
    server = lab.server(config=config)
    do(server.client, "CONFIG REWRITE")
    assert "user ann on >one ~* +get\n" in config.read_text()
    do(
        server.client,
        ["CONFIG", "SET", "maxmemory", "2gb", "requirepass", 'two "words"'],
        ["ACL", "SETUSER", "b'o#b", "on", ">two", '~"a\\b', b"&\xff", "(+set %W~c')", "+select|'"],
        "ACL DELUSER old",
        "CONFIG REWRITE",
    )
    users = server.client("ACL", "LIST")
    server.restart()
    expect(server.client, ("PING", Error("NOAUTH")), (["AUTH", 'two "words"'], "OK"))
    assert server.client("ACL", "LIST") == users
    assert config.read_text().startswith("# Sized by hand.\nmaxmemory 2147483648\nuser ann ")
    assert stat.S_IMODE(config.stat().st_mode) == 0o640

    do(server.client, "ACL SETUSER default nopass", "CONFIG REWRITE")
    server.restart()
    assert server.client("PING") == "PONG"


def test_a_rewrite_does_not_let_an_included_file_bring_back_a_deleted_user(lab, tmp_path):
    (tmp_path / "users.conf").write_text("user ann on >one\n")
    (tmp_path / "main.conf").write_text(f"include {tmp_path}/users.conf\n")
    server = lab.server(config=tmp_path / "main.conf")
    do(server.client, "CONFIG REWRITE", "ACL DELUSER ann")
    with pytest.raises(ReplyError, match="included file"):
        server.client("CONFIG", "REWRITE")


@pytest.mark.quick
def test_an_acl_file_loads_whole_or_not_at_all(lab, tmp_path):
    file = tmp_path / "users.acl"
    file.write_bytes(b'\xef\xbb\xbf# Staff\r\n\r\n USER  ann\tON >"one ~* +GET -debug\r\n')
    server = lab.server("--aclfile", file)
    assert logs_in(lab, server, "ann", '"one')
    file.write_text("user bob on >two\nuser cy on >three words\n")
    with pytest.raises(ReplyError, match=r"users\.acl, line 2: rule 3 is not") as error:
        server.client("ACL", "LOAD")
    assert "words" not in str(error.value)
    assert server.client("ACL", "USERS") == [b"ann", b"default"]
    file.write_text("user bob on >two\n")
    do(server.client, "ACL LOAD")
    assert server.client("ACL", "USERS") == [b"bob", b"default"]


def test_redis_and_mayfly_read_each_others_acl_files(lab, peer, tmp_path):
    file = tmp_path / "users.acl"
    file.touch()
    ours = lab.server("--aclfile", file).client
    theirs = lab.server("--aclfile", file, binary=peer(programs.REFERENCE)).client
    for name, (writer, reader) in enumerate([(ours, theirs), (theirs, ours)]):
        rules = "on >x %R~a* &b +@read -keys +xadd +select|0 (+set ~c)"
        do(writer, f"ACL SETUSER {name} {rules}", "ACL SAVE")
        do(reader, "ACL LOAD")
        assert reader("ACL", "LIST") == writer("ACL", "LIST")


def test_the_users_of_valkey_keep_to_their_databases(lab, peer, tmp_path):
    file = tmp_path / "users.acl"
    file.touch()
    theirs = lab.server("--aclfile", file, binary=peer("valkey"))
    do(theirs.client, "ACL SETUSER ann on >x ~* &* db=1,2 +@all -commandlog (db=3 ~b +get +select)")
    do(theirs.client, "ACL SAVE")
    script = """
        AUTH ann x; GET a; DBSIZE; PING; PUBLISH c m; SELECT 4; SELECT 1; SET a 1; COPY a b DB 0;
        COPY a b DB 2; MOVE a 3; SWAPDB 1 0; SWAPDB 1 2; FLUSHALL; FLUSHDB; SELECT 3; GET a; GET b
    """
    requests = script.split(";")
    ours = lab.server("--aclfile", file)
    assert ask(lab.connect(ours), requests) == ask(lab.connect(theirs), requests)
    users = theirs.client("ACL", "LIST")
    do(ours.client, "ACL SAVE")
    do(theirs.client, "ACL LOAD")
    assert theirs.client("ACL", "LIST") == users


def test_rules_may_name_every_command_and_category_of_newer_servers(lab, peer):
    ours = lab.server().client
    for name in ("redis", "valkey"):
        theirs = lab.server(binary=peer(name)).client
        names = theirs("COMMAND", "LIST") + [b"@" + word for word in theirs("ACL", "CAT")]
        do(ours, *(("ACL", "SETUSER", "ann", b"-" + word) for word in names))


@pytest.mark.parametrize("text", ["user ann on >one\n", "user default on nopass ~* +@all\n"])
def test_an_acl_file_does_not_cancel_requirepass(lab, tmp_path, text):
    (tmp_path / "users.acl").write_text(text)
    server = lab.server("--aclfile", tmp_path / "users.acl", "--requirepass", "two")
    expect(server.client, ("PING", Error("NOAUTH")), ("AUTH two", "OK"), ("ACL LOAD", "OK"))
    expect(lab.connect(server), ("PING", Error("NOAUTH")))


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("user ann on +gte", "line 1: '+gte': Unknown command"),
        ("user ann on\nuser ann off", "line 2: user 'ann' is defined twice"),
        ("user ann (+get", "parenthesis"),
        ("user", "needs a name"),
        ("user ann db=one", "db= takes numbers"),
        ('rename-command FLUSHAL ""', "line 1: there is no command 'flushal'"),
        ("rename-command KEYS get", "already has the new name"),
        ("aclfile absent.acl", "absent.acl"),
        ("aclfile /dev/null\nuser ann on", "users belong in that file"),
    ],
)
def test_bad_users_stop_the_start(tmp_path, lines, named):
    (tmp_path / "bad.conf").write_text(lines)
    assert named in refusal(tmp_path, "bad.conf")
