"""A server's HTTP port."""

import base64
import http.client
import json
import ssl
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from integration.harness.ctl import ctl
from integration.harness.group import Group
from integration.harness.lab import Lab
from integration.harness.server import Server
from integration.harness.waiting import PATIENCE


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


def basic(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Site:
    """Reserves a port. Start a server with `flags`."""

    def __init__(self, lab: Lab) -> None:
        self.port = lab.reserve_port()
        self.flags = ("--http-port", self.port, "--http-bind", "127.0.0.1")
        self.url = f"http://127.0.0.1:{self.port}/"

    def ask(
        self,
        path: str,
        headers: dict[str, str] | None = None,
        method: str = "GET",
        tls: ssl.SSLContext | None = None,
    ) -> Response:
        connection = (
            http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=tls)
            if tls
            else http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        )
        with closing(connection):
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def status(self, headers: dict[str, str] | None = None) -> Any:
        return json.loads(self.ask("/api/status", headers).text)

    def metrics(self) -> dict[str, float]:
        """By name and labels, as they are written."""
        lines = self.ask("/metrics").text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in samples}


def watched_group(lab: Lab, *flags: object) -> tuple[list[Server], list[Site]]:
    """A failover group's members, the primary first, and their sites in the same order."""
    sites = [Site(lab) for _ in range(3)]
    group = Group(lab, *flags, own_flags=[site.flags for site in sites])
    primary = group.primary()
    members = [primary, *group.others(primary)]
    return members, [sites[group.members.index(member)] for member in members]


def watched_shards(lab: Lab, count: int, *flags: object) -> tuple[list[Server], list[Site]]:
    """Groups of one that are fit to join a cluster, and their sites in the same order."""
    sites = [Site(lab) for _ in range(count)]
    flags = ("--cluster-mode", "sharded", *flags)
    groups = [Group(lab, *flags, *site.flags, size=1, timeout_ms=300) for site in sites]
    return [group.primary() for group in groups], sites


def create_cluster(nodes: list[Server], folder: Path) -> None:
    ctl("cluster", "create", *nodes, "--store", f"file:{folder}/cluster.json")
