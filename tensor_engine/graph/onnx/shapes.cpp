/// Views, joins and indexing in ONNX. A view's translation must work for any dtype of its first
/// argument: see Note [Writes in ONNX].
#include <algorithm>
#include <limits>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {
namespace {

using C = const Call&;
using graph::Term;

constexpr Int kLast = std::numeric_limits<Int>::max();

Dims axes_of(C c, Which which) {
  Dims axes = c.dims(which);
  for (Int& axis : axes) {
    axis = wrap_dim(axis, c.rank());
  }
  return axes;
}

Wire swapped(C c, Int a, Int b) {
  Dims order = counting(c.rank());
  if (c.rank() > 1) {
    std::swap(order[wrap_dim(a, c.rank())], order[wrap_dim(b, c.rank())]);
  }
  return c.transpose(c[0], order);
}

/// The first argument, with `sizes` in the place of its dimensions from `start` up to `end`.
Wire regrouped(C c, Int start, Int end, const Wire& sizes) {
  return c.reshape(c[0], c.join({c.shape(c[0], 0, start), sizes, c.shape(c[0], end)}));
}

Out flattened(C c) {
  need(c.has("start_dim"), "it names dimensions");
  const Int start = c.axis("start_dim");
  const Int end = c.axis("end_dim") + 1;
  return regrouped(c, start, end, c.add("ReduceProd", {c.shape(c[0], start, end)}));
}

Out squeezed(C c) {
  Dims axes;
  for (const Int axis : c.has("dim") && c.rank() > 0 ? axes_of(c, "dim") : counting(c.rank())) {
    const std::optional<Int> size = c.fixed_size(0, axis);
    need(size.has_value(), "it would drop a dynamic axis whenever its size is 1");
    if (size == 1) {
      axes.push_back(axis);
    }
  }
  return c.squeeze(c[0], axes);
}

Out moved(C c) {
  const Dims from = axes_of(c, 1);
  const Dims to = axes_of(c, 2);
  Dims order;
  Int next = 0;
  for (Int axis = 0; axis < c.rank(); ++axis) {
    const auto* given = std::ranges::find(to, axis);
    while (given == to.end() && std::ranges::count(from, next) > 0) {
      ++next;
    }
    order.push_back(given == to.end() ? next++ : from[given - to.begin()]);
  }
  return c.transpose(c[0], order);
}

/// Pieces of `length` elements, of which the last may be shorter.
Wires pieces(C c, const Wire& length) {
  Wires parts;
  for (Int i = 0; i < static_cast<Int>(c.results()); ++i) {
    parts.push_back(c.slice(c[0], c.axis(), c.add("Mul", {length, c.ints({i})}),
                            c.add("Mul", {length, c.ints({i + 1})})));
  }
  return parts;
}

Out split(C c) {
  if (c.op().parameters[1].type == dispatch::Type::integer) {
    return pieces(c, c.vector(1));
  }
  return c.model().op_with_results("Split", {c[0], c.vector(1)}, {{"axis", c.axis()}}, c.results());
}

Out joined(C c) {
  const bool stacks = c.op().name == "stack";
  const Int axis = wrap_dim(c.integer("dim"), c.result().dim());
  Wires parts;
  for (const Term& item : c.term(0).items()) {
    const Wire part = c.wire_of(item, c.dtype());
    // An empty vector goes with anything.
    if (stacks || Call::example_of(item).dim() == c.result().dim()) {
      parts.push_back(stacks ? c.unsqueeze(part, {axis}) : part);
    }
  }
  return c.join(parts, axis);
}

Out tiled(C c) {
  const auto given = std::ssize(c.term(1).items());
  Dims ones = counting(c.rank() - given);
  std::ranges::fill(ones, 1);
  return c.add(
      "Tile", {c.unsqueeze(c[0], counting(given - c.rank())), c.join({c.ints(ones), c.vector(1)})});
}

Out rolled(C c) {
  const Dims shifts = c.dims("shifts");
  const Dims given = c.dims("dims");
  const Dims axes = given.empty() ? Dims{0} : given;
  Wire value = given.empty() ? c.flat(c[0]) : c[0];
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Wire size = c.size(value, axes[i]);
    const Wire from = c.add("Mod", {c.add("Sub", {c.range(size), c.index(shifts[i])}), size});
    value = c.add("Gather", {value, from}, {{"axis", axes[i]}});
  }
  return given.empty() ? c.reshape(value, c.shape(c[0])) : value;
}

Out padded(C c) {
  const std::string mode = c.has("mode") ? c.text("mode") : "constant";
  need(mode != "circular", "its mode is 'circular'");
  const Int pairs = std::ssize(c.term("pad").items()) / 2;
  Dims order;
  Dims axes;
  for (Int i = 0; i < 2 * pairs; ++i) {
    order.push_back(i % pairs * 2 + i / pairs);
  }
  for (Int i = 1; i <= pairs; ++i) {
    axes.push_back(c.rank() - i);
  }
  return c.add(
      "Pad",
      {c[0], c.add("Gather", {c.vector("pad"), c.ints(order)}), c.promoted("value"), c.ints(axes)},
      {{"mode", mode == "replicate" ? "edge" : mode}});
}

/// `value[indices]`, for a value in the shape of the first argument.
Wire picked(C c, const Wire& value) {
  Dims axes;
  Wires picks;
  Int axis = 0;
  Int picked_rank = 0;
  for (const Term& item : c.term("indices").items()) {
    if (item.is_none()) {
      ++axis;
      continue;
    }
    const Tensor example = Call::example_of(item);
    const bool is_mask = example.dtype() == DType::boolean || example.dtype() == DType::uint8;
    const Wire given = c.wire_of(item, is_mask ? DType::boolean : DType::int64);
    const Wire rows = is_mask ? c.add("NonZero", {given}) : "";
    for (Int row = 0; row < (is_mask ? example.dim() : 1); ++row) {
      picks.push_back(is_mask ? c.add("Gather", {rows, c.index(row)}) : given);
      axes.push_back(axis++);
    }
    picked_rank = std::max(picked_rank, is_mask ? 1 : example.dim());
  }
  if (axes.size() < 2) {
    return axes.empty() ? value : c.add("Gather", {value, picks[0]}, {{"axis", axes[0]}});
  }
  Wire sum = picks[0];
  for (std::size_t i = 1; i < picks.size(); ++i) {
    sum = c.add("Add", {sum, picks[i]});
  }
  for (Wire& pick : picks) {
    pick = c.unsqueeze(c.add("Expand", {pick, c.shape(sum)}), {-1});
  }
  Dims order = counting(c.rank());
  std::ranges::stable_partition(order, [&](Int one) { return std::ranges::count(axes, one) > 0; });
  const Wire found = c.add("GatherND", {c.transpose(value, order), c.join(picks, -1)});
  // The picked dimensions stay in their place only if they were neighbours.
  const Int count = std::ssize(axes);
  const Int before = axes[count - 1] - axes[0] == count - 1 ? axes[0] : 0;
  Dims back = counting(c.rank() - count + picked_rank);
  std::rotate(back.begin(), back.begin() + picked_rank, back.begin() + picked_rank + before);
  return c.transpose(found, back);
}

/// The places of the slices that `index` chooses along `dim`.
Wire slice_places(C c) {
  return c.add("Gather", {c.places(c[0]), c.flat(c.as("index", DType::int64))},
               {{"axis", c.axis()}});
}

Out scattered(C c) {
  need(!c.has("reduce"), "it has a 'reduce'");
  const Wire index = c.as("index", DType::int64);
  const Wire sizes = c.shape(index);
  const Wire updates = c.has("src")
                           ? c.add("Slice", {c["src"], c.add("Sub", {sizes, sizes}), sizes})
                           : c.add("Expand", {c.promoted("value"), sizes});
  return c.add("ScatterElements", {c[0], index, updates},
               {{"axis", c.axis()}, {"reduction", c.op().name == "scatter" ? "none" : "add"}});
}

}  // namespace

void add_shapes(Translations& t) {
  t.add({"view", "reshape"}, [](C c) -> Out {
    need(!c.has("dtype"), "it changes the dtype");
    return c.reshape(c[0], c.vector(1));
  });
  t.add({"view_as", "reshape_as"}, [](C c) -> Out { return c.reshape(c[0], c.shape(c[1])); });
  t.add({"ravel"}, [](C c) -> Out { return c.flat(c[0]); });
  t.add({"flatten"}, flattened);
  t.add({"unflatten"},
        [](C c) -> Out { return regrouped(c, c.axis(), c.axis() + 1, c.vector("sizes")); });
  t.add({"squeeze"}, squeezed);
  t.add({"unsqueeze"}, [](C c) -> Out { return c.unsqueeze(c[0], {c.integer("dim")}); });
  t.add({"permute"}, [](C c) -> Out { return c.transpose(c[0], axes_of(c, 1)); });
  t.add({"transpose", "swapaxes"},
        [](C c) -> Out { return swapped(c, c.integer(1), c.integer(2)); });
  t.add({"t", "adjoint"}, [](C c) -> Out { return swapped(c, -1, -2); });
  t.add({"movedim"}, moved);
  // A size of -1 keeps the dimension, as one of 1 does in ONNX.
  t.add({"expand", "broadcast_to"},
        [](C c) -> Out { return c.add("Expand", {c[0], c.add("Abs", {c.vector(1)})}); });
  t.add({"expand_as"}, [](C c) -> Out { return c.add("Expand", {c[0], c.shape(c[1])}); });
  t.add({"select"},
        [](C c) -> Out { return c.add("Gather", {c[0], c["index"]}, {{"axis", c.axis()}}); });
  t.add({"slice"}, [](C c) -> Out {
    return c.add("Slice", {c[0], c.has("start") ? c.vector("start") : c.ints({0}),
                           c.has("end") ? c.vector("end") : c.ints({kLast}), c.ints({c.axis()}),
                           c.vector("step")});
  });
  t.add({"narrow"}, [](C c) -> Out {
    const Wire rest = c.slice(c[0], c.axis(), c.vector("start"), c.ints({kLast}));
    return c.slice(rest, c.axis(), c.ints({0}), c.vector("length"));
  });
  t.add({"split", "split_with_sizes"}, split);
  t.add({"chunk"}, [](C c) -> Out {
    const Int count = c.integer("chunks");
    const Wire more = c.add("Add", {c.size(c[0], c.axis()), c.ints({count - 1})});
    return pieces(c, c.add("Div", {more, c.ints({count})}));
  });
  t.add({"unbind"}, [](C c) -> Out {
    Wires parts;
    for (const Int i : counting(static_cast<Int>(c.results()))) {
      parts.push_back(c.add("Gather", {c[0], c.index(i)}, {{"axis", c.axis()}}));
    }
    return parts;
  });
  t.add({"cat", "stack"}, joined);
  t.add({"repeat", "tile"}, tiled);
  t.add({"repeat_interleave"}, [](C c) -> Out {
    need(c.op().parameters[1].name == "repeats" && c.example(1).impl()->is_number,
         "its 'repeats' is a tensor");
    const Wire value = c.has("dim") ? c[0] : c.flat(c[0]);
    const Int axis = c.has("dim") ? c.axis() : 0;
    const Wire all = c.range(c.add("Mul", {c.size(value, axis), c[1]}));
    return c.add("Gather", {value, c.add("Div", {all, c[1]})}, {{"axis", axis}});
  });
  t.add({"flip"}, [](C c) -> Out {
    Wire value = c[0];
    for (const Int axis : c.dims("dims")) {
      value = c.add("Slice", {value, c.ints({-1}), c.ints({-kLast}), c.ints({axis}), c.ints({-1})});
    }
    return value;
  });
  t.add({"roll"}, rolled);
  t.add({"pad", "nn.pad", "constant_pad_nd"}, padded);
  t.add({"tril", "triu"}, [](C c) -> Out {
    return c.add("Trilu", {c[0], c["diagonal"]}, {{"upper", Int{c.op().name == "triu" ? 1 : 0}}});
  });
}

void add_indexing(Translations& t) {
  t.add({"index"}, [](C c) -> Out { return picked(c, c[0]); });
  t.add({"index_put"}, [](C c) -> Out {
    return c.put(c[0], picked(c, c.places(c[0])), c.promoted("values"), c.flag("accumulate"));
  });
  t.add({"index_select"}, [](C c) -> Out {
    return c.add("Gather", {c[0], c.flat(c["index"])}, {{"axis", c.axis()}});
  });
  t.add({"index_fill", "index_copy"},
        [](C c) -> Out { return c.put(c[0], slice_places(c), c.promoted(3)); });
  t.add({"index_add"}, [](C c) -> Out {
    return c.put(c[0], slice_places(c), c.add("Mul", {c["source"], c.promoted("alpha")}), true);
  });
  t.add({"gather"}, [](C c) -> Out {
    return c.add("GatherElements", {c[0], c["index"]}, {{"axis", c.axis()}});
  });
  t.add({"scatter", "scatter_add"}, scattered);
  t.add({"take"}, [](C c) -> Out { return c.add("Gather", {c.flat(c[0]), c["index"]}); });
  t.add({"masked_select"}, [](C c) -> Out {
    const Wire value = c.add("Expand", {c[0], c.shape(c["mask"])});
    const Wire mask = c.add("Expand", {c["mask"], c.shape(value)});
    return c.add("Compress", {c.flat(value), c.flat(mask)});
  });
  t.add({"nonzero", "argwhere"}, [](C c) -> Out {
    return c.transpose(c.add("NonZero", {c.as(0, DType::boolean)}), {1, 0});
  });
  t.add({"one_hot", "nn.one_hot"}, [](C c) -> Out {
    need(c.integer("num_classes") >= 0, "its 'num_classes' comes from the data");
    const Wire classes = c.range(c["num_classes"]);
    return c.cast(c.add("Equal", {c.unsqueeze(c[0], {-1}), classes}), c.dtype());
  });
  t.add({"nn.embedding"}, [](C c) -> Out {
    need(!c.has("max_norm"), "it has a 'max_norm'");
    return c.add("Gather", {c["weight"], c[0]});
  });
}

}  // namespace hr::onnx
