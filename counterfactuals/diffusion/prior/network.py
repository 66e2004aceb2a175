"""The prior's denoising network. Its tensors are (batch, track, frame, 1, 1)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from counterfactuals.diffusion.autoencoder import CELL
from counterfactuals.diffusion.prior.tracks import TRACKS
from counterfactuals.diffusion.unet import SIGMA_FEATURES, sigma_features

WINDOW_FRAMES = 128
_WIDTH = 96
_DILATIONS = (1, 2, 4, 1, 2)


class _Block(nn.Module):
    """The mean over the window lets every frame know the artery's size and its disease."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.first, self.second = _along(_WIDTH, _WIDTH, dilation), _along(_WIDTH, _WIDTH, 1)
        self.film = nn.Linear(2 * _WIDTH, 2 * _WIDTH)
        nn.init.zeros_(self.second.weight)

    def forward(self, features: Tensor, level: Tensor) -> Tensor:
        active = silu(features)
        context = torch.cat([level, active.mean(dim=(2, 3, 4))], dim=1)
        scale, shift = self.film(context)[..., None, None, None].chunk(2, dim=1)
        return features + self.second(silu(self.first(active) * (1 + scale) + shift))


class PriorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(SIGMA_FEATURES, _WIDTH), nn.SiLU())
        self.read = nn.Conv3d(3 * TRACKS, _WIDTH, (1, 1, CELL), stride=(1, 1, CELL))
        self.place = nn.Parameter(torch.zeros(1, _WIDTH, 1, 1, WINDOW_FRAMES // CELL))
        self.blocks = nn.ModuleList(map(_Block, _DILATIONS))
        self.write = _along(_WIDTH, CELL * TRACKS, 1)
        self.keep = nn.Linear(_WIDTH, 2 * TRACKS)
        nn.init.zeros_(self.write.weight)

    def forward(self, tracks: Tensor, log_sigma: Tensor, given: Tensor) -> Tensor:
        level, known = self.embed(sigma_features(log_sigma)), given.nan_to_num()
        inputs = torch.cat([tracks, known, given.isfinite()], dim=1)
        features = self.read(inputs.transpose(2, 4)) + self.place  # four times as fast on that axis
        for block in self.blocks:
            features = block(features, level)
        cells = (
            self.write(silu(features)).transpose(2, 4).unflatten(1, (TRACKS, CELL)).transpose(2, 3)
        )
        # Passing the inputs on spares the narrow layers from carrying every frame's noise.
        of_noisy, of_known = self.keep(level)[..., None, None, None].chunk(2, dim=1)
        return cells.flatten(2, 3) + of_noisy * tracks + of_known * known


def _along(inputs: int, outputs: int, dilation: int) -> nn.Conv3d:
    return nn.Conv3d(
        inputs, outputs, (1, 1, 3), padding=(0, 0, dilation), dilation=(1, 1, dilation)
    )
