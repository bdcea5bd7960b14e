"""`mayflyctl simulate`, on traces that the tests make."""

import json
import random
import subprocess
from xml.etree import ElementTree

import pytest

from integration.harness import programs
from integration.harness.ctl import Exit


def run(text, *flags):
    words = [programs.CTL, "simulate", "-", *map(str, flags)]
    return subprocess.run(words, input=text.encode(), capture_output=True, check=False)


def simulate(text, *flags):
    done = run(text, "--json", *flags)
    assert done.returncode == 0, done
    return json.loads(done.stdout)


def miss_ratios(report, policy="exact-lru"):
    return [row["miss_ratio"] for row in report["results"] if row["policy"] == policy]


@pytest.mark.quick
def test_a_loop_defeats_lru_until_it_fits():
    trace = "".join(f"key{n % 1000}\n" for n in range(20_000))
    report = simulate(trace, "--memory", "1mb", "--memory", "128kb")
    assert (report["format"], report["reads"], report["keys"]) == ("keys", 20_000, 1000)
    assert miss_ratios(report) == [1, 0.05]
    small, large = miss_ratios(report, "allkeys-adaptive")
    assert small < 0.9 and large == 0.05


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    assert simulate("\ufeffa\r\n\r\nb \r\na\r\nb") == simulate("a\nb\na\nb\n")


def test_twitter_traces_have_ttls_deletes_and_commas_in_keys():
    trace = """0,a,b,3,0,1,get,0
        0,a,b,3,50,1,set,10
        5,a,b,3,50,1,get,0
        11,a,b,3,50,1,gets,0
        11,c,1,9,1,add,0
        12,c,1,0,1,delete,0
        12,c,1,0,1,get,0
    """
    report = simulate(trace)
    assert (report["format"], report["reads"], report["keys"]) == ("twitter", 4, 2)
    assert miss_ratios(report) == [0.75]


ROWS = [(n, f"item:{n % 3}", 6, 100, 1, "get" if n % 7 else "set", 0) for n in range(30)]
HEADER = ("Time", "Key", "Key size", "Value size (bytes)", "client_id", "Operation", "TTL")


def table(rows, separator=",", form="{}", end="\n"):
    return "".join(separator.join(map(form.format, row)) + end for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        table([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
        table([["2027 cache trace"], [], *ROWS], "\t", end="\r"),
        table([["Our trace", ""], HEADER, [""] * 7, *ROWS], ";", '"{}"', ";\r\n"),
        table([row[::-1] for row in (HEADER, *ROWS)], " | "),
        table([["Keys (Monday)"], HEADER, *ROWS]),
        table([["Keys (Monday)"], *ROWS]),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    assert simulate(text, "--memory", "64kb") == simulate(table(ROWS), "--memory", "64kb")


@pytest.mark.parametrize("text", ['Keys of May\nkey\n"a"\nb\na\n', "host,key\nx,a\ny,b\nz,a\n"])
def test_a_column_of_keys_is_found_by_its_header(text):
    assert simulate(text) == simulate("a\nb\na\n")


def test_a_spreadsheet_error_is_not_taken_for_a_comment():
    assert simulate("time,key\n# Monday\n1,a\n")["reads"] == 1
    assert b"line 2: the time '#N/A'" in run("time,key\n#N/A,a\n1,a\n").stderr


def test_a_key_may_end_with_the_separator():
    assert simulate("key,op\na,,get\na,get\na,,get\n")["keys"] == 2


def test_rows_that_were_taken_for_keys_get_a_warning():
    rows = [(n, n % 3) for n in range(200)]
    assert b"a key of its own" in run(table(rows, " ")).stderr
    assert b"a key of its own" not in run(table([("time", "key"), *rows])).stderr


def test_it_reads_what_a_real_monitor_prints(lab):
    server = lab.server()
    monitor = lab.connect(server)
    monitor("MONITOR")
    odd = b'a "b" ] \xff\n'
    commands = [("SET", odd, 1, "EX", 100), ("MGET", odd, "b"), ("PING",), ("SELECT", 1)]
    commands += [("GET", odd), ("HSET", "h", "f", "v"), ("HGET", "h", "f")]
    for command in commands:
        server.client(*command)
    lines = [monitor.read_frame().body.decode() for _ in commands]
    report = simulate("\n".join(["OK", *lines, lines[0][:-9]]))
    assert (report["format"], report["reads"], report["keys"]) == ("monitor", 4, 4)
    assert miss_ratios(report) == [0.5]


def test_it_prints_a_table_and_a_plot_and_draws_an_svg(tmp_path):
    rng = random.Random(1)
    trace, svg = tmp_path / "<a&b>.txt", tmp_path / "plot.svg"
    trace.write_text("".join(f"{int(5000 * rng.random() ** 3)}\n" for _ in range(20_000)))
    words = [programs.CTL, "simulate", trace, "--svg", svg, "--policy", "allkeys-LFU"]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "maxmemory" in text and "a: exact-lru  b: allkeys-lfu" in text
    labels = [element.text for element in ElementTree.parse(svg).iter()]
    assert {"Miss ratio: <a&b>.txt", "allkeys-lfu"} <= set(labels)


def test_it_says_when_it_stops_at_the_limit():
    report = simulate("a\nb\nc\n", "--limit", 2)
    assert (report["requests"], report["cut_short"]) == (2, True)


@pytest.mark.parametrize(
    ("trace", "flags", "code", "cause"),
    [
        ("", [], Exit.FAILED, "no reads"),
        ("0,a,1,5,1,get,0\n0,a,1,5,1,fetch,0\n", [], Exit.FAILED, "line 2"),
        ("0,a,1,5,1,fetch,0\n0,a,1,5,1,get,0\n", [], Exit.FAILED, "line 1: the operation 'fetch'"),
        ("1;a\n2;b\n3;a\n", [], Exit.FAILED, "no header names one `key`"),
        ("time;key\n1,5;a\n", [], Exit.FAILED, "line 2: the time '1,5'"),
        ("a\n", ["--format", "monitor"], Exit.FAILED, "line 1"),
        ("7zXZ\0\0\n", [], Exit.FAILED, "compressed"),
        ("a\n", ["--policy", "best"], Exit.USAGE, "allkeys-adaptive"),
        ("a\n", ["--memory", "1000000gb"], Exit.USAGE, "--memory"),
        ("a\n", ["--set", "maxmemory=1mb"], Exit.USAGE, "--memory"),
        ("a\n", ["--svg", "/nonexistent/plot.svg"], Exit.FAILED, "cannot write"),
    ],
)
def test_bad_input_names_its_cause(trace, flags, code, cause):
    done = run(trace, *flags)
    assert done.returncode == code and cause in done.stderr.decode()
