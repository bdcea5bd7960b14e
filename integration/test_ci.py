"""CI cannot pass by leaving out the tests whose programs are missing."""

import os
import shutil
import subprocess
import sys

import pytest

from integration.harness import programs
from integration.harness.waiting import PATIENCE

WANTING = {
    "peer": "def test(peer): peer('valkey')",
    "docker": "def test(base_image): pass",
    "skipif": "@pytest.mark.skipif(True, reason='no such program')\ndef test(): pass",
    "module": "pytest.importorskip('no_such_module')",
}


def run(command, folder, **variables):
    """Runs the command with no peers, and with only the programs in `folder` on its PATH."""
    env = {"PATH": str(folder), "MAYFLY_PEERS": str(folder), **variables}
    return subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE
    )


def run_pytest(source, folder, ci):
    imports = "import pytest\nfrom integration.harness import skips\n"
    (folder / "test_it.py").write_text(f"{imports}{source}\n")
    command = [sys.executable, "-m", "pytest", "-p", "integration.conftest"]
    return run(
        command, folder, CI=ci, PYTHONPATH=str(programs.TOP), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )


@pytest.mark.parametrize("want", WANTING)
def test_a_skip_fails_only_in_ci(tmp_path, want):
    assert "1 skipped" in run_pytest(WANTING[want], tmp_path, ci="").stdout
    in_ci = run_pytest(WANTING[want], tmp_path, ci="true")
    assert in_ci.returncode != 0
    assert "CI=true allows no skip" in in_ci.stdout


def test_a_skip_by_design_passes_in_ci(tmp_path):
    in_ci = run_pytest("@skips.by_design(True, 'opt-in')\ndef test(): pass", tmp_path, ci="true")
    assert in_ci.returncode == 0
    assert "1 skipped" in in_ci.stdout


def test_without_micromamba_ci_needs_the_peers_to_be_there(tmp_path):
    for program in ("bash", "dirname", "sed"):
        os.symlink(shutil.which(program), tmp_path / program)
    peers = [programs.TOP / "scripts/peers"]
    assert run(peers, tmp_path).returncode == 0
    in_ci = run(peers, tmp_path, CI="true")
    assert in_ci.returncode == 1
    assert "micromamba" in in_ci.stderr

    for line in (programs.TOP / "scripts/packages/peers.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, package = line.split()
            records = tmp_path / name / "conda-meta"
            records.mkdir(parents=True)
            (records / f"{package.replace('=', '-')}-0.json").touch()
    assert run(peers, tmp_path, CI="true").returncode == 0
