"""Draws the headline figures of a run as an SVG: each bar is mayfly's lead over the better peer.

usage: scripts/bench --save run.json && python3 -m bench.chart < run.json > docs/performance.svg
"""

import json
import math
import sys
from html import escape

from bench.figures import Table, more_is_better

SHOWN = {
    "throughput.get_depth32_kops": "GET, pipelined",
    "throughput.set_depth32_kops": "SET with a TTL, pipelined",
    "replication.set_with_replica_kops": "… with a replica",
    "persistence.set_with_aof_kops": "… with the AOF",
    "constant-eviction.set_depth32_kops": "… while evicting",
    "throughput.mixed_depth1_kops": "One request at a time",
    "memory.overhead_bytes_per_key": "Memory overhead per key",
    "replication.full_sync_s": "Full sync",
    "persistence.restart_s": "Restart",
    "snapshot.save_s": "Snapshot under writes",
    "mass-eviction.drain_s": "Evicting three quarters",
    "mass-expiry.drain_s": "Expiring a million keys",
}
LEFT, DOUBLING, ROW = 230, 90, 26  # In pixels.


def lead(figure: str, row: dict[str, float]) -> float:
    own, *peers = row.values()
    if not peers:
        sys.exit(f"{figure} was measured for no peer, so there is nothing to compare it with")
    return own / max(peers) if more_is_better(figure) else min(peers) / own


def chart(table: Table) -> str:
    leads = {label: lead(name, table[name]) for name, label in SHOWN.items() if name in table}
    doublings = math.ceil(math.log2(max(2, *leads.values())))
    width, bottom = LEFT + doublings * DOUBLING + 60, 44 + ROW * len(leads)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Times better than the better peer</text>',
    ]
    for step in range(doublings + 1):
        x = LEFT + step * DOUBLING
        parts.append(f'<path d="M{x} 38V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{2**step}</text>')
    for place, (label, times) in enumerate(leads.items()):
        y, length = 44 + place * ROW, math.log2(times) * DOUBLING
        parts += [
            f'<text x="12" y="{y + 13}">{escape(label)}</text>',
            f'<rect x="{LEFT + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" height="17"'
            f' fill="{"#1f8a70" if times >= 1 else "#c0392b"}"/>',
            f'<text x="{LEFT + max(length, 0) + 6:.0f}" y="{y + 13}">{times:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart(json.load(sys.stdin)))
