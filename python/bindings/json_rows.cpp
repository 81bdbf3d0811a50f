/// The plain loop over JSON lines.
#include <simdjson.h>

#include <array>

#include "base/limits.h"
#include "datapipes/formats/text/indexed_rows.h"
#include "datapipes/pipe.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

/// Makes dicts straight from the text of JSON lines, for a plain loop, in which going through a
/// Value would take half the time. It leaves every unusual row to the pipe.
class JsonBlocks {
 public:
  explicit JsonBlocks(const Pipe& pipe) : stage_(pipe.stage()), size_(pipe.size()) {
    if (parser_.allocate(0, limits().nesting + 1) != simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
  }

  /// The next samples, or an iterable that gets one from `pipe`, or None at the end.
  py::object next(const py::object& pipe) {
    if (index_ >= size_) {
      return py::none();
    }
    // Another thread may come in while this one reads, or collects garbage.
    if (std::exchange(busy_, true)) {
      throw std::invalid_argument("this pipe's iterator is already running");
    }
    const auto release = [](bool* busy) { *busy = false; };
    const std::unique_ptr<bool, decltype(release)> guard(&busy_);
    if (row_ == texts_.size()) {
      read_block();
    }
    py::list samples;
    simdjson::dom::element root;
    for (; row_ < texts_.size(); ++row_, ++index_) {
      const std::string_view text = texts_[row_];
      // The rows that follow it are the padding that the parser needs.
      const bool padded =
          row_ + 1 < texts_.size() && texts_[texts_.size() - 1].end() - text.end() >= kPadding;
      key_ = 0;
      if (parser_.parse(text.data(), text.size(), !padded).get(root) != simdjson::SUCCESS ||
          !root.is_object()) {
        break;
      }
      samples.append(object_of(root));
    }
    if (!samples.empty()) {
      return samples;
    }
    row_ = std::min(row_ + 1, texts_.size());
    // Lazily, so that its error does not end the loop for one who catches it.
    return py::module_::import("builtins")
        .attr("map")(pipe.attr("get"), py::make_tuple(index_++), py::make_tuple(0),
                     py::make_tuple("headrace"));
  }

 private:
  static constexpr auto kPadding = static_cast<std::ptrdiff_t>(simdjson::SIMDJSON_PADDING);

  void read_block() {
    StringList texts;
    try {
      texts = without_gil([&] { return row_texts(*stage_, index_); });
    } catch (const DataError&) {
      // The pipe meets it again, at the row that it concerns.
    }
    texts_ = std::move(texts);
    row_ = 0;
  }

  /// The nth key of a row is mostly that of the row before.
  py::object key_of(std::string_view name) {
    auto& [kept, key] = keys_[key_++ % keys_.size()];
    if (!key || kept != name) {
      key = to_text(name);
      kept = name;
    }
    return key;
  }

  py::object object_of(simdjson::dom::element element) {
    using Type = simdjson::dom::element_type;
    switch (element.type()) {
      case Type::OBJECT: {
        const simdjson::dom::object fields = element.get_object().value_unsafe();
        py::dict dict;
        for (const auto [name, field] : fields) {
          const py::object key = key_of(name);
          if (PyDict_SetItem(dict.ptr(), key.ptr(), object_of(field).ptr()) != 0) {
            throw py::error_already_set();
          }
        }
        return dict;
      }
      case Type::ARRAY: {
        const simdjson::dom::array items = element.get_array().value_unsafe();
        py::list list(items.size());
        PyObject** place = PySequence_Fast_ITEMS(list.ptr());
        for (const simdjson::dom::element item : items) {
          *place++ = object_of(item).release().ptr();
        }
        return list;
      }
      case Type::STRING:
        return to_text(element.get_string().value_unsafe());
      case Type::INT64:
        return py::int_(element.get_int64().value_unsafe());
      case Type::UINT64:
        return py::int_(element.get_uint64().value_unsafe());
      case Type::DOUBLE:
        return py::float_(element.get_double().value_unsafe());
      case Type::BOOL:
        return py::bool_(element.get_bool().value_unsafe());
      default:
        return py::none();
    }
  }

  StagePtr stage_;
  std::uint64_t size_;
  std::uint64_t index_ = 0;
  /// The sample at `index_` is this row of these, if they have so many.
  StringList texts_;
  std::size_t row_ = 0;
  simdjson::dom::parser parser_;
  std::array<std::pair<std::string, py::object>, 64> keys_;
  std::size_t key_ = 0;
  bool busy_ = false;
};

/// An iterator over the samples of `pipe`, or None unless it is just plain JSON lines.
py::object json_samples(const py::object& pipe) {
  if (!has_plain_json_rows(*pipe.cast<const Pipe&>().stage())) {
    return py::none();
  }
  const auto blocks = std::make_shared<JsonBlocks>(pipe.cast<const Pipe&>());
  const py::cpp_function next([blocks, pipe] { return blocks->next(pipe); });
  return py::module_::import("itertools")
      .attr("chain")
      .attr("from_iterable")(py::module_::import("builtins").attr("iter")(next, py::none()));
}

}  // namespace

void bind_json_rows(py::module_& module) {
  module.def("json_samples", &json_samples);
}

}  // namespace hr::python
