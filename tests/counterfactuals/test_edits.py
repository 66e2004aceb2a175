"""Edits on a tube of known dimensions, through the shipped weights."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import ndimage

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, WALL, Artery, centred_mm
from arteries.distances import signed_distance
from arteries.errors import InputError
from arteries.measures import measure
from arteries.rays import turn_deg
from arteries.skeleton import find_branches
from arteries.topology import violations
from counterfactuals.allowed import Allowed
from counterfactuals.cohort.phantom import phantom
from counterfactuals.diffusion.steering import correction
from counterfactuals.editing import apply_edits
from counterfactuals.generation import finish
from counterfactuals.judging import structural_faults
from counterfactuals.planning import plan_edits
from counterfactuals.settings import Edit, GenerationSettings

SPAN_MM = [3.2, 9.6]
HELD = slice(24, 41)
LUMEN_MM2 = np.pi * 1.1**2


def tube(frames=64, pixels=128, lumen_mm=1.1, outer_mm=2.3):
    """The plaque is thickest toward +y."""
    axis_mm = centred_mm(pixels, 0.06)
    labels = np.where(np.hypot(axis_mm, axis_mm[:, None] - 0.2) < outer_mm, WALL, 0)
    labels[np.hypot(axis_mm, axis_mm[:, None]) < lumen_mm] = LUMEN
    return Artery(np.repeat(labels[None], frames, axis=0).astype(np.uint8))


def edits(*items):
    return [Edit(**item) for item in items]


def calcium(**values):
    return {"calcium": {"between_mm": SPAN_MM, **values}}


def lumen(**values):
    return {"lumen": {"between_mm": SPAN_MM, **values}}


def edited(base, *items, replicate=0, sham=False, **generation):
    result = apply_edits(base, edits(*items), GenerationSettings(**generation), 0, replicate, sham)
    assert result.misses == ()
    assert (result.artery.labels == base.labels)[~result.edit_mask].all()
    assert not violations(result.artery)
    return result.artery


def mean_error(values, wanted):
    return np.abs(values[HELD] - wanted).mean()


def same(one, other, label):
    return ((one.labels == label) == (other.labels == label)).all()


@pytest.fixture(scope="module")
def calcified():
    return edited(tube(), calcium(arc_deg=180, thickness_mm=0.4))


def test_a_deposit_has_the_size_asked_and_changes_nothing_else(calcified):
    got, base = measure(calcified), tube()
    assert mean_error(got.calcium_arc_deg, 180) < 10
    assert mean_error(got.calcium_thickness_mm, 0.4) < 0.06
    assert np.abs(turn_deg(90, got.calcium_direction_deg[HELD])).max() < 15
    assert not got.calcium_area_mm2[:16].any() and not got.calcium_area_mm2[49:].any()
    assert same(calcified, base, LUMEN) and same(calcified, base, BACKGROUND)
    depth_mm = signed_distance(base.labels == BACKGROUND, base.spacing_mm)
    assert depth_mm[calcified.labels == CALCIUM].min() > base.adventitia_mm


def test_noise_belongs_to_the_replicate(calcified):
    assert same(edited(tube(), calcium(arc_deg=180, thickness_mm=0.4)), calcified, CALCIUM)
    other = edited(tube(), calcium(arc_deg=180, thickness_mm=0.4), replicate=1)
    assert not same(other, calcified, CALCIUM)


def test_direction_and_depth():
    got = measure(
        edited(tube(), calcium(arc_deg=70, thickness_mm=0.3, direction_deg=45, depth_mm=0.6))
    )
    assert np.abs(turn_deg(45, got.calcium_direction_deg[HELD])).mean() < 10
    assert mean_error(got.calcium_depth_mm, 0.6) < 0.06


def test_area_alone():
    assert mean_error(measure(edited(tube(), calcium(area_mm2=1))).calcium_area_mm2, 1) < 0.05


def test_scaling_and_clearing(calcified):
    before = measure(calcified).calcium_arc_deg[HELD]
    halved = measure(edited(calcified, calcium(arc_scale=0.5)))
    assert mean_error(halved.calcium_arc_deg, before / 2) < 10
    assert (edited(calcified, calcium(arc_deg=0)).labels == tube().labels).all()


@pytest.mark.parametrize(
    ("size", "scale"),
    [({"diameter_stenosis_percent": 40}, 0.36), ({"area_scale": 1.4}, 1.4)],
)
def test_the_lumen_changes_inside_the_same_outer_wall(size, scale):
    artery = edited(tube(), lumen(**size))
    area_mm2 = measure(artery).lumen_area_mm2
    assert mean_error(area_mm2, LUMEN_MM2 * scale) < 0.03 * LUMEN_MM2 * scale
    assert same(artery, tube(), BACKGROUND)
    assert np.abs(np.diff(area_mm2)[[15, 16, 47, 48]]).max() < 0.05 * LUMEN_MM2  # no step


def test_calcium_stays_where_it_is_when_the_lumen_narrows(calcified):
    assert same(edited(calcified, lumen(area_scale=0.7)), calcified, CALCIUM)


def test_a_sham_regenerates_the_base_s_own_measures(calcified):
    sham = edited(calcified, calcium(arc_deg=60, thickness_mm=0.3), sham=True, replicate=1)
    assert not same(sham, calcified, CALCIUM)
    assert mean_error(measure(sham).calcium_arc_deg, measure(calcified).calcium_arc_deg[HELD]) < 10


def test_a_branch_comes_and_goes():
    branched = edited(tube(), {"add_branch": {"at_mm": 5, "angle_deg": 60, "radius_mm": 0.7}})
    (branch,) = find_branches(branched)
    assert branch.radius_mm == pytest.approx(0.7, abs=0.12)
    assert (branched.labels[:, :, -1] == LUMEN).any()
    closed = edited(branched, {"remove_branch": {"near_mm": 5}})
    assert find_branches(closed) == ()
    assert not closed.labels[:, :, -8:].any()


@pytest.mark.parametrize("seed", [2_500_000, 2_500_003], ids=["through calcium", "beside another"])
def test_an_oblique_branch_goes_and_the_others_stay(seed):
    base = phantom(seed)
    first, *others = find_branches(base)
    closed = edited(base, {"remove_branch": {"near_mm": first.points_mm[0, 2]}})
    radii_mm = [branch.radius_mm for branch in find_branches(closed)]
    assert radii_mm == pytest.approx([branch.radius_mm for branch in others], abs=0.1)


def test_a_profile_from_a_table(tmp_path):
    table = tmp_path / "profile.csv"
    table.write_text("z_mm;calcium_arc_deg;calcium_thickness_mm\n8;200;0,4\n4;100;0,4\n")
    got = measure(edited(tube(), {"profile": {"file": table}}))
    assert mean_error(got.calcium_arc_deg, np.linspace(120, 200, 17)) < 10


def test_a_region_mask_lets_the_outer_wall_change():
    artery = edited(tube(), lumen(area_scale=0.6), {"regenerate": {"between_mm": SPAN_MM}})
    assert mean_error(measure(artery).lumen_area_mm2, 0.6 * LUMEN_MM2) < 0.03 * LUMEN_MM2
    assert not same(artery, tube(), BACKGROUND)


def test_far_along_a_long_and_wide_artery():
    base = tube(frames=300, pixels=160, lumen_mm=2.5, outer_mm=4)
    far = {"calcium": {"between_mm": [52.8, 59.2], "arc_deg": 120, "thickness_mm": 0.5}}
    got = measure(edited(base, far))
    assert np.abs(got.calcium_arc_deg[272:289] - 120).mean() < 10


def test_too_thick_a_deposit_is_refused_with_what_fits_and_can_grow_the_wall():
    thin = tube(outer_mm=1.8)
    with pytest.raises(
        InputError, match=r"edit 1 \(calcium\): 1.00 mm .* 0\.4\d mm would.*grow_wall"
    ):
        plan_edits(thin, edits(calcium(arc_deg=90, thickness_mm=1)))
    grown = edited(thin, calcium(arc_deg=90, thickness_mm=1, grow_wall=True))
    assert mean_error(measure(grown).calcium_thickness_mm, 1) < 0.06
    assert same(grown, thin, LUMEN)


def test_an_area_is_refused_where_a_thin_wall_cuts_its_arc_short():
    """Thick plaque over 60°, from 1.22 to 2 mm, holds 1.3 mm²; the rest of the wall holds none."""
    base = tube(outer_mm=1.3)
    x_mm, y_mm = np.meshgrid(base.x_mm, base.y_mm)
    radius_mm = np.hypot(x_mm, y_mm)
    wall = (radius_mm < 1.4) | (radius_mm < 2 + base.adventitia_mm) & (y_mm > 1.73 * abs(x_mm))
    base = base.with_labels(np.where(base.labels == LUMEN, LUMEN, wall * WALL).astype(np.uint8))
    with pytest.raises(
        InputError, match=r"1\.80 mm² of calcium .* (0\.[5-9]|1\.[0-3])\d mm² would"
    ):
        plan_edits(base, edits(calcium(area_mm2=1.8, direction_deg=90)))
    assert plan_edits(base, edits(calcium(area_mm2=0.4, direction_deg=90))).mask.any()


def test_a_label_that_is_ruled_out_becomes_wall_and_never_a_hole():
    bits = np.uint8([1 << BACKGROUND | 1 << WALL, 1 << LUMEN | 1 << WALL, 1 << CALCIUM])
    assert list(Allowed(bits).nearest(np.uint8([LUMEN] * 3))) == [WALL, LUMEN, CALCIUM]


def test_removing_a_branch_strands_no_speck_of_lumen():
    base = phantom(3_000_000)
    near_mm = find_branches(base)[0].points_mm[0, 2]
    plan = plan_edits(base, edits({"remove_branch": {"near_mm": near_mm}}))
    pieces, _ = ndimage.label((base.labels == LUMEN) & ~plan.mask)
    assert np.bincount(pieces.ravel()).min() > 1000


def test_a_deposit_that_broke_in_two_is_tried_again_thicker_and_not_wider():
    plan = plan_edits(tube(), edits(calcium(arc_deg=220, thickness_mm=0.3)))
    achieved = plan.target.at(slice(None))
    achieved.calcium_arc_deg[[26, 32]], achieved.calcium_other_arc_deg[32] = (200, 130), 85
    change = correction(plan.target, achieved, plan.steered)
    assert list(change["calcium_arc_deg"][[26, 32]]) == [20, 0]
    assert list(np.flatnonzero(change["calcium_thickness_mm"] > 0)) == [31, 32, 33]


def test_a_patient_s_own_calcium_can_be_shrunk_where_it_fills_the_wall():
    plan = plan_edits(phantom(5), edits(calcium(between_mm=[2.2, 15.2], area_scale=0.8)))
    held = plan.held["calcium_area_mm2"] & (plan.own.calcium_arc_deg > 30)
    assert held.any()
    assert plan.target.calcium_area_mm2[held] == pytest.approx(
        0.8 * plan.own.calcium_area_mm2[held]
    )


def test_a_miss_is_reported():
    crude = GenerationSettings(guidance="classifier-free", weight=0, retries=0, steps=4)
    result = apply_edits(tube(), edits(calcium(arc_deg=25, thickness_mm=0.2)), crude, 0, 0)
    assert any("calcium_arc_deg is off by" in miss for miss in result.misses)


def test_a_second_deposit_is_a_miss():
    plan = plan_edits(tube(), edits(calcium(arc_deg=90, thickness_mm=0.3, direction_deg=90)))
    labels = plan.sketch.labels
    assert finish(plan, plan.sketch).verdict.misses == ()
    twice = plan.base.with_labels(np.where(labels[:, ::-1] == CALCIUM, np.uint8(CALCIUM), labels))
    assert any("calcium_other_arc_deg" in miss for miss in finish(plan, twice).verdict.misses)


def test_a_branch_on_the_wrong_side_is_a_miss():
    asked, other = (
        plan_edits(tube(), edits({"add_branch": {"at_mm": 5, "direction_deg": direction_deg}}))
        for direction_deg in (0, 180)
    )
    assert structural_faults(asked, asked.sketch) == []
    (fault,) = structural_faults(asked, other.sketch)
    assert "of the branch at 5 mm is open" in fault


def test_removing_a_branch_does_not_undo_a_narrowing():
    narrowing = {"lumen": {"between_mm": [6, 16], "area_scale": 0.7}}
    with pytest.raises(InputError, match="list remove_branch first"):
        plan_edits(phantom(0), edits(narrowing, {"remove_branch": {"near_mm": 8.4}}))


def test_a_new_branch_does_not_take_its_mouth_from_a_lumen_that_is_held():
    narrowing, branch = lumen(area_scale=0.9), {"add_branch": {"at_mm": 6, "radius_mm": 0.6}}
    with pytest.raises(InputError, match="list add_branch first"):
        plan_edits(tube(), edits(narrowing, branch))
    plan = plan_edits(tube(), edits(branch, narrowing))
    assert np.nanmax(plan.target.lumen_area_mm2[HELD]) > 1.1 * LUMEN_MM2


def test_a_number_holds_over_the_middle_half_unsmoothed():
    short = {"calcium": {"between_mm": [4, 6], "arc_deg": 180}}
    arc_deg = plan_edits(tube(), edits(short)).target.calcium_arc_deg
    assert (arc_deg[23:28] == 180).all()
    assert 0 < arc_deg[21] < arc_deg[22] < 180
    assert not arc_deg[:21].any()


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"lumen": {"between_mm": [8, 14], "area_scale": 0.5}}, "runs from 0 to 12.6 mm"),
        (lumen(area_scale=4), "there is room for"),
        (lumen(area_mm2=0.1), "the smallest that is resolved"),
        (calcium(area_mm2=0.12, thickness_mm=0.5), "the least that is resolved is 16°"),
        (calcium(arc_scale=2), "no calcium to reshape"),
        ({"remove_branch": {"near_mm": 5}}, "it has none"),
    ],
)
def test_impossible_edits_are_refused_before_sampling(item, cause):
    with pytest.raises(InputError, match=cause):
        plan_edits(tube(), edits(item))


@pytest.mark.parametrize(
    "item",
    [
        calcium(),
        calcium(arc_deg=90, arc_scale=2),
        lumen(area_stenosis_percent=0.7),
        calcium(arc_deg=90) | lumen(area_scale=1),
    ],
)
def test_ambiguous_edits_are_invalid(item):
    with pytest.raises(ValidationError):
        Edit(**item)
