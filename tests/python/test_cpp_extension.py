"""Extensions as their authors build them. A file that includes extension.h is slow to compile."""

import ctypes
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch

import headrace as hr
from headrace.utils import cpp_extension

EVERYTHING = """
namespace {

const hr::dispatch::Definitions kDefinitions([] {
  hr::dispatch::define("mine.cube(Tensor self, float by=1)", "`by * self ** 3`.")
      .kernel([](const hr::Tensor& self, double by) {
        const hr::Tensor result = self.contiguous().clone();
        for (std::int64_t i = 0; i < result.numel(); ++i) {
          result.data<float>()[i] = by * std::pow(result.data<float>()[i], 3);
        }
        return result;
      })
      .derivative("self: self, by", [](const hr::Tensor& grad, const hr::Tensor& self, double by) {
        return grad * (3 * by) * self * self;
      });
});

struct Squares : hr::MapPipe {
  std::string describe() const override { return "Squares()"; }
  std::uint64_t size() const override { return 20; }
  hr::Value get(std::uint64_t i, const hr::Place&) const override { return i * i; }
};

hr::Pipe squares() { return hr::Pipe(std::make_shared<Squares>()); }
hr::Pipe odd_ones(const hr::Pipe& pipe) {
  return pipe.filter([](const hr::Value& x) { return x.as_int() % 2 == 1; });
}
hr::TransformPtr adding(int more) {
  return hr::transform_of([more](hr::Value x) -> hr::Value { return x.as_int() + more; });
}
hr::Tensor noise() { return hr::rand({3}, hr::default_generator()); }
hr::Value twice(const hr::Value& x) { return hr::List{x, x}; }
void refuse() { throw hr::DataError("no good"); }

}
"""
FUNCTIONS = {
    name: f'The "{name}".' for name in ["squares", "odd_ones", "adding", "noise", "twice", "refuse"]
}


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space $x")
    flags = ["-O0", "-Wall", "-Wextra", "-Werror", "-fvisibility=hidden"]
    return cpp_extension.load_inline(
        "mine", EVERYTHING, functions=FUNCTIONS, extra_cflags=flags, build_directory=folder
    )


def test_an_operator_has_gradients_and_is_traced_saved_and_exported(mine, tmp_path):
    import onnxruntime

    given = torch.tensor([1.0, -2.0, 0.5], requires_grad=True)
    (2 * given**3).sum().backward()
    x = hr.tensor(given.tolist(), requires_grad=True)
    hr.ops.mine.cube(x, by=2).sum().backward()
    assert x.grad.tolist() == given.grad.tolist()

    traced = hr.jit.trace(lambda x: hr.ops.mine.cube(x) + 1, x.detach())
    hr.jit.save(traced, tmp_path / "cube")
    assert hr.jit.load(tmp_path / "cube")(hr.tensor([3.0])).tolist() == [28]
    program = "import sys, headrace as hr; hr.jit.load(sys.argv[1])"
    alone = subprocess.run([sys.executable, "-c", program, tmp_path / "cube"], capture_output=True)
    assert b"needs operators that this program lacks: 'mine.cube'" in alone.stderr

    hr.onnx.register_custom_op_symbolic(
        "mine::cube", lambda g, x, by: g.op("Mul", g.op("Pow", x, hr.tensor(3.0)), hr.tensor(by))
    )
    session = onnxruntime.InferenceSession(hr.onnx.export(traced, x.detach(), input_names=["x"]))
    assert session.run(None, {"x": np.float32([1, 2, 3])})[0].tolist() == [2, 9, 28]


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_a_source_and_stages_run_in_the_loader(mine, worker_type):
    pipe = mine.odd_ones(mine.squares().shuffle()).map(mine.adding(5))
    batches = list(hr.DataLoader(pipe, 4, num_workers=2, worker_type=worker_type))
    assert sorted(hr.cat(batches).tolist()) == [i * i + 5 for i in range(1, 20, 2)]


def test_values_errors_and_the_generator_are_those_of_the_package(mine):
    assert (len(mine.squares()), mine.squares()[7], mine.adding(1)(2)) == (20, 49, 3)
    assert list(mine.odd_ones([1, 2, 3])) == [1, 3]
    assert mine.twice({"a": b"x"}) == [{"a": b"x"}] * 2
    assert 'The "twice".' in mine.twice.__doc__
    hr.manual_seed(4)
    drawn = mine.noise()
    hr.manual_seed(4)
    assert hr.equal(drawn, hr.rand(3))
    with pytest.raises(hr.DataError, match="no good"):
        mine.refuse()
    with pytest.raises(TypeError, match="made in C\\+\\+ and cannot be pickled"):
        pickle.dumps(mine.squares())
    with pytest.raises(AttributeError, match="no extension"):
        hr.ops.absent  # noqa: B018


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Two tiny files, and a compiler that notes each call and ends only once another began."""
    (tmp_path / "number.h").write_text("constexpr int kNumber = 1;\n")
    (tmp_path / "a.cpp").write_text('#include "number.h"\nextern "C" int a() { return kNumber; }\n')
    (tmp_path / "b.cpp").write_text('extern "C" int b() { return 7; }\n')
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "ccache").write_text(
        textwrap.dedent(f"""\
        #!/bin/bash
        basename "${{@: -3:1}}" >>'{tmp_path}/calls'
        for _ in $(seq 600); do (($(wc -l <'{tmp_path}/calls') > 1)) && exec "$@"; sleep 0.1; done
        exit 1
        """)
    )
    (programs / "ccache").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.setenv("HEADRACE_EXTENSIONS_DIR", str(tmp_path / "built"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


LOAD = "cpp_extension.load('tiny', ['a.cpp', 'b.cpp'], is_python_module=False)"


def test_files_compile_side_by_side_through_ccache_and_again_only_for_a_header(project):
    assert ctypes.CDLL(first := eval(LOAD)).a() == 1
    assert eval(LOAD) == first
    assert sorted((project / "calls").read_text().split()) == ["a.cpp", "b.cpp"]
    (project / "number.h").write_text("constexpr int kNumber = 2;\n")
    assert (ctypes.CDLL(eval(LOAD)).a(), ctypes.CDLL(first).a()) == (2, 1)
    assert (project / "calls").read_text().split()[2:] == ["a.cpp"]


def test_processes_that_load_at_once_share_one_build(project):
    program = (
        f"import ctypes; from headrace.utils import cpp_extension; print(ctypes.CDLL({LOAD}).b())"
    )
    children = [
        subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) for _ in range(3)
    ]
    assert [child.communicate()[0] for child in children] == [b"7\n"] * 3
    assert sorted((project / "calls").read_text().split()) == ["a.cpp", "b.cpp"]


def test_mistakes_are_named(project):
    (project / "b.cpp").write_text("int b() { return undeclared; }\n")
    with pytest.raises(hr.Error, match=r"(?s)'tiny' failed to build.*b\.cpp:1.*undeclared"):
        eval(LOAD)
    with pytest.raises(FileNotFoundError, match="absent.cpp"):
        cpp_extension.load("tiny", "absent.cpp")
    with pytest.raises(ValueError, match="must be an ASCII identifier"):
        cpp_extension.load("../tiny", "a.cpp")
    with pytest.raises(ValueError, match="has no sources"):
        cpp_extension.load("tiny", [])


DEFINING = """
#include <headrace/detail/tensor_engine/dispatch/define.h>
namespace {{
const hr::dispatch::Definitions kDefinitions([] {{
  hr::dispatch::define("{}(Tensor self)", "").composite([](const hr::Tensor& x) {{ return {}; }});
}});
}}
"""


def test_an_operator_can_be_defined_anew_but_not_among_the_built_in_ones(tmp_path):
    def load(name, body):
        options = {"is_python_module": False, "no_implicit_headers": True, "extra_cflags": ["-O0"]}
        text = DEFINING.format(name, body)
        cpp_extension.load_inline("again", text, build_directory=tmp_path, **options)

    with pytest.raises(RuntimeError, match="needs a space of its own"):
        load("nn.pick", "x")
    for place in 0, 1:
        load("again.pick", f"x.select(0, {place})")
        assert hr.ops.again.pick(hr.tensor([5, 6])).item() == 5 + place


KERNEL = """
#include <cuda_runtime.h>
__global__ void fill(float* x) { x[threadIdx.x] = VALUE; }
extern "C" int launch(float* x) { fill<<<1, 4>>>(x); return cudaGetLastError(); }
"""
ON_OUR_STREAM = """
void launch_on(const hr::Tensor& x) {
  fill<<<1, 4, 0, cudaStream_t(hr::cuda::current_stream().handle())>>>(x.data<float>());
}
"""
MODULE = """
#include <Python.h>
#include <headrace/detail/python/extension/objects.h>
static PyModuleDef definition{PyModuleDef_HEAD_INIT, "ahead"};
PyMODINIT_FUNC PyInit_ahead() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddObject(module, "made", hr::extension::to_python(hr::Tensor::empty({SIZE}, {})));
  return module;
}
"""
SETUP = """
from setuptools import setup
from headrace.utils.cpp_extension import *
setup(name="ahead", ext_modules=[{}], cmdclass={{"build_ext": BuildExtension{}}})
"""


def built_ahead(folder, extension, options=""):
    (folder / "setup.py").write_text(SETUP.format(extension, options))
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    [library] = Path(folder).glob("ahead*.so")
    return library


def test_setuptools_builds_a_module_ahead_of_time(tmp_path):
    (tmp_path / "ahead.cpp").write_text(MODULE)
    options = 'define_macros=[("SIZE", "3")], extra_compile_args=["-O0"]'
    extension = f'CppExtension("ahead", ["ahead.cpp"], {options})'
    plain = ".with_options(no_python_abi_suffix=True, use_ninja=False)"
    assert built_ahead(tmp_path, extension, plain).name == "ahead.so"
    program = "import headrace, ahead; print(tuple(ahead.made.shape))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"(3,)\n"


def test_cuda_sources_are_built_for_the_listed_architectures(tmp_path, monkeypatch):
    if shutil.which("nvcc") is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no nvcc")
    monkeypatch.setenv("HEADRACE_CUDA_ARCH_LIST", "9.0")
    (tmp_path / "kernel.cu").write_text(KERNEL)
    options = 'extra_compile_args={"nvcc": ["-DVALUE=1"]}'
    library = built_ahead(tmp_path, f'CUDAExtension("ahead", ["kernel.cu"], {options})')
    assert library.name.startswith("ahead.cpython-")
    assert b"sm_90" in library.read_bytes()
    assert ctypes.CDLL(library).launch
    inline = cpp_extension.load_inline(
        "inline",
        "",
        "#include <headrace/cuda.h>\n" + KERNEL + ON_OUR_STREAM,
        extra_cuda_cflags=["-DVALUE=2", "-Dsearch_depth=1"],
        build_directory=tmp_path / "inline",
        is_python_module=False,
        no_implicit_headers=True,
    )
    assert b"sm_90" in Path(inline).read_bytes()
