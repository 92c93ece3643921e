"""The joint matcher's verdict on one site and one source, by the columns of their summaries."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from tabchameleon.records import Array
from tabchameleon.transfer.networks.joint.candidates import Candidate, Kind
from tabchameleon.transfer.networks.joint.posterior import Knowledge, MapPosterior, Rows, map_posterior
from tabchameleon.transfer.networks.network import Network
from tabchameleon.transfer.settings import JointSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary

MAX_COLUMNS = 128
LEAST_SAMPLED = 0.003
"""A pair that no sampled map has still counts as this probable: there are few particles."""


@dataclass(frozen=True)
class JointMatch:
    network: Network
    columns: Array  # the site's that were matched, for a wide table has too many
    posterior: MapPosterior  # of those columns against the network's
    shape: tuple[int, int]  # the columns of the site, and of the source

    @classmethod
    def sample(
        cls,
        site: Site,
        source: Summary,
        network: Network,
        known: Knowledge,
        promise: Array,
        settings: JointSettings,
        rng: np.random.Generator,
    ) -> Self:
        """Of a wide table it takes the columns of most `promise`. That and `known` cover all columns."""
        columns = np.sort(np.argsort(-promise[:, network.columns].max(axis=1), kind="stable")[:MAX_COLUMNS])
        inside = np.ix_(columns, network.columns)
        posterior = map_posterior(
            Rows.of(site, columns, settings),
            network.distributions,
            [source.columns[k].column for k in network.columns],
            Knowledge(known.evidence[inside], known.as_is[inside], known.matched[columns], known.classes),
            settings,
            rng,
        )
        return cls(network, columns, posterior, (len(site.columns), len(source.columns)))

    @cached_property
    def covered(self) -> Array:
        """Whether each pair was considered. This and the next three are [site's columns, source's]."""
        return self._spread(np.ones(1)) > 0

    @cached_property
    def probabilities(self) -> Array:
        return self._spread(self.posterior.marginals())

    @cached_property
    def as_is(self) -> Array:
        """The probability of each match without a conversion."""
        return self._spread(self.posterior.marginals(as_is=True))

    @property
    def log_odds(self) -> Array:
        """Above those of a pair that was never sampled."""
        return np.asarray(
            logit(self.probabilities.clip(LEAST_SAMPLED, 1 - LEAST_SAMPLED)) - logit(LEAST_SAMPLED)
        )

    def shared_columns(self, probabilities: Array) -> float:
        """The share of the site's columns that are the source's as they stand, if both matchers agree.

        `probabilities` are the learned matcher's.
        """
        return float(self.as_is.sum(axis=1) @ probabilities.sum(axis=1).clip(max=1)) / len(self.columns)

    def recoding(self, j: int, k: int) -> Candidate | None:
        """The recoding that most of the sampled maps with this match agree on."""
        if not self.covered[j, k]:
            return None
        found = self.posterior.usual_conversion(
            int(np.searchsorted(self.columns, j)), int(np.searchsorted(self.network.columns, k))
        )
        return found if found and found.kind == Kind.RECODED else None

    def _spread(self, values: Array) -> Array:
        matrix = np.zeros(self.shape)
        matrix[np.ix_(self.columns, self.network.columns)] = values
        return matrix
