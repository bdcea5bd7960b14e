"""A server process on a loopback port, in a folder of its own."""

import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from integration.harness.client import Client, ReplyError
from integration.harness.waiting import eventually


@contextmanager
def reserved_port(port: int = 0) -> Iterator[int]:
    """A port that the kernel gives to nobody else meanwhile, even while its server is down.

    A bound socket that never listens holds it. A server can still bind it with SO_REUSEADDR.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield holder.getsockname()[1]


class Server:
    """Starts at once, with redis.conf-style flags, and is killed on leaving a `with` block."""

    def __init__(
        self,
        binary: str,
        *flags: object,
        config: Path | None = None,
        core: int | None = None,
        port: int | None = None,
        timeout: float = 60,
    ) -> None:
        with ExitStack() as stack:
            self._resources = stack
            self._timeout = timeout
            self.port = port or stack.enter_context(reserved_port())
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mayfly-")))
            self._log, self.folder = home / "log", home / "data"
            self.folder.mkdir()
            pin = [] if core is None else ["taskset", "-c", core]
            file = [] if config is None else [config]
            common = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder]
            if "--sentinel" not in flags:
                common += ["--save", ""]
            self.command = [str(word) for word in (*pin, binary, *file, *common, *flags)]
            self.start()
            self._resources = stack.pop_all()

    def start(self) -> None:
        """Starts the process, or starts it again, and waits until it has loaded its data."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._killed = False
        self._resources.callback(self.kill)
        eventually(self._answers, f"no answer from {self.command}", 60, every=0.005)

    def _says_it_is_loading(self) -> bool:
        """Asking would add to its count of errors, and with a password would not tell."""
        log = self.log()
        return log.rfind(" is starting\n") > log.rfind("Ready to accept connections")

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command} exited with {self.process.poll()}:\n{self.log()}")
        with suppress(OSError), ExitStack() as attempt:
            self._client = attempt.enter_context(Client(self.port, self._timeout))
            if self._says_it_is_loading():
                return False
            try:
                self._client("PING")
            except ReplyError as error:
                if str(error).startswith("LOADING"):
                    return False
            self._resources.push(attempt.pop_all())
            return True
        return False

    @property
    def client(self) -> Client:
        """One connection, which is made again if a group's member closed it on being demoted."""
        running_member = "--failover-peers" in self.command and self.process.poll() is None
        if running_member and self._client.socket.fileno() >= 0 and self._client.hung_up():
            self._client = self._resources.enter_context(Client(self.port, self._timeout))
        return self._client

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def kill(self) -> None:
        self._killed |= self.process.poll() is None
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        """Kills the process, as a crash would, and starts it again on the same files."""
        self.kill()
        self.start()

    def crashed(self) -> bool:
        """Whether it has ended with a failure that the test did not inflict."""
        return not self._killed and self.process.poll() not in (None, 0, -signal.SIGKILL)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Freezes the process for the length of a `with` block."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def stat(self, section: str, field: str) -> int:
        return int(self.client.info(section)[field])

    def await_blocked_clients(self, count: int) -> None:
        eventually(
            lambda: self.stat("clients", "blocked_clients") == count,
            f"blocked_clients is not {count}",
        )

    def setting(self, name: str) -> str:
        return bytes.decode(self.client("CONFIG", "GET", name)[1])

    def used_memory(self) -> int:
        return self.stat("memory", "used_memory")

    def yield_to_others(self) -> None:
        """Lets all its threads run only while their core has nothing else to do."""
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))

    def cpu_seconds(self) -> float:
        """User and system time of all threads and finished children."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        """Proportional set size, with that of its children, so that a fork's copied pages count."""
        return self._mapped_bytes("Pss:")

    def anonymous_bytes(self) -> int:
        """The same without the program's own pages, whose share changes as other servers end."""
        return self._mapped_bytes("Pss_Anon:")

    def _mapped_bytes(self, field: str) -> int:
        pid = self.process.pid
        total = 0
        for member in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
            with suppress(OSError):  # The child ended meanwhile.
                lines = Path(f"/proc/{member}/smaps_rollup").read_text().splitlines()
                total += sum(int(line.split()[1]) for line in lines if line.startswith(field))
        return total * 1024

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()
