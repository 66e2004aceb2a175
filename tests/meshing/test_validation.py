"""Each fault is made on purpose, and must be refused with its place."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from arteries.artery import CALCIUM, WALL
from arteries.bending import Bend
from arteries.centerline import Centerline
from arteries.errors import CfstudyError, InputError
from meshing import mesher
from meshing.crossing import first_crossing
from meshing.faults import MeshFault
from meshing.fields.interpolation import interpolate
from meshing.figures import FIGURES
from meshing.mesh import Tetrahedra
from meshing.naming import named_mesh
from meshing.quality import element_quality
from meshing.settings import MeshSettings
from meshing.validation import validate, validate_shape


@pytest.fixture(scope="module")
def check(ring_artery, ring_mesh):
    fields = interpolate(ring_artery)

    def check(artery=ring_artery, **changes):
        bare = Tetrahedra(ring_mesh.points_mm, ring_mesh.tets, ring_mesh.material)
        return validate(named_mesh(bare._replace(**changes), artery, fields), artery, fields, 0.2)

    return check


def nearest(mesh, point_mm):
    return np.linalg.norm(mesh.points_mm[mesh.tets].mean(1) - point_mm, axis=1).argmin()


def test_quality_of_a_regular_tetrahedron_and_a_sliver():
    points_mm = np.array([(1, 1, 1), (-1, 1, -1), (1, -1, -1), (-1, -1, 1.0)])
    regular = element_quality(points_mm, np.array([[0, 1, 2, 3], [1, 0, 2, 3]]))
    assert regular.volume_mm3 == pytest.approx([8 / 3, -8 / 3])
    assert regular.altitude_mm == pytest.approx(4 / np.sqrt(3))
    assert regular.min_dihedral_deg == pytest.approx(70.5288)
    assert regular.max_dihedral_deg == pytest.approx(70.5288)
    assert regular.shape_factor == pytest.approx(1)
    assert not regular.distorted.any()
    assert element_quality(points_mm * (1, 1, 0.05), np.array([[0, 1, 2, 3]])).distorted.all()


def test_every_figure_is_described(ring_mesh):
    assert set(ring_mesh.figures) == set(FIGURES)


def test_an_inverted_element(ring_mesh, check):
    tets, element = ring_mesh.tets.copy(), nearest(ring_mesh, (1.4, 0, 2.5))
    tets[element] = tets[element, [1, 0, 2, 3]]
    with pytest.raises(MeshFault, match=r"inverted at z = 2\.[3-7]"):
        check(tets=tets)


def test_a_sliver(ring_mesh, check):
    node = ring_mesh.tets[nearest(ring_mesh, (1.4, 0, 2.5)), 0]
    star = ring_mesh.tets[(ring_mesh.tets == node).any(1)]
    moved_mm = ring_mesh.points_mm.copy()
    moved_mm[node, 0] += 1
    before, after = (element_quality(at, star).volume_mm3 for at in (ring_mesh.points_mm, moved_mm))
    moved_mm[node, 0] += 0.99 / ((before - after) / before).max() - 1
    with pytest.raises(MeshFault, match=r"sliver at z = 2\.[1-9]"):
        check(points_mm=moved_mm)


def coil(radius_mm, length_mm):
    angle = np.linspace(0, length_mm / radius_mm, 200)
    points_mm = radius_mm * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    return Bend.along(Centerline(points_mm, np.ones(200)))


def test_a_bend_that_inverts_the_inner_curve(ring_mesh):
    bent = mesher.bend_mesh(ring_mesh, coil(10, 4))
    assert np.hypot(*bent.points_mm[:, :2].T).min() == pytest.approx(10 - 1.9, abs=0.03)
    with pytest.raises(CfstudyError, match=r"bends too tightly.*inverted at z = "):
        mesher.bend_mesh(ring_mesh, coil(1.5, 4))


def test_sound_elements_whose_surface_crosses_itself(tube):
    mesh = mesher.mesh_artery(tube(20.0, 48, 0.6, 1.1), MeshSettings(size_mm=0.4))
    validate_shape(mesh.moved(coil(3.4, 20).apply(mesh.points_mm)))
    with pytest.raises(MeshFault, match="passes through itself"):
        validate_shape(mesh.moved(coil(3.0, 20).apply(mesh.points_mm)))


def test_a_doubled_element(ring_mesh, check):
    twice = np.r_[: len(ring_mesh.tets), nearest(ring_mesh, (1.4, 0, 2.5))]
    with pytest.raises(MeshFault, match=r"overlap at z = 2\.[3-7]"):
        check(tets=ring_mesh.tets[twice], material=ring_mesh.material[twice])


def test_an_element_that_does_not_share_a_node(ring_mesh, check):
    tets, element = ring_mesh.tets.copy(), nearest(ring_mesh, (1.4, 0, 0.5))
    points_mm = np.vstack([ring_mesh.points_mm, ring_mesh.points_mm[tets[element, 0]]])
    tets[element, 0] = len(points_mm) - 1
    with pytest.raises(MeshFault, match=r"at z = 0\.[2-8]"):
        check(points_mm=points_mm, tets=tets)


def test_exposed_calcium(ring_mesh, check):
    material = ring_mesh.material.copy()
    material[nearest(ring_mesh, (1.0, 0, 0.3))] = CALCIUM
    with pytest.raises(MeshFault, match=r"exposed to the lumen at z = 0\.[0-5]"):
        check(material=material)


def test_calcium_bodies_that_touch_at_one_node(ring_mesh, check):
    node = np.linalg.norm(ring_mesh.points_mm - (1.4, 0, 0.4), axis=1).argmin()
    star = np.flatnonzero((ring_mesh.tets == node).any(1))
    shared = np.isin(ring_mesh.tets[star], ring_mesh.tets[star[0]]).sum(1)
    material = ring_mesh.material.copy()
    material[[star[0], star[shared == 1][0]]] = CALCIUM
    with pytest.raises(MeshFault, match="calcium is pinched"):
        check(material=material)


def test_lost_calcium(ring_mesh, check):
    with pytest.raises(MeshFault, match=r"calcium volume is off by -100\.0 %, most at z = [12]\."):
        check(material=np.full_like(ring_mesh.material, WALL))


def test_a_displaced_surface(ring_mesh, check):
    with pytest.raises(MeshFault, match="strays"):
        check(points_mm=ring_mesh.points_mm * (1.15, 1.15, 1))


@pytest.mark.parametrize("good_below_mm", [0.35, 0.0])
def test_a_faulty_mesh_is_retried_finer_and_then_refused(ring_artery, monkeypatch, good_below_mm):
    tetrahedra = mesher.tetrahedra

    def inverted_when_coarse(artery, fields, settings, fine_between_mm):
        bare = tetrahedra(artery, fields, settings, fine_between_mm)
        if settings.size_mm > good_below_mm:
            bare.tets[0] = bare.tets[0, [1, 0, 2, 3]]
        return bare

    monkeypatch.setattr(mesher, "tetrahedra", inverted_when_coarse)
    if good_below_mm:
        mesh = mesher.mesh_artery(ring_artery, MeshSettings(size_mm=0.4))
        assert mesh.figures["mesh_size"] == pytest.approx(0.32)
    else:
        with pytest.raises(CfstudyError, match=r"down to 0\.24 mm: .* inverted at z = "):
            mesher.mesh_artery(ring_artery, MeshSettings(size_mm=0.4))


def test_what_cannot_be_meshed_is_refused_at_once(tube):
    with pytest.raises(InputError, match="two frames"):
        mesher.mesh_artery(tube(0.0))
    with pytest.raises(InputError, match="no lumen"):
        mesher.mesh_artery(tube(lumen_mm=0))
    with pytest.raises(InputError, match="million elements"):
        mesher.mesh_artery(replace(tube(), spacing_mm=(4, 0.1, 0.1)), MeshSettings(size_mm=0.05))


@pytest.mark.parametrize("seed", range(6))
def test_a_crossing_is_found_among_many_triangles_if_any_two_cross(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([0.1, 0.3, 1.5], (24, 1, 1), p=[0.6, 0.3, 0.1])
    corners = random.uniform(0, (2, 3, 2), (24, 1, 3)) + sizes * random.normal(size=(24, 3, 3))
    points, faces = corners.reshape(-1, 3), np.arange(72).reshape(-1, 3)
    crossing = {
        (i, j) for i, j in combinations(range(24), 2) if segment_through(corners[i], corners[j])
    }
    for count in range(2, 25, 2):
        expected = any(j < count for _, j in crossing)
        assert (first_crossing(points, faces[:count]) is not None) == expected
        expected = any(j < count and (i + j) % 2 for i, j in crossing)
        assert (first_crossing(points, faces[:count:2], faces[1:count:2]) is not None) == expected


def segment_through(one, other):
    """Solves for where each edge meets the other triangle's plane."""
    for edges, (a, b, c) in ((one, other), (other, one)):
        for start, end in zip(edges, np.roll(edges, 1, axis=0), strict=True):
            u, v, t = np.linalg.solve(np.column_stack([b - a, c - a, start - end]), start - a)
            if min(u, v, t) > 0 and max(u + v, t) < 1:
                return True
    return False
