"""The operators of a model of format 1, which release 0.1 wrote. FROZEN, as the operators are."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.files import Json
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.first_release import FirstEncoder, FirstKernel
from tabchameleon.stored.operators.kernel import Scaler
from tabchameleon.stored.operators.networks import Inputs, MappedNetwork, Match, Networks
from tabchameleon.stored.operators.output import Classes
from tabchameleon.stored.operators.total import Expert, WeightedSum
from tabchameleon.stored.scorer import Scorer
from tabchameleon.stored.v2 import read_inputs

RAMPS, MAX_COLUMNS_WITH_RAMPS, SMOOTHING = 8, 64, 0.01
"""What its networks were trained with, which the files do not say."""


def scorer(content: Json) -> Scorer:
    schema, model = content["schema"], content["model"]
    scaler = Scaler(*(model["scaler"][key] for key in ("owner", "level", "centre", "spread")))
    experts: dict[str, Expert] = {
        f"kernel {number}": FirstKernel(
            scaler, own["slopes"], own["decays"], model["anchors"], own["coefficients"]
        )
        for number, own in enumerate(model["ridges"], 1)
    }
    weights = dict.fromkeys(experts, 1.0)
    if content["prior"] and model["opinion"]:
        experts["network"], weights["network"] = _network(content["prior"], model["opinion"]), model["trust"]
    return Scorer(
        None,
        FirstEncoder(tuple(map(Column.from_json, schema["columns"])), tuple(schema["used"])),
        WeightedSum(experts, weights, model["offsets"]),
        Classes(content["classes"], content["classes_dtype"]),
    )


def network_inputs(sources: Json) -> Inputs:
    numeric = np.array([not column["levels"] for column in sources["columns"]])
    has_ramps: Array = numeric & (sources["profile"]["sizes"] > 3) & (len(numeric) <= MAX_COLUMNS_WITH_RAMPS)
    return read_inputs(~numeric, RAMPS * has_ramps, sources["profile"])


def _network(prior: Json, opinion: Json) -> Networks:
    matches = [
        Match(
            own["column"], own["source"], own["scale"], own["shift"], tuple(own["keys"]), tuple(own["values"])
        )
        for own in opinion["readings"]
    ]
    inputs, layers = network_inputs(prior["_sources"]), prior["_network"]["layers"]
    member = MappedNetwork(inputs, layers, matches, opinion["maps"], opinion["chances"], opinion["classes"])
    return Networks([member], np.ones(1), SMOOTHING)
