"""All that `fit` finds, which is also the content of a model's file."""

from dataclasses import dataclass, field

from tabchameleon.records import Array, Record
from tabchameleon.stored.drift import Bins, Drift
from tabchameleon.stored.files import FORMAT, Json
from tabchameleon.stored.scorer import Scorer
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.model import Validation
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.statement import Performance
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import Task


@dataclass(frozen=True)
class Findings:
    """What a model tells its user, whichever release wrote it."""

    task: Task
    sources: Sources | None
    random_state: int | None
    classes: Array  # the user's own labels, sorted; none for a numeric target
    source_classes: list[str | None]
    pairings: list[Pairing]  # one for each of the encoder's columns
    gain: TransferGain
    notes: list[str]


@dataclass(frozen=True)
class Checks:
    """What the statement of quality needs besides the held-out scores. Formats 1 and 2 have none of it."""

    warnings: list[str] = field(default_factory=list)  # all that the fit gave
    causes: list[str] = field(default_factory=list)  # what may flatter the figures, each in a few words
    prevalence: Array | None = None  # each class's share, if the user gave it
    named: bool = False  # whether the user named the positive class
    labelled: Array | None = None  # a fingerprint of each labelled row
    spread: float | None = None  # without labels: of the scores of the site's rows
    same_target: bool = False
    added: int = 0  # how many of them came from labelling rounds


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    findings: Findings
    validation: Validation | None  # None without labels, and in format 1
    columns: list[ColumnSummary]  # of the rows that were seen, in the encoder's order; none in format 1
    settings: TransferSettings
    performance: Performance | None = None  # as the model's file states it
    record: Record | None = None  # that file, which is saved again as it is
    checks: Checks = field(default_factory=Checks)
    command: Json | None = None  # what `chameleon adapt` was given, for the next labelling round

    @property
    def format(self) -> int:
        return int(self.record.meta["format"]) if self.record else FORMAT

    def drift(self) -> Drift:
        """A new watch for drift."""
        bins = [Bins(own.values, own.shares, own.rows, own.missing) for own in self.columns]
        return Drift(self.scorer.encoder.features, bins)
