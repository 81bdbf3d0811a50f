#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/pipe.h"
#include "datapipes/streams/read_ahead.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

using namespace std::chrono_literals;

/// Archives of every kind, in "all/".
void write_archives(const ScratchFiles& files) {
  files.write_shard("s", 0, 2);
  files.run(
      "mkdir all && cp s.tar s.tgz s.zip all && cd loose/s && ln 1000.txt 1002.txt && "
      "ln -s 1001.cls 0999.cls && truncate -s 9000 1003.bin && tar cSf ../../all/links.tar * && "
      "tar caf ../../all/links.tar.xz * && 7z a -bso0 ../../all/s.7z 100* && "
      "bzip2 -c 1000.txt > ../../all/one.txt.bz2 && cd ../../all && "
      "zip -q ../inner.zip s.tar s.tgz && tar cf nest.tar s.zip -C .. inner.zip loose/s/1000.cls");
}

/// Counts what it gives, and waits forever once `limit` bytes are out.
class Endless final : public Stream {
 public:
  Endless(std::shared_ptr<std::atomic<std::size_t>> given, std::size_t limit)
      : given_(std::move(given)), limit_(limit) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    while (*given_ >= limit_) {
      keep_waiting();
      std::this_thread::sleep_for(1ms);
    }
    *given_ += target.size();
    return target.size();
  }

 private:
  std::shared_ptr<std::atomic<std::size_t>> given_;
  std::size_t limit_;
};

template <class Condition>
bool soon(const Condition& condition) {
  for (int tries = 0; tries < 10'000 && !condition(); ++tries) {
    std::this_thread::sleep_for(1ms);
  }
  return condition();
}

}  // namespace

TEST_CASE("a cursor over archives of every kind can stop anywhere") {
  const ScratchFiles files;
  write_archives(files);
  for (const bool nested : {false, true}) {
    const Pipe members =
        ListDirFiles(files / "all").load_files().read_from_archive({.nested = nested});
    check_every_stop(members, {Key(1)}, files.root());
    check_every_stop(members.shuffle(3), {Key(2)}, files.root());
  }
}

TEST_CASE("a restored archive does not look at what it has given") {
  const ScratchFiles files;
  files.write("a", "first");
  files.write("b", "second");
  // The second is zstd's seekable format, with a frame for each 1024 bytes.
  files.run("tar cf plain.tar -b1 a b && split -b 1024 plain.tar part && zstd -q parta?");
  std::string frames;
  std::string table;
  const auto add = [&](std::uint64_t number) {
    for (int shift = 0; shift < 32; shift += 8) {
      table += static_cast<char>(number >> shift);
    }
  };
  add(0x184D'2A5E);
  add(3 * 8 + 9);
  for (const char* name : {"partaa.zst", "partab.zst", "partac.zst"}) {
    const Buffer frame = File::at(files / name).read();
    frames += frame.view();
    add(frame.size());
    add(1024);
  }
  add(3);
  table += '\0';
  add(0x8F92'EAB1);
  files.write("seekable.tar.zst", frames + table);

  for (const char* name : {"plain.tar", "seekable.tar.zst"}) {
    CAPTURE(name);
    const File file = File::at(files / name);
    CHECK(open_archive(file, ArchiveKind::tar)->in_place());
    Archive archive(file, ArchiveKind::tar, {}, Pass::read);
    REQUIRE(archive.next()->name == "a");
    const Archive::Bookmark bookmark = archive.bookmark();
    std::fstream(file.path).seekp(20) << "ruined";
    Archive restored(file, ArchiveKind::tar, {}, Pass::read, bookmark);
    CHECK(restored.next()->read().view() == "second");
    CHECK(!restored.next());
  }
}

TEST_CASE("a cancelled read is tried again, and loses no member") {
  const ScratchFiles files;
  write_archives(files);
  const Pipe pipe = ListDirFiles(files / "all").load_files().read_from_archive({.nested = true});
  const List all = rest_of(*open_cursor(*pipe.stage(), {Key(1)}), Key(1));
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key(1)});
  int cancelled = 0;
  for (const Value& expected : all) {
    std::optional<Ticket> ticket;
    for (int patience = 0; !ticket; ++patience) {
      const CancellationScope scope([left = patience]() mutable {
        if (left-- == 0) {
          throw Cancelled();
        }
      });
      try {
        ticket = cursor->next();
        REQUIRE(ticket);
      } catch (const Cancelled&) {
        ++cancelled;
      }
    }
    REQUIRE(ticket->value[0] == expected[0]);
  }
  CHECK(!cursor->next());
  CHECK(cancelled >= all.size());
}

TEST_CASE("a stream is read ahead up to a bound, and let go of when nobody wants it") {
  for (const std::size_t limit : {std::size_t{0}, 4 * kReadAheadBytes}) {
    const auto given = std::make_shared<std::atomic<std::size_t>>(0);
    auto blocks = read_ahead([=] { return std::make_unique<Endless>(given, limit); }, 1 << 16);
    if (limit == 0) {
      const CancellationScope scope([] { throw Cancelled(); });
      CHECK_THROWS_AS(blocks->next(), Cancelled);
    } else {
      CHECK(soon([&] { return *given >= kReadAheadBytes; }));
      std::this_thread::sleep_for(20ms);
      CHECK(*given == kReadAheadBytes);
    }
    blocks.reset();
    CHECK(soon([&] { return given.use_count() == 1; }));
  }
}

}  // namespace hr::testing
