"""The operators of a model of format 2, which release 0.2 wrote. FROZEN, as the operators are."""

from tabchameleon.records import Array
from tabchameleon.stored.declared import from_plain, unknown_kind
from tabchameleon.stored.files import Json
from tabchameleon.stored.operators.additive import Additive
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.encoder import Encoder
from tabchameleon.stored.operators.kernel import Kernel, Scaler
from tabchameleon.stored.operators.networks import Inputs, MappedNetwork, Match, Networks
from tabchameleon.stored.operators.output import BoxCox, Classes, Numbers
from tabchameleon.stored.operators.recipe import Recipe, Step
from tabchameleon.stored.operators.total import Expert, WeightedSum
from tabchameleon.stored.scorer import Scorer


def scorer(content: Json) -> Scorer:
    experts = {expert["name"]: _expert(expert, content["prior"]) for expert in content["experts"]}
    weights = {expert["name"]: expert["weight"] for expert in content["experts"]}
    return Scorer(
        _recipe(content["recipe"]) if content.get("recipe") else None,
        Encoder(tuple(map(Column.from_json, content["columns"])), tuple(content["used_columns"])),
        WeightedSum(experts, weights, content["offsets"]),
        _output(content),
    )


def read_inputs(categorical: Array, ramps: Array, source: Json) -> Inputs:
    return Inputs(
        categorical, ramps, *(source[key] for key in ("sizes", "knots", "scores", "centre", "spread"))
    )


def _recipe(recipe: Json) -> Recipe:
    steps = (step | {"formula": step["formula"] and {"text": step["formula"]}} for step in recipe["steps"])
    return Recipe(
        tuple(map(Column.from_json, recipe["raw_columns"])), tuple(from_plain(Step, step) for step in steps)
    )


def _output(content: Json) -> Classes | Numbers:
    if content["task"] == "classification":
        return Classes(content["classes"], content["classes_dtype"])
    transform, validation = from_plain(BoxCox, content["transform"]), content["validation"]
    if validation is None:
        return Numbers(transform)
    return Numbers.of(transform, validation["numbers"], validation["scores"][:, 0])


def _expert(expert: Json, prior: Json) -> Expert:
    if expert["kind"] == "additive":
        return from_plain(Additive, expert)
    if expert["kind"] == "kernel":
        scaler = Scaler(
            expert["feature_columns"], expert["feature_levels"], expert["centre"], expert["spread"]
        )
        return Kernel(scaler, expert["slopes"], expert["decays"], expert["anchors"], expert["coefficients"])
    if expert["kind"] == "networks":
        members = [_member(member, prior["parts"][member["part"]]["network"]) for member in expert["members"]]
        return Networks(members, expert["shares"], expert["smoothing"])
    raise unknown_kind(expert["kind"])


def _member(member: Json, network: Json) -> MappedNetwork:
    inputs = read_inputs(network["categorical"], network["ramps"], network["distributions"])
    matches = [from_plain(Match, own | {"source": own["source_column"]}) for own in member["candidates"]]
    return MappedNetwork(
        inputs, network["layers"], matches, member["maps"], member["probabilities"], member["classes"]
    )
