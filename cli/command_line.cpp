#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "base/cpu_count.h"
#include "base/text.h"
#include "cli/completion.h"
#include "cli/hints.h"
#include "cli/seek_index.h"
#include "cli/values.h"

namespace hr::cli {
namespace {

using Words = std::vector<std::string>;

/// Where the parser puts what it reads.
struct Line {
  Input input{.threads = usable_cpu_count()};
  ConvertArguments convert;
  PreviewArguments preview;
  BenchArguments bench;
  Words paths;
  Words formats;
  Words splits;
  Words limits;
  Words types;
  std::string header;
  std::string shard_size = "256MiB";
  std::string part = "0/1";
  std::string on_error = "raise";
  std::string shell;
  int quality = 0;
  std::uint64_t samples = 0;
  bool json = false;
  bool seek = false;
};

class Grammar {
 public:
  explicit Grammar(Line& line) : line_(line) {
    app_.set_version_flag("--version", "headrace " HEADRACE_VERSION);
    app_.get_formatter()->column_width(26);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n  headrace convert photos/ shards/ --shuffle --split train=0.9,val=0.1\n"
        "  headrace verify shards/train\n  headrace convert --help\n\n"
        "It exits with 0 if all went well, 1 for bad data or a failure, and 2 for a wrong line.");
    add_convert();
    add_looks();
  }

  CLI::App& app() { return app_; }
  const std::vector<Command>& commands() const { return commands_; }

 private:
  void begin(const std::string& name, const std::string& help, const std::string& examples) {
    command_ = app_.add_subcommand(name, help);
    command_->footer("Examples:\n" + examples);
    commands_.push_back({name, help, {{"--help", "Show the flags, and examples"}}});
    group_ = "Options";
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    command_->add_flag(name, target, help)->group(group_);
    commands_.back().flags.push_back({name, help});
  }

  template <class Target>
  CLI::Option* option(const std::string& name, const std::string& value, Target& target,
                      const std::string& help, const Words& choices = {}) {
    CLI::Option* added =
        command_->add_option(name, target, help)->option_text(value)->group(group_);
    commands_.back().flags.push_back({name.substr(name.find("--")), help, true, choices});
    if constexpr (std::is_same_v<Target, Words> || std::is_same_v<Target, std::vector<int>>) {
      added->delimiter(',')->allow_extra_args(false);
    }
    return choices.empty() ? added : added->check(CLI::IsMember(choices));
  }

  static CLI::Validator from(std::int64_t least, std::int64_t most = INT64_MAX) {
    return CLI::Range(least, most);
  }

  void add_reading() {
    OpenOptions& open = line_.input.options;
    flag("--json", line_.json, "Report as JSON");
    option("--threads", "N", line_.input.threads, "By default, one for each core")
        ->check(from(1, 1024));
    group_ = "Reading the source";
    option("--from", "FORMAT", open.format, "Its format, if the content does not tell");
    option("--from-split", "NAME", open.split, "Which of its splits", {"train", "val", "test"});
    option("--encoding", "NAME", open.encoding, "Of text files and of a zip's names");
    option("--delimiter", "CHAR", open.delimiter, "Of a table");
    option("--header", "yes|no", line_.header, "Whether a table starts with one", {"yes", "no"});
    option("--types", "COLUMN=TYPE", line_.types, "str, int, float or bool, for a table's columns");
    option("--root", "FOLDER", open.root, "Where a manifest's paths start");
    option("--dtype", "TYPE", open.dtype, "Of a flat file of tokens");
    option("--sequence-length", "N", open.sequence_length, "The tokens in a sample")
        ->check(from(1));
    option("--stride", "N", open.stride, "How far apart those start")->check(from(1));
    flag("--last-dot", open.last_dot, "End keys at the last dot of a name");
    flag("--allow-missing-end", open.allow_missing_end, "Accept a tar without an end marker");
    option("--limit", "NAME=N", line_.limits, "Change a limit, as member_bytes=8GB");
  }

  void begin_reading(const std::string& name, const std::string& help,
                     const std::string& examples) {
    begin(name, help, examples);
    command_->add_option("SRC", line_.paths, "Files, folders, globs, brace ranges or URLs")
        ->option_text("...")
        ->required();
  }

  void add_convert() {
    ConvertArguments& to = line_.convert;
    begin("convert", "Write a dataset as shards",
          "  headrace convert photos/ shards/ --shuffle --split train=0.9,val=0.1\n"
          "  headrace convert photos/ shards/ --labels labels.csv --labels-on file\n"
          "  headrace convert data.zip s3://bucket/small --resize 256 --format tar.zst,webp\n"
          "  headrace convert photos/ shards/ --part $SLURM_ARRAY_TASK_ID/16");
    command_->add_option("SRC_DST", line_.paths, "One or more sources, then the folder to write")
        ->option_text("...")
        ->required();
    option(
        "--format", "NAME", line_.formats,
        "tar (the default), tar.zst, zip, tfrecord or folder; and, for images, jpeg, png or webp",
        {"tar", "tar.zst", "zip", "tfrecord", "folder", "jpeg", "jpg", "png", "webp"});
    option("--shard-size", "SIZE", line_.shard_size, "The most bytes in a shard (256MiB)");
    option("--shard-samples", "N", to.writer.shard_samples, "The most samples in a shard (100000)")
        ->check(from(1));
    flag("--shuffle", to.shuffle, "Write the samples in a random order");
    option("--seed", "N", to.seed, "For --shuffle and --split (0)")->check(from(0));
    option("--split", "NAME=SHARE", line_.splits,
           "Deal the samples into folders: train=0.9,val=0.1");
    CLI::Option* labels =
        option("--labels", "FILE", to.labels, "A table with a row for each sample");
    labels->needs(option("--labels-on", "COLUMN", to.labels_on, "Its column of file names or keys")
                      ->needs(labels));
    option("--label-column", "COLUMN", to.label_column,
           "Its column of classes (label, class or cls)")
        ->needs(labels);
    option("--select", "FIELDS", to.select, "Keep only these: jpg,cls");
    option("--resize", "N", to.images.edge, "Shrink images to a shorter edge of N")
        ->check(from(1, 65535));
    option("--quality", "N", line_.quality, "Of JPEG and WebP, from 1 to 100 (90)")
        ->check(from(1, 100));
    flag("--dedup", to.dedup, "Drop samples whose fields equal an earlier one's");
    option("--on-error", "WHAT", line_.on_error, "raise (the default) or skip", {"raise", "skip"});
    flag("--dry-run", to.dry_run, "Read and count, but write nothing");
    flag("--resume", to.resume, "Finish a conversion that was stopped");
    flag("--overwrite", to.writer.overwrite,
         "Replace the dataset there, once the new one is whole");
    option("--part", "I/N", line_.part, "Write part I of N, from 0; then run headrace join");
    add_reading();

    begin("join", "Finish a conversion that was made in parts", "  headrace join shards/");
    command_->add_option("DST", to.destination, "The folder that the parts wrote")
        ->option_text(" ")
        ->required();
    flag("--json", line_.json, "Report as JSON");
  }

  void add_looks() {
    begin_reading(
        "inspect", "Show a dataset's format, fields, sizes, classes and image shapes",
        "  headrace inspect photos/\n  headrace inspect s3://bucket/shards --samples 1000 --json");
    option("--samples", "N", line_.samples, "Look at only this many")->check(from(1));
    add_reading();

    begin_reading(
        "verify", "Check the checksums, and decode every sample",
        "  headrace verify photos/\n  headrace verify 'shards/train-{000..127}.tar' --json");
    add_reading();

    begin_reading("index", "Write the indexes and the manifest of shards that exist",
                  "  headrace index shards/\n  headrace index s3://bucket/shards\n"
                  "  headrace index --seek photos/");
    flag("--seek", line_.seek, "Write a seek index of the JPEGs instead, for faster crops");
    add_reading();

    PreviewArguments& preview = line_.preview;
    begin_reading("preview", "Draw some samples as a contact sheet or a page",
                  "  headrace preview photos/ -o sheet.png\n  headrace preview shards/ -o "
                  "page.html --samples 200");
    option("-o,--output", "FILE", preview.output, "A .png or an .html file")->required();
    option("--samples", "N", preview.count, "How many (64)")->check(from(1, 1024));
    option("--size", "N", preview.size, "The pixels of a thumbnail's edge (160)")
        ->check(from(8, 400));
    option("--seed", "N", preview.seed, "Chooses the samples (0)")->check(from(0));
    flag("--overwrite", preview.overwrite, "Replace the file");
    add_reading();

    BenchArguments& bench = line_.bench;
    begin_reading(
        "bench", "Measure how fast a dataset loads, and what limits it",
        "  headrace bench shards/\n  headrace bench photos/ --workers 4,8,16 --batch-size 256");
    option("--workers", "N,...", bench.workers, "The counts to try")->check(from(0, 1024));
    option("--batch-size", "N", bench.batch_size, "The samples in a batch (64)")
        ->check(from(1, 65536));
    option("--size", "N", bench.size, "The edge of the training crop (224)")->check(from(1, 4096));
    option("--seconds", "S", bench.seconds, "For each measurement (2)")
        ->check(CLI::Range(0.01, 3600.0));
    add_reading();

    begin("completion", "Print a script that completes this command in a shell",
          "  source <(headrace completion bash)\n  headrace completion fish | source");
    command_->add_option("SHELL", line_.shell, "bash, zsh or fish")
        ->option_text(" ")
        ->required()
        ->check(CLI::IsMember(Words{"bash", "zsh", "fish"}));
  }

  Line& line_;
  CLI::App app_{"Converts, checks and shows datasets for training.", "headrace"};
  CLI::App* command_ = nullptr;
  std::string group_;
  std::vector<Command> commands_;
};

/// Before the parser runs, which would first complain of what a mistyped flag left missing.
void check_spelling(const Words& words, const std::vector<Command>& commands) {
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  Words known = {"-h"};
  if (command == commands.end()) {
    known.insert(known.end(), {"--help", "--version"});
    std::ranges::transform(commands, std::back_inserter(known), &Command::name);
    if (std::ranges::count(known, words.front()) == 0) {
      throw std::invalid_argument(quote(words.front()) + " is not a command." +
                                  suggestion(words.front(), known));
    }
    return;
  }
  std::ranges::transform(command->flags, std::back_inserter(known), &Flag::name);
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_flag = name.starts_with("--") ||
                         (name.size() > 2 && name[0] == '-' && name[1] != 'o' && name[1] > '9');
    if (is_flag && std::ranges::count(known, name) == 0) {
      throw std::invalid_argument(command->name + " has no flag " + quote(name) + "." +
                                  suggestion(name, known));
    }
  }
}

void finish_convert(Line& line) {
  if (line.paths.size() < 2 || line.paths.back().empty() || line.paths.back() == "-") {
    throw std::invalid_argument("convert needs a source and a destination folder");
  }
  ConvertArguments& arguments = line.convert;
  arguments.destination = line.paths.back();
  line.input.paths.pop_back();
  arguments.writer.shard_size = parse_size("--shard-size", line.shard_size);
  arguments.images.quality = line.quality == 0 ? std::nullopt : std::optional(line.quality);
  arguments.skip_errors = line.on_error == "skip";
  parse_formats(line.formats, arguments);
  parse_splits(line.splits, arguments);
  parse_part(line.part, arguments);
}

Report run(const std::string& command, const Line& line) {
  if (command == "inspect") {
    return inspect(line.input, line.samples == 0 ? std::nullopt : std::optional(line.samples));
  }
  return command == "convert"   ? convert(line.input, line.convert)
         : command == "join"    ? join(line.convert.destination)
         : command == "verify"  ? verify(line.input)
         : command == "index"   ? (line.seek ? index_for_seeking : index)(line.input)
         : command == "preview" ? preview(line.input, line.preview)
                                : bench(line.input, line.bench);
}

Invocation printing(const std::string& text) {
  return {[text] { return Report{.text = text}; }};
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> words) {
  auto line = std::make_shared<Line>();
  Grammar grammar(*line);
  if (words.empty()) {
    throw std::invalid_argument("a command is needed.\n\n" + grammar.app().help());
  }
  check_spelling(words, grammar.commands());
  const std::string command = words.front();
  std::ranges::reverse(words);
  try {
    grammar.app().parse(words);
  } catch (const CLI::CallForHelp&) {
    return printing(grammar.app().help());
  } catch (const CLI::CallForVersion& version) {
    return printing(std::string(version.what()) + '\n');
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(std::string(error.what()) + "\nSee headrace " + command +
                                " --help.");
  }
  if (command == "completion") {
    return printing(completion_script(line->shell, grammar.commands()));
  }
  line->input.paths = line->paths;
  if (command == "convert") {
    finish_convert(*line);
  }
  if (!line->header.empty()) {
    line->input.options.header = line->header == "yes";
  }
  parse_types(line->types, line->input.options);
  apply_limits(line->limits);
  return {[command, line] { return run(command, *line); }, line->json};
}

}  // namespace hr::cli
