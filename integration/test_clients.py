"""The examples of docs/clients.md, as they are printed, against a group that loses its primary."""

import asyncio
import os
import re
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import redis

from integration.harness import programs
from integration.harness.examples import EXAMPLES, PAGE, Examples
from integration.harness.group import Group
from integration.harness.waiting import PATIENCE, eventually


class Setting(Examples):
    """A group, and the examples with its ports."""

    def __init__(self, lab, folder):
        self.group = Group(lab)
        super().__init__(self.group.members, folder)

    def ask(self, *words):
        return self.group.primary().client(*words)

    def kill_primary(self):
        """Returns before there is another."""
        self.group.settle().kill()


def retried(call):
    """Repeats a call for as long as it finds no primary, as an application would."""
    results = []

    def succeeds():
        with suppress(redis.ConnectionError, redis.TimeoutError):
            results.append(call())
        return results

    eventually(succeeds, "the client did not find the new primary", every=0.1)
    return results[0]


@pytest.fixture
def setting(lab, tmp_path):
    return Setting(lab, tmp_path)


def test_every_example_has_a_test():
    source = "".join(file.read_text() for file in programs.TOP.glob("integration/test_*clients.py"))
    assert len(EXAMPLES) == len(re.findall(r"^```\w", PAGE, re.M))
    assert set(EXAMPLES) == set(
        re.findall(r'(?:setting|examples)\.(?:run|save)\("([^"]+)"', source)
    )


def test_redis_py_locks_and_pipelines(setting):
    example = setting.run("redis-py")
    cache, count_visit = example["cache"], example["count_visit"]
    with ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(count_visit, ["home"] * 9)) == list(range(1, 10))
    held = cache.lock("held", timeout=600)
    assert held.acquire()

    setting.kill_primary()
    assert retried(lambda: count_visit("home")) == 10
    assert not cache.lock("held").acquire(blocking=False)
    held.extend(600)
    assert cache.ttl("held") > 600
    held.release()
    assert cache.keys() == [b"home"]

    pipeline = cache.pipeline(transaction=False)
    for number in range(1000):
        pipeline.rpush("list", number)
    assert pipeline.execute() == list(range(1, 1001))
    setting.group.settle()
    replicas = example["group"].slave_for("mayfly")
    assert (replicas.role()[0], replicas.llen("list")) == (b"slave", 1000)


def test_redis_py_leaves_a_frozen_primary(setting):
    count_visit = setting.run("redis-py")["count_visit"]
    assert count_visit("home") == 1
    with setting.group.settle().held():
        assert retried(lambda: count_visit("home")) == 2


def test_redis_py_with_asyncio(setting):
    example = setting.run("asyncio")
    cache, remember = example["cache"], example["remember"]

    async def remember_all(value):
        return await asyncio.gather(*(remember(key, value) for key in range(10)))

    async def lock_and_publish():
        async with cache.lock("lock", timeout=600), cache.pubsub() as listener:
            await listener.subscribe("news")
            assert (await listener.get_message(timeout=PATIENCE))["type"] == "subscribe"
            await cache.publish("news", "hello")
            assert (await listener.get_message(timeout=PATIENCE))["data"] == b"hello"
        for client in (cache, *example["group"].sentinels):
            await client.aclose()

    with asyncio.Runner() as loop:
        assert loop.run(remember_all("old")) == [None] * 10
        setting.kill_primary()
        assert retried(lambda: loop.run(remember(0, "old"))) == b"old"
        assert loop.run(remember_all("new")) == [b"old"] * 10
        loop.run(lock_and_publish())


def test_redis_py_with_its_client_side_cache(setting):
    connect = setting.run("Client-side cache")["connect"]
    cache = connect()

    def is_cached_as(value):
        eventually(lambda: cache.get("k") == value, f"the cache did not come to give {value}")
        hits = setting.group.primary().stat("stats", "keyspace_hits")
        assert [cache.get("k") for _ in range(5)] == [value] * 5
        assert setting.group.primary().stat("stats", "keyspace_hits") == hits

    setting.ask("SET", "k", "first")
    is_cached_as(b"first")
    setting.ask("SET", "k", "second")
    is_cached_as(b"second")

    setting.kill_primary()
    setting.ask("SET", "k", "third")
    with pytest.raises(redis.ConnectionError):
        cache.get("k")
    setting.group.settle()
    cache = connect()
    is_cached_as(b"third")
    setting.ask("PEXPIRE", "k", 50)
    eventually(lambda: cache.get("k") is None, "an expired key stayed cached")
    setting.ask("SET", "k", "fourth")
    is_cached_as(b"fourth")
    setting.ask("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", 1)
    eventually(lambda: cache.get("k") is None, "an evicted key stayed cached")


def test_django_cache_and_sessions(setting):
    from django.conf import settings
    from django.contrib.sessions.middleware import SessionMiddleware
    from django.core.cache import cache
    from django.http import HttpResponse
    from django.test import RequestFactory

    example = setting.run("Django")
    settings.configure(SECRET_KEY="test", **{k: v for k, v in example.items() if k.isupper()})

    def count_visits(request):
        request.session["visits"] = request.session.get("visits", 0) + 1
        return HttpResponse(str(request.session["visits"]))

    site, browser = SessionMiddleware(count_visits), RequestFactory()

    def visit():
        response = site(browser.get("/"))
        browser.cookies.update(response.cookies)
        return int(response.content)

    assert [visit(), visit()] == [1, 2]
    cache.set_many({"user": {"name": "Ada"}, "count": 1}, timeout=600)
    assert not cache.add("count", 5)

    setting.kill_primary()
    assert retried(visit) == 3
    assert cache.incr("count") == 2
    assert cache.get_many(["user", "none"]) == {"user": {"name": "Ada"}}
    assert cache.touch("user", None)
    assert setting.ask("TTL", ":1:user") == -1 < setting.ask("TTL", ":1:count")
    cache.clear()
    assert visit() == 1


def test_celery_as_broker_and_for_results(setting, lab):
    tasks = runpy.run_path(str(setting.save("Celery", "tasks.py")), run_name="tasks")
    add = tasks["add"]
    lab.callback(tasks["app"].close)
    command = "-m celery -A tasks worker --pool solo --without-mingle --without-gossip"
    lab.spawn([sys.executable, *command.split()], cwd=setting.folder)

    def sums():
        return [result.get(timeout=120) for result in [add.delay(n, n) for n in range(5)]]

    assert sums() == [0, 2, 4, 6, 8]
    stored = add.delay(20, 22)
    eventually(stored.ready, "the task did not run")

    setting.kill_primary()
    setting.group.settle()
    assert sums() == [0, 2, 4, 6, 8]
    assert add.AsyncResult(stored.id).get(timeout=PATIENCE) == 42
    stored.forget()


def test_limits_with_each_strategy(setting):
    from limits import parse, strategies

    example = setting.run("limits")
    others = [kind(example["counters"]) for kind in strategies.STRATEGIES.values()]
    assert len(others) >= 3

    def hit():
        by_others = (other.hit(parse("5/year"), type(other).__name__) for other in others)
        return {example["allowed"]("ada"), *by_others}

    assert [hit() for _ in range(3)] == [{True}] * 3
    setting.kill_primary()
    assert retried(lambda: example["allowed"]("grace"))
    assert [hit() for _ in range(3)] == [{True}, {True}, {False}]


def counts_on_after_a_failover(setting, *command, env=None):
    def visits():
        return int(subprocess.check_output(command, env=env, timeout=PATIENCE))

    assert [visits(), visits()] == [1, 2]
    setting.kill_primary()
    setting.group.settle()
    assert visits() == 3


def test_node_redis(setting):
    program = setting.save("node-redis", "example.js")
    debians_modules = os.environ | {"NODE_PATH": "/usr/share/nodejs"}
    counts_on_after_a_failover(setting, "node", program, env=debians_modules)


def test_hiredis(setting):
    source, program = setting.save("hiredis", "example.c"), setting.folder / "example"
    subprocess.run(["cc", "-Wall", "-Werror", source, "-lhiredis", "-o", program], check=True)
    counts_on_after_a_failover(setting, program)


def for_this_phpredis(program):
    """Makes the change that the page gives for phpredis 6, if that is the one installed."""
    version = subprocess.check_output(["php", "-r", 'echo phpversion("redis");'], text=True)
    if int(version.split(".")[0]) >= 6:
        array = re.search(r"From phpredis 6, .* `(\[.*\])`", PAGE)[1]
        program.write_text(program.read_text().replace('("127.0.0.1", $port, 1)', f"({array})"))
    return program


def test_go_ruby_and_php(setting):
    """They share one group and one counter, to save the time of two elections."""
    source, program = setting.save("Go", "example.go"), setting.folder / "example"
    debians_packages = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    env = os.environ | debians_packages | {"GOCACHE": str(setting.folder / "cache")}
    subprocess.run(["go", "build", "-o", program, source], env=env, check=True)
    commands = [
        [program],
        ["ruby", setting.save("Ruby", "example.rb")],
        ["php", for_this_phpredis(setting.save("PHP", "example.php"))],
    ]

    def visits():
        return [int(subprocess.check_output(command, timeout=PATIENCE)) for command in commands]

    assert visits() == [1, 2, 3]
    setting.kill_primary()
    setting.group.settle()
    assert visits() == [4, 5, 6]
