"""Saved graphs, in Python and in the lite runtime."""

import ast
import contextlib
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import xxhash

import headrace as hr
from headrace import nn
from headrace.utils.mobile_optimizer import optimize_for_mobile
from support.deployment import EXAMPLES
from support.examples import ROOT, output_of, run

GOLDEN = Path(__file__).parent / "golden/graph_v1.safetensors"
LITE = "build/lite/headrace-lite"


class Everything(nn.Module):
    """It has each kind of node and of argument. The golden file is its trace."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(hr.arange(6.0).view(3, 2).t())
        self.tied = self.weight
        self.register_buffer("turn", hr.tensor([1j, 2], dtype=hr.complex128))

    def forward(self, batch, scale, *, flip):
        x = batch["rows"][0] @ self.weight.t().view(-1).view(3, 2) * scale
        x[:, 0] += hr.arange(x.size(0) * 2, dtype=hr.float32, device="cpu")[::2]
        x = nn.functional.gelu(x.clone(memory_format=hr.contiguous_format), approximate="tanh")
        with hr.no_grad():
            best = x.clamp(max=float("inf")).max(1)
        return {"best": tuple(best), "turned": x * self.turn * 0.1j, "flip": flip}


def examples(rows):
    return ({"rows": [hr.linspace(-1, 1, 3 * rows).view(rows, 3)]}, 0.5), {"flip": True}


def traced():
    positional, named = examples(2)
    return hr.jit.trace(Everything(), positional, example_kwarg_inputs=named)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return (value.dtype, value.tolist()) if isinstance(value, hr.Tensor) else value


def saved(module):
    hr.jit.save(module, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("source", [lambda: GOLDEN, lambda: io.BytesIO(saved(traced()))])
def test_a_loaded_graph_runs_trains_and_checks_its_inputs(source):
    loaded, eager = hr.jit.load(source()), Everything()
    positional, named = examples(5)
    assert plain(loaded(*positional, **named)) == plain(eager(*positional, **named))
    for model in loaded, eager:
        model(*positional, **named)["turned"].abs().sum().backward()
    assert loaded.weight.grad.tolist() == eager.weight.grad.tolist()
    assert list(loaded.state_dict()) == ["weight", "turn"]
    with pytest.raises(TypeError, match=r"batch\['rows'\]"):
        loaded({"rows": hr.ones(3)}, 0.5, **named)


def test_saving_what_was_loaded_gives_the_same_bytes_and_others_can_read_the_weights(tmp_path):
    traced().save(tmp_path / "g")
    assert saved(hr.jit.load(tmp_path / "g")) == (tmp_path / "g").read_bytes()
    assert safetensors.numpy.load_file(tmp_path / "g")["weight"].shape == (3, 2)


def edited(tmp_path, change=lambda graph: None, **metadata):
    """The golden file, with the checksum that docs/reference/deployment.md describes."""
    with safetensors.safe_open(GOLDEN, "np") as file:
        entries = file.metadata()
    graph = json.loads(entries["headrace.graph"])
    change(graph)
    entries["headrace.graph"] = json.dumps(graph)
    content = GOLDEN.read_bytes()
    length = int.from_bytes(content[:8], "little")
    header, elements = json.loads(content[8 : 8 + length]), content[8 + length :]
    parts = [entries["headrace.graph"].encode()]
    for name, entry in list(header.items())[1:]:
        dtype = {"F32": "float32", "F64": "float64"}[entry["dtype"]]
        parts += [text.encode() for text in (name, dtype, str(entry["shape"]))]
        parts.append(elements[slice(*entry["data_offsets"])])
    digest = 0
    for part in parts:
        digest = xxhash.xxh3_64_intdigest(part, digest)
    entries["headrace.graph.checksum"] = f"{digest:016x}"
    header["__metadata__"] = entries | {f"headrace.graph.{k}": v for k, v in metadata.items()}
    text = json.dumps(header).encode()
    (tmp_path / "edited").write_bytes(len(text).to_bytes(8, "little") + text + elements)
    return tmp_path / "edited"


def test_an_operator_may_have_gained_a_parameter_with_a_default(tmp_path):
    def older(graph):
        [number] = [i for i, op in enumerate(graph["operators"]) if op[0] == "add"]
        assert graph["operators"][number].pop() == "Scalar alpha"
        for node in graph["nodes"]:
            if node.get("operator") == number:
                node["arguments"].pop()

    positional, named = examples(3)
    found = hr.jit.load(edited(tmp_path, older))(*positional, **named)
    assert plain(found) == plain(Everything()(*positional, **named))


def rename_operators(graph):
    graph["operators"][0][0], graph["operators"][1][0] = "later\x1b", "latest"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "2"}, "is a graph of format version 2, and this headrace reads up to 1"),
        ({"checksum": "0"}, "is damaged: its contents do not match their checksum"),
        (rename_operators, r"needs operators that this program lacks: 'later\\x1b', 'latest'"),
        (lambda g: g["operators"][0].__setitem__(0, ""), "lacks: ''"),
        (lambda g: g["nodes"][8].update(target="forward"), "no module can hold it"),
        (lambda g: g["nodes"][0].update(signature="Dict[str"), "is damaged: in node 0"),
        (lambda g: g["nodes"][-1].update(arguments=[["node", 999]]), "an earlier node"),
        (lambda g: g["nodes"].pop(), "is damaged: .*output"),
        (lambda g: g["tensors"][0].update(order=[0, 0]), "is damaged"),
        (lambda g: g["nodes"][-1].update(arguments=[["node", 8]]), "is damaged: .*Dict"),
    ],
)
def test_a_newer_or_ill_formed_file_is_refused_by_name(tmp_path, change, message):
    path = edited(tmp_path, change) if callable(change) else edited(tmp_path, **change)
    with pytest.raises(hr.DataError, match=f"edited' .*{message}"):
        hr.jit.load(path)


def test_any_damage_is_noticed():
    content, choose = GOLDEN.read_bytes(), random.Random(0).randrange
    for _ in range(500):
        place = choose(len(content))
        flipped = bytearray(content)
        flipped[place] ^= 1 << choose(8)
        for damaged in flipped, content[:place]:
            with pytest.raises(hr.DataError):
                hr.jit.load(io.BytesIO(damaged))


def places_in(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree:
        yield tree, key
        if isinstance(tree[key], (list, dict)):
            yield from places_in(tree[key])


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_a_forged_file_loads_or_is_refused_by_name(tmp_path):
    odd = [None, True, -1, 2**62, 2**64, 1.5, "", ".", "a.b", "_graph", [], {}, ["node", 3]]
    odd += [["dict", ["list"], 2], ["list", 2**62, 2**62], "parameter", "input", "output", "call"]
    choose, outcomes = random.Random(0).choice, set()

    def forge(graph):
        tree, key = choose(list(places_in(graph)))
        tree[key] = choose(odd)

    for _ in range(300):
        try:
            outcomes.add(type(hr.jit.load(edited(tmp_path, forge))).__name__)
        except hr.DataError as error:
            outcomes.add("named" if "edited' " in str(error) else str(error))
    assert outcomes == {"ScriptModule", "named"}


def test_what_is_no_graph_or_cannot_be_saved_is_refused(tmp_path):
    hr.save({"a": hr.ones(1)}, tmp_path / "checkpoint")
    with pytest.raises(hr.DataError, match="is not a saved graph"):
        hr.jit.load(tmp_path / "checkpoint")
    with pytest.raises(FileNotFoundError):
        hr.jit.load(tmp_path / "absent")
    noisy = hr.jit.trace(
        lambda x: x.clone().normal_(generator=hr.Generator()), hr.ones(1), check_trace=False
    )
    with pytest.raises(TypeError, match="%normal.* it has a Generator of its own"):
        noisy.save(tmp_path / "noisy")
    with pytest.raises(TypeError, match="trace it first"):
        hr.jit.save(nn.ReLU(), tmp_path / "plain")
    assert os.listdir(tmp_path) == ["checkpoint"]


def saved_example(name, optimised, folder):
    model, make = EXAMPLES[name]()
    module = hr.jit.trace(model, make(2))
    (optimize_for_mobile(module) if optimised else module).save(folder / name)
    return folder / name, model, make


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_lite_runtime_gives_eager_s_outputs(tmp_path, name, optimised):
    path, model, make = saved_example(name, optimised, tmp_path)
    keyword = hr.jit.load(path).graph.find_nodes(op="placeholder")[0].target
    for batch in 2, 3:
        x = make(batch)
        safetensors.numpy.save_file({keyword: x.numpy()}, tmp_path / "in")
        output_of(LITE, "run", path, tmp_path / "in", tmp_path / "out")
        found = safetensors.numpy.load_file(tmp_path / "out")["output"]
        np.testing.assert_allclose(found, model(x).detach().numpy(), 1e-4, 1e-4)


def test_the_tool_lists_what_composites_and_kernels_call(tmp_path):
    listed = output_of(LITE, "operators", GOLDEN).split()
    assert {"matmul", "mm", "nn.gelu", "_activate"} <= set(listed)
    assert "nn.conv2d" not in listed
    assert "nn.gelu" in output_of(LITE, "show", GOLDEN)
    (tmp_path / "cut").write_bytes(GOLDEN.read_bytes()[:-1])
    refused = run(LITE, "show", tmp_path / "cut")
    assert (refused.returncode, "cut' is cut short" in refused.stderr) == (1, True)
    assert run(LITE, "run").returncode == 2


def test_a_selective_runtime_runs_its_model_and_names_what_it_lacks_for_another(tmp_path):
    path, model, _ = saved_example("resnet18", True, tmp_path)
    chosen = (ROOT / "examples/resnet18_operators.txt").read_text().split()
    assert set(output_of(LITE, "operators", path).split()) <= set(chosen)
    images = hr.randn(3, 3, 96, 64)
    images.numpy().tofile(tmp_path / "images")
    arguments = tmp_path / "images", *images.shape
    printed = output_of("build/examples/run_graph_resnet18", path, *arguments)
    found = np.loadtxt(io.StringIO(printed))
    np.testing.assert_allclose(found, model(images).detach().numpy(), 1e-4, 1e-4)
    assert printed == output_of("build/examples/run_graph", path, *arguments)
    other, _, _ = saved_example("transformer", False, tmp_path)
    refused = run("build/examples/run_graph_resnet18", other, *arguments)
    assert "lacks: " in refused.stderr
    assert "_multi_head_attention" in refused.stderr


def test_the_lite_runtime_holds_no_python_no_autograd_and_no_loader():
    library = ROOT / "build/lite/libheadrace_lite.so"
    symbols = subprocess.check_output(["nm", "-C", library], text=True)
    assert "hr::graph::Interpreter::run" in symbols
    assert [
        part for part in ("hr::autograd::", " Py", "hr::Value", "curl") if part in symbols
    ] == []


def test_a_list_of_operators_is_checked(tmp_path):
    def select(content):
        (tmp_path / "list").write_bytes(content)
        sources = [ROOT / f"tensor_engine/ops/pointwise/{n}.cpp" for n in ("logic", "arithmetic")]
        command = [sys.executable, ROOT / "lite/select_sources.py", tmp_path / "list", *sources]
        return subprocess.run(command, capture_output=True, text=True)

    for encoding in "utf-8", "utf-8-sig", "utf-16":
        assert select("add \r\n\r\n# not logical_or\r\nmul".encode(encoding)).stdout == "1\n"
    assert "lists operators that headrace lacks: ['odd']" in select(b"add\nodd\n").stderr


def test_no_text_of_a_file_becomes_code(tmp_path, capsys):
    with safetensors.safe_open(GOLDEN, "np") as file:
        graph = json.loads(file.metadata()["headrace.graph"])
    texts = [i for i, (tree, key) in enumerate(places_in(graph)) if isinstance(tree[key], str)]
    loaded = 0
    for place in texts:
        for text in "a=print(1)", "a\nprint(1)#", "a'+print(1)+'", 'a"+print(1)+"':

            def forge(graph, place=place, text=text):
                tree, key = list(places_in(graph))[place]
                tree[key] = text

            with contextlib.suppress(hr.DataError):
                code = ast.parse(hr.jit.load(edited(tmp_path, forge)).code)
                assert "print" not in [n.id for n in ast.walk(code) if isinstance(n, ast.Name)]
                loaded += 1
    assert (loaded > 100, capsys.readouterr().out) == (True, "")
