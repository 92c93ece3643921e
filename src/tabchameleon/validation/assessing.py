"""One method at one site, over one seed's draws: the content of a cell."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.validation.drawing import Draw
from tabchameleon.validation.family import Site, TrueMap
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
) -> dict[str, Any]:
    """`metrics`, as means over the draws, and what the report pools: `calibration` and `map`.

    If the method cannot do it, there are no metrics, and `cannot` says why.
    """
    outcome: dict[str, Any] = {"task": site.task, "labelled": len(draws[0].labelled), "metrics": {}}
    found, tables, counts = [], [], Counter[str]()
    for drawn in draws:
        truth = site.target[drawn.scored]
        try:
            if 0 < len(drawn.labelled) < len(site.classes):
                raise CannotError("the site has more classes than labelled rows")
            answer = predict(question(site, drawn, seed))
        except CannotError as reason:
            return outcome | {"cannot": str(reason)}
        found.append(scores(answer, truth, site.classes))
        if site.classes and not answer.order_only:
            tables.append(calibration(answer.values, truth, site.classes))
        if true_map and site.name in true_map and answer.matches is not None:
            counts.update(map_counts(answer.matches, site.name, sources, true_map))
    outcome["metrics"] = pd.DataFrame(found).mean().to_dict()
    if tables:
        outcome["calibration"] = np.mean(tables, axis=0).tolist()
    if counts:
        outcome["map"] = dict(counts)
        outcome["metrics"] |= map_scores(counts)
    return outcome
