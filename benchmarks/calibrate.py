"""Refits every fitted constant of Chameleon+, and writes src/tabchameleon/transfer/constants.json.

    CHAMELEON_DATA_MIRROR=... python benchmarks/calibrate.py [--cache DIR] [--keep-matcher]

It needs the mirror's families of sites, the paper's tables and the extra `text`. Each constant is fitted once
on all families, and once without each family. Rows are drawn from the development stream, never the study's.
"""

import argparse
import json
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from calibration import blends, episodes, matcher
from threadpoolctl import threadpool_limits

from tabchameleon.files import write_atomically
from tabchameleon.transfer.constants import Constants, fitted

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def calibrate(cache: Path | None, keep_matcher: bool) -> dict[str | None, Constants]:
    """The constants without each family, and under None those with all."""
    drawn = [*episodes.from_sites(cache), *episodes.from_tables(cache)]
    families = [None, *dict.fromkeys(episode.family for episode in drawn if episode.family)]
    if keep_matcher:
        pairs = {family: fitted(family).pairs for family in families}
    else:
        print(f"Fitting the matcher to {len(drawn):,} episodes.", flush=True)
        compared = matcher.compare(drawn, ENCODER)
        pairs = {family: rounded(matcher.fit(compared, without=family)) for family in families}
    print("Fitting the blends.", flush=True)
    trials = [blends.Trial.of(episode, Constants(pairs[episode.family], {})) for episode in drawn]
    return {
        family: Constants(pairs[family], rounded(blends.fit(trials, without=family))) for family in families
    }


def rounded(numbers: Any) -> Any:
    return json.loads(json.dumps(numbers), parse_float=lambda text: round(float(text), 3))


def write(constants: dict[str | None, Constants]) -> Path:
    without = {family: own.to_json() for family, own in constants.items() if family}
    path = Path(str(files("tabchameleon.transfer") / "constants.json"))
    write_atomically(
        path, json.dumps({"all": constants[None].to_json(), "without": without}, indent=1) + "\n"
    )
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="A folder that keeps each source's prior between runs.")
    parser.add_argument("--keep-matcher", action="store_true", help="After a change to the experts alone.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        print(f"Wrote {write(calibrate(arguments.cache, arguments.keep_matcher))}")
