"""The headline figures of the README and the docs are those of reports/published/.

A failure lists each wrong figure with the right one. A table is known by its header, and a figure in a
sentence by the words around it: after rewording either, reword it here.
"""

import json
import re
from functools import cache

import pandas as pd
import pytest

from tabchameleon.study.tabular.published import published_accuracies
from tests.support.manual import ROOT, tables, text_of

PUBLISHED = ROOT / "reports" / "published"
README, RESULTS, TARGET_MODELS = "README.md", "docs/results.md", "docs/target-models.md"
MINUS = "\N{MINUS SIGN}"
FIGURE = rf"(?<![\w.])[-+{MINUS}]?(?:\d+\.\d+%?|\d+%)"
MODES = {"No-Split": "no_split", "Split": "split"}


@cache
def metrics(profile):
    return json.loads((PUBLISHED / profile / "metrics.json").read_text())


@cache
def accuracies(profile, mode):
    """Data sets by methods."""
    rows = pd.read_csv(PUBLISHED / profile / "results.csv").query("mode == @mode")
    return rows.pivot_table("accuracy", "dataset", "method")


def report_table(path):
    return pd.read_csv(PUBLISHED / path, index_col=0)


def figures_in(text):
    return [float(figure) for figure in re.findall(FIGURE, text)]


def at_sites(method, metric):
    """None for what the method cannot do."""
    task = "regression" if metric.startswith(("spearman", "r2")) else "classification"
    return metrics("sites")[task][method].get(metric)


def gains(profile, mode):
    scores = accuracies(profile, mode)
    return scores["chameleon_plus"] - scores[["logistic", "extra_trees"]].max(axis=1)


def dataset_named(row):
    return row.lower().replace("fashion-mnist", "fashion").replace(" ", "_")


def error_from_the_paper(mode):
    return report_table(f"paper/{mode}/published_summary.csv")["absolute error"].mean()


# For each table: the right content of a cell, from its row's first cell and its column's position from 0.


def readme(row, column):
    metric = ["auc_at_0", "auc_at_20", "spearman_at_0", "spearman_at_20"][column]
    linear = "logistic" if column < 2 else "ridge"
    return at_sites(
        {"Linear": linear, "The": "pooled", "Chameleon+": "chameleon_plus"}[row.split()[0]], metric
    )


def classes(row, column):
    return at_sites(row, ["auc_at_0", "auc_at_20", "auc_at_100", "log_loss_at_20"][column])


def numbers(row, column):
    return at_sites(row, ["spearman_at_0", "spearman_at_20", "spearman_at_100", "r2_at_20"][column])


def maps(row, column):
    found = metrics("sites")[["classification", "regression"][column]]["chameleon_plus"]
    if row.startswith("Rows inside"):
        return [found["coverage_at_20"], found["coverage_at_100"]] if column else None
    return found["map_f1_at_20" if "F1" in row else "map_confident_right_at_20"]


def defects(row, column):
    method = ["chameleon_plus", "sum_of_ranks", "pooled", "HDP 2015", "HDP 2018"][column]
    return report_table("defects/classification/published.csv").loc["Mean", method]


def paper(row, column):
    mode = ["no_split", "split"][column // 2]
    if column % 2:
        return report_table(f"paper/{mode}/published_summary.csv")["paper"].get(row)
    return metrics("paper")[mode][row]["accuracy"]


def across_tables(row, column):
    method = ["pad", "untrained", "frozen", "chameleon", "logistic"][column]
    if row.startswith("Control"):
        return accuracies("cross_table", "training_rows").loc["fashion_to_itself", method]
    dataset = dataset_named(row)
    theirs = published_accuracies().query("dataset == @dataset and method == @method")["accuracy"]
    return [accuracies("cross_table", "cross").loc[dataset, method], *theirs]


def paper_on_sites(row, column):
    return at_sites(["pad", "frozen", "chameleon"][column], "auc_at_20" if row == "AUC" else "map_f1_at_20")


def transfer(row, column):
    mode = ["no_split", "split"][column]
    found = gains("transfer", mode)
    if row.startswith("Its"):
        return [found.idxmin(), found.min()] if "worst" in row else found.mean()
    return metrics("transfer")[mode][row]["accuracy"]


def hospitals(row, column):
    scores = accuracies("hospitals", "cross")
    sites = ["cleveland", "hungarian", "long_beach"] if row == "Mean" else [row.lower().replace(" ", "_")]
    method = ["logistic", "extra_trees", "support_only", "chameleon_plus", "chameleon_plus"][column]
    return scores.loc[[site + "_recoded" * (column == 4) for site in sites], method].mean()


def useless_priors(row, column):
    method = ["logistic", "support_only", "chameleon_plus"][column]
    return accuracies("useless_priors", "cross").loc[dataset_named(row), method]


def scarce_tasks(row, column):
    arms = {"query labels": "S/Q", "new split": "S/Q resplit", "support": "support labels"}
    arms |= {"query rows": "S/T-100% (λ 1, query)", "fresh": "S/T-100% (λ 1, fresh)"}
    arm = next(arm for words, arm in arms.items() if words in row)
    errors = report_table("target_models_controls/scarce_tasks/errors.csv")["From the labels"]
    return figures_in(errors[f"{['ProtoNet', 'MAML'][column]} {arm}"])


def authors_program(row, column):
    folder = "target_models_controls/authors_program"
    if not column:
        return figures_in(report_table(f"{folder}/accuracy.csv").loc[f"{row}: S/Q", "All points"])[0]
    arm = f"{row}: {['S/T-10%', 'true labels'][column - 1]}"
    return list(report_table(f"{folder}/against_sq.csv").loc[arm, ["Difference", "±"]])


TABLES = {
    "Method | AUC, no labels | AUC, 20 labels": (README, readme),
    "sites with two classes | AUC, no labels | 20 labels | 100 labels | Log loss": (RESULTS, classes),
    "sites with a numeric target | Spearman, no labels | 20 labels | 100 labels | R²": (RESULTS, numbers),
    "At 20 labels | Two classes | Numeric": (RESULTS, maps),
    "Mean AUC | chameleon_plus | sum_of_ranks | pooled": (RESULTS, defects),
    "Method | No-Split | Published | Split | Published": (RESULTS, paper),
    " | pad | untrained | frozen | chameleon | logistic": (RESULTS, across_tables),
    "At real sites | pad | frozen | chameleon": (RESULTS, paper_on_sites),
    " | No-Split | Split": (RESULTS, transfer),
    "New site | logistic | extra_trees | support_only | chameleon_plus": (RESULTS, hospitals),
    "Prior and new table | logistic | support_only | chameleon_plus": (RESULTS, useless_priors),
    "The solver is scored on | ProtoNet | MAML": (TARGET_MODELS, scarce_tasks),
    "Steps and rate | S/Q | S/T minus S/Q": (TARGET_MODELS, authors_program),
}
SENTENCES = {
    "reproduced within # on average, and within #": (
        README,
        lambda: map(error_from_the_paper, MODES.values()),
    ),
    "absolute error is # in No-Split and # in Split": (
        RESULTS,
        lambda: map(error_from_the_paper, MODES.values()),
    ),
    "are poor (log loss #)": (RESULTS, lambda: [at_sites("chameleon_plus", "log_loss_at_0")]),
    "baseline is # in No-Split and # in Split, and at least #": (
        RESULTS,
        lambda: [
            *(gains("transfer_unseen", mode).mean() for mode in MODES.values()),
            min(gains("transfer_unseen", mode).min() for mode in MODES.values()),
        ],
    ),
}


def like(shown, value):
    """`value` with the digits, sign and unit of the figure that is shown, or that figure if it is right."""
    unit, digits = "%" * shown.endswith("%"), len(shown.rstrip("%").partition(".")[2])
    value *= 100 if unit else 1
    # The reports are rounded too, so a figure at the border may go either way.
    if abs(float(shown.rstrip("%").replace(MINUS, "-")) - value) <= 0.502 * 10**-digits:
        return shown
    return f"{value:{'' if shown[0].isdigit() else '+'}.{digits}f}{unit}".replace("-", MINUS)


def corrected(cell, right):
    """`right` is a figure, a list of figures and names, or None for an empty cell."""
    right = [] if right is None else right if isinstance(right, list) else [right]
    values = [value for value in right if not isinstance(value, str)]
    if len(re.findall(FIGURE, cell)) != len(values) or any(
        isinstance(n, str) and n not in cell for n in right
    ):
        return ", ".join(value if isinstance(value, str) else f"{value:.3f}" for value in right)
    return re.sub(FIGURE, lambda shown: like(shown[0], values.pop(0)), cell)


def mistakes_in_table(text, header, truth):
    found = [table for table in tables(text) if header in " | ".join(table[0])]
    assert len(found) == 1, f"There should be one table with the header {header!r}."
    (names, *rows), mistakes = found[0], []
    for row, *cells in rows:
        for column, cell in enumerate(cells):
            if (right := corrected(cell, truth(row, column))) != cell:
                mistakes.append(f"{row} / {names[column + 1]}: {cell!r} should be {right!r}")
    return mistakes


def mistakes_in_sentence(text, words, truth):
    found = re.search(FIGURE.join(map(re.escape, words.split("#"))), " ".join(text.split()))
    assert found, f"No sentence says {words!r}, with a figure for each #."
    right = corrected(found[0], list(truth()))
    return [f"{found[0]!r} should be {right!r}"] * (right != found[0])


@pytest.mark.parametrize("header", TABLES, ids=[truth.__name__ for _, truth in TABLES.values()])
def test_a_table_has_the_published_figures(header):
    page, truth = TABLES[header]
    if mistakes := mistakes_in_table(text_of(page), header, truth):
        pytest.fail("\n".join([f"In {page}:", *mistakes]), pytrace=False)


@pytest.mark.parametrize("words", SENTENCES)
def test_a_sentence_has_the_published_figures(words):
    page, truth = SENTENCES[words]
    if mistakes := mistakes_in_sentence(text_of(page), words, truth):
        pytest.fail("\n".join([f"In {page}:", *mistakes]), pytrace=False)


def test_a_changed_figure_is_found_and_put_right():
    right = f"{at_sites('chameleon_plus', 'auc_at_20'):.3f}"
    wrong, header = f"{float(right) + 0.002:.3f}", next(iter(TABLES))
    mistakes = mistakes_in_table(text_of(README).replace(right, wrong), header, readme)
    assert f"Chameleon+ / AUC, 20 labels: '{wrong}' should be '{right}'" in mistakes
    assert mistakes_in_sentence("It gains\n+0.10, in 5%.", "gains #, in #", lambda: [-0.2, 0.05]) == [
        f"'gains +0.10, in 5%' should be 'gains {MINUS}0.20, in 5%'"
    ]
