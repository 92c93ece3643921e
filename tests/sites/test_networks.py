"""The Chameleon paper's methods between sites."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabchameleon.episodes.stack import Stack
from tabchameleon.records import Record
from tabchameleon.study.runner import compute_here
from tabchameleon.study.sites.methods.networks import Chameleon, Pad
from tabchameleon.study.sites.methods.sources import Sources, shared_columns
from tabchameleon.validation.drawing import draw
from tabchameleon.validation.scoring import CannotError, question
from tests.support.sites import NAMES, clinic, family_of, results_of, workspace_of, write_clinics

META = {"meta": {"steps": 150, "rate": 1}}
PAD = {"name": "pad", "params": META}
FROZEN, CHAMELEON = (
    {"name": name, "params": META | {"pretrain": {"steps": 3000, "rate": 0.003}}}
    for name in ("frozen", "chameleon")
)
SHAPES = ("high", "flag", "skewed")
TRUTH = [(site, f"{site}_{shape}", shape) for site in NAMES for shape in SHAPES]


def write_sites(folder, truth=TRUTH, **options):
    """Columns of three shapes, under other names and in another order at each site.

    One raises the risk and one lowers it, so a network that cannot tell them apart learns nothing.
    """
    for seed, site in enumerate(NAMES):
        rng = np.random.default_rng(seed)
        high, flag, skewed = rng.beta(4, 1, 300), rng.random(300) < 0.5, rng.beta(1, 4, 300)
        columns = [
            (f"{site}_{shape}", values)
            for shape, values in zip(SHAPES, (high, 1 * flag, skewed), strict=True)
        ]
        frame = pd.DataFrame(dict(columns[seed:] + columns[:seed] + [(f"{site}_own", rng.normal(size=300))]))
        risk = high - skewed + 0.05 * rng.normal(size=300)
        frame.assign(outcome=np.where(risk > 0.65, "sick", "well")).to_csv(
            folder / f"{site}.csv", index=False
        )
    family = {"name": "shapes", "target": "outcome", "sites": [f"{site}.csv" for site in NAMES]}
    if truth:
        pd.DataFrame(truth, columns=["site", "column", "concept"]).to_csv(folder / "truth.csv", index=False)
        family["true_map"] = "truth.csv"
    return family | options


def north(folder, truth, method=CHAMELEON):
    workspace = workspace_of(folder, [write_sites(folder, truth)], methods=[method])
    cell = workspace.plan().cells[0]
    assert cell.labels["site"] == "north"
    return workspace, cell.unit


def test_the_aligner_finds_columns_by_their_values_and_beats_padding(folder):
    families = [write_sites(folder), write_clinics(folder, numeric=True, suffix="_costs")]
    workspace = workspace_of(
        folder, families, methods=["logistic", PAD, FROZEN, CHAMELEON], labels=[0, 20, 50]
    )
    results = results_of(workspace)
    ours = results[results["method"].isin(["pad", "frozen", "chameleon"])]
    assert set(zip(ours["family"], ours["labels"], strict=True)) == {("shapes", 20)}
    means = ours.groupby(["metric", "method"])["value"].mean()
    assert min(means["auc", "frozen"], means["auc", "chameleon"]) > 0.85 > 0.7 > means["auc", "pad"]
    # Each site's own column is matched too, and wrongly.
    assert dict(means["map_f1"]) == pytest.approx(dict.fromkeys(("frozen", "chameleon"), 6 / 7), abs=1e-5)

    page = (workspace.report / "index.html").read_text()
    assert "pad, frozen and chameleon cannot do this task with no or 50 labels" in page
    assert "networks predict classes" in page
    assert "over pad, and is ahead at 3 of 3 sites" in page
    table = pd.read_csv(workspace.report / "classification" / "networks_at_20.csv", index_col=0)
    assert table.loc["shapes", "frozen"] == pytest.approx(means["auc", "frozen"], abs=1e-3)


def test_no_fact_of_the_left_out_sites_map_reaches_the_networks(folder):
    sources = [row for row in TRUTH if row[0] != "north"]
    wrong = [("north", "north_high", "skewed"), ("north", "north_skewed", "high")]
    other_maps = [
        sources,
        wrong + sources,
        # A source's column is listed only because north has a counterpart.
        [*TRUTH, ("north", "north_own", "own"), ("south", "south_own", "own")],
        # The order and the names of concepts may come from north's columns.
        [(site, column, f"north_{concept[::-1]}") for site, column, concept in reversed(TRUTH)],
    ]
    workspace, honest = north(folder, TRUTH)
    # The key covers all that training reads, so equal keys are equal weights.
    assert {north(folder, truth)[1].prior.key for truth in other_maps} == {honest.prior.key}
    assert north(folder, TRUTH[:-1])[1].prior.key != honest.prior.key  # while the sources' map does count
    assert honest.site not in (*honest.prior.needs, *honest.prior.aligner.needs)
    assert honest.true_map not in (*honest.prior.needs, *honest.prior.aligner.needs)

    scores = []
    for truth in (TRUTH, wrong + sources):
        workspace, cell = north(folder, truth)
        compute_here([cell], workspace.store)
        scores.append(workspace.store.read(cell.key).meta["metrics"])
    assert [scores[0][metric] for metric in ("auc", "log_loss")] == [scores[1]["auc"], scores[1]["log_loss"]]
    assert scores[0]["map_recall"] == 1
    assert scores[1]["map_recall"] == 0


def test_without_a_true_map_only_padding_is_scored(folder):
    workspace = workspace_of(folder, [write_sites(folder, None)], methods=[PAD, FROZEN, CHAMELEON])
    assert set(results_of(workspace)["method"]) == {"pad"}
    page = (workspace.report / "index.html").read_text()
    assert "frozen and chameleon cannot do this task at north, south and west with 20 labels" in page
    assert "needs a true map" in page


def test_seeds_train_anew_and_two_methods_share_an_aligner(folder):
    plan = workspace_of(folder, [write_sites(folder)], methods=[FROZEN, CHAMELEON], seeds=[0, 1]).plan()
    assert len({unit.key for unit in plan.pretrain}) == 3 * 2 * 2
    assert len({unit.aligner.key for unit in plan.pretrain}) == 3 * 2


def test_the_schema_is_the_union_of_the_sources_columns():
    frames = clinic(0)[["age", "smoker", "outcome"]], clinic(1)[["pressure", "age", "outcome"]]
    sites = family_of(*frames).sites
    shared = shared_columns({"north": {"age": "a"}, "south": {"age": "a"}}, NAMES[:2])
    features, positions = Sources.of(sites, 20, True).schema(shared)
    assert features == [("north", "age"), ("north", "smoker"), ("south", "pressure")]
    assert positions.tolist() == [[0, 1], [2, 0]]
    assert Sources.of(sites[:1], 20, True).schema(())[1].tolist() == [[0, 1]]  # one source is its own map


def test_a_block_or_a_meta_batch_is_of_one_table():
    values = [np.full((rows, width), width) for rows, width in ((30, 5), (900, 10))]
    stack, rng = Stack.of(values, [np.arange(len(table)) % 2 for table in values]), np.random.default_rng(0)
    tables = stack.tables[stack.draw_blocks(20, 400, rng)]
    assert (tables == tables[:, :1]).all()
    assert tables.mean() == pytest.approx(0.5, abs=0.1)  # though one has thirty times the rows
    rows, columns, widths = stack.draw_episodes(10, 4, 400, rng)
    assert (stack.labels[rows].sum(axis=2) == 10).all()
    assert stack.labels[rows].mean(axis=(0, 1)) == pytest.approx(0.5, abs=0.1)  # a row's place tells no label
    seen = {
        (*np.unique(stack.values[rows[step, :, :, None], columns[step, :, None, :width]]), width)
        for step, width in enumerate(widths)
    }
    assert seen == {(5, width) for width in range(2, 6)} | {(10, width) for width in range(4, 11)}


def answer(method, site, *sources, change=lambda asked: asked):
    scored, *others = family_of(site, *sources).sites
    aligner = method.recipe.reorder(others, (), 0) if method.recipe else Record()
    return method.predictor(method.meta_train(others, aligner, 0))(
        change(question(scored, draw(scored, 20, 0)))
    )


@pytest.mark.parametrize("method", [Pad(**META), Chameleon(**CHAMELEON["params"])], ids=["pad", "chameleon"])
def test_a_site_may_be_wider_than_its_sources_and_have_gaps(method):
    site = clinic(0, rows=157)
    site.loc[::7, "age"] = np.nan
    found = answer(method, site, clinic(1)[["age", "smoker", "outcome"]])
    assert found.values.shape == (137, 2)
    assert found.values.sum(axis=1) == pytest.approx(1)


def test_every_block_of_query_rows_gets_the_same_weights():
    def repeated(asked):
        return replace(asked, unlabelled=pd.concat([asked.unlabelled[:20]] * 3))

    first, *others = np.split(answer(Pad(**META), clinic(0), clinic(1), change=repeated).values, 3)
    assert all(np.array_equal(first, other) for other in others)


RESPELT = clinic(2).replace({"outcome": {"sick": "cad"}})


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([clinic(0, rows=30), clinic(1)], "cannot spare 20"),
        ([clinic(0), clinic(1, rows=18)], "no source has 10 rows of each class"),
        ([clinic(0), RESPELT], "not spelt like"),
        ([clinic(0), clinic(1), RESPELT], "labels differ from each other"),
        ([clinic(seed).assign(outcome=list("abc") * 53 + ["a"]) for seed in (0, 1)], "many of 3 classes"),
    ],
)
def test_what_the_networks_cannot_do_is_named(frames, reason):
    with pytest.raises(CannotError, match=reason):
        answer(Pad(meta={"steps": 1}), *frames)
