"""How far a sample is from its target, and a request that leans against that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from arteries.artery import Floats, Mask
from arteries.measures import Morphology
from arteries.rays import turn_deg

Offsets = dict[str, Floats]
"""By measure, a change per frame."""

# A request that cannot be met must not be pushed into values that training never saw.
_LARGEST_OFFSET = {
    "lumen_area_mm2": 1.5,
    "vessel_area_mm2": 3.0,
    "calcium_area_mm2": 1.0,
    "calcium_arc_deg": 45.0,
    "calcium_thickness_mm": 0.25,
    "calcium_direction_deg": 20.0,
    "calcium_depth_mm": 0.2,
}
_BROKEN_DEG, _MENDING_MM = 10, 0.1


def difference(name: str, target: Morphology, achieved: Morphology) -> Floats:
    """Target minus achieved; NaN where either is undefined."""
    wanted, got = getattr(target, name), getattr(achieved, name)
    if name != "calcium_direction_deg":
        return wanted - got
    return np.where(target.calcium_arc_deg > 340, np.nan, turn_deg(got, wanted))  # a ring has none


def shortfall(target: Morphology, achieved: Morphology, steered: Mapping[str, Mask]) -> Offsets:
    return {
        name: np.nan_to_num(difference(name, target, achieved)).clip(-most, most) * steered[name]
        for name, most in _LARGEST_OFFSET.items()
        if name in steered
    }


def correction(target: Morphology, achieved: Morphology, steered: Mapping[str, Mask]) -> Offsets:
    """The shortfall, except that a deposit which broke in two needs thickness and not more arc."""
    missing = shortfall(target, achieved, steered)
    broken = achieved.calcium_other_arc_deg - target.calcium_other_arc_deg > _BROKEN_DEG
    if "calcium_arc_deg" in missing:
        broken &= missing["calcium_arc_deg"] > _BROKEN_DEG
        missing["calcium_arc_deg"][broken] = 0
        if "calcium_thickness_mm" in missing:
            missing["calcium_thickness_mm"][ndimage.binary_dilation(broken)] = _MENDING_MM
    return missing


def accumulated(offsets: Offsets, more: Offsets, gain: float) -> Offsets:
    return {
        name: np.clip(
            offsets.get(name, 0) + gain * change, -_LARGEST_OFFSET[name], _LARGEST_OFFSET[name]
        )
        for name, change in more.items()
    }


def shifted(target: Morphology, offsets: Offsets, gain: float = 1) -> Morphology:
    values = {}
    for name, offset in offsets.items():
        wanted = getattr(target, name)
        values[name] = wanted + gain * offset
        if name != "calcium_direction_deg":
            most = 360 if name == "calcium_arc_deg" else np.inf
            values[name] = np.clip(values[name], 0.3 * wanted, np.minimum(3 * wanted, most))
    return replace(target, **values)
