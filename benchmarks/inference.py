"""ResNet-18 on one image at a time: optimised and int8, against PyTorch and ONNX Runtime.

All have the same weights, input and threads, and a fresh process for each figure. PyTorch is
judged in the memory format that is faster for it, and on the faster of glibc's allocator and
TCMalloc. ONNX Runtime has all its optimisations on. Each row's logits are checked too.

The sizes are those of the saved graphs, and of the stripped lite runtimes that scripts/build makes.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from example_models import models_in
from harness import (
    CORES,
    child_arguments,
    in_child,
    print_machine,
    print_table,
    spread,
    target_row,
    tcmalloc,
)

IMAGE = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
FORMATS = ("contiguous_format", "channels_last")
PYTORCH = [("torch", layout, heap) for layout in FORMATS for heap in ("glibc", "TCMalloc")]
OPTIMISED, INT8, ONNX = ("optimised", "", ""), ("int8", "", ""), ("ONNX Runtime", "", "")
ROWS = [("headrace", "channels_last", ""), OPTIMISED, INT8, *PYTORCH, ONNX]
LITE = Path(__file__).parent.parent / "build/lite"
RUNTIMES = LITE / "libheadrace_lite_resnet18.so", LITE / "libheadrace_lite.so"


def stripped(library: Path, folder: Path) -> Path:
    if not library.exists():
        raise SystemExit(f"{library} is missing. Run scripts/build first.")
    subprocess.run(["strip", "-o", folder / library.name, library], check=True)
    return folder / library.name


def size_row(name: str, part: Path, whole: Path, target: str) -> list[str]:
    a, b = part.stat().st_size / 1e6, whole.stat().st_size / 1e6
    label = f"{name}: {a:.2f} of {b:.2f} MB, {a / b:.4f}"
    return target_row(label, [a / b], [1], target)


def write_models(folder: Path) -> None:
    import headrace as hr
    from headrace.quantization import convert_fx, get_default_qconfig_mapping, prepare_fx
    from headrace.utils.mobile_optimizer import optimize_for_mobile

    hr.manual_seed(0)
    model, image = models_in("headrace").ResNet18(), hr.from_numpy(IMAGE)
    with hr.no_grad():
        # So that the batch norms have statistics to fold.
        model(hr.randn(2, 3, 224, 224))
        np.save(folder / "logits.npy", model.eval()(image).numpy())
        prepared = prepare_fx(model, get_default_qconfig_mapping(), (image,))
        prepared(hr.randn(2, 3, 224, 224))
    np.savez(folder / "weights.npz", **{k: v.numpy() for k, v in model.state_dict().items()})
    for name, module in ("optimised", model), ("int8", convert_fx(prepared)):
        hr.jit.save(optimize_for_mobile(hr.jit.trace(module, image)), folder / name)
    hr.onnx.export(model, (image,), folder / "model.onnx", input_names=["image"])


def runner(folder: Path, name: str, layout: str, threads: int) -> Callable[[], Any]:
    if name == "ONNX Runtime":
        runtime = importlib.import_module("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
        session = runtime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        return lambda: session.run(None, {"image": IMAGE})[0]
    lib = importlib.import_module("torch" if name == "torch" else "headrace")
    lib.set_num_threads(threads)
    image = lib.from_numpy(IMAGE)
    if layout:
        model = models_in(name).ResNet18().eval()
        weights = np.load(folder / "weights.npz")
        model.load_state_dict({key: lib.from_numpy(value) for key, value in weights.items()})
        model, image = (it.to(memory_format=getattr(lib, layout)) for it in (model, image))
    else:
        model = lib.jit.load(folder / name)
    return lib.inference_mode()(lambda: model(image))  # type: ignore[no-any-return]


def measure(folder: str, name: str, layout: str, threads: int, seconds: float) -> dict[str, float]:
    run = runner(Path(folder), name, layout, threads)
    expected = np.load(Path(folder) / "logits.npy")
    error = float(np.linalg.norm(np.asarray(run()) - expected) / np.linalg.norm(expected))
    if not error < (0.05 if name == "int8" else 1e-4):
        raise SystemExit(f"the logits of {name} are off by {error:.1e} of their length")
    times: list[float] = []
    while len(times) < 10 or sum(times[5:]) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return {"ms": 1000 * statistics.median(times[5:]), "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--threads", type=int, default=CORES)
    options = parser.parse_args()
    print_machine("torch", "onnxruntime")
    results: dict[tuple[str, str, str], list[dict[str, float]]] = {row: [] for row in ROWS}
    with tempfile.TemporaryDirectory() as folder:
        selective, full = (stripped(library, Path(folder)) for library in RUNTIMES)
        in_child(folder)
        int8, float32 = Path(folder, INT8[0]), Path(folder, OPTIMISED[0])
        sizes = [
            size_row("int8, size to float32's", int8, float32, "<= 0.25"),
            size_row("selective runtime, size to the full one's", selective, full, "<= 0.5"),
        ]
        for _ in range(options.rounds):
            for row in ROWS:
                preload = {"LD_PRELOAD": tcmalloc()} if row[2] == "TCMalloc" else {}
                with mock.patch.dict(os.environ, preload):
                    results[row].append(
                        in_child(folder, *row[:2], options.threads, options.seconds)
                    )
    ms = {row: [result["ms"] for result in found] for row, found in results.items()}
    table = [["ResNet-18, batch 1", "ms", "error of the logits"]]
    for row in ROWS:
        label = ", ".join(filter(None, row))
        table.append([label, spread(ms[row], ".2f"), f"{results[row][0]['error']:.0e}"])
    print_table(table)
    pytorch = min((ms[row] for row in ROWS if row in PYTORCH), key=statistics.median)
    print_table(
        [
            ["", "ratio", "target", ""],
            target_row("optimised, speed to PyTorch's", pytorch, ms[OPTIMISED], ">= 1.3"),
            target_row("optimised, speed to ONNX Runtime's", ms[ONNX], ms[OPTIMISED], ">= 0.9"),
            target_row("int8, speed to float32's", ms[OPTIMISED], ms[INT8], ">= 1.3"),
            *sizes,
        ]
    )


if __name__ == "__main__":
    if (arguments := child_arguments()) is None:
        main()
    elif arguments[1:]:
        print(json.dumps(measure(*arguments)))
    else:
        write_models(Path(*arguments))
        print(json.dumps(None))
