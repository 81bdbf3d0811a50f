/// Writes what TensorBoard shows, with the methods of `torch.utils.tensorboard.SummaryWriter`.
///
///   summary::SummaryWriter writer("runs/first");
///   writer.add_scalar("loss", loss.item().to_double(), {step});
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "tensor_engine/summary/histogram.h"
#include "tensor_engine/summary/hyperparameters.h"
#include "tensor_engine/summary/options.h"

namespace hr::summary {

class EventFile;

struct WriterOptions {
  /// Ends the name of the folder, if none is given.
  std::string comment;

  /// For a run that resumes: TensorBoard forgets what the folder holds from this step on.
  std::optional<std::int64_t> purge_step;
  std::string filename_suffix;
};

/// Threads may share it. An event is in its file when the call returns. A call throws
/// std::invalid_argument before it writes anything, or FileError.
///
/// Some events go to a run of their own, which is a folder named after the user's text. A slash in
/// that nests folders, and no text leads out of `log_dir`.
class SummaryWriter {
 public:
  /// An empty `log_dir` is runs/DATE_TIME_HOST.
  explicit SummaryWriter(std::filesystem::path log_dir = {}, const WriterOptions& options = {});
  ~SummaryWriter();

  const std::filesystem::path& log_dir() const { return log_dir_; }

  void add_scalar(std::string_view tag, double value, const When& when = {},
                  ScalarStyle style = ScalarStyle::simple);

  /// Curves in one chart. Each is the run MAIN_TAG_NAME.
  void add_scalars(std::string_view main_tag, const NamedScalars& values, const When& when = {});

  /// `image` is uint8, or has levels from 0 to 1. `dataformats` names its dimensions: H, W, and
  /// perhaps C, of 1 to 4 channels, and N, of images that are laid out in rows of eight.
  void add_image(std::string_view tag, const Tensor& image, const When& when = {},
                 std::string_view dataformats = "CHW");
  void add_images(std::string_view tag, const Tensor& images, const When& when = {},
                  std::string_view dataformats = "NCHW");

  void add_histogram(std::string_view tag, const Tensor& values, const When& when = {},
                     const HistogramOptions& options = {});
  void add_histogram_raw(std::string_view tag, const Histogram& histogram, const When& when = {});

  /// TensorBoard shows it as Markdown.
  void add_text(std::string_view tag, std::string_view text, const When& when = {});

  /// One row of the HParams page, as the run `run_name`. Without one, the time names it.
  void add_hparams(const Hyperparameters& hparams, const NamedScalars& metrics,
                   const Domains& domains = {}, std::string_view run_name = {},
                   std::int64_t step = 0);

  /// Waits until the disk has every event.
  void flush();

  /// Closes the files. A later event starts a new one.
  void close();

 private:
  void add(const Proto& value, const When& when);
  EventFile& file_in(const std::filesystem::path& folder);

  std::filesystem::path log_dir_;

  /// Absolute, since the working directory may change.
  std::filesystem::path root_;
  std::string suffix_;
  std::mutex mutex_;
  std::map<std::filesystem::path, std::unique_ptr<EventFile>> files_;
};

}  // namespace hr::summary
