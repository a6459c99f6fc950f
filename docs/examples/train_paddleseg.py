"""Trains BiSeNetV2 for some steps on generated images, and saves a checkpoint under output/."""

from pathlib import Path

import cv2
import numpy
import paddle
from paddleseg import transforms
from paddleseg.core import train
from paddleseg.datasets import Dataset
from paddleseg.models import BiSeNetV2
from paddleseg.models.losses import CrossEntropyLoss

STEPS = 10


def generate(folder, count=16, size=128):
    """Bright discs on noise, each with its mask, and the list that PaddleSeg reads."""
    folder.mkdir(exist_ok=True)
    generator = numpy.random.default_rng(0)
    for index in range(count):
        mask = numpy.zeros((size, size), "uint8")
        cv2.circle(mask, generator.integers(32, size - 32, 2).tolist(), 24, 1, -1)
        image = generator.integers(0, 100, (size, size, 3)) + 150 * mask[..., None]
        cv2.imwrite(str(folder / f"{index}.png"), image.astype("uint8"))
        cv2.imwrite(str(folder / f"{index}-mask.png"), mask)
    (folder / "train.txt").write_text("".join(f"{index}.png {index}-mask.png\n" for index in range(count)))


if __name__ == "__main__":
    generate(Path("data"))
    dataset = Dataset(
        mode="train",
        dataset_root="data",
        train_path="data/train.txt",
        num_classes=2,
        transforms=[transforms.RandomHorizontalFlip(), transforms.Normalize()],
    )
    model = BiSeNetV2(num_classes=2)
    train(
        model,
        dataset,
        optimizer=paddle.optimizer.Momentum(0.01, parameters=model.parameters()),
        # One for the head, and one for each of the four auxiliary heads.
        losses={"types": [CrossEntropyLoss()] * 5, "coef": [1] * 5},
        iters=STEPS,
        batch_size=4,
        num_workers=2,
        log_iters=2,
        save_interval=STEPS,
        save_dir="output",
    )
