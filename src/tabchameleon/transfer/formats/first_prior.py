"""A prior of format 1, as one part. Its network is kept, and its effects are read from its histograms."""

from typing import Any

import numpy as np
from scipy.special import ndtri, softmax

from tabchameleon.stored.declared import from_plain
from tabchameleon.stored.v1 import network_inputs
from tabchameleon.tables.columns import FEW_VALUES, Column
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.networks.network import Network
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, Summary
from tabchameleon.transfer.targets import normal_density

ASSUMED_ROWS = 500
"""The format does not say how many rows a prior was learned from, nor how frequent its classes were."""


def read_prior(content: Any) -> Sources:
    stored, layers = content["_sources"], content["_network"]["layers"]
    columns, classes = [Column.from_json(column) for column in stored["columns"]], stored["classes"]
    source = from_plain(Distributions, stored["profile"])
    summaries = [
        _summary(column, tuple(name for name in aliases if name != column.name), source, k)
        for k, (column, aliases) in enumerate(zip(columns, stored["aliases"], strict=True))
    ]
    spread = np.sqrt(source.covariances[-1].diagonal())
    summary = Summary(
        summaries, source.covariances[-1] / np.outer(spread, spread), ASSUMED_ROWS, ASSUMED_ROWS
    )
    everything, informative = np.arange(len(columns)), bool(layers[-1].any())
    network = Network(everything, source, network_inputs(stored), layers)
    shares = np.full(len(classes), 1 / len(classes))
    part = Part(
        "Table 1", summary, classes, shares, informative, network, content["notes"], shares_assumed=True
    )
    return Sources(
        "classification", [part], Links(summary.names, [everything], list(classes), [np.arange(len(classes))])
    )


def _summary(column: Column, aliases: tuple[str, ...], source: Distributions, k: int) -> ColumnSummary:
    size, classes = int(source.sizes[k]), source.any_class
    under, up_to = source.below[0, k, :size].T
    # A quantile stands for the rows from halfway to the one before it, to halfway to the next.
    shares = up_to - under if source.discrete[k] else np.diff([0, *(up_to[:-1] + under[1:]) / 2, 1])
    shares = shares.clip(1e-9) / shares.clip(1e-9).sum()
    probabilities = softmax(source.lift[k, source.bins[k, :size], :classes], axis=1)
    effects = (probabilities - shares @ probabilities) / normal_density(ndtri(np.array(1 / classes)))
    distinct = size if source.discrete[k] else max(size, int(source.variety[k, -3]), FEW_VALUES + 1)
    return ColumnSummary(column, aliases, "", source.levels(k), shares, effects, ASSUMED_ROWS, distinct, 0.0)
