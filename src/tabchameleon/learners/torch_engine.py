"""The reference engine: the paper's algorithms on the CPU or on CUDA, with a meta-step as one batch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tabchameleon.episodes.bank import Episodes
from tabchameleon.episodes.sampling import draw_rows, draw_subsets, rows_by_class, width_range
from tabchameleon.learners.adam import Adam
from tabchameleon.learners.engine import Blocks, MetaBatches, MetaSettings, MetaState, PretrainSettings
from tabchameleon.learners.reptile import Loss, adapt, episode_loss, reptile, train_reordering
from tabchameleon.models.architecture import Architecture
from tabchameleon.models.chameleon import classify
from tabchameleon.records import Array


@dataclass(frozen=True)
class TorchEngine:
    device: str = "cpu"

    def tensor(self, array: Array) -> Tensor:
        """A copy on the device; integers become indices."""
        return torch.tensor(array, device=self.device, dtype=torch.long if array.dtype.kind == "i" else None)

    def train_aligner(
        self,
        net: Architecture,
        weights: Array,
        values: Array,
        settings: PretrainSettings,
        rng: np.random.Generator,
    ) -> Array:
        orders = (rng.permutation(len(values)) for _ in range(settings.epochs))
        epochs = (Blocks.of_one_table(order, net.rows, net.features) for order in orders)
        return self._reorder(net, weights, values, epochs, settings.rate)

    def train_aligner_across(
        self, net: Architecture, weights: Array, values: Array, blocks: Blocks, rate: float
    ) -> Array:
        return self._reorder(net, weights, values, [blocks], rate)

    def _reorder(
        self, net: Architecture, weights: Array, values: Array, epochs: Iterable[Blocks], rate: float
    ) -> Array:
        stacked = self.tensor(values)

        def steps() -> Iterator[tuple[Tensor, Tensor]]:
            for blocks in epochs:
                positions = self.tensor(blocks.positions)
                for block, table in zip(stacked[self.tensor(blocks.rows)], blocks.tables, strict=True):
                    width = blocks.widths[table]
                    yield block[:, :width], positions[table, :width]

        return train_reordering(net, self.tensor(weights), steps(), rate).cpu().numpy()

    def sample(
        self, labels: Array, features: int, shots: int, batch: int, steps: int, rng: np.random.Generator
    ) -> MetaBatches:
        low, high = width_range(features)
        rows = draw_rows(rows_by_class(np.arange(len(labels)), labels), shots, 1, steps * batch, rng)
        columns = draw_subsets(np.arange(features), high - 1, steps * batch, rng)
        widths = rng.integers(low, high, size=steps)
        return MetaBatches(rows.reshape(steps, batch, -1), columns.reshape(steps, batch, -1), widths)

    def gather(self, values: Array, batches: MetaBatches) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each meta-step: x [B, N, F], its rows [B, N] and its columns [B, F]."""
        table, rows, columns = map(self.tensor, (values, batches.rows, batches.columns))
        for step, width in enumerate(batches.widths):
            chosen = columns[step, :, :width]
            yield table[rows[step, :, :, None], chosen[:, None, :]], rows[step], chosen

    def meta_train(
        self,
        net: Architecture,
        state: MetaState,
        values: Array,
        labels: Array,
        batches: MetaBatches,
        settings: MetaSettings,
    ) -> MetaState:
        y = self.tensor(labels)
        losses: Iterator[Loss] = (
            partial(episode_loss, net, x, y[rows], columns)
            for x, rows, columns in self.gather(values, batches)
        )
        adam = Adam(settings.inner_rate, self.tensor(state.moments), state.updates)
        weights = reptile(self.tensor(state.weights), losses, adam, settings)
        return MetaState(weights.cpu().numpy(), adam.moments.cpu().numpy(), adam.updates)

    def predict(
        self, net: Architecture, state: MetaState, episodes: Episodes, steps: int, rate: float
    ) -> Array:
        weights, moments = map(self.tensor, state.for_episodes(episodes))
        columns = None if episodes.columns is None else self.tensor(episodes.columns)
        loss = partial(
            episode_loss, net, self.tensor(episodes.support), self.tensor(episodes.labels), columns
        )
        weights = adapt(weights, loss, Adam(rate, moments, state.updates), steps)
        return classify(net, weights, self.tensor(episodes.query), columns).cpu().numpy()
