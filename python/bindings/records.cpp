/// pyarrow as the provider of Parquet and Arrow. headrace/_arrow.py is the other half.
#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>

#include "datapipes/formats/records/arrow_provider.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

/// Runs `body` with the module, and throws what Arrow refuses as a provider does.
template <class Body>
auto with_arrow(const Body& body) {
  return with_python([&] {
    const py::module_ arrow = py::module_::import("headrace._arrow");
    try {
      return body(arrow);
    } catch (const py::error_already_set& error) {
      if (error.matches(arrow.attr("REFUSALS"))) {
        throw std::runtime_error(py::str(error.value()).cast<std::string>());
      }
      throw;
    }
  });
}

/// Its buffers may hold Python's objects, and Arrow's own way to the GIL is not safe at exit.
struct PythonBatch final : ArrowBatch {
  PythonBatch(const py::module_& arrow, const py::handle& batch) {
    bytes = arrow
                .attr("export")(batch, reinterpret_cast<std::uintptr_t>(&schema),
                                reinterpret_cast<std::uintptr_t>(&array))
                .cast<std::uint64_t>();
  }

  ~PythonBatch() override {
    if (Py_IsInitialized() != 0) {
      const Gil gil;
      release();
    }
    array.release = nullptr;
    schema.release = nullptr;
  }
};

py::list names_of(const ArrowColumns& columns) {
  py::list names;
  for (const std::string& name : columns) {
    names.append(to_text(name));
  }
  return names;
}

py::cpp_function reader_of(const ParquetInput& input) {
  return py::cpp_function([&input](std::uint64_t offset, std::size_t size) {
    py::bytes bytes(nullptr, size);
    auto* data = reinterpret_cast<std::uint8_t*>(PyBytes_AS_STRING(bytes.ptr()));
    // Not NoGil, whose scope would hide the loader's from `check_cancelled`.
    PyThreadState* state = PyEval_SaveThread();
    const bool filled = input.read(offset, {data, size});
    restore_thread(state);
    if (!filled) {
      py::set_error(PyExc_OSError, "the file cannot be read");
      throw py::error_already_set();
    }
    return bytes;
  });
}

/// pyarrow's accessors of a damaged footer let C++ exceptions escape, which would corrupt the
/// interpreter if they passed through Python code. So they are called from here.
class PythonFooter final : public ParquetFooter {
 public:
  explicit PythonFooter(const py::object& footer) : footer_(footer) {
    const py::object metadata = footer.attr("metadata");
    rows_.resize(metadata.attr("num_row_groups").cast<std::size_t>());
    for (std::size_t group = 0; group < rows_.size(); ++group) {
      rows_[group] = metadata.attr("row_group")(group).attr("num_rows").cast<std::int64_t>();
    }
  }

  std::vector<std::int64_t> rows() const override { return rows_; }

  std::unique_ptr<ArrowBatch> schema() const override {
    return with_arrow([&](const py::module_& arrow) {
      return std::make_unique<PythonBatch>(arrow, footer_.get().attr("schema"));
    });
  }

  std::vector<ParquetChunk> chunks(int group, const ArrowColumns& columns) const override {
    return with_arrow([&](const py::module_& /*arrow*/) {
      const py::object all = footer_.get().attr("metadata").attr("row_group")(group);
      const py::object schema = footer_.get().attr("metadata").attr("schema");
      const py::object leaves = footer_.get().attr("leaves")(names_of(columns));
      std::vector<ParquetChunk> found;
      for (const py::handle leaf : leaves) {
        const py::object chunk = all.attr("column")(leaf);
        const py::object column = schema.attr("column")(leaf);
        const auto logical = column.attr("logical_type").attr("type").cast<std::string>();
        found.push_back({leaf.cast<int>(), column.attr("physical_type").cast<std::string>(),
                         chunk.attr("encodings").cast<std::vector<std::string>>(),
                         column.attr("length").cast<std::int64_t>(),
                         logical == "NONE" || logical == "STRING",
                         chunk.attr("num_values").cast<std::int64_t>(),
                         chunk.attr("total_uncompressed_size").cast<std::int64_t>()});
      }
      return found;
    });
  }

  std::vector<std::unique_ptr<ArrowBatch>> read(const ParquetInput& input, int group,
                                                const ParquetPlan& plan) const override {
    return with_arrow([&](const py::module_& arrow) {
      const py::object decoded =
          footer_.get().attr("read")(reader_of(input), input.size, group, plan.leaves,
                                     plan.dictionaries, plan.batch_rows, plan.most_bytes);
      std::vector<std::unique_ptr<ArrowBatch>> batches;
      for (const py::handle batch : decoded) {
        batches.push_back(std::make_unique<PythonBatch>(arrow, batch));
      }
      return batches;
    });
  }

 private:
  Ref footer_;
  std::vector<std::int64_t> rows_;
};

class PythonProvider final : public ArrowProvider {
 public:
  std::unique_ptr<ParquetFooter> open_parquet(const ParquetInput& input) const override {
    return with_arrow([&](const py::module_& arrow) {
      return std::make_unique<PythonFooter>(arrow.attr("Footer")(reader_of(input), input.size));
    });
  }

  std::unique_ptr<ArrowBatch> read_ipc(const std::vector<std::span<const std::uint8_t>>& messages,
                                       const ArrowColumns& columns) const override {
    return with_arrow([&](const py::module_& arrow) {
      py::list views;
      for (const std::span<const std::uint8_t> message : messages) {
        views.append(py::memoryview::from_memory(message.data(), std::ssize(message)));
      }
      return std::make_unique<PythonBatch>(arrow, arrow.attr("read_ipc")(views, names_of(columns)));
    });
  }
};

}  // namespace

void bind_records(py::module_& /*module*/) {
  set_host_arrow_provider(*new PythonProvider());
}

}  // namespace hr::python
