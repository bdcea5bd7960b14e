"""HyperLogLog at sizes, and with damage, that the differential test does not reach."""

import pytest

from integration.harness import programs
from integration.harness.talk import Error, do, expect

SPARSE_HEADER = b"HYLL\x01" + bytes(10) + b"\x80"
DENSE_HEADER = b"HYLL\x00" + bytes(10) + b"\x80"


def test_counts_and_registers_are_those_of_redis(lab):
    ours, theirs = lab.server().client, lab.server(binary=programs.redis()).client
    added = 0
    for size in (1, 100, 1000, 1600, 3000, 40_000, 150_000):
        for client in (ours, theirs):
            client("PFADD", "visitors", *range(added, size))
        added = size
        count = theirs("PFCOUNT", "visitors")
        assert ours("PFCOUNT", "visitors") == count == pytest.approx(size, rel=0.03)
        for source, target in ((ours, theirs), (theirs, ours)):
            target("SET", "moved", source("GET", "visitors"))
            expect(target, ("PFADD moved 0", 0), ("PFCOUNT moved", count))
        assert ours("PFADD", "moved", *range(size)) == 0


@pytest.mark.quick
@pytest.mark.parametrize(
    ("value", "code"),
    [
        (b"HYLL", "WRONGTYPE"),
        (b"HYLL\x02" + bytes(11) + b"\x7f\xff", "WRONGTYPE"),
        (DENSE_HEADER + bytes(12287), "WRONGTYPE"),
        (SPARSE_HEADER, "INVALIDOBJ"),
        (SPARSE_HEADER + b"\x7f\xfe", "INVALIDOBJ"),
        (SPARSE_HEADER + b"\x7f\xfe\x83", "INVALIDOBJ"),
        (SPARSE_HEADER + b"\x3f\x3f\x3f\x3f\x7f", "INVALIDOBJ"),
        (SPARSE_HEADER + b"\x7f\xff" * 200_000 + b"\x80", "INVALIDOBJ"),
    ],
    ids=["stub", "form", "short", "no-runs", "too-few", "too-many", "cut-run", "overflow"],
)
def test_a_damaged_value_is_refused_and_left_alone(lab, value, code):
    client = lab.server().client
    do(client, ("SET", "bad", value), "PFADD good a")
    uses = ("PFADD bad a", "PFCOUNT bad", "PFCOUNT good bad", "PFMERGE new bad", "PFMERGE bad good")
    expect(client, *((use, Error(code)) for use in uses), ("GET bad", value), ("EXISTS new", 0))


def test_a_rank_that_no_element_can_have_is_not_counted(lab):
    client = lab.server().client
    client("SET", "bad", DENSE_HEADER + b"\xff" * 12288)
    expect(client, ("PFCOUNT bad", Error("INVALIDOBJ")))
