"""PyTorch 1.7 and later."""

import os
from typing import Any, Dict, List, Optional, Tuple


def place(gpu: Optional[int]) -> str:
    """Return the framework's name for the GPU with this index, or for the CPU if it is None."""
    return "cpu" if gpu is None else "cuda:{}".format(gpu)


def flat(tensor: Any) -> Any:
    """Return a tensor's values as a flat list."""
    return tensor.detach().flatten().tolist()


def result(tensor: Any) -> Dict[str, Any]:
    """Return a tensor's values, and the kind of device that it is on."""
    return {"device": "gpu" if tensor.is_cuda else "cpu", "output": flat(tensor)}


class Probe:
    """Imports the framework, and does in it what driver.py asks. A `gpu` is an index, or None for the CPU."""

    workers, shares_memory = 2, True

    def __init__(self, device: str) -> None:
        import torch

        self.torch: Any = torch

    def build(self) -> Dict[str, Any]:
        """Return the framework's version and its CUDA: None for a CPU build, and 'unknown' where it does not say."""
        return {"version": str(self.torch.__version__), "cuda": self.torch.version.cuda}

    def cudnn(self) -> Optional[int]:
        """Return the version number of the cuDNN that PyTorch has loaded, or None."""
        version: Optional[int] = self.torch.backends.cudnn.version()
        return version

    def gpus(self) -> List[Optional[str]]:
        """Return the compute capability of each GPU that the framework sees, or None where it does not say."""
        cuda = self.torch.cuda
        if not self.torch.version.cuda:
            return []
        # Raises with the driver's own reason, where is_available() would only say no.
        cuda.init()
        return ["{}.{}".format(*cuda.get_device_capability(index)) for index in range(cuda.device_count())]

    def opens(self, sonames: Any) -> Tuple[List[str], List[str]]:
        """Return no libraries to open: PyTorch is linked to them, so the import has loaded them all."""
        return [], []

    def put(self, gpu: Optional[int], dtype: str, *arrays: Any, **options: Any) -> List[Any]:
        """Turn nested lists into tensors of this type, on the device under test."""
        kind = getattr(self.torch, dtype)
        return [self.torch.tensor(data, dtype=kind, device=place(gpu), **options) for data in arrays]

    def conv2d(self, gpu: Optional[int], dtype: str, image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        """Return a convolution's output, and its gradients for the image and the weight."""
        x, w = self.put(gpu, dtype, image, weight, requires_grad=True)
        y = self.torch.nn.functional.conv2d(x, w, padding=1)
        y.backward(*self.put(gpu, dtype, upstream))
        return dict(result(y), image_grad=flat(x.grad), weight_grad=flat(w.grad))

    def batch_norm(self, gpu: Optional[int], dtype: str, image: Any, scale: Any, shift: Any) -> Dict[str, Any]:
        """Return the image normalized by the batch's own statistics, then scaled and shifted."""
        (x,), factors = self.put(gpu, dtype, image), self.put(gpu, "float32", scale, shift)
        return result(self.torch.nn.functional.batch_norm(x, None, None, *factors, training=True, eps=1e-5))

    def elementwise(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return relu(left * right + left)."""
        a, b = self.put(gpu, dtype, left, right)
        return result(self.torch.relu(a * b + a))

    def matmul(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return the product of two matrices."""
        return result(self.torch.matmul(*self.put(gpu, dtype, left, right)))

    def all_reduce(self, rows: List[List[float]]) -> List[List[float]]:
        """Put one row on each GPU, sum the rows across them, and return what each GPU then holds."""
        from torch.cuda import comm, nccl

        tensors = [self.put(index, "float32", row)[0] for index, row in enumerate(rows)]
        if os.name == "nt":
            # There is no NCCL for Windows. DataParallel does this.
            tensors = comm.broadcast(comm.reduce_add(tensors, 0), list(range(len(rows))))
        else:
            nccl.all_reduce(tensors)
        return [flat(tensor) for tensor in tensors]

    def loader(self, batch: int, images: Any, targets: Any) -> Any:
        """Return the framework's data loader over the samples, in batches of this size."""
        from torch.utils.data import DataLoader, TensorDataset

        samples = TensorDataset(*self.put(None, "float32", images, targets))
        return DataLoader(samples, batch_size=batch, shuffle=True, num_workers=self.workers)

    def net(self, gpu: Optional[int], seed: int) -> "Net":
        """Return a new net on the device, with weights that follow from the seed."""
        return Net(self.torch, place(gpu), seed)


class Net:
    """Two convolutions, trained by gradient descent on the squared error."""

    def __init__(self, torch: Any, where: str, seed: int) -> None:
        torch.manual_seed(seed)
        nn = torch.nn
        self.torch, self.where = torch, where
        self.model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1)).to(where)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.03)

    def step(self, images: Any, targets: Any) -> float:
        """Train on one batch, and return its loss."""
        loss = self.torch.nn.functional.mse_loss(self.model(images.to(self.where)), targets.to(self.where))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return float(loss.item())

    def device(self) -> Any:
        """Return 'gpu' or 'cpu', by where the weights really are."""
        return result(next(self.model.parameters()))["device"]

    def weights(self) -> List[float]:
        """Return all the weights as one flat list."""
        return [value for tensor in self.model.parameters() for value in flat(tensor)]

    def save(self, folder: str) -> None:
        """Write a checkpoint into a folder."""
        self.torch.save(self.model.state_dict(), os.path.join(folder, "model.pt"))

    def load(self, folder: str) -> None:
        """Take the weights from the checkpoint that `save` wrote into a folder."""
        self.model.load_state_dict(self.torch.load(os.path.join(folder, "model.pt")))
