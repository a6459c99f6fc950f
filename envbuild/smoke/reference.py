"""The test convolution, worked out from its definition in double precision, with no library at all."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

# Channels in multiples of eight, so that cuDNN may use tensor cores. The image is not square and the channel
# counts differ, so that swapped axes show. The kernel is 3 x 3 with a padding of 1.
BATCH, INPUTS, OUTPUTS, HEIGHT, WIDTH = 2, 8, 16, 6, 7

# The largest error allowed, as a share of the largest right value. TF32, which cuDNN uses for float32 from
# Ampere on, keeps 10 bits of each factor.
TOLERANCE = {"cpu": 1e-4, "gpu": 5e-3}


@cache
def tensors() -> dict[str, Any]:
    generator = random.Random(0)

    def filled(*shape: int) -> Any:
        return [filled(*shape[1:]) for _ in range(shape[0])] if shape else round(generator.uniform(-1, 1), 4)

    return {
        "image": filled(BATCH, INPUTS, HEIGHT, WIDTH),
        "weight": filled(OUTPUTS, INPUTS, 3, 3),
        "upstream": filled(BATCH, OUTPUTS, HEIGHT, WIDTH),
    }


def convolve(image: Any, weight: Any, upstream: Any) -> dict[str, list[float]]:
    """The output, and the gradients of sum(output * upstream), each flattened."""
    output = []
    image_grad = [0.0] * (BATCH * INPUTS * HEIGHT * WIDTH)
    weight_grad = [0.0] * (OUTPUTS * INPUTS * 9)
    for n, k, row, column in product(range(BATCH), range(OUTPUTS), range(HEIGHT), range(WIDTH)):
        total, pull = 0.0, upstream[n][k][row][column]
        for c, i, j in product(range(INPUTS), range(3), range(3)):
            y, x = row + i - 1, column + j - 1
            if 0 <= y < HEIGHT and 0 <= x < WIDTH:
                total += image[n][c][y][x] * weight[k][c][i][j]
                image_grad[((n * INPUTS + c) * HEIGHT + y) * WIDTH + x] += pull * weight[k][c][i][j]
                weight_grad[((k * INPUTS + c) * 3 + i) * 3 + j] += pull * image[n][c][y][x]
        output.append(total)
    return {"output": output, "image_grad": image_grad, "weight_grad": weight_grad}


@cache
def expected() -> dict[str, list[float]]:
    return convolve(**tensors())


def compare(got: Sequence[float], right: Sequence[float], tolerance: float) -> tuple[bool, str]:
    if len(got) != len(right):
        return False, f"has {len(got)} values instead of {len(right)}"
    if not all(map(math.isfinite, got)):
        return False, "holds NaN or infinity"
    if not any(got):
        return False, "is all zeros, as happens when a build has no code for the GPU"
    error = max(abs(a - b) for a, b in zip(got, right, strict=True)) / max(map(abs, right))
    if error > tolerance:
        return False, f"is wrong by {error:.1e} (allowed: {tolerance:.0e})"
    return True, f"is within {error:.0e}"
