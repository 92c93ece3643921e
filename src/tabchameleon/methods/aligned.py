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
    """A method that is given the pretrained aligner. It shares that with the built-in methods."""

    transductive = True  # the aligner reads all query rows

    hardware: Hardware = Hardware(engine="fused")
    layers: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()

    @property
    def runs_on(self) -> Hardware:
        return Hardware(engine="torch")

    @property
    def aligner(self) -> AlignerRecipe:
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
        weights = unpack(torch.tensor(aligner).expand(len(rows), -1), net.aligner_shapes)
        return align(net, weights, torch.tensor(np.nan_to_num(rows)), None)


def reptile(
    weights: Array, loss: EpisodeLoss, batches: Iterator[tuple[Episodes, Array]], meta: MetaSettings
) -> Array:
    """Meta-trains the flat `weights` [size] on `meta.steps` batches of `meta.batch` episodes."""
    import torch

    from tabchameleon.learners import reptile as algorithms
    from tabchameleon.learners.adam import Adam

    adam = Adam(meta.inner_rate, torch.zeros(2, meta.batch, len(weights)))
    losses = (partial(loss, episodes) for episodes, _ in islice(batches, meta.steps))
    return algorithms.reptile(torch.tensor(weights, dtype=torch.float32), losses, adam, meta).numpy()


def adapt(weights: Array, loss: EpisodeLoss, episodes: Episodes, meta: MetaSettings) -> "Tensor":
    """Each episode's own weights [E, size], after `meta.inner_steps` of a fresh Adam from `weights`."""
    import torch

    from tabchameleon.learners import reptile as algorithms
    from tabchameleon.learners.adam import Adam

    start = torch.tensor(weights, dtype=torch.float32).repeat(len(episodes.support), 1)
    adam = Adam(meta.inner_rate, torch.zeros(2, *start.shape))
    return algorithms.adapt(start, partial(loss, episodes), adam, meta.inner_steps)
