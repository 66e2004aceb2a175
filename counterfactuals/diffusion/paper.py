"""The paper's networks (its Tables 6 and 7), from MONAI. They need a GPU to be of use."""

import torch
from monai.networks.nets import DiffusionModelUNet
from monai.networks.nets.autoencoderkl import Decoder, Encoder
from torch import Tensor, nn

from counterfactuals.diffusion.autoencoder import CLASSES, Autoencoder, one_hot
from counterfactuals.diffusion.conditions import FIELD_CHANNELS, PROFILE_CHANNELS, Conditions

AUTOENCODER_CHANNELS = (64, 128, 192)
UNET_CHANNELS = (128, 256, 384)
GROUPS = 32
_LATENT_CHANNELS = 3
_BLOCKS = (2, 2, 2)
# MONAI's embedding is made for whole-numbered steps, and log sigma spans only about ten.
_TIMESTEPS_PER_LOG_SIGMA = 25


class _LabelEncoder(Encoder):
    def forward(self, labels: Tensor) -> Tensor:
        return super().forward(one_hot(labels))


def paper_autoencoder() -> Autoencoder:
    shape = {
        "spatial_dims": 3,
        "channels": AUTOENCODER_CHANNELS,
        "num_res_blocks": _BLOCKS,
        "norm_num_groups": GROUPS,
        "norm_eps": 1e-6,
        "attention_levels": (False, False, False),
        "with_nonlocal_attn": False,
    }
    encoder = _LabelEncoder(in_channels=CLASSES, out_channels=2 * _LATENT_CHANNELS, **shape)
    decoder = Decoder(in_channels=_LATENT_CHANNELS, out_channels=CLASSES, **shape)
    return Autoencoder(encoder, decoder, _LATENT_CHANNELS)


class PaperUNet(nn.Module):
    """Every condition is a further input channel. The coarser levels have one-head attention."""

    def __init__(self, latent_channels: int) -> None:
        super().__init__()
        self.unet = DiffusionModelUNet(
            spatial_dims=3,
            in_channels=latent_channels + FIELD_CHANNELS + PROFILE_CHANNELS,
            out_channels=latent_channels,
            num_res_blocks=_BLOCKS,
            channels=UNET_CHANNELS,
            attention_levels=(False, True, True),
            num_head_channels=UNET_CHANNELS,
            norm_num_groups=GROUPS,
            use_flash_attention=True,
        )

    def forward(self, latents: Tensor, log_sigma: Tensor, conditions: Conditions) -> Tensor:
        profiles = conditions.profiles[..., None, None].expand(-1, -1, *latents.shape[2:])
        inputs = torch.cat([latents, conditions.fields, profiles], dim=1)
        return self.unet(inputs, log_sigma * _TIMESTEPS_PER_LOG_SIGMA)
