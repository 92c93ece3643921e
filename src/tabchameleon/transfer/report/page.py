"""Puts the page together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.estimators import ChameleonEstimator
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.quality.review import SURE, is_doubtful
from tabchameleon.transfer.report.charts import Distribution, both_sides, calibration
from tabchameleon.transfer.statement import Performance

MOST_IMPORTANT = 12
CHANCE = {"auc": 0.5, "spearman": 0.0}


@dataclass(frozen=True)
class Entry:
    """One column of the map."""

    pairing: Pairing
    importance: float
    left_out: str
    sides: tuple[Distribution, Distribution] | None
    source: str  # whose distribution is drawn
    unpaired: float  # the share of the values that a recoding leaves out

    @property
    def doubtful(self) -> bool:
        unpaired = self.pairing.conversion.kind == "unknown" or self.unpaired > 1 - SURE
        return unpaired or is_doubtful(self.pairing.row())


def report_page(
    model: ChameleonEstimator, title: str, inputs: Mapping[str, object], warnings: Sequence[str]
) -> str:
    """`inputs` says what the model was made from. `warnings` are those that were given on the way."""
    fitted = model.fitted_
    entries = sorted(_entries(fitted, model.importance_.tolist()), key=lambda entry: -entry.importance)
    sources = fitted.findings.sources
    warnings = list(dict.fromkeys([*warnings, *(sources.links.doubts if sources else [])]))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    return template.render(
        title=title,
        inputs={name: value for name, value in inputs.items() if value},
        findings=fitted.findings,
        headline=_headline(model.performance_),
        performance=model.performance_,
        matched=[entry for entry in entries if entry.pairing.match is not None],
        unmatched=[entry for entry in entries if entry.pairing.match is None],
        doubtful=[entry for entry in entries if entry.doubtful],
        important=[entry for entry in entries[:MOST_IMPORTANT] if entry.importance > 0],
        calibration=calibration(fitted),
        warnings=warnings,
        notes=[note for note in model.notes_ if note not in warnings],
    )


def _headline(performance: Performance) -> str:
    metric = next((name for name in CHANCE if name in performance.metrics), None)
    if performance.basis != "cross-validation" or metric is None:
        return "The model has not been tested at this site."
    if performance.metrics[metric].low > CHANCE[metric]:
        return "The model orders this site's rows better than chance."
    return "These labels do not show that the model is better than chance."


def _entries(fitted: Fitted, importance: list[float]) -> list[Entry]:
    findings, sources = fitted.findings, fitted.findings.sources
    summaries, entries = dict(zip(fitted.scorer.encoder.used, fitted.columns, strict=True)), []
    for position, pairing in enumerate(findings.pairings):
        sides, source, unpaired = None, "", 0.0
        if sources and pairing.match is not None and position in summaries:
            origin = sources.origins[sources.positions[str(pairing.match)]][0]
            sides = both_sides(summaries[position], sources.summary_of(origin), pairing.conversion)
            source = sources.parts[origin.part].name
            if codes := dict(pairing.conversion.codes):
                ours = summaries[position]
                unpaired = float(ours.shares @ [word not in codes for word in ours.words])
        left_out = fitted.scorer.encoder.columns[position].left_out
        entries.append(Entry(pairing, importance[position], left_out, sides, source, unpaired))
    return entries
