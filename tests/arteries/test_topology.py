import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from arteries.artery import BACKGROUND, CALCIUM, LUMEN, WALL, Artery
from arteries.errors import CfstudyError
from arteries.topology import repair, repair_edit, violations


def duct():
    labels = np.zeros((12, 48, 48), np.uint8)
    labels[:, 6:42, 6:42] = WALL
    labels[:, 18:30, 18:30] = LUMEN
    return Artery(labels)


def test_two_pixels_of_cap_are_enough_and_one_is_not():
    artery = duct()
    artery.labels[4:8, 20:26, 32:36] = CALCIUM
    assert not violations(artery)
    assert (repair(artery).labels == artery.labels).all()
    thin = artery.with_labels(artery.labels.copy())
    thin.labels[4:8, 20:26, 31] = CALCIUM
    assert violations(thin).exposed_calcium.sum() == 4 * 6
    assert (repair(thin).labels == artery.labels).all()


def test_a_contact_between_two_frames_is_found():
    artery = duct()
    artery.labels[5, 18:30, 30:36] = LUMEN
    artery.labels[6, 22:26, 33:36] = CALCIUM
    assert not violations(Artery(artery.labels[6:7]))
    assert violations(artery).exposed_calcium[6].sum() == 12


def test_the_wall_grows_outward_before_the_lumen_is_touched():
    artery = duct()
    artery.labels[4:8, 20:26, 30:42] = LUMEN
    repaired = repair(artery)
    assert ((repaired.labels == LUMEN) == (artery.labels == LUMEN)).all()
    assert not violations(repaired)


def test_repair_stays_within_a_mask():
    artery = duct()
    artery.labels[4:8, 20:26, 30:42] = LUMEN
    mask = artery.labels != duct().labels
    repaired = repair(artery, within=mask)
    assert (repaired.labels[~mask] == artery.labels[~mask]).all()
    assert not violations(repaired)


def test_new_wall_over_a_pit_outside_the_mask_is_opened_again_just_there():
    base = duct()
    base.labels[5, 6, 20] = BACKGROUND
    mask = np.zeros(base.labels.shape, bool)
    mask[2:9, 3:6, 10:30] = True
    edited = base.with_labels(np.where(mask, np.uint8(WALL), base.labels))
    assert violations(repair(edited, mask))
    repaired = repair_edit(edited, base, mask)
    assert not violations(repaired) and (repaired.labels == base.labels)[~mask].all()
    assert (repaired.labels == WALL)[mask].mean() > 0.7


@given(st.integers(0, 10**6))
def test_any_edit_of_a_ragged_base_is_repaired_within_its_mask(seed):
    random = np.random.default_rng(seed)
    base = repair(damaged(duct(), random))
    edited = damaged(base, random)
    mask = edited.labels != base.labels
    repaired = repair_edit(edited, base, mask)
    assert not violations(repaired) and (repaired.labels == base.labels)[~mask].all()


def damaged(artery, random):
    labels = artery.labels.copy()
    for _ in range(12):
        z, y, x = random.integers(0, (12, 44, 44))
        labels[z : z + 2, y : y + 5, x : x + 5] = random.integers(4)
    return artery.with_labels(labels)


def test_islands_and_cavities_go():
    artery = duct()
    artery.labels[5, 10, 10] = LUMEN
    artery.labels[5, 36, 36] = BACKGROUND
    artery.labels[5, 1, 1] = WALL
    artery.labels[5, 24, 24] = WALL
    assert violations(artery).islands.sum() == 4
    assert (repair(artery).labels == duct().labels).all()


def test_an_occlusion_is_refused_with_its_place():
    artery = duct()
    artery.labels[9][artery.labels[9] == LUMEN] = WALL
    with pytest.raises(CfstudyError, match=r"z = 1\.8 and 2\.2 mm"):
        repair(artery)


@given(st.integers(0, 10**6))
def test_any_damage_is_repaired(seed):
    labels = repair(damaged(duct(), np.random.default_rng(seed))).labels
    assert not violations(Artery(labels))
    for one, other in [(LUMEN, BACKGROUND), (CALCIUM, BACKGROUND), (CALCIUM, LUMEN)]:
        assert not (
            ndimage.binary_dilation(labels == one, np.ones((3, 3, 3))) & (labels == other)
        ).any()
