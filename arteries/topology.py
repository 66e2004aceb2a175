"""The rules a label map must meet to be meshed, checked and repaired in three dimensions.

Wall parts calcium from the lumen, and both from the outside. There is one lumen, open from the
first frame to the last, and one piece of tissue with no cavity in it.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import ndimage

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, PIXEL_MM, WALL, Artery, Labels, Mask
from arteries.errors import CfstudyError

GAP_MM = 0.12


@dataclass(frozen=True)
class Violations:
    """The voxels that break each rule."""

    exposed_lumen: Mask
    exposed_calcium: Mask
    islands: Mask

    @property
    def any_rule(self) -> Mask:
        return self.exposed_lumen | self.exposed_calcium | self.islands

    def __bool__(self) -> bool:
        return bool(self.any_rule.any())


def near(mask: Mask, pixel_mm: float = PIXEL_MM, gap_mm: float = GAP_MM) -> Mask:
    """Voxels that touch the mask, or leave no room for `gap_mm` of wall beside it in a frame."""
    square = _grown(_grown(mask, -1), -2)
    touching = _grown(square, -3)
    for _ in range(ceil(gap_mm / pixel_mm - 1e-6) - 1):
        square = _grown(_grown(square, -1), -2)
    return touching | square


def violations(artery: Artery, gap_mm: float = GAP_MM) -> Violations:
    labels, pixel_mm = artery.labels, artery.spacing_mm[2]
    lumen = labels == LUMEN
    near_outside = near(labels == BACKGROUND, pixel_mm, gap_mm)
    return Violations(
        exposed_lumen=lumen & near_outside,
        exposed_calcium=(labels == CALCIUM) & (near_outside | near(lumen, pixel_mm, gap_mm)),
        islands=_without_islands(labels) != labels,
    )


def repair(artery: Artery, within: Mask | None = None) -> Artery:
    """Meet the rules, changing only voxels `within` a mask.

    The wall grows outward where it may; calcium gives way next, and the lumen last.
    """
    labels, pixel_mm = artery.labels, artery.spacing_mm[2]
    free = np.ones(labels.shape, bool) if within is None else within
    labels = np.where(free, _without_islands(labels), labels)
    for yielding, kept in (
        (BACKGROUND, (LUMEN, CALCIUM)),
        (CALCIUM, (BACKGROUND, LUMEN)),
        (LUMEN, (BACKGROUND, CALCIUM)),
    ):
        crowded = near((labels == kept[0]) | (labels == kept[1]), pixel_mm)
        labels[free & crowded & (labels == yielding)] = WALL
    # New wall can seal off a pocket of lumen or of background.
    repaired = artery.with_labels(np.where(free, _without_islands(labels), labels))
    _require_open_lumen(repaired)
    # The wall round a hole in the lumen is loose, so went again. Each pass narrows the hole.
    shrunk = (repaired.labels == BACKGROUND).sum() < (artery.labels == BACKGROUND).sum()
    if shrunk and ((repaired.labels == LUMEN) & (labels == WALL)).any():
        return repair(repaired, within)
    return repaired


def repair_edit(edited: Artery, base: Artery, within: Mask) -> Artery:
    """Meet the rules in an artery that differs from a valid base only `within` a mask.

    An edit can strand voxels outside its mask, as when new wall closes over a pit in the old. Those
    may not change, so the edit is taken back around them, no further than it takes.
    """
    repaired, reach_mm = repair(edited, within), PIXEL_MM
    extent_mm = np.multiply(within.shape, base.spacing_mm).max()
    while (faults := violations(repaired)) and reach_mm < 2 * extent_mm:
        box = [2 * round(reach_mm / step_mm) + 1 for step_mm in base.spacing_mm]
        undone = ndimage.maximum_filter(faults.any_rule, box)
        labels = np.where(undone, base.labels, repaired.labels)
        repaired, reach_mm = repair(base.with_labels(labels), within), 2 * reach_mm
    return repaired


def _grown(mask: Mask, axis: int) -> Mask:
    grown = mask.copy()
    source, target = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    return grown


def all_but_largest(mask: Mask) -> Mask:
    pieces, count = ndimage.label(mask)
    if count <= 1:
        return np.zeros_like(mask)
    return mask & (pieces != np.bincount(pieces[mask]).argmax())


def _without_islands(labels: Labels) -> Labels:
    labels = labels.copy()
    labels[all_but_largest(labels == LUMEN)] = WALL
    labels[all_but_largest(labels != BACKGROUND)] = BACKGROUND
    outside, count = ndimage.label(labels == BACKGROUND)
    if count > 1:
        rims = [outside.take([0, -1], axis).ravel() for axis in range(3)]
        labels[(outside > 0) & ~np.isin(outside, np.concatenate(rims))] = WALL
    labels[all_but_largest(labels >= WALL)] = LUMEN  # what is still loose floats in the lumen
    return labels


def _require_open_lumen(artery: Artery) -> None:
    closed_mm = artery.z_mm[~(artery.labels == LUMEN).any(axis=(1, 2))]
    if closed_mm.size:
        raise CfstudyError(
            f"the lumen does not run through the artery: between z = {closed_mm[0]:.1f} and "
            f"{closed_mm[-1]:.1f} mm it is missing, or cut off from the rest"
        )
