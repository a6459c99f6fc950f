"""TensorFlow 2.4 and later."""

from typing import Any, Dict, List, Optional


class Probe:
    def __init__(self, device: str) -> None:
        import tensorflow

        self.tf: Any = tensorflow
        # By default TensorFlow moves an operation to the CPU without a word.
        self.tf.config.set_soft_device_placement(False)

    def build(self) -> Dict[str, Any]:
        cuda = None
        if self.tf.test.is_built_with_cuda():
            # On Windows this is part of a DLL's name, such as 64_112.
            named = str(self.tf.sysconfig.get_build_info().get("cuda_version", ""))
            cuda = named if "." in named else "unknown"
        return {"version": self.tf.__version__, "cuda": cuda}

    def gpus(self) -> List[Optional[str]]:
        found: List[Optional[str]] = []
        for device in self.tf.config.list_physical_devices("GPU"):
            # Otherwise it takes all of a card that someone may be training on.
            self.tf.config.experimental.set_memory_growth(device, True)
            capability = self.tf.config.experimental.get_device_details(device).get("compute_capability")
            found.append("{}.{}".format(*capability) if capability else None)
        return found

    def convolve(self, gpu: Optional[int], image: Any, weight: Any, upstream: Any) -> Dict[str, Any]:
        tf = self.tf
        with tf.device("/CPU:0" if gpu is None else "/GPU:{}".format(gpu)):
            x, w, pull = (tf.constant(data, tf.float32) for data in (image, weight, upstream))
            with tf.GradientTape() as tape:
                tape.watch([x, w])
                # On the CPU, TensorFlow convolves with the channels last only.
                y = tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), tf.transpose(w, [2, 3, 1, 0]), 1, "SAME")
                output = tf.transpose(y, [0, 3, 1, 2])
                loss = tf.reduce_sum(output * pull)
            grads = tape.gradient(loss, [x, w])
        values = [tensor.numpy().ravel().tolist() for tensor in (output, *grads)]
        device = "gpu" if "GPU" in y.device else "cpu"
        return {"device": device, "output": values[0], "image_grad": values[1], "weight_grad": values[2]}
