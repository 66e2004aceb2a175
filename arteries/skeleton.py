"""The lumen's skeleton: its side branches as lines with a radius.

The method is TEASAR's (Sato et al. 2000): follow the deepest path to the farthest lumen that no
path yet explains, and repeat.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.graph import MCP_Geometric

from arteries.artery import LUMEN, Artery, Floats

_PIXELS_PER_CELL = 2
_EXPLAINED_RADII, _EXPLAINED_MM = 1.5, 0.6
_MOST_BRANCHES_PER_MM = 1


@dataclass(frozen=True, eq=False)
class Branch:
    """A line from the parent's axis outward."""

    points_mm: Floats
    """(x, y, z), at most a frame's spacing or so apart."""
    radius_mm: float

    @property
    def heading(self) -> Floats:
        """The unit vector from its first point to its last."""
        chord_mm = self.points_mm[-1] - self.points_mm[0]
        return chord_mm / max(float(np.linalg.norm(chord_mm)), 1e-6)

    def distance_mm(self, z_mm: Floats, y_mm: Floats, x_mm: Floats) -> Floats:
        """Signed distance to the branch's tube over a (z, y, x) grid, negative inside."""
        squared = np.full((len(z_mm), len(y_mm), len(x_mm)), 25, np.float32)
        for x, y, z in self.points_mm:
            close = slice(*np.searchsorted(z_mm, [z - 3, z + 3]))
            in_plane = ((y_mm[:, None] - y) ** 2 + (x_mm - x) ** 2).astype(np.float32)
            along = ((z_mm[close] - z) ** 2).astype(np.float32)[:, None, None]
            np.minimum(squared[close], in_plane + along, out=squared[close])
        return np.sqrt(squared) - np.float32(self.radius_mm)


def straight_branch(
    start_mm: tuple[float, ...], angle_deg: float, direction_deg: float, radius_mm: float
) -> Branch:
    """A branch at `angle_deg` from the distal direction, long enough to leave any frame."""
    tilt, turn = np.radians([angle_deg, direction_deg])
    heading = np.array([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)])
    return Branch(start_mm + np.arange(0, 7 / np.sin(tilt), 0.25)[:, None] * heading, radius_mm)


def find_branches(artery: Artery) -> tuple[Branch, ...]:
    """The side branches of an artery whose lumen is in one piece, from proximal to distal."""
    cells = (slice(None), slice(None, None, _PIXELS_PER_CELL), slice(None, None, _PIXELS_PER_CELL))
    lumen = artery.labels[cells] == LUMEN
    if not lumen.any():
        return ()
    box = ndimage.find_objects(ndimage.binary_dilation(lumen).astype(np.uint8))[0]
    lumen = lumen[box]
    spacing_mm = np.multiply(artery.spacing_mm, (1, _PIXELS_PER_CELL, _PIXELS_PER_CELL))
    first_mm = (artery.first_z_mm, artery.y_mm[0], artery.x_mm[0])
    origin_mm = first_mm + spacing_mm * [side.start for side in box]
    depth_mm = ndimage.distance_transform_edt(lumen, sampling=spacing_mm)

    open_frames = np.flatnonzero(lumen.any(axis=(1, 2)))
    inlet, outlet = (
        (frame, *np.unravel_index(depth_mm[frame].argmax(), lumen.shape[1:]))
        for frame in open_frames[[0, -1]]
    )
    routes = MCP_Geometric(np.where(lumen, (depth_mm + 0.05) ** -4, -1), sampling=tuple(spacing_mm))
    reachable = np.isfinite(routes.find_costs([inlet])[0]) & lumen
    if not reachable[outlet]:
        return ()

    unexplained = np.argwhere(reachable)
    drawn = np.zeros_like(lumen)
    lines_mm = np.zeros((0, 3))
    branches, end = [], outlet
    for _ in range(2 + int(len(lumen) * spacing_mm[0] * _MOST_BRANCHES_PER_MM)):
        route = np.array(routes.traceback(end))
        route = route[drawn[tuple(route.T)].sum() - 1 if drawn.any() else 0 :]
        radii_mm = depth_mm[tuple(route.T)]
        if drawn.any():
            branches.append(_branch(route * spacing_mm + origin_mm, radii_mm))
        drawn[tuple(route.T)] = True
        lines_mm = np.vstack([lines_mm, route * spacing_mm])
        unexplained = _beyond(unexplained, route, radii_mm, spacing_mm)
        if not len(unexplained):
            break
        # Depth draws the end to the middle of the branch's opening, not to its rim.
        reach_mm = KDTree(lines_mm).query(unexplained * spacing_mm)[0]
        end = tuple(unexplained[(reach_mm + 2 * depth_mm[tuple(unexplained.T)]).argmax()])
    return tuple(sorted(branches, key=lambda branch: branch.points_mm[0, 2]))


def _beyond(
    cells: np.ndarray, route: np.ndarray, radii_mm: Floats, spacing_mm: Floats
) -> np.ndarray:
    reach_mm = _EXPLAINED_RADII * radii_mm + _EXPLAINED_MM
    distance_mm, nearest = KDTree(route * spacing_mm).query(cells * spacing_mm)
    return cells[distance_mm > reach_mm[nearest]]


def _branch(route_zyx_mm: Floats, radii_mm: Floats) -> Branch:
    smooth_mm = ndimage.gaussian_filter1d(route_zyx_mm, 1.5, axis=0, mode="nearest")
    return Branch(smooth_mm[:, ::-1], float(np.median(radii_mm[len(radii_mm) // 2 :])))
