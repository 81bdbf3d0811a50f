#include "python/bindings/python_source.h"

#include <utility>

#include "base/text.h"
#include "datapipes/stages/state.h"
#include "python/bindings/convert.h"

namespace hr::python {
namespace {

std::string describe_source(const char* wrapper, py::handle source) {
  return std::string(wrapper) + "(<" + Py_TYPE(source.ptr())->tp_name + ">)";
}

class Sequence final : public MapPipe {
 public:
  explicit Sequence(py::handle sequence)
      : sequence_(sequence),
        size_(py::len(sequence)),
        description_(describe_source("SequenceWrapper", sequence)) {}

  std::string describe() const override { return description_; }
  std::string identity() const override {
    return description_ + " of " + with_commas(size_) + " items";
  }
  bool foreign() const override { return true; }
  std::uint64_t size() const override { return size_; }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    return with_python([&] { return from_python(py::object(sequence_.get()[py::int_(index)])); });
  }

 private:
  Ref sequence_;
  std::uint64_t size_;
  std::string description_;
};

/// Its state is None before it starts, and else the record of a `_stateful.Pass`.
class IterableCursor final : public Cursor {
 public:
  IterableCursor(const Stage& stage, py::handle iterable) : stage_(stage), iterable_(iterable) {}

  std::optional<Ticket> next() override {
    if (ended_) {
      return std::nullopt;
    }
    return with_python([&]() -> std::optional<Ticket> {
      if (!pass_) {
        start(py::none());
      }
      py::object item = next_of(iterator_.get());
      // Before its first item, an object may still report where its last pass ended.
      if (std::exchange(restored_at_start_, false) && !item) {
        start(py::none());
        item = next_of(iterator_.get());
      }
      ended_ = !item;
      given_ += ended_ ? 0 : 1;
      return ended_ ? std::nullopt : std::optional(Ticket(from_python(item)));
    });
  }

  Value save() const override {
    return with_python([&]() -> Value {
      if (!pass_ && helper("_stateful", "is_stateful")(iterable_).cast<bool>()) {
        start(py::none());
      }
      return pass_ ? from_python(pass_.get().attr("save")(given_, ended_)) : Value();
    });
  }

  void restore(const Value& state) override {
    if (state.is_none()) {
      return;
    }
    check_state(state.kind() == Value::Kind::dict, stage_);
    const auto field = [&](const char* name) -> const Value& {
      check_state(state.find(name) != nullptr, stage_);
      return state[name];
    };
    const std::uint64_t count = state_count(field("count"), stage_);
    state_count(field("since"), stage_, count);
    check_state(field("ended").kind() == Value::Kind::boolean &&
                    (field("state").is_none() || field("state").kind() == Value::Kind::dict),
                stage_);
    ended_ = state["ended"].as_bool();
    restored_at_start_ = count == 0;
    with_python([&] {
      start(to_python(state));
      if (count > 0 && !ended_ && !pass_.get().attr("has_state").cast<bool>()) {
        helper("datapipes._sources", "warn_of_replay")(iterable_, count);
      }
      return true;
    });
  }

 private:
  void start(py::handle record) const {
    const py::object pass = helper("_stateful", "Pass")(iterable_, record);
    iterator_ = Ref(py::object(pass.attr("iterator")));
    pass_ = Ref(pass);
  }

  const Stage& stage_;
  py::handle iterable_;
  mutable Ref pass_;
  mutable Ref iterator_;
  std::int64_t given_ = 0;
  bool ended_ = false;
  bool restored_at_start_ = false;
};

class Iterable final : public IterPipe {
 public:
  Iterable(py::handle iterable, std::optional<std::uint64_t> length)
      : iterable_(iterable),
        length_(length),
        description_(describe_source("IterableWrapper", iterable)) {}

  std::string describe() const override { return description_; }
  std::string identity() const override {
    return description_ + (length_ ? " of " + with_commas(*length_) + " items" : "");
  }
  bool foreign() const override { return true; }
  std::optional<std::uint64_t> length() const override { return length_; }

  std::unique_ptr<Cursor> open(const Run& /*run*/) const override {
    return std::make_unique<IterableCursor>(*this, iterable_.get());
  }

 private:
  Ref iterable_;
  std::optional<std::uint64_t> length_;
  std::string description_;
};

}  // namespace

StagePtr sequence_stage(py::handle sequence) {
  return std::make_shared<Sequence>(sequence);
}

StagePtr iterable_stage(py::handle iterable, std::optional<std::uint64_t> length) {
  return std::make_shared<Iterable>(iterable, length);
}

}  // namespace hr::python
