"""The commands and the Python example in the page on centerlines."""

from pathlib import Path

import numpy as np
import pytest
import pyvista
import xarray as xr
from typer.testing import CliRunner

from cfstudy.cli import app
from counterfactuals.centerlines.procedural import procedural_vessels
from tests.manual import blocks, commands


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_commands_run():
    for index, vessel in enumerate(procedural_vessels(30)):
        folder = Path("unseen") if index >= 22 else Path("training", vessel.side)
        folder.mkdir(parents=True, exist_ok=True)
        path = vessel.centerline.resampled(1.0)
        np.savetxt(folder / f"{index}.csv", np.column_stack([path.points_mm, path.radius_mm]))
    for words in commands("centerlines.md"):
        briefly = {"train": ["--steps", "30"], "evaluate": ["--count", "20"]}.get(words[0], [])
        result = CliRunner().invoke(app, words + briefly)
        assert result.exit_code == 0, result.output
    assert "Kolmogorov-Smirnov distance, volume" in result.output
    assert xr.load_dataset("vessels.nc").stenosis.values == pytest.approx([0.6] * 100, abs=0.031)


def test_the_python_example_runs():
    (lad,) = procedural_vessels(1, seed=5)
    pyvista.lines_from_points(lad.centerline.points_mm).save("lad.vtp")
    names = {}
    ((_, code),) = blocks("centerlines.md", "python")
    exec(code, names)
    assert names["walk"].sizes["vessel"] == 9
    assert names["fit"].mean_distance_mm < 0.5
