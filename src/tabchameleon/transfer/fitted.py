"""All that `fit` finds, which is also the content of a model's file."""

from dataclasses import dataclass

from tabchameleon.records import Array, Record
from tabchameleon.stored.drift import Bins, Drift
from tabchameleon.stored.files import FORMAT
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
class Fitted:
    scorer: Scorer
    findings: Findings
    validation: Validation | None  # None without labels, and in format 1
    columns: list[ColumnSummary]  # of the rows that were seen, in the encoder's order; none in format 1
    settings: TransferSettings
    performance: Performance | None = None  # as the model's file states it
    record: Record | None = None  # that file, which is saved again as it is

    @property
    def format(self) -> int:
        return int(self.record.meta["format"]) if self.record else FORMAT

    def drift(self) -> Drift:
        """A new watch for drift."""
        bins = [Bins(own.values, own.shares, own.rows, own.missing) for own in self.columns]
        return Drift(self.scorer.encoder.features, bins)
