"""Models of format 1, which the release c92f025 wrote. FROZEN: they must predict the same numbers for ever.

So the arithmetic, the constants and the spelling of values are this module's own, whatever the rest of the
package does now. It works on the file's keys, which were the field names of that release's classes.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtri, softmax

from tabchameleon.records import Array, Record
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.fitted import Findings
from tabchameleon.transfer.formats import tree, v1_prior
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching.conversions import Conversion

LARGEST_NUMBER = 1e100
SMOOTHING = 0.01
BLOCK, BLOCK_CELLS = 1024, 2_000_000
_EDGES = ndtri(np.linspace(0.02, 0.98, v1_prior.RAMPS + 1))[:, None]
_RAMP_MIDDLES, _RAMP_HALVES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES, axis=0) / 2


@dataclass(frozen=True)
class FirstModel:
    record: Record
    content: Any
    findings: Findings

    @classmethod
    def of(cls, record: Record) -> Self:
        content = tree.unpack(record)
        schema, gain = content["schema"], content["gain"]
        findings = Findings(
            task="classification",
            sources=content["prior"] and v1_prior.read_prior(content["prior"]),
            random_state=content["random_state"],
            schema=Schema(tuple(map(v1_prior.read_column, schema["columns"])), tuple(schema["used"])),
            classes=np.array(content["classes"], content["classes_dtype"]),
            source_classes=content["source_classes"],
            pairings=[
                Pairing(
                    p["column"], p["match"], p["confidence"], p["runner_up"], _conversion(p["conversion"])
                )
                for p in content["pairings"]
            ],
            gain=TransferGain(gain["estimate"], gain["low"], gain["high"], gain["used"], gain["rows"]),
            notes=content["notes"],
        )
        return cls(record, content, findings)

    def scores(self, table: RawTable, estimator: str) -> Array:
        """Logits [rows, classes]."""
        columns, used = self.content["schema"]["columns"], self.content["schema"]["used"]
        vectors, size = self.findings.schema.select(table, estimator), BLOCK_CELLS // max(len(used), 32)
        logits, strangers = [np.zeros((0, len(self.findings.classes)))], dict[int, set[str]]()
        for start in range(0, table.rows, size):
            values = np.empty((min(size, table.rows - start), len(used)))
            for index, position in enumerate(used):
                values[:, index], unknown = _encode(
                    columns[position], vectors[position][start : start + size]
                )
                strangers.setdefault(position, set()).update(unknown)
            logits += [_logits(self.content, values[at : at + BLOCK]) for at in range(0, len(values), BLOCK)]
        found = [
            f"{listed(sorted(w), 3)} in column {quoted(columns[p]['name'])}"
            for p, w in sorted(strangers.items())
            if w
        ]
        if found:
            warnings.warn(f"Values not seen at fit count as missing: {'; '.join(found)}.", stacklevel=4)
        return np.vstack(logits)


def _conversion(text: str) -> Conversion:
    """Only its description was stored."""
    return Conversion(
        "rescaled" if text.startswith("rescaled") else "recoded" if text else "as_is", text=text
    )


def spell(value: Any) -> str:
    """One spelling for 1, 1.0, "1.0" and "001". Empty for a value that stands for missing."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    if not abs(number) <= LARGEST_NUMBER:
        return ""
    if "_" in text or (abs(number) > 2**53 and text.isdigit()):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def _encode(column: Any, cells: Array) -> tuple[Array, list[str]]:
    if not column["levels"] and cells.dtype.kind in "fiub":
        numbers = cells.astype(np.float64)
        return np.where(np.abs(numbers) > LARGEST_NUMBER, np.nan, numbers), []
    codes, distinct = pd.factorize(cells)
    words = [spell(value) for value in distinct]
    known = {word: i if column["worded"] else float(word) for i, word in enumerate(column["levels"])}
    values = [known.get(word, math.nan) if known else _number(word) for word in words]
    unknown = [word for word, value in zip(words, values, strict=True) if word and math.isnan(value)]
    return np.array([*values, math.nan])[codes], unknown


def _number(word: str) -> float:
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan


def _logits(content: Any, values: Array) -> Array:
    model = content["model"]
    logits: Array = np.tile(model["offsets"], (len(values), 1))
    if content["prior"] and model["opinion"]:
        logits += model["trust"] * np.log(_network(content["prior"], model["opinion"], values))
    features, anchors = _scaled(model["scaler"], values), model["anchors"]
    for ridge in model["ridges"]:
        similarity = features @ (anchors * ridge["slopes"]).T
        if ridge["decays"].any():
            similarity += np.exp(-cdist(features * ridge["decays"], anchors * ridge["decays"], "cityblock"))
        logits += similarity @ ridge["coefficients"]
    return logits


def _scaled(scaler: Any, values: Array) -> Array:
    raw, level = values[:, scaler["owner"]], scaler["level"]
    scaled = (np.where(np.isnan(level) | np.isnan(raw), raw, raw == level) - scaler["centre"]) / scaler[
        "spread"
    ]
    scaled[np.isnan(scaled)] = 0
    return np.asarray(2 * np.arcsinh(scaled.clip(-8, 8) / 2))


def _network(prior: Any, opinion: Any, values: Array) -> Array:
    """Probabilities [rows, classes], averaged over the stored column maps."""
    sources, readings = prior["_sources"], opinion["readings"]
    first, *rest = (layer.astype(np.float64) for layer in prior["_network"]["layers"])
    ramps, sizes = v1_prior.ramps_of(sources), sources["profile"]["sizes"]
    starts = np.cumsum(
        [0, *(1 + sizes[k] if c["levels"] else 3 + ramps[k] for k, c in enumerate(sources["columns"]))]
    )
    inputs = np.vstack(
        [_inputs(sources, r["source"], ramps[r["source"]], _converted(r, values)) for r in readings]
    )
    slots = [np.arange(starts[reading["source"]], starts[reading["source"] + 1]) for reading in readings]
    members, weights = (
        opinion["maps"].repeat([len(slot) for slot in slots], axis=1),
        first[np.concatenate(slots)],
    )
    common = members.all(axis=0)
    shared = inputs[common].T @ weights[common] + first[-1]
    predicted = np.zeros((len(values), rest[-1].shape[1]))
    for own, probability in zip(members & ~common, opinion["chances"], strict=True):
        output = inputs[own].T @ weights[own] + shared
        for layer in rest:
            output = np.maximum(output, 0) @ layer[:-1] + layer[-1]
        predicted += probability * softmax(output, axis=1)
    predicted = np.column_stack([predicted, predicted.mean(axis=1)])[:, opinion["classes"]]
    predicted += SMOOTHING / len(opinion["classes"])
    return np.asarray(predicted / predicted.sum(axis=1, keepdims=True))


def _converted(reading: Any, values: Array) -> Array:
    vector = values[:, reading["column"]]
    if not reading["keys"]:
        return np.asarray(vector * reading["scale"] + reading["shift"])
    keys = np.array(reading["keys"])
    found = np.searchsorted(keys[:-1], vector)
    return np.where(keys[found] == vector, np.array(reading["values"])[found], np.nan)


def _inputs(sources: Any, k: int, ramps: int, vector: Array) -> Array:
    profile, seen = sources["profile"], ~np.isnan(vector)
    knots, scores = (profile[name][k, : profile["sizes"][k]] for name in ("knots", "scores"))
    if sources["columns"][k]["levels"]:
        return np.vstack([seen, vector == knots[:, None]])
    inputs = np.empty((3 + ramps, len(vector)))
    inputs[0] = 1
    inputs[1] = np.interp(vector, knots, scores)
    inputs[2] = np.arcsinh(((vector - profile["centre"][k]) / (2 * profile["spread"][k])).clip(-5, 5)) * 1.5
    if ramps:
        inputs[3:] = ((inputs[1] - _RAMP_MIDDLES) / _RAMP_HALVES).clip(-1, 1)
    inputs[:, ~seen] = 0
    return inputs
