"""What a draft deployment of a 12 mm stent costs, and where the time goes.

python -m benchmarks.solver_speed

It runs `cfstudy solve` on a deck with the default materials and wall mesh, and with no crimp
cached. The solve is under a profiler, whose small overhead is counted.
"""

import cProfile
import pstats
import resource
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cfstudy
from abaqus_templates.reader import read_deck
from abaqus_templates.writer import write_deck
from stenting.solver.schedule import plan_intervals

SHARES = {
    "wall elements": ("tetrahedra.py", "add_forces"),
    "stent elements": ("hexahedra.py", "add_forces"),
    "stent's mass matrix": ("inertia.py", "add_loads"),
    "balloon elements": ("membranes.py", "add_forces"),
    "all contact": ("contact.py", "add_forces"),
    "of which pleats, forces": ("folds.py", "_push"),
    "searches for pleats": ("folds.py", "_list_pairs"),
    "moving bodies, their elements included": ("simulation.py", "_move"),
    "audit of leaks": ("leaks.py", "leak"),
}


def write(deck: Path) -> None:
    """In a process of its own, so that meshing is not in the solve's memory."""
    from benchmarks.solver import Case
    from meshing.settings import MeshSettings
    from stenting.settings import MaterialSettings, StentSettings

    stent = StentSettings(diameter_mm=3, length_mm=12, at_mm=11)
    write_deck(Case(stent=stent, materials=MaterialSettings(), mesh=MeshSettings()).model(), deck)


def measure(deck: Path) -> None:
    profile, start_s = cProfile.Profile(time.process_time), time.process_time()
    found = profile.runcall(cfstudy.solve, deck)
    seconds, peak_kb = (
        time.process_time() - start_s,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    print(f"{found.attrs['status']}: {seconds:.0f} CPU-s, at most {peak_kb * 1024 / 1e9:.2f} GB")
    spent_s = {
        (Path(file).name, function): cumulative_s
        for (file, _, function), (*_, cumulative_s, _) in pstats.Stats(profile).stats.items()  # type: ignore[attr-defined]
    }
    for name, function in SHARES.items():
        print(f"{name}: {spent_s[function]:.1f} s, {spent_s[function] / seconds:.0%}")

    model = read_deck(deck)
    tets = sum(len(part.nodes) for part in model.parts.values() if "C3D4" in part.element_type)
    # The wall sleeps until a contact first names it.
    woken = next(
        number
        for number, step in enumerate(model.steps)
        if any("LUMEN" in (contact.first, contact.second) for contact in step.contacts)
    )
    increments = sum(len(each.couplings) for each in plan_intervals(model) if each.step >= woken)
    rate = tets * increments / spent_s[SHARES["wall elements"]]
    print(f"{tets:,} tetrahedra, {increments:,} increments, {rate / 1e6:.1f} M updates per CPU-s")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        writer = get_context("spawn").Process(target=write, args=(Path(folder) / "job.inp",))
        writer.start()
        writer.join()
        measure(Path(folder) / "job.inp")
