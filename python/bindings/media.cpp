/// `decode()`, and the image and audio decoders as functions.
#include <pybind11/stl.h>

#include "base/error.h"
#include "datapipes/codecs/audio.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/decoding/decode.h"
#include "datapipes/decoding/io.h"
#include "datapipes/pipe.h"
#include "datapipes/storage/file.h"
#include "datapipes/transforms/image.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

using Names = std::vector<std::string>;

ImageOptions image_options(int mode, bool apply_exif_orientation, bool allow_truncated, bool fast) {
  if (mode < 0 || mode > static_cast<int>(ImageMode::palette)) {
    throw std::invalid_argument("there is no image mode " + std::to_string(mode));
  }
  return {static_cast<ImageMode>(mode), apply_exif_orientation, allow_truncated, fast};
}

/// `data` is bytes or a file object called `name`, or None for the file at that path.
File file_of(py::handle data, const std::string& name) {
  const Value value = from_python(data);
  const NoGil released;
  std::optional<File> file = value.is_none() ? File::at(name) : file_in(value, name);
  if (!file) {
    throw TypeError("expected bytes, a uint8 tensor, a path or a binary file, not " +
                    value.describe());
  }
  return std::move(*file);
}

Pipe decode(const Pipe& pipe, const ImageOptions& image,
            const std::map<std::string, ImageOptions>& fields, int sample_rate, bool mono,
            const Names& only, const Names& pickles, const TransformHandle& unpickle) {
  DecodeOptions options{.image = image, .audio = {sample_rate, mono}, .only = only};
  for (const auto& [name, own] : fields) {
    options.field_modes[name] = own.mode;
  }
  return Pipe(decode_stage(pipe.stage(), options, {pickles, unpickle.transform}));
}

}  // namespace

void bind_media(py::module_& module) {
  py::class_<ImageOptions>(module, "ImageOptions")
      .def(py::init(&image_options))
      .def_property_readonly("is_lazy",
                             [](const ImageOptions& self) { return stays_lazy(self.mode); })
      .def("__repr__", [](const ImageOptions& self) { return describe(self); })
      .def("__reduce__", [](const ImageOptions& self) {
        return py::make_tuple(
            py::type::of<ImageOptions>(),
            py::make_tuple(static_cast<int>(self.mode), self.apply_exif_orientation,
                           self.allow_truncated, self.fast));
      });
  module.def("decode", &decode);
  module.def("set_seek_memory", &io::set_seek_memory);
  module.def("seek_memory_used", &io::seek_memory_used);
  module.def("decode_image",
             [](py::handle data, const std::string& name, const ImageOptions& options) {
               const File file = file_of(data, name);
               const NoGil released;
               return image::decode(file.read().span(), file.full_name(), options);
             });
  module.def("decode_audio", [](py::handle data, const std::string& name, int rate, bool mono) {
    const File file = file_of(data, name);
    const NoGil released;
    const audio::Sound sound = audio::decode(file.read().span(), file.full_name(), {rate, mono});
    return std::pair(sound.samples, sound.sample_rate);
  });
}

}  // namespace hr::python
