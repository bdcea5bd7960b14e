"""Measures Redis-compatible servers side by side and prints the median of each figure.

The first server is the subject, and each ratio is its figure over the best of the others'. With
none named, they are this build, Redis and Valkey. YARDSTICK_KEYS (a million) sets the size.
"""

import argparse
import functools
import json
import os
import shutil
import statistics
import sys
from pathlib import Path

from bench import report
from bench.figures import Measure, Table
from bench.measures import MEASURES
from bench.measures.hit_ratio import TRACE_FILES, TRACE_MEASURES
from integration.harness import programs
from integration.harness.client import ReplyError


def compare(name: str, measure: Measure, servers: dict[str, str], rounds: int) -> Table:
    """Servers take turns, so drift in the machine hits all alike."""
    runs: dict[str, dict[str, list[float]]] = {}
    for _ in range(rounds):
        for label, binary in servers.items():
            try:
                figures = measure(binary)
            except (RuntimeError, OSError, ReplyError) as error:
                raise RuntimeError(f"{name} failed on {label}: {error}") from error
            for figure, number in figures.items():
                runs.setdefault(f"{name}.{figure}", {}).setdefault(label, []).append(number)
    return {
        figure: {label: statistics.median(numbers) for label, numbers in row.items()}
        for figure, row in runs.items()
    }


def labelled_binary(word: str) -> tuple[str, str]:
    label, _, binary = word.partition("=")
    if not shutil.which(binary):
        raise argparse.ArgumentTypeError(f"{word!r} is not LABEL=BINARY, or names no program")
    return label, os.path.abspath(binary) if os.sep in binary else binary


def default_servers() -> dict[str, str]:
    peers = {name: binary for name in ("redis", "valkey") if (binary := programs.peer(name))}
    return {"mayfly": programs.SERVER} | (peers or {"redis": programs.redis()})


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("servers", nargs="*", metavar="LABEL=BINARY", type=labelled_binary)
    add(
        "-m",
        "--measure",
        action="append",
        choices=[*MEASURES, *TRACE_MEASURES],
        help="default: all",
    )
    add("-r", "--rounds", type=int, default=3)
    add("--traces", type=Path, help=f"for hit ratios: a folder of {TRACE_FILES}, a number a line")
    add("--save", type=Path, metavar="FILE", help="also writes the figures there, as JSON")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true")
    output.add_argument("--markdown", action="store_true")
    args = parser.parse_args()

    measures = dict(MEASURES)
    if args.traces and any(args.traces.glob(TRACE_FILES)):
        for name, on_traces in TRACE_MEASURES.items():
            measures[name] = functools.partial(on_traces, args.traces)
    elif args.traces or TRACE_MEASURES.keys() & (args.measure or ()):
        parser.error(f"hit ratios need --traces, a folder that holds {TRACE_FILES} files")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    servers = dict(args.servers) or default_servers()
    style = report.markdown_line if args.markdown else report.plain_line
    if not args.json:
        print(style(report.heading(list(servers))))
    if args.markdown:
        print(style(["---", *["---:"] * (len(servers) + 1)]))
    table: Table = {}
    status = 0
    for name in args.measure or measures:
        try:
            rows = compare(name, measures[name], servers, args.rounds)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            status = 1
            continue
        table |= rows
        if args.save:
            args.save.write_text(json.dumps(table))
        if not args.json:
            for figure, row in rows.items():
                print(style(report.cells(figure, row, list(servers))), flush=True)
    if args.json:
        print(json.dumps(table))
    return status


if __name__ == "__main__":
    sys.exit(main())
