#include <doctest/doctest.h>
#include <xxhash.h>

#include <random>

#include "base/error.h"
#include "datapipes/datasets/image_folder.h"
#include "datapipes/formats/folders/archive_tree.h"
#include "datapipes/formats/webdataset/format.h"
#include "datapipes/formats/webdataset/index_view.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

using Names = std::vector<std::string>;

/// Writes the indexes and the manifest of shards that exist.
void store(const ScratchFiles& files, const Names& names) {
  Manifest manifest;
  for (const std::string& name : names) {
    const IndexedShard shard = scan_shard(files / name);
    const ShardDigest digest = digest_of_shard(files / name);
    manifest.shards.push_back(
        {name, shard.samples, digest.stamp().size, digest.checksum(), !shard.index.empty()});
    if (!shard.index.empty()) {
      files.write(index_path(name), std::string(shard.index.view()));
    }
  }
  files.write(std::string(kManifestName), serialize_manifest(manifest));
}

Pipe opened(const ScratchFiles& files, Names names) {
  for (std::string& name : names) {
    name = files / name;
  }
  return Pipe(kWebDatasetFormat.open({names, {}, "shards"}));
}

TEST_CASE("a manifest is written as the specification shows it") {
  const Manifest manifest{.fields = {"cls", "jpg"},
                          .classes = {"caf\xC3\xA9", "caf\xE9", "\"\\\n"},
                          .shards = {{"a.tar", 2, 10240, 0xABC, true}, {"b.tgz", 3, 99, 1, false}}};
  const std::string text = R"({
  "version": 1,
  "format": "webdataset",
  "last_dot": false,
  "samples": 5,
  "fields": ["cls", "jpg"],
  "classes": ["café", {"hex": "636166e9"}, "\"\\\u000a"],
  "shards": [
    {"name": "a.tar", "samples": 2, "size": 10240, "xxh3": "0000000000000abc", "indexed": true},
    {"name": "b.tgz", "samples": 3, "size": 99, "xxh3": "0000000000000001", "indexed": false}
  ]
}
)";
  CHECK(serialize_manifest(manifest) == text);
  CHECK(parse_manifest(text, "it") == manifest);
}

TEST_CASE("any class name survives a manifest") {
  std::mt19937 random(1);
  Manifest manifest;
  for (int i = 0; i < 2000; ++i) {
    std::string& name = manifest.classes.emplace_back(random() % 4, ' ');
    for (char& c : name) {
      c = static_cast<char>(random());
    }
  }
  CHECK(parse_manifest(serialize_manifest(manifest), "it") == manifest);
}

TEST_CASE("a digest does not depend on how the bytes arrive") {
  const ScratchFiles files;
  std::mt19937 random(2);
  for (const std::size_t size : {0, 1, 16'384, 16'385, 40'000, 300'000}) {
    std::string text(size, ' ');
    std::ranges::generate(text, [&] { return static_cast<char>(random()); });
    files.write("a", text);
    const Buffer bytes = Buffer::copy_of(text);
    ShardDigest digest;
    for (std::size_t at = 0; at < size;) {
      const std::size_t count = std::min<std::size_t>(size - at, random() % 20'000);
      digest.add(bytes.span().subspan(at, count));
      at += count;
    }
    CHECK(digest.checksum() == XXH3_64bits(text.data(), size));
    CHECK(digest.stamp() == stamp_of_shard(files / "a"));
  }
}

TEST_CASE("a writer's index has the bytes that a scan gives, whatever the mtime") {
  const ScratchFiles files;
  files.write_shard("a", 0, 40);
  ShardIndexBuilder builder;
  for (std::uint64_t i = 0; i < 40; ++i) {
    const std::uint64_t digits = std::to_string(i).size();
    builder.add(std::to_string(1000 + i) + ".cls", i * 2048 + 512, digits);
    builder.add(std::to_string(1000 + i) + ".txt", i * 2048 + 1536, 7 + digits);
  }
  const IndexedShard built = builder.finish(stamp_of_shard(files / "a.tar"));
  files.run("touch -d 2001-01-01 a.tar");
  CHECK(built.index == scan_shard(files / "a.tar").index);
  CHECK(built.index.size() < 40 * 24);
  for (const char* name : {"a.tar", "a.zip", "a.tgz"}) {
    const IndexedShard scanned = scan_shard(files / name);
    CHECK(scanned.samples == 40);
    CHECK(scanned.fields == Names{"cls", "txt"});
    CHECK(scanned.index.empty() == (name == std::string("a.tgz")));
  }
}

TEST_CASE("no damaged or missing byte of an index goes unnoticed") {
  const ScratchFiles files;
  files.write_shard("a", 0, 20);
  const std::string whole(scan_shard(files / "a.zip").index.view());
  const auto read = [](const std::string& bytes) {
    const IndexView index(Buffer::copy_of(bytes), "it");
    for (std::uint64_t i = 0; i < index.samples(); ++i) {
      index.sample(i, File::at("a.zip"));
    }
  };
  read(whole);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 4);
    CHECK_THROWS_AS(read(damaged), DataError);
    CHECK_THROWS_AS(read(whole.substr(0, at)), DataError);
  }
}

TEST_CASE("shards and image archives resume at any stop") {
  const ScratchFiles files;
  files.write_shard("a", 0, 4);
  files.write_shard("b", 4, 9);
  files.run("cd loose/b && tar cf ../../apart.tar *.txt *.cls");
  files.write("images/cat/1.jpg", "secret");
  files.write("images/dog/1.jpg", "secret");
  files.run("zip -qr images.zip images");
  store(files, {"a.tar", "a.tgz", "b.tgz", "b.zip"});
  CHECK(opened(files, {"a.tgz", "b.tgz"}).size() == 9);
  CHECK(!opened(files, {"a.tgz", "b.tgz"}).has_random_access());
  const Pipe members = ListDirFiles(files.root(), "*.tar").load_files().read_from_tar();
  for (const Pipe& pipe :
       {opened(files, {"a.tar", "b.zip", "apart.tar"}).shuffle(),
        opened(files, {"a.tgz", "b.tgz"}).shuffle(3),
        opened(files, {"apart.tar", "apart.tar", "b.tgz"}), members.group_by_key(),
        members.group_by_key().shuffle(2), Pipe(datasets::ImageFolder(files / "images.zip"))}) {
    INFO(pipe.describe());
    check_every_stop(pipe, {epoch_key(1, 2)}, files.root());
  }
}

TEST_CASE("group_by_key resumes on both sides of the members that it looks ahead at") {
  const ScratchFiles files;
  files.write_shard("a", 0, 2300);
  const Pipe pipe = ListDirFiles(files / "a.tar").load_files().read_from_tar().group_by_key();
  const Key epoch = epoch_key(0, 0);
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {epoch});
  for (int i = 0; i < 2300; ++i) {
    if (i % 400 == 0 || (i > 2044 && i < 2052)) {
      const std::unique_ptr<Cursor> resumed = open_cursor(*pipe.stage(), {epoch});
      resumed->restore(cursor->save());
      const List rest = rest_of(*resumed, epoch);
      REQUIRE(rest.size() == 2300 - i);
      CHECK(rest[0]["__key__"] == Value(std::to_string(1000 + i)));
      CHECK(rest[0].fields().size() == 4);
    }
    REQUIRE(cursor->next());
  }
}

TEST_CASE("an identity covers relative names and sizes, with or without a manifest") {
  const ScratchFiles files;
  files.write_shard("a", 0, 4);
  files.write_shard("b", 4, 9);
  const auto identity = [&](const Names& names) {
    return opened(files, names).stage()->identity();
  };
  const std::string before = identity({"a.tar", "b.tar"});
  files.run("mkdir moved && cp a.tar b.tar moved && cp b.tar c.tar");
  store(files, {"a.tar", "b.tar"});
  CHECK(identity({"a.tar", "b.tar"}) == before);
  CHECK(identity({"moved/a.tar", "moved/b.tar"}) == before);
  CHECK(identity({"a.tar", "c.tar"}) != before);
  CHECK(identity({"b.tar", "a.tar"}) != before);

  for (const char* root : {"one", "two", "other"}) {
    files.write(root + std::string("/cat/1.jpg"), "1");
    files.write(root + std::string("/dog/1.jpg"), root);
  }
  files.run("zip -qr one.zip one");
  const auto images = [&](const char* root) {
    return datasets::ImageFolder(files / root).stage()->identity();
  };
  CHECK(images("one") == images("two"));
  CHECK(images("one") == images("one.zip"));
  CHECK(images("one") != images("other"));
}

TEST_CASE("an archive of class folders is told from a shard") {
  const ScratchFiles files;
  const auto is_images = [&](const std::string& name, const Names& members) {
    for (const std::string& member : members) {
      files.write(name + "/" + member, "1");
    }
    files.run("cd " + name + " && tar --sort=name -cf ../" + name + ".tar .");
    return is_image_archive(files / (name + ".tar"));
  };
  CHECK(is_images("plain", {"cat/1.jpg", "dog/1.jpg", "README.md"}));
  CHECK(is_images("wrapped", {"data/cat/1.jpg", "data/dog/1.jpg"}));
  CHECK(is_images("dotted", {"cat/cat.1.jpg", "cat/cat.2.jpg", "dog/dog.1.jpg", "dog/dog.2.jpg"}));
  CHECK(!is_images("flat", {"1.jpg", "2.jpg"}));
  CHECK(!is_images("single", {"images/1.jpg", "images/2.jpg"}));
  CHECK(!is_images("labels", {"a/1.jpg", "a/1.cls", "b/2.jpg", "b/2.cls"}));
  CHECK(!is_images("pairs", {"a/1.in.png", "a/1.out.png", "b/2.in.png", "b/2.out.png"}));
  CHECK(!is_images("texts", {"a/1.txt", "b/2.txt"}));
  CHECK(is_folder_in_archive(files / "wrapped.tar/cat"));
  CHECK(!is_folder_in_archive(files / "wrapped.tar/bird"));
  CHECK(!is_folder_in_archive(files / "wrapped.tar"));
  CHECK(subfolders_in_archive(files / "wrapped.tar") == Names{"cat", "dog"});
}

}  // namespace
}  // namespace hr::testing
