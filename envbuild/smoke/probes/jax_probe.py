"""JAX 0.4 and later."""

import os
import pkgutil
import sys
from typing import Any, Dict, List, Optional


class Probe:
    def __init__(self, device: str) -> None:
        # Naming the platform turns JAX's fallback to the CPU into an error.
        os.environ["JAX_PLATFORMS"] = "cpu" if device == "cpu" else "cuda"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        self.jax: Any = jax

    def build(self) -> Dict[str, Any]:
        plugins = pkgutil.iter_modules([os.path.join(folder, "jax_plugins") for folder in sys.path])
        # It does not say which CUDA it was built with.
        has_cuda = any("cuda" in plugin.name for plugin in plugins)
        return {"version": self.jax.__version__, "cuda": "unknown" if has_cuda else None}

    def gpus(self) -> List[Optional[str]]:
        return [getattr(device, "compute_capability", None) for device in self.jax.devices()]

    def convolve(self, gpu: Optional[int], image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        import numpy

        jax = self.jax
        place = jax.devices()[gpu or 0]
        x, w, pull = (jax.device_put(numpy.array(data, "float32"), place) for data in (image, weight, upstream))
        y, backward = jax.vjp(lambda x, w: jax.lax.conv(x, w, (1, 1), "SAME"), x, w)
        values = [numpy.asarray(array).ravel().tolist() for array in (y, *backward(pull))]
        device = "cpu" if any(each.platform == "cpu" for each in y.devices()) else "gpu"
        return {"device": device, "output": values[0], "image_grad": values[1], "weight_grad": values[2]}
