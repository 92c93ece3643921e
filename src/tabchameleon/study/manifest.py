"""What a report was made from: code, libraries, data, seeds and settings."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabchameleon.analysis.latex import escaped
from tabchameleon.analysis.page import Page, write_json
from tabchameleon.analysis.verdict import counted, listed
from tabchameleon.files import write_atomically
from tabchameleon.study import provenance
from tabchameleon.study.profile import Profile, Result
from tabchameleon.study.versions import versions

Manifest = dict[str, Any]
DIGITS = 12
"""Of a commit or a checksum, in prose. The JSON has them whole."""


def manifest(
    root: Path, name: str, profile: Profile, data: Mapping[str, str], results: Sequence[Result]
) -> Manifest:
    """A stored cell may be older than its report, so the code of each is told apart."""
    computed = Counter(json.dumps(_code(result.record.meta.get("usage", {}))) for result in results)
    settings = profile.model_dump(mode="json")
    return {
        "format": 1,
        "profile": name,
        "report": _code(provenance.origin(root) | {"versions": versions()}),
        "cells": [json.loads(code) | {"count": count} for code, count in computed.most_common()],
        "data": dict(data),
        "files": {
            path.as_posix(): provenance.fingerprint(root / path)
            for path in profile.files()
            if (root / path).is_file()
        },
        "seeds": sorted({result.labels["seed"] for result in results}),
        "settings": settings,
        "methods": {
            name: dict(of.settings) for name, of in profile.methods_in_brief().items() if of.settings
        },
    }


def _code(usage: Mapping[str, Any]) -> dict[str, Any]:
    """None stands for what was not recorded."""
    dirty = usage["dirty"] == "true" if "dirty" in usage else None
    return {"versions": usage.get("versions"), "commit": usage.get("commit"), "uncommitted_changes": dirty}


def add_manifest(page: Page, content: Manifest) -> None:
    """Also writes manifest.json and manifest.tex."""
    write_json(page.folder / "manifest.json", content)
    write_atomically(page.folder / "manifest.tex", _paragraph(content))
    page.heading("Manifest")
    page.facts(
        {
            "This report": _code_in_words(content["report"]),
            "Its cells": _cells_in_words(content),
            "Seeds": ", ".join(map(str, content["seeds"])),
        },
        files={"JSON": "manifest.json", "LaTeX": "manifest.tex"},
    )
    page.facts(content["data"], folded="SHA-256 of each data set, as the study read it")
    page.facts(content["files"], folded="SHA-256 of each data file")
    page.facts(dict(_flat(content["settings"])), folded="Every setting of the profile, with the defaults")
    methods = {name: _assignments(settings) for name, settings in content["methods"].items()}
    page.facts(methods, folded="Every setting of each method")


def _paragraph(content: Manifest) -> str:
    data = [f"{name} ({digest[:DIGITS]})" for name, digest in content["data"].items()]
    # The checksums stand for the lists of data, which would fill pages.
    settings = {
        key: value for key, value in content["settings"].items() if key not in ("datasets", "families")
    }
    methods = [_entry_in_words(entry) for entry in settings.pop("methods", ())]
    sentences = [
        f"The study {content['profile']} was reported with {_code_in_words(content['report'])}.",
        f"Its cells: {_cells_in_words(content)}",
        f"Seeds: {listed(content['seeds'])}.",
        f"Data, with the start of each SHA-256: {listed(data)}." if data else "",
        f"Methods: {listed(methods)}." if methods else "",
        f"Settings: {_assignments(settings)}.",
    ]
    return "\n".join(
        [r"{\raggedright", *(escaped(text, breakable=True) for text in sentences if text), "\\par}\n"]
    )


def _entry_in_words(entry: Mapping[str, Any]) -> str:
    """An entry under `methods`, with what it sets."""
    name = entry.get("name") or entry.get("method") or entry.get("classifier")
    rest = _assignments({key: value for key, value in entry.items() if value and value != name})
    return f"{name} ({rest})" if rest else str(name)


def _code_in_words(code: Mapping[str, Any], told: object = None) -> str:
    """`told` are versions that the reader has just been given."""
    if code["versions"] is None:
        words = "versions that were not recorded"
    elif code["versions"] == told:
        words = "the same versions"
    else:
        words = ", ".join(f"{name} {number}" for name, number in code["versions"].items())
    if code["commit"] is None:
        return f"{words}; no commit"
    changes = ", with uncommitted changes" if code["uncommitted_changes"] else ""
    return f"{words}; commit {code['commit'][:DIGITS]}{changes}"


def _cells_in_words(content: Manifest) -> str:
    told = content["report"]["versions"]
    return " ".join(
        f"{counted(code['count'], 'cell')} computed with {_code_in_words(code, told)}."
        for code in content["cells"]
    )


def _assignments(settings: Mapping[str, Any]) -> str:
    return "; ".join(f"{key} = {text}" for key, text in _flat(settings))


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Dotted names and their values. What is unset or empty is left out."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flat(member, f"{name}.{key}".lstrip("."))
    elif isinstance(value, list) and any(isinstance(member, dict) for member in value):
        for place, member in enumerate(value):
            yield from _flat(member, f"{name}[{place}]" if len(value) > 1 else name)
    elif value is not None:
        yield name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
