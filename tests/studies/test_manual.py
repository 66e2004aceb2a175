"""The tutorial and the pages that continue it, followed as written, at full size."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cfstudy
from tests.manual import ROOT, blocks, commands_in


def follow(page, command):
    names = {}
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            exec(code, names)
        for words in commands_in(code) if language == "sh" else ():
            exit_code, printed = command(*words)
            assert exit_code == 0, printed


def test_the_manual_its_example_and_its_notebook(
    command, execute_notebook, drained, shared_worker, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    follow("tutorial.md", command)
    folder = tmp_path / "runs" / "calcium-arc"
    ds = cfstudy.open(folder)
    assert ds.status.size == 6 and (ds.status == "ok").all() and (ds.status_control == "ok").all()
    assert np.abs(ds.edit_calcium_arc - ds.arc).max() < 10
    assert np.abs(ds.edit_calcium_thickness - ds.thickness).max() < 0.06
    assert (ds.lumen_area == ds.lumen_area_control).all()
    assert len(pd.read_csv("calcium-arc.csv")) == 6
    case = cfstudy.open_case(folder, ds.case[-1, -1])
    changed = case.anatomy.labels != case.anatomy.base_labels
    assert changed.any() and not (changed & ~case.anatomy.edit_mask).any()
    assert set(case.mesh.cell_data["material"]) == {2, 3}

    written = (folder / "study.nc").stat().st_mtime_ns
    for page in ("analysis.md", "cluster.md"):
        follow(page, command)
    assert (folder / "study.nc").stat().st_mtime_ns == written
    follow("running.md", command)
    shutil.copy(ROOT / "examples" / "calcium-arc.yaml", tmp_path)
    exit_code, printed = command("run", "calcium-arc.yaml")
    assert exit_code == 0 and "7 ok. Decks: 7" in printed and "270 → " in printed
    assert len(execute_notebook("anatomy.ipynb", tmp_path)) == 4
    assert len(list(folder.glob("jobs/*"))) == 7  # all of them are one study
    monkeypatch.chdir(case.deck.parent)
    follow("decks.md", command)


def test_help_loads_no_numerical_library():
    probe = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cfstudy", "--help"],
        capture_output=True,
        text=True,
    )
    assert "submit" in probe.stdout and not re.search(r"\b(numpy|pydantic|torch)\b", probe.stderr)


def test_bad_input_is_one_line_and_writes_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lumen.csv").write_text("not a contour\n")
    Path("s.yaml").write_text(
        "name: s\nbase:\n  contours: {lumen: lumen.csv, wall_thickness_mm: 1}"
    )
    exit_code, printed = command("run", "s.yaml")
    assert exit_code == 2 and re.fullmatch(r"error: s\.yaml, line 2: .*lumen\.csv.*\n", printed)
    assert command("init", "s.yaml")[0] == command("status", "runs")[0] == 2
    exit_code, printed = command("check", "--abaqus", "s.yaml")
    assert exit_code == 2 and "--abaqus checks a deck" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lumen.csv", "s.yaml"]


@pytest.mark.parametrize(
    ("name", "cases"), [("three-edits", 3), ("stent-size-pressure", 9), ("curvature", 6)]
)
def test_every_case_of_an_example_fits_its_artery(name, cases, tmp_path):
    plan = cfstudy.check(ROOT / "examples" / f"{name}.yaml", tmp_path)
    assert plan.tried == (cases, cases) and plan.infeasible == {}
