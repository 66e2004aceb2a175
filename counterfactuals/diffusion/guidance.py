"""Guidance rules. Each wraps the denoiser, for one pass of the sampler over one scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isclose

import numpy as np
import torch
from torch import Tensor

from arteries.artery import Artery
from arteries.measures import Morphology
from counterfactuals.diffusion.conditions import Request
from counterfactuals.diffusion.loss_guidance import (
    classifier_soft,
    posterior_neural,
    posterior_soft,
)
from counterfactuals.diffusion.resizing import resized
from counterfactuals.diffusion.sampler import SIGMA_MAX, SIGMA_MIN, Denoise
from counterfactuals.diffusion.scene import Scene
from counterfactuals.diffusion.steering import shifted

_RESIZING_SIGMAS = (20, 0.6)


@dataclass(frozen=True)
class Rule:
    wrap: Callable[[Scene, Request, float], Denoise]
    """From a scene, what to ask of it, and the guidance weight."""
    weight: float
    steps: int = 25
    sigmas: tuple[float, float] = (SIGMA_MAX, SIGMA_MIN)


def unguided(scene: Scene, request: Request, weight: float) -> Denoise:
    return lambda noisy, sigma: scene.denoise(noisy, sigma, request)


def classifier_free(scene: Scene, request: Request, weight: float) -> Denoise:
    nothing = request.asking(Morphology.free(len(scene.along))).without_skeleton()

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        null = scene.denoise(noisy, sigma, nothing)
        return null.lerp(scene.denoise(noisy, sigma, request), weight)

    return denoise


def adaptive_null(scene: Scene, request: Request, weight: float) -> Denoise:
    """The paper's rule: push away from a request that errs twice as far as the sample does.

    The paper's null also drops the skeleton, which at this weight tears holes in the lumen.
    """

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        clean = scene.denoise(noisy, sigma, request)
        missing = scene.shortfall(clean, request.morphology)
        null = request.asking(shifted(request.morphology, missing, -2))
        return scene.denoise(noisy, sigma, null).lerp(clean, weight)

    return denoise


def resizing(scene: Scene, request: Request, weight: float) -> Denoise:
    """Move each prediction the way that resizing its tissues moves its latents.

    It takes one U-Net call a step and no gradient. The last step is the network's alone.
    """
    free = Morphology.free(len(scene.along))
    asked = replace(
        free,
        **{
            name: np.where(frames, getattr(request.morphology, name), np.nan)
            for name, frames in scene.steered.items()
            if name != "lumen_centre_mm"
        },
    )

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        clean = scene.denoise(noisy, sigma, request)
        if isclose(sigma, _RESIZING_SIGMAS[1]):
            return clean
        drawn = Artery(scene.labels(clean), scene.base.spacing_mm)
        both = np.stack([drawn.labels, resized(drawn, asked, scene.allowed, scene.held)])
        before, after = scene.models.autoencoder.encode(torch.from_numpy(both).to(clean.device))
        return clean + weight * (after - before)

    return denoise


RULES = {
    "resizing": Rule(resizing, weight=1.3, steps=10, sigmas=_RESIZING_SIGMAS),
    "none": Rule(unguided, weight=1),
    "classifier-free": Rule(classifier_free, weight=2),
    "cg-soft": Rule(classifier_soft, weight=5),
    "dps-soft": Rule(posterior_soft, weight=5),
    "dps-nn": Rule(posterior_neural, weight=5),
    "adaptive-null": Rule(adaptive_null, weight=5),
}
