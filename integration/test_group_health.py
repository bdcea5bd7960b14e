"""status, doctor and the HTTP routes give one judgement of whether a member could take over."""

from integration.harness import programs
from integration.harness.ctl import Exit, ctl, ctl_json, findings
from integration.harness.group import Group
from integration.harness.tls import Authority
from integration.harness.waiting import eventually
from integration.harness.web import watched_group

SIZED = ("--maxmemory", "200mb", "--maxmemory-policy", "allkeys-lru")


def test_each_setting_and_user_that_differs_is_named(lab):
    (primary, odd, sound), sites = watched_group(lab, *SIZED, "--replication-ack", "quorum")
    assert findings(primary, code=Exit.OK) == {}
    odd.client("CONFIG", "SET", "replication-ack", "async", "maxmemory", "5mb")
    for member in (primary, sound):
        member.client("ACL", "SETUSER", "shop", "on", ">sesame", "+get")
    eventually(lambda: sites[1].ask("/readyz").text == "other-settings\n", "it is still ready")
    assert [sites[1].ask(route).status for route in ("/readyz", "/replica")] == [503, 200]
    assert sites[1].metrics()["mayfly_failover_healthy"] == 0

    found = {check: finding["what"] for check, finding in findings(primary).items()}
    for report in (ctl("status", sound, code=Exit.FOUND), " ".join(found.values())):
        assert "replication-ack is 'async', not 'quorum'" in report
        assert "maxmemory is '5242880', not '209715200'" in report
        assert "user shop is missing" in report
        assert "#" not in report


def test_doctor_tries_a_fresh_login(lab):
    link = ("--masteruser", "link", "--masterauth", "old", "--user", "link", "on", ">old", "+@all")
    group = Group(lab, *SIZED, *link)
    for member in group.members:
        member.client("ACL", "SETUSER", "link", "resetpass", ">new")
    assert "WRONGPASS" in findings(group.primary())["login-fails"]["what"]
    eventually(
        lambda: group.primary().stat("failover", "failover_members_healthy") == 0, "still healthy"
    )
    assert "could not log in" in ctl("status", group.primary(), code=Exit.FOUND)


def test_doctor_objects_to_a_group_of_two(lab):
    assert list(findings(Group(lab, *SIZED, size=2).primary())) == ["group-of-two"]


def test_doctor_reads_a_certificates_dates(lab, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    server = lab.server(*SIZED, "--tls-port", lab.reserve_port(), *authority.flags())
    assert "expires at" in findings(server, code=Exit.OK)["certificate-dates"]["what"]

    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", programs.faketime_library())
        patch.setenv("FAKETIME", "-10d")
        old = Authority(tmp_path / "old")
    server.client("CONFIG", "SET", "tls-cert-file", old.cert, "tls-key-file", old.key)
    assert "expired at" in findings(server)["certificate-dates"]["what"]


def test_a_stopped_member_is_not_shown_as_whole(lab):
    group = Group(lab, *SIZED)
    primary = group.primary()
    stopped = group.others(primary)[0]
    stopped.client.socket.sendall(b"SHUTDOWN\r\n")
    stopped.process.wait()

    def line():
        lines = primary.client.info("failover").values()
        return next(each for each in lines if each.startswith(f"name=127.0.0.1:{stopped.port},"))

    eventually(lambda: "health=absent" in line(), "it is still whole")
    ctl("status", primary, code=Exit.FOUND)


def test_keys_that_were_set_aside_can_be_brought_back(lab):
    group = Group(lab, *SIZED, "--appendonly", "yes")
    old = group.primary()
    old.client("ACL", "SETUSER", "default", "-psync")
    old.client("CLIENT", "KILL", "TYPE", "replica")
    old.client("SET", "only-there", "v")
    old.kill()
    group.primary().client("SET", "since", "v")
    old.start()
    primary = group.settle()
    assert primary.client("GET", "only-there") is None
    assert "are set aside in dump.rdb.set-aside" in old.log()
    eventually(lambda: old.stat("persistence", "set_aside_files") == 1, "INFO shows no file")
    assert "data-set-aside" in findings(primary, code=Exit.OK)

    ctl("restore", old.folder / "dump.rdb.set-aside", primary, "--merge")
    assert primary.client("MGET", "only-there", "since") == [b"v", b"v"]


def test_status_finds_the_group_from_a_replica_with_no_vote(lab):
    group = Group(lab, *SIZED)
    follower = lab.replica(group.primary(), *SIZED)
    group.others(group.primary())[0].kill()
    report = ctl_json("status", follower, code=Exit.FOUND)
    assert (report["group"], len(report["nodes"])) == ("mayfly", 4)
