"""Models of format 2, key by key. Renaming a class or a field elsewhere does not change it.

A later release may add keys, and must read their absence as a default. A new expert gets a new `kind`.
"""

import numpy as np

from tabchameleon.tables.columns import Column
from tabchameleon.tables.schema import Schema
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.experts.effects import AdditiveExpert, Curve
from tabchameleon.transfer.experts.kernels import KernelExpert, Metric, Scaler
from tabchameleon.transfer.experts.networks import MappedNetwork, NetworkExpert
from tabchameleon.transfer.experts.protocol import Expert
from tabchameleon.transfer.fitted import Findings, Fitted
from tabchameleon.transfer.formats.v2_prior import (
    Json,
    read_prior,
    read_summary,
    unknown_kind,
    write_prior,
    write_summary,
)
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.matching.joint.candidates import Candidate, Kind
from tabchameleon.transfer.model import Model, Validation
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Transform
from tabchameleon.transfer.user_map.formulas import Formula
from tabchameleon.transfer.user_map.recipe import Recipe, Step


def write_model(fitted: Fitted) -> Json:
    findings, model, transform, gain = fitted.findings, fitted.model, fitted.transform, fitted.findings.gain
    return {
        "task": findings.task,
        "prior": findings.sources and write_prior(findings.sources),
        "random_state": findings.random_state,
        "columns": [column.to_json() for column in findings.schema.columns],
        "used_columns": findings.schema.used,
        "summaries": [write_summary(summary) for summary in fitted.columns],
        "classes": findings.classes.tolist(),
        "classes_dtype": findings.classes.dtype.str,
        "source_classes": findings.source_classes,
        "transform": {
            "power": transform.power,
            "offset": transform.offset,
            "centre": transform.centre,
            "spread": transform.spread,
        },
        "map": [_write_pairing(pairing) for pairing in findings.pairings],
        "recipe": findings.recipe and _write_recipe(findings.recipe),
        "gain": {
            "estimate_and_interval": np.array([gain.estimate, gain.low, gain.high]),  # JSON has no NaN
            "used": gain.used,
            "rows": gain.rows,
            "metric": gain.metric,
        },
        "notes": findings.notes,
        "experts": [
            _write_expert(expert) | {"name": name, "weight": model.weights[name]}
            for name, expert in model.experts.items()
        ],
        "offsets": model.offsets,
        "validation": fitted.validation and _write_validation(fitted.validation),
    }


def read_model(stored: Json) -> Fitted:
    sources, gain, transform = (
        stored["prior"] and read_prior(stored["prior"]),
        stored["gain"],
        stored["transform"],
    )
    estimate, low, high = gain["estimate_and_interval"].tolist()
    findings = Findings(
        task=stored["task"],
        sources=sources,
        random_state=stored["random_state"],
        schema=Schema(tuple(map(Column.from_json, stored["columns"])), tuple(stored["used_columns"])),
        classes=np.array(stored["classes"], stored["classes_dtype"]),
        source_classes=stored["source_classes"],
        pairings=[_read_pairing(pairing) for pairing in stored["map"]],
        gain=TransferGain(estimate, low, high, gain["used"], gain["rows"], gain["metric"]),
        notes=stored["notes"],
        recipe=_read_recipe(stored["recipe"]) if stored.get("recipe") else None,
    )
    experts = {expert["name"]: _read_expert(expert, sources) for expert in stored["experts"]}
    return Fitted(
        findings=findings,
        model=Model(
            experts, {expert["name"]: expert["weight"] for expert in stored["experts"]}, stored["offsets"]
        ),
        transform=Transform(
            transform["power"], transform["offset"], transform["centre"], transform["spread"]
        ),
        validation=stored["validation"] and _read_validation(stored["validation"]),
        columns=[read_summary(summary) for summary in stored["summaries"]],
    )


def _write_pairing(pairing: Pairing) -> Json:
    conversion = pairing.conversion
    return {
        "column": pairing.column,
        "match": pairing.match,
        "confidence": pairing.confidence,
        "runner_up": pairing.runner_up,
        "conversion": {
            "kind": conversion.kind,
            "scale": conversion.scale,
            "shift": conversion.shift,
            "codes": conversion.codes,
            "text": conversion.text,
        },
        "decided_by": pairing.decided_by,
        "evidence": list(pairing.evidence.items()),
        "sources": pairing.sources,
        "given": pairing.given,
        "confirmed": pairing.confirmed,
        "missing": pairing.missing,
        "ignored": pairing.ignored,
    }


def _read_pairing(stored: Json) -> Pairing:
    how = stored["conversion"]
    codes = tuple((ours, theirs) for ours, theirs in how["codes"])
    return Pairing(
        column=stored["column"],
        match=stored["match"],
        confidence=stored["confidence"],
        runner_up=stored["runner_up"],
        conversion=Conversion(how["kind"], how["scale"], how["shift"], codes, how["text"]),
        decided_by=stored["decided_by"],
        evidence=dict(stored["evidence"]),
        sources=tuple(stored["sources"]),
        given=stored.get("given", ""),
        confirmed=stored.get("confirmed", False),
        missing=tuple(stored.get("missing", ())),
        ignored=stored.get("ignored", False),
    )


def _write_recipe(recipe: Recipe) -> Json:
    steps = [
        {
            "column": step.column,
            "missing": step.missing,
            "formula": step.formula and step.formula.text,
            "inputs": list(step.inputs.items()),
            "pairs": step.pairs,
        }
        for step in recipe.steps
    ]
    return {"raw_columns": [column.to_json() for column in recipe.raw], "steps": steps}


def _read_recipe(stored: Json) -> Recipe:
    steps = [
        Step(
            column=step["column"],
            missing=tuple(step["missing"]),
            formula=step["formula"]
            and Formula.parse(step["formula"]),  # a file is trusted no more than a map
            inputs=dict(step["inputs"]),
            pairs=tuple((ours, theirs) for ours, theirs in step["pairs"]),
        )
        for step in stored["steps"]
    ]
    return Recipe(tuple(map(Column.from_json, stored["raw_columns"])), tuple(steps))


def _write_validation(validation: Validation) -> Json:
    target = validation.target
    truth = {"labels": target.labels} if isinstance(target, ClassTarget) else {"numbers": target.scores}
    return truth | {"scores": validation.scores}


def _read_validation(stored: Json) -> Validation:
    scores = stored["scores"]
    target = (
        ClassTarget(stored["labels"], scores.shape[1])
        if "labels" in stored
        else NumericTarget(stored["numbers"])
    )
    return Validation(target, scores)


def _write_expert(expert: Expert) -> Json:
    if isinstance(expert, AdditiveExpert):
        curves = [
            {
                "column": curve.column,
                "categorical": curve.categorical,
                "knots": curve.knots,
                "scores": curve.scores,
                "missing": curve.missing,
            }
            for curve in expert.curves
        ]
        return {"kind": "additive", "curves": curves, "intercept": expert.intercept}
    if isinstance(expert, KernelExpert):
        return {
            "kind": "kernel",
            "feature_columns": expert.scaler.owner,
            "feature_levels": expert.scaler.level,
            "centre": expert.scaler.centre,
            "spread": expert.scaler.spread,
            "slopes": expert.metric.slopes,
            "decays": expert.metric.decays,
            "anchors": expert.anchors,
            "coefficients": expert.coefficients,
        }
    assert isinstance(expert, NetworkExpert)
    members = [_write_member(member) for member in expert.members]
    return {"kind": "networks", "members": members, "shares": expert.weights, "smoothing": expert.smoothing}


def _read_expert(stored: Json, sources: Sources | None) -> Expert:
    if stored["kind"] == "additive":
        curves = [
            Curve(c["column"], c["categorical"], c["knots"], c["scores"], c["missing"])
            for c in stored["curves"]
        ]
        return AdditiveExpert(curves, stored["intercept"])
    if stored["kind"] == "kernel":
        scaler = Scaler(
            stored["feature_columns"], stored["feature_levels"], stored["centre"], stored["spread"]
        )
        metric = Metric(stored["slopes"], stored["decays"])
        return KernelExpert(scaler, metric, stored["anchors"], stored["coefficients"])
    if stored["kind"] == "networks" and sources:
        members = [_read_member(member, sources) for member in stored["members"]]
        return NetworkExpert(members, stored["shares"], stored["smoothing"])
    raise unknown_kind(stored["kind"])


def _write_member(member: MappedNetwork) -> Json:
    candidates = [
        {
            "column": candidate.column,
            "source_column": candidate.source,
            "kind": candidate.kind.name.lower(),
            "scale": candidate.scale,
            "shift": candidate.shift,
            "keys": candidate.keys,
            "values": candidate.values,
        }
        for candidate in member.candidates
    ]
    return {
        "part": member.part,
        "candidates": candidates,
        "maps": member.maps,
        "probabilities": member.probabilities,
        "classes": member.classes,
    }


def _read_member(stored: Json, sources: Sources) -> MappedNetwork:
    candidates = [
        Candidate(
            column=c["column"],
            source=c["source_column"],
            kind=Kind[c["kind"].upper()],
            scale=c["scale"],
            shift=c["shift"],
            keys=tuple(c["keys"]),
            values=tuple(c["values"]),
        )
        for c in stored["candidates"]
    ]
    network = sources.parts[stored["part"]].network
    assert network
    return MappedNetwork(
        stored["part"], network, candidates, stored["maps"], stored["probabilities"], stored["classes"]
    )
