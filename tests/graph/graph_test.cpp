/// The graph form, its interpreter and its tracer, through the C++ interface.
#include "tensor_engine/graph/graph.h"

#include <doctest/doctest.h>

#include <limits>
#include <random>
#include <stdexcept>

#include "base/error.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/trace.h"
#include "tensor_engine/nn/nn.h"

namespace hr::graph {
namespace {

using dispatch::find_operator;
using doctest::Contains;

/// cumsum(sin(x), 0)
Graph small_graph() {
  Graph graph;
  Node* sine = graph.add_call(find_operator("sin"), {graph.add_input("x")});
  graph.add_output(graph.add_call(find_operator("cumsum"), {sine, 0}));
  return graph;
}

Term computed(Builtin builtin, const Term& a, const Term& b) {
  return evaluate({.kind = Kind::builtin, .builtin = builtin}, std::vector{a, b});
}

TEST_CASE("a traced module gives eager's results and gradients, and keeps its paths") {
  nn::Sequential model(nn::Linear(3, 4), nn::Sequential(nn::Linear(4, 2)));
  const Graph graph = trace(model, randn({1, 3}));
  const Node& last = *graph.output().arguments()[0].node();
  CHECK(last.calls("nn.linear"));
  CHECK(last.module_path == "1.0");
  CHECK(last.module_type == "Linear");
  CHECK(last.argument("weight").node()->target == "1.0.weight");

  const Tensor x = randn({5, 3});
  const Tensor found = Interpreter(graph).run({x}).tensor();
  CHECK(identical(found, model(x)));
  sum(found).backward();
  CHECK(identical(model.parameters().back().grad(), full({2}, 5.0)));
}

TEST_CASE("a traced function takes and gives nested values") {
  const auto program = [](std::span<const Term> inputs) {
    const Tensor y = inputs[0].at("pair").at(0).tensor().clone();
    y.index_put_({Slice(1, 9)}, inputs[0].at("pair").at(1).tensor());
    return Term::tuple({y, "done"});
  };
  const auto input = [](std::int64_t size, double value) {
    return Term::dict({{"pair", Term::list({zeros({size}), full({1}, value)})}});
  };
  const Graph graph = trace(program, std::vector{input(2, 1)});
  CHECK(to_string(graph.inputs()[0]->signature) == "Dict[str, List[Tensor]]");
  const Term found = Interpreter(graph).run({}, {{"input0", input(12, 2)}});
  CHECK(sum(found.at(0).tensor()).item() == Scalar(16));
  CHECK(found.at(-1) == Term("done"));
}

TEST_CASE("a value is freed after its last use") {
  std::weak_ptr<Storage> sine;
  bool freed = false;
  Interpreter(small_graph()).run({ones({4})}, {}, [&](const Node& node, const Term& value) {
    sine = node.calls("sin") ? value.tensor().storage() : sine;
    freed = sine.expired();
    CHECK((freed == (node.kind != Kind::call)));
  });
  CHECK(freed);
}

TEST_CASE("a copy of a graph is edited alone") {
  const Graph graph = small_graph();
  Graph copy = graph;
  Node& sine = *copy.nodes()[1];
  copy.insert_before(&sine);
  sine.replace_uses(copy.add_call(find_operator("cos"), sine.arguments()));
  CHECK(copy.erase_dead_nodes());
  CHECK(Interpreter(copy).run({zeros({1})}).tensor().item() == Scalar(1));
  CHECK(Interpreter(graph).run({zeros({1})}).tensor().item() == Scalar(0));
  CHECK_THROWS_AS(copy.add_output(graph.first()), std::invalid_argument);
}

TEST_CASE("arithmetic is Python's, and does not overflow") {
  constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
  CHECK(computed(Builtin::floordiv, -7, 2) == Term(-4));
  CHECK(computed(Builtin::mod, -7, 2) == Term(1));
  CHECK(computed(Builtin::mod, 7.5, -2) == Term(-0.5));
  CHECK(computed(Builtin::floordiv, 1, 0.1) == Term(9.0));
  CHECK(computed(Builtin::truediv, 1, 2) == Term(0.5));
  CHECK(computed(Builtin::pow, -2, 63) == Term(kLeast));
  CHECK(computed(Builtin::pow, 2, -1) == Term(0.5));
  CHECK(computed(Builtin::mod, kLeast, -1) == Term(0));
  CHECK_THROWS_AS(computed(Builtin::floordiv, kLeast, -1), Error);
  CHECK_THROWS_AS(computed(Builtin::pow, 2, 63), Error);
  CHECK_THROWS_AS(computed(Builtin::mod, 1, 0), Error);
}

TEST_CASE("signatures print as they parse, and bad ones are refused") {
  for (const char* text :
       {"Tensor", "Tuple[()]", "Dict[int, Tuple[Optional[float], List[Any], None]]"}) {
    CHECK(to_string(Signature::parse(text)) == text);
  }
  CHECK(to_string(Signature::of(Term::list({Term(), ones({1})}))) == "List[Optional[Tensor]]");
  std::string deep;
  for (int i = 0; i < 100'000; ++i) {
    deep += "List[";
  }
  for (const char* text : {"", "Tensors", "List", "List[]", "List[int, int]", "Dict[Tensor, int]",
                           "Dict[str]", "Tuple[int,]", "int]", deep.c_str()}) {
    CHECK_THROWS_AS(Signature::parse(text), std::invalid_argument);
  }
}

TEST_CASE("an ill-formed graph is refused, with the node and the cause") {
  const auto refused = [](const char* message, const std::function<void(Node&)>& damage) {
    const Graph graph = small_graph();
    damage(*graph.nodes()[2]);
    CHECK_THROWS_WITH_AS(graph.check(), Contains(message), Error);
  };
  refused("%cumsum cannot run: it has no operator", [](Node& n) { n.op = nullptr; });
  refused("argument 'dim': expected an int, found None",
          [](Node& n) { n.set_argument("dim", {}); });
  refused("argument 'self': expected a tensor", [](Node& n) { n.set_argument("self", 1); });
  refused("needs a node of its own", [](Node& n) { n.set_argument("self", ones({1})); });
  refused("unknown dtype", [](Node& n) { n.set_argument("dtype", static_cast<DType>(99)); });
  refused("takes 3 arguments, not 0", [](Node& n) { n.set_arguments({}); });
  refused("uses %cumsum before", [](Node& n) { n.set_argument("self", &n); });
  refused("must have a tensor", [](Node& n) { n.kind = Kind::buffer; });
  refused("does not end with an output", [](Node& n) { n.graph().erase(*n.next()); });
  refused("the result must be int", [](Node& n) { n.next()->signature = Signature::parse("int"); });
  refused("type is malformed", [](Node& n) { n.signature.kind = Signature::Kind::dict; });
}

TEST_CASE("a random graph is refused, or runs, or throws") {
  std::mt19937 random(1);
  const std::array names{"sin", "add", "cat", "view", "unbind", "fill", "arange", "nn.layer_norm"};
  int ran = 0;
  for (int round = 0; round < 4000; ++round) {
    Graph graph = small_graph();
    graph.insert_before(graph.last());
    const auto term = [&]() -> Term {
      const std::vector<Term> choices{
          {}, 0, 1, -1, 0.5, true, "a", Term::list({}), TensorOptions()};
      return random() % 2 == 0 ? choices[random() % choices.size()]
                               : Term(graph.nodes()[random() % (graph.size() - 1)]);
    };
    const Step step{.kind = static_cast<Kind>(random() % 2 == 0 ? random() % 12 : 4),
                    .op = &find_operator(names[random() % names.size()]),
                    .in_place = random() % 4 == 0,
                    .builtin = static_cast<Builtin>(random() % (kBuiltinCount + 1))};
    std::vector<Term> arguments(step.kind == Kind::call ? step.op->parameters.size() : 2);
    for (Term& argument : arguments) {
      argument = random() % 5 == 0 ? Term::list({term(), term()}) : term();
    }
    graph.output().set_arguments({graph.add(step, arguments)});
    try {
      Interpreter(graph).run({ones({2})});
      ++ran;
    } catch (const std::exception& error) {
      CHECK(error.what()[0] != '\0');
    }
  }
  CHECK(ran > 100);
}

}  // namespace
}  // namespace hr::graph
