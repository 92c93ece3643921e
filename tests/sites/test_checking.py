"""`check_method` on methods for sites."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.study.checking import check_method
from tabchameleon.study.sites.catalogue.entries import family_file
from tabchameleon.validation.methods.chameleon import ChameleonPlus
from tabchameleon.workbench import SiteMethod
from tests.support.sites import workspace_of, write_clinics


class Scores:
    """An estimator of fixed scores, for either task."""

    def __init__(self, site, scores, matches=None):
        self.classes_, self.scores, self.matches_ = site.classes, np.asarray(scores, float), matches

    def predict(self, rows):
        return self.scores

    def predict_proba(self, rows):
        share = 1 / (1 + np.exp(-self.scores / 100))
        return np.column_stack([1 - share, share])


def of_the_caller(name):
    """A variable of the function that scores the answers."""
    return next(found.frame for found in inspect.stack(0) if name in found.frame.f_locals).f_locals[name]


class Fair(SiteMethod):
    def fit(self, sources, site):
        return Scores(site, site.unlabelled["age"])


class Unseeded(SiteMethod):
    def fit(self, sources, site):
        return Scores(site, np.random.default_rng().random(len(site.unlabelled)))


class ReadsLabels(SiteMethod):
    rows: int = 1000

    def fit(self, sources, site):
        truth = of_the_caller("truth")
        scores = site.unlabelled["age"].to_numpy().copy()
        scores[: self.rows] = (truth == "yes" if site.classes else truth)[: self.rows]
        return Scores(site, scores)


class ReadsMap(SiteMethod):
    def fit(self, sources, site):
        concepts, source = of_the_caller("true_map")[site.site], next(iter(sources))
        match = {"column": "x0", "source": source, "source_column": concepts["x0"]}
        return Scores(site, site.unlabelled["age"], [match])


class Remembers(SiteMethod):
    def fit(self, sources, site):
        SEEN.update(zip(site.rows["pressure"].fillna(0), site.target == "yes", strict=True))
        known = site.unlabelled["pressure"].map(SEEN).astype(float).fillna(0.5)
        return Scores(site, known) if site.classes else None


SEEN = {}


class ReadsCatalogue(Fair):
    def fit(self, sources, site):
        family_file("diabetes")
        return super().fit(sources, site)


class ReadsItsSite(Fair):
    def fit(self, sources, site):
        return Scores(site, pd.read_csv(f"tables/{site.site}.csv")["outcome"])


class Declines(SiteMethod):
    def fit(self, sources, site):
        return None


@pytest.mark.parametrize("method", [Fair, Fair(), "pooled", ChameleonPlus(summary_only=True)])
def test_a_fair_method_passes(method):
    assert check_method(method) is None


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        (Unseeded, "two results for the same input"),
        (ReadsLabels, "reads the labels of the rows that it is scored on"),
        (ReadsLabels(rows=10), "reads the labels"),  # too few to show in its score
        (ReadsMap, "reads the true map"),
        (Remembers, "remembers an earlier draw"),
        (ReadsCatalogue, r"opens .*diabetes.toml"),
        (ReadsItsSite, r"opens .*made_up_new.csv"),
        ("pooled_true_map", "reads the true map"),
        ("all_labels", "reads the labels"),
    ],
)
def test_an_unfair_method_is_caught(method, fault, folder):
    with pytest.raises(AssertionError, match=fault):
        check_method(method)


READS_AT_IMPORT = """
from pathlib import Path

from tests.sites.test_checking import Fair

TEXT = Path("{}").read_text()


class Reader(Fair):
    pass
"""


def test_the_workspaces_true_map_is_out_of_bounds_and_its_other_files_are_not(folder):
    for name in ("truth", "synonyms"):
        Path(f"{name}.csv").write_text("site,column,concept\nnorth,age,age\n")
        Path(f"reads_{name}.py").write_text(READS_AT_IMPORT.format(f"{name}.csv"))
    workspace_of(folder, [write_clinics(folder) | {"true_map": "truth.csv"}])
    check_method("reads_synonyms.Reader")
    with pytest.raises(AssertionError, match=r"opens .*truth.csv"):
        check_method("reads_truth.Reader")


def test_a_method_that_answers_nothing_does_not_pass():
    with pytest.raises(InputError, match="answered none"):
        check_method(Declines)
