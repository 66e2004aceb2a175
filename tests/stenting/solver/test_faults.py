"""Each guard fires on a small model that has its fault, and not on a twin that lacks it."""

from dataclasses import replace

import numpy as np
import pytest

from stenting.builder import Builder
from stenting.devices.grids import grid_quads
from stenting.elements import BOTH_SIDES, FRONT, HEX
from stenting.model import Contact, Hold, Part, Step, Surface
from stenting.solver.solve import solve
from tests.stenting.solver import cases
from tests.stenting.solver.test_runs import TIME_S, blocks

RUBBER = cases.neo_hookean(2, 20)


def status_at_rest(builder, *pair, frames=1):
    """Every node is held, so the surfaces stay as they were built."""
    builder.node_sets = {"ALL": np.arange(len(builder.points_mm))}
    step = Step("REST", 5e-6, 5e-8, (Hold("ALL"),), contacts=(Contact(*pair),), frames=frames)
    return solve(builder.finish([step], {})).attrs["status"]


def assert_status(found, expected):
    assert found == "ok" if expected == "ok" else expected in found, found


def add_struts(builder, *boxes_mm):
    """One brick for each (corner, size), so that their nodes are far apart."""
    bricks = [
        cases.cells(builder.add_points(cases.grid((1, 1, 1), size_mm) + corner_mm), "C3D8I")
        for corner_mm, size_mm in boxes_mm
    ]
    numbers = builder.add_part("STRUTS", Part("C3D8I", np.vstack(bricks)), cases.STEEL)
    faces = np.arange(len(HEX.faces))
    builder.surfaces["STRUTS"] = Surface.of(
        numbers.repeat(len(faces)), np.tile(faces, len(numbers))
    )


def add_sheet(builder, profile_mm, tool=False):
    """A line of (x, z) points, drawn out along y. Where x rises, its front faces up."""
    points_mm = np.array([[(x, y, z) for x, z in profile_mm] for y in (-0.5, 0.5)], float)
    nodes = builder.add_points(points_mm)
    quads = grid_quads(nodes, closed=False)
    part = Part("SFM3D4R", quads) if tool else Part("M3D4R", quads, thickness_mm=0.02)
    numbers = builder.add_part("SHEET", part, None if tool else RUBBER)
    builder.surfaces["SHEET"] = Surface.of(numbers, FRONT if tool else BOTH_SIDES)
    return nodes


def wall_with_a_peak(builder, peak_mm):
    """Its floor is at z = 0, except for the middle node."""
    points_mm = cases.grid((8, 8, 1), (1.2, 1.2, 0.6)) - np.array([0.6, 0.6, 0.6])
    points_mm[4, 4, -1, 2] = peak_mm
    nodes = builder.add_points(points_mm)
    cases.add_solid(builder, "WALL", nodes, "C3D4H", RUBBER, FLOOR=nodes[..., -1])


STRUT = ((-0.31, -0.04, 0.0), (0.62, 0.08, 0.08))


@pytest.mark.parametrize(
    ("sunk_mm", "status"),
    [(0.0, "ok"), (0.07, "overlap by 0.07 mm"), (0.4, "overlap by 0.40 mm")],
)
def test_a_strut_in_the_wall_is_a_leak_at_any_depth(sunk_mm, status):
    builder = Builder(0)
    add_struts(builder, (np.subtract(STRUT[0], (0, 0, sunk_mm)), STRUT[1]))
    wall_with_a_peak(builder, 0.0)
    assert_status(status_at_rest(builder, "STRUTS", "FLOOR"), status)


@pytest.mark.parametrize(("peak_mm", "status"), [(0.05, "ok"), (0.12, "cut into each other")])
def test_a_wall_that_rises_through_a_strut_between_its_nodes_is_a_leak(peak_mm, status):
    builder = Builder(0)
    add_struts(builder, STRUT)
    wall_with_a_peak(builder, peak_mm)
    assert_status(status_at_rest(builder, "STRUTS", "FLOOR"), status)


@pytest.mark.parametrize(
    ("crest_mm", "frames", "status"),
    [(0.005, 2, "ok"), (0.05, 1, "ok"), (0.05, 2, "cut into each other")],
)
def test_a_crease_that_stays_deep_in_a_strut_is_a_leak(crest_mm, frames, status):
    builder = Builder(0)
    add_struts(builder, STRUT)
    add_sheet(builder, [(-0.05, -0.3), (0, crest_mm), (0.05, -0.3)])
    assert_status(status_at_rest(builder, "STRUTS", "SHEET", frames=frames), status)


@pytest.mark.parametrize(("height_mm", "status"), [(0.078, "ok"), (0.03, "cut into each other")])
def test_struts_that_cross_are_a_leak(height_mm, status):
    builder = Builder(0)
    add_struts(builder, STRUT, ((-0.04, -0.3, height_mm), (0.08, 0.6, 0.08)))
    assert_status(status_at_rest(builder, "STRUTS", "STRUTS"), status)


@pytest.mark.parametrize(("floor_mm", "status"), [(0.0, "ok"), (0.3, "overlap by 0.30 mm")])
def test_one_end_far_behind_a_tool_is_a_leak(floor_mm, status):
    builder = Builder(0)
    add_struts(builder, ((0, 0, 0), (0.08, 0.08, 0.6)))
    add_sheet(builder, [(-1, floor_mm), (1, floor_mm)], tool=True)
    assert_status(status_at_rest(builder, "STRUTS", "SHEET"), status)


@pytest.mark.parametrize(("end_mm", "status"), [(0.1, "ok"), (-0.2, "pass through each other")])
def test_crossed_pleats_are_a_leak(end_mm, status):
    builder = Builder(0)
    add_sheet(builder, [(0, 0), (1, 0), (1, 0.3), (0.6, 0.3), (0.5, end_mm)])
    builder.points_mm[[3, 4, 8, 9], 1] *= 0.6  # narrower, so that its edges go through a face
    assert_status(status_at_rest(builder, "SHEET", "SHEET"), status)


@pytest.mark.parametrize(
    ("stretch", "status"), [(1.5, "ok"), (2.5, "is overstretched"), (0.05, "has collapsed")]
)
def test_a_distorted_balloon_ends_the_run(stretch, status):
    builder = Builder(0)
    nodes = add_sheet(builder, [(0, 0), (1, 0)])
    builder.node_sets = {"ROOT": nodes[:, 0]}
    pull = cases.shift(nodes[:, 1], (stretch - 1, 0, 0), 2e-4)
    step = Step("PULL", 2e-4, 5e-8, (Hold("ROOT"),), (pull,))
    assert_status(solve(builder.finish([step], {})).attrs["status"], status)


def test_a_leak_names_its_surfaces_and_its_step():
    model = blocks()
    sunk_mm = model.points_mm.copy()
    sunk_mm[model.parts["BLOCK"].nodes, 2] = model.points_mm[model.parts["BLOCK"].nodes, 2] - 0.07
    status = solve(replace(model, points_mm=sunk_mm)).attrs["status"]
    assert status.startswith("contact leaked: SOLE and FLOOR") and status.endswith("PRESS")


def test_a_crushed_element_ends_the_run():
    model = blocks()
    crush = cases.shift(np.unique(model.facets("FLOOR")), (0, 0, -0.29), TIME_S)
    step = Step("CRUSH", TIME_S, 5e-8, (Hold("BASE"),), (crush,))
    results = solve(replace(model, steps=(step,)))
    assert results.attrs["status"].startswith("distorted: element")
    assert results.sizes["step"] == 0


@pytest.mark.parametrize("pressure_mpa", [1e6, np.nan])
def test_nodes_that_run_away_end_the_run(pressure_mpa):
    results = solve(blocks(pressure_mpa))
    assert results.attrs["status"] == "diverged: nodes ran away in step PRESS"
    assert results.sizes["step"] == 0
