"""A real browser for the tests of pages: the chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("It needs chromium on PATH, which .ci/run installs.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@contextmanager
def opened(browser, file, width=1280):
    """The page, which must raise no error, open no dialog and make no request."""
    context, faults = browser.new_context(viewport={"width": width, "height": 800}), []
    page, address = context.new_page(), Path(file).resolve().as_uri()
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != address and faults.append(request.url))
    page.goto(address)
    yield page
    context.close()
    assert not faults


def save_map(page, folder=Path()):
    """Gives the path of the file that the browser was offered."""
    with page.expect_download() as download:
        page.click("#save")
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path
