"""Models that both CalculiX and the built-in solver can run.

Both get the same nodes, elements, materials, supports and loads. CalculiX solves them statically,
and takes the ten-node tetrahedra whole where the built-in solver takes their corners.
"""

import resource
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from arteries.artery import CALCIUM
from meshing.mesher import mesh_artery
from meshing.settings import MeshSettings
from stenting.assembly import add_wall
from stenting.builder import Builder
from stenting.devices.bricks import mesh_pattern
from stenting.devices.pattern import fit_pattern
from stenting.elements import HEX
from stenting.materials import ALLOYS
from stenting.model import Contact, Hold, Part, Pressure, Step, Surface
from stenting.settings import MaterialSettings, ProtocolSettings, StentSettings, TissueSettings
from tests import calculix_jobs
from tests.deployments import tube
from tests.stenting.solver import cases

_CONTACT = """*SURFACE INTERACTION, NAME=SMOOTH
*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR
1000
*CONTACT PAIR, INTERACTION=SMOOTH, TYPE=SURFACE TO SURFACE
{}, {}
"""


@dataclass
class PeerCase:
    """Node sets are named after the axis that they hold: X, Y or Z, and any suffix.

    Each solver's method gives the change in `measure` after each pressure, and its CPU seconds.
    """

    builder: Builder
    surface: str
    pressures_mpa: tuple[float, ...]
    measure: Callable
    duration_s: float
    contacts: tuple[Contact, ...] = ()

    def builtin(self):
        steps, timing = [], (self.duration_s, 5e-8)
        for before, after in pairwise((0, *self.pressures_mpa)):
            load = Pressure(self.surface, 1.0, cases.ramp(self.duration_s, before, after))
            steps.append(Step(f"AT_{len(steps)}", *timing, self._holds, (), (load,), self.contacts))
        model, start_s = self.builder.finish(steps, {}), time.process_time()
        states_mm = cases.solved_points(model)
        return self._changes(states_mm), time.process_time() - start_s

    def calculix(self, folder):
        text = "".join(_CONTACT.format(c.first, c.second) for c in self.contacts)
        for pressure_mpa in self.pressures_mpa:
            text += "*STEP, NLGEOM, INC=500\n*STATIC\n0.05, 1, 1e-4, 0.05\n*BOUNDARY\n"
            text += "".join(
                f"{h.node_set}, {h.axes[0] + 1}, {h.axes[0] + 1}\n" for h in self._holds
            )
            text += f"*DSLOAD\n{self.surface}, P, {pressure_mpa}\n"
            text += "*NODE PRINT, NSET=ALL_NODES, FREQUENCY=1000\nU\n*END STEP\n"
        builder, start_s = copy(self.builder), _seconds_in_children()
        builder.materials = {k: replace(m, damping_per_s=0) for k, m in builder.materials.items()}
        states_mm = calculix_jobs.run(builder, text, folder)
        return self._changes(states_mm), _seconds_in_children() - start_s

    @property
    def _holds(self):
        return tuple(Hold(name, ("XYZ".index(name[0]),)) for name in self.builder.node_sets)

    def _changes(self, states_mm):
        return np.ravel([self.measure(s) - self.measure(self.builder.points_mm) for s in states_mm])


def _seconds_in_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def calcified_artery(size_mm=0.2):
    """The lumen's mean radius, in a slice with 180° of elastic calcium under 1 atm."""
    artery = tube(1.2, 2.0, length_mm=0.6)
    _, y, x = np.meshgrid(artery.z_mm, artery.y_mm, artery.x_mm, indexing="ij")
    artery.labels[(np.abs(np.hypot(x, y) - 1.55) < 0.17) & (x > 0)] = CALCIUM
    mesh = mesh_artery(artery, MeshSettings(size_mm=size_mm, graded=False))
    tissue = TissueSettings(coefficients_mpa=(0.25,), bulk_modulus_mpa=50, hardening=())
    materials = MaterialSettings(plaque=tissue, adventitia=tissue, calcium="elastic")
    builder = Builder(damping_per_s=4000)
    add_wall(builder, mesh, materials, ProtocolSettings(wall_elements="C3D10M"))
    for name, part in builder.parts.items():
        builder.parts[name] = replace(part, element_type="C3D10")
    x_mm = mesh.points_mm[:, 0]
    east, west = x_mm.argmax(keepdims=True), x_mm.argmin(keepdims=True)
    builder.node_sets = {"Z": builder.node_sets["VESSEL_ENDS"], "X": east, "Y": np.r_[east, west]}
    triangles = mesh.triangles("lumen")

    def radius_mm(points_mm):
        corners = points_mm[triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        volume_mm3 = -np.vdot(corners.mean(axis=1)[:, :2], normals[:, :2]) / 4
        return np.sqrt(volume_mm3 / np.ptp(mesh.points_mm[:, 2]) / np.pi)

    return PeerCase(builder, "LUMEN", (0.1,), radius_mm, 4e-3)


def _quarter_ring():
    """Of a 2.5 mm draft stent, cut through the middles of two crowns."""
    pattern = replace(fit_pattern(StentSettings(crowns=6), 2.5, 12), rings=1)
    bricks, builder = mesh_pattern(pattern, 2, 1), Builder(damping_per_s=8000)
    turned = (bricks.points_mm[:, :2] @ (1, 1j)) * np.exp(
        -0.5j * pattern.link_width_mm / pattern.mid_radius_mm
    )
    points_mm = np.column_stack([turned.real, turned.imag, bricks.points_mm[:, 2]])
    kept = bricks.nodes[(points_mm[bricks.nodes, :2].mean(axis=1) > 0).all(axis=1)]
    used, nodes = np.unique(kept, return_inverse=True)
    nodes, points_mm = nodes.reshape(-1, 8), points_mm[used]
    builder.add_points(points_mm)
    numbers = builder.add_part("STENT", Part("C3D8I", nodes), ALLOYS["PtCr"])
    builder.surfaces |= {"BORE": Surface.of(numbers, 0), "OUTSIDE": Surface.of(numbers, 1)}
    on_x, on_y = (np.flatnonzero(np.abs(points_mm[:, axis]) < 1e-6) for axis in (0, 1))
    middle = np.abs(points_mm[:, 2]).argmin(keepdims=True)
    builder.node_sets = {"X": on_x, "Y": on_y, "Z": middle}
    return builder, np.unique(nodes[:, list(HEX.faces[0])])


def _mean_radius(nodes):
    return lambda points_mm: np.linalg.norm(points_mm[nodes, :2], axis=-1).mean()


def ring():
    """The bore's mean radius, under pressure and after it.

    The steps are long, because a ring that yields under a load coasts past its static shape.
    """
    builder, bore = _quarter_ring()
    return PeerCase(builder, "BORE", (2.6, 0.0), _mean_radius(bore), 8e-3)


def ring_in_tube(layers=2, element_type="C3D10"):
    """The same ring, pressed into a rubber tube: its bore's mean radius, and the tube's outside.

    Ten-node elements have the same nodes as linear ones in twice the layers.
    """
    builder, bore = _quarter_ring()
    counts = (layers, 6 * layers, 5 * layers)
    points_mm = cases.tube_points(counts, (1.3, 1.6), 1.6, np.pi / 2) - (0, 0, 0.8)
    nodes = builder.add_points(points_mm)
    cases.add_solid(
        builder, "TUBE", nodes, element_type, cases.neo_hookean(0.4, 20), LUMEN=nodes[0]
    )
    points_mm, own = builder.points_mm, np.unique(builder.parts["TUBE"].nodes)
    for axis, at_mm in enumerate((0, 0, 0.8)):
        on_plane = np.abs(np.abs(points_mm[own, axis]) - at_mm) < 1e-6
        builder.node_sets[f"{'XYZ'[axis]}_TUBE"] = own[on_plane]

    def radii_mm(points_mm):
        return np.array([_mean_radius(each)(points_mm) for each in (bore, nodes[-1])])

    touching = (Contact("OUTSIDE", "LUMEN"),)
    return PeerCase(builder, "BORE", (4.0,), radii_mm, 5e-3, touching)
