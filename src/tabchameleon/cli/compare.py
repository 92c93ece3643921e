"""`chameleon compare`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import Encoding, NoHeader, blaming, check_outputs, plain_warnings
from tabchameleon.errors import InputError

OUTPUTS = (
    *("index.html", "statistics.json"),
    *(f"cd_{test}.{kind}" for test in ("nemenyi", "wilcoxon_holm") for kind in ("svg", "pdf")),
    *(
        f"{table}.{kind}"
        for table in ("p_nemenyi", "p_wilcoxon_holm", "mean_scores")
        for kind in ("csv", "tex")
    ),
)


@plain_warnings()
def compare(
    scores: Annotated[
        Path, typer.Argument(help="Wide (a column for each method) or long, like results.csv.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the page, diagrams and statistics.")
    ],
    mode: Annotated[str | None, typer.Option(help="Use only the rows of this mode.")] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="The scores are errors or losses.")
    ] = False,
    score: Annotated[
        str | None,
        typer.Option(metavar="COL", help="A long table's column of scores, if not accuracy or loss."),
    ] = None,
    no_header: NoHeader = False,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=VALUE", help="Use only the rows with this value. May be repeated."),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Rank methods over data sets, test the differences, and draw critical-difference diagrams."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    check_outputs((out / name for name in OUTPUTS), [scores])
    from tabchameleon.analysis.scores import read_scores

    if any("=" not in condition for condition in where or ()):
        raise InputError("--where takes a column and its value, as in --where split=test.")
    chosen = dict(condition.split("=", 1) for condition in where or ())
    table = read_scores(scores, mode, score, lower_is_better, not no_header, encoding=encoding, where=chosen)

    from tabchameleon.analysis.page import Page
    from tabchameleon.analysis.significance import add_comparison
    from tabchameleon.analysis.statistics import compare_methods
    from tabchameleon.analysis.verdict import listed, verdict

    with blaming(scores):
        comparison = compare_methods(table, lower_is_better)
    subject = (
        f"Comparing {table.columns.name or 'scores'}{f' in mode {mode}' if mode else ''}"
        f"{f' where {listed(where)}' if where else ''}; "
        f"{'lower' if lower_is_better else 'higher'} is better."
    )
    page = Page(out, "Comparison of methods")
    page.paragraph(subject)
    add_comparison(page, comparison)
    means = comparison.scores
    best = means.eq(means.min(axis=1) if lower_is_better else means.max(axis=1), axis=0)
    cells = means.map("{:.4f}".format if 0.01 <= means.abs().max(axis=None) < 1e4 else "{:.4e}".format)
    page.table("mean_scores", cells, "The scores compared; the best in bold.", bold=best)
    print(subject, *verdict(comparison), f"Wrote {page.write()}", sep="\n")
