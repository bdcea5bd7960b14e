"""What a family says about one form of a command."""

from collections.abc import Callable
from dataclasses import dataclass

from integration.harness.client import Client, Frame

Command = list[bytes]


@dataclass(frozen=True)
class Rule:
    # See syntax.py.
    syntax: str
    # The part of a reply that two right servers share; by default, all of it. Not given errors.
    view: Callable[[Frame], object] = lambda reply: reply
    # In place of a view, where judging a reply takes more commands to the server that gave it.
    probe: Callable[[Client, Command, Frame], object] | None = None
    # Asks the reference whether the command's outcome is defined just now.
    when: Callable[[Client, Command], bool] | None = None
    # Sent on a connection of its own, on which it may have several replies.
    subscriber: bool = False

    @property
    def name(self) -> str:
        return self.syntax.split()[0].lower()

    @property
    def can_be_queued(self) -> bool:
        return not (self.probe or self.when or self.subscriber)
