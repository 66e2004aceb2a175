import numpy as np
import pytest
import SimpleITK as sitk

from arteries.artery import CALCIUM, LUMEN, WALL, centred_mm
from arteries.distances import signed_distance
from arteries.errors import InputError
from arteries.measures import measure
from arteries.skeleton import find_branches
from arteries.topology import violations
from counterfactuals.base import load_base
from counterfactuals.cohort.phantom import phantom
from counterfactuals.diffusion.bounds import FAR_MM, cell_distance_mm
from counterfactuals.diffusion.sampler import draw_noise, noise_levels, sample
from counterfactuals.settings import BaseArtery

RADIUS_MM = np.hypot(*np.meshgrid(*[centred_mm(128, 0.06)] * 2))


def test_phantoms_are_valid_and_have_the_branches_asked():
    for count in range(3):
        artery = phantom(count, branches=count)
        assert not violations(artery)
        assert len(find_branches(artery)) == count


def test_repair_is_reported_and_stops_past_its_limit(tmp_path):
    labels = np.select([RADIUS_MM < 1.2, RADIUS_MM < 2.4], [LUMEN, WALL]).astype(np.uint8)
    labels = np.repeat(labels[None], 60, axis=0)
    labels[20:30, (RADIUS_MM >= 1.2) & (RADIUS_MM < 1.5)] = CALCIUM
    image = sitk.GetImageFromArray(labels)
    image.SetSpacing((0.06, 0.06, 0.2))
    sitk.WriteImage(image, tmp_path / "bare.nrrd")
    given = {"labels": {"file": tmp_path / "bare.nrrd"}}
    with pytest.raises(InputError, match=r"bare.nrrd: .* of the calcium, most at z = [45]\.\d mm"):
        load_base(BaseArtery(**given))
    base = load_base(BaseArtery(**given, repair_limit=0.7))
    cap_mm3 = 2 * np.pi * 1.27 * 0.15 * 2  # a square of pixels is wider on its diagonals
    assert base.repair["calcium_removed_mm3"] == pytest.approx(cap_mm3, rel=0.15)


def test_one_artery_s_morphology_on_another_s_skeleton():
    donors = {
        "morphology_of": {"phantom": {"seed": 10**6, "branches": 0}},
        "skeleton_of": {"phantom": {"seed": 10**6 + 1, "branches": 1}},
    }
    artery = load_base(BaseArtery(morphoskeleton=donors)).artery
    wanted_mm2 = measure(phantom(10**6, branches=0)).lumen_area_mm2
    assert np.abs(measure(artery).lumen_area_mm2 / wanted_mm2 - 1).mean() < 0.03
    assert len(find_branches(artery)) == 1


def test_a_wide_lumen_on_a_narrow_artery_s_skeleton_is_not_cropped(tmp_path):
    (tmp_path / "wide.csv").write_text("z_mm,lumen_area_mm2\n0,36\n10,36\n")
    narrow = {"phantom": {"seed": 0, "length_mm": 10, "branches": 0}}
    asked = {"profile": tmp_path / "wide.csv", "skeleton_of": narrow}
    labels = load_base(BaseArtery(morphoskeleton=asked)).artery.labels
    assert not labels[:, [0, -1]].any() and not labels[:, :, [0, -1]].any()


def test_a_sampled_vessel_s_radius_drives_a_whole_artery():
    vessel = {"side": "right", "length_mm": 100, "stenosis": 0.5, "stenosis_at_mm": 12}
    base = load_base(
        BaseArtery(morphoskeleton={"radius_of": vessel, "length_mm": 22, "branches": []})
    )
    radius_mm = np.interp(base.artery.z_mm, base.path.arc_mm, base.path.radius_mm)
    assert np.abs(np.sqrt(measure(base.artery).lumen_area_mm2 / np.pi) - radius_mm).mean() < 0.03
    assert radius_mm.min() < 0.6 * radius_mm.max()


def test_free_samples_differ_and_are_valid():
    one, other = (
        load_base(BaseArtery(morphoskeleton={"length_mm": 12.8, "seed": seed})).artery
        for seed in (0, 1)
    )
    assert not violations(one) and not violations(other)
    assert (one.labels != other.labels).mean() > 0.01
    assert 1 < measure(one).lumen_area_mm2.mean() < 20


def test_cell_distances_agree_with_a_full_transform():
    disc = RADIUS_MM < 1.5
    full_mm = signed_distance(disc, (0.06, 0.06))
    expected_mm = full_mm.reshape(32, 4, 32, 4)[:, 1:3, :, 1:3].mean(axis=(1, 3))
    assert np.abs(cell_distance_mm(disc[None])[0] - expected_mm.clip(-FAR_MM, FAR_MM)).max() < 0.04


def test_the_sampler_recovers_a_known_gaussian():
    def ideal(noisy, sigma):
        return 3 + (noisy - 3) * 4 / (4 + sigma**2)

    drawn = sample(ideal, draw_noise((0,), range(4), 400, (1, 32, 32)), noise_levels(400))
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((3, 2), abs=0.1)


def test_noise_depends_on_the_absolute_frame_and_not_on_the_box():
    short, long = (draw_noise((1, 2), cells, 3, (2, 4, 4)) for cells in (range(4, 8), range(12)))
    assert (short == long[:, :, 4:8]).all()
