import re
import shutil
import subprocess

import pytest

from tabchameleon.analysis import latex

METHODS = ["scratch", "pad", "untrained", "frozen", "chameleon[meta.inner_steps=5,meta.rate=0.1]", "oracle"]
NAMES = ["jungle_chess_2pcs_raw_endgame_complete", "GesturePhaseSegmentationProcessed", "=<b>$x_$ & 50%"]


def scores(methods, names):
    rows = [[(name, False), *(("0.760 ± 0.014", True) for _ in methods)] for name in names]
    return latex.table(["dataset", *methods], rows)


def test_a_small_table_is_one_plain_tabular():
    assert scores(["pad"], ["wdbc"]).splitlines()[1:4] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"dataset & pad \\",
    ]


def test_a_large_table_is_split_and_loses_no_cell():
    text = scores(METHODS, 20 * NAMES)
    assert text.count(r"\begin{tabular}") > 2
    assert text.count("0.760") == 6 * 60


def test_a_break_point_changes_no_text():
    for name in (*METHODS, *NAMES):
        assert latex.escaped(name, breakable=True).replace(r"\allowbreak{}", "") == latex.escaped(name)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_fit_the_page_of_an_article(tmp_path):
    tables = [scores(METHODS[:count], names) for count in (1, 3, 6) for names in (["wdbc"], 30 * NAMES)]
    body = "\n\n".join(tables)
    start = r"\documentclass{article}\usepackage{booktabs}\parindent0pt\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}")
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, text=True)
    assert re.findall("Overfull.*", log) == []
