/// `datasets.open` and COCO files. Paths arrive as bytes.
#include <pybind11/stl.h>

#include "datapipes/datasets/sources.h"
#include "datapipes/formats/text/coco.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

using Texts = std::vector<std::string>;

OpenOptions options_of(const py::dict& given) {
  return {.format = given["format"].cast<std::string>(),
          .split = given["split"].cast<std::string>(),
          .columns = given["columns"].cast<Texts>(),
          .encoding = given["encoding"].cast<std::string>(),
          .allow_missing_end = given["allow_missing_end"].cast<bool>(),
          .last_dot = given["last_dot"].cast<bool>(),
          .delimiter = given["delimiter"].cast<std::string>(),
          .header = given["header"].cast<std::optional<bool>>(),
          .types = given["types"].cast<std::map<std::string, std::string>>(),
          .root = given["root"].cast<std::string>(),
          .dtype = given["dtype"].cast<std::string>(),
          .sequence_length = given["sequence_length"].cast<std::int64_t>(),
          .stride = given["stride"].cast<std::int64_t>()};
}

/// In the order of their labels.
py::dict classes_to_python(const std::map<std::string, std::int64_t>& classes) {
  std::multimap<std::int64_t, std::string_view> by_label;
  for (const auto& [name, label] : classes) {
    by_label.emplace(label, name);
  }
  py::dict dict;
  for (const auto& [label, name] : by_label) {
    dict[to_text(name)] = label;
  }
  return dict;
}

void bind_found(py::module_& module) {
  py::class_<FoundDataset>(module, "FoundDataset")
      .def(py::init([](const Texts& paths, const py::dict& given) {
        const OpenOptions options = options_of(given);
        return without_gil([&] { return find_dataset(paths, options); });
      }))
      .def("format", [](const FoundDataset& self) { return self.layout.format; })
      .def("build",
           [](const FoundDataset& self, const py::dict& given) {
             const OpenOptions options = options_of(given);
             const datasets::Dataset built = without_gil([&] { return dataset_of(self, options); });
             return py::make_tuple(Pipe(built.stage()), classes_to_python(built.class_to_idx()));
           })
      .def(py::pickle(
          [](const FoundDataset& self) {
            return py::make_tuple(py::bytes(self.to_bytes()), self.images);
          },
          [](const py::tuple& state) {
            return FoundDataset::from_bytes(state[0].cast<std::string>(),
                                            state[1].cast<std::shared_ptr<LabelledFiles>>());
          }));
}

std::uint64_t checked(const CocoFile& file, std::uint64_t index) {
  if (index >= file.size()) {
    throw std::out_of_range("there is no image " + std::to_string(index));
  }
  return index;
}

void bind_coco(py::module_& module) {
  using Coco = std::shared_ptr<CocoFile>;
  py::class_<CocoFile, Coco>(module, "CocoFile")
      .def(py::init([](const std::string& path) {
        return without_gil([&] { return std::make_shared<CocoFile>(File::at(path)); });
      }))
      .def("__len__", &CocoFile::size)
      .def("ids", [](const CocoFile& self) { return to_python(self.ids()); })
      .def("image", [](const CocoFile& self,
                       std::uint64_t index) { return to_python(self.image(checked(self, index))); })
      .def("annotations",
           [](const CocoFile& self, std::uint64_t index) {
             return to_python(self.annotations(checked(self, index)));
           })
      .def("categories", [](const CocoFile& self) { return classes_to_python(self.categories()); })
      .def("pipe", [](const Coco& self, const std::string& root) {
        return Pipe(coco_pairs_stage(self, root));
      });
}

}  // namespace

void bind_open(py::module_& module) {
  bind_found(module);
  bind_coco(module);
}

}  // namespace hr::python
