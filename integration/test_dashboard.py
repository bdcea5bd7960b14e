"""The dashboard, in the system's Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from integration.harness.waiting import PATIENCE
from integration.harness.web import Site, watched_group

MARKUP = "<img src=x onerror=\"document.title='hit'\"><b>&amp;</b>"

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium",
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


def visit(lab, browser, site, **options):
    """The test fails if the page throws, or asks for anything that is not the node's."""
    page = lab.enter_context(browser.new_context(**options)).new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith(site.url) or faults.append(sent.url))
    lab.callback(lambda: faults and pytest.fail(str(faults)))
    page.goto(site.url)
    return page


def named(page, role):
    return page.locator(f'.node[data-role="{role}"] .mono')


def test_it_follows_a_failover(lab, browser):
    (old, *others), sites = watched_group(lab)
    page = visit(lab, browser, sites[1])
    expect(named(page, "primary")).to_have_text(f"127.0.0.1:{old.port}")
    expect(named(page, "replica")).to_have_count(2)

    old.kill()
    expect(named(page, "unreachable")).to_have_text(f"127.0.0.1:{old.port}")
    expect(named(page, "primary")).to_have_count(1)
    [new] = [server for server in others if server.client.info("replication")["role"] == "master"]
    expect(named(page, "primary")).to_have_text(f"127.0.0.1:{new.port}")
    expect(page.locator("#events")).to_contain_text(f"127.0.0.1:{new.port}")

    others[1].kill()
    expect(page.get_by_role("alert")).to_contain_text("no majority")
    others[0].kill()
    expect(page.get_by_role("alert")).to_contain_text("has not answered")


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
