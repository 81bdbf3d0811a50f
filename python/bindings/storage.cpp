/// Files, streams and remote storage.
#include <pybind11/stl.h>

#include "base/text.h"
#include "datapipes/remote/options.h"
#include "datapipes/remote/waiting.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/file.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"
#include "value/wire.h"

namespace hr::python {
namespace {

File file_of(const ObjectHandle& handle) {
  return file_in(handle.value(), "").value();
}

/// The rest of a Python file object: a range of its file, if it has one, else its bytes.
std::optional<File> adopt_file(const Value& value) {
  return with_python([&]() -> std::optional<File> {
    const py::object found = helper("_streams", "locate")(to_python(value));
    if (found.is_none()) {
      return std::nullopt;
    }
    if (py::isinstance<py::bytes>(found)) {
      return File::holding(from_python(found).as_bytes(), "");
    }
    File file = File::at(to_path(found[py::int_(0)]));
    file.offset = found[py::int_(1)].cast<std::uint64_t>();
    return file;
  });
}

std::optional<std::string> adopt_path(const Value& value) {
  return with_python([&]() -> std::optional<std::string> {
    const py::object path = to_python(value);
    const bool is_path = py::isinstance<py::str>(path) || py::hasattr(path, "__fspath__");
    return is_path ? std::optional(to_path(path)) : std::nullopt;
  });
}

void bind_streams(py::module_& module) {
  set_host_files({adopt_file, adopt_path});
  register_python_form(kStreamWireName, [](const Value& value, Flavor /*flavor*/) {
    const ObjectHandle handle(value);
    return helper("_streams", "Stream")(handle, to_text(file_of(handle).full_name()));
  });
  py::class_<FileReader>(module, "FileReader")
      .def(py::init([](const ObjectHandle& handle) {
        const NoGil no_gil;
        return FileReader(file_of(handle));
      }))
      .def("size", &FileReader::size)
      .def("is_local",
           [](const FileReader& self) {
             return !self.file().path.empty() && !is_url(self.file().path);
           })
      .def("read", [](const FileReader& self, std::uint64_t offset, std::size_t length) {
        length = std::min(length, self.size() - std::min(self.size(), offset));
        check_member_size(self.file(), length);
        py::bytes bytes(nullptr, length);
        {
          auto* data = reinterpret_cast<std::uint8_t*>(PyBytes_AS_STRING(bytes.ptr()));
          const NoGil no_gil;
          self.read_at(offset, {data, length});
        }
        return bytes;
      });
  module.def("dump_stream",
             [](const ObjectHandle& handle) { return py::bytes(to_wire(handle.value())); });
  module.def("load_stream", [](std::string_view wire) { return to_python(from_wire(wire)); });
}

/// Calls a `headrace._filesystems.Adapter`.
class PythonFilesystem final : public storage::Filesystem {
 public:
  explicit PythonFilesystem(py::handle adapter) : adapter_(adapter) {}

  std::optional<FileStatus> status(const std::string& url) const override {
    return guarded(
        [&]() -> std::optional<FileStatus> {
          const py::object found = adapter_.get().attr("status")(to_text(url));
          return found.is_none() ? std::nullopt : std::optional(status_in(found));
        },
        url);
  }

  Buffer read(const std::string& url, std::uint64_t offset, std::uint64_t length) const override {
    return guarded(
        [&] {
          const py::bytes bytes = adapter_.get().attr("read")(to_text(url), offset, length);
          return Buffer::copy_of(std::string_view(bytes));
        },
        url);
  }

  std::vector<storage::Entry> list(const std::string& url, bool recursive) const override {
    return guarded(
        [&] {
          std::vector<storage::Entry> entries;
          for (const py::handle entry : adapter_.get().attr("list")(to_text(url), recursive)) {
            entries.push_back({to_path(entry[py::int_(2)]), status_in(entry)});
          }
          return entries;
        },
        url);
  }

 private:
  static FileStatus status_in(py::handle tuple) {
    return {tuple[py::int_(0)].cast<std::uint64_t>(), to_path(tuple[py::int_(1)])};
  }

  /// A Python exception would hold the filesystem's frames, and `on_error` might skip it.
  template <class Body>
  static std::invoke_result_t<Body> guarded(const Body& body, const std::string& url) {
    return with_python([&] {
      try {
        return body();
      } catch (const py::error_already_set& error) {
        if (error.matches(PyExc_FileNotFoundError)) {
          throw FileError(ENOENT, public_name(url));
        }
        const py::object why = helper("_filesystems", "describe")(error.value(), to_text(url));
        throw NetworkError("cannot read " + quote(public_name(url)) + ": " +
                           printable(to_path(why)));
      }
    });
  }

  Ref adapter_;
};

std::function<storage::Credentials()> credentials_from(py::handle callback) {
  return [held = std::make_shared<Ref>(callback)] {
    return with_python([&] {
      const auto [id, secret, token, expires] =
          held->get()()
              .cast<
                  std::tuple<std::string, std::string, std::string, std::optional<std::int64_t>>>();
      storage::Credentials credentials{id, secret, token};
      if (expires) {
        credentials.expires.emplace(std::chrono::milliseconds(*expires));
      }
      return credentials;
    });
  };
}

void bind_remote(py::module_& module) {
  remote::set_host_unlocker([](const std::function<void()>& wait) {
    std::optional<NoGil> no_gil;
    if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) {
      no_gil.emplace();
    }
    wait();
  });
  module.def("configure_storage", [](const py::dict& given) {
    storage::Options options;
    const auto take = [&given]<class T>(const char* name, T& option) {
      if (given.contains(name)) {
        option = given[name].cast<T>();
      }
    };
    take("endpoint", options.endpoint);
    take("region", options.region);
    take("profile", options.profile);
    take("anonymous", options.anonymous);
    take("ca_file", options.ca_file);
    take("retries", options.retries);
    take("backoff", options.backoff);
    take("stall_timeout", options.stall_timeout);
    take("connections", options.connections);
    take("read_ahead", options.read_ahead);
    take("cache_dir", options.cache_dir);
    take("cache_size", options.cache_size);
    if (given.contains("credentials")) {
      options.credentials = credentials_from(given["credentials"]);
    }
    storage::configure(std::move(options));
  });
  module.def("register_filesystem", [](const std::string& scheme, py::handle adapter) {
    storage::register_filesystem(
        scheme, adapter.is_none() ? nullptr : std::make_shared<PythonFilesystem>(adapter));
  });
}

}  // namespace

void bind_storage(py::module_& module) {
  bind_streams(module);
  bind_remote(module);
}

}  // namespace hr::python
