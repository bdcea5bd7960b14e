"""mayflyctl's command line, and how it reaches a node or fails to."""

import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from integration.harness import programs
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.server import reserved_port
from integration.harness.talk import do
from integration.harness.waiting import PATIENCE, eventually

SNAPSHOT = (programs.TOP / "tests/fixtures/rdb/mayfly-0.1.rdb").read_bytes()
MARK = b"0123456789" * 4


@contextmanager
def scripted_node(*replies, hang_up=True, info=None):
    """The address of a server that answers each request with the next reply.

    With `info`, an earlier connection gets just that reply.
    """

    def serve(listener):
        if info is not None:
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(info)
        with listener.accept()[0] as connection:
            for reply in replies:
                connection.recv(4096)
                connection.sendall(reply)
            while not hang_up and connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE)
        served = pool.submit(serve, listener)
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        served.result()


def test_every_command_has_help_with_examples():
    names = re.findall(r"^  (\w+(?: [a-z]+)?)  +[A-Z]", ctl("--help"), re.MULTILINE)
    assert {"up", "restore", "aof export"} <= set(names)
    for name in names:
        text = ctl(*name.split(), "--help", env={"MAYFLY_PASSWORD": "hunter2"})
        assert f"mayflyctl {name}" in text.partition("Examples:")[2]
        assert "hunter2" not in text


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "name a command"),
        ("aof", "is not a command"),
        ("inspect", "FILE is required"),
        ("inspect a --kes x", "--kes"),
        ("inspect a --top 0", "from 1 to 10000"),
        ("snapshot nowhere a", "is not HOST:PORT"),
        ("snapshot http://127.0.0.1 a", "redis://"),
        ("diff 127.0.0.1:99999 a", "from 1 to 65535"),
        ("restore a 127.0.0.1:1 --merge --replace", "not both"),
        ("status --timeout soon", "seconds"),
    ],
)
def test_wrong_usage(words, complaint):
    assert complaint in ctl(*words.split(), code=Exit.USAGE)


@pytest.mark.parametrize(
    ("line", "offered"),
    [("snap", "snapshot"), ("aof e", "export"), ("restore a b --reb", "--rebase-ttl")],
)
def test_completion(line, offered):
    script = f"""{ctl("completion", "bash")}
        COMP_WORDS=(mayflyctl {line}) COMP_CWORD={len(line.split())}
        _mayflyctl && echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_files_that_cannot_be_used(lab, tmp_path):
    assert "No such file" in ctl("inspect", tmp_path / "none", code=Exit.FAILED)
    assert "not a regular file" in ctl("inspect", tmp_path, code=Exit.FAILED)
    node = lab.server()
    assert "not a regular file" in ctl("snapshot", node, tmp_path, code=Exit.FAILED)
    assert "No such file" in ctl("snapshot", node, tmp_path / "none/a.rdb", code=Exit.FAILED)


def test_a_node_that_is_down_silent_or_no_cache(lab):
    with reserved_port() as port:
        failure = ctl_json("status", f"127.0.0.1:{port}", code=Exit.FAILED)
        assert failure == {"error": f"127.0.0.1:{port}: cannot connect: Connection refused"}
    node = lab.server()
    with node.held():
        assert "no answer in 200ms" in ctl("status", node, "--timeout", 0.2, code=Exit.FAILED)
    with scripted_node(b"HTTP/1.1 400 \x1b[2J\r\n") as address:
        assert r"\x1b[2J' is not a RESP reply" in ctl("status", address, code=Exit.FAILED)


@pytest.mark.parametrize(
    ("reply", "code", "complaint"),
    [
        (b"-ERR not now\r\n", Exit.FAILED, "not now"),
        (b"$%d\r\n%b" % (len(SNAPSHOT), SNAPSHOT[:50]), Exit.FAILED, "at byte 50"),
        (b"\n\n$EOF:%b\r\n%b%b" % (MARK, SNAPSHOT[:50], MARK), Exit.DAMAGED, "at byte 50"),
    ],
    ids=["refused", "cut off", "truncated"],
)
def test_a_failed_snapshot_leaves_the_old_file(tmp_path, reply, code, complaint):
    file = tmp_path / "backup.rdb"
    file.write_bytes(b"old")
    with scripted_node(b"+OK\r\n", b"+OK\r\n", reply, info=b"-NOPERM no INFO\r\n") as address:
        assert complaint in ctl("snapshot", address, file, code=code)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_interrupted_snapshot_leaves_nothing(tmp_path):
    with scripted_node(hang_up=False, info=b"$0\r\n\r\n") as address:
        words = command("snapshot", address, tmp_path / "a.rdb", "--timeout", 600)
        with subprocess.Popen(words) as process:
            try:
                eventually(lambda: any(tmp_path.iterdir()), "no file was begun")
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == Exit.INTERRUPTED
            finally:
                process.kill()
    assert not any(tmp_path.iterdir())


def test_credentials_by_flag_url_and_environment(lab):
    node = lab.server()
    do(node.client, "ACL SETUSER ops on >p@ss/1 +@all ~* &*", "CONFIG SET requirepass hunter2")
    address = node.address
    assert "MAYFLY_PASSWORD" in ctl("status", node, code=Exit.FAILED)
    refused = ctl("status", f"redis://:hunter3@{address}", code=Exit.FAILED)
    assert "WRONGPASS" in refused
    assert "hunter3" not in refused
    ctl("status", node, "--password", "hunter2")
    ctl("status", node, "--user", "ops", "--password", "p@ss/1")
    ctl("status", node, env={"MAYFLY_USER": "ops", "MAYFLY_PASSWORD": "p@ss/1"})
    ctl("status", f"redis://ops:p%40ss%2F1@{address}/0", env={"MAYFLY_PASSWORD": "other"})


def test_tls_checks_the_certificate_and_its_name(lab, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "subjectAltName=IP:127.0.0.1,DNS:cache.test"
    subprocess.run([*request.split(), "-addext", names, "-out", cert, "-keyout", key], check=True)
    port = lab.reserve_port()
    files = ("--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
    node = lab.server("--tls-port", port, *files)
    node.client("SET", "a", 1)
    url, identity = f"rediss://127.0.0.1:{port}", ("--cert", cert, "--key", key)
    assert ctl_json("snapshot", url, tmp_path / "a.rdb", "--cacert", cert, *identity)["keys"] == 1
    ctl("status", f"127.0.0.1:{port}", "--cacert", cert, "--sni", "cache.test", *identity)
    for options, complaint in (
        (identity, "self-signed"),
        (("--cacert", cert, "--sni", "other.test", *identity), "hostname mismatch"),
        (("--cacert", tmp_path / "none"), "none for TLS"),
        (("--cacert", cert), f"127.0.0.1:{port}: "),
    ):
        assert complaint in ctl("status", url, *options, code=Exit.FAILED)
