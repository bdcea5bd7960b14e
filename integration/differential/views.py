"""Leaves out of a reply only what is unordered, random or timed. Wire types always stay."""

from collections.abc import Callable
from dataclasses import dataclass

from integration.differential.arguments import FAR_FUTURE_S, MAX
from integration.differential.rule import Command
from integration.harness.client import Client, Frame
from integration.harness.waiting import PATIENCE

Probe = Callable[[Client, Command, Frame], object]


def _chunks(frames: list[Frame], size: int) -> list[tuple[Frame, ...]]:
    return [tuple(frames[i : i + size]) for i in range(0, len(frames), size)]


def unordered(reply: Frame) -> object:
    return Frame(reply.kind, sorted(reply.body, key=repr))


def unordered_pairs(reply: Frame) -> object:
    return Frame(reply.kind, sorted(_chunks(reply.body, 2), key=repr))


@dataclass(eq=False)
class About:
    """A number that depends on the moment at which a server read its clock."""

    value: int
    slack: float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, About) and abs(self.value - other.value) <= self.slack


def time_left(per_second: int) -> Callable[[Frame], object]:
    def view(reply: Frame) -> object:
        if reply.kind != ":" or int(reply.body) < 0:
            return reply
        return About(int(reply.body), PATIENCE * per_second)

    return view


def deadline(per_second: int) -> Callable[[Frame], object]:
    """Exact, unless it came from a relative TTL."""

    def view(reply: Frame) -> object:
        exact = reply.kind == ":" and int(reply.body) > FAR_FUTURE_S * per_second
        # mayfly keeps the very last instant for "never".
        return min(int(reply.body), MAX - 1) if exact else time_left(per_second)(reply)

    return view


def each(view: Callable[[Frame], object]) -> Callable[[Frame], object]:
    return lambda reply: (reply.kind, [view(frame) for frame in reply.body])


def kind_only(reply: Frame) -> object:
    return reply.kind, reply.body is None


def whole_scan(cursor_at: int, width: int) -> Probe:
    """Follows the cursor to its end. `width` frames make an element, unless NOVALUES is given."""

    def probe(client: Client, command: Command, reply: Frame) -> object:
        size = 1 if b"NOVALUES" in map(bytes.upper, command) else width
        kinds, elements = set(), set()
        for _ in range(1000):
            cursor, page = reply.body
            kinds.add(reply.kind + cursor.kind + page.kind)
            elements.update(_chunks(page.body, size))
            if cursor.body == b"0":
                return kinds, sorted(elements)
            client.send(*command[:cursor_at], cursor.body, *command[cursor_at + 1 :])
            reply = client.read_frame()
        raise TimeoutError("the scan does not end")

    return probe


def shape(reply: Frame) -> object:
    if isinstance(reply.body, list):
        return reply.kind, [shape(frame) for frame in reply.body]
    return kind_only(reply)


def leaves(reply: Frame) -> list[Frame]:
    if isinstance(reply.body, list):
        return [leaf for frame in reply.body for leaf in leaves(frame)]
    return [] if reply.plain() is None else [reply]


def random_picks(listing: str, width: int) -> Probe:
    """The picks' shape, any that `listing` of the key lacks, and how many differ if all must."""

    def probe(client: Client, command: Command, reply: Frame) -> object:
        name, *options = listing.split()
        client.send(name, command[1], *options)
        size = 2 if len(command) > 3 else 1
        held = {element[:size] for element in _chunks(leaves(client.read_frame()), width)}
        picks = set(_chunks(leaves(reply), size))
        may_repeat = len(command) > 2 and command[2].startswith(b"-")
        return shape(reply), picks - held, may_repeat or len(picks)

    return probe
