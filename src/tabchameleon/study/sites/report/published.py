"""Nam and Kim's published AUCs on their 28 tables, beside ours."""

from importlib.resources import files

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.validation.methods.baselines import SumOfRanks
from tabchameleon.validation.report.outcomes import Outcomes


def add_published(page: Page, outcomes: Outcomes, family: str) -> None:
    ours = outcomes.by_site(0).loc[family]
    if ours.empty:  # their protocol has no labels
        return
    with files(__package__).joinpath("published.csv").open() as stream:
        table = ours.join(pd.read_csv(stream, index_col="site"))
    table = pd.concat([table.mean(skipna=False).to_frame("Mean").T, table]).rename_axis("site")
    page.heading("Beside the published figures", 3)
    page.paragraph(
        "HDP is heterogeneous defect prediction, from Table 2 of Nam and Kim (ESEC/FSE 2015) and of Nam, Fu, "
        "Kim, Menzies and Tan (IEEE TSE 44(9), 2018). UDP is the later paper's unsupervised method. As "
        "here, neither has a site's labels, and HDP's sources come from other groups. The figures are not "
        "quite alike: theirs are medians over single sources and halves of the site, and count only sources "
        "for which HDP finds a match. Ours use all the sources at once. The 2018 paper has six more tables."
    )
    if SumOfRanks.kind in ours:
        page.paragraph(
            f"{SumOfRanks.kind} is a control that learns nothing: it takes the modules with the largest "
            "metrics for the likeliest to have a defect. Only a gain over it is owed to the sources."
        )
    best = table.eq(table.max(axis=1), axis=0)
    page.table(f"{outcomes.task}/published", table, "AUC with no labels; the best in bold.", bold=best)
