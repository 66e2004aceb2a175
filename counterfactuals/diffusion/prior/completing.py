"""Sampling the measures and branches that a request leaves free."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from arteries.artery import FRAME_MM, Floats
from arteries.measures import Morphology
from counterfactuals.diffusion.denoiser import Denoiser
from counterfactuals.diffusion.prior.network import WINDOW_FRAMES
from counterfactuals.diffusion.prior.tracks import TRACKS, Outline, outline_of, tracks_of
from counterfactuals.diffusion.sampler import draw_noise, noise_levels, sample
from counterfactuals.edits.deposit import NARROWEST_DEG, THINNEST_MM

_STEPS = 100
_OWN_STREAM = 1
"""Appended to the noise key, so that the prior and the denoiser draw different noise."""
_JITTER_FRAMES = 1
_USUAL_LUMEN_MM2, _LARGEST_TRACK = (1, 11), 8
"""Told of more than it has seen, the network answers with nonsense that grows from step to step."""


def completed(asked: Outline, prior: Denoiser, noise_key: tuple[int, ...]) -> Outline:
    """All that was asked stays as it is."""
    frames = len(asked.morphology.lumen_area_mm2)
    wanted_mm2 = asked.morphology.lumen_area_mm2
    usual = replace(asked.morphology, lumen_area_mm2=wanted_mm2.clip(*_USUAL_LUMEN_MM2))
    tracks = _sampled(tracks_of(replace(asked, morphology=usual)), prior, noise_key)
    drawn = outline_of(ndimage.gaussian_filter1d(tracks, _JITTER_FRAMES)[:, :frames])
    # Round an unusual lumen, the wall is as thick as round the nearest usual one.
    gain_mm = np.nan_to_num(np.sqrt(wanted_mm2 / np.pi) - np.sqrt(usual.lumen_area_mm2 / np.pi))
    vessel_mm2 = np.pi * (np.sqrt(drawn.morphology.vessel_area_mm2 / np.pi) + gain_mm) ** 2
    morphology = _filled(asked.morphology, replace(drawn.morphology, vessel_area_mm2=vessel_mm2))
    if asked.branches is not None:
        return Outline(morphology, asked.branches)
    # A branch that left within a millimetre or two of an end would be cut open along its length.
    inside = (b for b in drawn.branches or () if 2 < b.points_mm[0, 2] < frames * FRAME_MM - 4)
    return Outline(morphology, tuple(inside))


@torch.no_grad()
def _sampled(given: Floats, prior: Denoiser, noise_key: tuple[int, ...]) -> Floats:
    """A long artery is denoised in overlapping windows, whose predictions are blended."""
    device, stride = next(prior.parameters()).device, WINDOW_FRAMES // 2
    frames = max(-(-given.shape[1] // stride) * stride, WINDOW_FRAMES)
    given = np.pad(given, ((0, 0), (0, frames - given.shape[1])), constant_values=np.nan)
    windows = torch.arange(frames, device=device).unfold(0, WINDOW_FRAMES, stride)
    fade = torch.hann_window(WINDOW_FRAMES + 2, periodic=False, device=device)[1:-1, None, None]
    wanted = torch.from_numpy(given).to(device)[:, windows, None, None].transpose(0, 1)
    wanted = wanted.clamp(-_LARGEST_TRACK, _LARGEST_TRACK)

    def denoise(noisy: Tensor, sigma: float) -> Tensor:
        parts = noisy[0, :, windows].transpose(0, 1)
        clean = prior(parts, noisy.new_full((len(parts),), sigma), wanted)
        total, weight = torch.zeros_like(noisy), torch.zeros_like(noisy)
        for window, part in zip(windows, clean, strict=True):
            total[0, :, window] += fade * part
            weight[0, :, window] += fade
        return (total / weight).clamp(-_LARGEST_TRACK, _LARGEST_TRACK)

    noise = draw_noise((*noise_key, _OWN_STREAM), range(frames), _STEPS, (TRACKS, 1, 1))
    return sample(denoise, noise.to(device), noise_levels(_STEPS))[0, ..., 0, 0].cpu().numpy()


def _filled(asked: Morphology, drawn: Morphology) -> Morphology:
    """Where the two disagree on whether there is calcium, the request wins."""
    sizes = np.stack([asked.calcium_arc_deg, asked.calcium_area_mm2, asked.calcium_thickness_mm])
    stated = np.isfinite(sizes).any(axis=0)
    calcified = np.where(stated, (sizes > 0).any(axis=0), drawn.calcium_arc_deg >= NARROWEST_DEG)
    arc_deg = np.clip(drawn.calcium_arc_deg, NARROWEST_DEG, 360) * calcified
    other_deg = np.minimum(
        drawn.calcium_other_arc_deg, 360 - np.fmax(asked.calcium_arc_deg, arc_deg)
    )
    thickness_mm = np.maximum(drawn.calcium_thickness_mm, THINNEST_MM) * calcified
    # Arc, thickness and area bind each other, so one of them is left to follow from the others.
    suggested = replace(
        Morphology.free(len(calcified)),
        lumen_area_mm2=drawn.lumen_area_mm2,
        vessel_area_mm2=drawn.vessel_area_mm2,
        lumen_centre_mm=drawn.lumen_centre_mm,
        calcium_area_mm2=np.where(calcified, np.nan, 0),
        calcium_arc_deg=arc_deg,
        calcium_other_arc_deg=other_deg * (calcified & (other_deg >= NARROWEST_DEG)),
        calcium_thickness_mm=np.where(asked.calcium_area_mm2 > 0, np.nan, thickness_mm),
        calcium_direction_deg=np.where(calcified, drawn.calcium_direction_deg, np.nan),
        calcium_depth_mm=np.where(calcified, drawn.calcium_depth_mm, np.nan),
    )
    return Morphology(
        **{
            name: np.where(np.isnan(values), getattr(suggested, name), values)
            for name, values in asked.arrays().items()
        }
    )
