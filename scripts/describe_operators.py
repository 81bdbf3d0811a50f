#!/usr/bin/env python3
"""Writes the operators' stubs and their page of the manual from the installed headrace's table.

Usage: scripts/describe_operators.py [--check]
"""

import argparse
import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import headrace.nn.functional  # noqa: F401  # It adds forms to some operators.
from headrace import _C, _operators
from headrace._ops import functions_of, nn

ROOT = Path(__file__).parent.parent
NOTICE = "Written by scripts/describe_operators.py from the operators' definitions."
MODULES = {"fft": "fft", "linalg": "linalg", "nn": "nn.functional", "sparse": "sparse"}
PREAMBLE = f"""\
# {NOTICE}
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
import builtins
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, overload

from headrace import return_types as _return_types
from headrace._C._tensor import Size, Tensor, _Number
from headrace._C._tensor import dtype as _dtype
from headrace._places import device as _device
from headrace._places import memory_format as _memory_format
from headrace._random import Generator
"""
# An operator, a method or a parameter may have any of these names.
HIDDEN = {name: f"builtins.{name}" for name in ("bool", "int", "float", "str", "tuple")} | {
    name: f"_{name}" for name in ("dtype", "device", "memory_format", "return_types", "Number")
}
INTRODUCTION = f"""\
# Operators

<!-- {NOTICE} -->

The operators have PyTorch's names, arguments and results. A *function* is called as `hr.add(a, b)`
and a *method* as `a.add(b)`. An *in place* form is a method that ends in an underscore, such as
`a.add_(b)`. `help(hr.add)` shows the types of the parameters.

In C++ each is a function of `namespace hr`: `add(a, b)`, `add_(a, b)` and `add_out(out, a, b)`.

| operator | forms | what it gives |
|---|---|---|
"""


def methods() -> dict[str, Any]:
    native = type(_C.Tensor.add)
    return {name: it for name, it in sorted(vars(_C.Tensor).items()) if isinstance(it, native)}


def parsed(signature: str) -> ast.FunctionDef:
    definition = ast.parse(f"def f{signature}: ...").body[0]
    assert isinstance(definition, ast.FunctionDef)
    return definition


class ForStubs(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        """Any other name in small letters is a default, which a stub need not spell."""
        if node.id in HIDDEN:
            return ast.Name(HIDDEN[node.id])
        return ast.Constant(...) if node.id.islower() else node


def stubs(name: str, function: Any, indent: str) -> Iterator[str]:
    forms = dict(function._signatures)
    for signature, summary in forms.items():
        definition = ForStubs().visit(parsed(signature))
        if len(forms) > 1:
            yield f"{indent}@overload\n"
        result = ast.unparse(definition.returns)
        yield f"{indent}def {name}({ast.unparse(definition.args)}) -> {result}: {summary!r}\n"


def function_stubs(functions: dict[str, Any], public: list[str]) -> str:
    lines = [line for item in functions.items() for line in stubs(*item, "")]
    return f"{PREAMBLE}\n__all__ = {public}\n\n{''.join(lines)}"


def method_stubs() -> str:
    lines = [line for item in methods().items() for line in stubs(*item, "    ")]
    base = "from headrace._C._autograd import _AutogradAttributes\n"
    return f"{PREAMBLE}{base}\nclass _Methods(_AutogradAttributes):\n{''.join(lines)}"


def tuple_stubs() -> str:
    text = f"# {NOTICE}\n# fmt: off\n# ruff: noqa\nfrom typing import NamedTuple\n\n"
    text += "from headrace._C import Tensor\n"
    for name, kind in sorted(_C.return_types.items()):
        fields = "".join(f"    {field}: Tensor\n" for field in kind.__match_args__)
        text += f"\nclass {name}(NamedTuple):\n{fields}"
    return text


def brief(signature: str) -> str:
    """Without its types."""
    arguments = parsed(signature).args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return re.sub(r"^self\b", "input", ast.unparse(arguments))


def rows() -> Iterator[str]:
    kinds: dict[str, dict[str, Any]] = {}
    for name, function in _C.functions.items():
        forms = kinds.setdefault(name.removesuffix("_"), {})
        forms["in place" if name.endswith("_") and forms else "function"] = function
    for name, method in methods().items():
        form = "in place" if name.endswith("_") else "method"
        kinds.setdefault(name.removesuffix("_"), {})[form] = method
    for name, forms in sorted(kinds.items()):
        first = next(iter(forms.values()))
        if first._operator != name:
            continue
        others = [f"`{n}`" for n, f in kinds.items() if next(iter(f.values()))._operator == name]
        others.remove(f"`{name}`")
        title = first.__name__
        if module := name.rpartition(".")[0]:
            title = f"{MODULES[module]}.{title}"
        elif "function" in forms and title not in _operators.__all__:
            if title in nn.__all__:
                continue  # It has a row there.
            title = f"special.{title}"
        briefs = dict.fromkeys(brief(it) for it, _ in first._signatures)
        calls = [f"`{title}({it})`" for it in briefs if f"{it}, *, out=None" not in briefs]
        summary = " ".join(dict.fromkeys(summary for _, summary in first._signatures))
        summary = re.sub(r"\bself\b", "input", summary)
        summary += f" Also called {' and '.join(others)}." if others else ""
        cells = ("<br>".join(calls), ", ".join(forms), summary.replace("|", "\\|"))
        yield f"| {' | '.join(cells)} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is not current")
    check = parser.parse_args().check
    files = {
        "python/headrace/_operators.pyi": function_stubs(functions_of(""), _operators.__all__),
        "python/headrace/_ops/private.pyi": function_stubs(_C.private_functions, []),
        "python/headrace/_C/_methods.pyi": method_stubs(),
        "python/headrace/return_types.pyi": tuple_stubs(),
        "docs/reference/operators.md": INTRODUCTION + "".join(rows()),
    }
    for module in MODULES:
        own = functions_of(module)
        files[f"python/headrace/_ops/{module}.pyi"] = function_stubs(own, sorted(own))
    for name, text in files.items():
        if not check:
            (ROOT / name).write_text(text, encoding="utf-8")
        elif (ROOT / name).read_text(encoding="utf-8") != text:
            sys.exit(f"{name} is not current; run scripts/describe_operators.py")


if __name__ == "__main__":
    main()
