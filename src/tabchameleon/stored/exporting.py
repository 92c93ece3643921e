"""A model with nothing but what predicting needs, and what that still tells about the people behind it."""

from dataclasses import replace

import numpy as np

from tabchameleon.records import Record
from tabchameleon.stored import files
from tabchameleon.stored.declared import to_plain
from tabchameleon.stored.operators.additive import Additive
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.networks import Inputs, MappedNetwork, Networks
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.stored.operators.recipe import Recipe
from tabchameleon.stored.scorer import Scorer


def exported(scorer: Scorer) -> Record:
    """It has no prior, no map's evidence, no summaries, and no held-out scores or labels."""
    experts = {
        name: replace(expert, members=list(map(_matched_only, expert.members)))
        if isinstance(expert, Networks)
        else expert
        for name, expert in scorer.model.experts.items()
    }
    encoder = scorer.encoder
    needed = Scorer(
        scorer.recipe and _used_steps(scorer.recipe, encoder.features),
        replace(encoder, columns=_names_of_unused(encoder.columns)),
        replace(scorer.model, experts=experts),
        scorer.output,
        scorer.positive,
    )
    return files.pack("model", {"operators": to_plain(needed)})


def what_it_reveals(scorer: Scorer) -> list[str]:
    """Sentences on an exported model, for whoever decides where it may be kept."""
    experts, output = scorer.model.experts.values(), scorer.output
    found = ["The columns' names, the categories of those that it uses, and the map's codes and formulas."]
    if scorer.rows_held:
        found.append(
            f"The values of {scorer.rows_held:,} labelled rows, in the columns that it uses. Each has a "
            f"weight from which its {'label' if isinstance(output, Classes) else 'number'} can be worked "
            "out. Protect the model as you do those rows."
        )
    if any(isinstance(expert, Additive) for expert in experts):
        found.append(
            "The mean of each bin of a numeric column. In a small table, that can be one row's value."
        )
    if any(isinstance(expert, Networks) for expert in experts):
        found.append("The sources' networks, with up to 64 values of each source column that is matched.")
    if isinstance(output, Numbers) and output.has_units:
        found.append("The labels' centre, spread and extremes, and the size of each held-out error.")
    elif isinstance(output, Classes):
        found.append("The classes, and their shares.")
    return found


def _names_of_unused(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Their names stay, so that rows without a header are read by position as before."""
    return tuple(Column(own.name, left_out="nothing uses it") if own.left_out else own for own in columns)


def _used_steps(recipe: Recipe, features: list[Column]) -> Recipe:
    used = {column.name for column in (*features, *recipe.finder.features)}
    steps = tuple(step for step in recipe.steps if step.column in used)
    return replace(recipe, raw=_names_of_unused(recipe.raw), steps=steps)


def _matched_only(member: MappedNetwork) -> MappedNetwork:
    """Without the source's other columns, whose inputs are always 0."""
    inputs, (first, *rest) = member.inputs, member.layers
    ks = sorted({match.source for match in member.matches})
    rows = [first[inputs.starts[k] : inputs.starts[k + 1]] for k in ks]
    own = (
        inputs.categorical,
        inputs.ramps,
        inputs.sizes,
        inputs.knots,
        inputs.scores,
        inputs.centre,
        inputs.spread,
    )
    return replace(
        member,
        inputs=Inputs(*(array[ks] for array in own)),
        layers=[np.vstack([*rows, first[-1:]]), *rest],
        matches=[replace(match, source=ks.index(match.source)) for match in member.matches],
    )
