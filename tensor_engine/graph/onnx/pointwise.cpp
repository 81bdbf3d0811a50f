/// Elementwise operators, activations and factories in ONNX.
#include <cmath>
#include <limits>
#include <numbers>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {
namespace {

using C = const Call&;

bool is_bool(C c) {
  return c.dtype() == DType::boolean;
}

Wire scaled(C c, const Wire& value, Which factor) {
  const graph::Term& term = c.term(factor);
  const bool one = computed_in(term) == nullptr && term.scalar() == 1;
  return one ? value : c.add("Mul", {value, c.promoted(factor)});
}

/// `value` with a number, by an ONNX operator.
Wire with(C c, const char* type, const Wire& value, double number) {
  return c.add(type, {value, c.number(number)});
}

Wire compared(C c, const char* type) {
  const Tensor a = c.example(0);
  const Tensor b = c.example(1);
  DType common = result_type({&a, &b});
  common = is_integral(common) && item_size(common) < 4 ? DType::int32 : common;
  return c.add(type, {c.as(0, common), c.as(1, common)});
}

/// A call in place keeps its tensor's dtype.
Wire truth(C c, const Wire& value) {
  return is_bool(c) ? value : c.cast(value, c.dtype());
}

Wire logical(C c, const char* type) {
  Wires inputs;
  for (const int number : c.op().tensor_parameters) {
    inputs.push_back(c.as(number, DType::boolean));
  }
  return truth(c, c.add(type, inputs));
}

Wire bitwise(C c, const char* type, const char* for_integers) {
  if (is_bool(c)) {
    return logical(c, type);
  }
  return c.add(for_integers, {c.promoted(0), c.has(1) ? c.promoted(1) : ""});
}

Wire truncated(C c, const Wire& x) {
  return is_integral(c.dtype())
             ? x
             : c.add("Mul", {c.add("Sign", {x}), c.add("Floor", {c.add("Abs", {x})})});
}

Wire remainder_of(C c, const Wire& a, const Wire& b) {
  if (is_integral(c.dtype())) {
    return c.add("Mod", {a, b});
  }
  const Wire rest = c.add("Mod", {a, b}, {{"fmod", Int{1}}});
  const Wire opposed = with(c, "Less", c.add("Mul", {rest, c.add("Sign", {b})}), 0);
  return c.where(opposed, c.add("Add", {rest, b}), rest);
}

Wire floor_quotient(C c) {
  const Wire a = c.promoted(0);
  const Wire b = c.promoted(1);
  const Wire whole = c.add("Div", {c.add("Sub", {a, remainder_of(c, a, b)}), b});
  return is_integral(c.dtype()) ? whole : c.add("Round", {whole});
}

Wire clamped(C c, const Wire& low, const Wire& high) {
  const Wire raised = low.empty() ? c.promoted(0) : c.add("Max", {c.promoted(0), low});
  return high.empty() ? raised : c.add("Min", {raised, high});
}

Wire unless_integral(C c, const char* type) {
  return is_integral(c.dtype()) ? c[0] : c.add(type, {c[0]});
}

Wire test_of_floats(C c, const char* type) {
  return c.add(type,
               {c.as(0, c.example(0).dtype() == DType::float64 ? DType::float64 : DType::float32)});
}

/// As `tanh(x / 2) * (exp(x) + 1)`, in which nothing cancels.
Out exp_less_one(C c) {
  const Wire x = c.promoted(0);
  return c.add("Mul",
               {c.add("Tanh", {with(c, "Mul", x, 0.5)}), with(c, "Add", c.add("Exp", {x}), 1)});
}

/// Near zero, what `1 + x` lost to rounding is added back.
Out log_one_plus(C c) {
  const Wire x = c.promoted(0);
  const Wire sum = with(c, "Add", x, 1);
  const Wire plain = c.add("Log", {sum});
  const Wire lost = c.add("Sub", {x, with(c, "Sub", sum, 1)});
  return c.where(with(c, "Less", c.add("Abs", {x}), 0.5),
                 c.add("Add", {plain, c.add("Div", {lost, sum})}), plain);
}

void add_arithmetic(Translations& t) {
  t.add({"add"}, [](C c) -> Out {
    return is_bool(c) ? logical(c, "Or")
                      : c.add("Add", {c.promoted(0), scaled(c, c.promoted(1), "alpha")});
  });
  t.add({"sub"}, [](C c) -> Out {
    return c.add("Sub", {c.promoted(0), scaled(c, c.promoted(1), "alpha")});
  });
  t.add({"rsub"}, [](C c) -> Out {
    return c.add("Sub", {c.promoted(1), scaled(c, c.promoted(0), "alpha")});
  });
  t.add({"mul"}, [](C c) -> Out {
    return is_bool(c) ? logical(c, "And") : c.add("Mul", {c.promoted(0), c.promoted(1)});
  });
  t.add({"div", "true_divide"}, [](C c) -> Out {
    if (c.has("rounding_mode") && c.text("rounding_mode") == "floor") {
      return floor_quotient(c);
    }
    const Wire quotient = c.add("Div", {c.promoted(0), c.promoted(1)});
    return c.has("rounding_mode") ? truncated(c, quotient) : quotient;
  });
  t.add({"floor_divide"}, [](C c) -> Out { return floor_quotient(c); });
  t.add({"remainder"}, [](C c) -> Out { return remainder_of(c, c.promoted(0), c.promoted(1)); });
  t.add({"fmod"}, [](C c) -> Out {
    return c.add("Mod", {c.promoted(0), c.promoted(1)}, {{"fmod", Int{1}}});
  });
  t.add({"addcmul", "addcdiv"}, [](C c) -> Out {
    const char* type = c.op().name == "addcmul" ? "Mul" : "Div";
    const Wire part = c.add(type, {c.promoted(1), c.promoted(2)});
    return c.add("Add", {c.promoted(0), scaled(c, part, "value")});
  });
  t.add({"lerp"}, [](C c) -> Out {
    const Wire way = c.add("Sub", {c.promoted(1), c.promoted(0)});
    return c.add("Add", {c.promoted(0), c.add("Mul", {way, c.promoted(2)})});
  });
  t.add({"square"}, [](C c) -> Out { return c.add("Mul", {c.promoted(0), c.promoted(0)}); });
  t.add({"rsqrt"},
        [](C c) -> Out { return c.add("Reciprocal", {c.add("Sqrt", {c.promoted(0)})}); });
  t.add({"exp2"}, [](C c) -> Out { return c.add("Pow", {c.number(2), c.promoted(0)}); });
  t.add({"expm1"}, exp_less_one);
  t.add({"log1p"}, log_one_plus);
  t.add({"sign"}, [](C c) -> Out {
    const Wire sign = c.add("Sign", {c[0]});
    return is_floating(c.dtype()) ? c.where(test_of_floats(c, "IsNaN"), c.number(0), sign) : sign;
  });
  t.add({"log2", "log10"}, [](C c) -> Out {
    return with(c, "Div", c.add("Log", {c.promoted(0)}),
                c.op().name == "log2" ? std::numbers::ln2 : std::numbers::ln10);
  });
  t.add({"floor"}, [](C c) -> Out { return unless_integral(c, "Floor"); });
  t.add({"ceil"}, [](C c) -> Out { return unless_integral(c, "Ceil"); });
  t.add({"trunc"}, [](C c) -> Out { return truncated(c, c[0]); });
  t.add({"round"}, [](C c) -> Out {
    need(c.integer("decimals") == 0, "it rounds to decimals");
    return unless_integral(c, "Round");
  });
  t.add({"clamp"}, [](C c) -> Out { return clamped(c, c.promoted("min"), c.promoted("max")); });
  t.add({"clamp_min"}, [](C c) -> Out { return clamped(c, c.promoted(1), ""); });
  t.add({"clamp_max"}, [](C c) -> Out { return clamped(c, "", c.promoted(1)); });
  t.add_direct({{"pow", "Pow"},
                {"neg", "Neg"},
                {"abs", "Abs"},
                {"sqrt", "Sqrt"},
                {"reciprocal", "Reciprocal"},
                {"exp", "Exp"},
                {"log", "Log"},
                {"erf", "Erf"},
                {"sin", "Sin"},
                {"cos", "Cos"},
                {"tan", "Tan"},
                {"asin", "Asin"},
                {"acos", "Acos"},
                {"atan", "Atan"},
                {"sinh", "Sinh"},
                {"cosh", "Cosh"},
                {"tanh", "Tanh"},
                {"asinh", "Asinh"},
                {"acosh", "Acosh"},
                {"atanh", "Atanh"},
                {"maximum", "Max"},
                {"minimum", "Min"},
                {"sigmoid", "Sigmoid"}});
}

void add_logic(Translations& t) {
  t.add({"eq"}, [](C c) -> Out { return truth(c, compared(c, "Equal")); });
  t.add({"ne"}, [](C c) -> Out { return truth(c, c.add("Not", {compared(c, "Equal")})); });
  t.add({"lt"}, [](C c) -> Out { return truth(c, compared(c, "Less")); });
  t.add({"le"}, [](C c) -> Out { return truth(c, compared(c, "LessOrEqual")); });
  t.add({"gt"}, [](C c) -> Out { return truth(c, compared(c, "Greater")); });
  t.add({"ge"}, [](C c) -> Out { return truth(c, compared(c, "GreaterOrEqual")); });
  t.add({"logical_not"}, [](C c) -> Out { return logical(c, "Not"); });
  t.add({"logical_and"}, [](C c) -> Out { return logical(c, "And"); });
  t.add({"logical_or"}, [](C c) -> Out { return logical(c, "Or"); });
  t.add({"logical_xor"}, [](C c) -> Out { return logical(c, "Xor"); });
  t.add({"bitwise_not"}, [](C c) -> Out { return bitwise(c, "Not", "BitwiseNot"); });
  t.add({"bitwise_and"}, [](C c) -> Out { return bitwise(c, "And", "BitwiseAnd"); });
  t.add({"bitwise_or"}, [](C c) -> Out { return bitwise(c, "Or", "BitwiseOr"); });
  t.add({"bitwise_xor"}, [](C c) -> Out { return bitwise(c, "Xor", "BitwiseXor"); });
  t.add({"isnan"}, [](C c) -> Out { return test_of_floats(c, "IsNaN"); });
  t.add({"isinf"}, [](C c) -> Out { return test_of_floats(c, "IsInf"); });
  t.add({"isfinite"}, [](C c) -> Out {
    return c.add("Not", {c.add("Or", {test_of_floats(c, "IsNaN"), test_of_floats(c, "IsInf")})});
  });
  t.add({"where"}, [](C c) -> Out {
    need(c.has("other"), "it has only a condition");
    return c.where(c.as("condition", DType::boolean), c.promoted(c.has("self") ? "self" : "input"),
                   c.promoted("other"));
  });
  t.add({"masked_fill"}, [](C c) -> Out { return c.where(c["mask"], c.promoted("value"), c[0]); });
}

Wire gelu(C c) {
  const Wire x = c[0];
  Wire step;
  if (c.text("approximate") == "tanh") {
    const Wire cubic = c.add("Add", {x, with(c, "Mul", with(c, "Pow", x, 3), 0.044715)});
    step = c.add("Tanh", {with(c, "Mul", cubic, std::sqrt(2 / std::numbers::pi))});
  } else {
    step = c.add("Erf", {with(c, "Div", x, std::numbers::sqrt2)});
  }
  return with(c, "Mul", c.add("Mul", {x, with(c, "Add", step, 1)}), 0.5);
}

void add_activations(Translations& t) {
  t.add_direct({{"relu", "Relu"},
                {"nn.relu", "Relu"},
                {"nn.sigmoid", "Sigmoid"},
                {"nn.tanh", "Tanh"},
                {"nn.selu", "Selu"},
                {"nn.mish", "Mish"},
                {"nn.hardswish", "HardSwish"},
                {"nn.softsign", "Softsign"}});
  t.add({"nn.gelu"}, [](C c) -> Out { return gelu(c); });
  t.add({"nn.relu6"}, [](C c) -> Out { return c.add("Clip", {c[0], c.number(0), c.number(6)}); });
  t.add({"nn.hardtanh"},
        [](C c) -> Out { return c.add("Clip", {c[0], c.promoted(1), c.promoted(2)}); });
  t.add({"nn.leaky_relu"},
        [](C c) -> Out { return c.add("LeakyRelu", {c[0]}, {{"alpha", c.real(1)}}); });
  t.add({"nn.elu"}, [](C c) -> Out { return c.add("Elu", {c[0]}, {{"alpha", c.real(1)}}); });
  t.add({"nn.celu"}, [](C c) -> Out { return c.add("Celu", {c[0]}, {{"alpha", c.real(1)}}); });
  t.add({"nn.hardsigmoid"},
        [](C c) -> Out { return c.add("HardSigmoid", {c[0]}, {{"alpha", 1.0 / 6}}); });
  t.add({"nn.silu"}, [](C c) -> Out { return c.add("Mul", {c[0], c.add("Sigmoid", {c[0]})}); });
  t.add({"nn.logsigmoid"},
        [](C c) -> Out { return c.add("Neg", {c.add("Softplus", {c.add("Neg", {c[0]})})}); });
  t.add({"nn.threshold"}, [](C c) -> Out {
    return c.where(c.add("LessOrEqual", {c[0], c.promoted(1)}), c.promoted(2), c[0]);
  });
  t.add({"nn.softplus"}, [](C c) -> Out {
    const Wire steep = scaled(c, c[0], "beta");
    return c.where(c.add("Greater", {steep, c.promoted("threshold")}), c[0],
                   c.add("Div", {c.add("Softplus", {steep}), c.promoted("beta")}));
  });
  t.add({"nn.prelu"}, [](C c) -> Out {
    return c.add("PRelu", {c[0], c.unsqueeze(c.flat(c[1]), counting(c.rank() - 1, 1))});
  });
  t.add({"nn.glu"}, [](C c) -> Out {
    const Wires halves = c.model().op_with_results(
        "Split", {c[0]}, {{"axis", c.axis()}, {"num_outputs", Int{2}}}, 2);
    return c.add("Mul", {halves[0], c.add("Sigmoid", {halves[1]})});
  });
  t.add({"nn.dropout", "nn.dropout1d", "nn.dropout2d", "nn.dropout3d", "nn.alpha_dropout",
         "nn.feature_alpha_dropout"},
        [](C c) -> Out {
          need(!c.flag("training") || c.real("p") == 0, "it is in training mode");
          return c[0];
        });
}

Wire new_shape(C c) {
  return c.has("size") ? c.vector("size") : c.shape(c[0]);
}

Wire filled(C c, const Wire& value) {
  return c.add("Expand", {value, new_shape(c)});
}

void add_copies(Translations& t) {
  t.add({"to", "type_as", "byte", "half", "bfloat16", "clone", "contiguous", "detach", "positive",
         "cpu", "cuda"},
        [](C c) -> Out { return c.promoted(0); });
  t.add({"copy", "fill"}, [](C c) -> Out { return filled(c, c.promoted(1)); });
  t.add({"zero", "zeros", "zeros_like", "new_zeros", "empty", "empty_like", "new_empty"},
        [](C c) -> Out { return filled(c, c.number(0)); });
  t.add({"ones", "ones_like", "new_ones"}, [](C c) -> Out { return filled(c, c.number(1)); });
  t.add({"full", "full_like", "new_full"},
        [](C c) -> Out { return filled(c, c.promoted("fill_value")); });
  t.add({"scalar_tensor"}, [](C c) -> Out { return c.promoted(0); });
  t.add({"rand", "rand_like", "randn", "randn_like"}, [](C c) -> Out {
    const bool normal = c.op().name.starts_with("randn");
    return c.add(normal ? "RandomNormalLike" : "RandomUniformLike", {filled(c, c.number(0))});
  });
  t.add({"arange"}, [](C c) -> Out {
    bool whole = true;
    for (const char* name : {"start", "end", "step"}) {
      whole = whole && (!c.has(name) || is_integral(c.example(name).dtype()));
    }
    const DType wide = whole ? DType::int64 : DType::float64;
    const auto bound = [&](const char* name, int absent) {
      return c.has(name) ? c.as(name, wide) : c.model().number(absent, wide);
    };
    return c.cast(c.add("Range", {bound("start", 0), bound("end", 0), bound("step", 1)}),
                  c.dtype());
  });
  t.add({"linspace"}, [](C c) -> Out {
    need(!is_integral(c.dtype()), "it gives integers");
    const Wire gaps = with(c, "Max", with(c, "Sub", c.promoted("steps"), 1), 1);
    const Wire parts = c.add("Div", {c.cast(c.range(c["steps"]), c.dtype()), gaps});
    const Wire way = c.add("Sub", {c.promoted("end"), c.promoted("start")});
    return c.add("Add", {c.promoted("start"), c.add("Mul", {way, parts})});
  });
  t.add({"eye"}, [](C c) -> Out {
    const Wire rows = c.unsqueeze(c.range(c["n"]), {1});
    return c.cast(c.add("Equal", {rows, c.range(c[c.has("m") ? "m" : "n"])}), c.dtype());
  });
}

}  // namespace

void add_pointwise(Translations& table) {
  add_arithmetic(table);
  add_logic(table);
  add_activations(table);
  add_copies(table);
}

}  // namespace hr::onnx
