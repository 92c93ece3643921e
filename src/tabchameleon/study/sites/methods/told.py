"""References that are told what no method may know: the true map, or all of the site's labels.

They show how much there is to win. Reports mark them, and never rank them with the methods.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.validation.family import Site, Task, TrueMap
from tabchameleon.validation.meaning import Meaning, TrueValues
from tabchameleon.validation.methods.baselines import linear_model
from tabchameleon.validation.methods.encoding import Encoded
from tabchameleon.validation.methods.method import OTHER_LABELS, Competitor
from tabchameleon.validation.methods.pooled import Pooled, predict_pooled
from tabchameleon.validation.scoring import Answer, CannotError, Predictor, Question, in_class_order

FOLDS = 5


@dataclass(frozen=True)
class Brief:
    """What a reference makes of all that it is told. It serves every draw at the site."""

    rows: pd.DataFrame
    """Numbers for each of the site's rows. Questions hold these in place of the site's own columns."""
    learned: Record


class Told(Competitor):
    @abstractmethod
    def brief(self, site: Site, sources: Sequence[Site], true_map: TrueMap, values: TrueValues) -> Brief: ...

    def cannot(self, task: Task, labels: int) -> str:
        return ""


class PooledOnTrueMap(Told):
    """`pooled`, on tables that were first given shared names, directions and codes."""

    kind = "pooled_true_map"
    told = "the true map"
    transfers = True
    fit_seconds = 0.1

    def brief(self, site: Site, sources: Sequence[Site], true_map: TrueMap, values: TrueValues) -> Brief:
        own, others = _harmonised_family(site, sources, true_map, values)
        pooled = Pooled()
        learned = pooled.combine([pooled.learn(source) for source in others])
        return Brief(_frame(Encoded.of(own.features)), learned)

    def predictor(self, learned: Record) -> Predictor:
        def predict(question: Question) -> Answer:
            rows = pd.concat([question.rows, question.unlabelled])
            return predict_pooled(learned, question, Encoded(list(rows), rows.to_numpy()))

        return predict


class BoostingOnTrueMap(Told):
    """Gradient boosting on the sources' pooled rows, continued on the site's labelled rows.

    Pooled with thousands of other rows, 20 labels would change nothing. The continuation also uses the
    columns that only the site has. A quantity is learned as its ranks within each site, so it has no unit.
    """

    kind = "boosting_true_map"
    told = "the true map"
    transfers = True
    trees: PositiveInt = 50
    """The trees that are added on the site's labelled rows. The sources' model has scikit-learn's
    defaults."""
    rate: PositiveFloat = 0.05
    """The learning rate of those trees."""

    def brief(self, site: Site, sources: Sequence[Site], true_map: TrueMap, values: TrueValues) -> Brief:
        own, others = _harmonised_family(site, sources, true_map, values)
        if any(source.classes != site.classes for source in others):
            raise CannotError(OTHER_LABELS)
        rows, *tables = (_frame(Encoded.of(table.features)) for table in (own, *others))
        shared = [name for name in rows if any(name in table for table in tables)]
        if not shared:
            raise CannotError("the true map pairs none of the site's columns")
        pooled = np.vstack([table.reindex(columns=shared) for table in tables])
        model = _boosting(site.task).fit(
            pooled, np.concatenate(list(map(_learnable, others))), _even_prevalence(others)
        )
        start = _predictions(model, rows[shared].to_numpy(), site.classes)
        return Brief(pd.DataFrame(np.column_stack([rows, start])).rename(columns=str), Record())

    def predictor(self, learned: Record) -> Predictor:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        def predict(question: Question) -> Answer:
            classes, rows = question.classes, question.unlabelled.to_numpy()
            model: Any = _Start(classes)
            if len(question.rows):
                model = (GradientBoostingClassifier if classes else GradientBoostingRegressor)(
                    init=model,
                    n_estimators=self.trees,
                    learning_rate=self.rate,
                    min_samples_leaf=5,
                    max_features="sqrt",
                    random_state=question.seed,
                ).fit(question.rows.to_numpy(), question.target if classes else _ranks(question.target))
            return Answer(_predictions(model, rows, classes), order_only=not classes)

        return predict


class AllLabels(Told):
    """The ceiling: what the site could do alone if every row had a label.

    Each row is predicted from the other four fifths of the rows, by the mean of a linear model, extra trees
    and gradient boosting. At a small site that is few labels, and transfer can do better.
    """

    kind = "all_labels"
    told = "all of the site's labels"
    fit_seconds = 0.01

    def brief(self, site: Site, sources: Sequence[Site], true_map: TrueMap, values: TrueValues) -> Brief:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        rows, target = Encoded.of(site.features).values, _learnable(site)
        if not rows.shape[1]:
            raise CannotError("no column of the site can be learned from")
        forest = ExtraTreesClassifier if site.classes else ExtraTreesRegressor
        trees = forest(min_samples_leaf=3, max_features=0.3, random_state=0)
        models = (linear_model(site.task), trees, _boosting(site.task))
        folds = _folds(site)
        total = np.zeros((len(target), len(site.classes)) if site.classes else len(target))
        for held_out in (folds == fold for fold in range(FOLDS)):
            for model in models:
                model.fit(rows[~held_out], target[~held_out])
                total[held_out] += _predictions(model, rows[held_out], site.classes)
        return Brief(pd.DataFrame(total / len(models)).rename(columns=str), Record())

    def predictor(self, learned: Record) -> Predictor:
        def predict(question: Question) -> Answer:
            values = question.unlabelled.to_numpy()
            return Answer(values) if question.classes else Answer(values[:, 0], order_only=True)

        return predict


def harmonised(site: Site, concepts: Mapping[str, str], meanings: Mapping[str, Meaning]) -> Site:
    """With columns named by their concepts. The others get names that no other site has.

    Units stay as they are, since the references standardise each column within its site.
    """
    columns = {}
    for name, cells in site.features.items():
        concept = concepts.get(name)
        meaning = meanings.get(concept) if concept else None
        if concept is None or (meaning and meaning.codes == {}):
            columns[f"{name} at {site.name}"] = cells
        elif meaning is None:
            columns[concept] = cells
        else:
            columns[concept] = (
                meaning.words(cells).map(meaning.codes) if meaning.codes else meaning.amounts(cells)
            )
    return replace(site, features=pd.DataFrame(columns))


def _harmonised_family(
    site: Site, sources: Sequence[Site], true_map: TrueMap, values: TrueValues
) -> tuple[Site, list[Site]]:
    if site.name not in true_map:
        raise CannotError("there is no true map to tell it")
    own, *others = (
        harmonised(table, true_map.get(table.name, {}), values.get(table.name, {}))
        for table in (site, *sources)
    )
    others = [replace(other, features=other.features.filter(own.features.columns)) for other in others]
    return own, [other for other in others if other.features.shape[1]]


class _Start:
    """The sources' predictions, which are the rows' last columns, as the model that boosting starts from."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes_ = classes

    def fit(self, rows: Array, target: Array) -> "_Start":
        return self

    def predict(self, rows: Array) -> Array:
        return rows[:, -1]

    def predict_proba(self, rows: Array) -> Array:
        return rows[:, -len(self.classes_) :]


def _boosting(task: Task) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if task == "classification" else HistGradientBoostingRegressor
    return kind(random_state=0)


def _predictions(model: Any, rows: Array, classes: Sequence[str]) -> Array:
    if classes:
        return in_class_order(model.predict_proba(rows), model.classes_, classes)
    return np.asarray(model.predict(rows))


def _even_prevalence(sources: Sequence[Site]) -> Array | None:
    """Row weights that give every source the same shares of the classes, as an intercept for each would."""
    if not sources[0].classes:
        return None
    targets = [pd.Series(source.target) for source in sources]
    shares = [target.value_counts(normalize=True) for target in targets]
    mean = sum(shares) / len(shares)
    return np.concatenate([target.map(mean / own) for target, own in zip(targets, shares, strict=True)])


def _folds(site: Site) -> Array:
    """Each row's fold. The rows of each class are shuffled, and dealt out in turn."""
    shuffled = stream(0, "ceiling", site.name).permutation(len(site.target))
    dealt = shuffled[np.argsort(site.target[shuffled], kind="stable")]
    return np.argsort(dealt) % FOLDS


def _learnable(site: Site) -> Array:
    return site.target if site.classes else _ranks(site.target)


def _ranks(target: Array) -> Array:
    """From 0 to 1. Unlike money or counts they compare between sites, and have no outliers."""
    return np.asarray((pd.Series(target).rank() - 0.5) / len(target))


def _frame(encoded: Encoded) -> pd.DataFrame:
    return pd.DataFrame(encoded.values, columns=encoded.names)
