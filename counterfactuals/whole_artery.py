"""Arteries sampled from a morpho-skeleton alone, or from nothing."""

from dataclasses import replace

import numpy as np

from arteries.artery import CALCIUM, FIELD_PIXELS, FRAME_MM, WALL, Artery, Floats
from arteries.centerline import Centerline
from arteries.errors import CfstudyError, InputError
from arteries.grid import field_pixels
from arteries.measures import Morphology, measure
from arteries.skeleton import Branch, find_branches
from counterfactuals.allowed import Allowed
from counterfactuals.centerlines.sampling import sample_centerline
from counterfactuals.diffusion.models import load_models
from counterfactuals.diffusion.prior.completing import completed
from counterfactuals.diffusion.prior.tracks import Outline
from counterfactuals.edits.branches import branch_from
from counterfactuals.edits.plan import EditPlan
from counterfactuals.edits.profile import interpolated, read_profile
from counterfactuals.generation import generate
from counterfactuals.settings import GenerationSettings, MorphoSkeleton

_USUAL_LENGTH_MM = 25.6
_WALL_ALLOWANCE_MM = 1.4
_MOUTH_MM = 2.5
_HELD_FOR_A_DONOR: tuple[str, ...] = ("lumen_area_mm2", "calcium_area_mm2")


def whole_plan(
    target: Morphology,
    branches: tuple[Branch, ...] | None,
    held: tuple[str, ...] = (),
    pixels: int = FIELD_PIXELS,
) -> EditPlan:
    """A plan in which every voxel is free. Guidance follows all that the target gives."""
    frames = len(target.lumen_area_mm2)
    empty = Artery(np.zeros((frames, pixels, pixels), np.uint8))
    none_asked = (target.calcium_arc_deg == 0) | (target.calcium_area_mm2 == 0)
    allowed = Allowed.anything(empty.labels.shape)
    allowed = allowed.forbidding(CALCIUM, none_asked[:, None, None], instead=WALL)
    everywhere = np.ones(empty.labels.shape, bool)
    plan = EditPlan(
        empty, Morphology.free(frames), None, target, branches, allowed, everywhere, empty
    )
    for name, values in target.arrays().items():
        plan = plan.asking(name, np.ones(frames, bool), values, name in held)
    return plan


def suggested(
    asked: Outline, generation: GenerationSettings, noise_key: tuple[int, ...]
) -> Outline:
    """What was asked, and the prior's choice of the rest, if the weights have a prior."""
    prior = load_models(generation.weights, generation.device).prior
    return completed(asked, prior, noise_key) if prior else asked


def generate_artery(
    settings: MorphoSkeleton, morphology_of: Artery | None, skeleton_of: Artery | None
) -> tuple[Artery, Centerline | None]:
    path = sample_centerline(settings.radius_of, settings.seed) if settings.radius_of else None
    known_mm, columns = _morphology(settings, morphology_of, path)
    lengths_mm = [known_mm[-1]] * bool(columns) + ([skeleton_of.z_mm[-1]] if skeleton_of else [])
    available_mm = min(lengths_mm, default=np.inf) + FRAME_MM
    length_mm = settings.length_mm or (available_mm if lengths_mm else _USUAL_LENGTH_MM)
    if length_mm > available_mm + 1e-6:
        raise InputError(
            f"length_mm is {length_mm:g}, but the morpho-skeleton covers {available_mm:.1f} mm"
        )
    z_mm = np.arange(int(length_mm / FRAME_MM + 1e-6)) * FRAME_MM

    if morphology_of:
        target, held = measure(morphology_of).at(slice(len(z_mm))), _HELD_FOR_A_DONOR
    else:
        target = replace(Morphology.free(len(z_mm)), **interpolated(z_mm, known_mm, columns))
        target, held = _with_one_deposit(target), tuple(columns)
    branches, centres_mm = _skeleton(settings, skeleton_of, z_mm)
    target = replace(target, lumen_centre_mm=centres_mm)
    mouths = np.zeros(len(z_mm), bool)
    for branch in branches or ():
        mouths |= np.abs(z_mm - branch.points_mm[0, 2]) < _MOUTH_MM
    if not morphology_of:
        # A table or a radius describes the main vessel, but a branch's mouth adds to the area.
        target.lumen_area_mm2[mouths] = np.nan

    full = suggested(Outline(target, branches), settings.generation, (settings.seed,))
    donors = [donor.labels.shape[-1] for donor in (morphology_of, skeleton_of) if donor]
    pixels = max(donors if morphology_of else [*donors, _field_pixels(target, full.morphology)])
    if skeleton_of and pixels > skeleton_of.labels.shape[-1]:
        branches = tuple(map(_prolonged, branches or ()))
        full = replace(full, branches=branches)
    plan = whole_plan(target, branches, held, pixels)
    # The area leaps in the frame where a branch parts, so at a mouth a donor's is only a guide.
    plan = plan.asking("lumen_area_mm2", mouths, target.lumen_area_mm2)
    guide = whole_plan(full.morphology, full.branches, held, pixels)
    attempt = generate(plan, settings.generation, (settings.seed,), guide)
    if attempt.verdict.misses:
        raise CfstudyError(
            f"the generated artery is off target: {'; '.join(attempt.verdict.misses)}"
        )
    return attempt.artery, path.between(0, z_mm[-1]) if path else None


def _field_pixels(asked: Morphology, full: Morphology) -> int:
    """Room for the wall. A median passes over the frames that branches swell."""
    lumen_mm = np.sqrt(np.nan_to_num(asked.lumen_area_mm2) / np.pi)
    off_axis_mm = np.hypot(*np.nan_to_num(asked.lumen_centre_mm).T)
    vessel_mm = np.sqrt(np.median(np.nan_to_num(full.vessel_area_mm2)) / np.pi)
    return field_pixels(max((lumen_mm + off_axis_mm).max() + _WALL_ALLOWANCE_MM, 1.1 * vessel_mm))


def _prolonged(branch: Branch) -> Branch:
    """So that it leaves a wider frame than it was found in."""
    further_mm = branch.points_mm[-1] + np.arange(0.25, 8, 0.25)[:, None] * branch.heading
    return replace(branch, points_mm=np.vstack([branch.points_mm, further_mm]))


def _morphology(
    settings: MorphoSkeleton, donor: Artery | None, path: Centerline | None
) -> tuple[Floats, dict[str, Floats]]:
    if settings.profile:
        known_mm, columns = read_profile(settings.profile)
        if known_mm[0] > FRAME_MM:
            raise InputError(f"{settings.profile}: starts at z = {known_mm[0]:g} mm, not at 0")
        return known_mm, columns
    if path and path.radius_mm is not None:
        return path.arc_mm, {"lumen_area_mm2": np.pi * path.radius_mm**2}
    if donor:
        return donor.z_mm, measure(donor).arrays()
    return np.zeros(1), {}


def _with_one_deposit(target: Morphology) -> Morphology:
    """An arc in a table means that arc and no other calcium, on the +x side unless it says."""
    arc_deg, direction_deg = target.calcium_arc_deg, target.calcium_direction_deg
    return replace(
        target,
        calcium_other_arc_deg=arc_deg * 0,
        calcium_direction_deg=np.where(arc_deg > 0, np.nan_to_num(direction_deg), direction_deg),
    )


def _skeleton(
    settings: MorphoSkeleton, donor: Artery | None, z_mm: Floats
) -> tuple[tuple[Branch, ...] | None, Floats]:
    if donor:
        donor = donor.with_labels(donor.labels[: len(z_mm)])
        return find_branches(donor), measure(donor).lumen_centre_mm
    centres_mm = np.zeros((len(z_mm), 2))
    if settings.branches is None:
        return None, centres_mm * np.nan
    return tuple(branch_from(branch, z_mm, centres_mm) for branch in settings.branches), centres_mm
