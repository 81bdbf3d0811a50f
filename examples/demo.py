"""Streams augmented batches from a folder of images, or from pictures that it draws itself.
Then it trains a small CNN to tell the subfolders apart."""

from __future__ import annotations

import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw
from tqdm import tqdm

import headrace as hr
from headrace import nn
from headrace import transforms as T

SHAPES = ("ellipse", "rectangle", "line")
TRAINING_SECONDS = 20
IMAGES = ("*.[jJ][pP][gG]", "*.[jJ][pP][eE][gG]", "*.[pP][nN][gG]")


def draw_dataset(folder: Path, per_class: int = 400) -> None:
    rng = random.Random(0)
    for shape in SHAPES:
        (folder / shape).mkdir()
    for number in tqdm(range(per_class * len(SHAPES)), "drawing", unit=" images", leave=False):
        shape = SHAPES[number % len(SHAPES)]
        image = Image.new("RGB", (500, 375), tuple(rng.choices(range(256), k=3)))
        draw = getattr(ImageDraw.Draw(image), shape)
        for _ in range(60):
            x, y = rng.randrange(-50, 500), rng.randrange(-50, 375)
            corners = (x, y, x + rng.randrange(10, 150), y + rng.randrange(10, 150))
            draw(corners, fill=tuple(rng.choices(range(256), k=3)), width=4)
        image.save(folder / shape / f"{number:04}.jpg", quality=90)


def images_in(folder: Path, train: Any) -> Any:
    """Samples whose second item is an image. The folder need not be sorted into classes."""
    files = hr.datapipes.ListDirFiles(folder, IMAGES, recursive=True)
    paths = [
        p for p in files if not any(n.startswith(".") for n in Path(p).relative_to(folder).parts)
    ]
    if not paths:
        sys.exit(f"demo: there are no JPEG or PNG files under {str(folder)!r}")
    return hr.datapipes.LoadFilesFromDisk(paths).decode().map(train, key=1)


def stream(folder: Path, epochs: int) -> None:
    normalize = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    train = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), normalize])
    dataset = images_in(folder, train)
    workers = len(os.sched_getaffinity(0))
    with hr.DataLoader[Any](
        dataset, 64, shuffle=True, num_workers=workers, timeout=60, on_error="skip"
    ) as loader:
        print(loader.explain())
        start = time.perf_counter()
        for epoch in range(1, epochs + 1):
            with tqdm(total=len(dataset), desc=f"epoch {epoch}", unit=" images") as bar:
                for _, images in loader:
                    bar.update(len(images))
        seconds, stats = time.perf_counter() - start, loader.stats()
    print(
        f"{stats['samples']:,} images in {stats['batches']:,} batches of {images.dtype} "
        f"[N, 3, 224, 224]: {stats['samples'] / seconds:,.0f} images/s, {stats['skipped']} skipped"
    )


def classifier(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in (3, 16), (16, 32), (32, 64), (64, 64):
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def learn(folder: Path, epochs: int) -> None:
    recipe = T.Compose(
        [T.RandomResizedCrop(64, (0.1, 0.4)), T.RandomHorizontalFlip(), T.ToTensor()]
    )
    try:
        dataset = hr.datasets.ImageFolder(folder, recipe)
    except FileNotFoundError:
        dataset = None
    if dataset is None or len(dataset.classes) < 2:
        print("To train as well, give a folder that has a subfolder of images for each class.")
        return
    hr.manual_seed(0)
    model = classifier(len(dataset.classes))
    optimizer = hr.optim.AdamW(model.parameters(), lr=3e-3)
    deadline = time.monotonic() + TRAINING_SECONDS
    with hr.DataLoader[Any](dataset, 32, shuffle=True, num_workers=1, on_error="skip") as loader:
        for epoch in range(1, epochs + 1):
            right = seen = 0
            for images, labels in loader:
                optimizer.zero_grad()
                logits = model(images)
                nn.functional.cross_entropy(logits, labels).backward()
                optimizer.step()
                right += int((logits.argmax(1) == labels).sum())
                seen += len(labels)
                if late := time.monotonic() > deadline:
                    break
            print(f"training, epoch {epoch}: {right:,} of {seen:,} images classified rightly")
            if seen == 0 or late:
                return


def show(folder: Path, epochs: int) -> None:
    stream(folder, epochs)
    learn(folder, 3 * epochs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="JPEG and PNG files, at any depth")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be at least 1")
    try:
        if options.folder is not None:
            show(options.folder, options.epochs)
        else:
            with tempfile.TemporaryDirectory() as folder:
                draw_dataset(Path(folder))
                show(Path(folder), options.epochs)
    except (OSError, hr.Error) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
