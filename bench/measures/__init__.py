"""The measures that need only a server's binary. Each one's docstring defines its figures."""

from bench.figures import Measure
from bench.measures import collections, copies, eviction, expiry, streams, strings, threads, waits

MEASURES: dict[str, Measure] = {
    "throughput": strings.throughput,
    "memory": strings.memory,
    "replication": copies.replication,
    "persistence": copies.persistence,
    "snapshot": copies.snapshot,
    "stale": expiry.stale,
    "mass-expiry": expiry.mass_expiry,
    "mass-field-expiry": expiry.mass_field_expiry,
    "expired-events": expiry.expired_events,
    "mass-eviction": eviction.mass_eviction,
    "constant-eviction": eviction.constant_eviction,
    "curve-cost": eviction.curve_cost,
    "waits": waits.waits,
    "io-threads": threads.io_threads,
    "replica-headroom": threads.replica_headroom,
    "big-delete": collections.big_delete,
    "collection-throughput": collections.throughput,
    "collection-memory": collections.memory,
    "stream-throughput": streams.throughput,
    "stream-memory": streams.memory,
}
