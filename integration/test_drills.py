"""mayflyctl drill, on local groups. Downtime is not judged here: the machine may be busy."""

import json
import os
import signal
import subprocess

import pytest

from integration.harness import programs
from integration.harness.ctl import Exit, command
from integration.harness.waiting import eventually

UNPLANNED = ["kill", "freeze", "partition", "stalled-replicas", "restart-empty"]
PLANNED = ["handover", "rolling-restart", "restore"]
# A stall of a busy machine must not cause a failover of its own, which async mode could lose by.
PATIENT = ("--", "--failover-timeout", 1500)


def mayflyctl(*words):
    return subprocess.run(command(*words), capture_output=True, text=True, check=False)


def passing_run(name, *flags):
    done = mayflyctl("drill", name, "--json", "--max-downtime", 0, *flags)
    report = json.loads(done.stdout)
    assert (done.returncode, report.get("passed")) == (0, True), json.dumps(report, indent=1)
    [drill] = report["drills"]
    [run] = drill["runs"]
    assert run["acknowledged_writes"] > 0 and run["expired_reads"] > 0
    assert (run["expired_keys_served"], run["two_primaries"], run["converged"]) == (0, False, True)
    return report, run


def reigns(run):
    return sum("acknowledges writes" in event["event"] for event in run["timeline"])


@pytest.mark.parametrize("name", UNPLANNED)
def test_quorum_mode_loses_nothing(name):
    report, run = passing_run(name, "--ack", "quorum")
    assert (report["replication_ack"], run["lost_writes"]) == ("quorum", 0)
    assert reigns(run) >= 2


@pytest.mark.parametrize("name", PLANNED)
def test_planned_work_loses_nothing_in_async_mode(name):
    report, run = passing_run(name, *PATIENT)
    assert (report["replication_ack"], run["lost_writes"]) == ("async", 0)
    assert reigns(run) >= 2


def test_replicas_are_read_in_single_mode_too():
    _, run = passing_run("handover", *PATIENT, "--cluster-mode", "single")
    assert run["lost_writes"] == 0


def test_every_first_member_is_replaced_with_nothing_lost():
    _, run = passing_run("replace-all", "--ack", "quorum", *PATIENT)
    assert run["lost_writes"] == 0
    assert sum("is removed" in event["event"] for event in run["timeline"]) == 3
    assert reigns(run) >= 2


@pytest.mark.timeout(900)
def test_a_cluster_grows_and_shrinks_through_kills_with_nothing_lost():
    # Twelve nodes under TSan, on two cores, cannot hand slots over within the default 100 ms.
    slow = ("--", "--cluster-move-pause-limit", 2000) if programs.SANITIZED else ()
    _, run = passing_run("reshard", "--ack", "quorum", *slow)
    assert run["lost_writes"] == 0
    events = [event["event"] for event in run["timeline"]]
    for side in ("source", "target"):
        assert any(f"the {side} of move" in event for event in events)
    assert any(event.startswith("node-4") and "acknowledges writes" in event for event in events)


def test_what_a_cut_off_async_primary_acknowledges_is_counted_as_lost():
    report, run = passing_run("partition", *PATIENT)
    assert 0 < run["lost_writes"] < run["acknowledged_writes"]
    assert "lost, as async replication allows; quorum mode" in report["headline"]


@pytest.mark.quick
def test_a_group_with_a_password_and_mutual_tls_survives_a_kill():
    report, run = passing_run("kill", "--secure", "--ack", "quorum")
    assert (report["secure"], run["lost_writes"]) == (True, 0)


def test_a_broken_promise_fails_the_command_and_shows_in_the_report(tmp_path):
    page = tmp_path / "report.html"
    done = mayflyctl("drill", "kill", "--runs", 2, "--max-downtime", 1, "--report", page)
    assert done.returncode == Exit.FOUND
    assert done.stdout.count("BROKEN  downtime") == 2
    assert "The log of node-1 ends" in done.stdout
    assert "a promise was broken" in page.read_text()
    assert "worst of 2 runs" in page.read_text()


@pytest.mark.parametrize(
    ("words", "code", "complaint"),
    [
        (["earthquake"], Exit.USAGE, "earthquake"),
        (["kill", "--compose", "--ack", "quorum"], Exit.USAGE, "its own settings"),
        (["reshard", "--compose"], Exit.USAGE, "nodes of its own"),
        (["kill", "--report", "/dev/null/report.html"], Exit.FAILED, "cannot write"),
        (["kill", "--", "--maxmemory", "plenty"], Exit.FAILED, "maxmemory"),
    ],
)
def test_a_drill_that_cannot_begin_says_why(words, code, complaint):
    done = mayflyctl("drill", *words)
    assert done.returncode == code
    assert complaint in done.stderr


def test_an_interrupted_drill_leaves_nothing_behind(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([programs.CTL, "drill", "all"], env=env) as drill:
        try:
            eventually(lambda: any(tmp_path.glob("*/*.log")), "no node started")
        finally:
            drill.send_signal(signal.SIGINT)
    assert drill.returncode == Exit.INTERRUPTED
    assert not any(tmp_path.iterdir())
