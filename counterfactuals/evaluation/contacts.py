"""The percentage of an artery's sections that break a topological rule."""

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, Artery, Mask, occupied
from arteries.topology import violations


def fault_percent(artery: Artery) -> dict[str, float]:
    """Violations are of the paper's rule: in a frame, lumen and calcium border on wall alone."""
    lumen, calcium, outside = (artery.labels == label for label in (LUMEN, CALCIUM, BACKGROUND))
    return {
        "lumen violations, %": _percent(_touching(lumen, calcium | outside)),
        "calcium violations, %": _percent(_touching(calcium, lumen | outside)),
        "breaks a meshing rule, %": unmeshable_percent(artery),
    }


def unmeshable_percent(artery: Artery) -> float:
    """Our stricter rules, which also ask for a gap, look along the vessel, and forbid islands."""
    return _percent(occupied(violations(artery).any_rule))


def _touching(one: Mask, other: Mask) -> Mask:
    """The frames in which a pixel of one shares a side with a pixel of the other."""
    in_rows = one[..., 1:] & other[..., :-1] | one[..., :-1] & other[..., 1:]
    in_columns = one[:, 1:] & other[:, :-1] | one[:, :-1] & other[:, 1:]
    return occupied(in_rows) | occupied(in_columns)


def _percent(frames: Mask) -> float:
    return float(100 * frames.mean())
