"""ONNX Runtime 1.11 and later. It has no gradients of its own, so they are computed as the convolutions they are."""

from typing import Any, Dict, Optional, Union


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: Union[int, str, bytes]) -> bytes:
    """One field of a protocol buffer. A model of one node is written out here, to spare users the onnx package."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def model(operator: str) -> bytes:
    """y = operator(x, w) on float32, with a padding of 1. The numbers are those of onnx.proto."""
    pads = field(1, "pads") + field(8, 1) * 4 + field(20, 7)
    node = field(1, "x") + field(1, "w") + field(2, "y") + field(4, operator) + field(5, pads)
    x, w, y = (field(1, name) + field(2, field(1, field(1, 1))) for name in "xwy")
    graph = field(1, node) + field(2, "smoke") + field(11, x) + field(11, w) + field(12, y)
    return field(1, 7) + field(7, graph) + field(8, field(2, 13))


class Probe:
    def __init__(self, device: str) -> None:
        import onnxruntime

        self.runtime: Any = onnxruntime

    def build(self) -> Dict[str, Any]:
        has_cuda = "CUDAExecutionProvider" in self.runtime.get_available_providers()
        return {"version": self.runtime.__version__, "cuda": "unknown" if has_cuda else None}

    def convolve(self, gpu: Optional[int], image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        import numpy

        options = self.runtime.SessionOptions()
        provider: Any = "CPUExecutionProvider"
        if gpu is not None:
            provider = ("CUDAExecutionProvider", {"device_id": gpu})
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        used = set()

        def run(operator: str, x: Any, w: Any) -> Any:
            session = self.runtime.InferenceSession(model(operator), options, providers=[provider])
            session.disable_fallback()
            # When CUDA's libraries are missing it only logs that, and leaves the provider out.
            used.add(session.get_providers()[0])
            return session.run(None, {"x": numpy.ascontiguousarray(x), "w": numpy.ascontiguousarray(w)})[0]

        x, w, pull = (numpy.array(data, "float32") for data in (image, weight, upstream))
        results = {
            "output": run("Conv", x, w),
            "image_grad": run("ConvTranspose", pull, w),
            "weight_grad": run("Conv", x.swapaxes(0, 1), pull.swapaxes(0, 1)).swapaxes(0, 1),
        }
        device = "gpu" if used == {"CUDAExecutionProvider"} else "cpu"
        return dict({name: array.ravel().tolist() for name, array in results.items()}, device=device)
