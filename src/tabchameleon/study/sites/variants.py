"""The entries under `methods` in a study on sites, and the methods that they stand for."""

from dataclasses import dataclass

from tabchameleon.errors import InputError
from tabchameleon.extension.registry import follows, load
from tabchameleon.study.entries import Dotted, Entry, check_size, dotted, grid, grid_size, named, validated
from tabchameleon.study.sites.methods.estimator import Estimator
from tabchameleon.study.sites.methods.own import SiteMethod
from tabchameleon.study.sites.methods.registry import METHODS
from tabchameleon.validation.family import Task
from tabchameleon.validation.methods.method import Competitor


class SiteMethodEntry(Entry):
    """A built-in method, or a user's `SiteMethod` or scikit-learn estimator by its import path."""

    registry = METHODS

    descriptions: bool = True
    """In a study on sites: whether the method is given the descriptions of the columns."""
    encode: bool = True
    """In a study on sites, for a scikit-learn estimator: whether it gets the standardised matrix that
    `logistic` gets. Otherwise it gets a data frame of floats and categories, with missing values left in."""

    def variants(self) -> list["Variant"]:
        """One for each combination of its sweep."""
        try:
            check_size(grid_size(self.sweep))
            return [Variant(self, swept, self._build(self.params | swept)) for swept in grid(self.sweep)]
        except ValueError as error:
            raise InputError(f"Method {self.title!r}: {error}") from error

    def _build(self, settings: Dotted) -> Competitor:
        built_in = self.classifier is None and self.target in METHODS
        found, code = (METHODS[self.target], None) if built_in else load(self.target)
        method: Competitor
        if built_in or (self.classifier is None and follows(found, SiteMethod)):
            if not self.encode:
                raise InputError("`encode` only goes with a scikit-learn estimator.")
            method = validated(found, {}, settings, "params.")
        else:
            method = Estimator(path=self.target, params=settings, encode=self.encode)
            method.own_task()  # so that a wrong argument shows before any training
        return method.with_code(code) if code else method


@dataclass(frozen=True)
class Variant:
    """One row of the report."""

    entry: SiteMethodEntry
    swept: Dotted
    method: Competitor

    @property
    def settings(self) -> Dotted:
        """What its entry sets, by dotted names."""
        return dotted(self.entry.params) | self.swept | self._switches

    @property
    def _switches(self) -> Dotted:
        return {key: False for key in ("descriptions", "encode") if not getattr(self.entry, key)}

    def variant_of(self, task: Task) -> str:
        """The built-in method's name for that task, or the import path."""
        return self.method.title(task) if self.entry.target in METHODS else self.entry.target

    def title(self, task: Task) -> str:
        """Its name in the results."""
        if self.entry.name is None:
            return named(self.variant_of(task), self.settings)
        name = self.variant_of(task) if self.entry.name == self.entry.target else self.entry.name
        return named(name, self.swept)
