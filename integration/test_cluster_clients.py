"""The cluster clients of docs/clients.md, with their default settings, write through faults."""

import sys

from integration.harness.cluster import Cluster, slot_of
from integration.harness.examples import Examples
from integration.harness.group import Group
from integration.harness.waiting import eventually

QUORUM = ("--replication-ack", "quorum")
STREAK = 50  # So many writes in a row reach every shard.

# Each takes an example that makes `cache`, and a prefix. It never repeats a write. For each it
# prints ">", which tells the line from a library's log, and then what went wrong, if anything.
PYTHON_WRITER = """
import itertools, runpy, sys, time
cache = runpy.run_path(sys.argv[1])["cache"]
for number in itertools.count():
    try:
        complaint = "" if cache.set(f"{sys.argv[2]}:{number}", str(number)) else "refused"
    except Exception as error:
        complaint = repr(error)
    print(f">{complaint}", flush=True)
    time.sleep(0.002)
"""
PHP_WRITER = """
require $argv[1];
for ($number = 0; ; $number++) {
    try {
        $complaint = $cache->set("$argv[2]:$number", "$number") ? "" : "refused";
    } catch (Exception $error) {
        $complaint = json_encode($error->getMessage());
    }
    echo ">$complaint\\n";
    usleep(2000);
}
"""


class Writer:
    def __init__(self, lab, example, *command):
        self.name, self._output = example.stem, example.with_suffix(".out")
        with self._output.open("wb") as output:
            self.process = lab.spawn([*command, example, self.name], stdout=output)

    def complaints(self):
        lines = self._output.read_text().split("\n")[:-1]
        return [line[1:] for line in lines if line.startswith(">")]

    def acknowledged(self):
        numbers = (n for n, complaint in enumerate(self.complaints()) if not complaint)
        return {f"{self.name}:{number}": b"%d" % number for number in numbers}

    def has_streak_after(self, count):
        assert self.process.poll() is None, f"{self.name} has ended"
        return self.complaints()[count:][-STREAK:] == [""] * STREAK


def start_writers(lab, examples):
    python = (sys.executable, "-c", PYTHON_WRITER)
    writers = [
        Writer(lab, examples.save("redis-py in a cluster", "redis_py.py"), *python),
        Writer(lab, examples.save("valkey-glide", "valkey_glide.py"), *python),
        Writer(lab, examples.save("PHP in a cluster", "phpredis.php"), "php", "-r", PHP_WRITER),
    ]
    await_streaks(writers, "the start")
    return writers


def await_streaks(writers, event):
    counts = [len(writer.complaints()) for writer in writers]
    for writer, count in zip(writers, counts, strict=True):
        eventually(
            lambda writer=writer, count=count: writer.has_streak_after(count),
            f"{writer.name} did not write on after {event}",
            every=0.05,
        )
        print(f"after {event}, {writer.name}:", [c for c in writer.complaints() if c][-5:])


def stop(writers):
    """Gives all that was acknowledged."""
    for writer in writers:
        writer.process.kill()
    return {key: value for writer in writers for key, value in writer.acknowledged().items()}


def test_they_lose_nothing_through_a_reshard_and_a_failover(lab, tmp_path):
    cluster = Cluster(lab, *QUORUM, size=3, spares=1)
    seeds = [group.primary() for group in cluster.groups]
    # They make the shards' sizes even, so that a rebalance moves a quarter of the slots.
    data = cluster.fill(10_000)
    writers = start_writers(lab, Examples(seeds, tmp_path))

    fourth = cluster.add()
    cluster.ctl("rebalance")
    await_streaks(writers, "a rebalance")
    moved = set(cluster.slots_of(fourth))
    for writer in writers:
        assert any(slot_of(key) in moved for key in list(writer.acknowledged())[-STREAK:])

    cluster.groups[0].primary().kill()
    await_streaks(writers, "a failover")
    cluster.remove(fourth)
    await_streaks(writers, "a drain")

    data |= stop(writers)
    assert cluster.read(data) == data


def test_they_follow_the_failover_of_a_single_group(lab, tmp_path):
    group = Group(lab, "--cluster-mode", "single", *QUORUM)
    examples = Examples(group.members, tmp_path)
    redis_py, glide, phpredis = start_writers(lab, examples)
    group.primary().kill()
    await_streaks([redis_py, glide], "a failover")

    # A phpredis object that has its map tries no replica, so only a new one follows.
    example = examples.save("PHP in a cluster", "next_request.php")
    next_request = Writer(lab, example, "php", "-r", PHP_WRITER)
    await_streaks([next_request], "a failover")

    data = stop([redis_py, glide, phpredis, next_request])
    assert group.primary().client("MGET", *data) == list(data.values())
