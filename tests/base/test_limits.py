"""set_limits, and the page that states the limits."""

import re
from pathlib import Path

import pytest

import headrace as hr

PAGE = Path(__file__).parents[2] / "docs/errors.md"
UNITS = {"": 1, " MiB": 2**20, " GiB": 2**30}


@pytest.mark.parametrize("value", [0, -5, 91])
def test_a_limit_out_of_range_is_refused_with_the_number_given_and_changes_none(value):
    before = hr.get_limits()
    with pytest.raises(ValueError, match=f"^nesting must be .*, not {value}$"):
        hr.set_limits(expansion=7, nesting=value)
    assert hr.get_limits() == before


def test_the_manual_states_each_limit_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \|.*\| ([\d,]*\d)( [MG]iB)?[^|]*\|$", PAGE.read_text(), re.M)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert stated == hr.get_limits()
