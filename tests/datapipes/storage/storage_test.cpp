#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include "base/error.h"
#include "datapipes/remote/sigv4.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/output.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/prefetch.h"
#include "tests/datapipes/scratch_files.h"

namespace hr {
namespace {

using testing::ScratchFiles;

File range_of(const std::string& path, std::uint64_t offset, std::uint64_t size) {
  return {.name = "range", .path = path, .offset = offset, .size = size};
}

/// One file, which counts how it is read.
class Counted final : public storage::Filesystem {
 public:
  explicit Counted(std::size_t size) : content(size, '\0') {
    std::mt19937 random(1);
    for (char& c : content) {
      c = static_cast<char>(random());
    }
  }

  std::optional<FileStatus> status(const std::string& /*url*/) const override {
    return FileStatus{content.size(), std::to_string(version)};
  }
  Buffer read(const std::string& /*url*/, std::uint64_t offset,
              std::uint64_t length) const override {
    ++reads;
    bytes += length;
    return Buffer::copy_of(std::string_view(content).substr(offset, length));
  }
  std::vector<storage::Entry> list(const std::string& /*url*/, bool /*recursive*/) const override {
    return {{"z", {1, "z"}}, {"b/c/d", {2, "d"}}, {"a", {3, "a"}}, {"b/.e", {}}};
  }

  std::string content;
  std::atomic<int> version = 0;
  mutable std::atomic<int> reads = 0;
  mutable std::atomic<std::uint64_t> bytes = 0;
};

std::shared_ptr<Counted> serve(const std::string& scheme, std::size_t size) {
  auto counted = std::make_shared<Counted>(size);
  storage::register_filesystem(scheme, counted);
  return counted;
}

TEST_CASE("a signature is the one in Amazon's example of a ranged GET") {
  using namespace std::chrono;
  const remote::Signer signer{{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                              "us-east-1"};
  remote::Headers headers = {{"range", "bytes=0-9"}};
  signer.sign("GET", remote::UrlParts::of("https://examplebucket.s3.amazonaws.com/test.txt"), "",
              headers, sys_days(2013y / 5 / 24));
  CHECK(headers["authorization"].ends_with(
      "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
}

TEST_CASE("a URL's secrets are no part of its names") {
  CHECK(public_name("https://me:p@ss@host/a@b.tar?sig=x/y") == "https://host/a@b.tar");
  CHECK(public_name("abfs://container@account/a?b") == "abfs://container@account/a?b");
  CHECK(public_name("ftp://me:word@host/a") == "ftp://host/a");
  CHECK(public_name("folder/http://a?b") == "folder/http://a?b");
  CHECK(extension_of("https://host/a.tar?sig=x/y.z") == "tar");
  CHECK(join_path("https://host/a?sig=x", "b") == "https://host/a/b?sig=x");
}

TEST_CASE("S3's XML, times and config files are understood") {
  CHECK(remote::xml_text("<a><Key>&lt;&#34;&#xE9;&x</Key></a>", "Key") == "<\"\xC3\xA9&x");
  CHECK(remote::iso_time("1970-01-02T01:30:05.25+01:30")->time_since_epoch() ==
        std::chrono::seconds(86'405));
  CHECK(!remote::iso_time("2030-13-01T00:00:00Z"));
  const char* config = "[a]\ns3 =\n  endpoint_url = own\nsts =\n  endpoint_url = other\nregion=r";
  CHECK(remote::ini_section(config, "a")->at("endpoint_url") == "own");
  CHECK(remote::ini_section(config, "a")->at("region") == "r");
  CHECK(!remote::ini_section(config, "b"));
}

TEST_CASE("a descriptor is shared only while its reader or its keeper lives") {
  const ScratchFiles files;
  const auto replace = [&files](const std::string& content) {
    files.write("next", content);
    rename_file(files / "next", files / "a");
  };
  replace("first");
  std::optional<FileReader> reader(File::at(files / "a"));
  const File member = reader->member("m", 1, 3);
  replace("second");
  CHECK(member.read().view() == "irs");
  reader.reset();
  {
    const KeepFilesOpen kept;
    CHECK(member.read().view() == "eco");
    replace("third");
    CHECK(member.read().view() == "eco");
  }
  const KeepFilesOpen kept;
  CHECK(member.read().view() == "hir");
  std::filesystem::resize_file(files / "a", 2);
  CHECK_THROWS_WITH_AS(member.read(), doctest::Contains("2 bytes are missing"), DataError);
}

TEST_CASE("a range is mapped from any offset") {
  const ScratchFiles files;
  files.write("a", std::string(5000, 'x') + "abcdef");
  CHECK(map_file(range_of(files / "a", 5001, 3)).view() == "bcd");
  CHECK(map_file(File::at(files / "a")).size() == 5006);
  CHECK_THROWS_AS(map_file(range_of(files / "a", 5001, 6)), DataError);
}

TEST_CASE("an output appears when it is committed, and otherwise leaves nothing") {
  const ScratchFiles files;
  const std::string path = files / "new/a";
  const Buffer large = Buffer::copy_of(std::string(300'000, 'x'));
  create_output(path)->write(large.span());
  CHECK(std::filesystem::is_empty(files / "new"));
  files.write("new/.a.partial", std::string(400'000, 'k'));
  const std::unique_ptr<Output> output = create_output(path);
  CHECK_THROWS_WITH_AS(create_output(path), doctest::Contains("another run"), Error);
  output->write(Buffer::copy_of("<").span());
  output->write(large.span());
  output->write(Buffer::copy_of(">").span());
  CHECK(!path_exists(path));
  output->commit();
  CHECK(File::at(path).read().view() == "<" + std::string(large.view()) + ">");
  remove_file(path);
  remove_file(path);
  CHECK(std::filesystem::is_empty(files / "new"));
}

TEST_CASE("peeking at a pipe takes nothing from it") {
  const ScratchFiles files;
  files.run("mkfifo pipe");
  const std::jthread writer([&files] { std::ofstream(files / "pipe") << "abcdef"; });
  const File file = File::at(files / "pipe");
  CHECK(!can_seek(file));
  CHECK(head_of(file, 2).view() == "ab");
  CHECK(head_of_content(file, 4).view() == "abcd");
  CHECK(file.read().view() == "abcdef");
  CHECK_THROWS_WITH_AS(head_of(file, 1), doctest::Contains("only once"), DataError);
}

TEST_CASE("threads read a remote file at random") {
  const auto served = serve("random", 20'000'000);
  const FileReader reader(File::at("random://a"));
  std::atomic<int> wrong = 0;
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (std::size_t i = 0, at = 0; i < 60; ++i) {
      at = random() % 3 == 0 ? random() % served->content.size() : at;
      const std::size_t length = random() % (i % 20 == 0 ? 10'000'000 : 100'000);
      const Buffer got = reader.read_at(at, length);
      wrong += got.view() == std::string_view(served->content).substr(at, length) ? 0 : 1;
      at += got.size();
    }
  };
  {
    const std::jthread other(work, 1);
    work(2);
  }
  CHECK(wrong == 0);
}

TEST_CASE("a remote stream is fetched once, in few requests") {
  const auto served = serve("stream", 40'000'000);
  const std::unique_ptr<Stream> stream = open_stream(File::at("stream://a"), 7);
  std::string got;
  std::array<std::uint8_t, 10'000> part{};
  for (std::size_t count = stream->read(part); count > 0; count = stream->read(part)) {
    got.append(reinterpret_cast<const char*>(part.data()), count);
  }
  CHECK((got == served->content.substr(7)));
  CHECK(served->bytes == got.size());
  CHECK(served->reads < 25);
}

TEST_CASE("hinted neighbours are one request, and nothing else is fetched") {
  const auto served = serve("hinted", 1'000'000);
  std::vector<File> members;
  for (const std::uint64_t offset : {3000, 0, 1500, 500'000, 4500}) {
    members.push_back(range_of("hinted://a", offset, 1000));
  }
  for (int again = 0; again < 2; ++again) {
    const PrefetchGroup group;
    std::ranges::for_each(members, prefetch);
    CHECK(group.remote());
  }
  for (const File& member : members) {
    CHECK(member.read().view() == served->content.substr(member.offset, 1000));
  }
  CHECK(served->reads == 2);
  CHECK(served->bytes == 6500);
}

// test_s3.py runs this, with a server, and judges the objects with boto3.
TEST_CASE("outputs go to S3" * doctest::skip()) {
  const std::string root = std::getenv("HEADRACE_TEST_S3");
  const auto write = [&root](const char* name, std::size_t numbers) {
    std::unique_ptr<Output> output = create_output(root + name);
    for (std::uint32_t i = 0; i < numbers; i += 1000) {
      std::array<std::uint32_t, 1000> part{};
      std::iota(part.begin(), part.end(), i);
      output->write({reinterpret_cast<const std::uint8_t*>(part.data()), sizeof part});
    }
    return output;
  };
  write("/empty", 0)->commit();
  write("/small é+", 1000)->commit();
  write("/large", 5'000'000)->commit();
  write("/abandoned", 5'000'000);
  write("/removed", 1000)->commit();
  remove_file(root + "/removed");
  remove_file(root + "/removed");
  rename_file(root + "/small é+", root + "/renamed");
  CHECK_THROWS_AS(rename_file(root + "/removed", root + "/other"), FileError);
}

TEST_CASE("a pinned file notices that it changed") {
  const auto served = serve("pinned", 1000);
  const File file = pinned(File::at("pinned://a"));
  ++served->version;
  CHECK_THROWS_WITH_AS(file.read(), doctest::Contains("changed"), NetworkError);
  CHECK(File::at("pinned://a").read().size() == 1000);
}

TEST_CASE("a remote walk is sorted, and has every folder and size") {
  serve("listed", 0);
  const std::vector<Folder> found = walk("listed://root", {.hidden = false});
  REQUIRE(found.size() == 3);
  CHECK(found[0].files[0] == "a");
  CHECK(found[0].sizes == std::vector<std::uint64_t>{3, 1});
  CHECK(found[1].path == "b");
  CHECK(found[1].files.empty());
  CHECK(found[2].versions[0] == "d");
}

}  // namespace
}  // namespace hr
