"""SLOWLOG, LATENCY, MONITOR, MEMORY STATS and SURVEY, and INFO's statistics of commands."""

import re
import time

import pytest

from integration.harness.client import ReplyError
from integration.harness.talk import do, pairs
from integration.harness.waiting import eventually


def stat(client, section, name):
    parts = (part.split("=") for part in client.info(section)[name].split(","))
    return {part: float(value) for part, value in parts}


def fails(client, *words):
    with pytest.raises(ReplyError):
        client(*words)


def run_a_slow_command(client):
    client("MSET", "a", "ab" * 1500, "b", "ba" * 1500)
    client("LCS", "a", "b", "LEN")


def test_calls_failures_and_refusals_are_counted(lab):
    client = lab.server().client
    client("CONFIG", "RESETSTAT")
    client("SET", "k", "v")
    fails(client, "INCR", "k")
    fails(client, "LPUSH", "k", "v")
    fails(client, "GET")
    fails(client, "NOSUCH")
    for words in (["MULTI"], ["INCR", "k"], ["INCR", "n"], ["EXEC"]):
        client(*words)

    def counts(command):
        found = stat(client, "commandstats", f"cmdstat_{command}")
        return found["calls"], found["failed_calls"], found["rejected_calls"]

    assert counts("incr") == (3, 2, 0)
    assert counts("get") == (0, 0, 1)
    assert counts("exec") == (1, 0, 0)
    assert counts("config|resetstat") == (1, 0, 0)
    errors = {"errorstat_ERR": "count=4", "errorstat_WRONGTYPE": "count=1"}
    assert client.info("errorstats") == errors
    assert client.info("stats")["total_error_replies"] == "5"
    client("CONFIG", "RESETSTAT")
    assert client.info("errorstats") == {}
    assert "cmdstat_incr" not in client.info("commandstats")


def test_a_blocked_command_counts_once(lab):
    server = lab.server()
    waiter = lab.connect(server)
    waiter.send("BLPOP", "queue", 0)
    server.await_blocked_clients(1)
    server.client("RPUSH", "queue", "x")
    assert waiter.read() == [b"queue", b"x"]
    assert stat(server.client, "commandstats", "cmdstat_blpop")["calls"] == 1


@pytest.mark.quick
def test_the_slow_log_keeps_the_latest_commands_shortened(lab):
    client = lab.server("--slowlog-log-slower-than", 0, "--slowlog-max-len", 3).client
    client("CLIENT", "SETNAME", "me")
    client("SET", "k", "v" * 130)
    client("SADD", "s", *range(40))
    newest, older, _ = client("SLOWLOG", "GET", -1)
    assert newest[0] == older[0] + 1
    assert abs(newest[1] - time.time()) < 60
    assert newest[3][30:] == [b"28", b"... (11 more arguments)"]
    assert older[3] == [b"SET", b"k", b"v" * 128 + b"... (2 more bytes)"]
    assert older[4:] == [b"127.0.0.1:%d" % client.socket.getsockname()[1], b"me"]
    assert len(client("SLOWLOG", "GET", 1)) == 1
    fails(client, "SLOWLOG", "GET", -2)
    client("CONFIG", "SET", "slowlog-log-slower-than", -1)
    assert client("SLOWLOG", "LEN") == 3
    client("SLOWLOG", "RESET")
    assert client("SLOWLOG", "LEN") == 0


def test_a_slow_command_is_timed_in_microseconds_everywhere(lab):
    client = lab.server("--slowlog-log-slower-than", 1000, "--latency-monitor-threshold", 1).client
    began = time.monotonic()
    run_a_slow_command(client)
    round_trip = (time.monotonic() - began) * 1e6
    [logged] = [record[2] for record in client("SLOWLOG", "GET") if record[3][0] == b"LCS"]
    assert 1000 <= logged <= 2 * round_trip
    assert abs(stat(client, "commandstats", "cmdstat_lcs")["usec"] - logged) <= 1
    percentiles = stat(client, "latencystats", "latency_percentiles_usec_lcs")
    assert list(percentiles) == ["p50", "p99", "p99.9"]
    assert logged <= percentiles["p50"] <= logged * 1.07
    histogram = [b"calls", 1, b"histogram_usec", [1 << logged.bit_length(), 1]]
    assert client("LATENCY", "HISTOGRAM", "LCS", "nosuch") == [b"lcs", histogram]

    client("CONFIG", "SET", "latency-monitor-threshold", 0, "latency-tracking", "no")
    [longest] = [event[3] for event in client("LATENCY", "LATEST") if event[0] == b"command"]
    assert longest >= logged // 1000
    assert max(length for _, length in client("LATENCY", "HISTORY", "command")) == longest
    assert client("LATENCY", "RESET", "command", "nosuch") == 1
    assert client("LATENCY", "HISTORY", "command") == []
    assert client("LATENCY", "HISTOGRAM") == []


@pytest.mark.quick
def test_monitor_shows_commands_in_order_and_quoted(lab):
    server = lab.server()
    monitor, client = lab.connect(server), server.client
    assert monitor("MONITOR") == "OK"
    client("SELECT", 2)
    monitor.read()
    for words in (["MULTI"], ["SET", "k", b'a"\r\n\xff'], ["EXEC"], ["SLOWLOG", "LEN"], ["PING"]):
        client(*words)
    lines = [re.fullmatch(r"\d+\.\d{6} \[2 127.0.0.1:\d+\] (.*)", monitor.read()) for _ in range(4)]
    shown = [line[1] for line in lines]
    assert shown == ['"MULTI"', r'"SET" "k" "a\"\r\n\xff"', '"EXEC"', '"PING"']
    assert monitor("RESET") == "RESET"
    client("PING")
    assert monitor("ECHO", "next") == b"next"


def test_a_scripts_steps_are_shown_and_timed_as_their_own(lab):
    server = lab.server("--slowlog-log-slower-than", 0)
    monitor, client = lab.connect(server), server.client
    monitor("MONITOR")
    script = "redis.call('set','k','v') for i=1,2e7 do end return redis.call('incr','k')"
    fails(client, "EVAL", script, 0)
    lines = [monitor.read() for _ in range(3)]
    assert re.search(r'127.0.0.1:\d+\] "EVAL"', lines[0])
    assert lines[2].endswith('[0 lua] "incr" "k"')
    times = {record[3][0]: record[2] for record in client("SLOWLOG", "GET")}
    assert times[b"incr"] < times[b"EVAL"] / 2
    assert client.info("errorstats") == {"errorstat_ERR": "count=1"}


def test_a_monitor_that_does_not_read_is_closed(lab):
    server = lab.server("--client-output-buffer-limit", "pubsub 1mb 0 0")
    lab.connect(server)("MONITOR")

    def closed():
        server.client("SET", "k", "v" * 200_000)
        return server.stat("stats", "client_output_buffer_limit_disconnections") == 1

    eventually(closed, "the monitor stayed")


def test_no_secret_is_shown(lab):
    server = lab.server("--slowlog-log-slower-than", 0)
    monitor, client = lab.connect(server), server.client
    monitor("MONITOR")
    for line in (
        "AUTH hunter2",
        "AUTH someone hunter2",
        "HELLO 2 SETNAME shown AUTH someone hunter2",
        "HELLO 2 AUHT someone hunter2",
        "HELLO hunter2",
        "CONFIG SET maxclients 77 masterauth hunter2",
        "CONFIG SET requirepas hunter2",
        "ACL SETUSER someone >hunter2",
        "ECHO last",
    ):
        client.send(*line.split())
        client.read_frame()
    shown = "\n".join(iter(lambda: monitor.read().split("] ")[1], '"ECHO" "last"'))
    logged = [b" ".join(record[3]) for record in client("SLOWLOG", "GET", -1)]
    assert "hunter2" not in shown + str(logged)
    assert '"HELLO" "2" "SETNAME" "shown" "AUTH" "(redacted)" "(redacted)"' in shown
    assert b"CONFIG SET maxclients 77 masterauth (redacted)" in logged


def test_memory_stats_agree_with_info(lab):
    server = lab.server()
    server.client("MSET", "a", "x" * 5000, "b", "y")
    stats = pairs(server.client("MEMORY", "STATS"))
    assert stats["keys.count"] == 2
    assert stats["dataset.bytes"] + stats["overhead.total"] == server.used_memory()
    assert pairs(stats["db.0"])["overhead.hashtable.main"] > 0


def test_the_survey_finds_large_keys_hot_keys_and_a_wave_of_expiry(lab):
    client = lab.server().client
    do(client, *(("SET", f"k{i}", "v", "EX", 600 if i < 3000 else i) for i in range(5000)))
    client("RPUSH", "long", *range(5000))
    survey = {}

    def surveyed():
        for key in ("k1", "k1", "k2"):
            client("GET", key)
        survey.update(pairs(client("MEMORY", "SURVEY")))
        return survey["coverage"] == b"1" and len(survey["hottest"]) == 2

    eventually(surveyed, "the survey did not end")
    largest = pairs(survey["largest"][0])
    assert (largest["key"], largest["type"], largest["length"]) == (b"long", b"list", 5000)
    assert largest["bytes"] == client("MEMORY", "USAGE", "long")
    assert [pairs(key)["key"] for key in survey["hottest"]] == [b"k1", b"k2"]
    assert survey["wave-keys"] == 3000
    assert 570 < survey["wave-starts-in-seconds"] <= 600
