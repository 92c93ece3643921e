"""Choosing a variant on validation rows, and testing the winner alone."""

from dataclasses import dataclass, field

from tabchameleon.progress import Advance, silent
from tabchameleon.records import Record
from tabchameleon.study.tabular.cells import Scoring
from tabchameleon.study.tabular.preparation import Banking, OnSplit
from tabchameleon.study.units import Load, Unit

TRAINED = "trained/"


@dataclass(frozen=True)
class Tuning(OnSplit):
    """A cell whose method is chosen. Its record is the winner's, with `choice` and what the winner learned.

    Each split chooses for itself: one seed's validation rows are another's test rows, so a choice pooled
    over seeds would have seen them.
    """

    kind = "tuned_cell"
    bank: Banking
    trials: tuple[Scoring, ...] = field(metadata={"alternatives": True})  # on validation rows
    finals: tuple[Scoring, ...] = field(metadata={"alternatives": True})  # on the test rows; one is computed

    @property
    def needs(self) -> list[Unit]:
        """The trials, and what the winner needs whichever it is."""
        first, *others = ([need.key for need in final.needs] for final in self.finals)
        shared = set(first).intersection(*others)
        return [*self.trials, *(need for need in self.finals[0].needs if need.key in shared)]

    @property
    def gpu(self) -> bool:
        return any(final.gpu for final in self.finals)

    @property
    def cost(self) -> float:
        return max(final.cost + (final.trained.cost if final.trained else 0) for final in self.finals)

    def compute(self, load: Load, advance: Advance) -> Record:
        validation = [load(trial).meta["metrics"] for trial in self.trials]
        merits = [(metrics["accuracy"], -metrics["loss"]) for metrics in validation]
        winner = merits.index(max(merits))
        final, given = self.finals[winner], {need.key for need in self.needs}
        computed: dict[str, Record] = {}

        def obtain(unit: Unit) -> Record:
            if unit.key in given:
                return load(unit)
            if unit.key not in computed:  # through bytes, as if from the store
                computed[unit.key] = Record.from_bytes(unit.compute(obtain, silent).to_bytes())
            return computed[unit.key]

        tested = obtain(final)
        trained = obtain(final.trained) if final.trained else Record()
        return Record(
            tested.meta | {"choice": {"winner": winner, "validation": validation}, "trained": trained.meta},
            tested.arrays | {TRAINED + name: array for name, array in trained.arrays.items()},
        )

    def winner(self, record: Record) -> tuple[Scoring, Record]:
        """From this unit's result: the cell that was tested, and what its method learned."""
        arrays = {
            k.removeprefix(TRAINED): array for k, array in record.arrays.items() if k.startswith(TRAINED)
        }
        return self.finals[record.meta["choice"]["winner"]], Record(record.meta["trained"], arrays)
