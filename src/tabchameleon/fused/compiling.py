"""`python -m tabchameleon.fused.compiling` fills numba's cache, so that later processes compile nothing."""

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.learners.engine import MetaSettings, MetaState, PretrainSettings
from tabchameleon.models.architecture import Architecture, initial_weights


def compile_kernels() -> None:
    """Calls each kernel, in the order in which a study needs them. One tiny table serves for all shapes."""
    engine, rng, settings = FusedEngine(), np.random.default_rng(0), MetaSettings()
    net = Architecture(rows=4, features=4, classes=2)
    values, labels = rng.random((4, 4), np.float32), np.array([0, 0, 1, 1], np.int32)
    state = MetaState.start(initial_weights(net.shapes, rng), settings.batch)
    engine.train_aligner(net, state.weights[: net.aligner_size], values, PretrainSettings(epochs=1), rng)
    episode = Episodes(0, values[None], labels[None], values[None], np.zeros((1, 4), bool), None)
    engine.predict(net, state, episode, settings.inner_steps, settings.inner_rate)
    batches = engine.sample(labels, net.features, shots=2, batch=settings.batch, steps=1, rng=rng)
    engine.meta_train(net, state, values, labels, batches, settings)


if __name__ == "__main__":
    compile_kernels()
