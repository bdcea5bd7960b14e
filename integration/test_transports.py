"""The ways into a node: TLS, Unix sockets and I/O threads, and what a service manager sees."""

import random
import socket
import ssl
import stat
import subprocess
import threading
from pathlib import Path

import pytest

from integration.harness import programs
from integration.harness.client import Client, ReplyError, encode
from integration.harness.group import Group
from integration.harness.replication import agree
from integration.harness.talk import ask, do, expect
from integration.harness.tls import Authority
from integration.harness.waiting import PATIENCE, eventually
from integration.harness.web import Site

either_threading = pytest.mark.parametrize("threads", [1, 3])


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls"))


def tls_server(lab, authority, *flags, **options):
    port = lab.reserve_port()
    return lab.server("--tls-port", port, *authority.flags(), *flags, **options), port


@pytest.mark.quick
@either_threading
def test_tls_carries_pipelines_and_large_values(lab, authority, threads):
    _, port = tls_server(lab, authority, "--io-threads", threads)
    value = random.Random(1).randbytes(6 << 20)
    with authority.connect(port, shows=authority) as client:
        assert ask(client, ["INCR n"] * 2000) == list(range(1, 2001))
        expect(client, (("SET", "k", value), "OK"), ("GET k", value), ("QUIT", "OK"))
        assert client.input.read() == b""


def test_tls_refuses_strangers_and_plain_text_and_serves_on(lab, authority, tmp_path):
    server, port = tls_server(lab, authority)
    for shows in (None, Authority(tmp_path)):
        with pytest.raises(OSError), authority.connect(port, shows) as client:
            client("SET", "k", "v")
    with pytest.raises(OSError), Client(port, PATIENCE) as client:
        client("SET", "k", "v")
    expect(server.client, ("EXISTS k", 0), ("CONFIG SET tls-auth-clients no", "OK"))
    with authority.connect(port, shows=None) as client:
        assert client("PING") == "PONG"


def test_other_settings_change_while_a_certificate_is_half_renewed(lab, tmp_path):
    authority = Authority(tmp_path)
    server, _ = tls_server(lab, authority)
    Path(authority.key).write_text("")
    expect(server.client, ("CONFIG SET maxmemory 1gb", "OK"))
    with pytest.raises(ReplyError, match="key"):
        server.client("CONFIG", "SET", "TLS-cert-file", authority.cert)


def test_a_certificate_is_replaced_while_running_unless_it_is_bad(lab, authority, tmp_path):
    server, port = tls_server(lab, authority, "--tls-auth-clients", "no")
    renewed = Authority(tmp_path)
    with pytest.raises(ReplyError, match="private key"):
        server.client("CONFIG", "SET", "tls-cert-file", renewed.cert)
    with authority.connect(port, shows=None) as old:
        server.client("CONFIG", "SET", "tls-cert-file", renewed.cert, "tls-key-file", renewed.key)
        with renewed.connect(port, shows=None) as new:
            assert old("PING") == new("PING") == "PONG"
    with pytest.raises(ssl.SSLCertVerificationError):
        authority.connect(port, shows=None)


@pytest.mark.parametrize(("host", "name"), [("localhost", "localhost"), ("127.0.0.1", None)])
def test_a_replica_names_the_host_that_it_dials(lab, authority, host, name):
    names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.cert, authority.key)
    context.sni_callback = lambda _socket, asked, _context: names.append(asked)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        primary = (host, listener.getsockname()[1])
        lab.server(*authority.flags(), "--tls-replication", "yes", "--replicaof", *primary)
        context.wrap_socket(listener.accept()[0], server_side=True).close()
    assert names == [name]


@pytest.mark.parametrize("tls", ["no", "yes"])
def test_the_images_health_check_works_with_and_without_tls(lab, authority, tls):
    site = Site(lab)
    server = lab.server(*site.flags, *authority.flags(), "--http-tls", tls)
    command = [programs.TOP / "deploy/docker/mayfly-ready", str(site.port)]
    assert subprocess.run(command, timeout=PATIENCE).returncode == 0
    server.client("REPLICAOF", "127.0.0.1", lab.reserve_port())
    assert subprocess.run(command, timeout=PATIENCE).returncode == 1


def test_a_replica_syncs_over_tls_only_from_a_primary_that_it_trusts(lab, authority, tmp_path):
    primary, port = tls_server(lab, authority)
    do(primary.client, *(f"SET k{i} {'v' * 1000}" for i in range(2000)))
    follow = ("--tls-replication", "yes", "--replicaof", "127.0.0.1", port)
    agree(primary, lab.server(*authority.flags(), *follow))
    wary = lab.server(*Authority(tmp_path).flags(), *follow)
    eventually(lambda: "certificate verify failed" in wary.log(), "the primary was not refused")


@pytest.mark.quick
@either_threading
def test_a_group_elects_over_tls_with_a_password(lab, authority, threads):
    ports = [lab.reserve_port() for _ in range(3)]
    flags = ["--failover-peers", " ".join(f"localhost:{port}" for port in ports)]
    flags += ["--tls-replication", "yes", "--replication-ack", "quorum", "--io-threads", threads]
    flags += ["--requirepass", "secret", "--masterauth", "secret", "--failover-timeout", 1000]
    members = [lab.server("--tls-port", port, *authority.flags(), *flags) for port in ports]
    for member in members:
        do(member.client, "AUTH secret")

    def writers():
        return [each for each in members if isinstance(ask(each.client, ["INCR n"])[0], int)]

    found = []
    eventually(lambda: found.extend(writers()) or found, "no primary was elected")
    found.pop().kill()
    members = [member for member in members if member.process.poll() is None]
    eventually(lambda: found.extend(writers()) or found, "no primary took over")
    expect(found[0].client, ("GET n", b"2"))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--tls-port", "1"], "tls-port needs tls-cert-file"),
        (["--tls-cert-file", "absent.pem", "--tls-key-file", "k"], "'absent.pem': No such file"),
        (["--tls-replication", "yes"], "need tls-ca-cert-file"),
        (["--tls-replication", "yes", "--tls-protocols", "TLSv1"], "not 'tlsv1'"),
    ],
)
def test_unusable_tls_settings_stop_the_start(tmp_path, flags, complaint):
    command = [programs.SERVER, "--dir", tmp_path, "--port", "0", *flags]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (ended.returncode, complaint in ended.stderr) == (1, True), ended.stderr


def test_a_unix_socket_has_its_permissions_and_survives_a_crash(lab, tmp_path):
    path = tmp_path / "s"
    server = lab.server("--unixsocket", path, "--unixsocketperm", "660")
    server.restart()
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    with pytest.raises(RuntimeError, match="in use"):
        lab.server("--unixsocket", path)
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect(str(path))
        client.sendall(encode("PING"))
        assert client.recv(100) == b"+PONG\r\n"
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0
    assert not path.exists()


def test_systemd_is_told_and_the_pid_file_comes_and_goes(lab, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "n"))
        systemd.settimeout(PATIENCE)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "n"))
        server = lab.server("--pidfile", tmp_path / "pid")
        assert systemd.recv(100) == b"READY=1"
        assert int((tmp_path / "pid").read_text()) == server.process.pid
        server.process.terminate()
        assert systemd.recv(100) == b"STOPPING=1"
    assert server.process.wait(PATIENCE) == 0
    assert not (tmp_path / "pid").exists()


@pytest.mark.quick
def test_io_threads_keep_order_however_requests_are_cut(lab):
    server = lab.server("--io-threads", 3)
    # A value that reads as a request must stay a value when a read happens to begin with it.
    decoy = encode("FLUSHALL")
    do(server.client, "SET kept v")
    outcomes = {}

    def talk(seed, client):
        chance, sent, wanted = random.Random(seed), b"", []
        for count in range(1, 3001):
            sent += encode("ECHO", decoy) + (
                b"INCR n%d\r\n" % seed if count % 7 == 0 else encode("INCR", f"n{seed}")
            )
            wanted += [decoy, count]
        position = 0
        while position < len(sent):
            end = sent.find(decoy, position + 1) if chance.random() < 0.5 else -1
            end = end if end > 0 else position + chance.randint(1, 5000)
            client.socket.sendall(sent[position:end])
            position = end
        client.socket.shutdown(socket.SHUT_WR)
        outcomes[seed] = [client.read() for _ in wanted] == wanted and client.input.read() == b""

    talkers = [threading.Thread(target=talk, args=(i, lab.connect(server))) for i in range(4)]
    for talker in talkers:
        talker.start()
    for talker in talkers:
        talker.join()
    assert outcomes == dict.fromkeys(range(4), True)
    expect(server.client, ("GET kept", b"v"))


@pytest.mark.quick
@pytest.mark.parametrize("threads", [1, 2])
def test_a_client_that_quits_is_kept_until_its_last_reply_has_left(lab, tmp_path, threads):
    """The value is a little more than a Unix socket holds, so an I/O thread has all the rest."""
    server = lab.server("--io-threads", threads, "--unixsocket", tmp_path / "socket")
    assert server.stat("server", "io_threads_active") == threads - 1
    value = b"v" * 300_000
    do(server.client, ("SET", "k", value))
    with socket.socket(socket.AF_UNIX) as slow:
        slow.settimeout(PATIENCE)
        slow.connect(str(tmp_path / "socket"))
        slow.sendall(encode("GET", "k") + encode("QUIT"))
        eventually(lambda: b"cmd=quit" in server.client("CLIENT", "LIST"), "it did not stay")
        assert all(b"cmd=quit" in server.client("CLIENT", "LIST") for _ in range(100))
        assert slow.makefile("rb").read() == b"$300000\r\n" + value + b"\r\n+OK\r\n"
    assert b"cmd=quit" not in server.client("CLIENT", "LIST")


@pytest.mark.quick
def test_io_threads_feed_replicas_and_leave_a_slow_reader_to_its_limit(lab):
    group = Group(lab, "--io-threads", 2, "--client-output-buffer-limit", "pubsub 1mb 0 0")
    primary = group.primary()
    lab.connect(primary)("SUBSCRIBE", "news")
    do(primary.client, *(("SET", f"k{i}", "v" * 100_000) for i in range(50)))
    eventually(lambda: primary.client("PUBLISH", "news", "x" * 200_000) == 0, "it was not closed")
    agree(primary, *group.others(primary))
