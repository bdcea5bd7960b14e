"""`mayflyctl doctor` on real nodes. tests/ctl/doctor_test.cpp has each check's thresholds."""

from integration.harness import programs
from integration.harness.ctl import Exit, ctl, report_of, start_doctor
from integration.harness.talk import do
from integration.harness.waiting import eventually

SOUND = ("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-adaptive")


def doctor(server):
    return report_of(start_doctor(server, sample_ms=100))["findings"]


def test_it_reads_every_node_and_names_the_setting(lab):
    primary, replica = lab.pair(*SOUND)
    text = ctl("doctor", primary, "--sample-ms", 100, code=Exit.FOUND)
    assert f"problem: no-maxmemory (127.0.0.1:{replica.port})" in text
    assert "Set maxmemory" in text
    replica.client("CONFIG", "SET", "maxmemory", "64mb")
    assert doctor(replica) == {}
    primary.kill()
    assert doctor(replica).keys() == {"unreadable", "no-primary"}
    ctl("doctor", primary, code=Exit.FAILED)


def test_few_ttls_and_big_keys(lab):
    server = lab.server(*SOUND, "--maxmemory-policy", "volatile-lru")
    do(server.client, *[("SET", i, "v") for i in range(200)])
    server.client("SET", "big\x1b[2J", "v" * 2_000_000)
    found = doctor(server)
    assert found.keys() == {"few-ttls", "big-keys"}
    assert r'"big\x1b[2J" (string' in found["big-keys"]["what"]
    server.client("DEL", "big\x1b[2J")
    do(server.client, *[("EXPIRE", i, 1000) for i in range(200)])
    assert doctor(server) == {}


def test_its_remedy_for_a_mass_expiry_works(lab):
    server = lab.server(*SOUND)
    writes = [("SET", i, "v", "EX", 7200) for i in range(5000)]
    do(server.client, *writes)
    finding = doctor(server)["mass-expiry"]
    assert finding["remedy"].startswith(f"Set {finding['setting']} 20,")
    server.client("CONFIG", "SET", finding["setting"], 20)
    do(server.client, *writes)
    assert doctor(server) == {}


def test_it_advises_jitter_for_the_prefix_that_expires_at_once_and_spares_locks(lab):
    server = lab.server(*SOUND)
    writes = [("SET", f"app:page:{i}", "v", "EX", 7200) for i in range(5000)]
    do(server.client, *writes, ("SET", "app:lock:1", "v", "EX", 7200))
    remedy = doctor(server)["mass-expiry"]["remedy"]
    assert remedy.startswith("Set namespace app-page app:page: jitter 20,")
    server.client("CONFIG", "SET", "namespace", "pages app:page: reserve 1mb")
    assert doctor(server)["mass-expiry"]["remedy"].startswith("Give namespace pages a jitter of 20")
    server.client("CONFIG", "SET", "namespace", "pages app:page: jitter 20")
    do(server.client, *writes)
    assert doctor(server) == {}


def test_a_queue_that_can_be_evicted(lab):
    server = lab.server(*SOUND, "--maxmemory-policy", "allkeys-lru")
    server.client("LPUSH", "celery", "job")
    assert '"celery" (list' in doctor(server)["evictable-queues"]["what"]
    server.client("CONFIG", "SET", "namespace", "jobs celery evict no")
    assert doctor(server) == {}
    server.client("CONFIG", "SET", "namespace", "jobs celery evict no limit 900gb")
    assert list(doctor(server)) == ["overcommitted"]


def test_a_backlog_too_small_for_the_writes(lab):
    primary = lab.server(*SOUND, "--repl-backlog-size", "16kb")
    lab.replica(primary, *SOUND, "--repl-backlog-size", "100gb")
    assert doctor(primary) == {}
    process = start_doctor(primary, sample_ms=100)
    eventually(lambda: primary.client("SET", "k", "v" * 100_000) and process.poll(), "no finding")
    assert report_of(process)["findings"]["small-backlog"]["nodes"] == [primary.address]


def test_clock_skew(lab, monkeypatch):
    primary = lab.server(*SOUND)
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", programs.faketime_library())
        patch.setenv("FAKETIME", "+90")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        replica = lab.replica(primary, *SOUND)
    finding = doctor(primary)["clock-skew"]
    assert finding["nodes"] == [replica.address]
    assert f"ahead of that of 127.0.0.1:{primary.port}" in finding["what"]


def test_the_curve_advises_more_memory(lab):
    server = lab.server("--maxmemory", "2mb", "--maxmemory-policy", "allkeys-lru")
    keys = [f"key:{i}" for i in range(3000)]
    for _ in range(8):
        do(server.client, *[words for k in keys for words in (("GET", k), ("SET", k, "v" * 900))])
    finding = doctor(server)["more-memory"]
    assert (finding["severity"], finding["setting"]) == ("advice", "maxmemory")
    assert "maxmemory 4mb" in finding["remedy"]
