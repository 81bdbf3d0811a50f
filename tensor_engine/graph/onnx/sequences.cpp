/// Attention and recurrent layers in ONNX.
#include <array>
#include <limits>

#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {
namespace {

using C = const Call&;
using graph::Term;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// `scores` without those that a mask hides. A boolean one hides where it equals `hides`.
Wire masked(C c, const Wire& scores, const Wire& mask, DType mask_dtype, bool hides) {
  if (mask_dtype != DType::boolean) {
    return c.add("Add", {scores, c.cast(mask, c.dtype())});
  }
  return hides ? c.where(mask, c.number(kHidden), scores)
               : c.where(mask, scores, c.number(kHidden));
}

Wire causal(C c, const Wire& scores) {
  const Wire queries = c.unsqueeze(c.range(c.size(scores, -2)), {1});
  const Wire later = c.add("Greater", {c.range(c.size(scores, -1)), queries});
  return masked(c, scores, later, DType::boolean, true);
}

Wire scores_of(C c, const Wire& query, const Wire& key, Int key_rank) {
  Dims order = counting(key_rank);
  std::swap(order[key_rank - 1], order[key_rank - 2]);
  const Wire product = c.add("MatMul", {query, c.transpose(key, order)});
  if (c.has("scale")) {
    return c.add("Mul", {product, c.promoted("scale")});
  }
  return c.add("Div", {product, c.add("Sqrt", {c.cast(c.size(query, -1), c.dtype())})});
}

/// A query that sees no key gets zeros.
Wire weights_of(C c, const Wire& scores, bool may_be_blind) {
  Wire weights = c.add("Softmax", {scores});
  if (!may_be_blind) {
    return weights;
  }
  const Wire best = c.add("ReduceMax", {scores, c.ints({-1})});
  return c.where(c.add("Equal", {best, c.number(kHidden)}), c.number(0), weights);
}

Out attention(C c) {
  need(c.real("dropout_p") == 0, "it has dropout");
  const auto side = [&](Which which) {
    Wire value = c.promoted(which);
    if (!c.flag("enable_gqa")) {
      return value;
    }
    const Wire heads = c.size(c[0], -3);
    const Wire shared = c.add("Div", {c.range(heads), c.add("Div", {heads, c.size(value, -3)})});
    return c.add("Gather", {value, shared}, {{"axis", Int{-3}}});
  };
  Wire scores = scores_of(c, c.promoted(0), side("key"), c.rank("key"));
  scores = c.flag("is_causal") ? causal(c, scores) : scores;
  if (c.has("attn_mask")) {
    scores = masked(c, scores, c["attn_mask"], c.example("attn_mask").dtype(), false);
  }
  return c.add("MatMul", {weights_of(c, scores, c.has("attn_mask")), side("value")});
}

Wire projected(C c, const Wire& input, const Wire& weight, const Wire& bias) {
  const Wire product = c.add("MatMul", {input, c.add("Transpose", {weight})});
  return bias.empty() ? product : c.add("Add", {product, bias});
}

/// The parameters are in the order of ops/layers/multi_head.cpp.
Out multi_head(C c) {
  Wires parameters;
  for (const Term& item : c.term("parameters").items()) {
    parameters.push_back(c.wire_of(item, c.dtype()));
  }
  need(c.real("dropout_p") == 0 && parameters[5].empty() && !c.flag("add_zero_attn"),
       "it has dropout, add_bias_kv or add_zero_attn");
  const Int width = Call::example_of(c.term("parameters").items()[7]).size(-1);
  const Int heads = c.integer("num_heads");
  const Dims added = counting(3 - c.rank());
  const bool time_first = added.empty() && !c.flag("batch_first");
  std::array<Wire, 3> parts;
  for (int i = 0; i < 3; ++i) {
    const auto third = [&](const Wire& all) {
      return all.empty() ? all : c.slice(all, 0, c.ints({i * width}), c.ints({(i + 1) * width}));
    };
    const Wire weight = parameters[0].empty() ? parameters[1 + i] : third(parameters[0]);
    const Wire all = projected(c, c.unsqueeze(c.promoted(i), added), weight, third(parameters[4]));
    parts[i] = c.transpose(c.add("Reshape", {all, c.ints({0, 0, heads, width / heads})}),
                           time_first ? Dims{1, 2, 0, 3} : Dims{0, 2, 1, 3});
  }
  Wire scores = scores_of(c, parts[0], parts[1], 4);
  const bool padded = c.has("key_padding_mask");
  const bool only_causal = c.flag("is_causal") && !padded && !c.flag("need_weights");
  const bool has_mask = c.has("attn_mask") && !only_causal;
  if (has_mask) {
    const Wire mask =
        c.rank("attn_mask") == 3 ? c.reshape(c["attn_mask"], c.shape(scores)) : c["attn_mask"];
    scores = masked(c, scores, mask, c.example("attn_mask").dtype(), true);
  } else if (c.flag("is_causal")) {
    scores = causal(c, scores);
  }
  if (padded) {
    const Wire mask = c.unsqueeze(c.unsqueeze(c["key_padding_mask"], added), {1, 2});
    scores = masked(c, scores, mask, c.example("key_padding_mask").dtype(), true);
  }
  const Wire weights = weights_of(c, scores, (has_mask || padded) && !c.flag("need_weights"));
  const Wire mixed = c.transpose(c.add("MatMul", {weights, parts[2]}),
                                 time_first ? Dims{2, 0, 1, 3} : Dims{0, 2, 1, 3});
  const Wire joined = c.squeeze(c.add("Reshape", {mixed, c.ints({0, 0, width})}), added);
  Wires results{projected(c, joined, parameters[7], parameters[8])};
  if (c.flag("need_weights")) {
    const Wire mean = c.add("ReduceMean", {weights, c.ints({1})}, {{"keepdims", Int{0}}});
    results.push_back(c.squeeze(c.flag("average_attn_weights") ? mean : weights, added));
  }
  return results;
}

/// The rows of a weight, with its gates in ONNX's order.
Dims gate_rows(const std::string& mode, Int hidden) {
  Dims rows;
  for (const Int gate : mode == "LSTM"  ? Dims{0, 3, 1, 2}
                        : mode == "GRU" ? Dims{1, 0, 2}
                                        : Dims{0}) {
    for (const Int row : counting((gate + 1) * hidden, gate * hidden)) {
      rows.push_back(row);
    }
  }
  return rows;
}

Out recurrent(C c) {
  const std::string mode = c.text("mode");
  const std::vector<Term>& weights = c.term("weights").items();
  const Int layers = c.integer("num_layers");
  const Int directions = c.flag("bidirectional") ? 2 : 1;
  const Int each = c.flag("bias") ? 4 : 2;
  need(!c.has("batch_sizes") && std::ssize(weights) == each * layers * directions &&
           (c.real("dropout") == 0 || layers == 1),
       "it has a packed sequence, a projection or dropout");
  const Int hidden = Call::example_of(weights[1]).size(1);
  const Wire rows = c.ints(gate_rows(mode, hidden));
  Attributes attributes{{"hidden_size", hidden},
                        {"direction", directions == 2 ? "bidirectional" : "forward"}};
  if (mode == "GRU") {
    attributes.emplace_back("linear_before_reset", Int{1});
  } else if (mode == "RNN_RELU") {
    attributes.emplace_back("activations", std::vector<std::string>(directions, "Relu"));
  }
  const Dims added = c.rank("input") == 2 ? Dims{1} : Dims();
  const Dims order = added.empty() && c.flag("batch_first") ? Dims{1, 0, 2} : Dims{0, 1, 2};
  Wire steps = c.transpose(c.unsqueeze(c.promoted("input"), added), order);
  std::vector<Wires> states(c.results() - 1);
  for (Int layer = 0; layer < layers; ++layer) {
    const auto stacked = [&](Int part) {
      Wires both;
      for (const Int cell : counting((layer + 1) * directions, layer * directions)) {
        const Wire weight = c.wire_of(weights[cell * each + part], c.dtype());
        both.push_back(c.unsqueeze(c.add("Gather", {weight, rows}), {0}));
      }
      return c.join(both);
    };
    Wires inputs{steps, stacked(0), stacked(1),
                 c.flag("bias") ? c.join({stacked(2), stacked(3)}, 1) : "", ""};
    for (const Term& state : c.term("state").items()) {
      inputs.push_back(c.slice(c.unsqueeze(c.wire_of(state, c.dtype()), added), 0,
                               c.ints({layer * directions}), c.ints({(layer + 1) * directions})));
    }
    const Wires outputs = c.model().op_with_results(mode.starts_with("RNN") ? "RNN" : mode, inputs,
                                                    attributes, c.results());
    steps = c.add("Reshape",
                  {c.transpose(outputs[0], {0, 2, 1, 3}), c.ints({0, 0, directions * hidden})});
    for (std::size_t i = 0; i < states.size(); ++i) {
      states[i].push_back(outputs[i + 1]);
    }
  }
  Wires results{c.squeeze(c.transpose(steps, order), added)};
  for (const Wires& state : states) {
    results.push_back(c.squeeze(c.join(state), added));
  }
  return results;
}

Out recurrent_cell(C c) {
  const std::string mode = c.text("mode");
  const Int hidden = c.example("weight_hh").size(1);
  Wires state;
  for (const Term& each : c.term("state").items()) {
    state.push_back(c.wire_of(each, c.dtype()));
  }
  const Wire sizes = c.join({c.shape(c["input"], 0, -1), c.ints({hidden})});
  state.resize(c.results(), c.add("Expand", {c.number(0), sizes}));
  const Wire given = projected(c, c["input"], c["weight_ih"], c["bias_ih"]);
  const Wire kept = projected(c, state[0], c["weight_hh"], c["bias_hh"]);
  const Wire sum = c.add("Add", {given, kept});
  const auto gate = [&](const Wire& all, Int i) {
    return c.slice(all, -1, c.ints({i * hidden}), c.ints({(i + 1) * hidden}));
  };
  const auto gated = [&](Int i, const Wire& value) {
    return c.add("Mul", {c.add("Sigmoid", {gate(sum, i)}), value});
  };
  if (mode == "LSTM") {
    const Wire cell = c.add("Add", {gated(1, state[1]), gated(0, c.add("Tanh", {gate(sum, 2)}))});
    return Wires{gated(3, c.add("Tanh", {cell})), cell};
  }
  if (mode == "GRU") {
    const Wire next = c.add("Tanh", {c.add("Add", {gate(given, 2), gated(0, gate(kept, 2))})});
    return c.add("Add", {next, gated(1, c.add("Sub", {state[0], next}))});
  }
  return c.add(mode == "RNN_RELU" ? "Relu" : "Tanh", {sum});
}

}  // namespace

void add_sequences(Translations& table) {
  table.add({"nn.scaled_dot_product_attention"}, attention);
  table.add({"_multi_head_attention"}, multi_head);
  table.add({"_recurrent"}, recurrent);
  table.add({"_recurrent_cell"}, recurrent_cell);
}

}  // namespace hr::onnx
