"""Named dimensions, against the rules that PyTorch documented before it dropped them."""

import pytest

import headrace as hr

TESTED_BY_HAND = ["rename", "rename_", "refine_names", "align_to", "align_as"]


def named(*names, **sizes):
    return hr.ones([sizes.get(name or "", 2) for name in names], names=names)


def test_names_are_given_changed_and_dropped():
    x = hr.zeros(2, 3, 4)
    assert x.names == (None,) * 3
    y = x.rename("N", None, "W")
    assert (x.names, y.names) == ((None,) * 3, ("N", None, "W"))
    assert y.rename(N="batch").names == ("batch", None, "W")
    assert y.rename(..., "L").names == ("N", None, "L")
    assert y.rename(None).names == (None,) * 3
    assert y.rename_("A", "B", "C") is y
    assert y.names == ("A", "B", "C")
    y.fill_(1)
    assert x.sum().item() == 24
    for names in [("N", "N", "W"), ("N", "C"), ("N", "2C", "W"), ("N", "a b", "W")]:
        with pytest.raises(RuntimeError):
            x.rename(*names)


def test_refining_only_adds_names():
    x = named("N", None, None, "W")
    assert x.refine_names("N", "C", "H", "W").names == ("N", "C", "H", "W")
    assert x.refine_names(..., "H", "W").names == ("N", None, "H", "W")
    for names in [("B", "C", "H", "W"), (None, "C", "H", "W"), ("N", "C")]:
        with pytest.raises(RuntimeError):
            x.refine_names(*names)


def test_aligning_permutes_and_adds_dimensions():
    plain = hr.arange(24.0).view(2, 3, 4).requires_grad_()
    x = plain.rename("N", "C", "W")
    y = x.align_to("W", "H", ...)
    assert y.names == ("W", "H", "N", "C")
    assert y.tolist() == plain.permute(2, 0, 1)[:, None].tolist()
    (y * y).sum().backward()
    assert plain.grad.tolist() == (plain * 2).tolist()
    scale = named("C", C=3).align_as(x)
    assert (scale.names, scale.shape) == (("N", "C", "W"), (1, 3, 1))
    assert named(None, "C").align_to("C", ...).names == ("C", None)
    for tensor, names in [(x, ("N", "C")), (named(None, "C"), ("C", None)), (x, (..., ...))]:
        with pytest.raises(RuntimeError):
            tensor.align_to(*names)


def test_broadcasting_matches_names_from_the_right():
    assert (named("N", None) + named(None, "C")).names == ("N", "C")
    assert (named("N", "C") * named("C") + 1).names == ("N", "C")
    assert hr.ones(2, 2).add_(named("C")).names == (None, "C")
    with pytest.raises(RuntimeError, match="do not match"):
        named("N", "C") + named("N")
    with pytest.raises(RuntimeError, match="misaligned"):
        named("N", None) + named("N")


def test_reductions_drop_the_names_of_their_dimensions():
    x = named("N", "C", "W")
    assert x.sum("C").names == ("N", "W")
    assert x.sum(["N", "W"]).names == ("C",)
    assert x.mean(-1, keepdim=True).names == ("N", "C", "W")
    assert x.sum().names == ()
    assert [part.names for part in x.max("N")] == [("C", "W")] * 2
    with pytest.raises(RuntimeError):
        x.sum("H")


def test_products_contract_names():
    assert (named("N", "D") @ named("in", "out")).names == ("N", "out")
    assert (named("B", "N", "D") @ named("in")).names == ("B", "N")
    assert (named("A", None, "N", "D") @ named("B", "in", "out")).names == ("A", "B", "N", "out")
    with pytest.raises(RuntimeError):
        named("N", "D") @ named("in", "N")


def test_views_carry_names():
    x = named("N", "C", "W", C=1)
    for got, wanted in [
        (x[0], "CW"),
        (x[..., :1], "NCW"),
        (x[...], "NCW"),
        (x.select("W", 0), "NC"),
        (x.narrow("N", 0, 1), "NCW"),
        (x.squeeze(), "NW"),
        (x.squeeze("N"), "NCW"),
        (x.transpose("N", "W"), "WCN"),
        (x.clone().transpose_(0, 1), "CNW"),
        (x[0].t(), "WC"),
        (x.expand(3, 2, 2, 2), [None, *"NCW"]),
        (x.unbind("W")[1], "NC"),
        (x.chunk(2)[0], "NCW"),
        (x.detach(), "NCW"),
        (x.flatten(["C", "W"], "F"), "NF"),
        (x.unflatten("W", (("A", 1), ("B", 2))), "NCAB"),
        (hr.cat([x, x.rename(None)]), "NCW"),
        (hr.zeros_like(x), "NCW"),
        (x.masked_select(x > 0), [None]),
    ]:
        assert got.names == tuple(wanted)
    for refused in (lambda: x.view(-1), lambda: x.flatten(["N", "W"], "F"), lambda: x.resize_(4)):
        with pytest.raises(RuntimeError):
            refused()
