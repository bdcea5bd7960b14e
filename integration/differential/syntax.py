"""Draws random commands from a syntax written as the command's documentation writes it.

WORD     itself                           [a b]   sometimes
name     a draw from `arguments.NAMED`    (a | b) one of them
{a b}    one to six times                 #{a}    the same, after their count
"""

import functools
import re
from collections.abc import Callable
from random import Random

from integration.differential.arguments import NAMED
from integration.harness.client import to_bytes

Draw = Callable[[Random], list[bytes]]

_TOKEN = re.compile(r"#\{|[][(){}|]|[^][(){}|\s]+")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "#{": "}"}
_REPEATS = (1, 1, 2, 2, 3, 4, 5, 6)


@functools.cache
def parse(syntax: str) -> Draw:
    return _alternatives([*_TOKEN.findall(syntax), ""], closer="")


def _alternatives(tokens: list[str], closer: str) -> Draw:
    choices: list[list[Draw]] = [[]]
    while (token := tokens.pop(0)) != closer:
        if token == "|":
            choices.append([])
        elif token in _CLOSERS:
            choices[-1].append(_group(token, _alternatives(tokens, _CLOSERS[token])))
        else:
            choices[-1].append(_word(token))
    return lambda rng: [word for part in rng.choice(choices) for word in part(rng)]


def _group(opener: str, inner: Draw) -> Draw:
    def repeated(rng: Random) -> list[bytes]:
        count = rng.choice(_REPEATS)
        words = [word for _ in range(count) for word in inner(rng)]
        return [to_bytes(count), *words] if opener == "#{" else words

    def optional(rng: Random) -> list[bytes]:
        return inner(rng) if rng.random() < 0.4 else []

    return {"(": inner, "[": optional}.get(opener, repeated)


def _word(token: str) -> Draw:
    if not re.fullmatch("[a-z_]+", token):
        return lambda _: [token.encode()]
    argument = NAMED[token]
    return lambda rng: [to_bytes(argument(rng))]
