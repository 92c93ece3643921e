"""Chameleon+, through the very classes that users get, with its prior and without."""

import warnings
from collections.abc import Sequence
from typing import Any

from tabchameleon.records import Record
from tabchameleon.study.sites.family import Site, Task
from tabchameleon.study.sites.methods.method import NEEDS_LABELS, SiteMethod
from tabchameleon.study.sites.scoring import Answer, Match, Predictor, Question, in_class_order


class SupportOnly(SiteMethod):
    """The estimator without a prior. What `chameleon_plus` gains over it is owed to transfer."""

    kind = "support_only"
    fit_seconds = 0.1

    def cannot(self, task: Task, labels: int) -> str:
        if task == "regression":
            return "it predicts classes only"
        return "" if labels else NEEDS_LABELS

    def predictor(self, learned: Record) -> Predictor:
        return lambda question: _answer(None, question, {})


class ChameleonPlus(SupportOnly):
    kind = "chameleon_plus"
    transfers = True
    fit_seconds = 0.5

    def learn(self, sources: Sequence[Site], task: Task) -> Record:
        from tabchameleon.transfer import Prior

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            prior = Prior.learn([(source.features, source.target) for source in sources], 0).to_record()
        # A prior's column has the name that the largest source gave it.
        origins = {
            name: site.name for site in sorted(sources, key=lambda s: len(s.target)) for name in site.features
        }
        return Record({"prior": prior.meta, "origins": origins}, prior.arrays)

    def predictor(self, learned: Record) -> Predictor:
        from tabchameleon.transfer import Prior

        prior = Prior.from_record(Record(learned.meta["prior"], learned.arrays))
        return lambda question: _answer(prior, question, learned.meta["origins"])


def _answer(prior: Any, question: Question, origins: dict[str, str]) -> Answer:
    from tabchameleon.transfer import ChameleonClassifier

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # advice for someone who could correct the map
        model = ChameleonClassifier(prior, question.seed).fit(
            question.rows, question.target, question.unlabelled
        )
        values = in_class_order(model.predict_proba(question.unlabelled), model.classes_, question.classes)
    matches = [
        Match(row.column, origins.get(row.match, ""), row.match, row.confidence)
        for row in model.alignment_.dropna(subset="match").itertuples()
    ]
    return Answer(values, matches=matches if prior else None)
