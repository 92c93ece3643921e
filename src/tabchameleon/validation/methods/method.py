"""What leaving a site out needs of a method."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from tabchameleon.extension.revision import Revised
from tabchameleon.records import Record
from tabchameleon.validation.family import Site, Task
from tabchameleon.validation.scoring import Predictor

NEEDS_LABELS = "labelled rows are needed"
OTHER_LABELS = "the site's labels are not spelt like the sources'"


class Competitor(Revised):
    """Anything that is scored at a site. Users' methods extend its subclass `SiteMethod`."""

    transfers: ClassVar[bool] = False
    """Whether it learns from the sources."""
    fit_seconds: ClassVar[float] = 0.05
    """A guess at the CPU time of one draw, for batching."""
    converts: ClassVar[bool] = False
    """Whether its matches may come with conversions, which the true values score."""
    told: ClassVar[str] = ""
    """What it is told that no method may know, if it is only a reference."""
    developed_on: ClassVar[tuple[str, ...]] = ()
    """The catalogue's families that played a part in choosing its design, settings or constants."""

    def title(self, task: Task) -> str:
        """Its name in the results."""
        return self.kind

    def cannot(self, task: Task, labels: int) -> str:
        """Why it cannot do that task with that many labels, or nothing if it can."""
        return "" if labels or self.transfers else NEEDS_LABELS

    def without(self, family: str) -> Self:
        """The method that may be scored on `family`: nothing in it was fitted on that family."""
        return self

    @property
    def has_constants(self) -> bool:
        """Whether it holds numbers that were fitted across families."""
        return bool(self._fitted_part())

    @property
    def fitted_without(self) -> str | None:
        """The family that `without` had to keep out of its fitted constants, if any."""
        return None

    def learn(self, source: Site) -> Record:
        """All that it keeps of one source, whichever site is left out. Only called if it `transfers`."""
        return Record()

    def combine(self, learned: Sequence[Record]) -> Record:
        """What `predictor` is given, from what was learned of each of a site's sources."""
        return Record()

    @abstractmethod
    def predictor(self, learned: Record) -> Predictor: ...
