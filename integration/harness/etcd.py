"""A real etcd of one member, on loopback."""

import subprocess
import tempfile
from pathlib import Path

from integration.harness.lab import Lab
from integration.harness.tls import Authority
from integration.harness.waiting import eventually


class Etcd:
    """With `tls` it serves only TLS, and wants a certificate of that authority's from clients."""

    def __init__(self, lab: Lab, binary: str, tls: Authority | None = None) -> None:
        self._lab = lab
        self._folder = Path(lab.enter_context(tempfile.TemporaryDirectory(prefix="mayfly-")))
        self.port, peer_port = (lab.reserve_port() for _ in range(2))
        self.endpoint = f"127.0.0.1:{self.port}"
        url = f"{'https' if tls else 'http'}://{self.endpoint}"
        peer_url = f"http://127.0.0.1:{peer_port}"
        self._command = [
            binary,
            f"--data-dir={self._folder / 'data'}",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--heartbeat-interval=20",
            "--election-timeout=200",
            "--bcrypt-cost=4",
        ]
        self._client = [str(Path(binary).with_name("etcdctl")), f"--endpoints={url}"]
        if tls:
            self._command += [f"--cert-file={tls.cert}", f"--key-file={tls.key}"]
            self._command += [f"--trusted-ca-file={tls.ca}"]
            self._client += [f"--cacert={tls.ca}", f"--cert={tls.cert}", f"--key={tls.key}"]
        self.start()

    def start(self) -> None:
        """Starts it, or starts it again with its data."""
        log = self._folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(self._command, stdout=output, stderr=output)
        self._lab.callback(self.kill)

        def serves() -> bool:
            assert self.process.poll() is None, log.read_text()
            return f"client requests on {self.endpoint}" in log.read_text()

        eventually(serves, "etcd did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ctl(self, *words: str) -> str:
        """Runs etcdctl."""
        return subprocess.check_output([*self._client, *words], text=True)

    def require_password(self, user: str, password: str, key: str) -> None:
        """From now on only that user gets in, and only to that key."""
        self.ctl("user", "add", "root:root")
        self.ctl("user", "add", user, f"--new-user-password={password}")
        self.ctl("role", "add", "controller")
        self.ctl("role", "grant-permission", "controller", "readwrite", key)
        self.ctl("user", "grant-role", user, "controller")
        self.ctl("auth", "enable")
        self._client.append("--user=root:root")
