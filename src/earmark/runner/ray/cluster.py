"""A Ray cluster, and the actors that a run's local systems share on it."""

import logging
import math
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from earmark import extras
from earmark.errors import InputError
from earmark.runner.ray.actor import ALLOCATOR, Actor
from earmark.runner.ray.system import RaySystem, Worker
from earmark.systems import cores
from earmark.systems.base import System

_MOST_ACTORS_A_NODE = 8
"""Each holds its own copy of every model, so a large node gets wider actors, not more."""
_CLUSTERS = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
"""Ray reads it on import, on Linux too. Unless it is 0, Ray swaps 127.0.0.1 for another address."""
_CONFINED = {_CLUSTERS: "0", "RAY_USAGE_STATS_ENABLED": "0"}
_SET_BY_RAY = ("PYTHONBREAKPOINT", "RAY_CLIENT_MODE")
_starting = threading.Lock()


class Cluster:
    """One set of actors serves all systems, so that none can wait for cores that another holds."""

    def __init__(self, ray: Any, ending: ExitStack) -> None:
        self._ending = ending
        self._workers = []
        for cpus, gpus in shares([node["Resources"] for node in ray.nodes() if node["Alive"]]):
            variables = ALLOCATOR | {"EARMARK_CORES": str(max(cpus, 1))}
            options = {"num_cpus": cpus, "num_gpus": gpus, "runtime_env": {"env_vars": variables}}
            actor = ray.remote(max_restarts=-1, **options)(Actor).remote()
            ending.callback(ray.kill, actor)
            # Enough calls for one batch at work and one waiting. More would idle faster actors.
            self._workers.append(Worker(actor, depth=64 if gpus else 16 * cpus))

    def remote(self, system: System) -> System:
        """A stand-in for the system, whose calls are made in the actors."""
        return RaySystem(system, self._workers)

    def close(self) -> None:
        self._ending.close()


def connect(address: str) -> Cluster:
    """Join the cluster at `address`, or start one for `local`. A program's own Ray is kept."""
    with ExitStack() as ending, _starting:
        with _restored(_CONFINED if address == "local" else {}):
            ray = extras.require("ray", "ray", "--ray")
            if not ray.is_initialized():
                _init(ray, address)
                ending.callback(ray.shutdown)
        return Cluster(ray, ending.pop_all())


def _init(ray: Any, address: str) -> None:
    options = local_node(cores.available()) if address == "local" else {}
    try:
        # Ray logs the dashboard that it could not start as an error.
        ray.init(address, logging_level=logging.CRITICAL if options else logging.ERROR, **options)
    except Exception as error:  # It raises several kinds for a wrong address alone.
        raise InputError(f"Ray could not be reached at {address}: {error}") from error


def local_node(cpus: int) -> dict[str, Any]:
    """The options of a node that listens on loopback and calls no other host. Use in `confined`.

    They rest on how the versions of Ray that pyproject.toml allows behave. To check another
    version, run tests/local/test_ray.py under `strace -f -e trace=connect,bind`, in a network
    namespace that has only loopback.
    """
    from ray._private.ray_constants import ENABLE_RAY_CLUSTER

    if ENABLE_RAY_CLUSTER:
        raise InputError(
            "Ray is already imported, so earmark cannot keep a Ray of its own off the network. "
            f"Set {_CLUSTERS}=0 before `import ray`, or call ray.init() yourself."
        )
    return {
        "num_cpus": cpus,
        # Ray asks a cloud's metadata server about any TPU.
        "resources": {"TPU": 0},
        # Even when it is off, the dashboard's process starts and asks three clouds' metadata
        # servers where it runs. Ray goes on without that process if it cannot bind the port.
        "include_dashboard": False,
        "dashboard_port": -1,
    }


def confined() -> AbstractContextManager[None]:
    """The environment in which to import Ray and start a `local_node`."""
    return _restored(_CONFINED)


@contextmanager
def _restored(variables: Mapping[str, str]) -> Iterator[None]:
    """Set `variables` for the block. Then undo that, and what `ray.init` does to the process."""
    before = {name: os.environ.get(name) for name in (*_CONFINED, *_SET_BY_RAY)}
    handler = signal.getsignal(signal.SIGTERM)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def shares(nodes: Sequence[Mapping[str, float]]) -> list[tuple[int, int]]:
    """The cores and GPUs of each actor. Where there are GPUs, nodes without one are left out."""
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    if any(gpus for _, gpus in sizes):
        return [(cpus // gpus, 1) for cpus, gpus in sizes for _ in range(gpus)]
    widths = [(cpus, math.ceil(cpus / _MOST_ACTORS_A_NODE)) for cpus, _ in sizes if cpus]
    # Asking for one actor makes a cluster that has scaled to nothing start a node.
    return [(width, 0) for cpus, width in widths for _ in range(cpus // width)] or [(1, 0)]
