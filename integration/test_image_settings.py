"""Where a node's settings come from in the image and the package. None of this needs Docker."""

import os
import subprocess

import pytest

from integration.harness import programs
from integration.harness.defaults import as_config_get, documented_defaults, server_defaults

SCRIPTS = programs.TOP / "deploy/docker"


@pytest.fixture
def conf(tmp_path):
    file = tmp_path / "mayfly.conf"
    file.write_text("bind 0.0.0.0\n")
    return file


def start(conf, **variables):
    """What the image does to the file as it starts. Returns what it says."""
    environment = {"PATH": f"{SCRIPTS}:{os.defpath}"} | variables
    command = [SCRIPTS / "apply-variables", conf]
    return subprocess.check_output(command, env=environment, text=True, stderr=subprocess.STDOUT)


def test_the_latest_change_to_a_setting_wins_and_is_told(conf):
    assert start(conf, MAYFLY_POLICY="noeviction", MAYFLY_MAXMEMORY="1gb") == ""
    assert start(conf, MAYFLY_POLICY="noeviction", MAYFLY_MAXMEMORY="1gb") == ""
    conf.write_text(conf.read_text().replace("1gb", "2147483648"))
    assert start(conf) == ""
    said = start(conf, MAYFLY_POLICY="allkeys-lru", MAYFLY_MAXMEMORY="1gb")
    assert "Keeping 'maxmemory 2147483648'" in said
    assert "replaces 'maxmemory-policy noeviction'" in said
    assert conf.read_text() == "bind 0.0.0.0\nmaxmemory 2147483648\nmaxmemory-policy allkeys-lru\n"
    assert "replaces 'maxmemory 2147483648'" in start(conf, MAYFLY_MAXMEMORY="3gb")
    assert conf.read_text() == "bind 0.0.0.0\nmaxmemory-policy allkeys-lru\nmaxmemory 3gb\n"


def test_a_file_that_no_variable_has_touched_takes_them_all(conf):
    conf.write_bytes(b"  MaxMemory 5\r\nmasteruser node\r\nmasterauth its-own")
    assert "replaces '  MaxMemory 5'" in start(conf, MAYFLY_MAXMEMORY="1gb", MAYFLY_PASSWORD="ab")
    lines = ["masteruser node", "masterauth its-own", "maxmemory 1gb", r'requirepass "\x61\x62"']
    assert conf.read_text().splitlines() == lines


def test_a_rotated_password_stands_but_a_file_is_never_left_with_none(conf):
    start(conf, MAYFLY_PASSWORD="first")
    first = conf.read_text()
    conf.write_text(rotated := "requirepass second\nmasterauth second\n")
    said = start(conf, MAYFLY_PASSWORD="first")
    assert "Keeping" in said
    assert "first" not in said
    assert "second" not in said
    assert conf.read_text() == rotated
    conf.write_text("bind 0.0.0.0\n")
    start(conf, MAYFLY_PASSWORD="first")
    assert conf.read_text() == first


@pytest.mark.parametrize(
    "line",
    [
        "  requirepass old",
        "\ufeffrequirepass old",
        "'requirepass' old",
        "\tuser default on >old",
        "user  default on >old",
        'USER\t"default" on >old',
    ],
)
def test_a_password_is_replaced_however_its_line_was_typed(conf, line):
    conf.write_text(f"{line}\r\nuser default-2 on\n")
    assert "replaces" in start(conf, MAYFLY_PASSWORD="")
    assert conf.read_text() == "user default-2 on\n"


def test_a_variable_cannot_add_a_line(conf):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        start(conf, MAYFLY_POLICY="noeviction\nport 0")
    assert "MAYFLY_POLICY" in failure.value.output
    assert conf.read_text() == "bind 0.0.0.0\n"


def test_the_table_has_the_defaults_of_the_server_and_the_package():
    defaults = server_defaults()
    assert documented_defaults("Server").items() <= defaults.items()
    lines = (programs.TOP / "deploy/package/mayfly.conf").read_text().splitlines()
    given = (line.split(" ", 1) for line in lines if line and not line.startswith("#"))
    packaged = defaults | {name: as_config_get(value) for name, value in given}
    assert defaults | documented_defaults("Package") == packaged


def test_a_flag_that_overrides_the_file_is_logged(lab, conf):
    conf.write_text("maxmemory 1mb\ntimeout 5\nmasterauth one\n")
    server = lab.server("--maxmemory", "2mb", "--timeout", 5, "--masterauth", "two", config=conf)
    notices = [line.split("The flag ")[1] for line in server.log().splitlines() if "flag" in line]
    assert notices == [
        f"--masterauth overrides {conf}, line 3",
        f"--maxmemory overrides {conf}, line 1: it is '2097152', not '1048576'",
    ]
