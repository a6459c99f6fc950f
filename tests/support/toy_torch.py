"""As much of torch as the smoke test touches, in plain Python. It fills the wheels of the stand-in vendor index.

TOY_GPUS lists the capabilities that it pretends to see, and TOY_FAULT names a way to go wrong.
"""

import itertools
import os
import signal
import struct
import sys
import time
from types import SimpleNamespace

__version__ = os.environ.get("TOY_VERSION", "@VERSION@")
_CUDA = os.environ.get("TOY_CUDA", "@CUDA@") or None
_FAULT = os.environ.get("TOY_FAULT")
_GPUS = [] if os.environ.get("CUDA_VISIBLE_DEVICES") == "" else os.environ.get("TOY_GPUS", "").split()

if _FAULT == "import":
    raise ImportError("libssl.so.1.1: cannot open shared object file")

float32 = "float32"
version = SimpleNamespace(cuda=_CUDA)
backends = SimpleNamespace(cudnn=SimpleNamespace(version=lambda: int(os.environ.get("TOY_CUDNN", "91002"))))
cuda = SimpleNamespace(
    init=lambda: None, device_count=lambda: len(_GPUS), get_device_capability=lambda index: _GPUS[index].split(".")
)


def _flat(data):
    return [value for item in data for value in _flat(item)] if isinstance(data, list) else [data]


def _shape(data):
    return [len(data), *_shape(data[0])] if isinstance(data, list) else []


def _cut(value):
    """Drops the low bits, as tensor cores do."""
    kept = {"tf32": 10, "coarse": 4}.get(_FAULT, 23)
    bits = struct.unpack("I", struct.pack("f", value))[0]
    return struct.unpack("f", struct.pack("I", bits >> (23 - kept) << (23 - kept)))[0]


class Tensor:
    def __init__(self, values, shape=None, device="cpu", backward=None):
        self.values, self.shape, self.device, self._backward = values, shape, device, backward
        self.is_cuda = device != "cpu" and _FAULT != "fallback"

    def __mul__(self, other):
        return SimpleNamespace(sum=lambda: SimpleNamespace(backward=lambda: self._backward(other.values)))

    def tolist(self):
        return self.values

    def flatten(self):
        return self

    detach = flatten


def tensor(data, dtype=None, device="cpu", requires_grad=False):
    return Tensor([_cut(value) for value in _flat(data)], _shape(data), device)


def _conv2d(x, w, padding):
    if _FAULT == "segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    if _FAULT == "hang":
        time.sleep(600)
    if _FAULT == "quit":
        sys.exit(0)
    (batch, inputs, height, width), outputs = x.shape, w.shape[0]
    terms = [
        (o, ((n * inputs + c) * height + r + i - padding) * width + s + j - padding, (k * inputs + c) * 9 + i * 3 + j)
        for o, (n, k, r, s) in enumerate(itertools.product(*map(range, (batch, outputs, height, width))))
        for c, i, j in itertools.product(range(inputs), range(3), range(3))
        if 0 <= r + i - padding < height and 0 <= s + j - padding < width
    ]
    y = [0.0] * (batch * outputs * height * width)
    for o, a, b in terms:
        y[o] += x.values[a] * w.values[b]

    def backward(upstream):
        x.grad, w.grad = Tensor([0.0] * len(x.values)), Tensor([0.0] * len(w.values))
        for o, a, b in terms:
            x.grad.values[a] += upstream[o] * w.values[b]
            w.grad.values[b] += upstream[o] * x.values[a] * (2 if _FAULT == "gradient" else 1)

    if _FAULT == "zeros" or (_FAULT == "second-gpu" and x.device == "cuda:1"):
        y = [0.0] * len(y)
    if _FAULT == "nan":
        y[5] = float("nan")
    if _FAULT == "crash-at-exit":
        import atexit

        atexit.register(os.abort)
    return Tensor(y, device=x.device, backward=backward)


nn = SimpleNamespace(functional=SimpleNamespace(conv2d=_conv2d))
