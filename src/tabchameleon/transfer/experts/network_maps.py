"""The column maps that a source's network is fed: the joint matcher's, checked by the learned one."""

from dataclasses import replace
from functools import cache

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.alignment import SourceMatch
from tabchameleon.transfer.matching.conversions import carry
from tabchameleon.transfer.matching.joint.candidates import Candidate, Kind
from tabchameleon.transfer.matching.joint.particles import thin
from tabchameleon.transfer.matching.names import texts_of
from tabchameleon.transfer.settings import NetworkTraining

MAX_CANDIDATES = 200
"""Maps x columns, which the time to predict a row follows. A wide table gets fewer maps, but at least 3."""
LEAST_MAP = 0.01
"""Relative to the likeliest."""


def network_maps(
    source: SourceMatch, pool: Array, settings: NetworkTraining, rng: np.random.Generator
) -> tuple[list[list[Candidate]], Array]:
    """Maps from the site's columns to the network's, and their probabilities. `pool` is all rows."""
    joint, network = source.comparison.joint, source.comparison.source.network
    theirs = source.comparison.source.summary
    assert joint
    assert network
    posterior, learned = joint.posterior, source.probabilities[:, network.columns]
    likely = np.flatnonzero(posterior.probabilities > LEAST_MAP * posterior.probabilities.max())
    size = min(settings.maps, max(3, MAX_CANDIDATES // len(joint.columns)))
    kept, probabilities = thin(posterior.probabilities[likely], size, rng)
    # Without a name the learned matcher knows little that the joint one does not.
    named = np.array([bool(texts) for texts in texts_of(source.comparison.ours)]) & any(texts_of(theirs))
    believed = ~named[joint.columns, None] | (
        learned[joint.columns] >= settings.least_belief * posterior.marginals()
    )
    best = learned.argmax(axis=1)
    learned = learned * named[:, None]
    sure = [
        (j, k) for j, k in enumerate(best.tolist()) if learned[j, k] > 0.5 and learned[:, k].argmax() == j
    ]
    missed = cache(lambda j, k: _by_summaries(source, j, k, int(network.columns[k])))
    completed = cache(lambda candidate: _with_unseen_words(source, candidate, pool, network.columns))
    maps = []
    for picks in posterior.maps[likely[kept]].tolist():
        sampled = (posterior.candidates[j].one(j, pick) for j, pick in enumerate(picks) if pick >= 0)
        own = [
            replace(c, column=int(joint.columns[c.column])) for c in sampled if believed[c.column, c.source]
        ]
        columns, sources = {c.column for c in own}, {c.source for c in own}
        added = (missed(j, k) for j, k in sure if j not in columns and k not in sources)
        maps.append([*map(completed, own), *filter(None, added)])
    return maps, probabilities


def _with_unseen_words(source: SourceMatch, candidate: Candidate, pool: Array, columns: Array) -> Candidate:
    """The joint matcher pairs the words that it meets. A revived column also has words that no row has."""
    ours = source.comparison.ours.columns[candidate.column]
    if candidate.kind != Kind.AS_IS or not ours.column.worded:
        return candidate
    theirs = source.comparison.source.summary.columns[columns[candidate.source]].column
    table = dict(zip(candidate.keys, candidate.values, strict=True))
    for key in np.setdiff1d(ours.values, pool[:, candidate.column]).tolist():
        table[key] = float(theirs.encode(np.array([ours.word(key)], object))[0][0])
    keys = tuple(sorted(key for key, value in table.items() if not np.isnan(value)))
    return replace(candidate, keys=keys, values=tuple(table[key] for key in keys))


def _by_summaries(source: SourceMatch, j: int, k: int, own_k: int) -> Candidate | None:
    """For a match that the joint matcher has missed, since the two columns are distributed differently."""
    comparison = source.comparison
    ours, theirs = comparison.ours.columns[j], comparison.source.summary.columns[own_k]
    carried = carry(ours, theirs, comparison.conversion(j, own_k))
    if carried is None or not carried.any():
        return None
    if ours.discrete:
        known = carried.any(axis=1)
        values = theirs.values[carried.argmax(axis=1)] if theirs.discrete else carried @ theirs.values
        return Candidate(
            j, k, Kind.RECODED, keys=tuple(ours.values[known].tolist()), values=tuple(values[known].tolist())
        )
    if theirs.column.levels or not ours.quantiles.std():
        return None
    scale = float(theirs.quantiles.std() / ours.quantiles.std())
    return Candidate(
        j, k, Kind.RESCALED, scale, float(theirs.quantiles.mean() - scale * ours.quantiles.mean())
    )
