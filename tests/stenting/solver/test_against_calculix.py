import os
import shutil

import pytest

from tests.stenting.solver import peer_cases

pytestmark = pytest.mark.skipif(
    not shutil.which("ccx") and os.environ.get("CI") != "true", reason="CalculiX is not installed"
)


def ring_in_linear_tube():
    return peer_cases.ring_in_tube(element_type="C3D4")


@pytest.mark.parametrize(
    "case", [peer_cases.calcified_artery, peer_cases.ring, ring_in_linear_tube]
)
def test_displacements_agree_within_three_per_cent(case, tmp_path):
    theirs_mm, _ = case().calculix(tmp_path)
    assert (theirs_mm > 0.1).all()
    assert case().builtin()[0] == pytest.approx(theirs_mm, rel=0.03)


def test_a_ring_pressed_into_a_tube(tmp_path):
    (bore_mm, outside_mm), _ = peer_cases.ring_in_tube().calculix(tmp_path)
    assert peer_cases.ring_in_tube().builtin()[0][0] == pytest.approx(bore_mm, rel=0.03)
    # Linear elements wider than a strut cannot dent around it, so the tube needs finer ones.
    finer_mm, _ = peer_cases.ring_in_tube(layers=6).builtin()
    assert finer_mm == pytest.approx([bore_mm, outside_mm], rel=0.03)
