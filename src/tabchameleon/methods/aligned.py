"""The paper's aligner and Reptile, as parts for a method of one's own."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.method import AlignerRecipe, Context, Hardware, Method, Training
from tabchameleon.models.architecture import Architecture, NetworkSettings
from tabchameleon.records import Array, Record

if TYPE_CHECKING:
    from torch import Tensor

EpisodeLoss = Callable[[Episodes, "Tensor"], "Tensor"]
"""Episodes, and a row of weights for each [E, size] -> the sum of their losses on the support rows."""


class Aligned(Method):
    """A method that is given the pretrained aligner. It shares that with the built-in methods.

    >>> class NearestRow(Aligned):
    ...     def predictor(self, context, trained):
    ...         def predict(episodes):
    ...             aligner, sets = trained.arrays["aligner"], (episodes.support, episodes.query)
    ...             support, query = (self.align(context, aligner, rows) for rows in sets)
    ...             nearest = (query[:, :, None] - support[:, None]).norm(dim=3).argmin(2).numpy()
    ...             return np.eye(len(context.classes))[np.take_along_axis(episodes.labels, nearest, 1)]
    ...         return predict
    >>> from tabchameleon import check_method
    >>> check_method(NearestRow)
    """

    transductive = True  # the aligner reads all query rows

    hardware: Hardware = Hardware(engine="fused")
    layers: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()

    @property
    def runs_on(self) -> Hardware:
        return Hardware(engine="torch", device=self.hardware.device if self.uses_gpu else "cpu")

    @property
    def pretrained_aligner(self) -> AlignerRecipe:
        return self.aligner_recipe(self.layers, self.pretrain)

    def train(self, context: Context, training: Training) -> Record:
        """Keeps the aligner, as the array `aligner`."""
        assert training.aligner is not None
        return Record(arrays={"aligner": training.aligner})

    def align(self, context: Context, aligner: Array, rows: Array) -> "Tensor":
        """Support or query rows [E, N, F] in the K training features: [E, N, K]. A missing value is 0."""
        import torch

        from tabchameleon.models.chameleon import align, unpack

        net = Architecture(rows.shape[1], context.features, len(context.classes), "frozen", self.layers)
        weights = unpack(
            torch.tensor(aligner, device=context.device).expand(len(rows), -1), net.aligner_shapes
        )
        return align(net, weights, torch.tensor(np.nan_to_num(rows), device=context.device), None)


def reptile(
    weights: Array,
    loss: EpisodeLoss,
    batches: Iterator[tuple[Episodes, Array]],
    meta: MetaSettings,
    *,
    device: str = "cpu",
) -> Array:
    """Meta-trains the flat `weights` [size] on `meta.steps` batches of `meta.batch` episodes.

    >>> from itertools import repeat
    >>> def loss(episodes, weights):  # every episode wants a weight of 1
    ...     return (weights - 1).square().sum()
    >>> meta = MetaSettings(steps=50, rate=1, inner_rate=0.1)
    >>> round(float(reptile(np.zeros(1), loss, repeat((None, None)), meta)[0]), 1)
    1.0
    """
    import torch

    from tabchameleon.learners import reptile as algorithms
    from tabchameleon.learners.adam import Adam

    adam = Adam(meta.inner_rate, torch.zeros(2, meta.batch, len(weights), device=device))
    losses = (partial(loss, episodes) for episodes, _ in islice(batches, meta.steps))
    start = torch.tensor(weights, dtype=torch.float32, device=device)
    return algorithms.reptile(start, losses, adam, meta).cpu().numpy()


def adapt(
    weights: Array, loss: EpisodeLoss, episodes: Episodes, meta: MetaSettings, *, device: str = "cpu"
) -> "Tensor":
    """Each episode's own weights [E, size], after `meta.inner_steps` of a fresh Adam from `weights`.

    >>> rows = np.array([[[1]], [[-1]]], np.float32)  # two episodes of one cell
    >>> episodes = Episodes(0, rows, np.zeros((2, 1), int), rows, np.zeros((2, 1), bool), None)
    >>> def loss(episodes, weights):  # each wants its cell's value as its weight
    ...     return (weights - weights.new_tensor(episodes.support[:, 0])).square().sum()
    >>> adapt(np.zeros(1), loss, episodes, MetaSettings(inner_steps=1, inner_rate=0.5)).round(decimals=2)
    tensor([[ 0.5000],
            [-0.5000]])
    """
    import torch

    from tabchameleon.learners import reptile as algorithms
    from tabchameleon.learners.adam import Adam

    start = torch.tensor(weights, dtype=torch.float32, device=device).repeat(len(episodes.support), 1)
    adam = Adam(meta.inner_rate, start.new_zeros(2, *start.shape))
    return algorithms.adapt(start, partial(loss, episodes), adam, meta.inner_steps)
