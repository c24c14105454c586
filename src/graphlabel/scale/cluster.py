"""An actor for each GPU, or each node without one. A lost actor's work goes to another."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from graphlabel.errors import GraphlabelError, InputError, RunError, first_line

log = logging.getLogger(__name__)


class _Worker:
    """A Ray actor that keeps objects by key, and calls functions on them."""

    def __init__(self) -> None:
        self._held: dict[int, Any] = {}

    def hold(self, key: int, value: Any) -> None:
        self._held[key] = value

    def call(self, key: int | None, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*([] if key is None else [self._held[key]]), *arguments)
        except GraphlabelError as error:
            return error  # Ray would wrap it in a traceback.


class Cluster:
    """A pool of Ray actors: one for each GPU, or one for each machine if none has a GPU."""

    def __init__(self, address: str) -> None:
        try:
            import ray
            from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
        except ImportError:
            raise InputError("--ray needs Ray: install graphlabel with its [ray] extra.") from None
        if address.strip() in ("", "local"):
            raise InputError("--ray takes the address of a running cluster, as HOST:PORT, or auto.")
        self._ray: Any = ray
        self._connected = not ray.is_initialized()
        try:
            if self._connected:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"No Ray cluster answers at {address} ({first_line(error)}): check --ray."
            ) from error
        nodes = [n for n in self._ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]
        self._idle: list[Any] = []
        self.has_gpus = any(node["Resources"].get("GPU") for node in nodes)
        for node in [n for n in nodes if n["Resources"].get("GPU")] or nodes:
            gpus, cpus = (int(node["Resources"].get(kind, 0)) for kind in ("GPU", "CPU"))
            threads = {"OMP_NUM_THREADS": str(max(cpus // max(gpus, 1), 1))}
            actor = self._ray.remote(_Worker).options(
                num_cpus=0,
                num_gpus=min(gpus, 1),
                scheduling_strategy=On(node["NodeID"], soft=False),
                runtime_env={"env_vars": threads},
            )
            self._idle += [actor.remote() for _ in range(max(gpus, 1))]
        self._alive, self._change = list(self._idle), threading.Condition()
        self.size = max(len(self._idle), 1)

    def hold(self, value: Any) -> int:
        """Give every actor a copy, once, and return its key."""
        copy = self._ray.put(value)
        for actor in self._alive:
            actor.hold.remote(id(value), copy)
        return id(value)

    def call(self, key: int | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function on the next idle actor, and on another if that actor is lost.

        Unless `key` is None, the value held under it is the function's first argument.
        """
        errors = self._ray.exceptions
        while True:
            with self._change:
                self._change.wait_for(lambda: self._idle or not self._alive)
                if not self._alive:
                    raise RunError("The Ray cluster has no workers left; the same command resumes.")
                actor = self._idle.pop(0)
            lost = False
            try:
                value = self._ray.get(actor.call.remote(key, function, *arguments))
            except (errors.RayActorError, errors.ActorUnschedulableError, errors.ObjectLostError):
                lost = True
                log.warning("A Ray worker was lost, so the others take its work.")
                continue
            except errors.RayError as error:
                said = str(error).strip().splitlines()[-1]
                raise RunError(
                    f"A Ray worker failed ({said}): check that every node has this version of "
                    "graphlabel and can load the models."
                ) from error
            finally:
                with self._change:
                    (self._alive.remove if lost else self._idle.append)(actor)
                    self._change.notify_all()
            if isinstance(value, GraphlabelError):
                raise value
            return value

    def close(self) -> None:
        """Stop the actors, and disconnect from Ray if this object made the connection."""
        for actor in self._alive:
            self._ray.kill(actor)
        if self._connected:
            self._ray.shutdown()
