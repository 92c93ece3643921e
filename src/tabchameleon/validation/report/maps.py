"""The parts of the page on the column map and its conversions."""

from itertools import product

from tabchameleon.analysis.page import Page
from tabchameleon.validation.conversions import UNIT_TOLERANCE
from tabchameleon.validation.report.outcomes import Outcomes
from tabchameleon.validation.report.sections import by_method_and_count, flat, labels_text
from tabchameleon.validation.scoring import CONFIDENT

MAP_TITLES = {
    "map_precision": "Precision",
    "map_recall": "Recall",
    "map_f1": "F1",
    "map_confident_right": f"Right at confidence ≥ {CONFIDENT}",
}
CONVERSION_TITLES = {
    "same_unit": "the same unit",
    "other_unit": "another unit",
    "same_direction": "direction",
    "reversed": "reversed numbers",
    "codes": "code pairs",
}
VERDICT_TITLES = {"right": "Right", "wrong": "Wrong", "open": "No answer"}


def add_map(page: Page, outcomes: Outcomes) -> None:
    if outcomes.maps.empty:
        return
    page.heading("The column map", 3)
    page.paragraph(
        "A match is right if both columns have one concept in the true map. No method sees the entries of "
        "the site that it is scored on. Recall counts the columns whose concept some source has. Matches are "
        "pooled within a family, and the families then averaged."
    )
    by_family = outcomes.map_by_family().reindex(columns=list(MAP_TITLES)).rename(columns=MAP_TITLES)
    means = by_family.groupby(["method", "labels"]).mean()
    page.table(f"{outcomes.task}/map", by_method_and_count(means), "The map that the method finds unaided.")
    if outcomes.maps["family"].nunique() > 1:
        usual = by_family[by_family.index.get_level_values("labels") == outcomes.usual_count].droplevel(
            "labels"
        )
        caption = f"The map in each family, with {labels_text(outcomes.usual_count)}."
        page.table(f"{outcomes.task}/map_by_family", flat(usual), caption)


def add_conversions(page: Page, outcomes: Outcomes) -> None:
    rows = outcomes.conversions[outcomes.conversions["labels"] == outcomes.usual_count]
    if rows.empty:
        return
    page.heading("Units, directions and code pairs", 3)
    page.paragraph(
        "For each right match, the method's values for the column are compared with what the true values "
        f"give. A unit is right within {UNIT_TOLERANCE:.0%}. A direction is right if more of the concept "
        "stays more, and reversed numbers are the cases where that takes turning a column round. Each of a "
        "column's codes is one code pair. Guessed true values and approximate concepts are left out."
    )
    counts = rows.groupby(["method", "kind", "family", "verdict"])["count"].sum().unstack(fill_value=0)
    shares = counts.div(counts.sum(axis=1), axis=0).reindex(columns=list(VERDICT_TITLES), fill_value=0.0)
    by_kind = shares.rename(columns=VERDICT_TITLES).groupby(["method", "kind"])
    table = by_kind.mean().assign(Families=by_kind.size())
    table = table.loc[[key for key in product(outcomes.methods, CONVERSION_TITLES) if key in table.index]]
    names = [f"{method}, {CONVERSION_TITLES[kind]}" for method, kind in table.index]
    page.table(
        f"{outcomes.task}/conversions",
        table.set_axis(names).rename_axis("method"),
        f"Shares with {labels_text(outcomes.usual_count)}, pooled within each family that has such a case, "
        "and then averaged.",
    )
