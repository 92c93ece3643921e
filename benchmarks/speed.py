"""Time of one `chameleon` meta-step on one core: fused, batched torch, and torch one episode at a time.

    python benchmarks/speed.py [--device cuda]

It uses random tables with the shapes of wdbc and letter. Times include sampling. On the CPU they are CPU
time, the best of five rounds in which the engines take turns.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from tabchameleon.episodes.sampling import width_range
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.learners.engine import Engine, MetaSettings, MetaState
from tabchameleon.learners.torch_engine import TorchEngine
from tabchameleon.models.architecture import Architecture, initial_weights
from tabchameleon.study.provenance import processor

TABLES = {"wdbc": (427, 30, 2), "letter": (15_000, 16, 26)}  # training rows, K, C
SHOTS, ROUNDS = 10, 5
PAPER = MetaSettings()


def operations(net: Architecture) -> float:
    """Floating-point operations in the matrix products of a meta-step, in the order that fused uses."""
    low, high = width_range(net.features)
    width = (low + high - 1) / 2
    (a1, a2), (h1, h2) = net.layers.aligner_widths, net.layers.base_widths
    from_data = width * net.rows * (a1 + h1)  # the data needs no gradient, so two products and not three
    others = width * (a1 * a2 + a2 * net.features + net.features * h1) + net.rows * h2 * (h1 + net.classes)
    return 2 * (2 * from_data + 3 * others) * PAPER.batch * PAPER.inner_steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="of the torch engine")
    device = parser.parse_args().device
    clock = time.process_time if device == "cpu" else time.perf_counter
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    print(f"{processor()}; torch {torch.__version__} on {device}\n")
    print("| Table | Engine | ms a meta-step | GFLOP/s | Times the fused time |\n|---|---|--:|--:|--:|")
    for name, (rows, features, classes) in TABLES.items():
        net = Architecture(SHOTS * classes, features, classes)
        values = rng.normal(size=(rows, features)).astype(np.float32)
        labels = np.arange(rows, dtype=np.int32) % classes
        train = partial(seconds_a_step, clock, net, values, labels)
        contenders = {
            "fused": partial(train, FusedEngine(), PAPER.batch, 200),
            "torch, batched": partial(train, TorchEngine(device), PAPER.batch, 30),
            "torch, one episode at a time": partial(train, TorchEngine(device), 1, 4),
        }
        times = np.array([[measure() for measure in contenders.values()] for _ in range(ROUNDS + 1)])
        best = times[1:].min(axis=0)  # the first round compiles
        for engine, seconds in zip(contenders, best, strict=True):
            speed = operations(net) / seconds / 1e9
            print(f"| {name} | {engine} | {seconds * 1e3:.3f} | {speed:.1f} | {seconds / best[0]:.1f} |")


def seconds_a_step(
    clock: Callable[[], float],
    net: Architecture,
    values: np.ndarray,
    labels: np.ndarray,
    engine: Engine,
    batch: int,
    steps: int,
) -> float:
    """For 16 episodes, taken `batch` at a time."""
    rng = np.random.default_rng(0)
    state = MetaState.start(initial_weights(net.shapes, rng), batch)
    start = clock()
    batches = engine.sample(labels, net.features, SHOTS, batch, steps * PAPER.batch // batch, rng)
    engine.meta_train(net, state, values, labels, batches, MetaSettings(batch=batch))
    return (clock() - start) / steps


if __name__ == "__main__":
    main()
