/// `headrace preview`.
#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/reencode.h"
#include "cli/samples.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/codecs/encode.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/tensor_ops.h"
#include "datapipes/writers/small_files.h"
#include "sampler/permutation.h"

namespace hr::cli {
namespace {

struct Card {
  std::string key;
  std::string label;
  /// A line for each other field, or for what went wrong.
  std::vector<std::string> notes;
  /// Undefined if the sample has no image.
  Tensor picture;
};

Tensor thumbnail(const File& file, std::int64_t size) {
  const Tensor pixels = upright_pixels(file.read(), file.full_name(), size, false);
  const std::int64_t longer = std::max(pixels.size(1), pixels.size(2));
  const auto fitted = [&](std::int64_t edge) {
    return std::max<std::int64_t>(edge * size / longer, 1);
  };
  return image::resized_like_pillow(pixels, {fitted(pixels.size(1)), fitted(pixels.size(2))});
}

void fill_card(Card& card, const Value& sample, std::int64_t size) {
  constexpr std::size_t kLongestNote = 300;
  for (const auto& [field, value] : sample.fields()) {
    const std::optional<File> file = file_of(sample, field, value);
    const bool is_pixels = value.kind() == Value::Kind::tensor && value.as_tensor().dim() == 2 &&
                           value.as_tensor().dtype() == DType::uint8 &&
                           value.as_tensor().numel() > 0;
    if (!card.picture.defined() && file && is_image_field(field, *file)) {
      card.picture = thumbnail(*file, size);
    } else if (!card.picture.defined() && is_pixels) {
      const Tensor& gray = value.as_tensor();
      card.picture = thumbnail(
          File::holding(
              image::encode(gray.reshape({1, gray.size(0), gray.size(1)}), {MediaFormat::png}),
              field),
          size);
    } else if (!is_bookkeeping(field) && field != "cls" && field != "label") {
      const std::optional<std::string> text = scalar_text(value);
      const bool readable = text && text->find('\0') == std::string::npos;
      card.notes.push_back(field + ": " +
                           (readable ? text->substr(0, kLongestNote)
                            : file   ? "bytes"
                                     : value.describe()));
    }
  }
}

std::string escaped(const std::string& text) {
  std::string html;
  for (const char c : printable(text)) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    html += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string base64_of(const Buffer& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string page_of(const std::vector<Card>& cards, const std::string& title, std::int64_t size) {
  std::string page = fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>
:root {{ color-scheme: light dark; font: 13px/1.35 system-ui, sans-serif; }}
h1 {{ font-size: 16px; overflow-wrap: anywhere; }}
main {{ display: grid; grid-template-columns: repeat(auto-fill, {1}px); gap: 14px; }}
figure {{ margin: 0; }}
img {{ width: {2}px; height: {2}px; object-fit: scale-down; background: #8882; }}
p {{ margin: 0; overflow-wrap: anywhere; unicode-bidi: isolate; }}
.label {{ font-weight: 600; }}
.key {{ opacity: 0.7; }}
</style></head><body>
<h1>{0}</h1>
<main>
)",
                                 escaped(title), std::max<std::int64_t>(size, 160), size);
  for (const Card& card : cards) {
    page += "<figure>";
    if (card.picture.defined()) {
      page += fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", escaped(card.key),
                          base64_of(image::encode(card.picture)));
    }
    page += fmt::format(R"(<figcaption><p class="label">{}</p><p class="key">{}</p>)",
                        escaped(card.label), escaped(card.key));
    for (const std::string& note : card.notes) {
      page += "<p>" + escaped(note) + "</p>";
    }
    page += "</figcaption></figure>\n";
  }
  return page + "</main></body></html>\n";
}

Tensor sheet_of(const std::vector<Card>& cards, std::int64_t size) {
  constexpr std::int64_t kGap = 4;
  const auto count = static_cast<std::int64_t>(cards.size());
  const auto columns = static_cast<std::int64_t>(std::ceil(std::sqrt(count)));
  const std::int64_t cell = size + kGap;
  Tensor sheet = Tensor::empty(
      {3, (count + columns - 1) / columns * cell + kGap, columns * cell + kGap}, DType::uint8);
  std::memset(sheet.raw_data(), 0x20, sheet.nbytes());
  for (std::int64_t i = 0; i < count; ++i) {
    const Tensor& picture = cards[static_cast<std::size_t>(i)].picture;
    for (std::int64_t channel = 0; picture.defined() && channel < 3; ++channel) {
      sheet.select(0, channel)
          .narrow(0, kGap + i / columns * cell + (size - picture.size(1)) / 2, picture.size(1))
          .narrow(1, kGap + i % columns * cell + (size - picture.size(2)) / 2, picture.size(2))
          .copy_(picture.select(0, channel % picture.size(0)));
    }
  }
  return sheet;
}

}  // namespace

Report preview(const Input& input, const PreviewArguments& arguments) {
  const std::string extension = extension_of(arguments.output);
  if (extension != "png" && extension != "html" && extension != "htm") {
    throw std::invalid_argument("the output's name must end in .png or .html");
  }
  if (!arguments.overwrite && path_exists(arguments.output)) {
    throw Error(quote(public_name(arguments.output)) + " exists. Replace it with --overwrite.");
  }
  const datasets::Dataset dataset = open_input(input);
  const std::vector<std::string> classes = dataset.classes();
  SweepOptions options{.threads = input.threads, .end = arguments.count};
  if (dataset.has_random_access() && dataset.size() > arguments.count) {
    options.order = [order = Permutation(dataset.size(), Key(arguments.seed))](std::uint64_t at) {
      return order[at];
    };
  }
  std::vector<Card> cards;
  Faults faults;
  sweep(*dataset.stage(), options, [&](const Visit& visit) {
    Card card{visit.name()};
    const std::string fault = fault_of([&] {
      const Value sample = visit.sample();
      card.key = key_of(sample, visit.index());
      card.label = class_of(sample, classes).value_or("");
      fill_card(card, sample, arguments.size);
    });
    return Visited{[&, card, fault] {
      cards.push_back(card);
      if (!fault.empty()) {
        cards.back().notes.push_back("error: " + fault);
        faults.add(card.key, fault);
      }
    }};
  });

  if (extension != "png") {
    write_file(arguments.output, page_of(cards, public_name(input.paths.front()), arguments.size));
  } else if (std::ranges::any_of(cards, [](const Card& card) { return card.picture.defined(); })) {
    write_file(arguments.output,
               image::encode(sheet_of(cards, arguments.size), {MediaFormat::png}).view());
  } else {
    throw Error("these samples have no image for a contact sheet. Write an .html page instead.\n" +
                faults.text());
  }
  List keys;
  for (const Card& card : cards) {
    keys.emplace_back(card.key);
  }
  return {{{"output", public_name(arguments.output)},
           {"keys", std::move(keys)},
           {"bad", faults.count()},
           {"errors", faults.list()}},
          faults.text() + fmt::format("Wrote {} to {}.\n", counted(cards.size(), "sample"),
                                      quote(public_name(arguments.output)))};
}

}  // namespace hr::cli
