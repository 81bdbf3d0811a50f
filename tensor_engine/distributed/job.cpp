#include "tensor_engine/distributed/job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <span>
#include <thread>

#include "base/atomic_file.h"
#include "base/cancellation.h"
#include "base/launch.h"
#include "base/text.h"
#include "tensor_engine/distributed/hub.h"

namespace hr::distributed {
namespace {

constexpr int kMostRanks = 1 << 16;
constexpr int kTickMilliseconds = 50;
constexpr std::string_view kFileMark = "headrace-job-1";

Endpoint endpoint_of_launcher(int world_size) {
  const JobAddress address = address_of_job();
  if (!address.port_is_taken) {
    return {address.host, address.port};
  }
  // torchrun may have drawn its port by chance, and then the next one may well be in use.
  const char* here = std::getenv("LOCAL_WORLD_SIZE");
  if (here != nullptr && here == std::to_string(world_size)) {
    return {"", address.port, true};
  }
  return {address.host, static_cast<std::uint16_t>(address.port % UINT16_MAX + 1)};
}

Endpoint endpoint_in_url(std::string_view url) {
  const std::size_t colon = url.rfind(':');
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(url.begin() + colon + 1, url.end(), port);
  if (!url.starts_with("tcp://") || colon <= 6 || end != url.end() || port == 0) {
    throw std::invalid_argument(fmt::format(
        "init_method must be 'env://', 'tcp://HOST:PORT' or 'file:///PATH', not {}", quote(url)));
  }
  std::string_view host = url.substr(6, colon - 6);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  return {std::string(host), port};
}

std::optional<Endpoint> endpoint_in_file(const std::string& path) {
  std::ifstream file(path);
  std::string mark;
  Endpoint endpoint;
  file.width(std::ssize(kFileMark) + 1);
  if (file >> mark && mark != kFileMark) {
    throw std::invalid_argument(
        fmt::format("init_method names {}, which holds something else. It must be empty or absent.",
                    quote(path)));
  }
  return file >> endpoint.host >> endpoint.port ? std::optional(endpoint) : std::nullopt;
}

/// The file that tells the others where rank 0 listens, for as long as it does.
class Signpost {
 public:
  Signpost(std::string path, const Endpoint& endpoint) : path_(std::move(path)) {
    const std::string text = fmt::format("{} {} {}\n", kFileMark, endpoint.host, endpoint.port);
    AtomicFile file(path_);
    file.write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
    file.commit();
  }
  Signpost(const Signpost&) = delete;
  Signpost& operator=(const Signpost&) = delete;
  ~Signpost() { ::unlink(path_.c_str()); }

 private:
  std::string path_;
};

}  // namespace

std::string name_ranks(const std::vector<int>& ranks) {
  if (ranks.size() == 1) {
    return fmt::format("rank {}", ranks[0]);
  }
  const std::size_t shown = std::min<std::size_t>(ranks.size() - 1, 32);
  const std::size_t rest = ranks.size() - shown;
  return fmt::format("ranks {} and {}", fmt::join(std::span(ranks).first(shown), ", "),
                     rest == 1 ? std::to_string(ranks.back()) : fmt::format("{} more", rest));
}

Job::Job(const std::string& init_method, int rank, int world_size, Seconds timeout)
    : rank_(rank), world_size_(world_size) {
  if (rank == -1 || world_size == -1) {
    const std::optional<JobPlace> place = place_in_job();
    if (!place) {
      throw std::invalid_argument(
          "init_process_group needs rank and world_size. Give them, set RANK and WORLD_SIZE, or "
          "start the program with torchrun, srun or mpirun.");
    }
    rank_ = rank == -1 ? static_cast<int>(place->rank) : rank;
    world_size_ = world_size == -1 ? static_cast<int>(place->world_size) : world_size;
  }
  if (rank_ < 0 || rank_ >= world_size_ || world_size_ > kMostRanks) {
    throw std::invalid_argument(
        fmt::format("rank is {} and world_size is {}, but 0 <= rank < world_size <= {} must hold",
                    rank_, world_size_, kMostRanks));
  }
  const std::string path = init_method.starts_with("file:///") ? init_method.substr(7) : "";
  Endpoint endpoint;
  if (!path.empty()) {
    if (std::error_code none;
        std::filesystem::exists(path, none) && !std::filesystem::is_regular_file(path, none)) {
      throw std::invalid_argument(
          fmt::format("init_method names {}, which is not a file", quote(path)));
    }
    // It refuses a file that is someone else's.
    endpoint_in_file(path);
    endpoint.host = address_of_job().host;
  } else {
    endpoint =
        init_method == "env://" ? endpoint_of_launcher(world_size_) : endpoint_in_url(init_method);
  }
  std::optional<Signpost> signpost;
  if (rank_ == 0) {
    UniqueFd listener = listen_at(endpoint);
    if (!path.empty()) {
      signpost.emplace(path, endpoint);
    }
    hub_ended_ = start_hub(std::move(listener), world_size_, deadline_in(timeout));
  }
  const bool reads_file = rank_ != 0 && !path.empty();
  try {
    meet([&] { return reads_file ? endpoint_in_file(path) : endpoint; },
         reads_file ? quote(path) : to_string(endpoint), timeout);
  } catch (const std::exception&) {
    // A second try must find the port free.
    line_.reset();
    if (hub_ended_) {
      hub_ended_.wait_until(deadline_in(Seconds(2)));
    }
    throw;
  }
}

void Job::meet(const std::function<std::optional<Endpoint>()>& find, const std::string& where,
               Seconds timeout) {
  const Deadline deadline = deadline_in(timeout);
  std::string why = "the file is not there";
  std::set<int> present;
  const auto is_full = [&] { return std::ssize(present) == world_size_; };
  // Once this rank is admitted, a line that closes means that rank 0 has given up.
  while (!is_full() && Clock::now() < deadline && (present.empty() || line_->is_open())) {
    check_cancelled();
    if (!line_ || !line_->is_open()) {
      const std::optional<Endpoint> endpoint = find();
      line_.emplace(endpoint ? dial(*endpoint, deadline, why) : UniqueFd());
      if (line_->is_open()) {
        why = "what listens there does not answer as this version of headrace does";
        host_ = line_->local_host();
        line_->send({Note::Kind::hello, rank_, 0, 0, static_cast<std::uint64_t>(world_size_)});
      }
    }
    pollfd polled = line_->interest();
    ::poll(&polled, 1, kTickMilliseconds);
    for (Note& note : line_->exchange()) {
      if (is_full()) {
        early_.push_back(std::move(note));
      } else if (note.kind == Note::Kind::refusal) {
        throw DistError(fmt::format("rank {} cannot join the job at {}: {}", rank_, where,
                                    printable(note.text)));
      } else if (note.kind == Note::Kind::joined) {
        present.insert(note.from);
      } else if (note.kind == Note::Kind::gone) {
        present.erase(note.from);
      }
    }
    if (present.empty() && !line_->is_open() && polled.fd >= 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(kTickMilliseconds));
    }
  }
  if (is_full()) {
    return;
  }
  // Rank 0 is there even if it has had no time to hear so.
  if (present.empty() && rank_ == 0 && world_size_ > 1) {
    present.insert(0);
  }
  if (present.empty()) {
    throw DistError(fmt::format("init_process_group: rank 0 was not found at {} within {:g} s: {}",
                                where, timeout.count(), why));
  }
  std::vector<int> absent;
  for (int rank = 0; rank < world_size_; ++rank) {
    if (!present.contains(rank)) {
      absent.push_back(rank);
    }
  }
  throw DistError(
      fmt::format("init_process_group: {} did not join the job at {} {}", name_ranks(absent), where,
                  Clock::now() >= deadline ? fmt::format("within {:g} s", timeout.count())
                                           : "before rank 0 ended"));
}

void Job::start() {
  start_thread([job = shared_from_this()] { job->serve(); });
}

void Job::serve() {
  for (bool was_open = true;;) {
    std::unique_lock line_lock(line_mutex_);
    if (leaves_by_ != kNever && (!line_->has_unsent() || Clock::now() > leaves_by_)) {
      line_->hang_up();
      line_.emplace(UniqueFd());
      break;
    }
    pollfd polled = line_->interest();
    line_lock.unlock();
    ::poll(&polled, 1, kTickMilliseconds);
    line_lock.lock();
    std::vector<Note> notes = line_->exchange();
    if (!line_->is_open() && leaves_by_ != kNever) {
      continue;
    }
    if (was_open && !line_->is_open()) {
      was_open = false;
      notes.push_back({Note::Kind::gone, 0});
    }
    line_lock.unlock();

    const std::lock_guard lock(mutex_);
    std::erase_if(listeners_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [group, weak] : listeners_) {
      if (const std::shared_ptr<Listener> listener = weak.lock()) {
        for (const Note& note : notes) {
          if (note.kind == Note::Kind::gone || note.group == group) {
            listener->hear(note);
          }
        }
        listener->tick();
      }
    }
    for (Note& note : notes) {
      // Only these can be of use to a group that this rank has yet to make.
      if (note.kind == Note::Kind::gone ||
          (!listeners_.contains(note.group) &&
           (note.kind == Note::Kind::parcel || note.kind == Note::Kind::failure))) {
        early_.push_back(std::move(note));
      }
    }
  }
  ended_.set_value({});
}

void Job::leave() {
  // It runs in destructors, where Ctrl-C must not throw.
  const CancellationScope uninterrupted([] {});
  const Deadline deadline = deadline_in(Seconds(2));
  {
    const std::lock_guard lock(line_mutex_);
    leaves_by_ = deadline;
    if (!line_->has_unsent()) {
      line_->hang_up();
    }
  }
  ended_.future().wait_until(deadline + std::chrono::seconds(1));
  if (hub_ended_) {
    hub_ended_.wait_until(deadline_in(Seconds(3)));
  }
}

std::uint64_t Job::next_group(const std::vector<int>& ranks) {
  const std::lock_guard lock(mutex_);
  return XXH3_64bits_withSeed(ranks.data(), ranks.size() * sizeof(int), groups_made_[ranks]++);
}

void Job::listen(std::uint64_t group, const std::shared_ptr<Listener>& listener) {
  const std::lock_guard lock(mutex_);
  listeners_[group] = listener;
  for (const Note& note : early_) {
    if (note.kind == Note::Kind::gone || note.group == group) {
      listener->hear(note);
    }
  }
  std::erase_if(early_, [&](const Note& note) { return note.group == group; });
}

void Job::send(const Note& note) {
  const std::lock_guard lock(line_mutex_);
  line_->send(note);
}

}  // namespace hr::distributed
