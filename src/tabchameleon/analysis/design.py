"""What a study tells its report about the methods. Nothing in `analysis` knows one by name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tabchameleon.analysis.style import Legend


@dataclass(frozen=True)
class Gain:
    """A planned comparison: a method against whichever baseline is better on each data set."""

    name: str  # of its files
    method: str
    baselines: Sequence[str]
    also: Sequence[str] = ()  # with these, the table has a column for each method's gain


@dataclass(frozen=True)
class Floor:
    """A baseline over which the gains of many methods are drawn together."""

    name: str  # of its files
    baseline: str
    methods: Sequence[str]
    order: str  # the one of them whose gain sorts the data sets


@dataclass(frozen=True)
class Variant:
    """A method under some settings. Variants `of` one method list the same settings."""

    of: str
    settings: Mapping[str, object]
    sweep: str  # the name that it shares with the others of its sweep


@dataclass(frozen=True)
class Design:
    legend: Legend = field(default_factory=Legend)
    transductive: Collection[str] = ()
    yardsticks: Collection[str] = ()  # shown, but never called the best
    remarks: Sequence[str] = ()  # sentences for the overview
    gains: Sequence[Gain] = ()
    floors: Sequence[Floor] = ()
    variants: Mapping[str, Variant] = field(default_factory=dict)  # by name
    candidates: Mapping[str, Variant] = field(default_factory=dict)  # tried on validation rows
    curve_episodes: int | None = None  # of each cell, behind a point of a learning curve
    inner_curve_episodes: int | None = None
