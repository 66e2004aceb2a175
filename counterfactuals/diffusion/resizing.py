"""The network's own lumen, vessel and calcium, resized to what was asked.

Guidance uses the difference between the two as its direction. No resized map is ever handed out.
"""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, WALL, Artery, Floats, Labels, Mask
from arteries.main_lumen import centroids_mm, main_lumen
from arteries.measures import Morphology
from arteries.rays import ANGLES_DEG, RAYS, cast, mean_direction_deg, turn_deg
from arteries.topology import near
from counterfactuals.allowed import Allowed
from counterfactuals.edits.deposit import SUPERFICIAL_MM

_LUMEN_BLUR_PIXELS, _VESSEL_BLUR_PIXELS, _BLUR_RAYS = 3, 6, 4
_COVER_MM = 0.3
_LEAST_LENGTH_MM = 0.12
_WAIST_SHARE = 0.85
_APART_DEG = 10


def resized(drawn: Artery, asked: Morphology, allowed: Allowed, held: Mapping[str, Mask]) -> Labels:
    """Measures that are NaN in `asked` stay as they were drawn."""
    labels, lumen = drawn.labels.copy(), main_lumen(drawn)
    _resize_lumen(labels, lumen, asked.lumen_area_mm2 / drawn.pixel_area_mm2, allowed)
    _resize_vessel(labels, asked.vessel_area_mm2 / drawn.pixel_area_mm2, allowed)
    _resize_calcium(labels, lumen, drawn, asked, allowed, held)
    # Where the mask lets it, wall parts the tissues from each other and from the outside.
    may_be_wall = allowed.may_be(WALL)
    if (outside := (labels == BACKGROUND) & may_be_wall).any():
        inner = (labels == LUMEN) | (labels == CALCIUM)
        labels[outside & near(inner, gap_mm=_COVER_MM)] = WALL
    labels[(labels == CALCIUM) & may_be_wall & near(labels == LUMEN)] = WALL
    return labels


def _resize_calcium(
    labels: Labels,
    lumen: Mask,
    drawn: Artery,
    asked: Morphology,
    allowed: Allowed,
    held: Mapping[str, Mask],
) -> None:
    movable = allowed.may_be(CALCIUM) & allowed.may_be(WALL)
    wanted = (asked.calcium_arc_deg > 0) | (asked.calcium_area_mm2 > 0)
    frames = np.flatnonzero(wanted & movable.any(axis=(1, 2)))
    if not frames.size:
        return

    room = movable & (labels >= WALL) & ~near(labels < WALL)
    centres_mm = centroids_mm(drawn, lumen)[frames]
    lumen_mm, calcium_mm, room_mm = (
        np.stack(cast(drawn, mask[frames], centres_mm), axis=1)
        for mask in (lumen, drawn.labels == CALCIUM, room)
    )
    fixes_arc = np.logical_and.reduce(
        [held.get(f"calcium_{name}", wanted & False) for name in ("area_mm2", "thickness_mm")]
    )
    for index, frame in enumerate(frames.tolist()):
        inner_mm, outer_mm, beside = _resized_rays(
            asked.at(frame), lumen_mm[index, 0], calcium_mm[index], room_mm[index], fixes_arc[frame]
        )
        x_mm, y_mm = drawn.x_mm - centres_mm[index, 0], drawn.y_mm[:, None] - centres_mm[index, 1]
        ray = np.floor(np.arctan2(y_mm, x_mm) * (RAYS / 2 / np.pi)).astype(int)
        radius_mm, section = np.sqrt(x_mm**2 + y_mm**2), labels[frame]
        section[(section == CALCIUM) & movable[frame] & ~beside[ray]] = WALL
        section[room[frame] & (radius_mm > inner_mm[ray]) & (radius_mm < outer_mm[ray])] = CALCIUM


def _resize_lumen(labels: Labels, lumen: Mask, pixels: Floats, allowed: Allowed) -> None:
    movable = allowed.may_be(LUMEN) & allowed.may_be(WALL) & (lumen | (labels != LUMEN))
    for frame in np.flatnonzero(np.isfinite(pixels) & movable.any(axis=(1, 2))):
        own, free = lumen[frame], movable[frame]
        if not own.any():
            continue
        labels[frame][free & own] = WALL
        own[:] = _holding(pixels[frame], own, free, _LUMEN_BLUR_PIXELS)
        labels[frame][own] = LUMEN


def _resize_vessel(labels: Labels, pixels: Floats, allowed: Allowed) -> None:
    movable = allowed.may_be(BACKGROUND) & allowed.may_be(WALL)
    for frame in np.flatnonzero(np.isfinite(pixels) & movable.any(axis=(1, 2))):
        section = labels[frame]
        free = movable[frame] & ((section == BACKGROUND) | (section == WALL))
        if section.any():
            vessel = _holding(pixels[frame], section != BACKGROUND, free, _VESSEL_BLUR_PIXELS)
            section[free] = np.where(vessel[free], WALL, BACKGROUND)


def _holding(pixels: float, region: Mask, free: Mask, blur_pixels: float) -> Mask:
    """The contour of the blurred region that holds so many pixels, where it is free to move."""
    level = ndimage.gaussian_filter(region.astype(np.float32), blur_pixels, mode="constant")
    level = np.where(free, level, np.where(region, np.inf, 0))
    count = int(np.clip(pixels, 1, np.count_nonzero(level)))
    return np.where(free, level >= np.partition(level.ravel(), -count)[-count], region)


def _resized_rays(
    asked: Morphology, lumen_mm: Floats, calcium_mm: Floats, room_mm: Floats, fixes_arc: bool
) -> tuple[Floats, Floats, Mask]:
    """For one frame: the radii that the deposit lies between, and the rays that keep their own.

    `calcium_mm` and `room_mm` hold each ray's length and entry.
    """
    (length_mm, entry_mm), hit = calcium_mm, calcium_mm[0] > 0
    direction_deg = _or(asked.calcium_direction_deg, mean_direction_deg(length_mm))
    arc_deg = _or(asked.calcium_arc_deg, max(hit.sum(), 30))
    off_deg = np.abs(turn_deg(direction_deg, ANGLES_DEG))
    inside = off_deg <= max(arc_deg / 2, 1)
    known = hit & inside
    length_mm, depth_mm = (
        _filled(values, known) if known.any() else np.full(RAYS, SUPERFICIAL_MM)
        for values in (length_mm, entry_mm - lumen_mm)
    )
    usual_mm = np.median(depth_mm[inside])
    depth_mm = (depth_mm + 0.1) * (_or(asked.calcium_depth_mm, usual_mm) + 0.1) / (usual_mm + 0.1)
    inner_mm = lumen_mm + depth_mm - 0.1
    usual_mm = np.median(length_mm[inside])
    # Away from its ends a deposit may not thin out, or the network's last step breaks it there.
    from_end = np.radians(arc_deg / 2 - off_deg) * inner_mm / usual_mm
    length_mm = np.maximum(length_mm, _WAIST_SHARE * usual_mm * from_end.clip(0, 1))
    length_mm *= _or(asked.calcium_thickness_mm, usual_mm) / usual_mm

    beside = (off_deg > arc_deg / 2 + _APART_DEG) & (asked.calcium_other_arc_deg != 0)
    if np.isfinite(asked.calcium_area_mm2):
        area_mm2 = float(asked.calcium_area_mm2) - _area_mm2(entry_mm, calcium_mm[0], beside & hit)
        for _ in range(3):
            scale = float(
                np.clip(np.divide(area_mm2, _area_mm2(inner_mm, length_mm, inside)), 0.5, 2)
            )
            if fixes_arc:
                arc_deg *= scale
                inside = off_deg <= max(arc_deg / 2, 1)
            else:
                length_mm *= scale
    length_mm = np.maximum(length_mm, _LEAST_LENGTH_MM) * inside
    inner_mm = np.fmax(np.fmin(inner_mm, room_mm.sum(axis=0) - length_mm), room_mm[1])
    return inner_mm, inner_mm + length_mm, beside


def _or(asked: Floats, drawn: float | np.floating) -> float:
    return float(drawn if np.isnan(asked) else asked)


def _filled(values: Floats, known: Mask) -> Floats:
    """Carried across the rays that miss, and rid of the pixels' stair steps."""
    across = np.interp(ANGLES_DEG, ANGLES_DEG[known], values[known], period=360)
    return ndimage.gaussian_filter1d(across, _BLUR_RAYS, mode="wrap")


def _area_mm2(inner_mm: Floats, length_mm: Floats, rays: Mask) -> float:
    return float(((inner_mm + length_mm / 2) * length_mm)[rays].sum() * 2 * np.pi / RAYS)
