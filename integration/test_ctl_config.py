"""mayflyctl config and acl, and the runbooks of docs/operations.md that use them."""

import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from integration.harness.client import Client, ReplyError
from integration.harness.ctl import Exit, command, ctl, ctl_json
from integration.harness.recipes import follow_recipe
from integration.harness.replication import agree, await_link
from integration.harness.rotation import Traffic
from integration.harness.server import reserved_port
from integration.harness.talk import do
from integration.harness.tls import Authority, tls_client
from integration.harness.waiting import PATIENCE, eventually

NEW = """n3w "pass' #word"""


def with_file(lab, folder, *flags, text="", port=None):
    file = folder / f"{len(lab.servers)}.conf"
    file.write_text(text)
    return lab.server(*flags, config=file, port=port)


def pair_with_files(lab, folder, primary_flags=(), replica_flags=()):
    primary = with_file(lab, folder, *primary_flags)
    replica = with_file(lab, folder, "--replicaof", "127.0.0.1", primary.port, *replica_flags)
    eventually(lambda: primary.stat("replication", "connected_slaves"), "no replica came")
    return primary, replica


def logged_in(password, port):
    client = Client(port, PATIENCE)
    try:
        if password:
            client("AUTH", password)
    except ReplyError:
        client.close()
        raise
    return client


def ask(server, password, *words):
    with logged_in(password, server.port) as client:
        return client(*words)


def info(server, password=""):
    with logged_in(password, server.port) as client:
        return client.info("default")


def setting(server, name, password=""):
    return ask(server, password, "CONFIG", "GET", name)[1].decode()


def whole(members, password=""):
    """Waits until the members are healthy, and gives them with the primary first."""

    def is_whole(member):
        try:
            fields = info(member, password)
        except ConnectionError:  # It has just heard of its successor.
            return False
        return sum("health=whole,contact=1" in text for text in fields.values()) == len(members)

    eventually(lambda: all(map(is_whole, members)), "the members did not settle")
    return sorted(members, key=lambda member: info(member, password)["role"])


def group(lab, folder, password="", texts=("", "", ""), tls=None):
    """A group with config files. With `tls`, the members go by ports that speak it."""
    ports = [lab.reserve_port() for _ in texts]
    shared = f"failover-peers {' '.join(f'127.0.0.1:{port}' for port in ports)}\n"
    shared += f'failover-timeout 1000\nrequirepass "{password}"\nmasterauth "{password}"\n'
    members = [
        with_file(lab, folder, "--tls-port", port, *tls, text=shared + text)
        if tls
        else with_file(lab, folder, text=shared + text, port=port)
        for port, text in zip(ports, texts, strict=True)
    ]
    return whole(members, password)


def results(report):
    return {node["address"]: node["result"] for node in report["nodes"]}


def links(members, password=""):
    """What changes if there is an election, or a replica connects again."""
    fields = ("role", "failover_term", "sync_full", "sync_partial_ok")
    return [[info(member, password)[field] for field in fields] for member in members]


@pytest.mark.quick
def test_a_member_that_was_down_is_named_and_catches_up(lab, tmp_path):
    own = [f"replica-priority {priority}\n" for priority in (10, 20, 30)]
    primary, second, absent = members = group(lab, tmp_path, texts=own)
    priorities = [setting(member, "replica-priority") for member in members]
    outsider = with_file(lab, tmp_path, "--replicaof", "127.0.0.1", primary.port)
    agree(primary, outsider)
    ctl("acl", second, "SETUSER", "gone", "on")
    absent.kill()

    words = ("maxmemory", "1gb", "replication-ack", "quorum", "slowlog-log-slower-than", "-1")
    assert f"Missed: {absent.address}." in ctl("config", "set", second, *words, code=Exit.FAILED)
    rules = ("on", ">pw", "~a:*", "+@all", "(~b:* +get)", "-hset", "-@dangerous")
    ctl("acl", second, "setuser", "ann", *rules, code=Exit.FAILED)
    ctl("acl", second, "DELUSER", "gone", code=Exit.FAILED)
    assert setting(outsider, "maxmemory") == str(2**30)

    absent.start()
    report = ctl_json("config", "diff", absent, code=Exit.FOUND)
    assert results(report) == {
        primary.address: "model",
        second.address: "equal",
        outsider.address: "equal",
        absent.address: "differs",
    }
    assert [each["text"] for node in report["nodes"] for each in node["differences"]] == [
        "maxmemory is '0', not '1073741824'",
        "replication-ack is 'async', not 'quorum'",
        "slowlog-log-slower-than is '10000', not '-1'",
        "user ann is missing",
        "user gone is extra",
    ]
    ctl("config", "sync", absent)
    absent.restart()
    outsider.restart()
    ctl("config", "diff", absent)
    assert ask(absent, "", "ACL", "LIST") == ask(primary, "", "ACL", "LIST")
    assert b"-@dangerous (~b:*" in ask(outsider, "", "ACL", "LIST")[0]
    assert [setting(member, "replica-priority") for member in members] == priorities


def test_a_refusal_by_one_node_is_undone_on_the_others(lab, tmp_path):
    primary, replica = pair_with_files(lab, tmp_path)
    do(replica.client, "ACL SETUSER ann on >b >a")
    users = replica.client("ACL", "LIST")
    report = ctl_json("acl", primary, "SETUSER", "ann", "<a", "off", code=Exit.FAILED)
    assert results(report) == {primary.address: "refused", replica.address: "undone"}
    assert replica.client("ACL", "LIST") == users

    do(primary.client, "ACL SETUSER default -config|set")
    words = ("hz", 50, "requirepass", "x", "masterauth", "x")
    assert "NOPERM" in ctl("config", "set", replica, *words, code=Exit.FAILED)
    assert (setting(replica, "hz"), replica.client("ACL", "LIST")) == ("10", users)
    assert [file.read_text() for file in tmp_path.glob("*.conf")] == ["", ""]


def test_what_a_restart_would_lose_is_said(lab, tmp_path):
    primary, flagged = pair_with_files(lab, tmp_path, replica_flags=("--hz", 20, "--user", "a"))
    bare = lab.replica(primary)
    report = ctl_json("config", "set", primary, "hz", 30, "timeout", 900, code=Exit.FOUND)
    assert {node["address"]: node["detail"] for node in report["nodes"]} == {
        primary.address: "",
        flagged.address: "not kept: it is started with --hz, which overrides its config file",
        bare.address: "not kept: it was started with no config file",
    }
    assert {setting(each, "hz") for each in (primary, flagged, bare)} == {"30"}
    assert "flags will override: hz" in flagged.log()
    assert "--hz" not in ctl("config", "set", primary, "hz", 20, code=Exit.FOUND)
    assert "flags or standard input" in ctl("acl", primary, "SETUSER", "b", code=Exit.FOUND)
    flagged.restart()
    assert setting(flagged, "timeout") == "900"


def test_save_points_from_a_flag_are_no_difference(lab, tmp_path):
    flags = ("--save", 3600, 1)
    nodes = pair_with_files(lab, tmp_path, flags, flags)
    ctl("config", "sync", nodes[0])
    for node in nodes:  # The harness's own flag clears the file's points.
        at = node.command.index("--save")
        del node.command[at : at + 2]
    nodes[1].restart()
    await_link(nodes[1], "up")
    assert setting(nodes[1], "save") == "3600 1 3600 1"
    ctl("config", "diff", nodes[1])
    ctl("config", "sync", nodes[1])
    assert "--save" in ctl("config", "set", nodes[0], "save", 60, 5, code=Exit.FOUND)


def test_changes_go_on_through_handovers(lab, tmp_path):
    members = group(lab, tmp_path)

    def hands_over():  # It may be refused in the moment when the members' users differ.
        return subprocess.run(command("failover", members[0]), timeout=PATIENCE).returncode == 0

    with ThreadPoolExecutor() as pool:
        for round_ in range(3):
            handover = pool.submit(eventually, hands_over, "the primary did not hand over")
            ctl("acl", members[0], "SETUSER", "ann", f">{round_}")
            ctl("acl", members[1], "SETUSER", "ann", f"<{round_}")
            handover.result()
            whole(members)
    assert "it had no user nan" in ctl("acl", members[0], "DELUSER", "nan")
    ctl("config", "diff", members[0])


def test_a_file_that_nodes_share_is_not_rewritten(lab, tmp_path):
    (file := tmp_path / "shared.conf").write_text("hz 20\n")
    primary = lab.server(config=file)
    agree(primary, lab.server("--replicaof", "127.0.0.1", primary.port, config=file))
    assert "change it by hand" in ctl("config", "set", primary, "hz", 30, code=Exit.FOUND)
    assert file.read_text() == "hz 20\n"


def test_an_edit_that_would_cut_off_a_replica_needs_force(lab, tmp_path):
    primary, replica = pair_with_files(lab, tmp_path)
    for words in (
        ("config", "set", primary, "requirepass", "hunter2"),
        ("config", "set", primary, "masterauth", "hunter2"),
        ("acl", primary, "SETUSER", "default", "off"),
        ("acl", primary, "SETUSER", "default", "-psync"),
    ):
        text = ctl(*words, code=Exit.REFUSED)
        assert f"{replica.address} could not log in" in text and "hunter2" not in text
    ctl("acl", primary, "SETUSER", "ops", "on", ">pw", "+info", "+config", "+acl", "+sentinel")
    ops = {"MAYFLY_USER": "ops", "MAYFLY_PASSWORD": "pw"}
    assert "as another" in ctl("acl", primary, "DELUSER", "ops", env=ops, code=Exit.REFUSED)
    assert "as ops" in ctl("acl", primary, "SETUSER", "ops", "-@admin", env=ops, code=Exit.REFUSED)
    ctl("config", "set", primary, "requirepass", "hunter2", "--force", env=ops)
    assert setting(replica, "requirepass", "hunter2") == "hunter2"

    ctl("config", "set", primary, "masterauth", "hunter2", env=ops)
    ctl("config", "set", primary, "requirepass", "", env=ops, code=Exit.REFUSED)
    ctl("config", "set", primary, "requirepass", "", "masterauth", "", env=ops)


def test_a_newcomer_leads_to_the_whole_group_and_a_removed_member_is_refused(lab, tmp_path):
    members = group(lab, tmp_path)
    port = lab.reserve_port()
    text = f"failover-peers 127.0.0.1:{port} {members[1].address}\nfailover-timeout 1000\n"
    newcomer = with_file(lab, tmp_path, text=text, port=port)
    report = ctl_json("config", "set", newcomer, "hz", 20)
    assert results(report) == {node.address: "changed" for node in (*members, newcomer)}

    removed = members.pop()
    ctl("member", "remove", members[0], removed)

    def knows_it():
        with suppress(ConnectionError):  # It closes its clients as it hears.
            return info(removed)["failover_removed"] == "1"

    eventually(knows_it, "it did not hear of its removal")
    assert "name a member" in ctl("config", "set", removed, "hz", 30, code=Exit.FAILED)
    whole(members)
    assert ctl_json("backup", removed, members[0], tmp_path / "backups")["role"] == "replica"


def test_sync_of_a_plain_pair(lab, tmp_path):
    primary, replica = pair_with_files(lab, tmp_path, replica_flags=("--databases", 8))
    do(replica.client, "CONFIG SET masterauth hunter2 hz 20 timeout 900 sentinel-password s")
    do(replica.client, "CONFIG SET requirepass hunter2", "ACL SETUSER default >other")
    do(primary.client, "ACL SETUSER default >hunter2 >other")
    login = ("--password", "hunter2", "--skip", "timeout")
    text = ctl("config", "sync", primary, *login, code=Exit.FOUND)
    assert "databases is '8', not '16'" in text and "requirepass differs" in text
    assert "hunter2" not in text
    replica.restart()
    kept = [setting(replica, name, "other") for name in ("hz", "timeout", "masterauth")]
    assert kept == ["10", "900", "hunter2"]
    with pytest.raises(ReplyError, match="NOAUTH"):
        ask(replica, "", "PING")
    ctl("config", "sync", replica, "--from", replica, *login[:2], "--skip", "databases")
    assert setting(primary, "timeout", "other") == "900"


def test_a_redis_that_follows_is_left_alone(lab, peer, tmp_path):
    primary = with_file(lab, tmp_path)
    redis = lab.replica(primary, binary=peer("redis74"))
    report = ctl_json("config", "set", primary, "maxmemory-policy", "allkeys-adaptive")
    assert results(report) == {primary.address: "changed", redis.address: "skipped"}


def test_arguments_from_standard_input_and_values_of_many_words(lab, tmp_path):
    node = with_file(lab, tmp_path)
    lines = f"\ufeffon\r\n\r\n>{NEW}\r\n#{'a' * 64}\r\n+@all\r\n-get"
    words = command("acl", node, "SETUSER", "ann", "--stdin")
    subprocess.run(words, input=lines.encode(), check=True, timeout=PATIENCE)
    ctl("config", "set", node, "latency-tracking-info-percentiles", 50, 90, "lua-time-limit", 7)
    node.restart()
    assert node.client("ACL", "LIST")[0].endswith(b"a" * 64 + b" resetchannels +@all -get")
    assert setting(node, "latency-tracking-info-percentiles") == "50 90"
    assert setting(node, "busy-reply-threshold") == "7"
    said = ctl("acl", node, "SETUSER", "ann", "hunter2", code=Exit.FAILED)
    assert "no rule" in said and "hunter2" not in said
    node.client("AUTH", "ann", NEW)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("config set NODE", "name and value"),
        ("config set NODE maxmemory", "needs a value"),
        ("config set NODE maxmemroy 1gb", "the nearest is 'maxmemory'"),
        ("config set NODE maxmemory lots", "must be a memory value"),
        ("config set NODE hz 1 HZ 2", "given twice"),
        ("config set NODE port 1", "only at start"),
        ("config set NODE slave-priority 0", "each node's own"),
        ("config set NODE requirepass my hunter2", "put quotes"),
        ("config set NODE hunter2", "name and value"),
        ("config set requirepass hunter2", "give a node"),
        ("acl NODE SETUSER >hunter2 on", "user's name"),
        ("config sync NODE --skip nothing", "unknown setting"),
        ("acl NODE LIST ann", "setuser"),
        ("acl NODE SETUSER ann >", "no password"),
        ("acl NODE DELUSER ann default", "cannot be removed"),
    ],
)
def test_wrong_usage(words, complaint):
    with reserved_port() as port:
        text = ctl(*words.replace("NODE", f"127.0.0.1:{port}").split(), code=Exit.USAGE)
    assert complaint in text and "hunter2" not in text


def test_rotate_a_password(lab, tmp_path):
    (acl_file := tmp_path / "users.acl").touch()
    primary, *replicas = members = group(lab, tmp_path, "old", ("", "", f"aclfile {acl_file}"))
    before = links(members, "old")
    variables = {"NODE": replicas[0].address, "MAYFLY_PASSWORD": "old", "NEW": NEW}
    ports = [replica.port for replica in replicas]
    with Traffic(partial(logged_in, "old"), primary.port, ports) as traffic:
        follow_recipe("operations.md", "1. Accept both passwords", tmp_path, variables)
        traffic.go_on()
        traffic.go_on(partial(logged_in, NEW))
        follow_recipe("operations.md", "2. Drop the old password", tmp_path, variables)
        traffic.go_on()
    assert links(members, NEW) == before

    for member in members:
        member.restart()
    for member in whole(members, NEW):
        with pytest.raises(ReplyError, match="WRONGPASS"):
            logged_in("old", member.port)


@pytest.mark.parametrize("old", ["old", ""])
def test_a_member_that_missed_a_new_password_catches_up(lab, tmp_path, old):
    primary, _, absent = members = group(lab, tmp_path, old)
    absent.kill()
    words = ("requirepass", "[n,w]", "masterauth", "[n,w]", "--password", old)
    ctl("config", "set", primary, *words, code=Exit.FAILED)
    absent.start()
    login = {"MAYFLY_PASSWORD": "[n,w]"}
    assert f"Missed: {absent.address}" in ctl(
        "config", "sync", primary, env=login, code=Exit.FAILED
    )
    ctl("config", "sync", absent, env=login | {"MAYFLY_OLD_PASSWORD": old})
    whole(members, "[n,w]")


def tls_group(lab, folder):
    """Gives the members, their TLS ports, and the authority whose folder they read."""
    live = Authority(folder / "live")
    members = group(lab, folder, tls=("--tls-replication", "yes", *live.flags()))
    return members, [int(setting(member, "tls-port")) for member in members], live


def connect_trusting(authorities, shows, port):
    context = ssl.create_default_context(cadata="".join(authorities))
    context.load_cert_chain(shows / "node.crt", shows / "node.key")
    return tls_client(port, context)


def test_rotate_a_certificate_and_its_authority(lab, tmp_path):
    members, ports, live = tls_group(lab, tmp_path)
    old, new = (
        shutil.copytree(live.ca.parent, tmp_path / "old"),
        Authority(tmp_path / "new").ca.parent,
    )
    both = [(folder / "ca.crt").read_text() for folder in (old, new)]
    before = links(members)
    variables = {"NODE": f"127.0.0.1:{ports[1]}", "TLS": live.ca.parent, "NEW": new}
    step = partial(follow_recipe, "operations.md", folder=tmp_path, variables=variables)
    with Traffic(partial(connect_trusting, both[:1], old), ports[0], ports[1:]) as traffic:
        step("1. Trust both authorities")
        traffic.go_on(partial(connect_trusting, both, old))
        step("2. Show the new certificate")
        traffic.go_on(partial(connect_trusting, both[1:], new))
        step("3. Drop the old authority")
        traffic.go_on()
    assert links(members) == before
    for member, port in zip(members, ports, strict=True):
        assert member.client("ELECTION", "LOGINS")[1::2] == [b"OK", b"OK"]
        with pytest.raises(OSError), connect_trusting(both, old, port) as client:
            client("PING")


def test_a_certificate_that_the_others_do_not_trust_reaches_one_replica(lab, tmp_path):
    _, ports, live = tls_group(lab, tmp_path)
    old, new = shutil.copytree(live.ca.parent, tmp_path / "old"), Authority(tmp_path / "new")
    (both := tmp_path / "both.crt").write_text(live.ca.read_text() + new.ca.read_text())
    login = ("--cacert", both, "--cert", old / "node.crt", "--key", old / "node.key")
    words = ("config", "set", f"127.0.0.1:{ports[0]}", "--reload-tls", *login)
    shutil.copy(new.cert, live.cert)
    assert "cannot use the private key" in ctl(*words, code=Exit.FAILED)
    shutil.copy(new.key, live.key)
    nodes = ctl_json(*words, code=Exit.FAILED)["nodes"]
    assert [node["result"] for node in nodes] == ["unchanged", "unchanged", "refused"]
    assert "can no longer log in" in nodes[2]["detail"]
    shutil.copytree(old, live.ca.parent, dirs_exist_ok=True)
    ctl(*words)
