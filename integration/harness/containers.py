"""Docker for the tests: a base image made without a registry, and compose projects."""

import functools
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

BASE_IMAGE = "mayfly-test-base:bookworm"


def output(*words: object, env: dict[str, str] | None = None) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout.strip()


def docker(*words: object) -> str:
    return output("docker", *words)


def succeeds(*words: str) -> bool:
    found = shutil.which(words[0]) is not None
    return found and subprocess.run(words, capture_output=True, check=False).returncode == 0


def debian_mirror() -> str:
    """The one that this machine's apt uses."""
    return output(
        "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Codename: bookworm"
    ).split()[0]


def make_base_image() -> str:
    """A minimal Debian 12. The engine keeps it, so it is made once on a machine."""
    if not docker("images", "--quiet", BASE_IMAGE):
        root = [] if os.geteuid() == 0 else ["sudo"]
        script = """
            debootstrap --variant=minbase bookworm "$1/root" "$2"
            rm "$1"/root/var/cache/apt/archives/*.deb
            tar -C "$1/root" -cf "$1/root.tar" .
            rm -rf --one-file-system "$1/root"
        """
        with tempfile.TemporaryDirectory(prefix="mayfly-") as folder:
            output(*root, "sh", "-ec", script, "sh", folder, debian_mirror())
            docker("import", f"{folder}/root.tar", BASE_IMAGE)
    return BASE_IMAGE


@functools.cache
def compose_program() -> list[str]:
    return ["docker", "compose"] if succeeds("docker", "compose", "version") else ["docker-compose"]


class Project:
    """Compose files under a name of their own. Leaving a `with` block removes what they made."""

    def __init__(self, *files: Path, **variables: object) -> None:
        self.name = f"mayfly-test-{secrets.token_hex(4)}"
        self.command = [*compose_program(), *(f"--file={file}" for file in files), "-p", self.name]
        self.env = os.environ | {name: str(value) for name, value in variables.items()}

    def __call__(self, *words: object) -> str:
        return output(*self.command, *words, env=self.env)

    def container(self, service: str) -> str:
        labels = (f"project={self.name}", f"service={service}", "oneoff=False")
        filters = (f"--filter=label=com.docker.compose.{label}" for label in labels)
        return docker("ps", "--all", "--quiet", *filters)

    def healthy(self, *services: str) -> bool:
        """Whether those services, or else all, pass their health checks."""
        containers = self("ps", "-q", *services).split()
        states = docker("inspect", "-f", "{{.State.Health.Status}}", *containers)
        return set(states.split()) == {"healthy"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        print(self("logs", "--no-color", "--tail", 60))
        self("down", "--volumes", "--timeout", 0)
        # Only the tags go: the layers make the next build quick.
        for image in docker("images", "--format", "{{.Repository}}", f"{self.name}*").split():
            docker("rmi", "--no-prune", image)
