/// Folder listings, image folders and `datasets.open`. Paths arrive as bytes.
#include <pybind11/stl.h>

#include "base/text.h"
#include "datapipes/datasets/sources.h"
#include "datapipes/stages/files.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

using Paths = std::vector<std::string>;
using Files = std::shared_ptr<LabelledFiles>;

/// Runs `body` without the GIL.
template <class Body>
auto scanning(const Body& body) {
  try {
    const NoGil no_gil;
    return body();
  } catch (const NoSamples& error) {
    py::set_error(PyExc_FileNotFoundError, to_text(error.what()));
    throw py::error_already_set();
  }
}

py::dict classes_to_python(const ClassMap& classes) {
  py::dict dict;
  for (const auto& [name, label] : classes) {
    dict[to_text(name)] = label;
  }
  return dict;
}

py::list paths_to_python(const Paths& paths) {
  py::list list;
  for (const std::string& path : paths) {
    list.append(py::bytes(path));
  }
  return list;
}

/// Null unless every sample is a path and an int.
Files files_from_python(const py::iterable& samples) {
  auto files = std::make_shared<LabelledFiles>();
  for (const py::handle sample : samples) {
    const bool is_pair = PyTuple_Check(sample.ptr()) != 0 || PyList_Check(sample.ptr()) != 0;
    if (!is_pair || PySequence_Fast_GET_SIZE(sample.ptr()) != 2) {
      return nullptr;
    }
    const py::handle path = PySequence_Fast_GET_ITEM(sample.ptr(), 0);
    const Value label = from_python_for_stacking(PySequence_Fast_GET_ITEM(sample.ptr(), 1));
    if (label.kind() != Value::Kind::integer ||
        !(py::isinstance<py::str>(path) || py::hasattr(path, "__fspath__"))) {
      return nullptr;
    }
    files->names.push_back(to_path(path));
    files->labels.push_back(label.as_int());
  }
  return files;
}

py::tuple save_files(const LabelledFiles& files) {
  std::string names;
  for (std::size_t i = 0; i < files.names.size(); ++i) {
    names += files.names[i];
    names += '\0';
  }
  return py::make_tuple(py::bytes(files.root), py::bytes(names), files.labels);
}

Files load_files(const py::tuple& state) {
  auto files = std::make_shared<LabelledFiles>();
  files->root = state[0].cast<std::string>();
  const auto names = state[1].cast<std::string>();
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    files->names.push_back(names.c_str() + at);
  }
  files->labels = state[2].cast<std::vector<std::int64_t>>();
  return files;
}

py::tuple sample_at(const LabelledFiles& files, std::int64_t index) {
  const auto count = static_cast<std::int64_t>(files.labels.size());
  if (index < -count || index >= count) {
    throw std::out_of_range("index " + std::to_string(index) + " is out of range for " +
                            std::to_string(count) + " samples");
  }
  const auto at = static_cast<std::size_t>(index < 0 ? index + count : index);
  return py::make_tuple(to_text(files.path(at)), files.labels[at]);
}

Files find_samples_in(const std::string& root, const ClassMap& classes,
                      const py::object& is_valid_file, bool allow_empty) {
  std::function<bool(const std::string&)> is_valid;
  if (!is_valid_file.is_none()) {
    is_valid = [&](const std::string& path) {
      return with_python(
          [&] { return static_cast<bool>(py::bool_(is_valid_file(to_text(path)))); });
    };
  }
  return scanning([&] {
    return std::make_shared<LabelledFiles>(find_samples(root, classes, is_valid, allow_empty));
  });
}

void bind_image_folder(py::module_& module) {
  py::class_<LabelledFiles, Files>(module, "LabelledFiles")
      .def("__len__", [](const LabelledFiles& self) { return self.labels.size(); })
      .def("__getitem__", &sample_at)
      .def("labels", [](const LabelledFiles& self) { return self.labels; })
      .def("pipe",
           [](const Files& self, bool load, const std::string& name, const std::string& root) {
             return Pipe(labelled_files_stage(self, load ? SampleForm::image : SampleForm::path,
                                              name + "(" + quote(root) + ")"));
           })
      .def(py::pickle(&save_files, &load_files));
  module.attr("image_folder_extensions") = kImageFolderExtensions;
  module.def("labelled_files", &files_from_python);
  module.def("find_classes", [](const std::string& root) {
    return classes_to_python(scanning([&] { return find_classes(root); }));
  });
  module.def("classes_present", [](const std::string& root, const ClassMap& classes) {
    return classes_to_python(scanning([&] { return classes_present(root, classes); }));
  });
  module.def("find_samples", &find_samples_in);
  module.def("load_image", [](const std::string& path) {
    return to_python(scanning([&] { return materialized(load_image(path)); }));
  });
}

}  // namespace

void bind_datasets(py::module_& module) {
  bind_image_folder(module);
  module.def(
      "list_files", [](const Paths& roots, const Paths& masks, bool recursive, bool abspath) {
        const Paths paths = scanning([&] { return list_roots(roots, masks, recursive, abspath); });
        return py::make_tuple(paths_to_python(paths),
                              describe_listing(roots, masks, recursive, abspath));
      });
  module.def("paths_pipe", [](const Paths& paths, std::string description) {
    return Pipe(paths_stage(paths, std::move(description)));
  });
  module.def("find_dataset", [](const Paths& paths, const std::string& split) {
    const FoundDataset found = scanning([&] { return find_dataset(paths, split); });
    return py::make_tuple(
        py::make_tuple(found.description, paths_to_python(found.shards), found.images),
        classes_to_python(found.classes));
  });
  module.def("dataset_pipe",
             [](const std::string& description, const Paths& shards, const Files& images) {
               return scanning([&] { return pipe_of({description, shards, images}); });
             });
}

}  // namespace hr::python
