"""Carrying out a plan: sample, repair, judge, and try again while it misses."""

from dataclasses import dataclass

import torch

from arteries.artery import Artery
from arteries.errors import CfstudyError
from arteries.measures import Morphology, measure
from arteries.topology import repair_edit
from counterfactuals.diffusion.guidance import RULES
from counterfactuals.diffusion.models import load_models
from counterfactuals.diffusion.sampler import noise_levels, sample
from counterfactuals.diffusion.scene import Scene
from counterfactuals.diffusion.steering import Offsets, accumulated, correction, shifted
from counterfactuals.edits.plan import EditPlan
from counterfactuals.judging import Verdict, judge, structural_faults
from counterfactuals.settings import GenerationSettings

_RETRY_GAIN = 0.7
_FAILED = 100.0


@dataclass(frozen=True, eq=False)
class Attempt:
    sampled: Artery
    """The network's output within the mask, before repair."""
    artery: Artery
    achieved: Morphology
    verdict: Verdict


@torch.no_grad()
def generate(
    plan: EditPlan,
    settings: GenerationSettings,
    noise_key: tuple[int, ...],
    guide: EditPlan | None = None,
) -> Attempt:
    """The first attempt that is on target, or else the closest. All start from the same noise.

    A `guide` asks for more than the plan does. Sampling follows it, but only the plan is judged.
    """
    rule = RULES[settings.guidance]
    weight = rule.weight if settings.weight is None else settings.weight
    sigmas = noise_levels(settings.steps or rule.steps, *rule.sigmas)
    scene = Scene.around(guide or plan, load_models(settings.weights, settings.device))
    noise, target = scene.noise(noise_key, len(sigmas)), scene.request.morphology
    offsets: Offsets = {}
    best = None
    for _ in range(settings.retries + 1):
        request = scene.request.asking(shifted(target, offsets))
        latents = sample(rule.wrap(scene, request, weight), noise, sigmas)
        attempt = finish(plan, scene.pasted(latents, plan.base.labels))
        if best is None or attempt.verdict.error < best.verdict.error:
            best = attempt
        if not attempt.verdict.misses:
            break
        missing = correction(target, attempt.achieved.at(scene.frames), scene.steered)
        offsets = accumulated(offsets, missing, _RETRY_GAIN)
    assert best is not None
    return best


def finish(plan: EditPlan, sampled: Artery) -> Attempt:
    try:
        artery = repair_edit(sampled, plan.base, plan.mask)
    except CfstudyError as error:
        return Attempt(sampled, sampled, measure(sampled), Verdict((str(error),), 2 * _FAILED))
    achieved = measure(artery)
    verdict = judge(plan, achieved)
    if faults := structural_faults(plan, artery):
        verdict = Verdict((*faults, *verdict.misses), verdict.error + _FAILED)
    return Attempt(sampled, artery, achieved, verdict)
