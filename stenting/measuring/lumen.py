"""Cross-sections of a deformed lumen, and the gaps between it and a stent."""

import numpy as np
import pyvista

from arteries.artery import Floats
from meshing.faces import connected_groups
from stenting.elements import Indices
from stenting.measuring.tubes import Axis, centres_and_normals, fit_axis

_AXIS_SMOOTHING_MM = 1.5


def lumen_axis(triangles: Indices, points_mm: Floats, z_mm: Floats) -> Axis:
    """`z_mm` is each node's position along the straight artery."""
    centres_mm, normals = centres_and_normals(points_mm[triangles])
    material_mm, areas_mm2 = z_mm[triangles].mean(axis=1), np.linalg.norm(normals, axis=1)
    rough = fit_axis(centres_mm, material_mm, areas_mm2, _AXIS_SMOOTHING_MM)
    # Side branches would pull the axis toward them, so faces far from it are then left out.
    radii_mm = np.linalg.norm(rough.bend.invert(centres_mm)[:, :2], axis=1)
    main = radii_mm < 1.25 * np.percentile(radii_mm, 80)
    return fit_axis(
        centres_mm, material_mm, areas_mm2 * np.where(main, 1, 1e-3), _AXIS_SMOOTHING_MM
    )


def lumen_areas_mm2(axis: Axis, triangles: Indices, points_mm: Floats, z_mm: Floats) -> Floats:
    """At each z, the largest loop that the plane square to the axis cuts; NaN near the cut ends."""
    straight_mm, planes_mm = axis.bend.invert(points_mm), axis.distance_mm(z_mm)
    heights_mm = straight_mm[triangles, 2]
    areas_mm2 = np.full(len(z_mm), np.nan)
    for index in np.flatnonzero((planes_mm > 0.5) & (planes_mm < axis.bend.z_mm[-1] - 0.5)):
        above = heights_mm > planes_mm[index]
        cut = above.any(axis=1) & ~above.all(axis=1)
        areas_mm2[index] = _largest_loop(straight_mm, triangles[cut], above[cut], planes_mm[index])
    return areas_mm2


def _largest_loop(
    points_mm: Floats, triangles: Indices, above: np.ndarray, plane_mm: float
) -> float:
    following, next_above = np.roll(triangles, -1, axis=1), np.roll(above, -1, axis=1)
    crossings, edges = [], []
    for crossing in (above & ~next_above, ~above & next_above):
        start, end = triangles[crossing], following[crossing]
        share = (plane_mm - points_mm[start, 2]) / (points_mm[end, 2] - points_mm[start, 2])
        crossings.append(points_mm[start] + share[:, None] * (points_mm[end] - points_mm[start]))
        edges.append(np.minimum(start, end) * len(points_mm) + np.maximum(start, end))
    keys, ends = np.unique(np.array(edges), return_inverse=True)
    segments = ends.reshape(2, -1).T
    loops = connected_groups(segments, len(keys))[segments[:, 0]]
    return float(np.abs(np.bincount(loops, np.cross(*crossings)[:, 2] / 2)).max())


def gaps_mm(struts_mm: Floats, triangles: Indices, points_mm: Floats) -> Floats:
    """From each point to the wall; 0 for one that presses into it."""
    wall = pyvista.PolyData.from_regular_faces(points_mm, triangles)
    nearest, on_wall_mm = wall.find_closest_cell(struts_mm, return_closest_point=True)
    normals = centres_and_normals(points_mm[triangles[nearest]])[1]
    inside = ((struts_mm - on_wall_mm) * normals).sum(axis=1) > 0
    return np.linalg.norm(struts_mm - on_wall_mm, axis=1) * inside
