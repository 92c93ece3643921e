"""The manual's tables of keys, from the settings' classes. A field's meaning is the docstring below it."""

import ast
import inspect
import itertools
import json
from typing import get_args, get_origin

from pydantic import BaseModel
from pydantic_core import PydanticUndefined, to_jsonable_python

from tabchameleon.limits import LIMITS
from tabchameleon.study.profile import Profile
from tabchameleon.study.sites.catalogue import entries as catalogue
from tabchameleon.study.sites.loading import FamilyEntry, SiteFile
from tabchameleon.study.sites.methods.networks import Chameleon
from tabchameleon.study.sites.methods.told import BoostingOnTrueMap
from tabchameleon.study.sites.profile import SitesProfile
from tabchameleon.study.sites.variants import SiteMethodEntry
from tabchameleon.study.tabular import sources
from tabchameleon.study.tabular.profile import TabularProfile
from tabchameleon.study.tabular.variants import MethodEntry
from tabchameleon.study.training.profile import TrainingProfile
from tabchameleon.target_models.study.gaussian import GaussianStudy
from tabchameleon.target_models.study.images import ImageStudy
from tabchameleon.target_models.study.section import Sweep
from tabchameleon.target_models.study.sinusoid import SinusoidStudy
from tests.support.manual import markdown_table


def meaning(model, name):
    for kind in (kind for kind in model.__mro__ if kind.__module__.startswith("tabchameleon.")):
        for field, below in itertools.pairwise(ast.parse(inspect.getsource(kind)).body[0].body):
            if isinstance(field, ast.AnnAssign) and field.target.id == name and isinstance(below, ast.Expr):
                return " ".join(below.value.value.split())
    return ""


def group_of(field):
    """The class of a field that is one group of settings, and no list of them."""
    if get_origin(field.annotation) not in (tuple, list, dict):
        for kind in get_args(field.annotation) or [field.annotation]:
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                return kind
    return None


def shown(value):
    if isinstance(value, BaseModel):
        return shown(value.name) if hasattr(value, "name") else shown(value.model_dump(exclude_defaults=True))
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(shown, value))}]"
    return json.dumps(to_jsonable_python(value)).replace('"', "") or '""'


def keys(model, defaults=None, prefix=""):
    """Each key by its dotted name, with its default and its meaning."""
    for name, field in model.model_fields.items():
        value = getattr(defaults, name) if defaults else field.get_default(call_default_factory=True)
        value = None if value is PydanticUndefined else value
        required = not defaults and field.is_required() and "By default" not in meaning(model, name)
        if group := group_of(field):
            if value is None and not required:
                yield f"{prefix}{name}", "off", meaning(model, name)
            yield from keys(group, value, f"{prefix}{name}.")
        else:
            default = (
                "required" if required else "" if value in (None, "", (), [], {}) else f"`{shown(value)}`"
            )
            yield f"{prefix}{name}", default, meaning(model, name)


def table(title, *models, without=()):
    found = {key: rest for model in models for key, *rest in keys(model) if key not in without}
    assert [key for key, (_, text) in found.items() if not text] == [], "These keys need a docstring."
    return markdown_table([title, "Default", "Meaning"], ([f"`{key}`", *rest] for key, rest in found.items()))


COMMON = ("study", *Profile.model_fields)


def keys_common():
    return [table("Key of a profile", Profile), table("Key of a method", MethodEntry, SiteMethodEntry)]


def keys_tabular():
    return [
        table("Key of a profile", TabularProfile, without=COMMON),
        table("Key of a data set", sources.Entry),
        table("Key of a source", sources.Source),
    ]


def keys_sites():
    return [
        table("Key of a profile", SitesProfile, without=COMMON),
        table("Key of a family", FamilyEntry),
        table("Key of a site", SiteFile),
        table("`params` of `pad`, `frozen` and `chameleon`", Chameleon),
        table("`params` of `boosting_true_map`", BoostingOnTrueMap),
    ]


def keys_training():
    return [table("Key of a profile", TrainingProfile, without=COMMON)]


def keys_target_models():
    """The three sections share most keys, so they share a table, with a column for each one's default."""
    sections = {"sinusoid": SinusoidStudy, "gaussian": GaussianStudy, "images": ImageStudy}
    found = {name: {key: rest for key, *rest in keys(model)} for name, model in sections.items()}
    rows = []
    for key in dict.fromkeys(itertools.chain(*found.values())):
        entries = [section.get(key, ("no such key", "")) for section in found.values()]
        text = " ".join(dict.fromkeys(text for _, text in entries if text))
        assert text, f"{key} needs a docstring."
        rows.append([f"`{key}`", *(default for default, _ in entries), text])
    header = ["Key of a section", *(f"`{name}`" for name in sections), "Meaning"]
    return [markdown_table(header, rows), table("Key of a sweep", Sweep)]


def keys_catalogue():
    return [
        table("Key of a family's file", catalogue.FamilyFile),
        table("Key of a catalogue's site", catalogue.SiteEntry),
        table("Key of a public file", catalogue.Source),
        table("Key of a concept", catalogue.ConceptEntry),
        table("Key of a concept's column", catalogue.ColumnEntry),
    ]


def keys_limits():
    return [
        markdown_table(["Key", "At most"], ([f"`{key}`", f"{most:,}"] for key, most in LIMITS.items()), "--:")
    ]
