"""PyTorch 1.7 and later."""

from typing import Any, Dict, List, Optional


class Probe:
    def __init__(self, device: str) -> None:
        import torch

        self.torch: Any = torch

    def build(self) -> Dict[str, Any]:
        return {"version": str(self.torch.__version__), "cuda": self.torch.version.cuda}

    def cudnn(self) -> Optional[int]:
        version: Optional[int] = self.torch.backends.cudnn.version()
        return version

    def gpus(self) -> List[Optional[str]]:
        cuda = self.torch.cuda
        if not self.torch.version.cuda:
            return []
        # Raises with the driver's own reason, where is_available() would only say no.
        cuda.init()
        return ["{}.{}".format(*cuda.get_device_capability(index)) for index in range(cuda.device_count())]

    def convolve(self, gpu: Optional[int], image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        torch = self.torch
        place = "cpu" if gpu is None else "cuda:{}".format(gpu)
        x = torch.tensor(image, dtype=torch.float32, device=place, requires_grad=True)
        w = torch.tensor(weight, dtype=torch.float32, device=place, requires_grad=True)
        y = torch.nn.functional.conv2d(x, w, padding=1)
        (y * torch.tensor(upstream, dtype=torch.float32, device=place)).sum().backward()
        return {
            "device": "gpu" if y.is_cuda else "cpu",
            "output": y.detach().flatten().tolist(),
            "image_grad": x.grad.flatten().tolist(),
            "weight_grad": w.grad.flatten().tolist(),
        }
