"""Which experts a site gets: some from its labelled rows alone, and some that draw on the sources."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.stored.operators.kernel import Scaler
from tabchameleon.stored.operators.networks import Networks
from tabchameleon.transfer.alignment import Alignment
from tabchameleon.transfer.experts.effects import Belief, EffectsLearner, Tally
from tabchameleon.transfer.experts.kernels import KernelLearner, learn_scaler
from tabchameleon.transfer.experts.protocol import Learner
from tabchameleon.transfer.features import Design
from tabchameleon.transfer.matching.votes import Vote
from tabchameleon.transfer.networks.expert import NetworkExpert
from tabchameleon.transfer.settings import Kernel, TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary
from tabchameleon.transfer.targets import ClassTarget

SCALED_ROWS = 5000
LEAST_VOTE = 0.2
"""With less probability than this in all votes together, the sources have nothing to say."""
RELATIVE_FAMILIARITY = 0.1
"""A network is left out if its source is less familiar than this share of the most familiar one."""


@dataclass(frozen=True)
class NetworkLearner:
    expert: Networks
    labelled: Array  # its scores of the labelled rows

    def validate(self, train: Array, test: Array) -> Array:
        return np.asarray(self.labelled[test])

    def fit(self) -> Networks:
        return self.expert


@dataclass(frozen=True)
class Transferred:
    learners: dict[str, Learner]
    sameness: float  # of the most alike source
    optimism: float  # the log-likelihood that a row gains because its own label helped to align the site


@dataclass(frozen=True)
class Panel:
    site: Site
    summary: Summary
    settings: TransferSettings

    def alone(self) -> dict[str, Learner]:
        kernels, columns = self.settings.kernels, len(self.summary.columns)
        if not columns:
            return {}
        return {
            "additive": self._effects([], np.eye(columns, dtype=np.float32)),
            "smooth": self._kernel(kernels.smooth, self._targets),
            "sharp": self._kernel(kernels.sharp, self._targets),
        }

    def transferred(self, alignment: Alignment, rng: np.random.Generator) -> Transferred:
        kernels, labelled = self.settings.kernels, len(self.site.target)
        learners: dict[str, Learner] = {}
        votes = [vote for source in alignment.sources for vote in source.votes()]
        asked = list(filter(None, (source.for_network() for source in alignment.sources)))
        network = NetworkExpert.of(asked, self.site.pool, self.settings.network, rng)
        if network is None and sum(vote.probability * vote.paired for vote in votes) < LEAST_VOTE:
            return Transferred({}, 0.0, 0.0)
        learners["effects"] = self._effects(votes, _borrowed_correlations(alignment))
        if labelled:
            importance = self._importance(votes)
            learners["guided"] = self._kernel(
                kernels.guided, self._targets, importance / (importance.max() or 1)
            )
        optimism = alignment.labels.optimism / max(labelled, 1)
        if network is None:
            return Transferred(learners, 0.0, optimism)
        scores = network.operator.scores(self.site.values)
        learners["network"] = NetworkLearner(network.operator, scores)
        if labelled and isinstance(self.site.target, ClassTarget):
            errors = self._logit_scale * (self.site.target.indicators - softmax(scores, axis=1))
            learners["correction"] = self._kernel(kernels.correction, errors, network.unread)
        return Transferred(learners, network.similarity, optimism + network.optimism)

    def _effects(self, votes: list[Vote], borrowed: Array) -> EffectsLearner:
        settings, site = self.settings.effects, self.site
        design = Design.of(self.summary, self._importance(votes), settings)
        covariance = design.covariance(site.pool, borrowed, settings.borrowed_rows)
        belief = Belief.of(design, covariance, Tally.of(design, votes, site.target.outputs), settings)
        return EffectsLearner(design, belief, site.values, site.target, settings)

    def _importance(self, votes: list[Vote]) -> Array:
        """[columns]: the spread of the latent target that each one explains at the sources."""
        explained, weights = np.zeros((2, len(self.summary.columns)))
        for vote in votes:
            explained[vote.column] += vote.probability * vote.explained
            weights[vote.column] += vote.probability
        return np.asarray(np.sqrt(explained / np.maximum(weights, 1)))

    def _kernel(self, kernel: Kernel, targets: Array, emphasis: Array | None = None) -> KernelLearner:
        weights = (
            1.0 if emphasis is None else self.settings.kernels.least_emphasis + emphasis[self._scaler.owner]
        )
        site = self.site
        return KernelLearner(
            kernel, self._scaler, site.values, self._features, targets, site.target.strata, weights
        )

    @cached_property
    def _scaler(self) -> Scaler:
        return learn_scaler(self.site.pool[:SCALED_ROWS], self.site.columns)

    @cached_property
    def _features(self) -> Array:
        return self._scaler.apply(self.site.values)

    @property
    def _logit_scale(self) -> float:
        """Among more classes, a class needs a larger logit to stand out."""
        return 1 + 0.8 * float(np.log(self.site.target.outputs / 2))

    @cached_property
    def _targets(self) -> Array:
        target = self.site.target
        if isinstance(target, ClassTarget):
            return self._logit_scale * (target.indicators - 1 / target.outputs)
        return target.scores[:, None]


def _borrowed_correlations(alignment: Alignment) -> Array:
    """[columns, columns]: the sources' correlations, carried through their surest matches."""
    columns = alignment.summary.columns
    total, weight = np.zeros((len(columns), len(columns)), np.float32), 0.0
    for source in alignment.sources:
        ks, probabilities = source.probabilities.argmax(axis=1), source.probabilities.max(axis=1)
        theirs = source.comparison.source.summary
        # Categories without an order might be matched either way round.
        ordered = [
            columns[j].positions is not None and theirs.columns[k].positions is not None
            for j, k in enumerate(ks)
        ]
        carried = probabilities * ordered
        total += carried.sum() * np.outer(carried, carried) * theirs.correlations[np.ix_(ks, ks)]
        weight += carried.sum()
    total /= max(weight, 1e-9)
    np.fill_diagonal(total, 1)
    return total
