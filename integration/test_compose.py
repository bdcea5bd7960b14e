"""The image and both compose files, for real.

The image is compiled from source unless MAYFLY_PREBUILT is build/release/bin.
"""

import json
import secrets
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
import redis

from integration.harness import programs
from integration.harness.client import Client
from integration.harness.containers import Project, docker
from integration.harness.server import reserved_port
from integration.harness.waiting import eventually

pytestmark = [pytest.mark.containers, pytest.mark.timeout(2400)]  # The first one compiles.

PASSWORD = 'a "quoted" $word, it\'s #1 \\'
MEMBERS = ["mayfly-1", "mayfly-2", "mayfly-3"]
SENTINELS = ["sentinel-1", "sentinel-2", "sentinel-3"]
PATIENCE = 120


def await_health(project, *services):
    eventually(lambda: project.healthy(*services), "a container is unhealthy", PATIENCE, every=0.5)


def redis_cli(project, service, *words):
    """Runs in that service's container, as a client inside the network would."""
    inside = ("exec", f"--env=REDISCLI_AUTH={PASSWORD}", project.container(service))
    return docker(*inside, "redis-cli", *words).split()


@pytest.fixture(scope="module")
def group(base_image):
    with ExitStack() as stack:
        names = [f"MAYFLY_{kind}_{n}" for kind in ("PORT", "HTTP_PORT") for n in (1, 2, 3)]
        ports = {name: stack.enter_context(reserved_port()) for name in names}
        variables = {"MAYFLY_BASE": base_image, "MAYFLY_PASSWORD": PASSWORD, "MAYFLY_ACK": "quorum"}
        project = stack.enter_context(
            Project(programs.TOP / "docker-compose.yml", **ports, **variables)
        )
        project("up", "--build", "--detach")
        await_health(project)
        yield project


def host_address(group, service, port=6380):
    host, number = docker("port", group.container(service), port).split(":")
    return host, int(number)


@pytest.fixture
def cache(group):
    """redis-py on the host, which finds the primary for itself."""
    options = {"password": PASSWORD, "socket_timeout": 2, "socket_connect_timeout": 2}
    addresses = [host_address(group, service) for service in MEMBERS]
    sentinel = redis.Sentinel(addresses, sentinel_kwargs=options, **options)
    with sentinel.master_for("mayfly") as client:
        yield client


def store(cache, key):
    def stored():
        with suppress(redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError):
            return cache.set(key, key, ex=3600)
        return False

    eventually(stored, "redis-py found no primary", PATIENCE, every=0.05)
    return key.encode()


@contextmanager
def writing(cache):
    """Gives a list that grows by each key acknowledged, up to one stored after the block."""
    keys, stop = [], threading.Event()

    def write():
        while not stop.is_set():
            keys.append(store(cache, secrets.token_hex(8)))
            time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            yield keys
        finally:
            stop.set()
    writer.result()
    keys.append(store(cache, secrets.token_hex(8)))


def drill(group, name):
    command = [programs.CTL, "drill", name, "--compose", "--project", group.name, "--json"]
    command += ["--password", PASSWORD, "--max-downtime", "0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout)
    assert done.returncode == 0, json.dumps(report, indent=1)
    return report["drills"][0]["runs"][0]


def test_members_are_confined(group):
    for service in MEMBERS:
        [container] = json.loads(docker("inspect", group.container(service)))
        bindings = container["HostConfig"]["PortBindings"].values()
        assert {binding["HostIp"] for [binding] in bindings} == {"127.0.0.1"}
        assert docker("exec", container["Id"], "id", "-u") != "0"
        assert PASSWORD not in docker("top", container["Id"])
        maxmemory = int(redis_cli(group, service, "CONFIG", "GET", "maxmemory")[1])
        assert 0 < maxmemory <= container["HostConfig"]["Memory"] / 2
        with Client(host_address(group, service)[1]) as stranger:
            stranger.send("PING")
            assert stranger.read_frame().body.startswith(b"NOAUTH")
        host, port = host_address(group, service, 8080)
        with urllib.request.urlopen(f"http://{host}:{port}/healthz") as reply:
            assert reply.status == 200


def test_clients_inside_and_outside_find_the_same_primary(group, cache):
    host, port = redis_cli(group, "mayfly-3", "SENTINEL", "get-master-addr-by-name", "mayfly")
    script = "return redis.call('SET', KEYS[1], cjson.encode({bit.bor(1, 2)}))"
    assert redis_cli(group, "mayfly-3", "-h", host, "-p", port, "EVAL", script, 1, "k") == ["OK"]
    assert cache.get("k") == b"[3]"
    assert cache.connection_pool.get_master_address() == host_address(group, host)


@pytest.mark.parametrize("name", ["kill", "partition"])
def test_redis_py_writes_through_a_fault_and_loses_nothing(group, cache, name):
    with writing(cache) as keys:
        run = drill(group, name)
    assert run["lost_writes"] == 0
    assert cache.mget(keys) == keys
    assert sum("acknowledges writes" in event["event"] for event in run["timeline"]) >= 2


def test_a_restore_brings_back_what_redis_py_wrote(group, cache):
    keys = [store(cache, f"before-restore:{i}") for i in range(100)]
    drill(group, "restore")
    keys.append(store(cache, "after-restore"))
    assert cache.mget(keys) == keys


def test_data_outlives_down_and_up(group, cache):
    with writing(cache) as keys:
        keys.append(kept := store(cache, "before-down"))
        deadline = cache.pexpiretime(kept)
        group("down")
        group("up", "--detach")
        await_health(group)
    assert cache.mget(keys) == keys
    assert cache.pexpiretime(kept) == deadline


def test_stock_sentinel_replaces_a_killed_primary(base_image):
    file = programs.TOP / "deploy/docker-compose.sentinel.yml"
    with Project(file, MAYFLY_BASE=base_image, MAYFLY_PASSWORD=PASSWORD) as project:

        def sentinel(*words):
            return redis_cli(project, "sentinel-1", "-p", 26379, "SENTINEL", *words, "mayfly")

        def on_primary(*words):
            host = sentinel("get-master-addr-by-name")[0]
            return redis_cli(project, "sentinel-1", "-h", host, *words)

        def wait(condition, complaint):
            def holds():
                # redis-cli fails if its node is not listening yet, or Sentinel cuts it off.
                with suppress(RuntimeError):
                    return condition()
                return False

            eventually(holds, complaint, PATIENCE, every=0.5)

        def replicas_known(service):
            return redis_cli(project, service, "-p", 26379, "SENTINEL", "replicas", "mayfly")

        # The replicas come last, so that the Sentinels meet each other before they can fail over.
        project("build")
        project("up", "--detach", "mayfly-1", *SENTINELS)
        await_health(project, "mayfly-1")
        wait(lambda: sentinel("ckquorum")[:2] == ["OK", "3"], "the Sentinels did not meet")
        container = project.container("sentinel-1")
        _, *check = json.loads(docker("inspect", container))[0]["Config"]["Healthcheck"]["Test"]
        with pytest.raises(RuntimeError, match=r"knows 0 of the 2 replicas\nOK 3"):
            docker("exec", container, "sh", "-c", *check)

        project("up", "--detach")
        await_health(project)
        assert [replicas_known(service).count("runid") for service in SENTINELS] == [2, 2, 2]
        assert on_primary("SET", "k", "v") == ["OK"]
        for replica in MEMBERS[1:]:
            wait(lambda at=replica: redis_cli(project, at, "GET", "k") == ["v"], "no copy")

        first = sentinel("get-master-addr-by-name")
        docker("kill", project.container("mayfly-1"))
        wait(lambda: sentinel("get-master-addr-by-name") != first, "Sentinel did not fail over")
        assert on_primary("APPEND", "k", "w") == ["2"]
        docker("start", project.container("mayfly-1"))
        wait(lambda: redis_cli(project, "mayfly-1", "GET", "k") == ["vw"], "it did not rejoin")
