"""The manual points at things that exist, and leaves no public name out."""

import ast
import inspect
import re
from urllib.parse import unquote, urlsplit

import pytest
import typer.main

import tabchameleon
from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior, workbench
from tabchameleon.cli import app
from tabchameleon.transfer.settings import TransferSettings
from tests.support.manual import PAGES, ROOT, anchors, blocks, links, text_of

TRANSFER = ROOT / "src" / "tabchameleon" / "transfer"


def local_links(page):
    for url in map(urlsplit, links(text_of(page))):
        if not url.scheme:
            path = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
            yield path.resolve(), unquote(url.fragment)


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for path, anchor in local_links(page):
        assert path.exists()
        if anchor and path.suffix == ".md":
            assert anchor in anchors(text_of(path)), path


@pytest.mark.parametrize("page", PAGES)
def test_the_scripts_that_a_page_names_exist(page):
    scripts = re.findall(r"\b(?:benchmarks|examples|tests)/[\w/]+\.py", text_of(page))
    assert [script for script in scripts if not (ROOT / script).exists()] == []


def test_the_readme_lists_every_page_and_every_image_is_shown():
    assert {(ROOT / page).resolve() for page in PAGES[1:]} <= {path for path, _ in local_links("README.md")}
    linked = {path for page in PAGES for path, _ in local_links(page)}
    assert {image.resolve() for image in (ROOT / "docs" / "images").iterdir()} <= linked


def definitions(path):
    """Of functions, classes and methods; the last also as `Class.method`."""
    kinds = (ast.FunctionDef, ast.ClassDef)
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, kinds):
            yield node.name
            for method in (inner.name for inner in node.body if isinstance(inner, kinds)):
                yield from (method, f"{node.name}.{method}")


def test_the_equations_are_keyed_to_code_that_exists():
    quoted = re.findall(r"`([^`\n]+)`", text_of("docs/method.md"))
    keys = [found.groups() for text in quoted if (found := re.fullmatch(r"([\w/]+\.py)(?:: (\S+))?", text))]
    assert sum(name is not None for _, name in keys) >= 4
    for file, name in keys:
        paths = list(TRANSFER.rglob(file))
        assert paths, file
        assert name is None or any(name in definitions(path) for path in paths), (file, name)
    defined = {name for path in TRANSFER.rglob("*.py") for name in definitions(path)}
    assert {text for text in quoted if re.fullmatch(r"[A-Z][a-z]\w+(\.\w+)?", text)} <= defined
    for group, fields in TransferSettings().model_dump().items():
        named = {found[1] for text in quoted if (found := re.fullmatch(rf"{group}\.(?!py$)(\w+)", text))}
        assert named <= set(fields or ()), group


def test_the_manual_has_every_public_name_and_true_signatures():
    pages = ("docs/guide/api.md", "docs/research/extending.md", "docs/research/benchmark.md")
    page = " ".join(" ".join(map(text_of, pages)).split())
    names = [*tabchameleon.__all__, *workbench.__all__, *TransferSettings.model_fields.keys() - {"without"}]
    assert [name for name in names if not re.search(rf"`{name}\b", page)] == []
    signed = [Prior.learn, Prior.combine, ChameleonClassifier, ChameleonRegressor, ChameleonClassifier.fit]
    signed += [ChameleonRegressor.predict_interval, ChameleonClassifier.suggest, tabchameleon.check_method]
    signed += [workbench.load_cell, workbench.TrainedCell.predict, workbench.reptile, workbench.adapt]
    for function in signed:
        given = inspect.signature(function).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in given if p.name != "self"])
        assert f"{function.__name__}{bare}".replace("'", '"') in page


def test_the_example_of_the_api_page(folder):
    (code,) = (code for language, code in blocks(text_of("docs/guide/api.md")) if language == "python")
    exec(code, names := {})
    assert (names["predictions"] == names["y_new"]).mean() > 0.8


def commands(group):
    for name, command in group.commands.items():
        yield from commands(command) if hasattr(command, "commands") else [(name, command)]


def test_every_command_and_option_is_in_the_manual():
    manual = "\n".join(map(text_of, PAGES))
    for name, command in commands(typer.main.get_command(app)):
        assert re.search(rf"chameleon (cache )?{name}\b", manual), name
        options = [option for parameter in command.params for option in parameter.opts if option[0] == "-"]
        assert [option for option in options if not re.search(rf"{option}(?![\w-])", manual)] == [], name
