import functools

import pytest

pytest.register_assert_rewrite("integration.harness")

from integration.harness import containers, programs, skips  # noqa: E402
from integration.harness.cluster import shared_cluster  # noqa: E402
from integration.harness.lab import Lab  # noqa: E402
from integration.harness.waiting import TooSlow  # noqa: E402


@pytest.fixture
def lab():
    """Starts servers. The test fails if one crashes or a sanitizer reports on it."""
    with Lab() as lab:
        yield lab
        for server in lab.servers:
            print(f"--- log of the server on port {server.port}\n{server.log()[-3000:]}")
        lab.assert_no_crash()


@pytest.fixture(scope="module")
def cluster():
    """Three shards of one node each, and a spare, which a module's tests share."""
    with shared_cluster(spares=1) as cluster:
        yield cluster


@pytest.fixture
def peer():
    """`peer("valkey")` is the path of that peer's server; the test is skipped without it."""

    def find(name, program="redis-server"):
        return programs.peer(name, program) or pytest.skip(f"scripts/peers has not got {name}")

    return find


@pytest.fixture(scope="session")
def base_image():
    """The name of a minimal Debian image; the test is skipped where Docker cannot run it."""
    if not containers.succeeds("docker", "info"):
        pytest.skip("there is no Docker engine here")
    return containers.make_base_image()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    skips.fail_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    skips.fail_in_ci(report)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Starts a test over, with later deadlines, only if its own set-up missed one."""
    test = pyfuncitem.obj

    @functools.wraps(test)
    def with_retries(**fixtures):
        for _ in range(2):
            try:
                return test(**fixtures)
            except TooSlow:
                fixtures["lab"].start_over()
        return test(**fixtures)

    if "lab" in pyfuncitem.fixturenames:
        pyfuncitem.obj = with_retries
