"""Standardised logistic regression on the support rows: the baseline that the paper omits.

It minimises the objective of scikit-learn's `LogisticRegression()`, and is tested against it. It does so for
a batch of episodes at once, because the paper's grid has 352,000 of them.
"""

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.methods.design import design
from tabchameleon.methods.method import Context, Method, Predictor, Shape
from tabchameleon.records import Array, Record


class Logistic(Method):
    kind = "logistic"
    role = "baseline"

    def episode_seconds(self, shape: Shape) -> float:
        return 2e-4 + 5e-7 * shape.shots * shape.classes**2

    def predictor(self, context: Context, trained: Record) -> Predictor:
        from scipy.special import softmax

        def predict(episodes: Episodes) -> Array:
            support, query = _standardised(episodes)
            weights = _fit(support, episodes.labels, len(context.classes))
            return np.asarray(softmax(query @ weights.mT, axis=2))

        return predict


def _standardised(episodes: Episodes) -> tuple[Array, Array]:
    """Support and query [E, N, 1 + widest]: an intercept, the columns, and zeros up to a common width."""
    designs = [
        np.stack(design(*parts))
        for parts in zip(episodes.support, episodes.query, episodes.categorical, strict=True)
    ]
    x = np.zeros((2, *episodes.labels.shape, 1 + max(part.shape[2] for part in designs)))
    for episode, part in enumerate(designs):
        x[:, episode, :, 1 : 1 + part.shape[2]] = part
    varies = np.ptp(x[0], axis=1, keepdims=True) > 0
    x = (x - x[0].mean(axis=1, keepdims=True)) / np.where(varies, x[0].std(axis=1, keepdims=True), np.inf)
    x[..., 0] = 1
    return x[0], x[1]


def _fit(x: Array, labels: Array, classes: int) -> Array:
    """Weights [E, classes, columns]. The episodes' problems are separate, so their sum is minimised."""
    from scipy.optimize import minimize

    truth = labels[:, None, :] == np.arange(classes)[:, None]
    # For two classes scikit-learn has one weight vector w. Here they are -w/2 and w/2.
    penalty = np.append(0.0, np.full(x.shape[2] - 1, 2.0 if classes == 2 else 1.0))
    # Whitening by a typical curvature makes the episodes alike, which saves most iterations.
    curvature = x.mT @ x * (0.3 / classes) + np.diag(penalty)
    whiten = np.linalg.inv(np.linalg.cholesky(curvature))
    shape, columns = (len(x), classes, x.shape[2]), np.ascontiguousarray(x.mT)

    def objective(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(shape) @ whiten
        logits = weights @ columns
        logits -= logits.max(axis=1, keepdims=True)
        powers = np.exp(logits)
        totals = powers.sum(axis=1, keepdims=True)
        loss = np.log(totals).sum() - logits[truth].sum() + (penalty * weights**2).sum() / 2
        return loss, (((powers / totals - truth) @ x + penalty * weights) @ whiten.mT).ravel()

    options = {"gtol": 1e-3, "ftol": 1e-12, "maxiter": 1000}
    solution = minimize(objective, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(solution.x.reshape(shape) @ whiten)
