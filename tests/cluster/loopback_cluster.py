"""A real Ray cluster on this machine that talks to loopback alone."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

Process = subprocess.Popen[str]

# Brings loopback up (SIOCSIFFLAGS), and keeps the namespaces alive until its input closes.
_HOLDER = """
import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print("ready", flush=True)
sys.stdin.read()
"""
# `ray start`. The first of the settings below would also make it refuse a second node.
_RAY = """
from ray._private import ray_constants, services
from ray.scripts import scripts
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
ray_constants.ENABLE_RAY_CLUSTER = True
scripts.get_ray_client_dependency_error = lambda: "no server for Ray Client is wanted"
scripts.main()
"""
_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray looks for an outside address, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    # A dead node is noticed in seconds.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "3",
}
_NODE = [
    "--block",
    "--disable-usage-stats",
    "--node-ip-address=127.0.0.1",
    "--object-store-memory=200000000",
    "--include-log-monitor=false",
    "--num-gpus=0",
    '--resources={"TPU": 0}',  # on a machine with one, Ray would ask a metadata service about it
]


class LoopbackCluster:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))
        # Given this file, Ray does not ask metadata services which cloud it is in.
        (self._home / "ray_bootstrap_config.yaml").write_text("{}")
        # Ray reports once that reporting is off. That goes to a port of ours that is not open.
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self._environment = {
            "XDG_CACHE_HOME": str(Path.home() / ".cache"),  # where the compiled kernels are
            **{k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")},
            **_SETTINGS,
            "HOME": str(self._home),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(self._home),
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/",
        }
        self._enter: list[str] = []
        self._isolate()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        head = ["--head", f"--port={port}", "--include-dashboard=false", "--no-monitor"]
        self._start_node([*head, "--num-cpus=0"], {}, None)

    @property
    def is_isolated(self) -> bool:
        """In a network namespace that has only loopback."""
        return bool(self._enter)

    def _isolate(self) -> None:
        with suppress(FileNotFoundError):
            command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", _HOLDER]
            holder = self.start(command, stdin=subprocess.PIPE)
            assert holder.stdout
            if holder.stdout.readline() == "ready\n":
                target = f"--target={holder.pid}"
                self._enter = ["nsenter", target, "--user", "--net", "--preserve-credentials"]

    def start(
        self,
        command: Sequence[object],
        environment: Mapping[str, str] | None = None,
        *,
        cwd: Path | None = None,
        stdin: int = subprocess.DEVNULL,
        stderr: int = subprocess.STDOUT,
    ) -> Process:
        """Where it can reach the cluster. It ends when the cluster does, at the latest."""
        process = subprocess.Popen(
            [*self._enter, *map(str, command)],
            env=self._environment | dict(environment or {}),
            cwd=cwd,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            process_group=0,
        )
        self._stack.enter_context(process)
        self._stack.callback(self.kill, process)
        return process

    def add_node(
        self, cores: int, environment: Mapping[str, str] | None = None, hidden: Path | None = None
    ) -> Process:
        """If it is isolated, the node finds the folder `hidden` empty."""
        flags = [f"--address={self.address}", f"--num-cpus={cores}"]
        return self._start_node(flags, environment or {}, hidden)

    def _start_node(
        self, flags: list[str], environment: Mapping[str, str], hidden: Path | None
    ) -> Process:
        command = [sys.executable, "-u", "-c", _RAY, "start", *_NODE, *flags]
        if hidden and self.is_isolated:
            script = 'mount -t tmpfs none "$0" && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", script, str(hidden), *command]
        node = self.start(command, environment, cwd=self._home)
        said = []
        assert node.stdout
        for line in node.stdout:
            if "Ray runtime started" in line:
                return node
            said.append(line)
        raise ChildProcessError(f"Ray did not start:\n{''.join(said)}")

    @staticmethod
    def kill(process: Process) -> None:
        """With all that it has started, as a power cut would."""
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # macOS, if all are zombies
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def loopback_cluster() -> Iterator[LoopbackCluster]:
    """A head with no cores of its own."""
    with ExitStack() as stack:
        yield LoopbackCluster(stack)
