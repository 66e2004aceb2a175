"""The commands on the pages about training and evaluation, cut short by further options."""

import shutil
from pathlib import Path

import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from cfstudy.cli import app
from counterfactuals.cohort.phantom import phantom
from counterfactuals.diffusion.models import SHIPPED_WEIGHTS
from counterfactuals.diffusion.training import scores
from tests.manual import commands

BRIEFLY = {
    "train": "--autoencoder-steps 1 --denoiser-steps 1 --prior-steps 1 --regressor-steps 0",
    "evaluate": "--samples 1 --length 9.6 --steps 4 --rule resizing",
}


@pytest.mark.parametrize("page", ["own-cohort.md", "evaluation.md"])
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scores, "BATCHES", 1)
    short = [phantom(seed, 10.4, 0) for seed in range(2)]
    Path("cohort").mkdir()
    for number, artery in enumerate(short):
        image = sitk.GetImageFromArray(artery.labels)
        image.SetSpacing(artery.spacing_mm[::-1])
        sitk.WriteImage(image, f"cohort/p{number}.nrrd")
    shutil.copytree(SHIPPED_WEIGHTS.parent, ".", dirs_exist_ok=True)

    assert commands(page)
    for words in commands(page):
        for word in words:  # the weights of an earlier run, which the page describes in words
            if word.endswith(".safetensors") and not Path(word).exists():
                shutil.copy(SHIPPED_WEIGHTS, word)
        fewer = "--rotations" if "cohort" in words else "--phantoms"
        given = [*words, *BRIEFLY[words[0]].split(), *([fewer, "1"] if words[0] == "train" else [])]
        result = CliRunner().invoke(app, given, catch_exceptions=False)
        assert result.exit_code == 0 and any(map(str.isdigit, result.stdout)), result.output
