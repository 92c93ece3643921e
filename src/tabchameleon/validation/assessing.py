"""One method at one site, over one seed's draws: the content of a cell."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.validation.conversions import conversion_counts, conversion_scores
from tabchameleon.validation.drawing import Draw
from tabchameleon.validation.family import Site, TrueMap
from tabchameleon.validation.meaning import TrueValues
from tabchameleon.validation.scoring import (
    CannotError,
    Predictor,
    calibration,
    map_counts,
    map_scores,
    question,
    scores,
)


def assess(
    predict: Predictor,
    site: Site,
    draws: Sequence[Draw],
    seed: int = 0,
    true_map: TrueMap | None = None,
    sources: Sequence[str] = (),
    true_values: TrueValues | None = None,
) -> dict[str, Any]:
    """`metrics`, as means over the draws, and what the report pools: `calibration`, `map` and `conversions`.

    If the method cannot do it, there are no metrics, and `cannot` says why.
    """
    found, tables, counts, conversions = [], [], Counter[str](), Counter[str]()
    for drawn in draws:
        truth = site.target[drawn.scored]
        try:
            if 0 < len(drawn.labelled) < len(site.classes):
                raise CannotError("the site has more classes than labelled rows")
            answer = predict(question(site, drawn, seed))
        except CannotError as reason:
            return unanswered(site, draws, str(reason))
        found.append(scores(answer, truth, site.classes))
        if site.classes and not answer.order_only:
            tables.append(calibration(answer.values, truth, site.classes))
        if true_map and site.name in true_map and answer.matches is not None:
            counts.update(map_counts(answer.matches, site.name, sources, true_map))
            if true_values and any(match.converted for match in answer.matches):
                rows = site.features.iloc[drawn.scored]
                conversions += conversion_counts(answer.matches, rows, site.name, true_map, true_values)
    outcome = _outcome(site, draws, pd.DataFrame(found).mean().to_dict())
    if tables:
        outcome["calibration"] = np.mean(tables, axis=0).tolist()
    if counts:
        outcome["map"] = dict(counts)
        outcome["metrics"] |= map_scores(counts)
    if conversions:
        outcome["conversions"] = dict(conversions)
        outcome["metrics"] |= conversion_scores(conversions)
    return outcome


def unanswered(site: Site, draws: Sequence[Draw], reason: str) -> dict[str, Any]:
    return _outcome(site, draws, {}) | {"cannot": reason}


def _outcome(site: Site, draws: Sequence[Draw], metrics: dict[str, float]) -> dict[str, Any]:
    return {"task": site.task, "labelled": len(draws[0].labelled), "metrics": metrics}
