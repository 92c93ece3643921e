"""Meta-training: gradient descent on how well the model, given a task's labels, predicts its other rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from tabchameleon.records import Array
from tabchameleon.study.training.ablations import Fixed
from tabchameleon.study.training.tasks import Task, converted
from tabchameleon.transfer.parameters import Parameters

START = Parameters.from_json(
    {
        "direction": [1, 0, 1, 1],
        "variance": [1, 1, 1, 0.1, 0.1, 1, 1],
        "independent": 0.1,
        "correlated": 0.1,
        "curve_growth": 1,
        "usual_strength": 1,
        "strength_power": 1,
        "slope_factor": 1,
        "effect_floor": 0.1,
        "effect_variance": 0.1,
        "strength_variance": 0.1,
        "relevance": [1, 1, 1],
        "decay": 1,
        "breadth_power": 0,
        "linear": 0.1,
        "unlike_log_odds": 0,
        "unlike_wide": 1,
        "crisp_log_odds": 0,
        "regime_wide": [0.1, 0.1],
        "regime_kernel": [1, 1],
        "regime_noise": [1, 0.1],
        "chance_separation": 1,
        "like_mean": 1,
        "by_task": [[0, 0, 0]] * 5,
        "intercept_variance": 1,
        "temper": 1,
        "network_share": [0, 1],
        "scale": [0, 0, 0, 0, 0, 0],
        "network_scale": [0, 1],
        "spread_power": 0,
        "grade_share": 1,
    }
)
"""Each is 0, 1 or a tenth. A fitted start would tell each fold about the families that it leaves out."""
SIGNED = (
    "direction",
    "breadth_power",
    "unlike_log_odds",
    "crisp_log_odds",
    "by_task",
    "network_share",
    "scale",
    "network_scale",
    "spread_power",
)
"""The others are positive, and are trained as their logarithms."""
TASKS_A_STEP, SCORED_ROWS = 16, 200
CALIBRATION = 0.5
"""The weight of the log loss, which fits the link, beside the correlation, which fits the order."""
SHRINKAGE = 2e-5
"""Draws each parameter towards its start, which holds those that few tasks tell anything about."""
CURVE_POINTS = 20

HELD: Fixed = {"chance_separation": {(): 2}}
"""Set by judgement. The families hardly tell it, and development draws of `hospitals` need this much."""


def meta_train(
    tasks: Sequence[Task],
    start: Parameters,
    steps: int,
    rate: float,
    rng: np.random.Generator,
    fixed: Fixed | None = None,
    advance: Callable[[], None] = lambda: None,
) -> tuple[Parameters, list[list[float]]]:
    """The fitted parameters, and the curve of the loss as pairs of a step and a mean."""
    anchor, free = _unbounded(START), _unbounded(start).map(lambda _, value: value.requires_grad_())
    leaves = list(vars(free).values())
    optimiser = torch.optim.Adam(leaves, rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.02, steps)
    shares = np.array([task.weight for task in tasks])
    losses = []
    for _ in range(steps):
        p, total = _bounded(free, fixed or {}), torch.zeros((), dtype=torch.float64)
        for index in rng.choice(len(tasks), TASKS_A_STEP, p=shares / shares.sum()):
            task = tasks[index].with_test_rows(rng.permutation(len(tasks[index].truth))[:SCORED_ROWS])
            total = total + _loss(converted(task, _tensor), p) / TASKS_A_STEP
        penalty = sum(
            ((leaf - usual) ** 2).sum() for leaf, usual in zip(leaves, vars(anchor).values(), strict=True)
        )
        optimiser.zero_grad()
        (total + SHRINKAGE * penalty).backward()
        torch.nn.utils.clip_grad_norm_(leaves, 0.2, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
        losses.append(float(total.detach()))
        advance()
    stretches = np.array_split(np.arange(steps), min(steps, CURVE_POINTS))
    curve = [[float(own[-1] + 1), float(np.mean(np.array(losses)[own]))] for own in stretches]
    return _bounded(free, fixed or {}).map(lambda _, value: value.detach().numpy()), curve


def _tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float64 if array.dtype.kind == "f" else None)


def _unbounded(p: Parameters) -> Parameters:
    return p.map(
        lambda name, value: torch.tensor(value if name in SIGNED else np.log(value), dtype=torch.float64)
    )


def _bounded(free: Parameters, fixed: Fixed) -> Parameters:
    p = free.map(lambda name, value: value if name in SIGNED else value.exp())
    for name, values in {**HELD, **fixed}.items():
        held = getattr(p, name).clone()
        for position, value in values.items():
            held[position] = value
        p = replace(p, **{name: held})
    return p


def _loss(task: Task, p: Parameters) -> torch.Tensor:
    scores: torch.Tensor = task.scores(p)
    if not task.site.classes:
        squared_error: torch.Tensor = ((scores - task.truth) ** 2).mean()
        return -_correlation(scores, task.latent) + CALIBRATION * squared_error
    shares = task.truth.mean(dim=0).clamp(min=1e-3)
    offsets = shares.log()
    with torch.no_grad():  # the intercepts are a site's own, so they are set right
        for _ in range(4):
            offsets = offsets + (shares / (scores + offsets).softmax(dim=1).mean(dim=0)).log()
    log_probabilities = (scores + offsets).log_softmax(dim=1)
    log_loss: torch.Tensor = -(task.truth * log_probabilities).sum(dim=1).mean() / -(shares @ shares.log())
    # Of two classes the logit, whose correlation goes with the AUC. Of more, that is the probability.
    ordering = (
        scores - scores.mean(dim=1, keepdim=True) if task.site.classes <= 3 else log_probabilities.exp()
    )
    return -_correlation(ordering, task.latent) + CALIBRATION * log_loss


def _correlation(scores: torch.Tensor, latent: torch.Tensor) -> torch.Tensor:
    a, b = scores - scores.mean(dim=0), latent - latent.mean(dim=0)
    return ((a * b).mean(dim=0) / ((a**2).mean(dim=0) * (b**2).mean(dim=0) + 1e-8).sqrt()).mean()
