"""Training steps of two nets in each framework. Each function returns one that takes a step and waits for it."""

from typing import Any, Callable, List

Step = Callable[[], Any]

CONVOLUTION = "convolution"
# The convolution net's channels, and the fully connected net's widths from a 3 x 224 x 224 image on.
CHANNELS = [3, 32, 64, 64]
WIDTHS = [3 * 224 * 224, 128, 10]
BATCH = 16


def batch(name: str) -> Any:
    """Return a workload's input, which is random and the same every time."""
    import numpy

    shape = (BATCH, 3, 32, 32) if name == CONVOLUTION else (BATCH, WIDTHS[0])
    return numpy.random.RandomState(0).normal(size=shape).astype("float32")


def layers(name: str, convolution: Any, linear: Any, relu: Any) -> List[Any]:
    """Return a workload's layers, made with a framework's constructors, with a ReLU between each two."""
    sizes, make = (CHANNELS, convolution) if name == CONVOLUTION else (WIDTHS, linear)
    made = [layer for index in range(len(sizes) - 1) for layer in (make(sizes[index], sizes[index + 1]), relu())]
    return made[:-1]


def paddle_step(name: str, on_gpu: bool) -> Step:
    """Return a function that trains the workload's net for one step in Paddle."""
    import paddle

    nn = paddle.nn
    paddle.set_device("gpu" if on_gpu else "cpu")
    model = nn.Sequential(*layers(name, lambda a, b: nn.Conv2D(a, b, 3, padding=1), nn.Linear, nn.ReLU))
    optimizer = paddle.optimizer.Momentum(1e-6, 0.9, model.parameters(), weight_decay=1e-4)
    x = paddle.to_tensor(batch(name))

    def step() -> Any:
        loss = ((model(x) - 1) ** 2).mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.numpy()

    return step


def torch_step(name: str, on_gpu: bool) -> Step:
    """Return a function that trains the workload's net for one step in PyTorch."""
    import torch

    nn, place = torch.nn, "cuda" if on_gpu else "cpu"
    model = nn.Sequential(*layers(name, lambda a, b: nn.Conv2d(a, b, 3, padding=1), nn.Linear, nn.ReLU)).to(place)
    optimizer = torch.optim.SGD(model.parameters(), 1e-6, momentum=0.9, weight_decay=1e-4)
    x = torch.tensor(batch(name), device=place)

    def step() -> Any:
        loss = ((model(x) - 1) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def tensorflow_step(name: str, on_gpu: bool) -> Step:
    """Return a function that trains the workload's net for one step in Keras."""
    import tensorflow as tf

    kinds = tf.keras.layers
    made = layers(name, lambda _, b: kinds.Conv2D(b, 3, padding="same"), lambda _, b: kinds.Dense(b), kinds.ReLU)
    x = tf.constant(batch(name).transpose(0, 2, 3, 1) if name == CONVOLUTION else batch(name))
    model = tf.keras.Sequential(made)
    y = tf.ones_like(model(x))
    model.compile(tf.keras.optimizers.SGD(1e-6, 0.9), "mse")
    return lambda: model.train_on_batch(x, y)


def weights(name: str) -> List[Any]:
    """Return the starting weights of a workload's net, for the frameworks that have no layers of their own."""
    import numpy

    shapes = layers(name, lambda a, b: (b, a, 3, 3), lambda a, b: (a, b), lambda: None)
    return [numpy.random.RandomState(0).normal(0, 0.01, shape).astype("float32") for shape in shapes if shape]


def jax_step(name: str, on_gpu: bool) -> Step:
    """Return a function that trains the workload's net for one compiled step in JAX."""
    import jax

    def loss(parameters: Any, x: Any) -> Any:
        for index, w in enumerate(parameters):
            x = jax.nn.relu(x) if index else x
            x = jax.lax.conv(x, w, (1, 1), "SAME") if name == CONVOLUTION else x @ w
        return ((x - 1) ** 2).mean()

    def descend(parameters: Any, speeds: Any, x: Any) -> Any:
        grads = jax.grad(loss)(parameters, x)
        speeds = [0.9 * speeds[index] + grads[index] + 1e-4 * w for index, w in enumerate(parameters)]
        return [w - 1e-6 * speeds[index] for index, w in enumerate(parameters)], speeds

    state, x, compiled = [weights(name), [0 * w for w in weights(name)]], jax.device_put(batch(name)), jax.jit(descend)

    def step() -> Any:
        state[:] = compiled(state[0], state[1], x)
        return state[0][0].block_until_ready()

    return step


def onnxruntime_step(name: str, on_gpu: bool, model: Any) -> Step:
    """Return a function that runs the layers' forward pass in ONNX Runtime, which does not train."""
    import onnxruntime

    provider = "CUDAExecutionProvider" if on_gpu else "CPUExecutionProvider"
    graph = model("Conv" if name == CONVOLUTION else "MatMul", 2, "float32")
    session, start, made = onnxruntime.InferenceSession(graph, providers=[provider]), batch(name), weights(name)

    def step() -> Any:
        x = start
        for w in made:
            x = session.run(None, {"x0": x, "x1": w})[0]
        return x

    return step
