"""Every feature, through the command line and through Python, on a small and a large input.

    python -m benchmarks.product [--seed N] [--size small|large] [--through command|python]
                                 [--part study|rate|single|models]

Small is a vessel of 25.6 mm and large one of 256 mm. A command starts a new Python each time; the
functions run in this one, with their libraries loaded. Workers' time is included.
"""

import argparse
import json
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import SimpleITK as sitk

import cfstudy
from benchmarks.random_studies import run_case
from benchmarks.timing import cost_of
from counterfactuals.cohort.phantom import phantom

SIZES = {"small": 1, "large": 10}
RUN = "runs/timed"


class Feature(NamedTuple):
    title: str
    command: str | None
    function: Callable[[], Any] | None = None


def write_inputs(scale: int, seed: int) -> None:
    """The phantom is a file, as a patient would be, so that making it is not timed."""
    artery = phantom(seed, 25.6 * scale, branches=scale)
    image = sitk.GetImageFromArray(artery.labels)
    image.SetSpacing(artery.spacing_mm[::-1])
    sitk.WriteImage(image, "patient.nii.gz")
    deposit = {"between_mm": [11, 17], "arc_deg": "$arc", "thickness_mm": 0.3, "grow_wall": True}
    for name, arcs in {"one": [100], "three": [100, 160, 220], "ten": range(60, 260, 20)}.items():
        study = {
            "name": "timed",
            "base": {"labels": {"file": "patient.nii.gz"}},
            "grid": {"arc": list(arcs)},
            "edits": [{"calcium": deposit}],
            "stent": {"diameter_mm": 3, "length_mm": 12, "at_mm": 14},
        }
        Path(f"{name}.yaml").write_text(json.dumps(study))


def study(scale: int) -> Iterator[Feature]:
    """In order, since each uses what the earlier ones made."""

    def run(title: str, name: str, until: str) -> Feature:
        return Feature(
            title,
            f"run {name}.yaml --workers 1 --until {until}",
            lambda: cfstudy.run(f"{name}.yaml", workers=1, until=until, quiet=True),
        )

    def analyse() -> None:
        dataset = cfstudy.open(RUN)
        cfstudy.effect(dataset, "calcium_score")
        cfstudy.plot_profiles(dataset, "calcium_arc").savefig("profiles.png")

    def cuts() -> None:
        cfstudy.plot_cuts(cfstudy.open_case(RUN, cfstudy.open(RUN).case[0, 0])).savefig("cuts.png")

    yield Feature("Help", "--help")
    yield Feature("Write a starter study", "init", cfstudy.init)
    yield Feature("Check three cases", "check three.yaml", lambda: cfstudy.check("three.yaml"))
    yield run("Run one case and its control", "one", "deck")
    yield run("Two more cases: edits", "three", "anatomy")
    yield run("Their meshes", "three", "mesh")
    yield run("Their decks", "three", "deck")
    yield run("Run with nothing to do", "three", "deck")
    yield Feature("Check a deck", f"check {min(Path(RUN).glob('jobs/*/job.inp'))}")
    yield Feature("Table", f"table {RUN} --out t.csv", lambda: cfstudy.tidy(cfstudy.open(RUN)))
    yield Feature("An effect and a chart", None, analyse)
    yield Feature("Open a case and draw it", None, cuts)
    yield Feature(
        "Report, with two cases drawn",
        f"report {RUN} --workers 1 --pictures 2",
        lambda: cfstudy.report(RUN, pictures=2, workers=1, quiet=True),
    )
    yield Feature("Bundle", f"submit {RUN} --bundle b", lambda: cfstudy.submit(RUN, bundle="b"))
    yield Feature("Status", f"status {RUN}", lambda: cfstudy.status(RUN))
    yield Feature("Collect nothing new", f"collect {RUN}", lambda: cfstudy.collect(RUN, quiet=True))


def rate(scale: int) -> Iterator[Feature]:
    if scale == 1:
        yield Feature("Run ten cases and their control", "run ten.yaml --workers 1 --out ten")


def single(scale: int) -> Iterator[Feature]:
    yield Feature(
        "Mesh a label map",
        "mesh patient.nii.gz --out mesh.vtu",
        lambda: cfstudy.mesh_label_map("patient.nii.gz", "mesh.vtu"),
    )
    yield Feature(
        "200 or 2,000 centerlines",
        f"centerlines --count {200 * scale} --out vessels.nc",
        lambda: cfstudy.sample_centerlines(200 * scale, out="vessels.nc"),
    )


def models(scale: int) -> Iterator[Feature]:
    """Cut short: a whole training takes hours, and a deployment in an artery minutes."""
    bench = {
        "base": {"phantom": {}},
        "stent": {"diameter_mm": 3, "length_mm": 8 if scale == 1 else 18, "at_mm": 12},
        "protocol": {"procedure": "free-expansion", "resolution": "draft"},
    }
    cfstudy.run(bench, "bench", workers=1, quiet=True)
    deck = next(Path("bench").glob("jobs/*/job.inp"))
    yield Feature("Expand 8 or 18 mm of stent", f"solve {deck}", lambda: cfstudy.solve(deck))
    steps = f"--autoencoder-steps {2 * scale} --denoiser-steps {2 * scale} --regressor-steps 0"
    yield Feature("Train anatomy, 2 or 20 steps", f"train anatomy --phantoms 2 {steps} --out w")
    yield Feature(
        "Evaluate anatomy, 9.6 or 96 mm",
        f"evaluate anatomy --table samples --samples 1 --length {9.6 * scale:g}",
    )
    yield Feature(
        "Train centerlines, 20 or 200 steps",
        f"train centerlines --count 100 --steps {20 * scale} --out c.safetensors",
    )
    yield Feature("Evaluate 20 or 200 centerlines", f"evaluate centerlines --count {20 * scale}")


def time_command(feature: Feature) -> str | None:
    if not feature.command:
        return None
    cost = cost_of(sys.executable, "-m", "cfstudy", *feature.command.split())
    failed = f", exit status {cost.exit_code}" if cost.exit_code else ""
    return f"{cost.cpu_s:.2f} s, {cost.peak_mb:.0f} MB{failed}"


def time_function(feature: Feature) -> str | None:
    def cpu_s() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    if not feature.function:
        return None
    started_s = cpu_s()
    feature.function()
    return f"{cpu_s() - started_s:.2f} s"


def warm_up() -> None:
    """Loads the libraries, and compiles what a new installation has not."""
    for name in dir(cfstudy):
        getattr(cfstudy, name)
    with TemporaryDirectory() as folder:
        run_case(0, Path(folder))


def main() -> None:
    parts = {part.__name__: part for part in (study, rate, single, models)}
    timers = {"command": time_command, "python": time_function}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3_000_001, help="picks the artery")
    for option, choices in (("--size", SIZES), ("--through", timers), ("--part", parts)):
        parser.add_argument(option, nargs="+", choices=choices, default=choices)
    options = parser.parse_args()
    warm_up()
    for size, through in product(options.size, options.through):
        with TemporaryDirectory() as folder, chdir(folder):
            write_inputs(SIZES[size], options.seed)
            for feature in (each for part in options.part for each in parts[part](SIZES[size])):
                if cost := timers[through](feature):
                    print(f"{size:6}{through:8}{feature.title:36}{cost}", flush=True)


if __name__ == "__main__":
    main()
