"""Publishing and subscribing."""

from integration.differential import views
from integration.differential.rule import Rule
from integration.harness.client import Frame


def _in_any_order(replies: Frame) -> object:
    """Leaving every channel confirms them in no fixed order, while the count runs down."""
    if any(not isinstance(reply.body, list) for reply in replies.body):
        return replies
    counts = [(reply.kind, reply.body[0], reply.body[2:]) for reply in replies.body]
    return counts, sorted(repr(reply.body[1]) for reply in replies.body)


RULES = [
    *[Rule("PUBLISH channel value")] * 3,
    Rule("PUBSUB CHANNELS [channels]", views.unordered),
    Rule("PUBSUB (NUMPAT | NUMSUB | NUMSUB {channel})"),
    Rule("PUBSUB SHARDCHANNELS [channels]", views.unordered),
    Rule("PUBSUB SHARDNUMSUB {channel}"),
    Rule("SPUBLISH channel value"),
    Rule("PSUBSCRIBE {channels}", subscriber=True),
    Rule("PUNSUBSCRIBE [{channels}]", _in_any_order, subscriber=True),
    Rule("SSUBSCRIBE {channel}", subscriber=True),
    Rule("SUBSCRIBE {channel}", subscriber=True),
    Rule("SUNSUBSCRIBE [{channel}]", _in_any_order, subscriber=True),
    Rule("UNSUBSCRIBE [{channel}]", _in_any_order, subscriber=True),
    Rule("ECHO value", subscriber=True),
    Rule("PING [value]", subscriber=True),
    Rule("RESET", subscriber=True),
]
