"""Whether triangles pass through one another."""

import numpy as np

from arteries.artery import Floats
from meshing.kernels import cross, dot, inner, kernel, minus, position
from meshing.mesh import Indices

_MOST_COLUMNS_ACROSS = 64


def first_crossing(points: Floats, first: Indices, second: Indices | None = None) -> Floats | None:
    """A point near where two sets of triangles cross, or where one set crosses itself.

    Triangles that share a node, or only touch, do not cross.
    """
    faces = (first if second is None else np.vstack([first, second])).astype(np.int64)
    groups = np.arange(len(faces)) if second is None else np.arange(len(faces)) >= len(first)
    points = np.ascontiguousarray(points, np.float64)
    longest_last = np.argsort([np.ptp(along[faces[:, 0]]) for along in points.T])
    corners = np.ascontiguousarray(points.T[longest_last]).take(faces.T, axis=1)
    low, high = corners.min(axis=1), corners.max(axis=1)
    sizes = (high - low).max(axis=0)
    boxes, columns = _in_columns(low[:2], high[:2], 3 * sizes.mean())
    if second is not None:
        shared = np.intersect1d(columns[groups[boxes]], columns[~groups[boxes]])
        boxes, columns = (each[np.isin(columns, shared)] for each in (boxes, columns))
    # The columns are laid end to end, so that one sweep runs through them all.
    offsets = columns * (2 * (high[2].max() - low[2].min()))
    order = np.argsort(low[2, boxes] + offsets)
    boxes = boxes[order]
    low, high = low.take(boxes, axis=1), high.take(boxes, axis=1)
    low[2] += offsets[order]
    high[2] += offsets[order]
    tolerance = 0.01 * float(np.median(sizes))
    pair = _sweep(points, faces, groups.astype(np.int64), boxes, low, high, tolerance)
    return None if pair[0] < 0 else points[faces[min(pair, key=sizes.item)]].mean(axis=0)


def _in_columns(low: Floats, high: Floats, width: float) -> tuple[Indices, Indices]:
    """Each pair of a box (axis, box) and a square of a grid that it reaches into."""
    origin = low.min(axis=1, keepdims=True)
    width = max(width, (high - origin).max() / _MOST_COLUMNS_ACROSS, 1e-12)
    start, end = (((edge - origin) / width).astype(int) for edge in (low, high))
    across, up = end - start + 1
    boxes = np.repeat(np.arange(len(up)), across * up)
    within = np.arange(len(boxes)) - np.repeat(np.cumsum(across * up) - across * up, across * up)
    x, y = start.take(boxes, axis=1) + np.divmod(within, up[boxes])
    return boxes, x * (_MOST_COLUMNS_ACROSS + 1) + y


@kernel
def _sweep(
    points: Floats,
    faces: Indices,
    groups: Indices,
    boxes: Indices,
    low: Floats,
    high: Floats,
    tolerance: float,
) -> tuple[int, int]:
    """Boxes are sorted along the last axis, so each meets only those that start before it ends."""
    for i in range(len(boxes)):
        for j in range(i + 1, len(boxes)):
            if low[2, j] > high[2, i]:
                break
            if (
                (low[0, j] > high[0, i])
                | (low[0, i] > high[0, j])
                | (low[1, j] > high[1, i])
                | (low[1, i] > high[1, j])
            ):
                continue
            one, other = boxes[i], boxes[j]
            related = groups[one] == groups[other]
            for k in range(9):
                related |= faces[one, k // 3] == faces[other, k % 3]
            if not related and (
                _pierces(points, faces, one, other, tolerance)
                or _pierces(points, faces, other, one, tolerance)
            ):
                return one, other
    return -1, -1


@inner
def _pierces(points: Floats, faces: Indices, edges: int, face: int, tolerance: float) -> bool:
    """Whether an edge of one triangle passes through another, and clears it on both sides."""
    a, b = position(points, faces[face, 0]), position(points, faces[face, 1])
    c = position(points, faces[face, 2])
    normal = cross(minus(b, a), minus(c, a))
    margin = tolerance * np.sqrt(dot(normal, normal))
    for k in range(3):
        start, end = position(points, faces[edges, k]), position(points, faces[edges, (k + 1) % 3])
        above, below = dot(minus(start, a), normal), dot(minus(end, a), normal)
        if min(above, below) < -margin and max(above, below) > margin:
            edge, u, v, w = minus(end, start), minus(a, start), minus(b, start), minus(c, start)
            turns = dot(edge, cross(u, v)), dot(edge, cross(v, w)), dot(edge, cross(w, u))
            if min(turns) >= 0 or max(turns) <= 0:
                return True
    return False
