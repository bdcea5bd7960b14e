"""Runs clang-tidy in parallel, passing over files whose inputs it has already found clean.

usage: python -m scripts.checks.tidy BUILD_FOLDER FILE...
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.checks.includes import with_project_headers

PROGRAM = "clang-tidy-22"
# The build's warning flags are GCC's, and GCC enforces them.
OPTIONS = ("--quiet", "--extra-arg=-w")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mayfly", "clang-tidy")


def without_precompiled_headers(build: Path) -> Path:
    """A folder with the build's commands, less the headers that only GCC can read."""
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    commands = (build / "compile_commands.json").read_text()
    (folder / "compile_commands.json").write_text(re.sub(r" -include \S+_pch\.hxx", "", commands))
    return folder


def compile_commands(build: Path) -> dict[Path, str]:
    """Each source's command, made the same in every clone."""
    top = Path.cwd()
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(top):
            command = entry["command"].replace(str(top), ".").replace(" -Werror", "")
            commands[source.relative_to(top)] = command
    return commands


def sources_covering(files: list[Path], built: list[Path]) -> list[Path]:
    """The sources among the files, and one more for each header that those do not include."""
    sources = [file for file in files if file.suffix == ".cpp"]
    covered = {header for source in sources for header in with_project_headers(source)}
    for header in files:
        if header not in covered:
            users = (s for s in built if header in with_project_headers(s))
            source = next(users, header)
            sources.append(source)
            covered |= with_project_headers(source)
    return sources


def fingerprint(source: Path, setting: str) -> str:
    configs = {config for folder in source.parents if (config := folder / ".clang-tidy").exists()}
    digest = hashlib.sha256(setting.encode())
    for path in sorted(with_project_headers(source) | configs):
        digest.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def main(build: Path, files: list[Path]) -> int:
    build = without_precompiled_headers(build)
    commands = compile_commands(build)
    tool = hashlib.sha256(subprocess.check_output([PROGRAM, "--version"])).hexdigest()
    stamps = {
        source: CACHE / fingerprint(source, f"{tool} {OPTIONS} {commands.get(source)}")
        for source in sources_covering(files, list(commands))
    }
    # For the sanitizers' interface headers, which clang-tidy's package lacks.
    gcc_headers = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    options = [*OPTIONS, f"--extra-arg=-idirafter{gcc_headers}", "-p", str(build)]
    CACHE.mkdir(parents=True, exist_ok=True)

    def is_clean(source: Path) -> bool:
        # Given no command of its own, clang-tidy borrows that of the most similar file.
        command = [PROGRAM, *options, str(source)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == 0:
            stamps[source].touch()
        else:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    changed = [source for source, stamp in stamps.items() if not stamp.exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(is_clean, changed)).count(False)
    print(f"{len(changed)} checked, {len(stamps) - len(changed)} unchanged, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
