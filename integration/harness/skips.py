"""Under CI=true a skip is a failure, so that CI cannot pass for want of Docker or a peer."""

import os

import pytest

BY_DESIGN = "by design: "


def by_design(condition: bool, reason: str) -> pytest.MarkDecorator:
    """The one kind of skip that CI allows: the test is opt-in, or means nothing in this build."""
    return pytest.mark.skipif(condition, reason=BY_DESIGN + reason)


def fail_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    """Turns the report of a skip into that of a failure, unless CI allows the skip."""
    # An expected failure is reported as skipped too, but without this tuple.
    if os.environ.get("CI") != "true" or not isinstance(report.longrepr, tuple):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if report.skipped and not reason.startswith(BY_DESIGN):
        report.outcome = "failed"
        report.longrepr = f"CI=true allows no skip: {reason}"
