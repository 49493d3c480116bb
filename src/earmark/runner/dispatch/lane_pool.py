"""The lanes of a run, and the Ray cluster on which the local ones may work."""

import asyncio
from typing import TYPE_CHECKING

from earmark.runner.dispatch.lane import Lane
from earmark.runner.dispatch.limits import Budget
from earmark.runner.settings import Settings
from earmark.systems.base import System
from earmark.systems.redaction import KnownKeys

if TYPE_CHECKING:
    from earmark.runner.ray.cluster import Cluster


class LanePool:
    """Systems with the same identity and the same API key share a lane, and so its limits."""

    def __init__(self, settings: Settings, budget: Budget | None, keys: KnownKeys) -> None:
        self.lanes: list[Lane] = []
        self._settings, self._budget, self._keys = settings, budget, keys
        # Each system is held beside its lane, so that no later object can take its id.
        self._by_id: dict[int, tuple[System, Lane]] = {}
        self._cluster: Cluster | None = None

    def lane(self, system: System) -> Lane:
        if id(system) not in self._by_id:
            new = Lane(system, self._settings, self._budget, self._place, self._keys)
            same = (
                lane
                for lane in self.lanes
                if lane.identity == new.identity and lane.system.secrets() == system.secrets()
            )
            if (lane := next(same, new)) is new:
                self.lanes.append(new)
            self._by_id[id(system)] = system, lane
        return self._by_id[id(system)][1]

    async def close(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self.lanes), return_exceptions=True)
        if self._cluster is not None:
            self._cluster.close()

    async def _place(self, system: System) -> System:
        """The system that takes the calls: this one, or its stand-in for Ray."""
        if self._settings.ray is None or not system.local:
            return system
        if self._cluster is None:
            from earmark.runner.ray import cluster

            self._cluster = cluster.connect(self._settings.ray)
        return self._cluster.remote(system)
