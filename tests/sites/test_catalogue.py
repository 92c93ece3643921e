"""The catalogue's own files, and the tables that they pin."""

import itertools
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.other_families import FAMILIES as KEPT_APART
from tabchameleon.study.params import load_profile
from tabchameleon.study.sites.catalogue.building import catalogue_family
from tabchameleon.study.sites.catalogue.entries import family_file, family_names
from tabchameleon.study.sites.catalogue.truth import true_map, true_values
from tabchameleon.study.sites.loading import FamilyEntry, mirror_family
from tabchameleon.transfer import constants
from tabchameleon.transfer.settings import TransferSettings

PARAMS = Path(__file__).parents[2] / "params.yaml"
FAMILIES = {name: family_file(name) for name in family_names()}


@pytest.fixture
def mirror(shared, monkeypatch):
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(shared / "data"))


def meanings(family, concept):
    of_sites = true_values(FAMILIES[family], FAMILIES[family].sites)
    return {site: found[concept] for site, found in of_sites.items() if concept in found}


def test_the_benchmark_has_every_family_but_nam_and_kims():
    listed = [family.catalogue for family in load_profile(PARAMS, "sites")[1].families]
    assert sorted([*listed, "hdp28"]) == list(FAMILIES)
    assert (len(listed), sum(len(FAMILIES[name].sites) for name in listed)) == (24, 108)


def test_chameleon_plus_declares_the_families_that_its_constants_saw():
    assert set(constants.families(TransferSettings())) <= set(FAMILIES)


def test_no_table_of_the_families_that_are_kept_apart_is_in_the_catalogue():
    paths = " ".join(
        source.path
        for family in FAMILIES.values()
        for site in family.sites.values()
        for source in site.sources
    )
    tables = [example.path.replace("::", "/") for _, examples in KEPT_APART.values() for example in examples]
    assert (len(KEPT_APART), len(tables)) == (4, 15)
    assert "/ISLR/Wage." in paths
    assert [table for table in tables if f"/{table}." in paths] == []


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_is_pinned_and_consistent(name):
    family = FAMILIES[name]
    for site in family.sites.values():
        assert all(source.download.url.startswith("https://") for source in site.sources)
        assert (site.positive is not None or bool(site.labels)) == (family.task == "classification")
    columns = [(site, entry.column) for c in family.concepts.values() for site, entry in c.sites.items()]
    assert len(columns) == len(set(columns))
    assert all(len(c.sites) > 1 and c.sites.keys() <= family.sites.keys() for c in family.concepts.values())
    for concept in family.concepts:  # or a unit would silently go unscored
        units = {meaning.unit for meaning in meanings(name, concept).values() if meaning.certain}
        assert len(units - {None}) <= 1, concept


@pytest.mark.parametrize(
    ("family", "concept", "site", "value", "other", "expected"),
    [
        ("diabetes", "glucose", "bangladesh", 5.55, "pima", 100),
        ("diabetes", "total_cholesterol", "nhanes", 5.17, "virginia", 200),
        ("liver_disease", "bilirubin", "india", 1, "germany_hcv", 17.1),
        ("hypothyroidism", "total_t4", "coomans", 1, "garvan_29", 12.87),
        ("rain_tomorrow", "max_temperature", "seattle", 100, "chicago", 212),
        ("rain_tomorrow", "pressure", "chicago", 29.92, "sydney", 1013.2),
        ("happiness", "weight", "china_2015", 130, "poland_2013", 65),
        ("house_prices", "lot_size", "saratoga", 1, "ames", 43560),
    ],
)
def test_units_convert_as_the_textbooks_say(family, concept, site, value, other, expected):
    own, theirs = (meanings(family, concept)[name] for name in (site, other))
    assert (own.scale * value + own.shift - theirs.shift) / theirs.scale == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize(
    ("family", "site", "column", "concept"),
    [
        ("rain_tomorrow", "chicago", "low_wind", "wind_gust"),
        ("software_defects", "nasa_kc1", "loc", "all_lines"),
        ("software_defects", "softlab_ar", "total_loc", "all_lines"),
        ("coronary_angiography", "tehran", "LDL", None),
        ("heart_disease_risk", "south_africa", "Ldl", None),
    ],
)
def test_a_misleading_name_does_not_decide_a_concept(family, site, column, concept):
    assert true_map(FAMILIES[family], [site])[site].get(column) == concept


@pytest.mark.parametrize("name", FAMILIES)
def test_the_mirror_has_the_pinned_tables_and_the_true_values_fit_them(name, mirror):
    family = catalogue_family(name)
    assert {site.name: len(site.target) for site in family.sites} == {
        site: entry.rows for site, entry in FAMILIES[name].sites.items()
    }
    assert len({tuple(site.classes) for site in family.sites}) == 1
    for site in family.sites:
        assert site.descriptions.keys() <= set(site.features)
        assert sorted(site.order) in ([], site.classes)
        for column, concept in family.true_map.get(site.name, {}).items():
            meaning = family.true_values[site.name][concept]
            words = meaning.words(site.features[column]).dropna()
            if listed := meaning.order or meaning.codes:
                assert set(listed) == set(words), (site.name, column)
            elif meaning.codes is None and meaning.certain:  # all but Chicago's "T", for a trace of rain
                assert pd.isna(meaning.numbers(words)).mean() < 0.2, (site.name, column)


def test_the_sites_keep_the_digests_that_stored_cells_know(mirror):
    for name in ("hypothyroidism", "wages"):
        new, old = FamilyEntry.model_validate(name).load(), mirror_family(name)
        assert new.true_values  # so it is the catalogue's
        assert new.true_map == old.true_map
        for one, other in itertools.zip_longest(new.sites, old.sites):
            assert one.to_record().digest() == other.to_record().digest()
