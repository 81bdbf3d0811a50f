/// Reductions, sorts and products in ONNX.
#include <cmath>
#include <limits>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {
namespace {

using C = const Call&;

/// Over the call's `dim`, or over all dimensions.
Wire reduced(C c, const char* type, const Wire& value, bool keeps) {
  const Dims axes = c.has("dim") ? c.dims("dim") : Dims();
  return c.add(type, {value, axes.empty() || c.rank() == 0 ? "" : c.ints(axes)},
               {{"keepdims", Int{keeps ? 1 : 0}}});
}

Wire reduced(C c, const char* type) {
  return reduced(c, type, c.promoted(0), c.flag("keepdim"));
}

/// The first argument, in a dtype that ONNX can order.
Wire ordered(C c) {
  return c.example(0).dtype() == DType::boolean ? c.as(0, DType::int32) : c[0];
}

/// ReduceMax or ReduceMin. A runtime may pass over a NaN, so those are looked for apart.
Wire reduced_to_bound(C c, const char* type, const Wire& value, bool keeps) {
  Wire bound = reduced(c, type, value, keeps);
  if (!is_floating(c.dtype())) {
    return bound;
  }
  const Wire marks = c.cast(c.add("IsNaN", {c.cast(value, DType::float32)}), DType::int32);
  return c.where(c.cast(reduced(c, "ReduceMax", marks, keeps), DType::boolean),
                 c.number(std::numeric_limits<double>::quiet_NaN()), bound);
}

Wire bound_of(C c, const char* type) {
  const Wire bound = reduced_to_bound(c, type, ordered(c), c.flag("keepdim"));
  return c.dtype() == DType::boolean ? c.cast(bound, c.dtype()) : bound;
}

Wire place_of(C c, const char* type) {
  if (!c.has("dim")) {
    const Wire place = c.add(type, {c.flat(ordered(c))}, {{"keepdims", Int{0}}});
    return c.unsqueeze(place, counting(c.flag("keepdim") ? c.rank() : 0));
  }
  return c.add(type, {ordered(c)},
               {{"axis", c.axis()}, {"keepdims", Int{c.flag("keepdim") ? 1 : 0}}});
}

Out extreme(C c) {
  const bool most = c.op().name == "max";
  if (c.has("other")) {
    return c.add(most ? "Max" : "Min", {c.promoted(0), c.promoted(1)});
  }
  Wires results{bound_of(c, most ? "ReduceMax" : "ReduceMin")};
  if (c.has("dim")) {
    results.push_back(place_of(c, most ? "ArgMax" : "ArgMin"));
  }
  return results;
}

Out spread(C c) {
  const Wire mean = reduced(c, "ReduceMean", c[0], true);
  const Wire squares = reduced(c, "ReduceSumSquare", c.add("Sub", {c[0], mean}), c.flag("keepdim"));
  const Wire count =
      c.cast(c.add("Div", {c.add("Size", {c[0]}), c.add("Size", {mean})}), c.dtype());
  const Wire correction = c.has("correction")
                              ? c.promoted("correction")
                              : c.number(!c.has("unbiased") || c.flag("unbiased") ? 1 : 0);
  const Wire variance = c.add("Div", {squares, c.add("Sub", {count, correction})});
  return c.op().name == "var" ? variance : c.add("Sqrt", {variance});
}

Wire norm_of(C c, const Wire& value, double p, bool keeps) {
  if (p == 1 || p == 2) {
    return reduced(c, p == 1 ? "ReduceL1" : "ReduceL2", value, keeps);
  }
  need(p != 0, "its 'p' is 0");
  const Wire sizes = c.add("Abs", {value});
  if (std::isinf(p)) {
    return reduced_to_bound(c, p > 0 ? "ReduceMax" : "ReduceMin", sizes, keeps);
  }
  const Wire sum = reduced(c, "ReduceSum", c.add("Pow", {sizes, c.number(p)}), keeps);
  return c.add("Pow", {sum, c.number(1 / p)});
}

Wire normalized(C c, const Wire& value, double p) {
  return c.add("Div", {value, c.add("Max", {norm_of(c, value, p, true), c.promoted("eps")})});
}

Wires best(C c, const Wire& count, bool largest) {
  return c.model().op_with_results("TopK", {c[0], count},
                                   {{"axis", c.axis()}, {"largest", Int{largest ? 1 : 0}}}, 2);
}

}  // namespace

void add_reductions(Translations& t) {
  t.add({"sum"}, [](C c) -> Out { return reduced(c, "ReduceSum"); });
  t.add({"mean"}, [](C c) -> Out { return reduced(c, "ReduceMean"); });
  t.add({"prod"}, [](C c) -> Out { return reduced(c, "ReduceProd"); });
  t.add({"amax"}, [](C c) -> Out { return bound_of(c, "ReduceMax"); });
  t.add({"amin"}, [](C c) -> Out { return bound_of(c, "ReduceMin"); });
  t.add({"logsumexp"}, [](C c) -> Out { return reduced(c, "ReduceLogSumExp"); });
  t.add({"argmax"}, [](C c) -> Out { return place_of(c, "ArgMax"); });
  t.add({"argmin"}, [](C c) -> Out { return place_of(c, "ArgMin"); });
  t.add({"max", "min"}, extreme);
  t.add({"var", "std"}, spread);
  t.add({"any", "all"}, [](C c) -> Out {
    const bool all = c.op().name == "all";
    const Wire truths = c.as(0, DType::boolean);
    const Wire counted = c.cast(all ? c.add("Not", {truths}) : truths, DType::int64);
    const Wire count = reduced(c, "ReduceSum", counted, c.flag("keepdim"));
    return c.cast(c.add(all ? "Equal" : "Greater", {count, c.index(0)}), c.dtype());
  });
  t.add({"norm"}, [](C c) -> Out {
    const bool named = c.op().parameters[1].type == dispatch::Type::text;
    need(!named || c.text("p") == "fro", "its 'p' is not 'fro' or a number");
    return norm_of(c, c.promoted(0), named || !c.has("p") ? 2 : c.real("p"), c.flag("keepdim"));
  });
  t.add({"linalg.norm", "linalg.vector_norm"}, [](C c) -> Out {
    const Int count = c.has("dim") ? std::ssize(c.dims("dim")) : c.rank();
    need(!c.has("ord") || count == 1 || c.op().name == "linalg.vector_norm",
         "it has an 'ord' for matrices");
    return norm_of(c, c.promoted(0), c.has("ord") ? c.real("ord") : 2, c.flag("keepdim"));
  });
  t.add({"nn.normalize"}, [](C c) -> Out { return normalized(c, c[0], c.real("p")); });
  t.add({"nn.cosine_similarity"}, [](C c) -> Out {
    need(c.rank(0) == c.rank(1), "its inputs differ in their number of dimensions");
    const Wire product =
        c.add("Mul", {normalized(c, c.promoted(0), 2), normalized(c, c.promoted(1), 2)});
    return reduced(c, "ReduceSum", product, false);
  });
  t.add({"cumsum"}, [](C c) -> Out { return c.add("CumSum", {c.promoted(0), c["dim"]}); });
  t.add({"softmax", "nn.softmax", "log_softmax", "nn.log_softmax"}, [](C c) -> Out {
    need(c.has("dim"), "it has no 'dim'");
    return c.add(c.op().name.ends_with("log_softmax") ? "LogSoftmax" : "Softmax", {c.promoted(0)},
                 {{"axis", c.axis()}});
  });
  t.add({"topk"}, [](C c) -> Out { return best(c, c.vector("k"), c.flag("largest")); });
  t.add({"sort", "argsort"}, [](C c) -> Out {
    const Wires both = best(c, c.shape(c[0], c.axis(), c.axis() + 1), c.flag("descending"));
    return c.op().name == "sort" ? Out(both) : Out(both[1]);
  });

  t.add_direct({{"matmul", "MatMul"},
                {"mm", "MatMul"},
                {"bmm", "MatMul"},
                {"mv", "MatMul"},
                {"dot", "MatMul"}});
  t.add({"outer"},
        [](C c) -> Out { return c.add("Mul", {c.unsqueeze(c.promoted(0), {1}), c.promoted(1)}); });
  t.add({"addmm", "baddbmm"}, [](C c) -> Out {
    const Wire product = c.add("Mul", {c.add("MatMul", {c[1], c[2]}), c.promoted("alpha")});
    return c.real("beta") == 0 ? product
                               : c.add("Add", {product, c.add("Mul", {c[0], c.promoted("beta")})});
  });
  t.add({"einsum"}, [](C c) -> Out {
    Wires operands;
    for (const graph::Term& item : c.term("operands").items()) {
      operands.push_back(c.wire_of(item, c.dtype()));
    }
    return c.add("Einsum", operands, {{"equation", c.text("equation")}});
  });
}

}  // namespace hr::onnx
