import ast
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tabchameleon.analysis.design import Design, Floor, Gain
from tabchameleon.analysis.report import write_report
from tabchameleon.analysis.style import Legend
from tabchameleon.study.tabular.published import published_accuracies

HOSTILE = "=<b>$x_$ & 50%"
LEVELS = {"pad": 0.5, "chameleon": 0.6, "logistic": 0.55, "extra_trees": 0.58, "chameleon_plus": 0.7}
DESIGN = Design(
    Legend.of(LEVELS, {}),
    transductive=["chameleon", "pad"],
    remarks=[HOSTILE],
    gains=[
        Gain("gain_over_pad", "chameleon", ["pad"], also=list(LEVELS)[1:]),
        Gain("gain_over_baselines", "chameleon_plus", ["logistic", "extra_trees"]),
    ],
    floors=[Floor("every_gain", "pad", ["chameleon", "logistic"], order="logistic")],
    curve_episodes=160,
    inner_curve_episodes=16,
)


def results(datasets, methods, seeds, mode="split"):
    rows = [(d, mode, m, s, LEVELS[m] + 0.02 * s, 1.0) for d in datasets for m in methods for s in seeds]
    return pd.DataFrame(rows, columns=["dataset", "mode", "method", "seed", "accuracy", "loss"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = results(["wdbc", HOSTILE], LEVELS, [0, 1])
    rows.loc[(rows["dataset"] == "wdbc") & (rows["method"] == "logistic"), "accuracy"] += 0.2
    trained = rows[rows["method"] == "chameleon"]
    write_report(
        folder,
        HOSTILE,
        pd.concat([rows, results(["hearts_to_diabetes"], ["chameleon"], [0], "cross")]),
        DESIGN,
        curves=pd.concat([trained.assign(step=0, accuracy=0.25), trained.assign(step=100)]),
        inner_curves=pd.concat([trained.assign(checkpoint=100, step=step) for step in (0, 1)]),
        heat_maps={"chameleon": {HOSTILE: pd.DataFrame(np.eye(2), index=[HOSTILE, "年齢"])}},
        facts={"Processor": HOSTILE},
        published=published_accuracies(),
    )
    return folder


@pytest.fixture(scope="module")
def html(folder):
    return (folder / "index.html").read_text("utf-8")


def test_the_page_stands_alone_and_its_links_lead_to_files(folder, html):
    targets = re.findall(r'(?:href|src)="([^"]*)"', html)
    files = [target for target in targets if not target.startswith(("#", "data:"))]
    assert {"split/every_gain.pdf", "split/accuracy.tex", "split/inner_curves.svg", "heat_maps.svg"} <= set(
        files
    )
    assert all((folder / name).stat().st_size for name in files)
    assert not re.search("<script|<img", html)


def test_tables_hold_mean_and_standard_deviation(folder):
    table = pd.read_csv(folder / "split" / "accuracy.csv", index_col=0)
    assert table.loc["wdbc", "chameleon"] == "0.610 ± 0.014"
    assert r"\textbf{0.760 $\pm$ 0.014}" in (folder / "split" / "accuracy.tex").read_text("utf-8")


def test_gains_are_over_pad_and_over_the_better_baseline(html):
    assert "chameleon gains +0.100 on average over pad" in html
    assert "ahead on 1 of 2 data sets. Its worst is wdbc (-0.050)" in html


def test_every_methods_gain_is_drawn_for_every_data_set(folder):
    gains = pd.read_csv(folder / "split" / "every_gain.csv", index_col=0)
    assert gains.to_dict("list") == {"chameleon": [0.1, 0.1], "logistic": [0.25, 0.05]}
    texts = set(ElementTree.parse(folder / "split" / "every_gain.svg").getroot().itertext())
    assert {"wdbc", HOSTILE, "chameleon", "logistic", "Accuracy minus that of pad"} <= texts


def test_curves_say_how_many_episodes_they_use(html):
    assert re.findall(r"Each point uses (\d+) test episodes", html) == ["160", "16"]


def test_the_page_says_what_is_transductive_and_what_cannot_be_tested(html):
    assert "Transductive: pad and chameleon." in html
    assert "2 data sets are too few" in html
    assert "cd_wilcoxon_holm" not in html
    assert "fewer than two methods" in html
    assert html.count("Gain over the baselines") == 1  # the other mode lacks the baselines


def test_our_figures_stand_beside_the_papers(html):
    assert "The mean absolute error of accuracy is 0.0647, over 1 published figure." in html
    assert published_accuracies().groupby("mode").size().to_dict() == {
        "cross": 8,
        "no_split": 138,
        "split": 126,
    }


def test_files_for_dvc(folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["split"]["pad"] == {"accuracy": 0.51, "loss": 1.0}
    curves = (folder / "curves.csv").read_text().splitlines()
    assert curves[:4] == [
        "series,step,value",
        "split/pad,0,0.510000",
        "split/chameleon,0,0.250000",
        "split/chameleon,100,0.610000",
    ]
    assert "wdbc,split,pad,0,0.500000,1.000000\n" in (folder / "results.csv").read_text()
    assert json.loads((folder / "split" / "statistics.json").read_text())["mean_ranks"]["pad"] == 5


def test_users_text_stays_text(folder, html):
    assert "<b>$x" not in html
    assert f"\n'{HOSTILE}," in (folder / "results.csv").read_text()
    latex = (folder / "split" / "accuracy.tex").read_text("utf-8")
    assert r"=\textless{}b\textgreater{}\$x\_\$ \& 50\% &" in latex
    for name in ("split/gain_over_pad.svg", "split/learning_curves.svg", "heat_maps.svg"):
        assert HOSTILE in ElementTree.parse(folder / name).getroot().itertext()


def test_one_seed_and_a_method_that_lacks_a_data_set(tmp_path):
    rows = results(["a", "b"], ["pad", "chameleon"], [0])[:-1].assign(loss=np.nan)
    html = write_report(
        tmp_path, "Small", rows, Design(DESIGN.legend), inner_curves=pd.DataFrame()
    ).read_text("utf-8")
    assert "for want of a result on every data set: chameleon" in html
    assert (
        tmp_path / "split" / "accuracy.csv"
    ).read_text() == "dataset,pad,chameleon\na,0.500,0.600\nb,0.500,\n"
    assert json.loads((tmp_path / "metrics.json").read_text())["split"]["pad"]["loss"] is None


def test_analysis_knows_no_method_by_name():
    from tabchameleon import analysis
    from tabchameleon.methods.registry import METHODS

    for path in Path(analysis.__file__).parent.glob("*.py"):
        constants = {
            node.value for node in ast.walk(ast.parse(path.read_bytes())) if type(node) is ast.Constant
        }
        assert not constants & set(METHODS), path


def test_a_method_keeps_its_look_and_others_get_free_ones():
    legend = Legend.of(["mine", "ours", "theirs"], {"ours": 4, "absent": 1})
    assert legend.in_order(["theirs", "b", "a", "mine"]) == ["mine", "theirs", "a", "b"]
    looks = legend.looks(["mine", "ours", "theirs", "new"])
    assert len({look["color"] for look in looks.values()}) == 4
    assert legend.looks(["theirs"])["theirs"] == looks["theirs"]
    assert looks["ours"]["color"] == "#0072B2"
