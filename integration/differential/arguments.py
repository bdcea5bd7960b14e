"""The kinds of argument that a syntax can name: mostly usual values, now and then a boundary.

No draw makes a key expire during a run, blocks for long or takes much memory.
"""

import math
from collections.abc import Callable, Sequence
from random import Random

Argument = Callable[[Random], object]

# Both servers switch encodings at these small sizes, so that keys cross them all the time.
PACKED_ENTRIES, PACKED_BYTES = 4, 12
# Every absolute deadline drawn is later than this, and every relative one falls before it.
FAR_FUTURE_S = 5_000_000_000

MAX, MIN = 2**63 - 1, -(2**63)
_NOT_INTEGERS = ("", "x", "1.5", " 1", "1 ", "+1", "01", "-0", "1e2", "0x1", MAX + 1, MIN - 1)
_EDGES = (MAX, MAX - 1, MIN, MIN + 1, 2**31, -(2**31) - 1, 2**32)
_NOT_FLOATS = ("", "x", "nan", " 1", "1 ", "1.5x", "1e", "--1")
_ODD_SCORES = ("inf", "-inf", "+inf", "Infinity", "1e308", "-1e308", "1e400", "5e-324", "1e-7")
_LONG_SCORES = ("1e17", "1e21", 2**53 + 1, MAX, ".5", "5.", "+3", "0.1", "123456.789012345678")
# On each side of where Redis changes notation.
_NOTATIONS = ("1.5e22", "1.2345678e25", "0.000012", "0.00001234", "-0.0012345678", "12345.1234567")
_BAD_TTLS = (0, -1, MAX, MIN, "", "x", "1.5", MAX + 1)
_LETTERS = tuple("abcdefg")
_ODD_MEMBERS = ("", "A", "07", "-0", "1.5", MAX, MIN, MAX + 1, 70_000, b"\xfe\0\r\n")
_THRESHOLD_MEMBERS = ("m" * PACKED_BYTES, "m" * (PACKED_BYTES + 1))
_LAST_ID = f"{2**64 - 1}-{2**64 - 1}"
_IDS = tuple(f"5-{sequence}" for sequence in range(7))
_ODD_IDS = ("0", "0-1", "4", "5", "05-01", "+5", "6-0", f"5-{2**64 - 1}", _LAST_ID)
_NOT_IDS = ("", "x", "-", "+", "5-", "-5", "5-1x", "0-0-0", f"{2**64}-1")
# DUMP of a small value of each type.
_PAYLOADS = [
    bytes.fromhex(text)
    for text in (
        "0004746578740900ac0177a19e33c680",
        "0102017801790900b0046dff7b02eec8",
        "02020131013209007042bf206d36553a",
        "05010161000000000000f03f090009046c4241b555a1",
        "04010161013109007ec40ca46efebea1",
    )
]

TYPES = ("string", "hash", "list", "set", "zset", "stream")
KEYS = tuple(f"{kind}{number}" for kind in TYPES for number in range(3))


def mostly(usual: Sequence[object], unusual: Sequence[object] = ()) -> Argument:
    return lambda rng: rng.choice(unusual if unusual and rng.random() < 0.12 else usual)


def _key_of(kind: str) -> Argument:
    return mostly([key for key in KEYS if key.startswith(kind)], KEYS)


def _relative_ttl(per_second: int) -> Argument:
    # Far apart, so that GT and LT never hang on the moment at which each server ran a command.
    step = 1000 * per_second
    overflows = MAX * per_second // 1000 - 1
    return mostly(range(100 * step, 1_000_000 * step, step), (overflows, *_BAD_TTLS))


def _absolute_deadline(per_second: int, past: Sequence[int] = ()) -> Argument:
    start = (FAR_FUTURE_S + 1) * per_second
    future = [start + offset for offset in (0, 1, 499, 500, 999, 1000)]
    return mostly(future, (*past, MAX // 1000 + 1, *_BAD_TTLS))


def _angle(centres: Sequence[float], unusual: Sequence[object]) -> Argument:
    """Near one of a few centres. Some are exactly on one, so that distances tie."""

    def draw(rng: Random) -> object:
        if rng.random() < 0.01:
            return rng.choice(unusual)
        centre = rng.choice(centres)
        spread = rng.choice((0, 0.001, 0.1, 1))
        return round(centre - math.copysign(rng.random() * spread, centre), 6)

    return draw


NAMED: dict[str, Argument] = {
    **{kind: _key_of(kind) for kind in TYPES},
    "key": mostly(KEYS, ("", b"\xff\0\r\n", "missing")),
    "db": mostly((0, 0, 0, 1), (-1, 16, "x", "", 2**31, MAX + 1)),
    "pattern": mostly(
        ("*", "?", "a*", "*1", "[a-c]", "[^a]*", "s*", "*s?t[01]", "list0"),
        ("", "[", "[]", "\\", "\\a", "[c-a]", "**?*", "[a\\]]", "A"),
    ),
    "value": mostly(
        ("a", "hello", "hallo world", "", 0, 1, -7, 42, 10_000, "2.5"),
        (*_EDGES, *_NOT_INTEGERS, "v" * 44, "v" * 45, "long " * 60, b"\0\xff\r\n", b"\xff\xff"),
    ),
    "member": mostly((*_LETTERS, 1, 2, 3), (*_ODD_MEMBERS, *_THRESHOLD_MEMBERS)),
    "numeral": mostly(range(-2, 7), (70_000, 2**40, MAX, MIN)),
    "integer": mostly(range(-5, 10), (*_EDGES, *_NOT_INTEGERS)),
    "index": mostly(range(-6, 7), (100, -100, *_EDGES, *_NOT_INTEGERS)),
    "position": mostly(range(-6, 7), (100, -100, *_NOT_INTEGERS)),
    "count": mostly((1, 1, 2, 3, 5, 20), (0, -1, MAX, MIN, *_NOT_INTEGERS)),
    "picks": mostly(range(-7, 8), (0, 100, -100, MAX, MIN, *_NOT_INTEGERS)),
    "offset": mostly(range(50), (300, -1, 2**32, 2**40, *_NOT_INTEGERS)),
    "bit": mostly((0, 1), (2, -1, "x", "")),
    "bit_type": mostly(
        ("u1", "i1", "u4", "i5", "u8", "i8", "i16", "u32", "u63", "i64"),
        ("u64", "i65", "u0", "x8", "i", "", "I8"),
    ),
    "bit_offset": mostly((*range(20), "#0", "#1", "#3"), (-1, "#-1", "#", "x", 2**32)),
    "float": mostly(
        (0, 1, -1, "0.5", "-2.25", "0.1", "3.0", "1e3"), ("inf", "-inf", "1e20", *_NOT_FLOATS)
    ),
    "score": mostly(
        (0, 1, 1, 2, 3, -1, "1.5"), (*_ODD_SCORES, *_LONG_SCORES, *_NOTATIONS, *_NOT_FLOATS)
    ),
    "weight": mostly((0, 1, 2, -1, "0.5"), ("inf", "-inf", "x", "nan")),
    "score_bound": mostly(
        ("-inf", "+inf", "-inf", "+inf", 0, 1, 2, 3, "(0", "(1", "(3", "1.5"),
        ("(inf", "(-inf", "(", "[1", "nan", "x", "(1x"),
    ),
    "lex_bound": mostly(
        ("-", "+", "-", "+", "[a", "(a", "[c", "(e", "[g", "[", "("), ("a", "", "+a", "-a")
    ),
    "seconds": _relative_ttl(1),
    "milliseconds": _relative_ttl(1000),
    "unix_seconds": _absolute_deadline(1, past=(1, 1000)),
    "unix_milliseconds": _absolute_deadline(1000, past=(1, 1000)),
    "future_seconds": _absolute_deadline(1),
    "future_milliseconds": _absolute_deadline(1000),
    "timeout": mostly(("0.001", "0.002"), (-1, "x", "", "nan", "1e30")),
    "channel": mostly(("news", "news:1", "note"), ("", b"\xff\r\n")),
    "channels": mostly(("n*", "news*", "news:?", "note"), ("", "[")),
    "weight_key": mostly([f"w_{member}" for member in (*_LETTERS, 1, 2, 3)]),
    "record_key": mostly([f"r_{member}" for member in (*_LETTERS, 1, 2, 3)]),
    "payload": mostly(_PAYLOADS, ("", "x", _PAYLOADS[0][2:], _PAYLOADS[1][:-1] + b"?")),
    "sketch": mostly(("sketch0", "sketch1", "sketch2"), ("TEXT", "QUEUE")),
    "visitor": lambda rng: rng.randbytes(rng.randrange(20)),
    "digest": mostly(("9555e8555c62dcfd", "9555E8555C62DCFD", "0" * 16), ("", "9555", "g" * 16)),
    "longitude": _angle((13.4, 0, 179.99, -179.99), (180, -180, 0, "180.0001", "inf", "x")),
    "latitude": _angle((38.1, 38.1, 0, 70, -84), (85.05112878, -85.05112878, 0, 86, "nan")),
    "corner_x": lambda rng: round(rng.uniform(12.3, 13.6), 4),
    "corner_y": lambda rng: round(rng.uniform(37, 38.3), 4),
    "length": mostly((0.1, 1, 30, 200, 1500, 9000, 30_000), (0, -1, "1e9", "inf", "x")),
    "unit": mostly(("km", "km", "km", "KM", "m", "mi", "ft"), ("yd", "")),
    "place": lambda rng: f"p{rng.randrange(80)}",
    "new_id": mostly(("5-*",), ("5-3", "5", "4-*", "5-20", "0-*", "5-*-1", *_NOT_IDS, "6-*")),
    "id": mostly(_IDS, (*_ODD_IDS, *_NOT_IDS)),
    "id_bound": mostly(
        ("-", "+", "-", "+", "0", "5", "(5", "(5-1", "(5-4", *_IDS[:4]),
        (*_ODD_IDS, *_NOT_IDS, "(0-0", "(-", "(", f"({_LAST_ID}"),
    ),
    "after": mostly(("0", "0", "$", "+", *_IDS[:3]), (">", *_ODD_IDS, *_NOT_IDS)),
    "entries": mostly(range(9), (-1, MAX, "x")),
    "group": mostly(("g", "g", "g", "h"), ("", "streams")),
    "consumer": mostly(("c", "d", "e"), ("", "a long name for a consumer")),
    "idle": mostly((0, 0, 1_000_000), (-1, MAX, "x")),
    "by": mostly(("w_*", "r_*->F", "none_*", "nosort")),
    "get": mostly(("#", "w_*", "r_*->F", "r_*->", "r_*", "constant")),
}

_JUNK = (b"", b"junk", b"-1", b"1.5x", b"%d" % (MAX + 1), b"NX", b"COUNT")


def spoil(rng: Random, command: list[bytes]) -> list[bytes]:
    """Now and then, the command with a slip in it: too short, too long, misspelt or recased."""
    name, *words = command
    match rng.randrange(50):
        case 0:
            words = words[: rng.randint(0, len(words))]
        case 1:
            words.append(rng.choice(_JUNK))
        case 2 if words:
            words[rng.randrange(len(words))] = rng.choice(_JUNK)
        case 3:
            words += [word for word in words[-2:] if word.isupper()]
        case 4:
            name, words = name.lower(), [word.lower() for word in words]
    return [name, *words]
