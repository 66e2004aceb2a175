"""An edit's mask, label by label: what each voxel is allowed to become.

Isolation follows from it. The denoiser is told it, and decoding picks among the allowed labels
only, so a voxel with one allowed label keeps that label whatever the network says.
"""

from dataclasses import dataclass

import numpy as np

from arteries.artery import WALL, Labels, Mask

ANY_LABEL = 0b1111
_NEAREST = np.array(
    [
        next((each for each in (label, WALL, *range(4)) if bits >> each & 1), label)
        for bits in range(ANY_LABEL + 1)
        for label in range(4)
    ],
    np.uint8,
)


@dataclass(frozen=True, eq=False)
class Allowed:
    bits: Labels
    """Bit k is set where label k is allowed."""

    @classmethod
    def only(cls, labels: Labels) -> Allowed:
        return cls(np.uint8(1) << labels)

    @classmethod
    def anything(cls, shape: tuple[int, ...]) -> Allowed:
        return cls(np.full(shape, ANY_LABEL, np.uint8))

    def may_be(self, label: int) -> Mask:
        return self.bits & (1 << label) > 0

    def must_be(self, label: int) -> Mask:
        return self.bits == 1 << label

    def nearest(self, labels: Labels) -> Labels:
        """A label that is ruled out becomes wall if it may, since only wall can border on all."""
        return _NEAREST[self.bits << 2 | labels]

    def permitting(self, label: int, where: Mask) -> Allowed:
        return Allowed(self.bits | where * np.uint8(1 << label))

    def forbidding(self, label: int, where: Mask, instead: int) -> Allowed:
        """Wherever the label was allowed, allow another in its place."""
        swapped = self.permitting(instead, where & self.may_be(label))
        return Allowed(swapped.bits & ~(where * np.uint8(1 << label)))
