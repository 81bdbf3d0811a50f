/// Any file is refused by name, or gives a value that can be saved and comes back the same.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/saving/saving.h"

namespace {

std::string bytes_of(const hr::Value& value) {
  std::string file;
  hr::save(value, [&](std::span<const std::uint8_t> bytes) {
    file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  return file;
}

std::string framed(const std::string& header, const std::string& elements) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + elements;
}

/// Chance alone seldom gets past the length and the header, so a part of them may be given.
std::string file_of(std::uint8_t how, const std::string& text) {
  const std::string tensors = R"("a":{"dtype":"F64","shape":[1,2],"data_offsets":[0,16]},)"
                              R"("b":{"dtype":"I64","shape":[1,1],"data_offsets":[16,24]})";
  const std::string elements(24, '\0');
  const auto with_structure = [&](const std::string& structure) {
    return framed(R"({"__metadata__":{"headrace.version":"1","headrace.structure":)" +
                      hr::safetensors::json_string(structure) + "}," + tensors + "}",
                  elements);
  };
  switch (how % 6) {
    case 0:
      return text;
    case 1:
      return framed(text, elements);
    case 2:
      return framed(R"({"a":{"dtype":"U8","data_offsets":[0,24],"shape":)" + text + "}}", elements);
    case 3:
      return with_structure(text);
    case 4:
      return with_structure(R"([{"complex128":["a"]},{"tensor":["b"]},)" + text + "]");
    default:
      return with_structure(R"({"sparse_coo":[{"tensor":["b"]},{"tensor":["a"]},)" + text +
                            ",true]}");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) {
    return 0;
  }
  hr::Value value;
  try {
    value = hr::load_from_bytes(
        file_of(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1}), "forged");
  } catch (const hr::DataError& error) {
    if (!hr::is_utf8(error.what()) || !std::string_view(error.what()).starts_with("'forged' ")) {
      std::abort();
    }
    return 0;
  }
  const std::string saved = bytes_of(value);
  if (bytes_of(hr::load_from_bytes(saved, "saved")) != saved) {
    std::abort();
  }
  return 0;
}
