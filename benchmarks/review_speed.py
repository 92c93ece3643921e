"""How long the review page takes to open and to answer with 2,000 columns, against 20.

    python benchmarks/review_speed.py

It needs chromium on PATH. Both sides have that many columns, under other names.
"""

import shutil
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.cli.reviews import site_page
from tabchameleon.tables.table import Table

ANSWERS = 10
ANSWERING = """count => {
  const start = performance.now();
  for (let n = 0; n < count; n++) {
    (document.getElementById("confirm") || document.getElementById("go-on")).click();
    document.body.offsetHeight;  // lays the page out
  }
  return (performance.now() - start) / count;
}"""


def table(columns: int, seed: int, prefix: str) -> Table:
    rng, sick = np.random.default_rng(seed), np.arange(200) % 2
    values = (
        rng.normal(size=(200, columns)) + np.arange(columns) + np.outer(sick, 1 / np.arange(1, columns + 1))
    )
    return Table(pd.DataFrame(values.round(2)).add_prefix(prefix), pd.Series(sick))


def measure(browser: Browser, columns: int, folder: Path) -> None:
    source, site = table(columns, 0, "gene_"), table(columns, 1, "probe gene ")
    prior = Prior.learn([(source.features, source.target)], summary_only=True)
    model = ChameleonClassifier(prior).fit(site.features, None)
    path, start = folder / f"{columns}.html", time.process_time()
    path.write_bytes(site_page(path, model, "site", site, [], {}))
    written, page = time.process_time() - start, browser.new_page()
    page.goto(path.as_uri())
    opened = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
    print(
        f"{columns:,} columns: {path.stat().st_size / 1e6:.1f} MB, written in {written:.1f} CPU s, "
        f"opens in {opened:.0f} ms, and answers in {page.evaluate(ANSWERING, ANSWERS):.0f} ms."
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in (20, 2000):
            measure(chromium, width, Path(scratch))
