"""How well trained networks do on some arteries."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch

from arteries.artery import Artery
from counterfactuals.diffusion.autoencoder import one_hot
from counterfactuals.diffusion.denoiser import Denoiser
from counterfactuals.diffusion.models import Models
from counterfactuals.diffusion.prior.tracks import Outline, tracks_of
from counterfactuals.diffusion.regressors import Regressors
from counterfactuals.diffusion.soft_measures import SCALES
from counterfactuals.diffusion.training.examples import Survey
from counterfactuals.diffusion.training.loop import Loss
from counterfactuals.diffusion.training.prior_loss import PriorLoss
from counterfactuals.diffusion.training.regressor_losses import Answer
from counterfactuals.diffusion.training.stages import denoiser_loss
from counterfactuals.evaluation.reconstruction import dice, reconstructed

BATCHES = 20


@torch.no_grad()
def model_scores(models: Models, arteries: Sequence[Artery]) -> dict[str, float]:
    copies = [reconstructed(models.autoencoder, artery) for artery in arteries]
    scores = {f"Dice, {tissue}": value for tissue, value in dice(arteries, copies).items()}
    loss = denoiser_loss(models, map(Survey.of, arteries))
    scores["Denoiser loss"] = _mean_loss(loss, models.denoiser, models.device)
    if models.prior:
        tracks = [tracks_of(Outline.of(artery)) for artery in arteries]
        scores["Prior loss"] = _mean_loss(PriorLoss(tracks), models.prior, models.device)
    return scores


def _mean_loss(loss: Loss, network: Denoiser, device: torch.device) -> float:
    torch.manual_seed(0)
    batches = (loss.draw(np.random.default_rng(seed), scale=1) for seed in range(BATCHES))
    return fmean(float(loss(network, [part.to(device) for part in each])) for each in batches)


@torch.no_grad()
def regressor_scores(regressors: Regressors, arteries: Sequence[Artery]) -> dict[str, float]:
    """Mean absolute errors over all frames, and the share of the heat map's variance explained."""
    device = next(regressors.parameters()).device
    misses, unexplained, variance = [], 0.0, 0.0
    for answer in map(Answer.of, arteries):
        frames = len(answer.labels) // 16 * 16  # SegResNet halves the latent cells twice
        chances = one_hot(torch.from_numpy(answer.labels[:frames])[None].to(device))
        misses.append(regressors.morphology(chances)[0].cpu() - answer.measures[:, :frames])
        heat = regressors.skeleton(chances)[0].cpu()
        unexplained += float(((heat - answer.skeleton[: len(heat)]) ** 2).mean())
        variance += float(answer.skeleton[: len(heat)].var())
    errors = torch.cat(misses, dim=1).abs().mean(dim=1).tolist()
    scores = {
        f"Regressor error, {name}": error * scale
        for (name, scale), error in zip(SCALES.items(), errors, strict=True)
    }
    return scores | {"Regressor R², skeleton": 1 - unexplained / variance}
