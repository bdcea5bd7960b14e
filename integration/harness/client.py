"""A small blocking client for RESP2 and RESP3 that hides nothing about the wire."""

import select
import socket
from typing import Any, NamedTuple, Self

_BLOBS = ("$", "=", "!")
_AGGREGATES = {"*": 1, "~": 1, ">": 1, "%": 2}  # Frames for each counted element.
_LINES = ("+", "-", ":", ",", "#", "(", "_")


class ReplyError(Exception):
    """The server answered with an error."""


class Frame(NamedTuple):
    """A reply as sent: its type byte, and its bytes, its frames (a map's are flat) or None."""

    kind: str
    body: Any

    def __repr__(self) -> str:
        return f"{self.kind}{self.body!r}"

    def plain(self) -> Any:
        """As a Python value. An error becomes a ReplyError, returned and not raised."""
        if self.body is None or self.kind == "_":
            return None
        if self.kind in _AGGREGATES:
            items = [frame.plain() for frame in self.body]
            return dict(zip(items[::2], items[1::2], strict=True)) if self.kind == "%" else items
        match self.kind:
            case "+":
                return self.body.decode()
            case "-" | "!":
                return ReplyError(self.body.decode(errors="replace"))
            case ":" | "(":
                return int(self.body)
            case ",":
                return float(self.body)
            case "#":
                return self.body == b"t"
            case "=":
                return self.body[len("txt:") :]
        return self.body


def to_bytes(word: object) -> bytes:
    return word if isinstance(word, bytes) else str(word).encode()


def encode(*words: object) -> bytes:
    parts = [to_bytes(word) for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


class Client:
    """One connection to a port on loopback: `client("GET", "k")`."""

    def __init__(self, port: int, timeout: float = 60) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")

    def __call__(self, *words: object) -> Any:
        self.send(*words)
        return self.read()

    def send(self, *words: object) -> None:
        self.socket.sendall(encode(*words))

    def read(self) -> Any:
        """The next reply as a Python value. An error reply is raised."""
        reply = self.read_frame().plain()
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def read_frame(self) -> Frame:
        line = self.input.readline()
        if not line:
            raise ConnectionError("the server closed the connection")
        kind, rest = chr(line[0]), line[1:-2]
        if not line.endswith(b"\r\n") or kind not in (*_LINES, *_BLOBS, *_AGGREGATES):
            raise ConnectionError(f"not RESP: {line!r}")
        if kind in _LINES:
            return Frame(kind, rest)
        if rest == b"-1":
            return Frame(kind, None)
        if kind in _AGGREGATES:
            return Frame(kind, [self.read_frame() for _ in range(int(rest) * _AGGREGATES[kind])])
        body = self.input.read(int(rest))
        if self.input.read(2) != b"\r\n":
            raise ConnectionError(f"a string is not as long as its header {line!r} says")
        return Frame(kind, body)

    def info(self, section: str) -> dict[str, str]:
        lines = self("INFO", section).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def hung_up(self) -> bool:
        """Whether the server has closed the connection. It does not wait."""
        poll = select.poll()
        poll.register(self.socket, select.POLLRDHUP)
        return bool(poll.poll(0))

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
