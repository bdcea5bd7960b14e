"""Where the programs under test and their peers are, and libraries to preload into them."""

import os
import shutil
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("MAYFLY_BIN") or TOP / "build/release/bin").absolute()
PEERS = Path(os.environ.get("MAYFLY_PEERS") or TOP / "build/peers").absolute()

SERVER = str(BIN / "mayfly-server")
CTL = str(BIN / "mayflyctl")
# Such a build has the sanitizer's allocator.
SANITIZED = BIN.parent.name.startswith(("asan", "tsan"))
REFERENCE = "redis74"  # The peer whose behaviour mayfly follows.


def peer(name: str, program: str = "redis-server") -> str | None:
    """A program of a peer in scripts/packages/peers.txt, if that peer is installed."""
    return shutil.which(program, path=PEERS / name / "bin")


def redis(program: str = "redis-server") -> str:
    """A program of the reference Redis, or failing that the system's."""
    found = peer(REFERENCE, program) or shutil.which(program)
    if found is None:
        raise FileNotFoundError(f"{program} is not installed; scripts/test installs it")
    return found


def library_of(source: str, folder: Path) -> str:
    """Compiles C++ into a library for LD_PRELOAD."""
    library = str(folder / "preloaded.so")
    build = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(build, input=source, text=True, check=True)
    return library


def faketime_library() -> str:
    return str(next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1")))
