"""The HTTP port: its routes, its limits, and who may use it."""

import http.client
import socket
import ssl

import pytest

from integration.harness import programs
from integration.harness.tls import Authority
from integration.harness.waiting import PATIENCE, eventually
from integration.harness.web import Site, basic, watched_group

HEALTH_ROUTES = ["/healthz", "/readyz", "/primary", "/replica"]
FILES = [f"/{file.name}" for file in (programs.TOP / "server/http/dashboard").iterdir()]
OTHER_ROUTES = ["/", "/metrics", "/api/status", *FILES]


def serve(lab, *flags):
    site = Site(lab)
    return site, lab.server(*site.flags, *flags)


def health(site):
    return [site.ask(route).status for route in HEALTH_ROUTES]


def connect(lab, site):
    return lab.enter_context(socket.create_connection(("127.0.0.1", site.port), PATIENCE))


def exchange(lab, site, request):
    connection = connect(lab, site)
    connection.sendall(request)
    return b"".join(iter(lambda: connection.recv(65536), b""))


@pytest.mark.quick
def test_health_routes_follow_the_role(lab):
    primary_site, primary = serve(lab)
    site = Site(lab)
    replica = lab.replica(primary, *site.flags)
    assert health(primary_site) == [200, 200, 200, 503]
    assert health(site) == [200, 200, 503, 200]
    primary.kill()
    eventually(lambda: health(site) == [200, 503, 503, 503], "a stale replica stayed ready")
    assert site.ask("/readyz").text == "replica without a primary\n"
    replica.client("REPLICAOF", "NO", "ONE")
    assert health(site) == [200, 200, 200, 503]


def test_a_primary_without_its_lease_is_not_offered(lab):
    (_, *others), (site, *_) = watched_group(lab)
    assert health(site) == [200, 200, 200, 503]
    for member in others:
        member.kill()
    eventually(lambda: health(site) == [200, 503, 503, 503], "it still claims to be the primary")


def test_tls_demands_a_certificate_for_all_but_health_checks(lab, tmp_path):
    authority, stranger = Authority(tmp_path / "own"), Authority(tmp_path / "other")
    site, _ = serve(lab, "--tls-port", lab.reserve_port(), *authority.flags())

    def ask(route, shows=None):
        context = ssl.create_default_context(cafile=authority.ca)
        if shows:
            context.load_cert_chain(shows.cert, shows.key)
        return site.ask(route, tls=context).status

    assert (ask("/healthz"), ask("/metrics"), ask("/metrics", authority)) == (200, 403, 200)
    with pytest.raises(OSError):
        ask("/metrics", stranger)
    with pytest.raises((OSError, http.client.HTTPException)):
        site.ask("/healthz")


def test_status_has_info_history_keys_and_events(lab):
    site, server = serve(lab)
    server.client("SET", b'a"\xff\n', "v", "EX", 3000)
    status = site.status()
    assert (status["state"], status["ready"]) == ("primary", True)
    assert status["info"]["memory"]["used_memory"] == server.used_memory()
    assert status["info"]["keyspace"]["db0"]["expires"] == 1
    assert any(site.url in event["text"] for event in status["events"])
    eventually(lambda: site.status()["history"][-1]["commands"] > 0, "no reading was taken")
    eventually(lambda: site.status()["keys"]["coverage"] == 1, "the survey did not end")
    keys = site.status()["keys"]
    assert keys["largest"][0]["key"] == r'a"\xff\x0a'
    assert [sum(forecast["keys"]) for forecast in keys["forecasts"]] == [0, 0, 1, 1]


@pytest.mark.quick
def test_only_the_health_routes_work_without_credentials(lab):
    site, server = serve(lab)
    server.client("CONFIG", "SET", "requirepass", "pa:ss")
    assert health(site) == [200, 200, 200, 503]
    wrong = [{}, basic("default", "pa:s"), basic("nobody", "pa:ss"), basic("", "")]
    wrong += [{"Authorization": value} for value in ("Basic", "Basic ====", "Bearer", "pa:ss")]
    for route in [*OTHER_ROUTES, "/nosuch", "/healthz/../metrics"]:
        for headers in wrong:
            response = site.ask(route, headers)
            assert response.status == 401, (route, headers)
            assert response.headers["WWW-Authenticate"].startswith("Basic")
    for route in OTHER_ROUTES:
        for headers in (basic("default", "pa:ss"), basic("", "pa:ss")):
            assert site.ask(route, headers).status == 200
    assert site.ask("/metrics", {"Authorization": "bearer pa:ss"}).status == 200
    assert "pa:ss" not in site.ask("/api/status", basic("", "pa:ss")).text + server.log()


def test_a_user_sees_only_what_its_commands_would_show(lab):
    site, server = serve(lab)
    server.client("ACL", "SETUSER", "app", "on", ">a", "+@read", "~*")
    server.client("ACL", "SETUSER", "scraper", "on", ">s", "+info")
    server.client("CONFIG", "SET", "requirepass", "root")
    assert site.ask("/metrics", basic("scraper", "s")).status == 200
    limited, whole = site.status(basic("scraper", "s")), site.status(basic("default", "root"))
    assert (limited["keys"], limited["events"]) == (None, None)
    assert whole["keys"] and whole["events"]
    assert server.client("ACL", "LOG") == []
    assert site.ask("/metrics", basic("app", "a")).status == 403
    assert len(server.client("ACL", "LOG")) == 1


def test_host_must_be_an_address_or_a_known_name(lab):
    site, _ = serve(lab, "--http-allowed-hosts", "*.Cache.test", "--replica-announce-ip", "me")
    for host in ("10.1.2.3", "[::1]:80", "LocalHost:1", "a.cache.test.", "me:8080"):
        assert site.ask("/metrics", {"Host": host}).status == 200, host
    for host in ("evil.test", "127.0.0.1.evil.test", "a.cache.test.evil.test", "localhost.x", ":1"):
        for route in OTHER_ROUTES + HEALTH_ROUTES:
            assert site.ask(route, {"Host": host}).status == 403, host


def test_it_is_read_only_and_knows_its_routes(lab):
    site, _ = serve(lab)
    for method in ("POST", "PUT", "DELETE"):
        assert site.ask("/healthz", method=method).status == 405
    assert site.ask("/primary?from=balancer", method="OPTIONS").status == 200
    assert site.ask("/../CMakeLists.txt").status == 404
    assert "default-src 'self'" in site.ask("/").headers["Content-Security-Policy"]


def test_requests_may_be_pipelined_and_head_has_no_body(lab):
    site, _ = serve(lab)
    requests = b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n"
    answer = exchange(lab, site, requests)
    assert (answer.count(b" 200 OK\r\n"), answer.count(b"primary\n")) == (2, 1)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01\x00\x05hello\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nHost: evil.test\r\n\r\n", 400),
        (b"GET /" + b"x" * 100_000, 431),
        (b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413),
        (b"POST / HTTP/1.1\r\nContent-Length: 25\r\n\r\nGET /healthz HTTP/1.1\r\n\r\n", 405),
    ],
    ids=["not HTTP", "two hosts", "long", "huge body", "a request as the body"],
)
def test_a_bad_request_gets_one_answer_and_is_closed(lab, request_bytes, status):
    site, _ = serve(lab)
    answer = exchange(lab, site, request_bytes)
    assert (int(answer.split()[1]), answer.count(b"Cache-Control")) == (status, 1)


def test_stuck_clients_shut_out_neither_probes_nor_commands(lab):
    site, server = serve(lab)
    stuck = [connect(lab, site) for _ in range(100)]
    connect(lab, site).sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 1000)
    assert site.ask("/healthz").status == 200
    assert server.client("PING") == "PONG"
    assert stuck[0].recv(1) == b""


def test_a_port_in_use_stops_the_start(lab):
    site, _ = serve(lab)
    with pytest.raises(RuntimeError, match="`http-port`: cannot listen"):
        lab.server(*site.flags)
