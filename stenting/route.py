"""The line along which the crimped device lies in an artery, and the frame that goes with it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline, make_smoothing_spline
from scipy.ndimage import distance_transform_edt, minimum_filter
from scipy.spatial.transform import Rotation

from arteries.artery import Artery, Floats
from arteries.bending import STATION_MM, Bend
from arteries.errors import CfstudyError
from arteries.frames import frames_from, rotation_minimising_frames
from arteries.main_lumen import main_lumen
from stenting.device import Device

_TIGHTEST_WANDER_MM = 12.0
"""The smallest radius that the lumen's wandering alone may bend the device to."""
_WIDEST_SIDESTEP_MM = 0.3
"""How far the lumen's centre may move from one frame to the next."""


@dataclass(frozen=True, eq=False)
class Route:
    """All in the device's frame, where it starts straight on the z axis and centred."""

    vessel: Bend
    """Takes the straight artery's coordinates into this frame."""
    path: Bend
    """Takes the straight device to where it is delivered."""
    centres_mm: Floats
    """The lumen's own centre, unsmoothed, beside each of `path.z_mm`."""

    @property
    def turn_deg(self) -> float:
        """The largest rotation of any cross-section on delivery."""
        return float(np.degrees(Rotation.from_matrix(self.path.frames).magnitude().max()))

    def part_way(self, fraction: float) -> Bend:
        """The path with a fraction of its rotations, and its full length."""
        turns = Rotation.from_matrix(self.path.frames).as_rotvec()
        frames = Rotation.from_rotvec(fraction * turns).as_matrix()
        origins_mm = self._integrated(frames)
        origins_mm += fraction * (self.path.origins_mm - self._integrated(self.path.frames))
        return Bend(self.path.z_mm, origins_mm, frames)

    def _integrated(self, frames: Floats) -> Floats:
        origins_mm = cumulative_trapezoid(frames[..., 2], self.path.z_mm, axis=0, initial=0)
        return origins_mm - origins_mm[len(origins_mm) // 2]


def find_route(artery: Artery, device: Device, bend: Bend | None, half_length_mm: float) -> Route:
    """Follow the lumen's centre, closely where it is narrow, as a stiff catheter would."""
    z_mm = artery.z_mm
    vessel = bend or Bend(z_mm, z_mm[:, None] * (0, 0, 1), np.tile(np.eye(3), (len(z_mm), 1, 1)))
    near = np.abs(z_mm - device.at_mm) <= half_length_mm + 1
    z_mm, (centres_mm, radii_mm) = z_mm[near], _lumen_centres(artery, near)
    guide_mm = _smoothed(z_mm, centres_mm, radii_mm - device.crimped_diameter_mm / 2)

    points_mm = vessel.apply(np.column_stack([guide_mm, z_mm]))
    arc_mm = np.append(0, np.linalg.norm(np.diff(points_mm, axis=0), axis=1).cumsum())
    arc_mm -= np.interp(device.at_mm, z_mm, arc_mm)
    curve = CubicSpline(arc_mm, points_mm)
    count = int(np.ceil(half_length_mm / STATION_MM))
    stations_mm = np.linspace(-half_length_mm, half_length_mm, 2 * count + 1)

    chord_mm = curve(device.length_mm / 2) - curve(-device.length_mm / 2)
    roll = np.radians(device.stent.roll_deg)
    x_axis = vessel.rotation(device.at_mm) @ (np.cos(roll), np.sin(roll), 0)
    axes, origin_mm = frames_from(chord_mm, x_axis), curve(0.0)

    tangents = curve(stations_mm, 1) @ axes
    x_x, x_y = rotation_minimising_frames(tangents)[count, 0, :2]
    frames = rotation_minimising_frames(tangents, np.degrees(np.arctan2(x_y, x_x)))
    lumen = CubicSpline(arc_mm, vessel.apply(np.column_stack([centres_mm, z_mm])))
    return Route(
        Bend(vessel.z_mm, (vessel.origins_mm - origin_mm) @ axes, axes.T @ vessel.frames),
        Bend(stations_mm, (curve(stations_mm) - origin_mm) @ axes, frames),
        (lumen(stations_mm) - origin_mm) @ axes,
    )


def _lumen_centres(artery: Artery, frames: np.ndarray) -> tuple[Floats, Floats]:
    """(x, y) deep inside each frame's lumen, and the radius of the widest circle that fits."""
    pixels_mm = np.stack(np.meshgrid(artery.x_mm, artery.y_mm), axis=-1)
    lumens = main_lumen(artery)[frames]
    if (closed_mm := artery.z_mm[frames][~lumens.any(axis=(1, 2))]).size:
        raise CfstudyError(
            f"the lumen is closed at z = {closed_mm[0]:.1f} mm, so no device can cross"
        )
    depths_mm = np.array([distance_transform_edt(each, artery.spacing_mm[1:]) for each in lumens])
    track = _deepest_track(depths_mm, round(_WIDEST_SIDESTEP_MM / artery.spacing_mm[2]))
    centres_mm, radii_mm = [], []
    for depth_mm, pixel in zip(depths_mm, track, strict=True):
        # Only the deep pixels around the track count: a centroid can lie in the wall of a
        # crescent, and is drawn toward a branch.
        beside = np.linalg.norm(pixels_mm - pixels_mm[pixel], axis=-1) <= _WIDEST_SIDESTEP_MM
        deepest = np.unravel_index(np.where(beside, depth_mm, 0).argmax(), depth_mm.shape)
        close = np.linalg.norm(pixels_mm - pixels_mm[deepest], axis=-1) < depth_mm[deepest]
        centres_mm.append(np.average(pixels_mm[close], axis=0, weights=depth_mm[close] ** 4))
        radii_mm.append(depth_mm[deepest])
    return np.array(centres_mm), np.array(radii_mm)


def _deepest_track(depths_mm: Floats, sidestep: int) -> list[tuple[int, ...]]:
    """A pixel in each frame, near the one before, with the least sum of 1 / depth.

    Each frame's own deepest would follow a wide branch out, and jump back through the carina.
    """
    costs = 1 / np.maximum(depths_mm, 1e-9)
    for earlier, later in pairwise(costs):
        later += minimum_filter(earlier, 2 * sidestep + 1)
    track, reachable = [], np.ones(costs.shape[1:], bool)
    for cost, depth_mm in zip(costs[::-1], depths_mm[::-1], strict=True):
        inside = depth_mm > 0
        near = reachable & inside
        chosen = np.where(near if near.any() else inside, cost, np.inf)
        track.append(tuple(map(int, np.unravel_index(chosen.argmin(), cost.shape))))
        reachable = np.zeros_like(reachable)
        reachable[tuple(slice(max(at - sidestep, 0), at + sidestep + 1) for at in track[-1])] = True
    return track[::-1]


def _smoothed(z_mm: Floats, centres_mm: Floats, room_mm: Floats) -> Floats:
    weights = np.gradient(z_mm) / np.maximum(room_mm, 0.25) ** 2
    stiffness = 30.0
    while True:
        splines = [make_smoothing_spline(z_mm, axis, weights, stiffness) for axis in centres_mm.T]
        if np.hypot(*(spline(z_mm, 2) for spline in splines)).max() < 1 / _TIGHTEST_WANDER_MM:
            return np.column_stack([spline(z_mm) for spline in splines])
        stiffness *= 1.5
