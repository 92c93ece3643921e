"""How much to trust the prior and the labelled rows: a posterior over weights, from held-out predictions."""

import itertools

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.schema import balanced_weights, even_subset

ALONE = np.array([[b] for b in (1.0, 2, 3, 4.5, 7, 10, 15)])
GRID = np.array(list(itertools.product((0.3, 0.6, 1.0), (0, 1.0, 2.5, 5), (0, 2.0))))


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Array = odds / odds.sum(axis=-1, keepdims=True)
    return chances


def weigh(experts: Array, labels: Array, grid: Array) -> tuple[Array, float]:
    rows = even_subset(labels, 2000)
    chances = softmax(np.tensordot(grid, experts[:, rows], 1))[:, np.arange(len(rows)), labels[rows]]
    fit = np.log(chances + 1e-9) @ balanced_weights(labels[rows])
    return softmax(fit) @ grid, float(fit.max() + np.log(np.exp(fit - fit.max()).mean()))
