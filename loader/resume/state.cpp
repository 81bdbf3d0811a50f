#include "loader/resume/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/sharding/elastic.h"
#include "loader/resume/state_text.h"

namespace hr {
namespace {

constexpr const char* kFormat = "headrace.loader";

// These keep the state of any pipe small.
constexpr std::size_t kMostStages = 12;
constexpr std::size_t kLongestStage = 96;

/// Of the fields that are ours. A trainer may add its own.
std::string checksum_of(const Value& state) {
  Digest digest;
  for (const char* name : {"format", "version", "pipe", "options", "rank", "world_size", "seed",
                           "epoch", "position", "host"}) {
    const Value* field = state.find(name);
    if (field == nullptr) {
      throw DataError(fmt::format("the state is damaged: it has no field '{}'", name));
    }
    digest.add(state_text(*field));
  }
  return digest.hex();
}

std::string shortened(const std::string& identity) {
  std::string text = printable(identity);
  // Kept to ASCII, which no cut can spoil and JSON does not lengthen.
  std::ranges::replace_if(text, [](char letter) { return (letter & 0x80) != 0; }, '?');
  if (text == identity && text.size() <= kLongestStage) {
    return text;
  }
  return text.substr(0, kLongestStage - 20) + "... " + Digest().add(identity).hex();
}

/// Which stages it reads, unless that is just the one before it.
std::string wiring_of(const Stage& stage, const std::vector<const Stage*>& stages) {
  const auto number = [&](const Stage* one) {
    return std::ranges::find(stages, one) - stages.begin() + 1;
  };
  const std::vector<StagePtr>& inputs = stage.inputs();
  if (inputs.size() == 1 && number(inputs.front().get()) + 1 == number(&stage)) {
    return {};
  }
  std::string text;
  for (const StagePtr& input : inputs) {
    text += text.empty() ? " of stages " : ", ";
    text += std::to_string(number(input.get()));
  }
  return text;
}

List fingerprint_of(const Stage& pipe, const Elasticity& elasticity) {
  const std::vector<const Stage*> stages = stages_of(pipe);
  List parts;
  Digest rest;
  for (const Stage* stage : stages) {
    const bool free = elasticity.obstacle().empty() && elasticity.batches(*stage);
    const std::string identity = free ? "batch()" : stage->identity() + wiring_of(*stage, stages);
    if (stages.size() <= kMostStages || parts.size() + 1 < kMostStages) {
      parts.emplace_back(shortened(identity));
    } else {
      rest.add(identity);
    }
  }
  if (parts.size() < stages.size()) {
    parts.emplace_back(fmt::format("{} more stages, {}", stages.size() - parts.size(), rest.hex()));
  }
  return parts;
}

std::string sampler_of(const Plan& plan) {
  const LoaderOptions& options = plan.options;
  if (!plan.agreement.sampler.empty()) {
    return shortened(plan.agreement.sampler);
  }
  if (options.sampler || options.batch_sampler || options.shuffle) {
    return fmt::format("{}({})", options.shuffle ? "RandomSampler" : "Sampler",
                       plan.batch_sampler().sampler().size());
  }
  return "none";
}

/// As text, since many readers of JSON keep only 53 bits of a number.
std::uint64_t number_in(const Value& text) {
  const std::string& digits = text.as_string();
  std::uint64_t number = 0;
  const char* last = digits.data() + digits.size();
  if (const auto [end, error] = std::from_chars(digits.data(), last, number);
      error != std::errc() || end != last) {
    throw std::invalid_argument(quote(digits) + " is not a number");
  }
  return number;
}

void check_envelope(const Value& state) {
  const Value* format = state.kind() == Value::Kind::dict ? state.find("format") : nullptr;
  if (format == nullptr || *format != Value(kFormat)) {
    throw DataError(
        "this is not the state of a headrace loader, or it is damaged: its field "
        "'format' does not say so");
  }
  const Value* version = state.find("version");
  if (version != nullptr && version->kind() == Value::Kind::integer &&
      version->as_int() > kStateVersion) {
    throw DataError(fmt::format(
        "the state has format version {}, and is from a newer headrace; this one reads up to "
        "version {}",
        version->as_int(), kStateVersion));
  }
  const Value* checksum = state.find("checksum");
  if (const Value expected = checksum_of(state); checksum == nullptr || *checksum != expected) {
    throw DataError("the state is damaged: its checksum does not match its content");
  }
}

void check_pipe(const List& saved, const List& ours) {
  const auto [theirs, mine] = std::ranges::mismatch(saved, ours);
  if (theirs == saved.end() && mine == ours.end()) {
    return;
  }
  throw DataError(fmt::format("the state is from another {}: stage {} was {} there, and is {} here",
                              theirs == saved.begin() ? "dataset" : "dataset or pipe",
                              theirs - saved.begin() + 1,
                              theirs == saved.end() ? "missing" : printable(theirs->as_string()),
                              mine == ours.end() ? "missing" : mine->as_string()));
}

/// Those that `free` names may differ. Returns whether one of them does.
bool check_same_options(const Value& saved, const Value& ours,
                        const std::vector<std::string>& free) {
  bool changed = false;
  for (const auto& [name, value] : ours.fields()) {
    if (saved[name] != value && std::ranges::find(free, name) == free.end()) {
      throw DataError(fmt::format("the state is from a loader whose {} was {}, and here it is {}",
                                  name, printable(state_text(saved[name])), state_text(value)));
    }
    changed = changed || saved[name] != value;
  }
  return changed;
}

/// Why the loader cannot take up another rank's position, or "".
std::string obstacle_to(const Plan& plan, const Value& state) {
  if (plan.work->pipe == nullptr) {
    return "an IterableDataset splits itself";
  }
  if (sampler_of(plan) != "none") {
    return "the loader has a sampler or shuffles; put shuffle() and shard() in a pipe";
  }
  if (!state["options"]["in_order"].as_bool() && !state["position"].is_none()) {
    return "with in_order=False, one rank's batches do not tell which the others had";
  }
  return Elasticity(*plan.work->pipe).obstacle();
}

/// See Note [Elastic resume].
Position dealt_anew(const Plan& plan, const Value& state, const Position& theirs) {
  const Elasticity elasticity(*plan.work->pipe);
  const __uint128_t dealt = __uint128_t{theirs.mark.samples} *
                            static_cast<std::uint32_t>(state["options"]["inner_batch"].as_int()) *
                            static_cast<std::uint32_t>(state["world_size"].as_int());
  Position position{.mark = {.batches = theirs.mark.batches},
                    .start = static_cast<std::uint64_t>(
                        std::min<__uint128_t>(theirs.start + dealt, elasticity.size())),
                    .seen = theirs.seen,
                    .bad = theirs.bad};
  if (as_map(*plan.work->pipe) != nullptr) {
    elasticity.items_from(position.start);
  } else if (!theirs.mark.cursor.is_none()) {
    position.mark.cursor = elasticity.cursor_from(theirs.mark.cursor);
  }
  return position;
}

/// From the start, with as many batches taken as delivered.
Position counted_off(const Plan& plan, Position theirs) {
  if (plan.work->pipe == nullptr || theirs.mark.batches == 0) {
    return theirs;
  }
  return {.ahead = {{0, theirs.mark.batches}}, .seen = theirs.seen, .bad = theirs.bad};
}

SavedState fitted(const Plan& plan, const Value& terms, const Value& state, bool any_rank) {
  check_pipe(state["pipe"].items(), terms["pipe"].items());
  const bool same_world = state["world_size"] == terms["world_size"];
  SavedState saved{.seed = number_in(state["seed"]),
                   .epoch = number_in(state["epoch"]),
                   .host = state["host"],
                   .own = same_world && state["rank"] == terms["rank"]};
  if (!state["position"].is_none()) {
    saved.position = Position::unpack(state["position"]);
  }
  const std::string obstacle = obstacle_to(plan, state);
  const bool in_order = state["options"]["in_order"].as_bool();
  const bool alike = plan.agreement.ranks_are_alike && same_world && in_order;
  const bool counted = any_rank && (!saved.position || (same_world && in_order));
  if (!saved.own && !obstacle.empty() && !alike && !counted) {
    throw DataError(fmt::format(
        "the state is from rank {} of world size {}, and this is rank {} of world size {}. It "
        "cannot resume elastically: {}. Load each rank's own state on as many ranks, or start an "
        "epoch anew with set_epoch.",
        state["rank"].as_int(), state["world_size"].as_int(), terms["rank"].as_int(),
        terms["world_size"].as_int(), obstacle));
  }
  std::vector<std::string> free = {"in_order"};
  if (obstacle.empty() || !saved.position) {
    free.insert(free.end(), {"batch_size", "inner_batch", "drop_last"});
  }
  if (!same_world && !saved.position) {
    free.emplace_back("sampler");
  }
  const bool changed = check_same_options(state["options"], terms["options"], free);
  if (saved.position && obstacle.empty() && (changed || !saved.own) &&
      saved.position->ahead.empty()) {
    saved.position = dealt_anew(plan, state, *saved.position);
  } else if (saved.position && obstacle.empty() && (changed || !saved.own)) {
    throw DataError(
        "the state still owes batches that were passed over with in_order=False, so "
        "it needs the same rank, world size and batch size");
  } else if (saved.position && !saved.own && !alike) {
    saved.position = counted_off(plan, std::move(*saved.position));
  }
  return saved;
}

}  // namespace

Value terms_of(const Plan& plan) {
  const StagePtr& pipe = plan.work->pipe;
  List stages = {shortened(plan.agreement.dataset)};
  Share reader = plan.agreement.reader;
  std::uint64_t inner_batch = 1;
  if (pipe != nullptr) {
    for (const Stage* stage : stages_of(*pipe)) {
      if (!stage->replayable()) {
        throw Error(fmt::format(
            "a loader of {} has no state to resume from: stdin and named pipes cannot be read "
            "again",
            stage->describe()));
      }
    }
    const Elasticity elasticity(*pipe);
    stages = fingerprint_of(*pipe, elasticity);
    inner_batch = elasticity.obstacle().empty() ? elasticity.samples_per_item() : 1;
    reader = {pipe->global_position(reader.rank), pipe->share().world_size * reader.world_size};
  }
  const Dict options = {{"batch_size", plan.counting.batch_size},
                        {"inner_batch", inner_batch},
                        {"drop_last", plan.counting.drop_last},
                        {"in_order", plan.options.in_order || plan.options.num_workers == 0},
                        {"sampler", sampler_of(plan)},
                        {"seed", plan.agreement.draws_seeds ? "drawn" : "given"}};
  return Dict{{"pipe", std::move(stages)},
              {"options", options},
              {"rank", reader.rank},
              {"world_size", reader.world_size}};
}

Value write_state(const Value& terms, const SavedState& state) {
  Value out = Dict{{"format", kFormat}, {"version", kStateVersion}};
  for (const auto& [name, value] : terms.fields()) {
    out.set(name, value);
  }
  out.set("seed", std::to_string(state.seed));
  out.set("epoch", std::to_string(state.epoch));
  out.set("position", state.position ? state.position->pack() : Value());
  out.set("host", state.host);
  out.set("checksum", checksum_of(out));
  return out;
}

SavedState read_state(const Plan& plan, const Value& state, bool any_rank) {
  check_envelope(state);
  const Value terms = terms_of(plan);
  try {
    return fitted(plan, terms, state, any_rank);
  } catch (const std::logic_error& error) {
    throw DataError(std::string("the state is damaged: ") + error.what());
  }
}

}  // namespace hr
