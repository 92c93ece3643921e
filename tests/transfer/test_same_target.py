"""With `same_target`, a site without labels gets its level and its unit from the sources."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.errors import InputError

ROTTERDAM = Path(os.environ.get("CHAMELEON_DATA_MIRROR", Path(__file__).parents[3] / "shared" / "data"))
ROTTERDAM /= "sites/breast_cancer_recurrence/rotterdam.parquet"
RELEASES = Path(__file__).parents[1] / "releases"


@pytest.mark.parametrize("sicker", [False, True])
def test_a_site_of_sicker_patients_gets_higher_risks(prior, site, sicker):
    X, y = site(3000, 5)
    chosen = X.enzyme > 2.2 if sicker else X.enzyme < 0.9
    model = ChameleonClassifier(prior).fit(X[chosen], None, same_target=True)
    assert_allclose(model.predict_proba(X[chosen])[:, 0].mean(), (y[chosen] == "sick").mean(), atol=0.08)
    assert any("rests on" in note and "'enzyme'" in note for note in model.notes_)


def test_a_number_keeps_its_unit_and_is_saved(price_prior, priced, tmp_path):
    X, y = priced(3000, 5, scale=0.001)
    X, y = X[X.area > 95], y[X.area > 95]
    model = ChameleonRegressor(price_prior).fit(X, None, same_target=True)
    assert_allclose(model.predict(X).mean(), y.mean(), rtol=0.15)
    assert model.score(X, y) > 0.4
    model.save(tmp_path / "model")
    assert_array_equal(ChameleonRegressor.load(tmp_path / "model").predict(X), model.predict(X))
    with pytest.raises(InputError, match="needs labelled rows"):
        model.predict_interval(X)


def test_a_column_in_an_unknown_unit_does_not_move_the_level_and_says_so(prior, many):
    X, y = many
    with pytest.warns(UserWarning, match="units of 'enzyme' are not known to agree"):
        model = ChameleonClassifier(prior).fit(X.assign(enzyme=X.enzyme * 37), None, same_target=True)
    assert_allclose(
        model.predict_proba(X.assign(enzyme=X.enzyme * 37))[:, 0].mean(), (y == "sick").mean(), atol=0.06
    )


def test_it_is_refused_where_there_is_no_level_to_carry(few):
    with pytest.raises(InputError, match="needs a prior"):
        ChameleonClassifier().fit(*few, same_target=True)
    old = ChameleonRegressor.load(RELEASES / "86d27b8" / "number_no_labels.model").prior
    with pytest.raises(InputError, match="Learn the prior again"):
        ChameleonRegressor(old).fit(few[0], None, same_target=True)


@pytest.mark.skipif(not ROTTERDAM.exists(), reason="It needs the Rotterdam table of the data mirror.")
@pytest.mark.parametrize("nodes", ["nodes == 0", "nodes >= 4"])
def test_rotterdam_s_patients_by_their_nodes(nodes):
    from tabchameleon.study.sites.catalogue.building import catalogue_family

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHAMELEON_DATA_MIRROR", str(ROTTERDAM.parents[2]))
        whole = next(s for s in catalogue_family("breast_cancer_recurrence").sites if s.name == "rotterdam")
    X, y = whole.features, pd.Series(whole.target)
    half = np.random.default_rng(0).random(len(X)) < 0.5
    rows = X[~half].query(nodes)
    model = ChameleonClassifier(Prior.learn([(X[half], y[half])], summary_only=True)).fit(
        rows, None, same_target=True
    )
    stated, observed = model.predict_proba(rows)[:, 1].mean(), (y[rows.index] == "yes").mean()
    print(f"{nodes}: mean risk {stated:.3f}, observed {observed:.3f}")
    assert abs(stated - observed) < 0.08
