"""Reading and validating params.yaml."""

import codecs
import pkgutil
import reprlib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabchameleon.errors import InputError, suggest
from tabchameleon.files import write_atomically
from tabchameleon.study.bounded_yaml import LONGEST_VALUE, load_yaml
from tabchameleon.study.profile import Profile

STUDIES = {
    "tabular": "tabchameleon.study.tabular.profile:TabularProfile",
    "sites": "tabchameleon.study.sites.profile:SitesProfile",
    "training": "tabchameleon.study.training.profile:TrainingProfile",
    "target_models": "tabchameleon.target_models:TargetModelsProfile",
}
"""Each kind's `Profile`, by its import path: a kind builds on `study`, which so cannot import it."""
MOST_CAUSES = 20
TOP_KEYS = ("profile", "profiles")


def load_profile(path: Path, name: str | None = None) -> tuple[str, Profile]:
    """The named or else the selected profile. All are validated, so that a slip shows at once."""
    params = _read(path)
    profiles = {key: _validate(path, key, value) for key, value in params["profiles"].items()}
    name = str(params["profile"])[:LONGEST_VALUE] if name is None else name
    if name not in profiles:
        raise InputError(f"{path} has no profile called {name!r}. {suggest(name, profiles)}")
    return name, profiles[name]


def profile_names(path: Path) -> list[str]:
    return list(_read(path)["profiles"])


def select_profile(path: Path, name: str) -> None:
    """Sets `profile`, and keeps every other character of the file."""
    load_profile(path, name)
    content = path.read_bytes()
    if selection(content).strip("'\"") != name:
        write_atomically(path, replace_selection(content, name))


def selection(content: bytes) -> str:
    """The value of `profile` in the content of a params.yaml, just as it is written."""
    return _around_selection(content)[1]


def replace_selection(content: bytes, value: str) -> bytes:
    before, _, after, encoding = _around_selection(content)
    return f"{before}{value}{after}".encode(encoding)


def _around_selection(content: bytes) -> tuple[str, str, str, str]:
    """The text before the value, the value, the text after it, and the encoding."""
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")
    try:
        text = content.decode(encoding)
        (value,) = (value for key, value in YAML().compose(text).value if key.value == "profile")
    except (YAMLError, ValueError, TypeError, AttributeError) as error:
        raise InputError("params.yaml does not say which `profile` is selected.") from error
    start, end = value.start_mark.index, value.end_mark.index
    return text[:start], text[start:end], text[end:], encoding


def _read(path: Path) -> Any:
    try:
        params = load_yaml(path)
    except FileNotFoundError:
        raise InputError(
            f"There is no {path}. Go to a workspace, or make one with `chameleon init`."
        ) from None
    for key in params if isinstance(params, dict) else ():
        if key not in TOP_KEYS:
            raise InputError(f"{path}: unknown key {key!r}. {suggest(str(key), TOP_KEYS)}")
    if (
        not isinstance(params, dict)
        or "profile" not in params
        or not isinstance(params.get("profiles"), dict)
    ):
        raise InputError(
            f"{path} needs the keys `profile` (a name) and `profiles` (the settings under each name)."
        )
    return params


def _validate(path: Path, name: object, settings: Any) -> Profile:
    where = f"{path}: profiles.{name}"
    # The name becomes a folder, and a part of DVC's dotted paths.
    if not isinstance(name, str) or not name.replace("-", "_").isidentifier() or name == "published":
        raise InputError(f"{where}: a profile's name is letters, digits, _ and -, and is not 'published'.")
    study = str(settings.get("study", "tabular"))[:100] if isinstance(settings, dict) else "tabular"
    if study not in STUDIES:
        raise InputError(f"{where}.study: there is no study called {study!r}. {suggest(study, STUDIES)}")
    kind: type[Profile] = pkgutil.resolve_name(STUDIES[study])
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error, kind, f"{where}.")) from None


def explain(error: ValidationError, model: type[BaseModel], prefix: str = "") -> str:
    """One line for each cause."""
    lines = []
    problems = error.errors()
    for problem in problems[:MOST_CAUSES]:
        location = problem["loc"]
        if problem["type"] == "too_short" and any(
            o["loc"][: len(location)] == location for o in problems if o is not problem
        ):
            continue  # only because its members failed
        if problem["type"] == "extra_forbidden":
            text = f"unknown key. {suggest(str(location[-1]), _keys(model, location[:-1]))}"
        elif problem["type"] in ("value_error", "missing"):
            text = problem["msg"].removeprefix("Value error, ")
        else:
            text = f"{problem['msg']}, but is {reprlib.repr(problem['input'])}."
        lines.append(f"{prefix}{'.'.join(map(str, location))}".rstrip(".") + f": {text}")
    if len(problems) > MOST_CAUSES:
        lines.append(f"There are {len(problems) - MOST_CAUSES:,} more faults.")
    return "\n".join(line[:1000] for line in lines)


def _keys(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed at `location`."""
    for part in location:
        if part in model.model_fields:
            kinds = [model.model_fields[str(part)].annotation]
            for kind in kinds:
                if isinstance(kind, type) and issubclass(kind, BaseModel):
                    model = kind
                kinds += get_args(kind)
    return list(model.model_fields)
