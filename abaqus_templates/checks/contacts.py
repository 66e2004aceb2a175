"""Contact pairs that vanish between steps, and surfaces that overlap when their contact starts."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np
from scipy.spatial.distance import cdist

from abaqus_templates.checks.report import Finding, doubt, error
from abaqus_templates.checks.surfaces import triangles
from abaqus_templates.data_lines import ENDED_CONTACT
from abaqus_templates.parsing.deck import Deck, DeckStep, Pair
from abaqus_templates.parsing.model_steps import read_motion
from arteries.artery import Floats
from meshing.crossing import first_crossing
from meshing.faces import connected_groups
from stenting.elements import QUADRATIC_TET, Indices
from stenting.inp.cards import DeckError, as_name

_SAMPLED_NODES = 4


def check_lost_pairs(deck: Deck, ours: bool) -> Iterator[Finding]:
    """A pair may end by an exclusion, or by the comment that cfstudy's decks use."""
    for before, step in pairwise(deck.steps):
        comments = [text for card in step.cards for text in card.comments]
        ended = {as_name(text.removeprefix(ENDED_CONTACT)) for text in comments}
        for first, second in before.pairs:
            kept = {(first, second), (second, first), ("", "")} & (
                step.pairs.keys() | step.excluded
            )
            if not kept and f"{first},{second}" not in ended:
                message = (
                    f"the contact of {first or 'everything'} with {second or 'itself'} is lost here"
                )
                yield doubt(step.find("CONTACT")[0].place, message, ours)
    for step in deck.steps if ours else ():
        for pair, place in step.pairs.items():
            if not {pair, pair[::-1], ("", "")} & step.interactions.keys():
                yield error(
                    place, "no contact property is assigned to this pair, so it has no friction"
                )


def check_overlaps(deck: Deck, ours: bool) -> Iterator[Finding]:
    if not any(step.pairs for step in deck.steps):
        return
    scene, before = _Scene(deck), DeckStep(deck.cards[0])
    for step in deck.steps:
        for pair, place in step.pairs.items():
            if not all(pair):
                yield Finding(
                    place, "unchecked", "overlaps are checked between named surfaces only"
                )
            elif not {pair, pair[::-1]} & before.pairs.keys():
                point = scene.overlap(pair, before)
                if point is not None:
                    where = ", ".join(f"{value:.2f}" for value in point)
                    yield error(
                        place,
                        f"{pair[0]} and {pair[1]} overlap when contact starts, near ({where})",
                    )
        scene.advance(step)
        before = step


class _Scene:
    """Where bodies are between steps, as far as that can be told without solving.

    A body's place is known until something acts on it, and for as long as all its nodes are driven.
    A body that a driven tube confines is judged by that tube.
    """

    def __init__(self, deck: Deck) -> None:
        self.deck, self.points = deck, deck.mesh.points.copy()
        self.faces = {name: triangles(deck, each) for name, each in deck.surfaces.items() if each}
        self.body_of = _bodies(deck)
        self.lost = np.zeros(self.body_of.max() + 1, bool)
        self.tubes = {
            name
            for name, surface in deck.surfaces.items()
            if surface
            and all(b.element_type == "SFM3D4R" for b in deck.blocks_of(surface.elements))
        }

    def overlap(self, pair: Pair, before: DeckStep) -> Floats | None:
        first, second = (self._stand_in(name, before) for name in pair)
        if first is None or second is None:
            return None
        if first == second:
            alone = pair == (first, first)
            return first_crossing(self.points, self.faces[first]) if alone else None
        point = first_crossing(self.points, self.faces[first], self.faces[second])
        for inner, outer in ((first, second), (second, first)):
            point = self._buried(inner, outer) if point is None else point
        return point

    def advance(self, step: DeckStep) -> None:
        prescribed = np.zeros((len(self.points), 3), bool)
        acted_on = np.zeros_like(self.lost)
        for card, group in groupby(step.constraints, key=lambda line: line.card):
            lines = list(group)
            for line in lines:
                prescribed[line.nodes, line.freedoms[0] - 1 : line.freedoms[-1]] = True
            if any(line.value for line in lines):
                bodies = self.body_of[np.concatenate([line.nodes for line in lines])]
                acted_on[bodies] = True
                try:
                    motion = read_motion(self.deck, step, card, lines)
                except DeckError:
                    self.lost[bodies] = True
                    continue
                travel_s = motion.amplitude.integral(step.duration)
                self.points[motion.nodes] += motion.velocity_mm_s * travel_s
        touched = [name for pair in step.pairs for name in pair] + [p.target for p in step.loads]
        for name in touched:
            acted_on[self.body_of[self.faces[name]] if name in self.faces else slice(None)] = True
        free = np.bincount(self.body_of, ~prescribed.all(axis=1)) > 0
        self.lost |= acted_on & free

    def _stand_in(self, name: str, before: DeckStep) -> str | None:
        partners = [b if a == name else a for a, b in before.pairs if name in (a, b)]
        for candidate in (name, *(each for each in partners if each in self.tubes)):
            if candidate in self.faces and not self.lost[self.body_of[self.faces[candidate]]].any():
                return candidate
        return None

    def _buried(self, inner: str, outer: str) -> Floats | None:
        """A surface that crosses no face of a solid can still lie wholly inside it."""
        body, nodes = self.body_of[self.faces[outer][0, 0]], self.faces[inner].ravel()
        samples = nodes[:: len(nodes) // _SAMPLED_NODES + 1]
        points = self.points[samples[self.body_of[samples] != body]]
        members = np.flatnonzero(self.body_of == body)
        if len(members) < 4:
            return None
        near = np.zeros(len(self.points), bool)
        near[members[cdist(points, self.points[members]).argpartition(3)[:, :4]]] = True
        for block in self.deck.mesh.blocks:
            if block.shape and block.shape.is_solid:
                elements = np.flatnonzero(near[block.nodes]) // block.shape.node_count
                corners = self.points[block.nodes[elements][:, block.shape.faces]]
                for point in points:
                    a, b, c = (corners[:, :, k] - point for k in range(3))
                    depth = np.einsum("efi,efi->ef", np.cross(b - a, c - a), a)
                    if (depth.min(axis=1) > 0.01 * depth.mean(axis=1)).any():
                        return point
        return None


def _bodies(deck: Deck) -> Indices:
    """For each node, the number of the connected body that it belongs to."""
    corners = [b.nodes[:, :4] if b.shape is QUADRATIC_TET else b.nodes for b in deck.mesh.blocks]
    firsts = [np.repeat(nodes[:, 0], nodes.shape[1] - 1) for nodes in corners]
    others = [nodes[:, 1:].ravel() for nodes in corners]
    for _, node, elements in deck.rigid_bodies:
        for block in deck.blocks_of(elements):
            others.append(block.nodes[elements[block.holds(elements)] - block.numbers.start, 0])
            firsts.append(np.full(len(others[-1]), node))
    edges = np.column_stack([np.concatenate(firsts), np.concatenate(others)])
    bodies = connected_groups(edges, deck.mesh.nodes.count)
    for block in deck.mesh.blocks:
        bodies[block.nodes] = bodies[block.nodes[:, :1]]
    return bodies
