"""Fast marching through a voxel mask, and the paths that lead back along its front.

Lengths are in voxels. Masks have an empty border, so that flat indices need no bounds checks.
"""

from __future__ import annotations

import heapq
import itertools
from typing import Any

import numpy as np

from spicula.core.geometry import Array
from spicula.core.kernels import kernel

STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
STEP_LENGTHS = np.linalg.norm(STEPS, axis=1)


def neighbours_of(voxels: Array, shape: tuple[int, ...]) -> Array:
    """For each flat index, the positions in `voxels` of its 26 neighbours; -1 for the absent."""
    position = np.full(np.prod(shape), -1, np.int32)
    position[voxels] = np.arange(len(voxels))
    return position.take(voxels[:, None] + STEPS @ (shape[1] * shape[2], shape[2], 1))


def march(neighbours: Array, start: Array, slowness: Array) -> tuple[Array, Array, Array]:
    """Arrival times of a front that leaves each voxel with a finite `start` at that time.

    Also each voxel's upstream neighbour (-1 at a source), and the voxels in order of arrival.
    """
    time = start.astype(np.float64)
    upstream = np.full(len(time), -1, np.int64)
    order = np.empty(len(time), np.int64)
    reached = _march(neighbours, slowness.astype(np.float64), time, upstream, order)
    return time, upstream, order[:reached]


@kernel()
def _march(neighbours: Array, slowness: Array, time: Array, upstream: Array, order: Array) -> int:
    """Sethian's upwind scheme, with one-sided diagonal steps for vessels one voxel wide."""
    settled = np.full(len(time) + 1, np.inf)  # Index -1 is the absent neighbour.
    front: list[tuple[Any, Any]] = [(time[v], v) for v in range(len(time)) if time[v] < np.inf]
    heapq.heapify(front)
    reached = 0
    while front:
        now, v = heapq.heappop(front)
        if settled[v] < np.inf:
            continue
        settled[v] = now
        order[reached] = v
        reached += 1
        steepest = 0.0
        for k in range(26):
            u = np.int64(neighbours[v, k])
            if u < 0:
                continue
            if settled[u] < np.inf:
                slope = (now - settled[u]) / STEP_LENGTHS[k]
                if slope > steepest:
                    steepest, upstream[v] = slope, u
                continue
            arrival = now + STEP_LENGTHS[k] * slowness[u]
            if STEP_LENGTHS[k] == 1:
                a = min(settled[neighbours[u, 4]], settled[neighbours[u, 21]])
                b = min(settled[neighbours[u, 10]], settled[neighbours[u, 15]])
                c = min(settled[neighbours[u, 12]], settled[neighbours[u, 13]])
                # Every settled time is earlier than the arrival, so each finite one is upwind.
                axes, total, squares = 0, 0.0, 0.0
                for known in (a, b, c):
                    if known < np.inf:
                        axes, total, squares = axes + 1, total + known, squares + known * known
                root = total * total - axes * (squares - slowness[u] ** 2)
                if root >= 0 and total + np.sqrt(root) >= axes * now:
                    arrival = min(arrival, (total + np.sqrt(root)) / axes)
            if arrival < time[u]:
                time[u] = arrival
                heapq.heappush(front, (arrival, u))
    return reached


@kernel()
def trace(
    tips: Array,
    upstream: Array,
    neighbours: Array,
    indices: Array,
    claim: Array,
    credit: Array,
    shortest: float,
    joins: Array,
    claimed: Array,
) -> None:
    """Follow `upstream` from each tip in turn, until a source or an earlier path is met.

    A path claims the voxels within `claim` of it. It is kept if its stretch through unclaimed
    voxels, weighted by `credit`, is `shortest` or more. `joins` receives each kept voxel's next
    one: -1 at a source, and it stays -2 off the paths.
    """
    path = np.empty(len(upstream), np.int64)
    queue = np.empty(len(upstream), np.int64)
    visitor = np.full(len(upstream), -1, np.int64)
    for tip in tips:
        if claimed[tip]:
            continue
        count, fresh, v, met = 0, 0.0, tip, -1
        while v >= 0 and met < 0:
            path[count] = v
            count += 1
            nearest = 9.0
            for k in range(26):
                u = neighbours[v, k]
                if u >= 0 and joins[u] > -2 and STEP_LENGTHS[k] < nearest:
                    met, nearest = u, STEP_LENGTHS[k]
            if upstream[v] >= 0 and not claimed[v]:
                fresh += credit[v] * _apart(indices, v, upstream[v])
            v = upstream[v]
        if fresh < shortest:
            continue
        for step in range(count):
            centre = path[step]
            joins[centre] = path[step + 1] if step + 1 < count else met
            queue[0], first, last = centre, 0, 1
            while first < last:
                claimed[queue[first]] = True
                for u in neighbours[queue[first]]:
                    if u >= 0 and visitor[u] != centre and u != centre:
                        visitor[u] = centre
                        if _apart(indices, u, centre) <= claim[centre]:
                            queue[last] = u
                            last += 1
                first += 1


@kernel(inline="always")
def _apart(indices: Array, a: int, b: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (indices[a, axis] - indices[b, axis]) ** 2
    return np.sqrt(squared)
