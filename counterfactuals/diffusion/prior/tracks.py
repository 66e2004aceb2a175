"""A morpho-skeleton as numbers of about unit size, over (track, frame). NaN is left free."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import find_peaks

from arteries.artery import FRAME_MM, Artery, Floats
from arteries.measures import Morphology, measure
from arteries.skeleton import Branch, find_branches, straight_branch

_ROOTS = {
    "lumen_area_mm2": (2.4, 0.5),
    "vessel_area_mm2": (4.2, 0.7),
    "calcium_area_mm2": (0.2, 0.5),
    "calcium_arc_deg": (2.0, 4.0),
    "calcium_other_arc_deg": (0.5, 3.0),
    "calcium_thickness_mm": (0.1, 0.25),
    "calcium_depth_mm": (0.5, 0.25),
}
"""The middle and the spread of each measure's square root."""
_CENTRE_MM = 0.3
_BUMP_HEIGHT, _BUMP_MM = 4.0, 1.0
_LEAST_BRANCH_GAP_MM = 3
_BRANCH_ANGLES_DEG, _BRANCH_RADII_MM = (30, 120), (0.35, 1.5)

DIRECTION, CENTRE, BRANCHING = slice(7, 9), slice(9, 11), slice(11, 16)
TRACKS = BRANCHING.stop
VECTORS = (DIRECTION.start, CENTRE.start, BRANCHING.start + 1)
"""The tracks that hold an x, with its y in the next."""


@dataclass(frozen=True, eq=False)
class Outline:
    morphology: Morphology
    branches: tuple[Branch, ...] | None
    """None leaves the branching free."""

    @classmethod
    def of(cls, artery: Artery) -> Outline:
        return cls(measure(artery), find_branches(artery))


def tracks_of(outline: Outline) -> Floats:
    """A branch is a bump at its origin, and that bump times its heading and its radius."""
    morphology = outline.morphology
    z_mm = np.arange(len(morphology.lumen_area_mm2)) * FRAME_MM
    tracks = np.zeros((TRACKS, len(z_mm)), np.float32)
    for track, (name, (middle, spread)) in enumerate(_ROOTS.items()):
        tracks[track] = (np.sqrt(np.maximum(getattr(morphology, name), 0)) - middle) / spread
    direction = np.radians(morphology.calcium_direction_deg)
    tracks[DIRECTION] = np.cos(direction), np.sin(direction)
    tracks[CENTRE] = morphology.lumen_centre_mm.T / _CENTRE_MM
    if outline.branches is None:
        tracks[BRANCHING] = np.nan
    for branch in outline.branches or ():
        bump = _BUMP_HEIGHT * np.exp(-0.5 * ((z_mm - branch.points_mm[0, 2]) / _BUMP_MM) ** 2)
        tracks[BRANCHING] += np.outer([1, *branch.heading, branch.radius_mm], bump)
    return tracks


def outline_of(tracks: Floats) -> Outline:
    """Every measure gets a value, even the depth and direction of calcium that is not there."""
    tracks = tracks.astype(float)
    sizes = {
        name: np.maximum(values * spread + middle, 0) ** 2
        for (name, (middle, spread)), values in zip(_ROOTS.items(), tracks, strict=False)
    }
    morphology = replace(
        Morphology.free(tracks.shape[1]),
        **sizes,
        calcium_direction_deg=np.degrees(np.arctan2(*tracks[DIRECTION][::-1])) % 360,
        lumen_centre_mm=tracks[CENTRE].T * _CENTRE_MM,
    )
    bumps, branches = tracks[BRANCHING], []
    origins, _ = find_peaks(bumps[0], _BUMP_HEIGHT / 2, distance=_LEAST_BRANCH_GAP_MM / FRAME_MM)
    for frame in origins:
        x, y, z, radius_mm = bumps[1:, frame] / bumps[0, frame]
        branches.append(
            straight_branch(
                (*morphology.lumen_centre_mm[frame], frame * FRAME_MM),
                np.clip(np.degrees(np.arctan2(np.hypot(x, y), z)), *_BRANCH_ANGLES_DEG),
                np.degrees(np.arctan2(y, x)),
                float(np.clip(radius_mm, *_BRANCH_RADII_MM)),
            )
        )
    return Outline(morphology, tuple(branches))
