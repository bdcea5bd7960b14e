"""mayfly works once it is installed, from its Debian package or from a clone."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from integration.harness import programs, skips
from integration.harness.client import Client
from integration.harness.containers import docker, output
from integration.harness.waiting import PATIENCE, eventually

pytestmark = [pytest.mark.containers, pytest.mark.timeout(1800)]

# Asks the server on a port for one line, with nothing but bash.
ASK = 'exec 3<>/dev/tcp/127.0.0.1/$0 && echo "$1" >&3 && head -n 1 <&3 || true'


@pytest.fixture
def clone(tmp_path_factory):
    """Of the last commit, built."""
    folder = tmp_path_factory.mktemp("clone") / "mayfly"
    output("git", "clone", programs.TOP.as_uri(), folder)
    output(folder / "scripts/build")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def container(base_image):
    name = docker("run", "--detach", "--init", base_image, "sleep", 1800)
    yield name
    docker("rm", "--force", name)


def test_the_package_works_in_a_clean_container(container):
    def shell(script, *words):
        return docker("exec", container, "bash", "-ec", script, *words)

    def ask(port, line):
        return shell(ASK, port, line)

    output(programs.TOP / "scripts/package")
    package = max((programs.TOP / "build/package").glob("*.deb"), key=os.path.getmtime)
    docker("cp", package, f"{container}:/mayfly.deb")
    install = "apt-get -qq install --reinstall --no-install-recommends /mayfly.deb"
    shell(f"apt-get -qq update; {install}")

    # As the unit starts it. Only what the package set up lets that user write anywhere.
    unit = shell("sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/mayfly.service")
    docker("exec", "--detach", "--user", "mayfly", container, *unit.split())
    eventually(lambda: ask(6379, "SET k v") == "+OK", "the packaged settings did not start a node")
    for line in ("SAVE", "CONFIG SET maxmemory 1234567", "CONFIG REWRITE"):
        assert ask(6379, line) == "+OK"
    assert shell("stat -c '%U %a' /etc/mayfly/mayfly.conf") == "mayfly 640"
    ask(6379, "SHUTDOWN")
    eventually(lambda: ask(6379, "PING") == "", "the node did not stop")

    docker("exec", "--detach", "--user", "nobody", container, "mayflyctl", "up")
    eventually(
        lambda: "+OK" in [ask(port, "SET k v") for port in (6379, 6380, 6381)],
        "mayflyctl up gave no primary",
        60,
    )

    completes = ". $0; COMP_WORDS=(mayflyctl stat) COMP_CWORD=1; _mayflyctl; echo $COMPREPLY"
    assert shell(completes, "/usr/share/bash-completion/completions/mayflyctl") == "status"

    shell(f"{install}; grep -x 'maxmemory 1234567' /etc/mayfly/mayfly.conf")
    shell("dpkg --purge mayfly; test ! -e /etc/mayfly; test -s /var/lib/mayfly/dump.rdb")


@skips.by_design("MAYFLY_CLONE" not in os.environ, "it builds anew: set MAYFLY_CLONE=1")
def test_an_install_from_a_clone_needs_nothing_from_it(clone, tmp_path):
    output("cmake", "--install", clone / "build/release", "--prefix", tmp_path)
    away = clone.rename(clone.with_name("away"))
    command = [tmp_path / "bin/mayflyctl", "up", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd="/", env={}, stdout=subprocess.PIPE) as up:
        try:
            port = int(json.loads(up.stdout.readline())["primary"].rsplit(":", 1)[1])
            with Client(port, PATIENCE) as client:
                assert client("SET", "k", "v") == "OK"
                assert client("WAIT", 2, 0) == 2
        finally:
            up.send_signal(signal.SIGINT)
            away.rename(clone)
    assert up.returncode == 0
