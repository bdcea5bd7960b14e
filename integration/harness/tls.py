"""A throwaway certificate authority, and clients that trust it."""

import ssl
import subprocess
from pathlib import Path

from integration.harness.client import Client
from integration.harness.waiting import PATIENCE


def tls_client(port: int, context: ssl.SSLContext) -> Client:
    client = Client(port, PATIENCE)
    client.input.close()
    client.socket = context.wrap_socket(client.socket, server_hostname="127.0.0.1")
    client.input = client.socket.makefile("rb")
    return client


class Authority:
    """It issues one certificate, for the loopback address, which servers and clients both show."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.ca, self.cert, self.key = (folder / n for n in ("ca.crt", "node.crt", "node.key"))
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        for arguments in (
            "-subj /CN=authority -keyout ca.key -out ca.crt -addext keyUsage=critical,keyCertSign",
            "-subj /CN=node -keyout node.key -out node.crt -CA ca.crt -CAkey ca.key"
            " -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:localhost",
        ):
            command = f"{make} {arguments}".split()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def flags(self) -> tuple[object, ...]:
        """For a server."""
        own = ("--tls-cert-file", self.cert, "--tls-key-file", self.key)
        return (*own, "--tls-ca-cert-file", self.ca)

    def connect(self, port: int, shows: "Authority | None") -> Client:
        """`shows` is whose certificate the client has, if it has one."""
        context = ssl.create_default_context(cafile=self.ca)
        if shows is not None:
            context.load_cert_chain(shows.cert, shows.key)
        return tls_client(port, context)
