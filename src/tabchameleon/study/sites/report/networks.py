"""The part of the page on the Chameleon paper's methods."""

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import counted, listed
from tabchameleon.study.sites.methods.networks import Network
from tabchameleon.validation.report.families import by_family
from tabchameleon.validation.report.figures import gain_dots
from tabchameleon.validation.report.outcomes import Outcomes, over_families
from tabchameleon.validation.report.sections import labels_text


def add_networks(page: Page, outcomes: Outcomes) -> None:
    """What the aligner adds to padding, and how both stand to the best method that has no sources."""
    for count in outcomes.counts:
        wide = outcomes.by_site(count)
        networks = {name: method for name in wide if isinstance(method := outcomes.methods[name], Network)}
        if not networks:
            continue
        aligned = [name for name, method in networks.items() if method.recipe]
        padded = [name for name in networks if name not in aligned]
        page.heading(f"The Chameleon paper's methods, with {labels_text(count)}", 3)
        page.paragraph(_explanation(list(networks), aligned, count))
        name = f"{outcomes.task}/networks_at_{count}"
        _add_families(page, name, wide.filter(outcomes.ranked), list(networks))
        rivals = [*padded[:1], *filter(None, [outcomes.best_rival(count, transfers=False)])]
        panels = {
            method: {
                rival: gains for rival in rivals if not (gains := outcomes.gains(count, rival, method)).empty
            }
            for method in aligned
        }
        if panels := {method: found for method, found in panels.items() if found}:
            page.bullets(
                f"{method} gains {over_families(gains['mean']):+z.3f} over {rival}, and is ahead at "
                f"{(gains['mean'] > 0).sum()} of {counted(len(gains), 'site')}."
                for method, found in panels.items()
                for rival, gains in found.items()
            )
            page.figure(
                name,
                gain_dots(panels, outcomes.sites, "AUC of the method minus that of its rival", page.legend),
                "The gain of each method with an aligner. Whiskers: one standard deviation over seeds.",
            )


def _explanation(networks: list[str], aligned: list[str], rows: int) -> str:
    text = (
        f"{listed(networks)}: Reptile across the sources, anew for each seed, and then a few steps on the "
        f"labelled rows. They read no names. They are transductive, predicting {rows} rows at a time, and "
        "train on balanced episodes, so their probabilities do not follow a site's prevalence."
    )
    if aligned:
        text += (
            f" The aligner of {listed(aligned)} is first taught the true map between the sources, which only "
            "the references are given too. It aligns the scored site from that site's values alone."
        )
    return text


def _add_families(page: Page, name: str, wide: pd.DataFrame, networks: list[str]) -> None:
    """A mean that would leave out one of a family's sites is not set beside the others."""
    means = by_family(wide).dropna(subset=networks, how="all")
    if len(means) > 1:
        means = pd.concat([means, means.mean(skipna=False).to_frame("Mean").T]).rename_axis("family")
    caption = "Mean AUC in each family that they can do, beside the other methods; the best in bold."
    page.table(name, means, caption, bold=means.eq(means.max(axis=1), axis=0))
