"""A linear layer over bytes: uint8 inputs, int8 weights, exact int32 sums."""

from typing import NamedTuple

import numpy as np

from tagmill.model.compiled import kernel
from tagmill.model.runtime.simd import DOT_LANES, dot4, load, splat, store, to_float

ROWS = 4
COLUMNS = 64 if DOT_LANES == 16 else 16  # ROWS by COLUMNS sums must fit the registers.
_CACHE_LINE = 64


class ByteLinear(NamedTuple):
    weights: np.ndarray  # int32 [outputs / COLUMNS, inputs / 4, COLUMNS], four int8 in each
    scales: np.ndarray  # float32 [outputs]
    biases: np.ndarray  # float32 [outputs]

    @property
    def outputs(self) -> int:
        return len(self.scales)

    def apply(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Fill `outputs` [rows, outputs] from uint8 `inputs` [rows, inputs].

        The number of rows is a multiple of ROWS. Integer outputs are rounded and saturated.
        """
        assert len(inputs) == round_up(len(outputs), ROWS) == len(outputs)
        assert (inputs.shape[1], outputs.shape[1]) == (4 * self.weights.shape[1], self.outputs)
        _multiply(inputs.view(np.int32), *self, outputs)


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return zeros that start on a cache line: a vector that straddles two costs two loads."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def quantise(weight: np.ndarray, bias: np.ndarray, zero: float) -> ByteLinear:
    """Approximate `(x - zero) @ weight.T + bias`, with one scale for each output.

    Shapes: weight [outputs, inputs], inputs a multiple of 4; bias [outputs]. Outputs are padded.
    """
    padding = round_up(len(weight), COLUMNS) - len(weight)
    weight, bias = np.pad(weight, ((0, padding), (0, 0))), np.pad(bias, (0, padding))
    scales = np.maximum(np.abs(weight).max(1), 1e-20) / 127
    levels = np.rint(weight / scales[:, None]).astype(np.int8, order="C")
    blocks = levels.view(np.int32).reshape(len(levels) // COLUMNS, COLUMNS, -1).transpose(0, 2, 1)
    packed = aligned(blocks.shape, np.int32)
    packed[:] = blocks
    biases = bias - zero * levels.sum(1) * scales
    return ByteLinear(packed, scales.astype(np.float32), biases.astype(np.float32))


@kernel
def _multiply(
    inputs: np.ndarray, weights: np.ndarray, scales: np.ndarray, biases: np.ndarray, out: np.ndarray
) -> None:
    depth, width = inputs.shape[1], out.shape[1]
    for row in range(0, len(inputs), ROWS):
        for block in range(len(weights)):
            a = b = c = d = splat(0, COLUMNS)
            for k in range(depth):
                w = load(weights, (block * depth + k) * COLUMNS, COLUMNS)
                a = dot4(a, splat(inputs[row, k], COLUMNS), w)
                b = dot4(b, splat(inputs[row + 1, k], COLUMNS), w)
                c = dot4(c, splat(inputs[row + 2, k], COLUMNS), w)
                d = dot4(d, splat(inputs[row + 3, k], COLUMNS), w)
            column = block * COLUMNS
            scale, bias = load(scales, column, COLUMNS), load(biases, column, COLUMNS)
            store(out, row * width + column, to_float(a) * scale + bias)
            store(out, (row + 1) * width + column, to_float(b) * scale + bias)
            store(out, (row + 2) * width + column, to_float(c) * scale + bias)
            store(out, (row + 3) * width + column, to_float(d) * scale + bias)
