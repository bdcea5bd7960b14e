"""mayflyctl cluster, with its record in a real etcd."""

import json
import signal
import socket
import threading
from contextlib import suppress

import pytest

from integration.harness.cluster import SLOTS, Cluster, sharded_groups
from integration.harness.ctl import Exit, ctl
from integration.harness.etcd import Etcd
from integration.harness.tls import Authority
from integration.harness.waiting import eventually


@pytest.fixture
def etcd_program(peer):
    return peer("etcd", "etcd")


def record_in(etcd):
    return json.loads(etcd.ctl("get", "mayfly", "--print-value-only"))


class Relay:
    """Passes HTTP requests on to etcd, and hangs up in place of a reply if `loses(request)`."""

    def __init__(self, lab, etcd, loses):
        self._etcd, self._loses = etcd, loses
        self._listener = lab.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.endpoint = f"127.0.0.1:{self._listener.getsockname()[1]}"
        lab.callback(self._listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, client.makefile("rb") as requests:
            head = b"".join(iter(lambda: requests.readline().removeprefix(b"\r\n"), b""))
            if not head:  # The client left without asking anything.
                return
            length = int(head.partition(b"Content-Length:")[2].split()[0])
            request = head + b"Connection: close\r\n\r\n" + requests.read(length)
            with socket.create_connection(("127.0.0.1", self._etcd.port)) as server:
                server.sendall(request)
                reply = b"".join(iter(lambda: server.recv(65536), b""))
            if not self._loses(request):
                client.sendall(reply)


def test_without_etcd_a_cluster_serves_fails_over_and_finishes_a_move(lab, etcd_program):
    etcd = Etcd(lab, etcd_program)
    store = f"etcd://{etcd.endpoint}/mayfly"
    cluster = Cluster(
        lab, "--replication-ack", "quorum", shards=2, size=3, timeout_ms=500, store=store
    )
    data = cluster.fill(1000)
    source, target = cluster.groups

    # etcd dies as it answers the read after the one write, so the move has only just been ordered.
    seen = []

    def loses(request):
        seen.append(b"/txn" in request)
        if seen[-2:] == [True, False]:
            etcd.kill()
        return False

    cluster.store = f"etcd://{Relay(lab, etcd, loses).endpoint}/mayfly"
    mover = cluster.start("move", "0-4095", target.primary())
    eventually(lambda: len(cluster.slots_of(target)) == SLOTS * 3 // 4, "the move did not end")
    assert (etcd.process.poll() is not None, mover.poll()) == (True, None)
    mover.kill()
    cluster.store = store
    controller = cluster.start("run")
    assert "The controller is waiting" in controller.stdout.readline()

    for group in (source, target):
        group.primary().kill()
    assert cluster.read(data) == data
    data |= cluster.fill(100, "later:")
    assert "cannot connect" in cluster.ctl("rebalance", code=Exit.FAILED)
    status = cluster.ctl_json("status", cluster.seed, code=Exit.FOUND)
    assert [shard["ranges"] for shard in status["shards"]] == ["4096-8191", "0-4095,8192-16383"]

    controller.send_signal(signal.SIGSTOP)
    etcd.start()
    assert [move["slots"] for move in record_in(etcd)["moves"]] == ["0-4095"]
    controller.send_signal(signal.SIGCONT)
    eventually(lambda: record_in(etcd)["moves"] == [], "the move was not closed")
    assert record_in(etcd)["slots"][0] == {"range": "0-4095", "shard": 2, "epoch": 2}
    assert cluster.read(data) == data


def test_a_write_whose_answer_is_lost_is_made_once(lab, etcd_program):
    etcd = Etcd(lab, etcd_program)
    relay = Relay(lab, etcd, lambda request: b"/txn" in request)
    dead = f"127.0.0.1:{lab.reserve_port()}"
    cluster = Cluster(lab, shards=1, spares=1, store=f"etcd://{dead},{relay.endpoint}/mayfly")
    assert record_in(etcd)["version"] == 1

    cluster.store = f"etcd://{relay.endpoint},{etcd.endpoint}/mayfly"
    cluster.add()
    assert (record_in(etcd)["version"], record_in(etcd)["last_shard"]) == (2, 2)
    assert cluster.ctl_json("rebalance")["slots"] == SLOTS // 2

    etcd.ctl("put", "mayfly", "hello")
    assert "it is not JSON" in cluster.ctl("status", code=Exit.DAMAGED)
    cluster.store = f"etcd://127.0.0.1:{lab.server('--http-port', dead.split(':')[1]).port}/mayfly"
    assert cluster.store in cluster.ctl("status", code=Exit.FAILED)
    cluster.store = f"etcd://{dead}/mayfly"
    assert "does not answer as etcd" in cluster.ctl("status", code=Exit.FAILED)


def test_etcd_with_tls_and_a_password(lab, etcd_program, tmp_path):
    tls = Authority(tmp_path)
    etcd = Etcd(lab, etcd_program, tls)
    etcd.require_password("ann", "s3/cr@t", "mayfly")
    nodes = [group.primary() for group in sharded_groups(lab, 2)]
    trust = ("--store-cacert", tls.ca, "--store-cert", tls.cert, "--store-key", tls.key)
    store = f"etcds://{etcd.endpoint}/mayfly"
    login = {"MAYFLY_STORE_USER": "ann", "MAYFLY_STORE_PASSWORD": "s3/cr@t"}

    def create(*options, code=Exit.FAILED, env=None):
        printed = ctl("cluster", "create", *nodes, "--store", *options, code=code, env=env)
        assert "s3" not in printed
        return printed

    assert "TLS handshake failed" in create(store, env=login)
    assert "etcds://" in create(store.replace("etcds", "etcd"), env=login)
    assert "a user is needed" in create(store, *trust)
    assert "invalid user ID or password" in create(store.replace("//", "//ann:s3@"), *trust)
    assert "permission denied" in create(store + "2", *trust, env=login)
    assert "is made" in create(store, *trust, code=Exit.OK, env=login)
    assert store in create(store.replace("//", "//ann:s3%2Fcr%40t@"), *trust, code=Exit.OK)
    assert len(record_in(etcd)["shards"]) == 2
    assert "s3" not in ctl("cluster", "create", "--help", env=login)
