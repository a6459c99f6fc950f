"""JAX 0.4 and later."""

import glob
import os
import pkgutil
import sys
from typing import Any, Dict, List, Optional, Tuple

from .libraries import versioned_names, wheel_folders


def flat(array: Any) -> Any:
    """Return a tensor's values as a flat list."""
    import numpy

    return numpy.asarray(array).ravel().tolist()


def result(array: Any) -> Dict[str, Any]:
    """Return a tensor's values, and the kind of device that it is on."""
    return {
        "device": "cpu" if any(each.platform == "cpu" for each in array.devices()) else "gpu",
        "output": flat(array),
    }


class Probe:
    """Imports the framework, and does in it what driver.py asks. A `gpu` is an index, or None for the CPU."""

    # JAX has no data loader.
    workers, shares_memory = 0, False

    def __init__(self, device: str) -> None:
        # Naming the platform turns JAX's fallback to the CPU into an error.
        os.environ["JAX_PLATFORMS"] = "cpu" if device == "cpu" else "cuda"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        self.jax: Any = jax

    def plugin(self) -> Optional[str]:
        """Return the name of JAX's CUDA plugin, or None if none is installed."""
        plugins = pkgutil.iter_modules([os.path.join(folder, "jax_plugins") for folder in sys.path])
        return next((plugin.name for plugin in plugins if "cuda" in plugin.name), None)

    def build(self) -> Dict[str, Any]:
        """Return the framework's version and its CUDA: None for a CPU build, and 'unknown' where it does not say."""
        import jaxlib

        # Before 0.4.26 CUDA was in jaxlib itself. Neither says which minor version it was built with.
        has_cuda = self.plugin() or glob.glob(os.path.join(glob.escape(jaxlib.__path__[0]), "cuda", "_*.so"))
        return {"version": self.jax.__version__, "cuda": "unknown" if has_cuda else None}

    def gpus(self) -> List[Optional[str]]:
        """Return the compute capability of each GPU that the framework sees, or None where it does not say."""
        return [getattr(device, "compute_capability", None) for device in self.jax.devices()]

    def opens(self, sonames: Any) -> Tuple[List[str], List[str]]:
        """Return the NVIDIA libraries that the framework opens by name, and the folders that it also looks in."""
        names = versioned_names(sonames, "{} 0".format(self.plugin()))
        return [name for name in names if "curand" not in name], wheel_folders()

    def put(self, gpu: Optional[int], dtype: str, *arrays: Any) -> List[Any]:
        """Turn nested lists into tensors of this type, on the device under test."""
        import numpy

        return [self.jax.device_put(numpy.array(data, dtype), self.jax.devices()[gpu or 0]) for data in arrays]

    def conv2d(self, gpu: Optional[int], dtype: str, image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        """Return a convolution's output, and its gradients for the image and the weight."""
        x, w, pull = self.put(gpu, dtype, image, weight, upstream)
        y, backward = self.jax.vjp(lambda x, w: self.jax.lax.conv(x, w, (1, 1), "SAME"), x, w)
        grads = backward(pull)
        return dict(result(y), image_grad=flat(grads[0]), weight_grad=flat(grads[1]))

    def batch_norm(self, gpu: Optional[int], dtype: str, image: Any, scale: Any, shift: Any) -> Dict[str, Any]:
        """Return the image normalized by the batch's own statistics, then scaled and shifted."""

        def normalize(x: Any, scale: Any, shift: Any) -> Any:
            mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
            return (x - mean) * self.jax.lax.rsqrt(variance + 1e-5) * scale[:, None, None] + shift[:, None, None]

        return result(self.jax.jit(normalize)(*self.put(gpu, dtype, image, scale, shift)))

    def elementwise(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return relu(left * right + left)."""
        a, b = self.put(gpu, dtype, left, right)
        return result(self.jax.nn.relu(a * b + a))

    def matmul(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return the product of two matrices."""
        a, b = self.put(gpu, dtype, left, right)
        return result(a @ b)

    def all_reduce(self, rows: List[List[float]]) -> Any:
        """Put one row on each GPU, sum the rows across them, and return what each GPU then holds."""
        import numpy

        add = self.jax.pmap(lambda row: self.jax.lax.psum(row, "gpus"), "gpus")
        return numpy.asarray(add(numpy.array(rows, "float32"))).tolist()

    def loader(self, batch: int, images: Any, targets: Any) -> Any:
        """Return the samples as a list of batches of this size."""
        return [
            (images[start : start + batch], targets[start : start + batch]) for start in range(0, len(images), batch)
        ]

    def net(self, gpu: Optional[int], seed: int) -> "Net":
        """Return a new net on the device, with weights that follow from the seed."""
        return Net(self.jax, lambda *arrays: self.put(gpu, "float32", *arrays), seed)


class Net:
    """Two convolutions, trained by gradient descent on the squared error."""

    def __init__(self, jax: Any, put: Any, seed: int) -> None:
        import numpy

        self.numpy, self.put = numpy, put
        generator = numpy.random.RandomState(seed)
        shapes = [(8, 3, 3, 3), (8, 1, 1), (1, 8, 3, 3), (1, 1, 1)]
        self.parameters = put(*(generator.normal(0, 0.1, shape) for shape in shapes))

        def loss(parameters: Any, images: Any, targets: Any) -> Any:
            hidden = jax.nn.relu(jax.lax.conv(images, parameters[0], (1, 1), "SAME") + parameters[1])
            return ((jax.lax.conv(hidden, parameters[2], (1, 1), "SAME") + parameters[3] - targets) ** 2).mean()

        def descend(parameters: Any, *batch: Any) -> Any:
            value, grads = jax.value_and_grad(loss)(parameters, *batch)
            return value, [old - 0.03 * grads[index] for index, old in enumerate(parameters)]

        self.descend = jax.jit(descend)

    def step(self, images: Any, targets: Any) -> float:
        """Train on one batch, and return its loss."""
        loss, self.parameters = self.descend(self.parameters, *self.put(images, targets))
        return float(loss)

    def device(self) -> Any:
        """Return 'gpu' or 'cpu', by where the weights really are."""
        return result(self.parameters[0])["device"]

    def weights(self) -> List[float]:
        """Return all the weights as one flat list."""
        return [value for array in self.parameters for value in flat(array)]

    def save(self, folder: str) -> None:
        """Write a checkpoint into a folder."""
        self.numpy.savez(os.path.join(folder, "model.npz"), *self.parameters)

    def load(self, folder: str) -> None:
        """Take the weights from the checkpoint that `save` wrote into a folder."""
        with self.numpy.load(os.path.join(folder, "model.npz")) as saved:
            self.parameters = self.put(*saved.values())
