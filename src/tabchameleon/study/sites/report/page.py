"""The report of a study on sites: its conclusion, the sections that `validate` has too, and its methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import listed
from tabchameleon.study.sites.catalogue.entries import family_file
from tabchameleon.study.sites.loading import PUBLISHED_FAMILY, FamilyEntry
from tabchameleon.study.sites.report.conclusion import add_conclusion, groups
from tabchameleon.study.sites.report.networks import add_networks
from tabchameleon.study.sites.report.published import add_published
from tabchameleon.study.sites.variants import Variant
from tabchameleon.validation.family import Task
from tabchameleon.validation.report.outcomes import Outcomes
from tabchameleon.validation.report.page import add_about, add_task, protocol, start_report

PAPERS_TABLES = {"diabetes": "pima", "liver_disease": "india"}
"""The sites that are also among the Chameleon paper's tables, by family."""


@dataclass(frozen=True)
class Study:
    """What the report needs to know of a profile."""

    families: Sequence[FamilyEntry]
    variants: Sequence[Variant]
    labels: Sequence[int]
    seeds: int
    draws: int
    development: bool
    focus: str | None
    against: str | None

    def developed_on(self, variant: Variant) -> list[str]:
        """The study's families that played a part in that method."""
        return [family.name for family in self.families if family.unseen in variant.method.developed_on]


def write_study(
    folder: Path, title: str, study: Study, results: Sequence[Mapping[str, Any]], facts: Mapping[str, str]
) -> None:
    studied = []
    for task in get_args(Task):
        if own := [result for result in results if result["task"] == task]:
            methods = {variant.title(task): variant.method for variant in study.variants}
            outcomes = Outcomes.of(task, own, methods, study.labels)
            studied.append(replace(outcomes, focus=study.focus, against=study.against))
    page = start_report(folder, title, studied)
    developed_on = [family for variant in study.variants for family in study.developed_on(variant)]
    add_conclusion(page, groups(studied, developed_on), _warnings(study, results))
    published = [
        family.name for family in study.families if PUBLISHED_FAMILY in (family.catalogue, family.mirror)
    ]
    for outcomes in studied:
        add_task(page, outcomes)
        if not outcomes.scores.empty:
            for family in set(outcomes.families).intersection(published):
                add_published(page, outcomes, family)
            add_networks(page, outcomes)
    _add_development(page, study, [outcomes.task for outcomes in studied])
    remarks = protocol(study.seeds, study.draws, study.development)
    if any(not family.sites for family in study.families):
        remarks.append(
            "The true maps, true values and descriptions of the public families are model-labelled. The "
            "descriptions were written with the true maps in view, so they flatter a method that reads them."
        )
    add_about(page, remarks, facts)
    page.write()


def _warnings(study: Study, results: Sequence[Mapping[str, Any]]) -> list[str]:
    """What keeps the figures from being compared with published ones."""
    scored = {(result["family"], result["site"]) for result in results}
    tasks = {result["task"] for result in results}
    absent = [
        f"{site} ({family.name})"
        for family in study.families
        if family.catalogue and (entry := family_file(family.catalogue)).task in tasks
        for site in entry.sites
        if (family.name, site) not in scored
    ]
    warnings = [f"This run is incomplete: it lacks the sites {listed(absent)}."] if absent else []
    return warnings + ["These are development draws. Do not report them."] * study.development


def _add_development(page: Page, study: Study, tasks: Sequence[Task]) -> None:
    page.heading("What the methods were developed on")
    alike: dict[str, dict[str, None]] = {}
    for variant in study.variants:
        alike.setdefault(_development(study, variant), {}).update(dict.fromkeys(map(variant.title, tasks)))
    page.bullets(f"{listed(names)}: {sentence}" for sentence, names in alike.items())


def _development(study: Study, variant: Variant) -> str:
    """Which families shaped the method, and so which of its constants each family is scored with."""
    method = variant.method
    if not method.developed_on:
        return "no family is declared."
    sentence = f"developed on {listed(method.developed_on)}."
    without = {family.name: method.without(family.unseen).fitted_without for family in study.families}
    if held_out := [
        name if name == unseen else f"{name} (without {unseen})" for name, unseen in without.items() if unseen
    ]:
        sentence += (
            f" Each of these is scored with constants that were fitted without it: {listed(held_out)}."
        )
    if method.has_constants and (others := [name for name, unseen in without.items() if not unseen]):
        sentence += (
            " These played no part in the constants, and are scored with those that users get, which were "
            f"fitted on all the families that it was developed on: {listed(others)}."
        )
    seen = [
        f"{site} ({family.name})" for family in study.families if (site := PAPERS_TABLES.get(family.unseen))
    ]
    if method.has_constants and seen:
        sentence += (
            " All the constants also saw the Chameleon paper's tables, as made-up pairs of sites, and with "
            f"them the rows of {listed(seen)}."
        )
    return sentence
