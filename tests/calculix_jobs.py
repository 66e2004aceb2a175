"""Static CalculiX runs of our writer's mesh, sets, surfaces, sections and materials.

CalculiX has no general contact or mass scaling, so a template replaces the explicit step.
"""

import subprocess
from dataclasses import replace

import numpy as np

from abaqus_templates.writer import write_deck
from meshing.mesher import mesh_artery
from meshing.settings import MeshSettings
from stenting.assembly import add_wall
from stenting.builder import Builder
from stenting.devices.bricks import mesh_pattern
from stenting.devices.pattern import fit_pattern
from stenting.materials import ALLOYS
from stenting.measuring.tubes import centres_and_normals
from stenting.model import Part, Step
from stenting.settings import (
    DeckSettings,
    MaterialSettings,
    ProtocolSettings,
    StentSettings,
    TissueSettings,
)
from tests.deployments import tube

EXACT_RADIUS_MM = {20: 1.91631, 100: 1.90353, 1000: 1.90062}
"""By bulk over shear modulus: radii 1.5 and 2.25 mm, C10 0.1 MPa, 0.04 MPa inside, plane strain."""

_PRINT = "*NODE PRINT, NSET=ALL_NODES, GLOBAL=YES, FREQUENCY=1000\nU\n*END STEP\n"
_TUBE = f"""*STEP, NLGEOM
*STATIC
1, 1, 1e-4, 1
*BOUNDARY
VESSEL_ENDS, 3, 3
EAST, 1, 2
WEST, 2, 2
*DSLOAD
LUMEN, P, 0.04
{_PRINT}"""
_RING = f"""*TRANSFORM, NSET=ALL_NODES, TYPE=C
0, 0, 0, 0, 0, 1
*STEP, NLGEOM, INC=500
*STATIC
0.25, 1, 1e-4, 1
*BOUNDARY
TOPS, 2, 3
BORE, 1, 1, 0.4
{_PRINT}*STEP, NLGEOM, INC=500
*STATIC
1, 1, 1e-4, 1
*BOUNDARY, OP=NEW
TOPS, 2, 3
{_PRINT}"""


def run(builder, steps, folder):
    """Node positions after each step. Any warning is a failure: CalculiX skips what it warns of."""
    (folder / "step.inp.j2").write_text(steps)
    model = builder.finish([Step("STATIC", 1.0, 1.0)], {})
    write_deck(model, folder / "job.inp", DeckSettings(templates=folder))
    done = subprocess.run(["ccx", "job"], cwd=folder, capture_output=True, text=True, timeout=900)
    output = done.stdout + done.stderr
    assert "WARNING" not in output and "ERROR" not in output and "Job finished" in output, output
    lines = (folder / "job.dat").read_text().splitlines()
    rows = np.array([row[1:] for row in map(str.split, lines) if len(row) == 4], float)
    return model.points_mm + rows.reshape(-1, len(model.points_mm), 3)


def tube_error(folder, elements, ratio, size_mm=0.4):
    """The relative error in the lumen's displacement."""
    mesh = mesh_artery(tube(1.5, 2.25, length_mm=0.6), MeshSettings(size_mm=size_mm))
    tissue = TissueSettings(coefficients_mpa=(0.1,), bulk_modulus_mpa=0.2 * ratio, hardening=())
    builder = Builder(damping_per_s=0)
    materials = MaterialSettings(plaque=tissue, adventitia=tissue)
    add_wall(builder, mesh, materials, ProtocolSettings(wall_elements=elements))
    for name, part in builder.parts.items():  # CalculiX has the plain quadratic tet only
        builder.parts[name] = replace(part, element_type=part.element_type.removesuffix("M"))
    x_mm = builder.points_mm[:, 0]
    builder.node_sets |= {"EAST": x_mm.argmax(keepdims=True), "WEST": x_mm.argmin(keepdims=True)}

    def radius_mm(points_mm):
        centres_mm, normals = centres_and_normals(points_mm[mesh.triangles("lumen")])
        nodes_mm = points_mm[mesh.nodes("lumen"), :2]
        centre_mm = np.average(centres_mm[:, :2], axis=0, weights=np.linalg.norm(normals, axis=1))
        return np.linalg.norm(nodes_mm - centre_mm, axis=1).mean()

    moved_mm = radius_mm(run(builder, _TUBE, folder)[-1]) - radius_mm(builder.points_mm)
    return moved_mm / (EXACT_RADIUS_MM[ratio] - 1.5) - 1


def ring_radii_mm(folder):
    """The bore's mean radius: as cut, pushed out by 0.4 mm, and released."""
    pattern = replace(fit_pattern(StentSettings(crowns=6), 2.5, 12), rings=1)
    bricks, builder = mesh_pattern(pattern, 2, 1), Builder(damping_per_s=0)
    nodes = builder.add_points(bricks.points_mm)
    builder.add_part("STENT", Part(bricks.element_type, nodes[bricks.nodes]), ALLOYS["PtCr"])
    stations = len(nodes) // 6
    middle = nodes[stations : 2 * stations]  # along the middle of the inner face
    builder.node_sets = {"BORE": middle[1::2], "TOPS": middle[1 :: stations // pattern.crowns]}
    states_mm = [builder.points_mm, *run(builder, _RING, folder)]
    return [np.linalg.norm(state[middle, :2], axis=1).mean() for state in states_mm]
