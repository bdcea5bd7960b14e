"""Reading the configuration, refusing a bad one, and stopping cleanly."""

import signal

import pytest

from integration.harness.refusals import refusal
from integration.harness.waiting import PATIENCE, eventually

pytestmark = pytest.mark.quick


def test_flags_override_the_file_and_its_includes(lab, tmp_path):
    included, main = tmp_path / "with space.conf", tmp_path / "mayfly.conf"
    included.write_text("maxmemory 4gb\nhz 20\n")
    main.write_text(f'hz 15\ninclude "{included}"\nmaxmemory-samples 7\n')
    server = lab.server("--maxmemory-samples", 9, config=main)
    values = [server.setting(name) for name in ("maxmemory", "hz", "maxmemory-samples")]
    assert values == [str(4 << 30), "20", "9"]


def test_a_file_saved_on_windows_reads_like_a_clean_one(lab, tmp_path):
    config = tmp_path / "mayfly.conf"
    config.write_bytes(b"\xef\xbb\xbfMaxMemory 1MB\r\n\r\n # A note\r\n\thz  20 ")
    server = lab.server(config=config)
    assert [server.setting("maxmemory"), server.setting("hz")] == [str(1 << 20), "20"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("maxmemroy 1mb", ["maxmemroy", "maxmemory"]),
        ("maxmemory lots", ["maxmemory", "lots"]),
        ("maxmemory-policy lru", ["maxmemory-policy", "allkeys-lru"]),
        ("port 70000", ["port", "65535"]),
        ("maxclients", ["maxclients"]),
        ('dbfilename "open', ["quot"]),
        ("include absent.conf", ["absent.conf"]),
        ("include bad.conf", ["include"]),
    ],
)
def test_a_bad_line_is_named_with_its_file_and_number(tmp_path, line, named):
    (tmp_path / "bad.conf").write_text(f"# A note\nhz 10\n{line}\n")
    message = refusal(tmp_path, "bad.conf")
    for part in ("bad.conf, line 3", *named):
        assert part in message


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--maxmemory-polcy", "allkeys-lru"], "maxmemory-policy"),
        (["--replicaof", "127.0.0.1"], "replicaof"),
        (["--dir", "absent/folder"], "absent/folder"),
        (["absent.conf"], "absent.conf"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, arguments, named):
    assert named in refusal(tmp_path, *arguments)


def test_a_port_in_use_is_named(lab, tmp_path):
    port = lab.server().port
    message = refusal(tmp_path, "--port", port)
    assert str(port) in message
    assert "in use" in message


@pytest.mark.parametrize("how", ["SIGTERM", "SIGINT", "SHUTDOWN", "SHUTDOWN NOSAVE"])
def test_stops_cleanly_with_clients_and_a_replica_attached(lab, how):
    primary, replica = lab.pair()
    blocked = lab.connect(primary)
    blocked.send("BLPOP", "queue", 0)
    primary.await_blocked_clients(1)
    primary.client("SET", "last", "word")
    for server in (primary, replica):
        if how.startswith("SIG"):
            server.process.send_signal(signal.Signals[how])
        else:
            server.client.send(*how.split())
        assert server.process.wait(PATIENCE) == 0
        assert server.client.input.read() == b""
        if server is primary:
            eventually(lambda: replica.client("GET", "last"), "the last write was not passed on")
