"""Label maps to latents and back. One latent cell stands for 4 × 4 × 4 voxels."""

import torch
from torch import Tensor, nn

from arteries.artery import BACKGROUND, CALCIUM, LUMEN
from counterfactuals.diffusion.blocks import Residual, convolution

CELL = 4
CLASSES = 4
_SHARE_GAINS = (4, 4, 8)  # calcium is thin, and is what most edits are about
_LARGEST_DETAIL = 1.5


class Autoencoder(nn.Module):
    """Standardises the latents of an encoder and a decoder, both over (batch, channel, z, y, x).

    From labels, the encoder gives means and log variances, stacked; the decoder gives their logits.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, encoder: nn.Module, decoder: nn.Module, latent_channels: int) -> None:
        super().__init__()
        self.encoder, self.decoder, self.latent_channels = encoder, decoder, latent_channels
        self.register_buffer("mean", torch.zeros(1, latent_channels, 1, 1, 1))
        self.register_buffer("spread", torch.ones(()))

    def posterior(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Unstandardised mean and log variance for a batch of label maps."""
        mean, log_variance = self.encoder(labels).float().chunk(2, dim=1)
        return mean, log_variance.clamp(-10, 6) - 6

    def encode(self, labels: Tensor) -> Tensor:
        return (self.posterior(labels)[0] - self.mean) / self.spread

    def logits(self, latents: Tensor) -> Tensor:
        return self.decoder(latents * self.spread + self.mean)


def one_hot(labels: Tensor) -> Tensor:
    return torch.stack([labels == label for label in range(CLASSES)], dim=1).float()


def most_likely(logits: Tensor) -> Tensor:
    """Labels from logits; several times faster than `argmax` over so short an axis."""
    best = logits[:, 0]
    labels = torch.zeros_like(best, dtype=torch.uint8)
    for label in range(1, CLASSES):
        labels = torch.maximum(labels, (logits[:, label] > best).to(torch.uint8) * label)
        best = torch.maximum(best, logits[:, label])
    return labels


class _CellsToVoxels(nn.Module):
    def forward(self, cells: Tensor) -> Tensor:
        batch, _, depth, height, width = cells.shape
        blocks = cells.unflatten(1, (CLASSES, CELL, CELL, CELL)).permute(0, 1, 5, 2, 6, 3, 7, 4)
        return blocks.reshape(batch, CLASSES, depth * CELL, height * CELL, width * CELL)


def _one_hot_cells(labels: Tensor) -> Tensor:
    """Over (batch, z, y, x, label, voxel of the cell). Bytes are quicker to reorder than floats."""
    batch, depth, height, width = labels.shape
    cells = (depth // CELL, CELL, height // CELL, CELL, width // CELL, CELL)
    blocks = labels.reshape(batch, *cells).permute(0, 1, 3, 5, 2, 4, 6).flatten(4)
    classes = torch.arange(CLASSES, dtype=labels.dtype, device=labels.device)
    return (blocks[..., None, :] == classes[:, None]).view(torch.uint8).float()


class _CompactEncoder(nn.Module):
    """Three latent channels are a cell's shares of lumen, vessel and calcium; the rest are learnt.

    Left to itself, an encoder spends its range on edges and barely tells lumen from background.
    With the shares, a blend of two arteries' latents decodes to a shape between them.
    """

    def __init__(self, channels: int, latent_channels: int) -> None:
        super().__init__()
        self.details = latent_channels - len(_SHARE_GAINS)
        self.learnt = nn.Sequential(
            convolution(CLASSES * CELL**3, 2 * channels, 1),
            nn.SiLU(),
            convolution(2 * channels, channels, 1),
            Residual(channels),
            nn.SiLU(),
            convolution(channels, self.details + latent_channels, 1),
        )

    def forward(self, labels: Tensor) -> Tensor:
        cells = _one_hot_cells(labels)
        shares = cells.mean(dim=-1).movedim(-1, 1)
        learnt = self.learnt(cells.flatten(4).movedim(-1, 1)).float()
        tissues = shares[:, LUMEN], 1 - shares[:, BACKGROUND], shares[:, CALCIUM]
        fixed = [gain * share[:, None] for gain, share in zip(_SHARE_GAINS, tissues, strict=True)]
        details = _LARGEST_DETAIL * (learnt[:, : self.details] / _LARGEST_DETAIL).tanh()
        return torch.cat([*fixed, details, learnt[:, self.details :]], dim=1)


def compact_autoencoder(channels: int = 32, latent_channels: int = 7) -> Autoencoder:
    """Every convolution runs at the latent resolution, which is what makes it fit a CPU."""
    encoder = _CompactEncoder(channels, latent_channels)
    decoder = nn.Sequential(
        convolution(latent_channels, channels),
        Residual(channels),
        Residual(channels),
        convolution(channels, 3 * channels, 1),
        nn.SiLU(),
        convolution(3 * channels, CLASSES * CELL**3, 1),
        _CellsToVoxels(),
    )
    return Autoencoder(encoder, decoder, latent_channels)
