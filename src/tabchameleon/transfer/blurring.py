"""Takes a site's rare and extreme numbers out, before a summary that will leave the site is made of it."""

from dataclasses import replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.columns import FEW_VALUES
from tabchameleon.tables.schema import Schema
from tabchameleon.transfer.site import Site


def blurred(site: Site, least: int) -> Site:
    """Bins of `least` rows are not enough: a bin's mean shows an outlier, or a rare code among others."""
    pool, columns = site.pool.copy(), list(site.schema.columns)
    for j, position in enumerate(site.schema.used):
        if not columns[position].levels:
            seen = ~np.isnan(pool[:, j])
            pool[seen, j] = _without_rare_numbers(pool[seen, j], least)
            # These are the sizes of the extremes.
            columns[position] = replace(columns[position], smallest=0.0, largest=0.0)
    labelled, schema = len(site.values), Schema(tuple(columns), site.schema.used)
    return replace(site, schema=schema, values=pool[:labelled], unlabelled=pool[labelled:])


def _without_rare_numbers(numbers: Array, least: int) -> Array:
    """
    >>> _without_rare_numbers(np.array([0.0, 0, 0, 1, 1, 7]), least=2)
    array([0., 0., 0., 1., 1., 1.])
    """
    distinct, counts = np.unique(numbers, return_counts=True)
    common = distinct[counts >= least]
    if len(distinct) <= FEW_VALUES and len(common):  # they may be codes
        return np.asarray(common[np.abs(numbers[:, None] - common).argmin(axis=1)])
    if len(numbers) < 4 * least - 2:  # the stretches below would overlap
        return np.full(len(numbers), np.nan)
    # The outermost rows take the mean of the next ones, which is no single row's value.
    ordered, inner = np.sort(numbers), slice(least - 1, 2 * least - 1)
    return np.asarray(numbers.clip(ordered[inner].mean(), ordered[::-1][inner].mean()))
