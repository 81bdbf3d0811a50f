/// Folder listings and image folders. Paths arrive as bytes.
#include <pybind11/stl.h>

#include "datapipes/formats/folders/image_folder.h"
#include "datapipes/pipe.h"
#include "datapipes/stages/files.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

using Paths = std::vector<std::string>;
using Files = std::shared_ptr<LabelledFiles>;

/// An archive's `encoding` and `allow_missing_end`.
using Reading = std::pair<std::string, bool>;

ArchiveOptions options_of(const Reading& reading) {
  return {.encoding = reading.first, .allow_missing_end = reading.second};
}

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
Files files_from_python(const py::iterable& samples, const LabelledFiles* origin) {
  StringList paths;
  std::vector<std::int64_t> labels;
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
    paths.push_back(to_path(path));
    labels.push_back(label.as_int());
  }
  return std::make_shared<LabelledFiles>(LabelledFiles::at(paths, std::move(labels), origin));
}

Files load_files(const py::bytes& state) {
  const Buffer bytes = Buffer::copy_of(static_cast<std::string_view>(state));
  return scanning([&] { return std::make_shared<LabelledFiles>(LabelledFiles::load(bytes)); });
}

py::list labels_of(const LabelledFiles& files) {
  py::list labels(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    labels[i] = files.label(i);
  }
  return labels;
}

py::tuple sample_at(const LabelledFiles& files, std::int64_t index) {
  const auto count = static_cast<std::int64_t>(files.size());
  if (index < -count || index >= count) {
    throw std::out_of_range("index " + std::to_string(index) + " is out of range for " +
                            std::to_string(count) + " samples");
  }
  const auto at = static_cast<std::size_t>(index < 0 ? index + count : index);
  return py::make_tuple(to_text(files.path(at)), files.label(at));
}

Files find_samples_in(const std::string& root, const ClassMap& classes,
                      const py::object& is_valid_file, bool allow_empty, const Reading& reading) {
  std::function<bool(const std::string&)> is_valid;
  if (!is_valid_file.is_none()) {
    is_valid = [&](const std::string& path) {
      return with_python(
          [&] { return static_cast<bool>(py::bool_(is_valid_file(to_text(path)))); });
    };
  }
  return scanning([&] {
    return std::make_shared<LabelledFiles>(
        find_samples(root, classes, is_valid, allow_empty, options_of(reading)));
  });
}

void bind_image_folder(py::module_& module) {
  py::class_<LabelledFiles, Files>(module, "LabelledFiles")
      .def("__len__", &LabelledFiles::size)
      .def("__getitem__", &sample_at)
      .def("labels", &labels_of)
      .def("pipe",
           [](const Files& self, bool load, const std::string& root, const ImageOptions& image) {
             return Pipe(labelled_files_stage(self, load ? SampleForm::image : SampleForm::path,
                                              describe_image_folder(root, image), image));
           })
      .def(py::pickle([](const LabelledFiles& self) { return py::bytes(self.save()); },
                      &load_files));
  module.attr("image_folder_extensions") = kImageFolderExtensions;
  module.def("labelled_files", &files_from_python);
  module.def("find_classes", [](const std::string& root, const Reading& reading) {
    return classes_to_python(scanning([&] { return find_classes(root, options_of(reading)); }));
  });
  module.def("classes_present",
             [](const std::string& root, const ClassMap& classes, const Reading& reading) {
               return classes_to_python(
                   scanning([&] { return classes_present(root, classes, options_of(reading)); }));
             });
  module.def("find_samples", &find_samples_in);
  module.def("load_image", [](const std::string& path, const ImageOptions& options) {
    return to_python(scanning([&] { return materialized(load_image(path, options)); }));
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
}

}  // namespace hr::python
