"""Evidence that needs a first guess at the map: correlations with other columns, and with the labels."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.summary import Summary

ANCHORS = 32
"""The surest matches, with which correlations are compared."""
SITE_VARIANCE = 0.02
"""Of a correlation, between two sites that have the same column."""
COLUMN_VARIANCE = 0.06
"""Of a correlation, between unrelated columns."""


def correlation_evidence(ours: Summary, theirs: Summary, pairs: Pairs, probabilities: Array) -> Features:
    """Whether two columns go with the matched columns in the same way."""
    anchors = np.argsort(-probabilities, kind="stable")[:ANCHORS]
    j, k = pairs.ours[anchors], pairs.theirs[anchors]
    # A column is no witness for itself.
    weights = probabilities[anchors] * (pairs.ours[:, None] != j) * (pairs.theirs[:, None] != k)
    # Sizes only: which of a flag's two values is the higher may differ.
    a, b = np.abs(ours.correlations[:, j])[pairs.ours], np.abs(theirs.correlations[:, k])[pairs.theirs]
    factors = _log_bayes_factor(a, b, 1 / ours.rows + 1 / theirs.rows)
    # The anchors repeat one another, so their evidence grows as its square root.
    evidence = (weights * factors).sum(axis=1) / np.sqrt(1 + weights.sum(axis=1))
    evidence *= _has_scores(ours)[pairs.ours] & _has_scores(theirs)[pairs.theirs]
    return _for_and_against("correlations", evidence)


def label_evidence(ours: Summary, theirs: Summary, pairs: Pairs, classes: Array | None) -> Features:
    """Whether two columns go with the target in the same way. `classes` pairs our outputs with theirs."""
    evidence = np.zeros(len(pairs))
    if classes is not None and ours.labelled and (paired := np.flatnonzero(classes >= 0)).size:
        a = np.array([column.slopes for column in ours.columns])[:, paired]
        b = np.array([column.slopes for column in theirs.columns])[:, classes[paired]]
        # A class's latent target has a variance of about 1.6 when there are two, and more when it is rare.
        noise = 0.8 * max(len(classes), 1.25) * (1 / ours.labelled + 1 / theirs.labelled)
        factors = _log_bayes_factor(a[pairs.ours], b[pairs.theirs], noise)
        ordered = [np.array([c.positions is not None for c in s.columns]) for s in (ours, theirs)]
        evidence = factors.sum(axis=1) / np.sqrt(2 * len(paired))
        evidence *= ordered[0][pairs.ours] & ordered[1][pairs.theirs]
    return _for_and_against("labels", evidence)


def _log_bayes_factor(ours: Array, theirs: Array, noise: float) -> Array:
    """Of `ours` lying around `theirs`, against its lying around 0 as any column's might."""
    same, other = SITE_VARIANCE + noise, COLUMN_VARIANCE + noise
    return np.asarray((ours**2 / other - (ours - theirs) ** 2 / same - np.log(same / other)) / 2)


def _has_scores(summary: Summary) -> Array:
    return np.array([column.scores.any() for column in summary.columns])


def _for_and_against(kind: str, evidence: Array) -> Features:
    tamed = np.arcsinh(evidence.astype(np.float64))
    return {f"{kind}.for": tamed.clip(min=0), f"{kind}.against": tamed.clip(max=0)}
