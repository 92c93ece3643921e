"""A fetched family as planning sees it, and the units that score a method at one of its sites."""

from collections.abc import Mapping
from dataclasses import dataclass

from tabchameleon.study.sites.methods.sources import shared_columns
from tabchameleon.study.sites.methods.told import Told
from tabchameleon.study.sites.units import Assessing, Briefing, Drawing, Learned, prior_of
from tabchameleon.study.units import Data
from tabchameleon.validation.family import Task, TrueMap, source_names
from tabchameleon.validation.methods.method import Competitor


@dataclass(frozen=True)
class Layout:
    task: Task
    sites: Mapping[str, Data]
    undescribed: Mapping[str, Data]  # the same sites, without their descriptions
    groups: Mapping[str, str]
    true_map: Data | None
    truth: Data | None  # the true map with the true values, if there are any
    concepts: TrueMap  # the true map's content

    def cell(self, method: Competitor, site: str, drawing: Drawing, descriptions: bool = True) -> Assessing:
        """It holds only what the method uses, so its key stays when anything else changes."""
        tables = self.sites if descriptions else self.undescribed
        names = tuple(source_names(site, list(tables), self.groups)) if method.transfers else ()
        sources = tuple(tables[name] for name in names)
        learned: Learned | None = None
        if isinstance(method, Told):
            learned = Briefing(tables[site], sources, self.truth if sources else None, method)
        elif sources:
            learned = prior_of(method, sources, shared_columns(self.concepts, names), drawing.seed)
        truth = (self.truth if method.converts else self.true_map) if sources else None
        return Assessing(tables[site], drawing, method, learned, truth, names)
