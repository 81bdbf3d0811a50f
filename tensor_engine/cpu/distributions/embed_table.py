#!/usr/bin/env python3
"""Writes Sobol's table as one string literal, which compiles at once. The build runs it.

Usage: embed_table.py TABLE SOURCE
"""

import sys
from pathlib import Path

SOURCE = """#include "tensor_engine/cpu/distributions/sobol_table.h"

std::string_view hr::cpu::sobol_table() {{
  return {{"{literal}", {size}}};
}}
"""

if __name__ == "__main__":
    table = Path(sys.argv[1]).read_bytes()
    literal = "".join(f"\\{byte:o}" for byte in table)
    Path(sys.argv[2]).write_text(SOURCE.format(literal=literal, size=len(table)), encoding="ascii")
