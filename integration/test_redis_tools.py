"""Redis's own command-line tools work unchanged."""

import csv
import os
import subprocess

import pexpect
import pytest

from integration.harness import programs
from integration.harness.client import encode
from integration.harness.talk import do, expect
from integration.harness.waiting import PATIENCE


def run(program, server, *arguments, stdin=b""):
    command = [programs.redis(program), "-h", "127.0.0.1", "-p", str(server.port), *arguments]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


@pytest.fixture
def terminal(lab, tmp_path):
    def start(server, *arguments):
        cli = pexpect.spawn(
            programs.redis("redis-cli"),
            ["-h", "127.0.0.1", "-p", str(server.port), *arguments],
            env=os.environ | {"TERM": "xterm", "HOME": str(tmp_path)},
            timeout=PATIENCE,
            encoding="utf-8",
        )
        lab.callback(cli.close, force=True)
        return cli

    return start


def await_prompt(cli, prompt):
    """The line editor asks where the cursor is before it draws a prompt."""
    while cli.expect_exact(["\x1b[6n", prompt]) == 0:
        cli.send("\x1b[1;200R")


def test_interactive_session(lab, terminal):
    server = lab.server()
    cli = terminal(server)
    for prompt, typed, shown in (
        (">", 'set greeting "hello there" ex 100', "OK"),
        (">", "get greeting", '\n"hello there"'),
        (">", "incr greeting", "(error) ERR value is not an integer"),
        (">", "help getdel", "summary:"),
        (">", "select 1", "OK"),
        ("[1]>", "get greeting", "(nil)"),
    ):
        await_prompt(cli, f"{server.port}{prompt}")
        cli.send(typed + "\r")
        cli.expect_exact(shown)
    await_prompt(cli, "[1]>")
    cli.send("quit\r")
    cli.expect(pexpect.EOF)
    assert cli.wait() == 0


def test_stat_shows_keys_memory_and_clients(lab, terminal):
    server = lab.server()
    do(server.client, "MSET a 1 b 2", "SELECT 3", "SET c 3")
    terminal(server, "--stat", "-i", "0.05").expect(r"\n3 +[\d.]+[BKMG] +2 +0 +\d+ \(\+\d+\)")


def test_scan_lists_every_matching_key(lab):
    server = lab.server()
    keys = {f"user:{i}" for i in range(3000)}
    do(server.client, "SET other v", *(f"SET {key} v" for key in keys))
    assert set(run("redis-cli", server, "--scan").split()) == keys | {"other"}
    assert set(run("redis-cli", server, "--scan", "--pattern", "user:*").split()) == keys


@pytest.mark.quick
def test_pipe_loads_resp_and_inline_commands(lab):
    server = lab.server()
    requests = b"".join(encode("SET", i, i) + b"INCR total\r\n" for i in range(10_000))
    assert "errors: 0, replies: 20000" in run("redis-cli", server, "--pipe", stdin=requests)
    expect(server.client, ("DBSIZE", 10_001), ("GET total", b"10000"))


@pytest.mark.parametrize("option", ["--bigkeys", "--memkeys"])
def test_the_biggest_key_of_each_type_is_found(lab, option):
    server = lab.server()
    for size, count in (("small", 1), ("big", 300)):
        do(
            server.client,
            ("SET", f"{size}-string", "x" * count),
            ("RPUSH", f"{size}-list", *range(count)),
            ("SADD", f"{size}-set", *range(count)),
            ("HSET", f"{size}-hash", *range(2 * count)),
            ("ZADD", f"{size}-zset", *range(2 * count)),
        )
    summary = run("redis-cli", server, option).split("summary")[1]
    assert "Sampled 10 keys" in summary
    assert "small-" not in summary
    for kind in ("string", "list", "set", "hash", "zset"):
        assert f"big-{kind}" in summary


def test_hotkeys_ranks_the_most_read_key_first(lab):
    server = lab.server("--maxmemory-policy", "allkeys-lfu")
    do(server.client, *(f"SET cold:{i} v" for i in range(50)), "SET busy v", *["GET busy"] * 2000)
    summary = run("redis-cli", server, "--hotkeys").split("summary")[1]
    assert "busy" in next(line for line in summary.splitlines() if "hot key found" in line)


def test_redis_benchmark_runs_all_of_its_default_tests(lab):
    server = lab.server()
    rows = csv.DictReader(run("redis-benchmark", server, "-n", "100", "--csv").splitlines())
    assert [row["test"] for row in rows][-1] == "XADD"
    assert server.client("XLEN", "mystream") >= 100


@pytest.mark.quick
@pytest.mark.parametrize("depth", ["1", "16"])
def test_redis_benchmark_runs_without_a_warning(lab, depth):
    server = lab.server()
    options = ("-t", "ping,set,get,incr,mset", "-n", "1600", "-c", "10", "-P", depth, "--csv")
    rows = csv.DictReader(run("redis-benchmark", server, *options).splitlines())
    tests = ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"]
    assert [row["test"] for row in rows] == tests
    assert int(server.client("GET", "counter:__rand_int__")) >= 1600
