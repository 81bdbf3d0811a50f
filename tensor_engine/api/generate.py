#!/usr/bin/env python3
"""Writes the operators' C++ functions from the schemas in their definitions. The build runs it.

Usage: generate.py HEADER SOURCE DEFINITIONS...
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRINGS = r'((?:\s*"(?:[^"\\]|\\.)*")+)'
DEFINITION = re.compile(rf"\bdefine\w*(?:<[^;\"]*?>)?\({STRINGS},{STRINGS}")
SCHEMA = re.compile(r"(?:\w+\.)?(\w+?)(\[_\]|_)?\((.*?)\)(?: -> (.+))?")
PARAMETER = re.compile(r"([\w?\[\]]+) (\w+)(?:=(\[.*?\]|[^,]+))?")
NAMESPACES = {
    "fft": "hr::fft",
    "linalg": "hr::linalg",
    "nn": "hr::nn::functional",
    "sparse": "hr::sparse",
}
BY_VALUE = {
    "int": "std::int64_t",
    "float": "double",
    "bool": "bool",
    "DType": "DType",
    "Device": "Device",
    "MemoryFormat": "MemoryFormat",
}
BY_REFERENCE = {
    "Scalar": "Scalar",
    "str": "std::string",
    "str[]": "std::vector<std::string>",
    "Generator": "Generator",
    "Options": "TensorOptions",
}
WHOLE = {
    "Tensor": "Tensor",
    "Tensor?": "Tensor",
    "Operand": "Operand",
    "Operand?": "Operand",
    "Tensor[]": "std::vector<Tensor>",
    "Tensor?[]": "std::vector<Tensor>",
    "int[]": "Ints",
    "int[]?": "MaybeInts",
}
CONSTANTS = {
    "None": "{}",
    "True": "true",
    "False": "false",
    "inf": "std::numeric_limits<double>::infinity()",
    "-inf": "-std::numeric_limits<double>::infinity()",
}


@dataclass
class Parameter:
    kind: str
    name: str
    default: str

    def declaration(self) -> str:
        if self.kind in WHOLE:
            return f"const {WHOLE[self.kind]}& {self.name}"
        kind = self.kind.removesuffix("?")
        cpp = (BY_VALUE | BY_REFERENCE)[kind]
        cpp = f"std::optional<{cpp}>" if self.kind.endswith("?") else cpp
        return f"{cpp} {self.name}" if kind in BY_VALUE else f"const {cpp}& {self.name}"

    def initializer(self) -> str:
        if self.kind == "Options":
            return "{}"
        if self.default in CONSTANTS or not self.default:
            return CONSTANTS.get(self.default, "")
        if self.kind.startswith("DType"):
            return "DType::" + self.default.replace("bool", "boolean")
        if self.kind.startswith("MemoryFormat"):
            return "MemoryFormat::" + self.default.removesuffix("_format")
        return self.default.translate(str.maketrans("[]'", '{}"'))


def declarations(parameters: list[Parameter]) -> str:
    """With the defaults of the trailing parameters that have one."""
    texts: list[str] = []
    trailing = True
    for parameter in reversed(parameters):
        trailing = trailing and bool(parameter.initializer())
        texts.insert(0, parameter.declaration() + f" = {parameter.initializer()}" * trailing)
    return ", ".join(texts)


def unpacking(result: str) -> tuple[str, str]:
    """The C++ type of a result, and how it is taken from `results`."""
    if result.startswith("("):
        count = result.count(",") + 1
        parts = ", ".join(f"std::move(results.many[{i}])" for i in range(count))
        return f"std::tuple<{', '.join(['Tensor'] * count)}>", f"{{{parts}}}"
    if result == "bool":
        return "bool", "*results.one.data<bool>()"
    if result.endswith("[]"):
        return "std::vector<Tensor>", "std::move(results.many)"
    return "Tensor", "std::move(results.one)"


def functions(schema: str) -> Iterator[tuple[str, str]]:
    """The declaration and the definition of each form of one operator."""
    match = SCHEMA.fullmatch(schema)
    if match is None:
        sys.exit(f"cannot read the schema {schema!r}")
    name, suffix, result = match[1], match[2], match[4] or "Tensor"
    given = [Parameter(*parts) for parts in PARAMETER.findall(match[3])]

    def function(returned: str, title: str, taken: list[Parameter], work: str) -> tuple[str, str]:
        plain = ", ".join(parameter.declaration() for parameter in taken)
        pointers = ", ".join(f"pointer({parameter.name})" for parameter in given) or "nullptr"
        return f"{returned} {title}({declarations(taken)});", (
            f"{returned} {title}({plain}) {{\n"
            f'  static const Op& op = find_operator("{schema}");\n'
            f"  const void* const arguments[] = {{{pointers}}};\n"
            f"  {work}\n}}\n"
        )

    if suffix != "_":
        returned, unpacked = unpacking(result)
        work = f"Results results = call(op, arguments);\n  return {unpacked};"
        yield function(returned, name, given, work)
        if (result == "Tensor" or result.startswith("(")) and not name.startswith("_"):
            outs = [Parameter("Tensor", f"out{i}", "") for i in range(result.count(",") + 1)]
            listed = ", ".join(out.name for out in outs)
            work = f"call_out(op, arguments, std::array{{{listed}}});"
            yield function("void", f"{name}_out", outs + given, work)
    if suffix:
        taken = [Parameter("Tensor", "self", ""), *given[1:]]
        yield function("Tensor", f"{name}_", taken, "call_in_place(op, arguments);\n  return self;")


def text_of(literals: str) -> str:
    return "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))


def write(path: Path, text: str) -> None:
    """An unchanged file keeps its time, so that nothing is compiled again."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def in_namespaces(texts: dict[str, list[str]]) -> str:
    return "".join(
        f"\nnamespace {name} {{\n" + "\n".join(lines) + f"\n\n}}  // namespace {name}\n"
        for name, lines in texts.items()
    )


def main(header: Path, source: Path, *definitions: Path) -> None:
    declared: dict[str, list[str]] = defaultdict(list)
    defined: dict[str, list[str]] = defaultdict(list)
    for path in definitions:
        for schema, summary in DEFINITION.findall(path.read_text(encoding="utf-8")):
            namespace = NAMESPACES.get(text_of(schema).partition(".")[0], "hr")
            declared[namespace].append(f"\n/// {text_of(summary)}")
            for declaration, definition in functions(text_of(schema)):
                declared[namespace].append(declaration)
                defined[namespace].append(definition)
    write(
        header,
        "/// Operators, written by the build from their definitions. Names that start with an\n"
        "/// underscore are private.\n#pragma once\n\n"
        + "".join(f"#include <{name}>\n" for name in ("limits", "string", "tuple", "vector"))
        + '\n#include "tensor_engine/core/arguments.h"\n#include "tensor_engine/core/generator.h"\n'
        + in_namespaces(declared),
    )
    write(
        source,
        f'#include "tensor_engine/api/{header.name}"\n\n#include "tensor_engine/api/pointer.h"\n\n'
        "using namespace hr::dispatch;\n" + in_namespaces(defined),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
