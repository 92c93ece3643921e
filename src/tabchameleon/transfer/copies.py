"""Finds labelled rows that are copies or near copies of each other, such as repeat visits or oversampling.

A model that is tested on a copy of a training row only has to remember it. But rows also repeat by chance,
as any table of a few flags does, and new rows will then repeat them too. So rows count as copies only if
they are more alike than chance allows, and also share their label far more often than other rows do.
"""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import cdist

from tabchameleon.records import Array
from tabchameleon.transfer.rows import even_subset, rank_in_class, row_keys
from tabchameleon.transfer.targets import ClassTarget, Target

BEYOND_CHANCE = 4
"""There must be this many times as many alike rows as there would be if the columns were independent."""
LEAST_SETS, LEAST_SHARE = 3, 0.1
"""Fewer sets of copies, or a smaller share of a class's rows, would hardly change a figure."""
LEAST_PATTERNS = 12
"""Of different rows. The chance that each occurs an even number of times is then 1 in 4,000."""
PROBES, SEARCHED_ROWS, COMPARED_COLUMNS, NEIGHBOURS = 300, 20_000, 60, 100
"""Near copies of PROBES rows are sought first, among SEARCHED_ROWS. A model cannot remember more."""
COMPARED_CELLS = 2_000_000_000
"""If there are any, those of all rows are linked, as far as this many comparisons go: a few seconds."""
SIGNIFICANT, WIDE_GAP = 3.0, 2.5
"""The evidence needed: from the labels, in standard errors; or from the gap, in usual gaps."""
LEAST_DIRECTIONS = 4
"""In fewer numeric columns, three rows may lie on a line by chance."""


def with_copies(values: Array, categorical: Array, target: Target, groups: Array) -> tuple[Array, str]:
    """The groups, joined wherever a row of one is a copy of a row of another, and a sentence if any are.

    The rows must be in random order. The groups come back numbered from 0.
    """
    groups = given = pd.factorize(groups)[0]
    kinds = []
    if values.shape[1] and (copies := exact_copies(values, target)) is not None:
        groups = _joined(groups, copies)
        kinds += ["copies"] * bool(groups.max() < given.max())
    first = np.unique(groups, return_index=True)[1]  # one row stands for each group
    searched = even_subset(target.strata[first], SEARCHED_ROWS)
    if (
        copies := near_copies(values[first[searched]], categorical, target.take(first[searched]))
    ) is not None:
        merged = np.arange(len(first))
        merged[searched] = searched[copies]
        groups = pd.factorize(merged[groups])[0]
        kinds.append("near copies")
    if not kinds or not groups.any():
        return given, ""
    return groups, (
        f"{given.max() - groups.max():,} of the {len(groups):,} labelled rows are {' or '.join(kinds)} of "
        "other rows, as repeat visits or oversampling would make them."
    )


def _joined(first: Array, second: Array) -> Array:
    """Rows get one number if they share a number in either, directly or through other rows."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return np.asarray(pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0])


def exact_copies(values: Array, target: Target) -> Array | None:
    """[rows]: a number that equal rows share. None if they repeat no more than by chance."""
    patterns, outcome = _numbered(row_keys(values)), _outcome(target)
    sets = _numbered(row_keys(np.column_stack([patterns, outcome])))
    sizes = np.bincount(sets)
    if (sizes > 1).sum() < LEAST_SETS:
        return None
    shuffled = np.random.default_rng(0).permuted(values, axis=0)
    by_chance = len(values) - len(np.unique(row_keys(shuffled)))
    repeats, conflicts = len(values) - len(sizes), len(sizes) - patterns.max() - 1
    if (
        repeats > BEYOND_CHANCE * by_chance
        and conflicts <= (sizes > 1).sum() / 10
        and _largest_share(sizes[sets] > 1, target) >= LEAST_SHARE
    ):
        return sets
    # Among few columns rows repeat anyway. A class was still copied if each row occurs a multiple of k times.
    times = np.ones(len(values), np.int64)
    for rows in [np.ones(len(values), bool), *(target.strata == k for k in np.unique(target.strata))]:
        counts = sizes[np.unique(sets[rows])]
        divisor = np.gcd.reduce(counts)
        if len(counts) > LEAST_SETS and len(counts) * np.log2(divisor) >= LEAST_PATTERNS:
            times[rows] = divisor
    if times.max() == 1:
        return None
    return _numbered(sets * len(values) + rank_in_class(sets) // times)


def near_copies(values: Array, categorical: Array, target: Target) -> Array | None:
    """[rows]: the position of one row of each set of near copies. None if there are no such sets."""
    if len(values) < 4 * LEAST_SETS or values.shape[1] < 2:
        return None
    spans = _spans(values, categorical)
    probes = even_subset(target.strata, PROBES)
    threshold = _threshold(spans, probes, target)
    if threshold is None:
        return None
    linked = even_subset(target.strata, COMPARED_CELLS // spans[0].size)
    neighbours, similarity = _nearest(spans, linked)
    sets, largest = DisjointSet(range(len(values))), max(len(values) // 10, 4)
    rows, places = np.nonzero(similarity >= threshold)
    for k in np.argsort(-similarity[rows, places], kind="stable"):  # a chain of neighbours must not join all
        a, b = int(linked[rows[k]]), int(neighbours[rows[k], places[k]])
        if sets.subset_size(a) + sets.subset_size(b) <= largest:
            sets.merge(a, b)
    return np.array([sets[row] for row in range(len(values))])


def _threshold(spans: Array, probes: Array, target: Target) -> float | None:
    """The similarity that best parts near copies from mere neighbours, if any does."""
    neighbours, similarity = _nearest(spans, probes)
    shuffled = np.take_along_axis(spans, _shuffles(spans.shape[1:])[None], axis=2)
    by_chance = _nearest(shuffled, probes)[1][:, 0]
    outcome = _outcome(target)
    differences = outcome[neighbours] - outcome[probes, None]
    errors = (differences != 0).astype(float) if isinstance(target, ClassTarget) else np.abs(differences)
    levels = np.linspace(0, 1, 31)
    candidates = [np.quantile(similarity[:, :most], levels) for most in (1, 10, NEIGHBOURS)]
    found = {}
    for threshold in np.unique(candidates).tolist():
        copies = (similarity >= threshold).sum(axis=1)
        has = (copies > 0) & (copies < similarity.shape[1] - 4)
        rows, first = np.flatnonzero(has), copies[has]
        # Two copies are each other's neighbour, and tell the same.
        sets = (1 / np.maximum((first + 1) * len(probes) / len(outcome), 1)).sum()
        if (
            sets < LEAST_SETS
            or len(rows) < BEYOND_CHANCE * (by_chance >= threshold).sum()
            or _largest_share(has, target.take(probes)) < LEAST_SHARE
        ):
            continue
        beyond = first[:, None] + np.arange(4)
        near = errors[rows].cumsum(axis=1)[np.arange(len(rows)), first - 1] / first
        far = errors[rows[:, None], beyond[:, :2]].mean(axis=1)
        if near.mean() > 0.6 * far.mean():
            continue
        # Either the labels show it, or a wide gap parts the copies from the next neighbours.
        z = (far - near).mean() / np.sqrt(((far - near).var() + far.mean() ** 2 + 1e-12) / sets)
        gap = np.median(similarity[rows, first - 1] - similarity[rows, first])
        usual_gap = np.median(similarity[rows, first] - similarity[rows, beyond[:, -1]])
        if z >= SIGNIFICANT or gap >= WIDE_GAP * max(usual_gap, 1):
            found[threshold] = z
    # A copy that is missed flatters the model, and a neighbour too many costs little. So err on the low side.
    return min((own for own, z in found.items() if z >= 0.7 * max(found.values())), default=None)


def interpolated(values: Array, categorical: Array, target: Target) -> bool:
    """Whether a class has many rows on a straight line with two others, as SMOTE makes them."""
    numeric = values[:SEARCHED_ROWS, ~categorical][:, :COMPARED_COLUMNS]
    for label in np.flatnonzero(np.bincount(target.strata) >= 4 * LEAST_SETS)[:10]:
        rows = np.unique(np.nan_to_num(numeric[target.strata[:SEARCHED_ROWS] == label][:2000]), axis=0)
        if len(rows) < 4 * LEAST_SETS or rows.shape[1] < LEAST_DIRECTIONS:
            continue
        rows = rows / (rows.std(axis=0) + 1e-300)
        probes = np.random.default_rng(0).permutation(rows)[:50]
        steps = rows[cdist(probes, rows).argsort(axis=1)[:, 1:11]] - probes[:, None]
        steps *= (np.count_nonzero(steps, axis=2) >= LEAST_DIRECTIONS)[..., None]
        steps /= np.linalg.norm(steps, axis=2, keepdims=True) + 1e-300
        opposite = (steps @ steps.transpose(0, 2, 1)).min(axis=(1, 2)) < -0.9999
        if opposite.sum() >= max(LEAST_SETS, LEAST_SHARE * len(probes)):
            return True
    return False


def _spans(values: Array, categorical: Array) -> Array:
    """[3, columns, rows]: the shares of the rows below a value and up to it, and whether it is a category."""
    distinct = np.array([len(np.unique(vector)) for vector in values.T])
    chosen = np.argsort(-distinct, kind="stable")[:COMPARED_COLUMNS]
    spans = np.empty((3, len(chosen), len(values)), np.float32)
    for j, vector in enumerate(values.T[chosen]):
        ordered, missing = np.sort(vector), np.isnan(vector)
        for end, side in enumerate(("left", "right")):
            spans[end, j] = np.where(missing, end, np.searchsorted(ordered, vector, side) / len(vector))  # type: ignore[call-overload]
        spans[2, j] = categorical[chosen[j]]
    return spans


def _nearest(spans: Array, rows: Array) -> tuple[Array, Array]:
    """[rows, neighbours]: each row's most similar other rows, and their similarities, the highest first.

    The similarity of two rows is the sum over the columns of -log(the share of the rows whose value lies
    between theirs, ends included). So an equal rare value counts for much, and an equal flag for little.
    """
    count = min(NEIGHBOURS, spans.shape[2] - 1)
    neighbours, similarities = [], []
    for block in np.array_split(rows, 1 + len(rows) * spans.shape[2] // 100_000):
        similarity = np.zeros((len(block), spans.shape[2]), np.float32)
        for below, up_to, is_category in zip(*spans, strict=True):
            if is_category[0]:
                similarity -= (below[block, None] == below) * np.log(up_to - below)[block, None]
            else:
                between = np.maximum(up_to[block, None], up_to) - np.minimum(below[block, None], below)
                similarity -= np.log(between)
        similarity[np.arange(len(block)), block] = -1
        nearest = np.argpartition(-similarity, count - 1, axis=1)[:, :count]
        order = np.argsort(-np.take_along_axis(similarity, nearest, axis=1), axis=1, kind="stable")
        neighbours.append(np.take_along_axis(nearest, order, axis=1))
        similarities.append(np.take_along_axis(similarity, neighbours[-1], axis=1))
    return np.vstack(neighbours), np.vstack(similarities)


def _shuffles(shape: tuple[int, ...]) -> Array:
    """[columns, rows]: another order of the rows for each column."""
    return np.asarray(np.random.default_rng(0).random(shape).argsort(axis=1))


def _outcome(target: Target) -> Array:
    return target.labels.astype(float) if isinstance(target, ClassTarget) else target.latent()[:, 0]


def _largest_share(marked: Array, target: Target) -> float:
    """The share of the rows that are marked, in the class where that is largest."""
    return float((np.bincount(target.strata, marked) / np.bincount(target.strata).clip(2 * LEAST_SETS)).max())


def _numbered(keys: Array) -> Array:
    return np.asarray(np.unique(keys, return_inverse=True)[1])
