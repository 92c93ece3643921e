"""The methods that are told the true map, or all of the site's labels."""

from dataclasses import replace

import numpy as np
import pytest

from tabchameleon.study.sites.methods.told import AllLabels, BoostingOnTrueMap, PooledOnTrueMap
from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import draws
from tabchameleon.validation.meaning import Meaning
from tabchameleon.validation.scoring import CannotError
from tests.support.sites import clinic, family_of

TRUE_MAP = {
    "north": {"born": "age", "age": "pressure", "s": "smoker"},
    "south": {"age": "age", "pressure": "pressure", "smoker": "smoker"},
}
VALUES = {
    "north": {
        "age": Meaning(direction=-1),
        "pressure": Meaning(missing=["999"]),
        "smoker": Meaning(codes={"1": "smokes", "2": "does not"}),
    },
    "south": {
        "smoker": Meaning(codes={"yes": "smokes", "no": "does not"}),
        "age": Meaning(),
        "pressure": Meaning(),
    },
}


def disguised(frame):
    """With a misleading name, a reversed column, other codes and a missing code."""
    frame = frame.assign(born=2020 - frame["age"], s=np.where(frame["smoker"] == "yes", 1, 2))
    return frame.assign(age=frame["pressure"].mask(frame.index % 25 == 0, 999)).drop(
        columns=["pressure", "smoker"]
    )


def score(method, family, labels, true_map=TRUE_MAP, values=VALUES):
    site = family.sites[0]
    brief = method.brief(site, family.sources(site), true_map, values)
    told = replace(site, features=brief.rows)
    metrics = assess(method.predictor(brief.learned), told, draws(site, labels, 0, 2))["metrics"]
    return metrics.get("auc", metrics.get("spearman"))


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("method", [PooledOnTrueMap(), BoostingOnTrueMap()])
def test_the_true_map_and_values_undo_a_disguise(method, numeric):
    family = family_of(disguised(clinic(0, 300, numeric)), clinic(1, 500, numeric))
    assert min(score(method, family, 0), score(method, family, 20)) > (0.8 if numeric else 0.88)
    assert score(method, family, 0, values={}) < 0.6  # the map alone leaves age reversed


@pytest.mark.parametrize("method", [PooledOnTrueMap(), BoostingOnTrueMap()])
def test_labels_teach_a_column_that_only_the_site_has(method):
    north = disguised(clinic(0, 400))
    north["outcome"] = np.where(north["iron_a"] > 0, "sick", "well")
    family = family_of(north, clinic(1))
    assert score(method, family, 0) < 0.6 < 0.7 < score(method, family, 150)
    with pytest.raises(CannotError, match="no true map"):
        score(method, family, 0, true_map={})


def test_boosting_does_three_classes():
    north, south = (clinic(seed, 300, numeric=True) for seed in (0, 1))
    for frame in (north, south):
        frame["outcome"] = np.array(["low", "middle", "high"])[
            (frame["outcome"].rank(pct=True) * 2.99).astype(int)
        ]
    assert score(BoostingOnTrueMap(), family_of(disguised(north), south), 20) > 0.8


@pytest.mark.parametrize("numeric", [False, True])
def test_the_ceiling_learns_the_signal_and_never_a_rows_own_label(numeric):
    frame = clinic(0, 300, numeric).sort_values("outcome")
    assert score(AllLabels(), family_of(frame, frame), 0) > 0.83
    frame["outcome"] = np.random.default_rng(0).permutation(frame["outcome"])
    assert score(AllLabels(), family_of(frame, frame), 0) == pytest.approx(0 if numeric else 0.5, abs=0.15)
