"""A model's content. Format 3 has three parts, and an exported model has only the first.

operators    all that predicting needs
site         the summaries of the site's columns, from which drift is told
findings     the prior, the map, the settings, the held-out scores and the statement of quality

Format 2 has the keys of the last two side by side, without the settings and the statement.
"""

import numpy as np

from tabchameleon.records import Record
from tabchameleon.stored import files
from tabchameleon.stored.declared import from_plain, to_plain
from tabchameleon.stored.files import Json
from tabchameleon.stored.loading import summaries_in
from tabchameleon.stored.operators.output import Classes
from tabchameleon.stored.scorer import Scorer
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.fitted import Checks, Findings, Fitted
from tabchameleon.transfer.formats import first_prior
from tabchameleon.transfer.formats.prior import read_prior, read_summary, write_prior, write_summary
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.model import Validation
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.statement import Estimate, Performance
from tabchameleon.transfer.targets import ClassTarget, NumericTarget
from tabchameleon.version import __version__

EARLIER_GUESS = "an earlier release guessed its conversion"


def write_model(fitted: Fitted, performance: Performance) -> Record:
    findings, gain = fitted.findings, fitted.findings.gain
    found = {
        "release": __version__,
        "settings": fitted.settings.model_dump(mode="json"),
        "random_state": findings.random_state,
        "prior": findings.sources and write_prior(findings.sources),
        "source_classes": findings.source_classes,
        "map": [_write_pairing(pairing) for pairing in findings.pairings],
        "notes": findings.notes,
        "validation": fitted.validation and _write_validation(fitted.validation),
        "performance": to_plain(performance),
        "checks": to_plain(fitted.checks),
        "command": fitted.command,
        "gain": {
            "estimate_and_interval": np.array([gain.estimate, gain.low, gain.high]),  # JSON has no NaN
            "used": gain.used,
            "rows": gain.rows,
            "metric": gain.metric,
            "change": to_plain(gain.change),
        },
    }
    site = {"summaries": [write_summary(summary) for summary in fitted.columns]}
    return files.pack("model", {"operators": to_plain(fitted.scorer), "site": site, "findings": found})


def read_model(record: Record, scorer: Scorer) -> Fitted:
    """`scorer` is the record's."""
    with files.opening("model", record) as version:
        stored, output = files.unpack(record, "findings"), scorer.output
        if version == 1:
            sources = stored["prior"] and first_prior.read_prior(stored["prior"])
            pairings = [_read_first_pairing(pairing) for pairing in stored["pairings"]]
            gain = from_plain(TransferGain, stored["gain"])
        else:
            sources = stored["prior"] and read_prior(stored["prior"])
            pairings, gain = [_read_pairing(pairing) for pairing in stored["map"]], _read_gain(stored["gain"])
        findings = Findings(
            task="classification" if isinstance(output, Classes) else "regression",
            sources=sources,
            random_state=stored["random_state"],
            classes=output.values if isinstance(output, Classes) else np.zeros(0),
            source_classes=stored["source_classes"],
            pairings=pairings,
            gain=gain,
            notes=stored["notes"],
        )
        return Fitted(
            scorer=scorer,
            findings=findings,
            validation=_read_validation(stored["validation"]) if stored.get("validation") else None,
            columns=[read_summary(summary) for summary in summaries_in(record)],
            settings=TransferSettings.model_validate(stored.get("settings", {})),
            performance=from_plain(Performance, stored["performance"]) if version > 2 else None,
            record=record,
            checks=from_plain(Checks, stored.get("checks", {})),
            command=stored.get("command"),
        )


def _read_gain(stored: Json) -> TransferGain:
    estimate, low, high = stored["estimate_and_interval"].tolist()
    change = from_plain(Estimate, stored.get("change"))
    return TransferGain(estimate, low, high, stored["used"], stored["rows"], stored["metric"], change)


def _read_first_pairing(stored: Json) -> Pairing:
    """Of its conversion, format 1 kept only the description."""
    text = stored["conversion"]
    conversion = Conversion(
        "rescaled" if text.startswith("rescaled") else "recoded" if text else "as_is", text=text
    )
    return Pairing(stored["column"], stored["match"], stored["confidence"], stored["runner_up"], conversion)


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
            "guessed": conversion.guessed,
        },
        "decided_by": pairing.decided_by,
        "evidence": list(pairing.evidence.items()),
        "sources": pairing.sources,
        "given": pairing.given,
        "confirmed": pairing.confirmed,
        "missing": pairing.missing,
        "ignored": pairing.ignored,
        "provisional": pairing.provisional,
        "unit": pairing.unit,
        "effect": pairing.effect,
        "doubts": pairing.doubts,
    }


def _read_pairing(stored: Json) -> Pairing:
    how = stored["conversion"]
    codes = tuple((ours, theirs) for ours, theirs in how["codes"])
    return Pairing(
        column=stored["column"],
        match=stored["match"],
        confidence=stored["confidence"],
        runner_up=stored["runner_up"],
        conversion=Conversion(
            how["kind"], how["scale"], how["shift"], codes, how["text"], tuple(how.get("guessed", ()))
        ),
        decided_by=stored["decided_by"],
        evidence=dict(stored["evidence"]),
        sources=tuple(stored["sources"]),
        given=stored.get("given", ""),
        confirmed=stored.get("confirmed", False),
        missing=tuple(stored.get("missing", ())),
        ignored=stored.get("ignored", False),
        provisional=stored.get("provisional", False),
        unit=stored.get("unit", ""),
        effect=stored.get("effect", ""),
        doubts=tuple(
            stored.get("doubts", [EARLIER_GUESS] * (how["kind"] != "as_is" and not stored.get("given")))
        ),
    )


def _write_validation(validation: Validation) -> Json:
    target = validation.target
    truth = {"labels": target.labels} if isinstance(target, ClassTarget) else {"numbers": target.scores}
    return truth | {"scores": validation.scores, "groups": validation.groups}


def _read_validation(stored: Json) -> Validation:
    scores = stored["scores"]
    target = (
        ClassTarget(stored["labels"], scores.shape[1])
        if "labels" in stored
        else NumericTarget(stored["numbers"])
    )
    return Validation(target, scores, stored.get("groups"))
