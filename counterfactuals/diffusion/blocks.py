"""The building block of the compact networks.

It has no normalisation, so that an output depends on nearby inputs alone and a network trained on
crops works on any length and width.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu


class _Convolution(nn.Conv3d):
    """Left to choose, torch gives a single small volume routines that are several times slower."""

    def forward(self, input: Tensor) -> Tensor:
        plain = input.is_cpu and not torch.is_autocast_enabled("cpu")
        if plain and self.kernel_size[0] == 1:
            return linear(input.movedim(1, -1), self.weight.flatten(1), self.bias).movedim(-1, 1)
        if plain and torch.backends.mkldnn.is_available():
            return torch.mkldnn_convolution(
                input, self.weight, self.bias, (1, 1, 1), self.stride, self.dilation, groups=1
            )
        return super().forward(input)


def convolution(inputs: int, outputs: int, size: Literal[1, 3] = 3, stride: int = 1) -> nn.Conv3d:
    return _Convolution(inputs, outputs, size, stride, padding=size // 2)


class Residual(nn.Module):
    """Two convolutions on a skip connection, scaled and shifted per frame by an embedding."""

    def __init__(self, channels: int, embedding_channels: int = 0) -> None:
        super().__init__()
        self.first, self.second = convolution(channels, channels), convolution(channels, channels)
        nn.init.zeros_(self.second.weight)
        self.film = nn.Conv1d(embedding_channels, 2 * channels, 1) if embedding_channels else None

    def forward(self, features: Tensor, embedding: Tensor | None = None) -> Tensor:
        hidden = self.first(silu(features))
        if self.film is not None:
            scale, shift = self.film(embedding)[..., None, None].chunk(2, dim=1)
            hidden = hidden * (1 + scale) + shift
        return features + self.second(silu(hidden))
