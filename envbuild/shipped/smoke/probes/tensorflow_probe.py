"""TensorFlow 2.4 and later."""

import os
import re
import subprocess
from typing import Any, Dict, List, Optional, Tuple

from .libraries import versioned_names, wheel_folders


def place(gpu: Optional[int]) -> str:
    """Return the framework's name for the GPU with this index, or for the CPU if it is None."""
    return "/CPU:0" if gpu is None else "/GPU:{}".format(gpu)


def flat(tensor: Any) -> Any:
    """Return a tensor's values as a flat list."""
    return tensor.numpy().ravel().tolist()


def result(tensor: Any) -> Dict[str, Any]:
    """Return a tensor's values, and the kind of device that it is on."""
    return {"device": "gpu" if "GPU" in tensor.device else "cpu", "output": flat(tensor)}


class Probe:
    """Imports the framework, and does in it what driver.py asks. A `gpu` is an index, or None for the CPU."""

    # Those of tf.data are threads.
    workers, shares_memory = 2, False

    def __init__(self, device: str) -> None:
        import tensorflow

        self.tf: Any = tensorflow
        # By default TensorFlow moves an operation to the CPU without a word.
        self.tf.config.set_soft_device_placement(False)

    def build(self) -> Dict[str, Any]:
        """Return the framework's version and its CUDA: None for a CPU build, and 'unknown' where it does not say."""
        cuda = None
        if self.tf.test.is_built_with_cuda():
            # On Windows this is part of a DLL's name, such as 64_112.
            named = re.sub(r"^64_(\d\d)(\d)$", r"\1.\2", str(self.tf.sysconfig.get_build_info().get("cuda_version")))
            cuda = named if "." in named else "unknown"
        return {"version": self.tf.__version__, "cuda": cuda}

    def gpus(self) -> List[Optional[str]]:
        """Return the compute capability of each GPU that the framework sees, or None where it does not say."""
        found: List[Optional[str]] = []
        for device in self.tf.config.list_physical_devices("GPU"):
            # Otherwise it takes all of a card that someone may be training on.
            self.tf.config.experimental.set_memory_growth(device, True)
            capability = self.tf.config.experimental.get_device_details(device).get("compute_capability")
            found.append("{}.{}".format(*capability) if capability else None)
        return found

    def opens(self, sonames: Any) -> Tuple[List[str], List[str]]:
        """Return the NVIDIA libraries that the framework opens by name, and the folders that it also looks in."""
        looks_in_wheels = [int(part) for part in self.tf.__version__.split(".")[:2]] >= [2, 14]
        return versioned_names(sonames, self.build()["cuda"]), wheel_folders() if looks_in_wheels else []

    def compiler(self) -> Dict[str, Any]:
        """Look for the ptxas and libdevice that XLA needs, where XLA_FLAGS says that they are."""
        named = re.search(r'--xla_gpu_cuda_data_dir=(?:"([^"]*)"|(\S+))', os.environ.get("XLA_FLAGS", ""))
        folder = named.group(1) or named.group(2) if named else "/usr/local/cuda"
        try:
            ptxas = subprocess.check_output([os.path.join(folder, "bin", "ptxas"), "--version"]).decode()
        except (OSError, subprocess.CalledProcessError):
            ptxas = ""
        libdevice = os.path.isfile(os.path.join(folder, "nvvm", "libdevice", "libdevice.10.bc"))
        return {"folder": folder, "ptxas": ptxas, "libdevice": libdevice}

    def put(self, dtype: str, *arrays: Any) -> List[Any]:
        """Turn nested lists into tensors of this type, on the device under test."""
        return [self.tf.constant(data, dtype) for data in arrays]

    def conv2d(self, gpu: Optional[int], dtype: str, image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        """Return a convolution's output, and its gradients for the image and the weight."""
        tf = self.tf
        with tf.device(place(gpu)):
            x, w, pull = self.put(dtype, image, weight, upstream)
            with tf.GradientTape() as tape:
                tape.watch([x, w])
                # On the CPU, TensorFlow convolves with the channels last only.
                y = tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), tf.transpose(w, [2, 3, 1, 0]), 1, "SAME")
                output = tf.transpose(y, [0, 3, 1, 2])
            grads = tape.gradient(output, [x, w], output_gradients=pull)
        return dict(result(y), output=flat(output), image_grad=flat(grads[0]), weight_grad=flat(grads[1]))

    def batch_norm(self, gpu: Optional[int], dtype: str, image: Any, scale: Any, shift: Any) -> Dict[str, Any]:
        """Return the image normalized by the batch's own statistics, then scaled and shifted."""
        tf = self.tf
        with tf.device(place(gpu)):
            x = tf.transpose(self.put(dtype, image)[0], [0, 2, 3, 1])
            y = tf.compat.v1.nn.fused_batch_norm(x, *self.put("float32", scale, shift), epsilon=1e-5)[0]
            return dict(result(y), output=flat(tf.transpose(y, [0, 3, 1, 2])))

    def elementwise(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return relu(left * right + left)."""
        with self.tf.device(place(gpu)):
            a, b = self.put(dtype, left, right)
            return result(self.tf.nn.relu(a * b + a))

    def matmul(self, gpu: Optional[int], dtype: str, left: Any, right: Any) -> Dict[str, Any]:
        """Return the product of two matrices."""
        with self.tf.device(place(gpu)):
            return result(self.tf.matmul(*self.put(dtype, left, right)))

    def all_reduce(self, rows: List[List[float]], kind: str = "GPU") -> List[Any]:
        """Put one row on each GPU, sum the rows across them, and return what each GPU then holds."""
        distribute = self.tf.distribute
        self.tf.config.set_soft_device_placement(True)
        # There is no NCCL for Windows.
        copying = distribute.ReductionToOneDevice() if os.name == "nt" else None
        strategy = distribute.MirroredStrategy(["/{}:{}".format(kind, index) for index in range(len(rows))], copying)
        values = strategy.experimental_distribute_values_from_function(
            lambda replica: self.tf.constant(rows[replica.replica_id_in_sync_group])
        )
        sums = strategy.run(lambda row: distribute.get_replica_context().all_reduce("SUM", row), args=(values,))
        return [flat(tensor) for tensor in strategy.experimental_local_results(sums)]

    def loader(self, batch: int, images: Any, targets: Any) -> Any:
        """Return the framework's data loader over the samples, in batches of this size."""
        tf = self.tf
        with tf.device(place(None)):
            samples = tf.data.Dataset.from_tensor_slices(tuple(self.put("float32", images, targets))).shuffle(64)
            last = samples.map(
                lambda *pair: [tf.transpose(t, [1, 2, 0]) for t in pair], num_parallel_calls=self.workers
            )
            return last.batch(batch).prefetch(2)

    def net(self, gpu: Optional[int], seed: int) -> "Net":
        """Return a new net on the device, with weights that follow from the seed."""
        # Keras keeps its counters and summaries on the CPU. The weights' device is checked instead.
        self.tf.config.set_soft_device_placement(True)
        return Net(self.tf, place(gpu), seed)


class Net:
    """Two convolutions, trained by gradient descent on the squared error."""

    def __init__(self, tf: Any, where: str, seed: int) -> None:
        self.tf, self.where, keras = tf, where, tf.keras

        def layer(channels: int, activation: Optional[str]) -> Any:
            start = keras.initializers.GlorotUniform(seed + channels)
            return keras.layers.Conv2D(channels, 3, padding="same", activation=activation, kernel_initializer=start)

        with tf.device(where):
            self.model = keras.Sequential([keras.Input((8, 8, 3)), layer(8, "relu"), layer(1, None)])
            self.model.compile(keras.optimizers.SGD(0.03), "mse")

    def step(self, images: Any, targets: Any) -> float:
        """Train on one batch, and return its loss."""
        with self.tf.device(self.where):
            # Keras 3 would give the mean of all steps so far.
            self.model.reset_metrics()
            return float(self.model.train_on_batch(images, targets))

    def device(self) -> Any:
        """Return 'gpu' or 'cpu', by where the weights really are."""
        weight = self.model.weights[0]
        return result(weight if hasattr(weight, "device") else weight.value)["device"]

    def weights(self) -> List[float]:
        """Return all the weights as one flat list."""
        return [value for array in self.model.get_weights() for value in array.ravel().tolist()]

    def save(self, folder: str) -> None:
        """Write a checkpoint into a folder."""
        self.model.save_weights(os.path.join(folder, "model.weights.h5"))

    def load(self, folder: str) -> None:
        """Take the weights from the checkpoint that `save` wrote into a folder."""
        # A checkpoint holds the optimizer's state too, which is made at the first step.
        self.step(self.tf.zeros((8, 8, 8, 3)), self.tf.zeros((8, 8, 8, 1)))
        self.model.load_weights(os.path.join(folder, "model.weights.h5"))
