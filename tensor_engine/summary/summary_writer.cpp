#include "tensor_engine/summary/summary_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <stdexcept>

#include "base/text.h"
#include "base/url.h"
#include "tensor_engine/summary/event_file.h"
#include "tensor_engine/summary/values.h"

namespace hr::summary {
namespace {

using Path = std::filesystem::path;

Path dated_folder(const std::string& comment) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  std::array<char, 64> date{};
  std::strftime(date.data(), date.size(), "%b%d_%H-%M-%S", &local);
  return fmt::format("{}_{}{}", date.data(), host_name(), comment);
}

/// The folder of `run`, which lies inside `root` whatever the text is.
Path folder_of(Path root, std::string_view run) {
  if (run == ".") {
    return root;
  }
  for (std::size_t begin = 0; begin <= run.size();) {
    std::string part(run.substr(begin, run.find('/', begin) - begin));
    begin += part.size() + 1;
    std::ranges::replace(part, '\0', '_');
    root /= part.empty() || part == "." || part == ".." ? "_" + part : part;
  }
  return root;
}

}  // namespace

SummaryWriter::SummaryWriter(Path log_dir, const WriterOptions& options)
    : log_dir_(log_dir.empty() ? folder_of("runs", dated_folder(options.comment).native())
                               : std::move(log_dir)),
      root_(std::filesystem::absolute(log_dir_)),
      suffix_(options.filename_suffix) {
  const std::string& given = log_dir_.native();
  if (!scheme_of(given).empty() || given.find('\0') != std::string::npos) {
    throw std::invalid_argument("log_dir must be a local folder, not " + quote(public_name(given)));
  }
  if (suffix_.find('/') != std::string::npos || suffix_.find('\0') != std::string::npos) {
    throw std::invalid_argument("filename_suffix cannot end a file's name: " + quote(suffix_));
  }
  EventFile& file = file_in(root_);
  if (options.purge_step) {
    file.restart_at(*options.purge_step);
  }
}

SummaryWriter::~SummaryWriter() = default;

void SummaryWriter::add_scalar(std::string_view tag, double value, const When& when,
                               ScalarStyle style) {
  add(scalar_value(tag, value, style), when);
}

void SummaryWriter::add_scalars(std::string_view main_tag, const NamedScalars& values,
                                const When& when) {
  std::string prefix = std::string(valid_text("a tag", main_tag)) + '_';
  std::ranges::replace(prefix, '/', '_');
  const When together{when.step, when.walltime.value_or(seconds_since_1970())};
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, value] : values) {
    file_in(folder_of(root_, prefix + name))
        .add(scalar_value(main_tag, value, ScalarStyle::simple), together);
  }
}

void SummaryWriter::add_image(std::string_view tag, const Tensor& image, const When& when,
                              std::string_view dataformats) {
  add(image_value(tag, image, dataformats), when);
}

void SummaryWriter::add_images(std::string_view tag, const Tensor& images, const When& when,
                               std::string_view dataformats) {
  add_image(tag, images, when, dataformats);
}

void SummaryWriter::add_histogram(std::string_view tag, const Tensor& values, const When& when,
                                  const HistogramOptions& options) {
  add_histogram_raw(tag, histogram_of(values, options), when);
}

void SummaryWriter::add_histogram_raw(std::string_view tag, const Histogram& histogram,
                                      const When& when) {
  add(histogram_value(tag, histogram), when);
}

void SummaryWriter::add_text(std::string_view tag, std::string_view text, const When& when) {
  add(text_value(tag, text), when);
}

void SummaryWriter::add_hparams(const Hyperparameters& hparams, const NamedScalars& metrics,
                                const Domains& domains, std::string_view run_name,
                                std::int64_t step) {
  const std::vector<Proto> values = session_values(hparams, metrics, domains);
  const Path folder =
      folder_of(root_, run_name.empty() ? fmt::format("{:.7f}", seconds_since_1970())
                                        : std::string(run_name));
  const std::scoped_lock lock(mutex_);
  // TensorBoard stops watching a file when its folder gets a newer one.
  const bool in_use = files_.contains(folder);
  EventFile& file = file_in(folder);
  for (const Proto& value : values) {
    file.add(value, {step});
  }
  if (!in_use) {
    files_.erase(folder);
  }
}

void SummaryWriter::flush() {
  const std::scoped_lock lock(mutex_);
  for (auto& [folder, file] : files_) {
    file->sync();
  }
}

void SummaryWriter::close() {
  const std::scoped_lock lock(mutex_);
  files_.clear();
}

void SummaryWriter::add(const Proto& value, const When& when) {
  const std::scoped_lock lock(mutex_);
  file_in(root_).add(value, when);
}

EventFile& SummaryWriter::file_in(const Path& folder) {
  auto found = files_.find(folder);
  if (found == files_.end()) {
    found = files_.emplace(folder, std::make_unique<EventFile>(folder, suffix_)).first;
  }
  return *found->second;
}

}  // namespace hr::summary
