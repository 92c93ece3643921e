"""The memory that the kernels of one network work in."""

import numpy as np

from tabchameleon.fused.layers import Dense, Hidden
from tabchameleon.fused.matrix import Matrix, allocate, view, zeros
from tabchameleon.fused.network import ALIGNMENTS, STRIP, FusedNetwork
from tabchameleon.fused.vector import LANES
from tabchameleon.models.architecture import Architecture, named
from tabchameleon.records import Array


class Buffers:
    """Owns the arrays, each [..., LANES], that `network` points into."""

    def __init__(self, net: Architecture, widest: int) -> None:
        self._arrays: list[Array] = []
        self.weights, self.gradient = allocate(net.size), allocate(net.size)
        self._weights, self._gradient = named(self.weights, net.shapes), named(self.gradient, net.shapes)
        self.x, self.labels = allocate(widest, net.rows), allocate(net.rows, 1)
        first, second = net.layers.aligner_widths
        last = self._dense("aligner3", widest, net.features)
        self.shift = self._arrays[0]
        self.network = FusedNetwork(
            alignment=ALIGNMENTS[net.alignment],
            fixed=net.fixed,
            weights=view(self.weights[:, None]),
            gradient=view(self.gradient[:, None]),
            zeros=zeros(),
            x=view(self.x),
            labels=view(self.labels),
            aligner1=self._dense("aligner1", widest, first),
            aligner2=self._dense("aligner2", widest, second),
            aligner3=last,
            mixed=self._matrix(widest, net.layers.base_widths[0]),
            d_mixed=self._matrix(widest, net.layers.base_widths[0]),
            hidden1=self._hidden("hidden1", net.rows, net.layers.base_widths[0]),
            hidden2=self._hidden("hidden2", net.rows, net.layers.base_widths[1]),
            head=self._dense("head", STRIP, net.classes),
        )

    def _matrix(self, rows: int, columns: int, by_column: bool = False) -> Matrix:
        # An odd stride spreads a matrix over all the sets of a cache.
        if by_column:
            self._arrays.append(allocate(columns, rows | 1)[:, :rows].swapaxes(0, 1))
        else:
            self._arrays.append(allocate(rows, columns | 1)[:, :columns])
        return view(self._arrays[-1])

    def _parameters(self, layer: str, *parts: str) -> list[Matrix]:
        """The layer's weights, then their gradients. A network without an aligner never reads that one's."""
        names = [f"{layer}.{part}" for part in parts]
        return [
            view(of[name]) if name in of else zeros()
            for of in (self._weights, self._gradient)
            for name in names
        ]

    def _dense(self, layer: str, rows: int, columns: int) -> Dense:
        outputs = [self._matrix(rows, columns), self._matrix(rows, columns)]
        return Dense(*self._parameters(layer, "weight", "bias"), *outputs)

    def _hidden(self, layer: str, rows: int, columns: int) -> Hidden:
        # Batch norm runs down the columns.
        outputs = [
            self._matrix(1, columns),
            self._matrix(rows, columns, True),
            self._matrix(rows, columns, True),
        ]
        return Hidden(*self._parameters(layer, "weight", "scale", "shift"), *outputs)


def in_lanes(array: Array) -> Array:
    """[episodes, ...] -> [groups, ..., LANES]. The last episode fills the lanes that are left over."""
    groups = -(-len(array) // LANES)
    result = allocate(groups, *array.shape[1:])
    if len(array) % LANES:
        array = array[np.minimum(np.arange(groups * LANES), len(array) - 1)]
    result[:] = np.moveaxis(array.reshape(groups, LANES, *array.shape[1:]), 1, -1)
    return result


def from_lanes(array: Array, episodes: int) -> Array:
    """The inverse of `in_lanes`."""
    return np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[:episodes]
