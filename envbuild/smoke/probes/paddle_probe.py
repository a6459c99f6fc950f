"""PaddlePaddle 2.0 and later."""

from typing import Any, Dict, List, Optional


class Probe:
    def __init__(self, device: str) -> None:
        import paddle

        self.paddle: Any = paddle

    def build(self) -> Dict[str, Any]:
        paddle = self.paddle
        # Releases before 2.2 know that they have CUDA, but not which.
        cuda = getattr(paddle.version, "cuda", lambda: "unknown")() if paddle.is_compiled_with_cuda() else None
        return {"version": paddle.__version__, "cuda": cuda}

    def cudnn(self) -> Optional[int]:
        """Of the library that was loaded, not the one that it was compiled with."""
        version: Optional[int] = self.paddle.device.get_cudnn_version()
        return version

    def gpus(self) -> List[Optional[str]]:
        paddle = self.paddle
        if not paddle.is_compiled_with_cuda():
            return []
        core = (paddle.base if hasattr(paddle, "base") else paddle.fluid).core
        capability = getattr(getattr(paddle.device, "cuda", None), "get_device_capability", None)
        count = core.get_cuda_device_count()
        return ["{}.{}".format(*capability(index)) if capability else None for index in range(count)]

    def convolve(self, gpu: Optional[int], image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        paddle = self.paddle
        paddle.set_device("cpu" if gpu is None else "gpu:{}".format(gpu))
        x = paddle.to_tensor(image, dtype="float32", stop_gradient=False)
        w = paddle.to_tensor(weight, dtype="float32", stop_gradient=False)
        y = paddle.nn.functional.conv2d(x, w, padding=1)
        (y * paddle.to_tensor(upstream, dtype="float32")).sum().backward()

        def flat(tensor: Any) -> Any:
            # In 2.0 a gradient is a NumPy array already.
            return (tensor.numpy() if hasattr(tensor, "numpy") else tensor).ravel().tolist()

        device = "gpu" if y.place.is_gpu_place() else "cpu"
        return {"device": device, "output": flat(y), "image_grad": flat(x.grad), "weight_grad": flat(w.grad)}
