"""A family's true map and true values, from the catalogue's concepts. Both are model-labelled."""

from collections.abc import Collection, Mapping
from typing import Any

from tabchameleon.study.sites.catalogue.entries import ColumnEntry, FamilyFile, read_toml
from tabchameleon.tables.columns import spell
from tabchameleon.validation.family import TrueMap
from tabchameleon.validation.meaning import Meaning, TrueValues


def true_map(family: FamilyFile, sites: Collection[str]) -> TrueMap:
    found: TrueMap = {}
    for concept, entry in family.concepts.items():
        for site, column in entry.sites.items():
            if site in sites:
                found.setdefault(site, {})[column.column] = concept
    return found


def true_values(family: FamilyFile, sites: Collection[str]) -> TrueValues:
    found: TrueValues = {}
    facts = read_toml("units.toml")
    for concept, entry in family.concepts.items():
        for site, column in entry.sites.items():
            if site in sites:
                found.setdefault(site, {})[concept] = Meaning(
                    **_in_base_unit(column, facts),
                    direction=column.direction,
                    order=list(map(spell, column.order)),
                    codes=column.codes and {spell(code): word for code, word in column.codes.items()},
                    missing=list(map(spell, column.missing)),
                    certain=not (entry.approximate or column.unsure),
                )
    return found


def _in_base_unit(column: ColumnEntry, facts: Mapping[str, Any]) -> dict[str, Any]:
    """A unit that units.toml does not list is its own base."""
    unit: dict[str, Any] = facts["units"].get(column.unit, {"unit": column.unit})
    if unit["unit"] == "mol/L" and column.substance in facts["molar_masses"]:
        return {"unit": "g/L", "scale": unit["scale"] * facts["molar_masses"][column.substance]}
    return unit
