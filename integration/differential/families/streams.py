"""Streams and their groups. No id comes from the clock, and no claim hangs on a few seconds."""

from integration.differential.rule import Rule
from integration.differential.views import About
from integration.harness.client import Frame
from integration.harness.waiting import PATIENCE

_TIMES = (b"idle", b"inactive", b"seen-time", b"active-time")
_INDEX = (b"radix-tree-keys", b"radix-tree-nodes")
_RECENT_MS = range(10**12, 4 * 10**12)


def _about(frame: Frame) -> object:
    is_time = frame.kind == ":" and int(frame.body) >= 0
    return About(int(frame.body), PATIENCE * 1000) if is_time else frame


def _report(reply: Frame) -> object:
    """XINFO, with its times as estimates, and without the size of Redis's own index."""
    if reply.kind == ":" and int(reply.body) in _RECENT_MS:
        return _about(reply)
    if not isinstance(reply.body, list):
        return reply
    names = [None, *(frame.body for frame in reply.body)]
    return reply.kind, [
        _about(frame) if name in _TIMES else name in _INDEX or _report(frame)
        for name, frame in zip(names, reply.body, strict=False)
    ]


def _idle_times(reply: Frame) -> object:
    """XPENDING, and XREADGROUP with CLAIM, give an entry's idle time as the third of four items."""
    if not isinstance(reply.body, list):
        return reply
    is_entry = len(reply.body) == 4 and reply.body[3].kind == ":"
    return reply.kind, [
        _about(frame) if is_entry and i == 2 else _idle_times(frame)
        for i, frame in enumerate(reply.body)
    ]


_THRESHOLD = "(MAXLEN [= | ~] entries | MINID [= | ~] id)"
_TRIM = f"{_THRESHOLD} [[LIMIT entries]]"

# Without favouring these, most streams would have no entries or no group.
_FILLING = 2 * [
    Rule("XADD stream new_id A value"),
    Rule("XADD stream new_id A value B value"),
    Rule("XADD stream new_id {member value}"),
    Rule("XGROUP CREATE stream group 0 MKSTREAM"),
    Rule("XREADGROUP GROUP group consumer [COUNT count] STREAMS stream >"),
]

_IN_EVERY_VERSION = [
    *_FILLING,
    Rule("XACK stream group {id}"),
    Rule("XAUTOCLAIM stream group consumer idle id_bound [COUNT count] [JUSTID]"),
    Rule("XDEL stream {id}"),
    Rule("XGROUP (CREATECONSUMER | DELCONSUMER) stream group consumer"),
    Rule("XPENDING stream group"),
    Rule("XPENDING stream group [IDLE idle] id_bound id_bound count [consumer]", _idle_times),
    Rule("XPENDING stream group - + 20", _idle_times),
    Rule("XRANGE stream id_bound id_bound [COUNT count]"),
]

RULES = [
    *_IN_EVERY_VERSION,
    Rule(f"XADD stream [NOMKSTREAM] [{_TRIM}] new_id A value"),
    Rule(
        "XCLAIM stream group consumer idle {id} [IDLE 5000000 | TIME 1000] [RETRYCOUNT integer]"
        " [FORCE] [JUSTID] [[LASTID id]]"
    ),
    Rule("XGROUP CREATE stream group (id | $) [MKSTREAM] [ENTRIESREAD position]"),
    Rule(
        "XGROUP (SETID stream group (id_bound | $) [ENTRIESREAD position] | DESTROY stream group)"
    ),
    Rule("XINFO (CONSUMERS stream group | GROUPS stream)", _report),
    Rule("XINFO STREAM stream [FULL [COUNT count]]", _report),
    Rule("XINFO STREAM stream FULL", _report),
    Rule("XLEN stream"),
    Rule("XREAD [COUNT count] [BLOCK 1] STREAMS (stream after | stream stream after after)"),
    Rule(
        "XREADGROUP GROUP group consumer [COUNT count] [BLOCK 1] [NOACK]"
        " STREAMS (stream (> | 0 | after) | stream stream (> | after) >)"
    ),
    Rule("XREVRANGE stream id_bound id_bound [COUNT count]"),
    Rule("XSETID stream id [ENTRIESADDED position] [MAXDELETEDID id]"),
    Rule(f"XTRIM stream {_TRIM}"),
]

_REFERENCES = "[KEEPREF | DELREF | ACKED]"

# Those of Redis 8.8.
NEWER_RULES = [
    *_IN_EVERY_VERSION,
    Rule(f"XACKDEL stream group {_REFERENCES} IDS #{{id}}"),
    Rule(f"XDELEX stream {_REFERENCES} IDS #{{id}}"),
    Rule(f"XADD stream {_REFERENCES} {_THRESHOLD} new_id A value"),
    Rule(f"XTRIM stream {_THRESHOLD} (KEEPREF | DELREF | ACKED)"),
    Rule("XNACK stream group (SILENT | FAIL | FATAL) IDS #{id} [RETRYCOUNT position] [FORCE]"),
    Rule("XCLAIM stream group consumer idle {id} [JUSTID]"),
    Rule(
        "XREADGROUP GROUP group consumer [COUNT count] CLAIM 1000000 [NOACK] STREAMS stream >",
        _idle_times,
    ),
    Rule("XCFGSET stream [IDMP-DURATION count] [IDMP-MAXSIZE count]"),
]
