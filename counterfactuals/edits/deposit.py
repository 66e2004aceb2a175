"""Fitting a requested deposit into the wall, before any sampling."""

from dataclasses import dataclass, replace

import numpy as np

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, WALL, Floats, Mask
from arteries.errors import InputError
from arteries.main_lumen import centroids_mm, main_lumen
from arteries.measures import sector_thickness_mm
from arteries.rays import ANGLES_DEG, RAYS, cast, turn_deg
from arteries.topology import GAP_MM
from counterfactuals.edits.plan import EditPlan

SUPERFICIAL_MM = 0.18
THINNEST_MM = 0.15
NARROWEST_DEG = 16
STRAY = "calcium_other_arc_deg"
"""A new deposit is the only one in its frames, so this is judged with what its edit names."""
_LEAST_ROOM_MM = 0.1
_SLACK_MM = 0.02
_AREA_SLACK_MM = 0.06


@dataclass(frozen=True, eq=False)
class Deposit:
    """Per frame, under the names of `Morphology`. The arc and direction are always given."""

    calcium_arc_deg: Floats
    calcium_direction_deg: Floats
    calcium_thickness_mm: Floats
    calcium_depth_mm: Floats
    calcium_area_mm2: Floats
    calcium_other_arc_deg: Floats


def room_along_rays_mm(plan: EditPlan, room: Mask) -> Floats:
    return cast(plan.base, room, centroids_mm(plan.base, main_lumen(plan.sketch)))[0]


def lumen_radius_mm(plan: EditPlan) -> Floats:
    return np.sqrt(main_lumen(plan.sketch).sum(axis=(1, 2)) * plan.base.pixel_area_mm2 / np.pi)


def ask_calcium(
    plan: EditPlan, frames: Mask, deposit: Deposit, held: Mask, named: set[str], grow_wall: bool
) -> EditPlan:
    """Replace the calcium in `frames`. The `named` measures must be met in the `held` frames."""
    present = frames & (deposit.calcium_arc_deg >= NARROWEST_DEG)
    if 0 < (widest_deg := deposit.calcium_arc_deg[held].max(initial=0)) < NARROWEST_DEG:
        raise InputError(
            f"that calcium would span {widest_deg:.0f}°, and the least that is resolved is "
            f"{NARROWEST_DEG}°. Ask for more or thinner calcium, or for 0 to clear it"
        )
    if grow_wall and present.any():
        plan = _with_grown_wall(plan, deposit, present)
    room = plan.calcium_room(frames)
    deposit = _fitted(plan, deposit, room_along_rays_mm(plan, room), present, held, named)
    present &= deposit.calcium_arc_deg >= NARROWEST_DEG

    in_range = frames[:, None, None]
    allowed = plan.allowed.forbidding(CALCIUM, in_range, instead=WALL)
    allowed = allowed.permitting(CALCIUM, room & present[:, None, None])
    labels = np.where(in_range & (plan.sketch.labels == CALCIUM), WALL, plan.sketch.labels)
    labels[room & _band(plan, deposit, present)] = CALCIUM
    plan = plan.allowing(allowed, room | in_range & (plan.base.labels == CALCIUM))
    plan = replace(plan, sketch=plan.base.with_labels(labels.astype(np.uint8)))
    for name, values in vars(deposit).items():
        absent = np.nan if name in ("calcium_direction_deg", "calcium_depth_mm") else 0
        plan = plan.asking(name, frames, np.where(present, values, absent), held & (name in named))
    return plan.asking("calcium_max_thickness_mm", frames, np.where(present, np.nan, 0))


def _thickness_mm(plan: EditPlan, deposit: Deposit) -> Floats:
    """As given, or else as the area implies, or else the least that can be drawn."""
    inner_mm = lumen_radius_mm(plan) + np.nan_to_num(deposit.calcium_depth_mm, nan=SUPERFICIAL_MM)
    arc_deg = deposit.calcium_arc_deg + deposit.calcium_other_arc_deg
    implied_mm = sector_thickness_mm(deposit.calcium_area_mm2, arc_deg, inner_mm)
    given_mm = deposit.calcium_thickness_mm
    return np.where(np.isnan(given_mm), np.nan_to_num(implied_mm, nan=THINNEST_MM), given_mm)


def _fitted(
    plan: EditPlan, deposit: Deposit, room_mm: Floats, present: Mask, held: Mask, named: set[str]
) -> Deposit:
    """Refuse what was named and cannot fit; trim the rest, such as the blended ends."""
    arc_deg, needed_mm = deposit.calcium_arc_deg.copy(), _thickness_mm(plan, deposit)
    thickest_mm = np.full(len(present), np.inf)
    sunk_mm = np.maximum(np.nan_to_num(deposit.calcium_depth_mm) - SUPERFICIAL_MM, 0)
    outward = np.abs(turn_deg(deposit.calcium_direction_deg[:, None], ANGLES_DEG)).argsort(axis=1)
    room_mm = np.take_along_axis(room_mm, outward, axis=1)
    for frame in np.flatnonzero(present):
        arc_deg[frame] = min(arc_deg[frame], np.cumprod(room_mm[frame] >= _LEAST_ROOM_MM).sum())
        thickest_mm[frame] = np.median(room_mm[frame, : max(int(arc_deg[frame]), 1)])

    strict = present & held
    if named == {"calcium_area_mm2"}:  # the patient's own deposit, scaled: what is there fits
        own_mm2 = (plan.sketch.labels == CALCIUM).sum(axis=(1, 2)) * plan.base.pixel_area_mm2
        checked = strict & (deposit.calcium_area_mm2 > own_mm2 + 1e-6)
    else:
        checked = strict
    kept_mm = sunk_mm * ("calcium_depth_mm" in named)
    lost_deg = (deposit.calcium_arc_deg - arc_deg)[strict] * ("calcium_arc_deg" in named)
    lost_mm = np.where(checked, needed_mm + kept_mm - thickest_mm, 0)[strict]
    if named - {"calcium_arc_deg", "calcium_direction_deg"} and (lost_mm > _SLACK_MM).any():
        frame = np.flatnonzero(strict)[lost_mm.argmax()]
        wanted = (
            f"{needed_mm[frame]:.2f} mm of calcium"
            + f" at a depth of {deposit.calcium_depth_mm[frame]:.2f} mm" * bool(kept_mm[frame])
        )
        fits = f"over that arc, {max(thickest_mm[frame] - kept_mm[frame], 0):.2f} mm would"
        raise _does_not_fit(plan, deposit, frame, wanted, fits)
    if (lost_deg > 3).any():
        frame = np.flatnonzero(strict)[lost_deg.argmax()]
        fits = f"the wall is too thin, or a branch leaves, beyond an arc of {arc_deg[frame]:.0f}°"
        raise _does_not_fit(plan, deposit, frame, "calcium", fits)

    if "calcium_area_mm2" in named:
        _require_room_for_area(plan, deposit, room_mm, arc_deg, checked)

    share = np.where(strict, 1, np.minimum(thickest_mm / np.maximum(needed_mm, 1e-3), 1))
    spare_mm = np.maximum(thickest_mm - needed_mm, 0) + _SLACK_MM
    return replace(
        deposit,
        calcium_arc_deg=np.where(
            strict & ("calcium_arc_deg" in named), deposit.calcium_arc_deg, arc_deg
        ),
        calcium_thickness_mm=np.minimum(deposit.calcium_thickness_mm, thickest_mm + _SLACK_MM),
        calcium_area_mm2=deposit.calcium_area_mm2 * share,
        calcium_depth_mm=deposit.calcium_depth_mm - np.maximum(sunk_mm - spare_mm, 0),
    )


def _require_room_for_area(
    plan: EditPlan, deposit: Deposit, room_mm: Floats, arc_deg: Floats, frames: Mask
) -> None:
    """Over the arc that is left, which a thin wall may have cut short. Rays run from its middle."""
    thickness_mm = np.fmin(room_mm, deposit.calcium_thickness_mm[:, None] + _AREA_SLACK_MM)
    middle_mm = lumen_radius_mm(plan)[:, None] + GAP_MM + room_mm - thickness_mm / 2
    usable_deg = np.where(deposit.calcium_other_arc_deg > 0, 360, arc_deg)
    within = np.arange(RAYS) * 360 / RAYS < usable_deg[:, None]
    most_mm2 = (middle_mm * thickness_mm * within).sum(axis=1) * 2 * np.pi / RAYS
    lost_mm2 = np.where(frames, deposit.calcium_area_mm2 - most_mm2, 0)
    if lost_mm2[frame := int(lost_mm2.argmax())] > 0:
        wanted = f"{deposit.calcium_area_mm2[frame]:.2f} mm² of calcium"
        fits = f"{most_mm2[frame]:.2f} mm² would, over {arc_deg[frame]:.0f}°"
        raise _does_not_fit(plan, deposit, frame, wanted, fits)


def _does_not_fit(
    plan: EditPlan, deposit: Deposit, frame: int, wanted: str, fits: str
) -> InputError:
    return InputError(
        f"{wanted} over {deposit.calcium_arc_deg[frame]:.0f}° about the direction "
        f"{deposit.calcium_direction_deg[frame] % 360:.0f}° does not fit at z = "
        f"{plan.base.z_mm[frame]:.1f} mm: {fits}. Ask for less, move the deposit, or let the wall "
        "bulge with `grow_wall: true`"
    )


def _past_arc_deg(plan: EditPlan, deposit: Deposit, frames: Mask) -> Floats:
    """For every voxel of these frames, how far it lies beyond the deposit's arc."""
    x_mm, y_mm = centroids_mm(plan.base, main_lumen(plan.sketch))[frames].T[..., None, None]
    angle_deg = np.degrees(np.arctan2(plan.base.y_mm[:, None] - y_mm, plan.base.x_mm - x_mm))
    off_deg = np.abs(turn_deg(deposit.calcium_direction_deg[frames, None, None], angle_deg))
    return off_deg - deposit.calcium_arc_deg[frames, None, None] / 2


def _reach_mm(plan: EditPlan, deposit: Deposit, frames: Mask) -> tuple[Floats, Floats]:
    """How far from the lumen the deposit begins and ends."""
    depth_mm = np.nan_to_num(deposit.calcium_depth_mm, nan=SUPERFICIAL_MM)
    return depth_mm[frames, None, None], (depth_mm + _thickness_mm(plan, deposit))[
        frames, None, None
    ]


def _band(plan: EditPlan, deposit: Deposit, frames: Mask) -> Mask:
    band = np.zeros(plan.mask.shape, bool)
    if frames.any():
        from_lumen_mm = plan.depth_mm(plan.sketch.labels == LUMEN, frames)[frames]
        inner_mm, outer_mm = _reach_mm(plan, deposit, frames)
        within_arc = _past_arc_deg(plan, deposit, frames) <= 0
        band[frames] = within_arc & (from_lumen_mm > inner_mm) & (from_lumen_mm < outer_mm)
    return band


def _with_grown_wall(plan: EditPlan, deposit: Deposit, frames: Mask) -> EditPlan:
    """A geometric bulge that keeps the adventitia's thickness over the deposit."""
    from_lumen_mm = plan.depth_mm(main_lumen(plan.sketch), frames)[frames]
    fade_mm = (np.maximum(_past_arc_deg(plan, deposit, frames), 0) / 70) ** 2
    wall_mm = _reach_mm(plan, deposit, frames)[1] + max(plan.base.adventitia_mm, 0.18) + 0.09
    needed_mm = np.full(plan.mask.shape, -np.inf)
    needed_mm[frames] = wall_mm - fade_mm - from_lumen_mm
    slope_mm = (
        0.5 * plan.base.spacing_mm[0]
    )  # so the bulge runs out along the vessel, without a step
    for order in (slice(None), slice(None, None, -1)):
        along = needed_mm[order]
        for frame in range(1, len(along)):
            np.maximum(along[frame], along[frame - 1] - slope_mm, out=along[frame])
    grown = (needed_mm > 0) & (plan.sketch.labels == BACKGROUND)
    if grown[:, [0, -1]].any() or grown[:, :, [0, -1]].any():
        raise InputError(
            "the wall would grow out of the frame: ask for thinner or shallower calcium"
        )
    plan = plan.allowing(plan.allowed.forbidding(BACKGROUND, grown, instead=WALL), grown)
    return replace(
        plan, sketch=plan.base.with_labels(np.where(grown, np.uint8(WALL), plan.sketch.labels))
    )
