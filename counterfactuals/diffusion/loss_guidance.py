"""The paper's rules that descend the squared miss of a differentiable morpho-skeleton."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from counterfactuals.diffusion.conditions import Request
from counterfactuals.diffusion.heatmaps import drawn_skeleton, soft_skeleton
from counterfactuals.diffusion.sampler import Denoise
from counterfactuals.diffusion.scene import Scene
from counterfactuals.diffusion.soft_measures import SCALES, scaled, soft_morphology

Regressor = Callable[[Tensor], Tensor]

_SKELETON_SHARE = 0.01
"""A heat map has hundreds of cells for each frame's few measures."""
_LARGEST_STEP = 1.0
"""In the latents' standard deviations. Unbounded, one steep gradient wrecks a sample."""


def classifier_soft(scene: Scene, request: Request, weight: float) -> Denoise:
    """Judges the noisy latents, shrunk to the variance that the decoder knows."""
    gradient = _gradient(scene, request, soft_morphology, soft_skeleton)

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        shrink = (1 + sigma**2) ** -0.5
        slope = gradient(noisy * shrink) * shrink
        return _descended(scene.denoise(noisy, sigma, request), slope, weight)

    return denoise


def posterior_soft(scene: Scene, request: Request, weight: float) -> Denoise:
    return _posterior(scene, request, weight, soft_morphology, soft_skeleton)


def posterior_neural(scene: Scene, request: Request, weight: float) -> Denoise:
    from counterfactuals.diffusion.regressors import regressors_of  # MONAI takes seconds to import

    regressors = regressors_of(scene.models)
    return _posterior(scene, request, weight, regressors.morphology, regressors.skeleton)


def _posterior(
    scene: Scene, request: Request, weight: float, morphology: Regressor, skeleton: Regressor
) -> Denoise:
    """Judges the denoised latents. As in the authors' code, the U-Net is not differentiated."""
    gradient = _gradient(scene, request, morphology, skeleton)

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        clean = scene.denoise(noisy, sigma, request)
        return _descended(clean, gradient(clean), weight)

    return denoise


def _descended(clean: Tensor, slope: Tensor, weight: float) -> Tensor:
    """The paper prints a plus sign here, which would climb the loss."""
    return clean - ((weight - 1) * slope).clamp(-_LARGEST_STEP, _LARGEST_STEP)


def _gradient(
    scene: Scene, request: Request, morphology: Regressor, skeleton: Regressor
) -> Callable[[Tensor], Tensor]:
    device, nowhere = scene.models.device, np.zeros(len(scene.along), bool)
    steered = torch.from_numpy(np.stack([scene.steered.get(name, nowhere) for name in SCALES]))
    wanted = scaled(request.morphology).where(steered, torch.nan).to(device)
    heat = _wanted_skeleton(request)

    def gradient(latents: Tensor) -> Tensor:
        with torch.enable_grad():
            latents = latents.detach().requires_grad_()
            chances = scene.chances(latents)
            loss = ((morphology(chances) - wanted).nan_to_num() ** 2).sum()
            if heat is not None:
                loss = loss + _SKELETON_SHARE * ((skeleton(chances) - heat.to(device)) ** 2).sum()
            return torch.autograd.grad(loss, latents)[0]

    return gradient


def _wanted_skeleton(request: Request) -> Tensor | None:
    centres_mm = request.morphology.lumen_centre_mm
    if request.branches_mm is None or np.isnan(centres_mm).all():
        return None
    return drawn_skeleton(centres_mm, request.branches_mm, request.y_mm, request.x_mm)
