"""The process at one site, on NumPy: conditioned on any of its labelled rows, and made into operators."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.kernel import Kernel
from tabchameleon.stored.operators.total import Expert
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior, expected_signs
from tabchameleon.transfer.gaussian_process.expectations import expecting
from tabchameleon.transfer.gaussian_process.inputs import Inputs
from tabchameleon.transfer.gaussian_process.link import class_links, expected_scales, mixed_link
from tabchameleon.transfer.gaussian_process.many_rows import approximate_posterior
from tabchameleon.transfer.gaussian_process.update import Posterior
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.rows import even_subset
from tabchameleon.transfer.targets import ClassTarget

MAX_ANCHORS = 600
"""Labelled rows that the kernel keeps."""
MAX_ROWS, MAX_CELLS = 20_000, 10_000_000
"""Of the rows that are learned from, and of rows x features. More are sampled, rare classes first."""
SPREAD_ROWS = 500


class Process:
    """`shares` stand for the classes' frequencies if there are no labels. `order` is as in `class_links`."""

    def __init__(
        self,
        inputs: Inputs,
        p: Parameters,
        shares: Array | None = None,
        order: Array | None = None,
        expected: Mapping[int, Array] | None = None,
    ) -> None:
        self.inputs, self.p, target = inputs, p, inputs.site.target
        self.prior = CoefficientPrior.of(inputs.arrays, p, matched_only=not len(target))
        if expected:
            of_all = self.prior if len(target) else CoefficientPrior.of(inputs.arrays, p)
            self.prior = expecting(self.prior, of_all.wide.diagonal(), inputs.design, expected)
        features = len(inputs.design.kinds) + len(inputs.scaler.owner)
        self._learned = even_subset(target.strata, max(MAX_ANCHORS, min(MAX_ROWS, MAX_CELLS // features)))
        if len(target):
            self._labelled = inputs.labelled(self._learned)
            shares = target.take(self._learned).shares if isinstance(target, ClassTarget) else None
        self._link = mixed_link(class_links(shares, order), p)

    @cached_property
    def posterior(self) -> Posterior:
        return self._conditioned(np.arange(len(self._learned)))

    def held_out(self, folds: Folds) -> Array:
        """[rows, outputs, 2]: the process's and the network's scores, each from the labels of other folds."""
        labelled = self._labelled
        if not np.array_equal(folds.rows, self._learned):
            labelled = self.inputs.labelled(folds.rows)

        def predict(train: Array, test: Array) -> Array:
            posterior = self._conditioned(np.flatnonzero(np.isin(self._learned, train)))
            return np.asarray(posterior.mean(labelled.take(np.searchsorted(folds.rows, test)).rows))

        return np.stack([folds.held_out(predict) @ self._link, labelled.rows.network], axis=-1)

    def expected_scales(self) -> Array:
        """[2]: the weights of the process and of the network, before any held-out row is seen."""
        inputs, labelled = self.inputs, len(self.inputs.site.target)
        rows = inputs.rows(inputs.site.pool[:SPREAD_ROWS], with_network=False)
        process = self.posterior.mean(rows) if labelled else rows.additive @ self.prior.mean
        scale, network_scale = expected_scales(inputs.arrays, labelled, process, self.p)
        like_sources = self.posterior.like_sources if labelled else 1
        return np.array([scale, network_scale * like_sources * (inputs.network is not None)])

    def contrary_columns(self) -> list[int]:
        """Those whose matches are, on the whole, taken to run against their conversions."""
        carried, design = self.inputs.arrays.carried, self.inputs.design
        signed = carried.weights * expected_signs(carried, self.p)
        return [
            basis.column
            for basis, span in zip(design.bases, design.spans, strict=True)
            if signed[carried.matches[carried.ends[span.start] : carried.ends[span.start + 1]]].sum() < 0
        ]

    def operators(self) -> dict[str, Expert]:
        """Whose scores add up to the process's, after its link."""
        inputs, link = self.inputs, self._link
        if not len(inputs.site.target):
            return {"additive": inputs.design.operator(self.prior.mean @ link, np.zeros(len(link)))}
        posterior, metric = self.posterior, self.posterior.metric
        anchors = inputs.site.values[self._learned[self._anchors(np.arange(len(self._learned)))]]
        return {
            "additive": inputs.design.operator(posterior.coefficients @ link, posterior.intercept @ link),
            "kernel": Kernel(inputs.scaler, metric.slopes, metric.decays, anchors, posterior.dual @ link),
        }

    def _conditioned(self, chosen: Array) -> Posterior:
        """`chosen` are positions among the rows that are learned from."""
        site, labelled = self.inputs.arrays, self._labelled.take(chosen)
        if site.classes:  # or a fold that holds out a rare class's row would score all of its rows lower
            labelled = replace(labelled, target=labelled.target - labelled.target.mean(axis=0))
        if len(chosen) <= MAX_ANCHORS:
            return Posterior.of(site, self.prior, labelled, self.p)
        return approximate_posterior(site, self.prior, labelled, self._anchors(chosen), self.p)

    def _anchors(self, chosen: Array) -> Array:
        return even_subset(self.inputs.site.target.strata[self._learned[chosen]], MAX_ANCHORS)
