"""The prior over morpho-skeletons, and weights from before there was one."""

from dataclasses import replace

import numpy as np
import pytest

from arteries.measures import Morphology
from arteries.skeleton import straight_branch
from counterfactuals import weights_file
from counterfactuals.diffusion.models import SHIPPED_WEIGHTS, load_models
from counterfactuals.diffusion.prior.completing import completed
from counterfactuals.diffusion.prior.tracks import Outline, outline_of, tracks_of
from counterfactuals.diffusion.training.prior_loss import PriorLoss
from counterfactuals.settings import GenerationSettings
from counterfactuals.whole_artery import suggested


def outline(frames=128, branches=None, **values):
    arrays = {name: np.broadcast_to(np.float64(value), frames) for name, value in values.items()}
    return Outline(replace(Morphology.free(frames), **arrays), branches)


def drawn(asked, seed=0):
    return completed(asked, load_models().prior, (seed,))


def lopsided():
    """Calcium, the lumen's centre and a branch all lie toward +y."""
    branch = straight_branch((0, 0.5, 12), 60, 90, 0.8)
    plain = outline(branches=(branch,), lumen_area_mm2=5, calcium_direction_deg=90).morphology
    return Outline(replace(plain, lumen_centre_mm=np.tile([0, 0.5], (128, 1))), (branch,))


def test_tracks_hold_measures_and_branches():
    given = lopsided()
    found = outline_of(np.nan_to_num(tracks_of(given)))
    assert found.morphology.lumen_area_mm2 == pytest.approx(5, abs=1e-4)
    assert found.morphology.calcium_direction_deg == pytest.approx(90)
    (branch,) = found.branches
    assert branch.radius_mm == pytest.approx(0.8)
    assert branch.points_mm[:20] == pytest.approx(given.branches[0].points_mm[:20], abs=1e-4)


def test_training_turns_calcium_lumen_and_branches_together():
    clean, _ = PriorLoss([tracks_of(lopsided())]).draw(np.random.default_rng(0), 1)
    directions_deg = []
    for found in map(outline_of, clean[..., 0, 0].numpy()):
        directions_deg.append(found.morphology.calcium_direction_deg[0])
        turn = np.radians(directions_deg[-1])
        side, points_mm = np.array([np.cos(turn), np.sin(turn)]), found.branches[0].points_mm
        assert found.morphology.lumen_centre_mm[0] == pytest.approx(0.5 * side, abs=1e-4)
        assert (points_mm[4] - points_mm[0])[:2] == pytest.approx(0.866 * side, abs=1e-3)
    assert np.ptp(directions_deg) > 270


def test_what_is_asked_stays_and_the_rest_suits_it():
    area_mm2 = np.where(np.abs(np.arange(70) - 35) < 12, 1.5, 0)
    found = drawn(outline(70, (), lumen_area_mm2=4, calcium_area_mm2=area_mm2))
    got, calcified = found.morphology, area_mm2 > 0
    assert found.branches == ()
    assert (got.lumen_area_mm2 == 4).all() and (got.calcium_area_mm2 == area_mm2).all()
    assert not got.calcium_arc_deg[~calcified].any()
    assert np.isfinite([got.calcium_direction_deg, got.calcium_depth_mm])[:, calcified].all()
    assert np.median(got.calcium_arc_deg[calcified]) > 45  # 1.5 mm² is no speck
    assert (got.vessel_area_mm2 > 4 + area_mm2 + 2).all()


@pytest.mark.parametrize("lumen_mm2", [0.3, 20, 35])
def test_a_lumen_unlike_any_in_training_gets_a_wall(lumen_mm2):
    vessel_mm2 = drawn(outline(lumen_area_mm2=lumen_mm2)).morphology.vessel_area_mm2
    wall_mm = np.sqrt(vessel_mm2 / np.pi) - np.sqrt(lumen_mm2 / np.pi)
    assert 0.4 < wall_mm.min() <= wall_mm.max() < 2.2


def test_a_free_cohort_varies_as_the_phantoms_do():
    """Theirs is 6.2 ± 1.9 mm² of lumen, with calcium in three of four and 0.9 branches each."""
    cohort = [drawn(outline(), seed) for seed in range(16)]
    lumens_mm2 = [each.morphology.lumen_area_mm2.mean() for each in cohort]
    arcs_deg = [each.morphology.calcium_arc_deg.max() for each in cohort]
    assert np.mean(lumens_mm2) == pytest.approx(6.2, abs=1.2)
    assert np.std(lumens_mm2) == pytest.approx(1.9, abs=0.8)
    assert min(arcs_deg) == 0 and max(arcs_deg) > 270
    assert 5 <= sum(len(each.branches) for each in cohort) <= 25


def test_a_long_artery_has_no_step_between_windows():
    area_mm2 = drawn(outline(500, ())).morphology.vessel_area_mm2
    assert len(area_mm2) == 500
    assert np.abs(np.diff(np.log(area_mm2))).max() < 0.04


def test_weights_of_format_1_open_whole_and_leave_free_what_is_free(tmp_path, monkeypatch):
    tensors, about = weights_file.load_weights(SHIPPED_WEIGHTS)
    old = {name: value for name, value in tensors.items() if not name.startswith("prior.")}
    with monkeypatch.context() as patch:
        patch.setattr(weights_file, "FORMAT_VERSION", 1)
        weights_file.save_weights(tmp_path / "old.safetensors", old, about)
    opened = load_models(tmp_path / "old.safetensors").state_dict()
    assert opened.keys() == old.keys()
    assert all(opened[name].half().equal(value) for name, value in old.items())
    asked = outline()
    assert suggested(asked, GenerationSettings(weights=tmp_path / "old.safetensors"), (0,)) is asked
