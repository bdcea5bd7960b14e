"""The dashboard, in the system's Chromium."""

import re
import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from integration.harness import programs
from integration.harness.ctl import ctl
from integration.harness.group import Group
from integration.harness.waiting import PATIENCE, eventually
from integration.harness.web import Site, create_cluster, watched_group, watched_shards

MARKUP = "<img src=x onerror=\"document.title='hit'\"><b>&amp;</b>"
# A read of the snapshot never ends on a worker's thread, so the node stays loading.
STALLED_READS = """
#include <sys/syscall.h>
#include <unistd.h>
extern "C" ssize_t pread(int file, void* into, size_t size, off_t at) {
  while (gettid() != getpid()) pause();
  return syscall(SYS_pread64, file, into, size, at);
}
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium",
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


def visit(lab, browser, site, may_go_to=None, **options):
    """The test fails if the page throws, or asks for anything that is not the node's."""
    page = lab.enter_context(browser.new_context(**options)).new_page()
    faults, allowed = [], (site.url, may_go_to or site.url)
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
    lab.callback(lambda: faults and pytest.fail(str(faults)))
    page.goto(site.url)
    return page


def named(page, role):
    return page.locator(f'.node[data-role="{role}"] .mono')


def test_it_follows_a_failover(lab, browser):
    (old, *others), sites = watched_group(lab)
    page = visit(lab, browser, sites[1])
    expect(named(page, "primary")).to_have_text(old.address)
    expect(named(page, "replica")).to_have_count(2)
    eventually(lambda: sites[1].status()["history"][-1]["primary"], "no reading names a primary")
    primaries = {reading["primary"] for reading in sites[1].status()["history"]}
    assert primaries <= {"", *(member.address for member in (old, *others))}

    old.kill()
    expect(named(page, "unreachable")).to_have_text(old.address)
    expect(named(page, "primary")).to_have_count(1)
    [new] = [server for server in others if server.client.info("replication")["role"] == "master"]
    expect(named(page, "primary")).to_have_text(new.address)
    expect(page.locator("#events")).to_contain_text(new.address)
    for chart in ("traffic", "hits", "leaving", "memory"):
        expect(page.locator(f"#{chart} line.mark").last).to_be_attached()

    others[1].kill()
    expect(page.get_by_role("alert")).to_contain_text("no majority")
    others[0].kill()
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text(f"127.0.0.1:{others[0].port} is gone. It has not answered")
    expect(page).to_have_title(re.compile("^gone"))
    links = alert.get_by_role("link").evaluate_all("links => links.map(link => link.href)")
    assert sorted(links) == sorted([sites[0].url, sites[2].url])
    others[0].start()
    expect(page.locator("body")).not_to_have_class("stale")


@pytest.mark.parametrize("role", ["member", "replica"])
def test_a_node_that_is_loading_says_only_that(lab, browser, tmp_path, monkeypatch, role):
    site = Site(lab)
    if role == "member":
        node = Group(lab, *site.flags, size=1).primary()
    else:
        node = lab.replica(lab.server(), *site.flags)
    node.client("SAVE")
    node.kill()
    monkeypatch.setenv("LD_PRELOAD", programs.library_of(STALLED_READS, tmp_path))
    lab.spawn(node.command)

    def is_loading():
        with suppress(ConnectionError):
            return site.status()["state"] == "loading"

    eventually(is_loading, "it is not loading")
    page = visit(lab, browser, site)
    expect(page.locator("#nodes .pill")).to_have_text(["loading"])
    expect(page.locator("body")).not_to_contain_text("undefined")


def test_it_shows_the_largest_prefixes_until_there_are_namespaces(lab, browser):
    site = Site(lab)
    server = lab.server(*site.flags)
    server.client("MSET", f"{MARKUP}:1", "v", "jobs:1", "v", "jobs:2", "v")
    page = visit(lab, browser, site)
    expect(page.locator("#namespaces tbody")).to_contain_text(f"{MARKUP}:")
    server.client("CONFIG", "SET", "namespace", "queue jobs: evict no")
    expect(page.locator("#namespaces tbody")).to_have_text(re.compile("^queue2.*never evicted$"))


def test_it_links_to_the_other_members(lab, browser):
    sites = [Site(lab) for _ in range(2)]
    announced = (*sites[1].flags, "--http-announce-address", f"cache.test:{sites[1].port}")
    group = Group(lab, own_flags=[sites[0].flags, announced, ()])
    names = [member.address for member in group.members]
    page = visit(lab, browser, sites[1], may_go_to=sites[0].url)
    expect(named(page, "replica")).to_have_count(2)
    expect(page.locator("#nodes a")).to_have_text([names[0]])

    page.locator("#nodes a").click()
    expect(page.locator("#node")).to_have_text(names[0])
    expect(page.locator("#nodes a")).to_have_attribute("href", f"//cache.test:{sites[1].port}/")
    assert sites[1].ask("/", {"Host": f"cache.test:{sites[1].port}"}).status == 200


def test_it_shows_the_shards_and_a_move(lab, browser, tmp_path):
    nodes, sites = watched_shards(lab, 2)
    page = visit(lab, browser, sites[0])
    expect(page.get_by_role("alert")).to_contain_text("This group is in no cluster")
    expect(page.locator("#cluster")).to_be_hidden()

    create_cluster(nodes, tmp_path)
    ctl("cluster", "drain", nodes[1], "--store", f"file:{tmp_path}/cluster.json")
    nodes[1].kill()
    expect(page.locator("#shards .pill")).to_have_text(["this shard", "unheard"])
    expect(page.locator("#shards .note").first).to_have_text("16,384 slots (100%) · 1 member")
    expect(page.locator("#moves")).to_contain_text(re.compile(r"0 given, [1-9]\d* taken"))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_change_of_role_is_marked_and_a_refusal_is_not_taken_for_a_death(lab, browser):
    site = Site(lab)
    primary = lab.server()
    client = lab.replica(primary, *site.flags).client
    page = visit(lab, browser, site)
    name = primary.address
    eventually(lambda: site.status()["history"][-1]["primary"] == name, "no reading names it")
    client("REPLICAOF", "NO", "ONE")
    expect(page.locator("#traffic line.mark")).to_have_count(1)
    client("ACL", "SETUSER", "default", "-info")
    expect(page.get_by_role("alert")).to_contain_text("It answers 403: This user lacks +info.")


def test_a_key_named_like_html_stays_text(lab, browser):
    site = Site(lab)
    client = lab.server(*site.flags).client
    client("SET", MARKUP, "v")
    client("CONFIG", "SET", "requirepass", "secret")
    # With the page's policy out of the way, so that this tests the page's own care.
    login = {"username": "default", "password": "secret"}
    page = visit(lab, browser, site, http_credentials=login, bypass_csp=True)
    expect(page.locator("#largest .mono")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.title() != "hit"


def test_it_warns_of_an_avalanche_and_fits_a_phone(lab, browser):
    site = Site(lab)
    client = lab.server(*site.flags).client
    for i in range(2000):
        client("SET", f"{i:0200}", "v", "EX", 400)
    page = visit(lab, browser, site, viewport={"width": 360, "height": 700})
    expect(page.locator("#forecast strong")).to_contain_text("expire together")
    expect(page.locator("#forecast .bar.red").first).to_be_visible()
    page.get_by_role("button", name="1 min", exact=True).click()
    expect(page.locator("#forecast .bar")).to_have_count(0)
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360
