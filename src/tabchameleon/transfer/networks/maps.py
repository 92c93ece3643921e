"""The column maps that a source's network is fed: the joint matcher's, checked by the learned one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.networks.evidence import JointMatch
from tabchameleon.transfer.networks.joint.candidates import Candidate, Kind
from tabchameleon.transfer.networks.joint.particles import thin
from tabchameleon.transfer.settings import NetworkTraining
from tabchameleon.transfer.summary import Summary

MAX_CANDIDATES = 200
"""Maps x columns, which the time to predict a row follows. A wide table gets fewer maps, but at least 3."""
LEAST_MAP = 0.01
"""Relative to the likeliest."""


@dataclass(frozen=True)
class NetworkSource:
    """A source that has a network, and what both matchers make of it."""

    new: Summary
    source: Summary
    joint: JointMatch
    learned: Array  # [the site's columns, the source's]: the learned matcher's probabilities
    named: Array  # bool [the site's columns]: without names the learned matcher adds little to the joint one
    carry: Callable[[int, int], Array | None]  # of a pair: which source bins stand for each of the site's
    classes: Array  # the source's output for each of the site's, or -1

    @cached_property
    def shared_columns(self) -> float:
        return self.joint.shared_columns(self.learned)

    def maps(
        self, pool: Array, settings: NetworkTraining, rng: np.random.Generator
    ) -> tuple[list[list[Candidate]], Array]:
        """Maps from the site's columns to the network's, and their probabilities. `pool` is all rows.

        A sampled map loses the named matches that the learned matcher rejects, and gains those it is sure of.
        """
        columns, posterior = self.joint.columns, self.joint.posterior
        likely = np.flatnonzero(posterior.probabilities > LEAST_MAP * posterior.probabilities.max())
        size = min(settings.maps, max(3, MAX_CANDIDATES // len(columns)))
        kept, probabilities = thin(posterior.probabilities[likely], size, rng)
        learned = self.learned[:, self.joint.network.columns]
        rejected = self.named[columns, None] & (
            learned[columns] < settings.least_belief * posterior.marginals()
        )
        sure = _mutual_best(learned * self.named[:, None])
        missed = cache(self._by_summaries)
        completed = cache(lambda candidate: self._with_unseen_words(candidate, pool))
        maps = []
        for picks in posterior.maps[likely[kept]].tolist():
            sampled = (posterior.candidates[j].one(j, pick) for j, pick in enumerate(picks) if pick >= 0)
            own = [
                replace(c, column=int(columns[c.column])) for c in sampled if not rejected[c.column, c.source]
            ]
            taken, fed = {c.column for c in own}, {c.source for c in own}
            added = (missed(j, k) for j, k in sure if j not in taken and k not in fed)
            maps.append([*map(completed, own), *filter(None, added)])
        return maps, probabilities

    def _with_unseen_words(self, candidate: Candidate, pool: Array) -> Candidate:
        """The joint matcher pairs the words that it meets. A column may also have levels that no row has."""
        new = self.new.columns[candidate.column]
        if candidate.kind != Kind.AS_IS or not new.column.worded:
            return candidate
        source = self.source.columns[self.joint.network.columns[candidate.source]].column
        table = dict(zip(candidate.keys, candidate.values, strict=True))
        for key in np.setdiff1d(new.values, pool[:, candidate.column]).tolist():
            table[key] = float(source.encode(np.array([new.word(key)], object))[0][0])
        keys = tuple(sorted(key for key, value in table.items() if not np.isnan(value)))
        return replace(candidate, keys=keys, values=tuple(table[key] for key in keys))

    def _by_summaries(self, j: int, k: int) -> Candidate | None:
        """For a match that the joint matcher missed, as the two columns are distributed differently."""
        own_k = int(self.joint.network.columns[k])
        new, source, carried = self.new.columns[j], self.source.columns[own_k], self.carry(j, own_k)
        if carried is None or not carried.any():
            return None
        if new.discrete:
            known = carried.any(axis=1)
            values = source.values[carried.argmax(axis=1)] if source.discrete else carried @ source.values
            keys = tuple(new.values[known].tolist())
            return Candidate(j, k, Kind.RECODED, keys=keys, values=tuple(values[known].tolist()))
        if source.column.levels or not new.quantiles.std():
            return None
        # By the spreads, and so with a sign: a column that the user has reversed runs the other way.
        direction = -1 if new.scores @ (new.shares * (carried @ source.scores)) < 0 else 1
        scale = direction * float(source.quantiles.std() / new.quantiles.std())
        return Candidate(
            j, k, Kind.RESCALED, scale, float(source.quantiles.mean() - scale * new.quantiles.mean())
        )


def _mutual_best(probabilities: Array) -> list[tuple[int, int]]:
    return [
        (j, k)
        for j, k in enumerate(probabilities.argmax(axis=1).tolist())
        if probabilities[j, k] > 0.5 and probabilities[:, k].argmax() == j
    ]
