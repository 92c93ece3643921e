"""`chameleon validate`."""

import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import Encoding, NoHeader, blaming, check_outputs, plain_warnings, tell
from tabchameleon.errors import InputError

if TYPE_CHECKING:
    from tabchameleon.tables.table import Table

OUTPUTS = ("index.html", "results.csv", "metrics.json", "curves.csv")
MOST_DRAWS = 1000
MOSTLY, PARTLY, FEW_SHARED = 0.5, 0.1, 10
"""Two sources that share so much of their rows are refused, or warned of."""


@plain_warnings()
def validate(
    sources: Annotated[list[Path], typer.Argument(help="Labelled tables, one for each site.")],
    target: Annotated[
        list[str],
        typer.Option(metavar="COL", help="The column of labels; repeat it for each source if they differ."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")],
    task: options.TaskOption = "auto",
    maps: options.Maps = None,
    labels: options.Labels = None,
    dictionary: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A source's table of column,description.")
    ] = None,
    summary_only: Annotated[bool, typer.Option("--summary-only", help="Learn from summaries alone.")] = False,
    encoder: options.Encoder = None,
    label_count: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=0,
            help="A number of labelled rows to try; repeat it for more. By default "
            "0, 10, 20, 50, 100 and 200, as far as the sites can spare them.",
        ),
    ] = None,
    goal: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE", help="The AUC that you need, or the rank correlation for a numeric target."
        ),
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MOST_DRAWS,
            help="How often the labelled rows are drawn. By default 10, or fewer with over ten sites.",
        ),
    ] = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
) -> None:
    """Tell whether transfer helps on your sites, and how many labels a new one needs.

    Each source is left out in turn, and treated as new. Of over ten, a tenth are left out at a time.
    """
    if len(sources) < 2:
        raise InputError("Leaving a site out needs two or more sources. Give a file for each site.")
    targets = options.one_each(target, "--target", len(sources))
    map_files = options.map_files(maps, options.site_names(sources))
    dictionaries = options.one_each(dictionary, "--dictionary", len(sources))
    if 1 in (label_count or ()):
        raise InputError("Nothing can be learned from one label. Give --label-count 0, or 2 and more.")
    if goal is not None and not 0 < goal <= 1:
        raise InputError(f"--goal is an AUC or a correlation, above 0 and at most 1. It cannot be {goal:g}.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out the name of a folder.")
    check_outputs([out / name for name in OUTPUTS], [*sources, *dictionaries, *map_files])
    from tabchameleon.cli.column_map import in_shared_terms, read_maps
    from tabchameleon.validation.family import Family, relabelled

    tables = options.read_sources(sources, targets, not no_header, encoding, task, has_map=bool(maps))
    _refuse_copies(sources, tables)
    if task == "auto":
        task = _task_of(sources, tables)
    user_maps = read_maps(map_files, options.site_names(sources), tables, encoding)
    label_maps = options.label_maps(labels, [table.target for table in tables])
    for index, (path, table, described) in enumerate(zip(sources, tables, dictionaries, strict=True)):
        table = replace(
            table, descriptions=table.descriptions | options.read_dictionary(described, encoding, table)
        )
        with blaming(path):
            # Every method gets the mapped table, so that the baselines profit from the map too.
            table, pairs = in_shared_terms(table, user_maps[index])
            tables[index] = relabelled(table, pairs | label_maps[index])

    from tabchameleon.progress import progress_bar
    from tabchameleon.validation.report.answer import answer
    from tabchameleon.validation.report.page import add_about, add_task, protocol, start_report
    from tabchameleon.validation.validating import (
        MOST_PRIORS,
        compared,
        label_counts,
        leave_each_out,
        usual_draws,
    )

    family = Family.of("sources", dict(zip(options.site_names(sources), tables, strict=True)), task)
    for note in family.notes:
        tell(f"Warning: {note}")
    methods = compared(family.task, options.settings_for(encoder), summary_only)
    counts = sorted(set(label_count)) if label_count else label_counts(family)
    draws = draws or usual_draws(len(sources))
    if 0 in counts and len({tuple(site.classes) for site in family.sites}) > 1:
        tell(
            "Warning: With no labels, a site is scored only if its labels are spelt like the others'. "
            'Give them shared names, as in --labels "Y -> yes, N -> no".'
        )
    out.mkdir(parents=True, exist_ok=True)  # so that a folder that cannot be made costs no waiting
    with progress_bar("Leaving each site out") as advance:
        outcomes = leave_each_out(family, methods, counts, draws, advance)
    sentences = answer(outcomes, goal)
    facts = {
        site.name: f"{path}: {len(site.target):,} labelled rows, {site.features.shape[1]:,} columns, "
        + (f"{len(site.classes)} classes" if site.classes else "a numeric target")
        for path, site in zip(sources, family.sites, strict=True)
    }
    page = start_report(out, "Does transfer help on these sites?", [outcomes])
    page.conclude(sentences)
    add_task(page, outcomes)
    together = ["With over ten sites, a tenth of them are left out at a time."] * (len(sources) > MOST_PRIORS)
    add_about(page, [*family.notes, *protocol(draws, 1), *together], facts)
    written = page.write()
    for sentence in [*sentences, *outcomes.shortfalls()]:
        print(textwrap.fill(sentence, 100, break_long_words=False, break_on_hyphens=False), end="\n\n")
    print(f"The report is {written}")


def _task_of(sources: Sequence[Path], tables: Sequence["Table"]) -> Literal["classification", "regression"]:
    """By the rule of `learn`."""
    from tabchameleon.transfer.site import Labels
    from tabchameleon.transfer.targets import natural_task

    if any(natural_task(table.target) == "regression" for table in tables):
        return "regression"
    for path, table in zip(sources, tables, strict=True):
        for doubt in Labels.of(table.target, len(table.target), "classification").doubts():
            tell(f"Warning: {path}: {doubt}")
    return "classification"


def _refuse_copies(sources: Sequence[Path], tables: Sequence["Table"]) -> None:
    """Tables whose rows often repeat share rows by chance. Learning the prior checks those."""
    import pandas as pd

    from tabchameleon.tables.columns import spell

    def keys(table: "Table") -> set[int]:
        cells = table.features[sorted(table.features, key=str)].assign(**{"": table.target})
        words = cells.select_dtypes(exclude="number").astype(object).map(spell, na_action="ignore")
        numbers = cells.select_dtypes("number").astype(float)
        return set(pd.util.hash_pandas_object(pd.concat([numbers, words], axis=1), index=False))

    sites = zip(sources, tables, map(keys, tables), strict=True)
    for (path, table, ours), (other_path, other, theirs) in itertools.combinations(sites, 2):
        shared, is_same = len(ours & theirs), table.features.equals(other.features)
        repeating = 1 - (len(ours) + len(theirs)) / (len(table.target) + len(other.target))
        # Two samples share about four times as many of their rows as each repeats.
        excess = shared / min(len(ours), len(theirs)) - 6 * repeating
        if is_same or excess > MOSTLY:
            raise InputError(
                f"{path} and {other_path} have the same rows ({shared:,} of them), so each would be scored "
                "on what the prior learned from. Give each site once."
            )
        if excess > PARTLY and shared >= FEW_SHARED:
            tell(f"Warning: {path} and {other_path} share {shared:,} rows. These copies flatter the prior.")
