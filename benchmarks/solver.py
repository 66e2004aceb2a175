"""The figures of docs/solver.md. From the checkout:

python -m benchmarks.solver exact          known answers
python -m benchmarks.solver calculix       against CalculiX, which must be installed
python -m benchmarks.solver ring-in-tube   the same for contact, with both meshes refined
python -m benchmarks.solver bench          balloons, and a stent, in free air
python -m benchmarks.solver hard           a tight stenosis in a bend, and other devices
python -m benchmarks.solver sensitivity    step times, resolution, rolling and remeshing

The last two take names or patterns, such as `small` or `'*:130'`, to run only some cases.
"""

import fnmatch
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from abaqus_templates.reader import read_deck
from abaqus_templates.writer import write_deck
from arteries.artery import CALCIUM, Artery
from meshing.mesher import mesh_artery
from meshing.settings import MeshSettings
from stenting.assembly import build_model
from stenting.devices.chart import calibrate
from stenting.model import Model
from stenting.outcomes import outcomes
from stenting.settings import BalloonSettings, MaterialSettings, ProtocolSettings, StentSettings
from stenting.sizing import size_device
from stenting.solver.solve import solve
from tests.deployments import DRAFT, arc, tube
from tests.stenting.solver import bench, cases, peer_cases

SHOWN = (
    *("min_stent_area", "mean_stent_area", "expansion_index", "eccentricity", "recoil"),
    *("peak_dogboning", "dogboning", "foreshortening", "kinetic_energy_ratio", "energy_imbalance"),
    *("hold_creep", "settling_drift"),
)


@dataclass(frozen=True)
class Case:
    """A 3 mm stent at 14 atm, in a 2.8 mm vessel that narrows around elastic calcium."""

    arc_deg: float = 270
    narrowest_mm: float = 1.9
    stent: StentSettings = StentSettings(diameter_mm=3, length_mm=8, at_mm=11)  # noqa: RUF009
    balloon: BalloonSettings = BalloonSettings()  # noqa: RUF009
    materials: MaterialSettings = MaterialSettings(calcium="elastic")  # noqa: RUF009
    protocol: ProtocolSettings = DRAFT
    mesh: MeshSettings = MeshSettings(size_mm=0.3)  # noqa: RUF009
    turn_deg: float = 0.0
    """Of the anatomy against the mesher's lattice. The stent turns with it."""
    bend_radius_mm: float | None = None

    def artery(self) -> Artery:
        def radius_mm(z_mm: np.ndarray) -> np.ndarray:
            return 1.4 - (1.4 - self.narrowest_mm / 2) * np.exp(-(((z_mm - 11) / 3) ** 4))

        artery = tube(radius_mm, length_mm=22)
        z, y, x = np.meshgrid(artery.z_mm, artery.y_mm, artery.x_mm, indexing="ij")
        angle_deg = np.angle((x + 1j * y) * np.exp(-1j * np.radians(self.turn_deg)), deg=True)
        band = (np.abs(np.hypot(x, y) - 1.425) < 0.225) & (np.abs(z - 11) < 2.05)
        artery.labels[band & (np.abs(angle_deg) < self.arc_deg / 2)] = CALCIUM
        return artery

    def model(self) -> Model:
        artery = self.artery()
        stent = self.stent.model_copy(update={"roll_deg": self.stent.roll_deg + self.turn_deg})
        device = size_device(artery, stent, self.balloon, self.protocol)
        start_mm, end_mm = device.vessel_span_mm
        artery = artery.extended_to(start_mm, end_mm)
        mesh = mesh_artery(artery, self.mesh, device.span_mm)
        bend = arc(self.bend_radius_mm) if self.bend_radius_mm else None
        return build_model(mesh, artery, device, self.materials, self.protocol, bend)


def deploy(name: str, model: Model, folder: Path) -> xr.Dataset:
    """Through the deck, as `cfstudy solve` runs it. Crimps are shared within `folder`."""
    model = read_deck(write_deck(model, folder / "job.inp"))
    start_s = time.process_time()
    results = solve(model, cache=folder)
    seconds, found = time.process_time() - start_s, outcomes(model, results)
    figures = ", ".join(f"{key} {float(found[key]):.3f}" for key in SHOWN)
    size = f"{model.element_count:,} elements, {seconds:.0f} CPU-s"
    print(f"{name}: {found.attrs['status']}; {size}; {figures}", flush=True)
    return found


def exact(_: Path) -> None:
    for ratio, layers in ((100, (2, 4, 8)), (1000, (3,))):
        errors = np.array([cases.tube_error(count, ratio) for count in layers])
        rates = np.log2(np.abs(errors[:-1] / errors[1:]))
        print(f"tube, K/mu {ratio}, layers {layers}: {(100 * errors).round(2)} %, rates {rates}")
    for across, pressure_mpa in ((1, 0.2), (2, 0.7), (4, 0.7)):
        ours, theory = cases.cantilever_tip_mm(across, pressure_mpa), cases.beam_theory_tip_mm
        print(f"cantilever, {across} across: {ours} mm, theory {theory(pressure_mpa)} mm")


def calculix(folder: Path) -> None:
    peer_cases.ring_in_tube().builtin()  # loads the compiled kernels
    for case in (peer_cases.calcified_artery, peer_cases.ring):
        (ours_mm, our_s), (theirs_mm, their_s) = case().builtin(), case().calculix(folder)
        print(
            f"{case.__name__}: {ours_mm.round(4)} mm against {theirs_mm.round(4)}, "
            f"{(100 * (ours_mm / theirs_mm - 1)).round(1)} %; {our_s:.2f} CPU-s against "
            f"{their_s:.1f}",
            flush=True,
        )


def ring_in_tube(folder: Path) -> None:
    """Each solver on finer and finer tubes."""
    peer_cases.ring_in_tube().builtin()  # loads the compiled kernels
    runs = [("ours", "C3D4", layers) for layers in (2, 4, 6, 8)]
    runs += [("CalculiX", "C3D4", 2), *(("CalculiX", "C3D10", layers) for layers in (2, 3))]
    for solver, element_type, layers in runs:
        case = peer_cases.ring_in_tube(layers, element_type)
        radii_mm, seconds = case.builtin() if solver == "ours" else case.calculix(folder)
        print(
            f"{solver}, {layers} layers of {element_type}: bore and outside "
            f"{radii_mm.round(4)} mm; {seconds:.1f} CPU-s",
            flush=True,
        )


def free_air(folder: Path) -> None:
    for compliance, diameter_mm, pleats in (("compliant", 3, 5), ("non-compliant", 4, 3)):
        sizes = {"diameter_mm": diameter_mm, "length_mm": 8, "pleats": pleats}
        balloon = BalloonSettings.model_validate({"compliance": compliance, **sizes})
        print(
            f"{compliance} {diameter_mm} mm balloon at 10 and 16 atm: "
            f"{bench.balloon_diameters_mm(balloon, (10, 16)).round(3)} mm, "
            f"chart {calibrate(balloon).diameter_mm(16):.3f} at 16",
            flush=True,
        )
    deploy("8 mm stent", bench.free_stent(8), folder)


def _stent(**changes: object) -> StentSettings:
    return Case.stent.model_copy(update=changes)


def _protocol(**changes: object) -> ProtocolSettings:
    return DRAFT.model_copy(update=changes)


HARD = {
    "tight-and-bent": Case(narrowest_mm=0.8, bend_radius_mm=15),
    "three-balloons": Case(
        protocol=_protocol(
            predilation=BalloonSettings(diameter_mm=2.5, pressure_atm=10),
            postdilation=BalloonSettings(compliance="non-compliant", pressure_atm=20),
        )
    ),
    "angioplasty": Case(protocol=_protocol(procedure="angioplasty")),
    "closed-cells": Case(stent=_stent(design="closed-cell", alloy="CoCr")),
    "small": Case(
        stent=_stent(diameter_mm=2.25), balloon=BalloonSettings(pleats=6, pressure_atm=8)
    ),
    "thick": Case(
        stent=_stent(diameter_mm=3.5, alloy="316L", strut_thickness_mm=0.13),
        balloon=BalloonSettings(pleats=3, pressure_atm=18),
    ),
}

VARIANTS = {
    "draft": Case(),
    "slower": Case(protocol=_protocol(time_scale=2.0)),
    **{f"rolled-{roll}": Case(stent=_stent(roll_deg=float(roll))) for roll in (30, 75)},
    **{f"remeshed-{turn}": Case(turn_deg=turn) for turn in (25, 55)},
    "full": Case(protocol=ProtocolSettings(resolution="full", wall_elements="C3D4H")),
}
ARCS_DEG = (90, 130, 180)
SENSITIVITY = {
    f"{name}:{arc_deg}": replace(case, arc_deg=arc_deg)
    for name, case in VARIANTS.items()
    for arc_deg in ARCS_DEG
}


def deploy_each(table: dict[str, Case], patterns: list[str], folder: Path) -> None:
    for pattern in patterns or ["*"]:
        if not (names := fnmatch.filter(table, pattern)):
            sys.exit(f"no case is named {pattern}; there are {', '.join(table)}")
        for name in names:
            deploy(name, table[name].model(), folder)


if __name__ == "__main__":
    commands: dict[str, Callable[[Path], None]] = {
        "exact": exact,
        "calculix": calculix,
        "ring-in-tube": ring_in_tube,
        "bench": free_air,
        "hard": partial(deploy_each, HARD, sys.argv[2:]),
        "sensitivity": partial(deploy_each, SENSITIVITY, sys.argv[2:]),
    }
    with TemporaryDirectory() as temporary:
        commands[sys.argv[1]](Path(temporary))
