"""The settings of Chameleon+'s matchers and networks. The model's own numbers are fitted: see `constants`.

A study can set any of them, and they enter its cache keys. Evidence is in nats: a log Bayes factor.
"""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from tabchameleon.errors import listed
from tabchameleon.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]
RETIRED = ("effects", "kernels", "blend")
"""Groups of settings that release 0.2 had. They are accepted, with a warning."""


class MatchSettings(Settings):
    """The learned matcher."""

    encoder: str | None = None
    """A sentence-transformers model, by name or folder, that compares names and descriptions."""
    reported: Share = 0.35
    """The least probability of a match that the map shows. Below it, a candidate still lends its effects."""
    linked: Share = 0.8
    """The least probability at which two sources' columns share a name in the prior."""
    candidates: PositiveInt = 64
    """Source columns that are considered for each new column."""


class LabelSettings(Settings):
    """Pairing a site's labels with the prior's classes."""

    same_word: NonNegativeFloat = 6.0
    """The evidence, for each class, in a label being spelled like a class."""
    same_number: NonNegativeFloat = 4.0
    """Less, as any two sites may number their classes from 0."""
    same_answer: NonNegativeFloat = 2.0
    """For "yes" beside 1 or "true"."""
    same_order: NonNegativeFloat = 0.5
    """For the lower of two numbers beside the lower of two others."""
    same_rarity: NonNegativeFloat = 0.5
    """For the rarer of two classes beside the rarer of two others."""
    effect_variance: PositiveFloat = 0.04
    """How far a column's effect differs between sites."""
    settled: NonNegativeFloat = 4.0
    """A pairing that leads the next best by less is reported as doubtful."""


class JointSettings(Settings):
    """The matcher for sites that share their instruments, which samples whole maps."""

    sources: PositiveInt = 3
    """It is run against this many sources, the most alike."""
    rows: PositiveInt = 400
    unlabelled_rows: PositiveInt = 200
    trusted_rows: PositiveInt = 80
    """More rows count as this many: sites differ, so small differences must never become telling."""
    concentrations: tuple[PositiveFloat, PositiveFloat] = (600.0, 15.0)
    """Of the Dirichlet around a source's distribution: for the same population, and for a shifted one."""
    same_name: float = 9.0
    like_name: float = 4.0
    """The evidence in two names of which one has all the words of the other."""
    other_name: float = -5.0
    """For a different name, if all other columns have kept theirs."""
    same_range: float = 4.0
    """The evidence in a numeric column lying just where a source column does."""
    same_codes: float = 1.5
    rare_code: float = 0.7
    """For each shared code other than 0 and 1."""
    foreign_code: float = -4.0
    same_words: float = 4.0
    same_shape: float = 0.5
    same_share: float = 0.7
    """For each free share of a few values that is as in the source."""
    centre_shift: PositiveFloat = 0.7
    """A shifted population's centre moves by about this many spreads."""
    spread_shift: PositiveFloat = 0.3
    """And its log spread by this much."""
    shift_penalty: float = 1.5
    shifted_trust: Share = 0.6
    """How much of the evidence from labels and correlations holds in a shifted population."""
    dependence: NonNegativeFloat = 0.8
    """The weight of the correlations: the copula is only an approximation."""
    tail: Annotated[float, Field(gt=1)] = 15.0
    """Degrees of freedom of the Student distribution that keeps one odd row from deciding a match."""
    new_columns: tuple[PositiveFloat, PositiveFloat] = (1.0, 7.0)
    """The Beta prior of the share of columns that have no match."""
    shifted_shares: dict[Share, Share] = {0.02: 0.5, 0.5: 0.2, 0.95: 0.3}  # noqa: RUF012 (pydantic copies)
    """Shares of a table's columns that may be shifted, each with its prior probability. So the next three."""
    rescaled_shares: dict[Share, Share] = {0.005: 0.75, 0.15: 0.12, 0.7: 0.13}  # noqa: RUF012
    recoded_shares: dict[Share, Share] = {0.005: 0.65, 0.2: 0.1, 0.95: 0.25}  # noqa: RUF012
    new_shares: dict[Share, Share] = {0.05: 0.45, 0.25: 0.45, 0.8: 0.1}  # noqa: RUF012


class NetworkTraining(Settings):
    """The network that each source trains under random column masks."""

    columns: PositiveInt = 128
    """Of a wider source, it takes those with the largest effects."""
    hidden: tuple[PositiveInt, ...] = Field(default=(128, 128), min_length=1)
    batch: Annotated[int, Field(gt=0, le=1024)] = 256
    steps: Annotated[int, Field(ge=100)] = 2500
    rate: PositiveFloat = 4e-3
    decay: NonNegativeFloat = 0.05
    noise: NonNegativeFloat = 0.12
    ramp_noise: NonNegativeFloat = 0.3
    least_kept: Share = 0.15
    """A row keeps between this share of its columns and all of them."""
    ramps: PositiveInt = 8
    """Piecewise-linear inputs for each numeric column, which let the network learn sharp thresholds."""
    least_gain: float = 4.0
    """The log-likelihood over guessing, on all held-out rows, that is more than luck."""
    maps: PositiveInt = 12
    """Its predictions are averaged over this many column maps."""
    least_belief: Share = 0.25
    """A sampled match is dropped if the learned matcher gives it less than this share of its probability."""
    smoothing: PositiveFloat = 0.01
    """The share of a uniform distribution in each prediction, so that the labelled rows can overrule it."""


class TransferSettings(Settings):
    """All settings of Chameleon+, in groups. What a group leaves out keeps its default.

    >>> TransferSettings(match={"reported": 0.5}).match.reported
    0.5
    """

    constants: str | None = None
    """The constants.json of a `training` study of your own, in place of the package's."""
    without: str | None = None
    """A family on which the constants were fitted: use those of the fold that was fitted without it."""
    match: MatchSettings = MatchSettings()
    labels: LabelSettings = LabelSettings()
    joint: JointSettings = JointSettings()
    network: NetworkTraining = NetworkTraining()

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or not (retired := [key for key in RETIRED if key in given]):
            return given
        warnings.warn(
            f"The settings {listed(retired)} no longer have any effect: the model's numbers are now fitted. "
            "Leave them out.",
            stacklevel=3,
        )
        return {key: value for key, value in given.items() if key not in RETIRED}
