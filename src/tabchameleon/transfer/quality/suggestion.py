"""Which rows to label next: one by one, the row whose label would most reduce the variance of all scores.

The variance is that of the effects expert, which does not depend on what the labels turn out to be.
"""

from numbers import Integral

import numpy as np
from scipy.special import softmax

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.experts.effects import Belief, Tally
from tabchameleon.transfer.features import Design
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.quality.labelled import labelled_rows, occur_in
from tabchameleon.transfer.settings import EffectSettings
from tabchameleon.transfer.summary import Summary

MAX_CANDIDATES = 5000
"""Of more rows, a random sample is considered."""
MAX_SUGGESTED = 1000
NOISE = 0.5
"""The share of a numeric target's variance that the columns are taken to leave."""


def check_count(n: object) -> None:
    if not isinstance(n, Integral) or not 0 < int(n) <= MAX_SUGGESTED:
        raise InputError(f"From 1 to {MAX_SUGGESTED:,} rows can be suggested, but n is {quoted(n)}.")


def suggest(fitted: Fitted, table: RawTable, n: int, estimator: str) -> Array:
    """Positions in `table`, the most useful first."""
    check_count(n)
    if fitted.format == 1:
        raise InputError("A model of format 1 cannot suggest rows. Adapt the prior again.")
    blocks, rng = fitted.scorer.encoded(table, estimator), np.random.default_rng(0)
    values, positions = np.vstack(list(blocks)), rng.permutation(table.rows)[:MAX_CANDIDATES]
    if not fitted.columns or not table.rows:  # nothing tells one row from another
        return positions[:n]
    values, labelled = values[positions], labelled_rows(fitted)
    features, covariance, precisions = _linear_model(fitted, values, labelled, fitted.settings.effects)
    repeats = occur_in(values, labelled)
    return np.asarray(positions[_greedy(features, covariance, precisions, repeats, min(n, len(values)))])


def _linear_model(
    fitted: Fitted, values: Array, labelled: Array, settings: EffectSettings
) -> tuple[Array, Array, Array]:
    """The candidates' features, the coefficients' covariance so far, and the precision of each label."""
    findings, width = fitted.findings, len(fitted.columns)
    pairings = [findings.pairings[position] for position in fitted.scorer.encoder.used]
    support = findings.gain.used * np.array([p.confidence * len(p.sources) for p in pairings])
    design = Design.of(Summary(fitted.columns, np.zeros(0), 0, 0), support, settings)
    s = design.covariance(values, np.eye(width), settings.borrowed_rows)
    weights = np.concatenate([np.full(len(block.shares), support[block.column]) for block in design.blocks])
    belief = Belief.of(design, s, Tally(np.zeros((design.size, 1)), weights), settings)

    rows = np.vstack([values, labelled])
    scores = fitted.scorer.model.scores(rows)
    if findings.task == "classification":
        likeliest = softmax(scores, axis=1).max(axis=1)
        doubts = (likeliest * (1 - likeliest)).clip(1e-6)
        # Halfway to their mean: the model that says where the border lies has had few labels, or none.
        precisions = settings.logit_scale**2 * np.sqrt(doubts * doubts.mean())
        latent = (scores[:, -1] - scores[:, 0]) / settings.logit_scale * (scores.shape[1] == 2)
    else:
        precisions, latent = np.full(len(rows), 1 / NOISE), scores[:, 0]
    # Two more things are unknown: the intercept, and the strength of all effects together.
    features = np.column_stack([design.matrix(rows), np.ones(len(rows)), latent - latent.mean()])
    more = [settings.intercept_variance / settings.logit_scale**2, settings.strength_variance]
    covariance = np.diag(np.append(np.zeros(design.size), more))
    covariance[:-2, :-2] = belief.covariance
    known = features[len(values) :]
    information = (known.T * precisions[len(values) :]) @ known
    covariance = np.linalg.solve(np.eye(len(covariance)) + covariance @ information, covariance)
    return features[: len(values)], covariance, precisions[: len(values)]


def _greedy(features: Array, covariance: Array, precisions: Array, repeats: Array, n: int) -> list[int]:
    """Rows that repeat a labelled one come last. Each step is an update of rank one."""
    root = np.transpose(np.linalg.qr(features * np.sqrt(precisions)[:, None], mode="r"))
    leverage = features @ covariance
    variances = (leverage * features).sum(axis=1)
    reach = leverage @ root  # a row's squared norm is its squared covariance with all rows, weighted
    chosen: list[int] = []
    for _ in range(n):
        totals = variances + 1 / precisions
        gains = np.einsum("ij,ij->i", reach, reach) / totals
        gains[repeats] -= gains.max() + 1
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        direction = covariance @ features[best] / np.sqrt(totals[best])
        along = features @ direction
        covariance = covariance - np.outer(direction, direction)
        variances -= along**2
        reach -= np.outer(along, direction @ root)
    return chosen
