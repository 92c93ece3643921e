"""Which rows to label next: one by one, the row whose label would most reduce the variance of all scores.

The variance is that of the model's additive part, which does not depend on what the labels turn out to be.
"""

from dataclasses import replace
from numbers import Integral

import numpy as np
from scipy.special import softmax

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer import constants
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior, PooledEffects
from tabchameleon.transfer.gaussian_process.features import Design
from tabchameleon.transfer.gaussian_process.inputs import additive_arrays
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.quality.labelled import are_labelled, labelled_rows
from tabchameleon.transfer.summary import Summary

MAX_CANDIDATES = 5000
"""Of more rows, a random sample is considered."""
MAX_SUGGESTED = 1000
NOISE = 0.5
"""The share of a numeric target's variance that the columns are taken to leave."""
LOGITS = 2.2
"""For each standard deviation of the latent target."""
INTERCEPT_VARIANCE = 0.8
UNLIKE_SOURCES = 0.15
"""The share of the coefficients' variance that no source can remove."""


def check_count(n: object) -> None:
    if not isinstance(n, Integral) or not 0 < int(n) <= MAX_SUGGESTED:
        raise InputError(f"From 1 to {MAX_SUGGESTED:,} rows can be suggested, but n is {quoted(n)}.")


def suggest(fitted: Fitted, table: RawTable, n: int, estimator: str) -> Array:
    """Positions in `table`, the most useful first."""
    check_count(n)
    if fitted.format == 1:
        raise InputError("A model of format 1 cannot suggest rows. Adapt the prior again.")
    blocks, rng = fitted.scorer.encoded(table, estimator), np.random.default_rng(0)
    values, positions = np.vstack(list(blocks)), rng.permutation(table.rows)
    repeats = are_labelled(fitted, values)
    positions = positions[np.argsort(repeats[positions], kind="stable")[:MAX_CANDIDATES]]
    if not fitted.columns or not table.rows:  # nothing tells one row from another
        return positions[:n]
    values, labelled = values[positions], labelled_rows(fitted)
    features, covariance, precisions = _linear_model(
        fitted, values, labelled, constants.of(fitted.settings).model
    )
    return np.asarray(
        positions[_greedy(features, covariance, precisions, repeats[positions], min(n, len(values)))]
    )


def _linear_model(
    fitted: Fitted, values: Array, labelled: Array, p: Parameters
) -> tuple[Array, Array, Array]:
    """The candidates' features, the coefficients' covariance so far, and the precision of each label."""
    findings, width = fitted.findings, len(fitted.columns)
    pairings = [findings.pairings[position] for position in fitted.scorer.encoder.used]
    support = findings.gain.used * np.array([row.confidence * len(row.sources) for row in pairings])
    design = Design.of(fitted.columns, support)
    s = design.covariance(values, np.eye(width))
    # The variance depends on how much is carried to each feature, and hardly on what.
    arrays = additive_arrays(design, s, Summary(fitted.columns, np.zeros(0), 0, 0), [], 1)
    pooled = PooledEffects(np.zeros((len(s), 1)), support[design.columns])
    prior = CoefficientPrior.of_pooled(replace(arrays, strength=float(p.usual_strength)), pooled, p)

    rows = np.vstack([values, labelled])
    scores = fitted.scorer.model.scores(rows)
    if findings.task == "classification":
        likeliest = softmax(scores, axis=1).max(axis=1)
        doubts = (likeliest * (1 - likeliest)).clip(1e-6)
        # Halfway to their mean: the model that says where the border lies has had few labels, or none.
        precisions = LOGITS**2 * np.sqrt(doubts * doubts.mean())
        latent = (scores[:, -1] - scores[:, 0]) / LOGITS * (scores.shape[1] == 2)
    else:
        precisions, latent = np.full(len(rows), 1 / NOISE), scores[:, 0]
    # Two more things are unknown: the intercept, and the strength of all effects together.
    features = np.column_stack([design.matrix(rows), np.ones(len(rows)), latent - latent.mean()])
    more = [INTERCEPT_VARIANCE, p.strength_variance]
    covariance = np.diag(np.append(np.zeros(len(s)), more))
    covariance[:-2, :-2] = prior.narrow + UNLIKE_SOURCES * prior.wide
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
