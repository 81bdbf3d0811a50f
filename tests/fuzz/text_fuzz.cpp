/// Any bytes, as text of each format, give rows or a DataError; and where a row ends does not
/// depend on how much text follows it.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/text/coco.h"
#include "datapipes/formats/text/csv.h"
#include "datapipes/formats/text/formats.h"
#include "datapipes/formats/text/json_rows.h"
#include "datapipes/formats/text/text_file.h"

namespace {

template <class Body>
void attempt(const Body& body) {
  try {
    body();
  } catch (const hr::DataError& error) {
    if (!hr::is_utf8(error.what())) {
      std::abort();
    }
  }
}

void read_rows(const hr::File& file, const hr::Syntax& syntax) {
  const std::string_view bytes = file.carried.view();
  if (bytes.size() > 1) {
    const hr::Cut early = syntax.cut(bytes.substr(0, bytes.size() / 2), false);
    const hr::Cut whole = syntax.cut(bytes, true);
    if (whole.next == 0 || whole.next > bytes.size() || whole.length > whole.next ||
        (early.next != 0 && (early.next != whole.next || early.length != whole.length))) {
      std::abort();
    }
  }
  hr::RowReader reader(hr::open_text(file, ""), "input", syntax);
  while (const std::optional<hr::Row> row = reader.next()) {
    attempt([&] { syntax.parse(row->text, 0); });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const hr::File file = hr::File::holding(hr::Buffer::copy_of(bytes), "input");
  // The head of a pipe is never read from the pipe itself.
  const hr::Source source{.paths = {"-"}, .head = file.carried};
  for (const hr::Format* format : {&hr::kCocoFormat, &hr::kJsonlFormat, &hr::kCsvFormat}) {
    format->recognises("input", bytes);
  }
  attempt([&] { read_rows(file, *hr::table_syntax(source, ',')); });
  attempt([&] { read_rows(file, *hr::json_syntax(hr::head_of_text(source, 0, size + 1), {})); });
  attempt([&] {
    const hr::CocoFile coco(file);
    coco.categories();
    for (std::uint64_t index = 0; index < coco.size(); ++index) {
      coco.image(index);
      coco.annotations(index);
    }
  });
  return 0;
}
