"""The box around an edit, as the networks see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from arteries.artery import BACKGROUND, Artery, Labels, Mask, occupied
from arteries.measures import Morphology, measure
from counterfactuals.allowed import Allowed
from counterfactuals.diffusion.autoencoder import CELL, CLASSES, most_likely
from counterfactuals.diffusion.bounds import bounds_mm
from counterfactuals.diffusion.conditions import (
    Request,
    branch_distance_mm,
    cell_centres_mm,
    conditions_of,
)
from counterfactuals.diffusion.denoiser import STRIDE
from counterfactuals.diffusion.models import Models
from counterfactuals.diffusion.sampler import draw_noise
from counterfactuals.diffusion.steering import Offsets, shortfall
from counterfactuals.edits.plan import EditPlan

_BLOCK = CELL * STRIDE
_CONTEXT_FRAMES, _CONTEXT_PIXELS = 6, 6
_FORBIDDEN = -1e4


@dataclass(frozen=True, eq=False)
class Scene:
    models: Models
    request: Request
    steered: Mapping[str, Mask]
    held: Mapping[str, Mask]
    allowed: Allowed
    along: range
    """The box's frames. Those past an end of the artery repeat its last frame."""
    across: tuple[slice, slice]
    base: Artery

    @classmethod
    def around(cls, plan: EditPlan, models: Models) -> Scene:
        base = plan.base
        least_frames, least_pixels = models.least_box
        along = _span(occupied(plan.mask), _CONTEXT_FRAMES, least_frames)
        frames = np.clip(along, 0, len(base.labels) - 1)
        tissue = ~Allowed(plan.allowed.bits[frames]).must_be(BACKGROUND)
        rows, columns = (_pixels(occupied(tissue, axis), least_pixels) for axis in (1, 2))
        allowed = Allowed(plan.allowed.bits[frames, rows, columns])
        cells = tuple(slice(span.start // CELL, span.stop // CELL) for span in (rows, columns))
        request = Request(
            plan.target.at(frames),
            None
            if plan.branches is None
            else branch_distance_mm(plan.branches, base)[frames, cells[0], cells[1]],
            bounds_mm(allowed),
            cell_centres_mm(base.y_mm[rows]),
            cell_centres_mm(base.x_mm[columns]),
        )
        steered = {name: where[frames] for name, where in plan.steered.items() if where.any()}
        held = {name: where[frames] for name, where in plan.held.items()}
        return cls(models, request, steered, held, allowed, along, (rows, columns), base)

    @property
    def frames(self) -> np.ndarray:
        return np.clip(self.along, 0, len(self.base.labels) - 1)

    def noise(self, key: tuple[int, ...], steps: int) -> Tensor:
        """Drawn for whole frames and then cut, so that the box's size does not change it."""
        field = [side // CELL for side in self.base.labels.shape[1:]]
        cells = range(self.along.start // CELL, self.along.stop // CELL)
        noise = draw_noise(key, cells, steps, (self.models.autoencoder.latent_channels, *field))
        rows, columns = (slice(span.start // CELL, span.stop // CELL) for span in self.across)
        return noise[..., rows, columns].to(self.models.device)

    def denoise(self, noisy: Tensor, sigma: float, request: Request) -> Tensor:
        conditions = conditions_of(request, noisy.device)
        return self.models.denoiser(noisy, noisy.new_tensor([sigma]), conditions)

    def chances(self, latents: Tensor) -> Tensor:
        """Of each label, among those that the mask allows."""
        return (self.models.autoencoder.logits(latents) + self._penalty).softmax(dim=1)

    @cached_property
    def _penalty(self) -> Tensor:
        ruled_out = np.stack([~self.allowed.may_be(label) for label in range(CLASSES)])
        return torch.from_numpy(ruled_out)[None].to(self.models.device) * _FORBIDDEN

    def labels(self, latents: Tensor) -> Labels:
        drawn = most_likely(self.models.autoencoder.logits(latents))
        return self.allowed.nearest(drawn[0].cpu().numpy())

    def measure(self, latents: Tensor) -> Morphology:
        """Its lumen centres are relative to the box; no rule steers by them."""
        return measure(Artery(self.labels(latents), self.base.spacing_mm))

    def shortfall(self, latents: Tensor, asked: Morphology) -> Offsets:
        return shortfall(asked, self.measure(latents), self.steered) if self.steered else {}

    def pasted(self, latents: Tensor, outside: Labels) -> Artery:
        labels = outside.copy()
        real = self.frames == self.along
        labels[self.frames[real], *self.across] = self.labels(latents)[real]
        return self.base.with_labels(labels)


def _span(needed: Mask, margin: int, least: int) -> range:
    """Whole blocks on the artery's own grid, so the U-Net's phase is the same in every case."""
    first, last = np.flatnonzero(needed)[[0, -1]]
    start = max(first - margin, 0) // _BLOCK * _BLOCK
    stop = -(-min(last + margin + 1, len(needed)) // _BLOCK) * _BLOCK
    while stop - start < least:
        if start > 0 and (first - start <= stop - last or stop >= len(needed)):
            start -= _BLOCK
        else:
            stop += _BLOCK
    return range(start, stop)


def _pixels(needed: Mask, least: int) -> slice:
    span = _span(needed, _CONTEXT_PIXELS, least)
    return slice(span.start, span.stop)
