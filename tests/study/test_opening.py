"""What a study's report opens and closes with."""

import hashlib
import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import tabchameleon
from tabchameleon import InputError
from tabchameleon.methods.registry import METHODS
from tabchameleon.records import Record
from tabchameleon.study.tabular.descriptions import LINES
from tabchameleon.study.workspace import Workspace
from tabchameleon.target_models import TargetModelsProfile
from tests.support.manual import documented
from tests.support.processes import git
from tests.support.studies import downloaded, metrics, run_study, write_params


def page_of(workspace):
    run_study(workspace)
    workspace.analyse()
    return html.unescape((workspace.report / "index.html").read_text("utf-8"))


def conclusion(page):
    return re.findall("<li>(.*)</li>", re.search(r'</h1>\s*<ul class="verdict">(.*?)</ul>', page, re.S)[1])


def test_the_documented_aligner_leads_its_report_with_its_paired_gain(folder):
    (folder / "my_models.py").write_text(documented("python", "class Attention"))
    params = YAML(typ="safe").load(
        documented("yaml", "profile: attention") + documented("yaml", "focus: attention")
    )
    smaller = {"seeds": [0, 1], "episodes": 16, "pretrain": {"epochs": 2}, "meta": {"steps": 2}}
    del params["profiles"]["attention"]["methods"][0]  # pad
    params["profiles"]["attention"] |= smaller
    YAML(typ="safe").dump(params, folder / "params.yaml")
    (workspace := Workspace.open(folder)).download("cpu")
    page = page_of(workspace)

    means = (
        pd.Series({labels: m["accuracy"] for labels, m in metrics(workspace).items()}).groupby(level=2).mean()
    )
    gain = means["attention"] - means["chameleon"]
    (sentence,) = conclusion(page)
    assert workspace.conclusion() == [sentence]
    assert sentence.startswith(
        f"No-Split: attention gains {gain:+.3f} in accuracy over chameleon (paired 95%"
    )
    assert re.findall("<h2.*?>(.*?)<", page)[0] == "No-Split: attention against chameleon"
    assert "As chameleon, with the aligner my_models.Attention: Self-attention over" in page
    alignment = pd.read_csv(workspace.report / "no_split/alignment.csv", index_col=0)
    assert alignment.notna().all(axis=None)
    assert set(alignment.index) == {"attention", "chameleon"}
    assert re.findall(r"Where the aligner of (\w+)", page) == ["attention", "chameleon"]
    assert ">attention<" in (workspace.report / "no_split/learning_curves.svg").read_text()


def test_the_oracle_is_never_the_winner_and_the_manifest_tells_old_cells_apart(folder):
    git(folder, "init", "commit --allow-empty -m start")
    (folder / "cooling.py").write_text(documented("python", "class Cooling"))
    methods = ["pad", "oracle", "logistic", {"name": "cool", "method": "cooling.Cooling"}]
    run_study(workspace := downloaded(folder, methods=methods, modes=["split"]))
    for cell in workspace.plan().cells:
        if cell.labels["method"] == "oracle":
            record = workspace.store.read(cell.unit.key)
            usage = {"cpu_seconds": 1}  # as the first release wrote it
            changes = {"metrics": {"accuracy": 1.0, "loss": 0.0}, "usage": usage}
            workspace.store.write(cell.unit.key, Record(record.meta | changes, record.arrays))
    page, report = page_of(workspace), workspace.report

    verdicts = " ".join(re.findall(r'<ul class="verdict">(.*?)</ul>', page, re.S))
    assert "has the best mean accuracy" in conclusion(page)[0]
    assert "among 3 methods" in verdicts
    assert "oracle" not in verdicts
    assert "<b>1.000" not in page
    statistics = json.loads((report / "split/statistics.json").read_text())
    assert statistics["mean_ranks"]["oracle"] == 1
    assert "oracle" not in statistics["without_yardsticks"]["mean_ranks"]
    assert f"<dt>pad</dt><dd>{LINES['pad']}" in page
    assert "cooling.Cooling: The nearest class mean, at a falling temperature." in page

    assert ">cool<" in (report / "split/learning_curves.svg").read_text()
    assert ">temperature<" in (report / "split/own_curves.svg").read_text()
    assert (report / "split/own_metrics.csv").read_text().startswith("method,share of zeros\ncool,")
    assert "cool: correlations" in page

    manifest = json.loads((report / "manifest.json").read_text())
    commit, versions = git(folder, "rev-parse HEAD"), manifest["report"]["versions"]
    assert (versions["tabchameleon"], versions["numpy"]) == (tabchameleon.__version__, np.__version__)
    assert manifest["cells"] == [
        {"versions": versions, "commit": commit, "uncommitted_changes": True, "count": 6},
        {"versions": None, "commit": None, "uncommitted_changes": None, "count": 2},
    ]
    assert manifest["files"] == {"blobs.csv": hashlib.sha256((folder / "blobs.csv").read_bytes()).hexdigest()}
    assert manifest["seeds"] == [0, 1]
    assert type(workspace.profile).model_fields.keys() == manifest["settings"].keys()
    assert manifest["methods"]["pad"]["meta"]["inner_steps"] == 3
    paragraph = (report / "manifest.tex").read_text().replace(r"\allowbreak{}", "")
    for fact in (
        commit[:12],
        manifest["data"]["blobs/source"][:12],
        r"meta.inner\_steps = 3",
        "Seeds: 0 and 1",
    ):
        assert fact in paragraph
        assert fact.startswith(("meta", "Seeds")) or fact in page


def test_every_built_in_method_has_its_line():
    assert LINES.keys() == METHODS.keys()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"focus": "chamelon"}, "Did you mean 'chameleon'"),
        ({"focus": "pad", "against": "pad"}, "Name two methods"),
        ({"against": "pad", "sweep": {"meta.rate": [0.1, 1]}}, r"such as 'pad\[meta.rate=0.1\]'"),
    ],
)
def test_a_wrong_focus_stops_the_first_stage(folder, changes, message):
    write_params(folder, **changes)
    with pytest.raises(InputError, match=message):
        Workspace.open(folder).check()


def test_a_study_whose_methods_have_many_arms_takes_no_focus():
    profile = TargetModelsProfile(study="target_models", sinusoid={}, focus="protonet")
    with pytest.raises(InputError, match="takes no `focus`"):
        profile.check_focus(profile.outline().cells)
