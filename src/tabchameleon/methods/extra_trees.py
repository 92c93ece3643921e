"""Thirty extra trees on the support rows."""

import numpy as np

from tabchameleon.methods.design import design
from tabchameleon.methods.method import Context, Method, Predictor, one_by_one
from tabchameleon.records import Array, Record

TREES = 30


class ExtraTrees(Method):
    """The very trees of `ExtraTreesClassifier(30, random_state=seed)`, and tested against it.

    On a few rows that class spends most of its time cloning and checking, so its loop is written out here.
    """

    kind = "extra_trees"
    role = "baseline"

    def predictor(self, context: Context, trained: Record) -> Predictor:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier

        state = np.random.RandomState(context.seed)
        seeds = state.randint(np.iinfo(np.int32).max, size=TREES)
        tree = ExtraTreeClassifier(random_state=state)

        def predict(support: Array, labels: Array, query: Array, categorical: Array) -> Array:
            support, query = (part.astype(np.float32) for part in design(support, query, categorical))
            total = np.zeros((len(query), len(context.classes)))
            with config_context(skip_parameter_validation=True):
                for seed in seeds:
                    state.seed(seed)
                    total += tree.fit(support, labels, check_input=False).predict_proba(
                        query, check_input=False
                    )
            return total / TREES

        return one_by_one(predict)
