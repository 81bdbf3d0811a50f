#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "base/crc32c.h"
#include "base/error.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/formats/records/block_cache.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/records/mds_encodings.h"
#include "datapipes/formats/records/tfrecord_writer.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

Pipe opened(const Format& format, std::vector<std::string> paths, OpenOptions options = {}) {
  return Pipe(format.open({std::move(paths), std::move(options), "open()"}));
}

void run_python(const ScratchFiles& files, const std::string& script) {
  files.write("script.py", script);
  files.run("python3 script.py");
}

std::string records(int first, int end) {
  std::string bytes;
  for (int i = first; i < end; ++i) {
    bytes += encode_tfrecord(Dict{{"id", i}, {"text", "secret"}});
  }
  return bytes;
}

/// Blocks of `bytes` each, which counts its loads and how many blocks are alive.
struct Blocks {
  void read(std::uint64_t number, std::uint64_t bytes = 1) {
    const auto block = cache.get<std::uint64_t>(number, [&] {
      ++loads;
      const auto owner =
          std::make_shared<std::pair<std::uint64_t, std::shared_ptr<int>>>(number, token);
      return BlockCache::Block{{owner, &owner->first}, bytes};
    });
    wrong += *block == number ? 0 : 1;
  }
  long alive() const { return token.use_count() - 1; }

  std::shared_ptr<int> token = std::make_shared<int>();
  std::atomic<int> loads = 0;
  std::atomic<int> wrong = 0;
  BlockCache cache;
};

TEST_CASE("both ways to a CRC-32C give the values of RFC 3720") {
  std::string rising;
  for (char byte = 0; byte < 32; ++byte) {
    rising += byte;
    CHECK(crc32c(rising) == crc32c_by_table(rising));
  }
  for (const auto crc : {crc32c, crc32c_by_table}) {
    CHECK(crc(std::string(32, '\0')) == 0x8a9136aa);
    CHECK(crc(std::string(32, '\xff')) == 0x62a8ab43);
    CHECK(crc(rising) == 0x46dd794e);
  }
}

TEST_CASE("a written record is what protobuf and the tfrecord package write") {
  const Tensor grid = Tensor::empty({2, 2}, DType::uint8);
  std::ranges::copy(std::initializer_list<std::uint8_t>{1, 2, 3, 200}, grid.data<std::uint8_t>());
  const ScratchFiles files;
  files.write("ours", encode_tfrecord(Dict{{"text", "é"},
                                           {"bytes", list_of(Buffer::copy_of("a"), "")},
                                           {"int", -5},
                                           {"flag", true},
                                           {"mixed", list_of(1, 0.5)},
                                           {"grid", grid.permute({1, 0})},
                                           {"empty", List()},
                                           {"none", Value()}}));
  run_python(files, R"(
import struct, sys
sys.modules["torch"] = None  # slow to import, and not needed
from tfrecord import TFRecordWriter, example_pb2 as pb
lists = dict(
    text=("bytes", ["é".encode()]), bytes=("bytes", [b"a", b""]), int=("int64", [-5]),
    flag=("int64", [1]), mixed=("float", [1, 0.5]), grid=("int64", [1, 3, 2, 200]),
    empty=("int64", []))
feature = {name: pb.Feature(**{kind + "_list": {"value": v}}) for name, (kind, v) in lists.items()}
example = pb.Example(features={"feature": {**feature, "none": pb.Feature()}})
record = open("ours", "rb").read()
data, crc = record[12:-4], TFRecordWriter.masked_crc
length = struct.pack("<Q", len(data))
assert record == length + crc(length) + data + crc(data)
assert pb.Example.FromString(data) == example
)");
}

TEST_CASE("a record's bytes do not depend on the order of its fields") {
  CHECK(encode_tfrecord(Dict{{"a", 1}, {"b", 2}}) == encode_tfrecord(Dict{{"b", 2}, {"a", 1}}));
}

TEST_CASE("a field that no feature can hold is refused by name") {
  for (const Value& value : {Value(Dict{{"inner", 1}}), list_of(1, "a"), list_of(Value())}) {
    CHECK_THROWS_WITH_AS(encode_tfrecord(Dict{{"meta", value}}), doctest::Contains("'meta'"),
                         TypeError);
  }
}

TEST_CASE("TFRecord files resume at every stop, scanned or streamed") {
  const ScratchFiles files;
  files.write("a", records(0, 4));
  files.write("b", "");
  files.write("c", records(4, 7));
  files.run("gzip -k c");
  for (const char* last : {"c", "c.gz"}) {
    const Pipe pipe = opened(kTfRecordFormat, {files / "a", files / "b", files / last});
    const List all = rest_of(*open_cursor(*pipe.stage(), {Key()}), Key());
    REQUIRE(all.size() == 7);
    CHECK(all[6]["id"].as_int() == 6);
    check_every_stop(pipe, {Key(1)}, files.root());
    check_every_stop(pipe.shuffle(3), {Key(1)}, files.root());
  }
}

TEST_CASE("tokens resume at every stop, and their identity has their windows") {
  const ScratchFiles files;
  files.write("a.bin", "0123456789");
  const auto windows = [&](std::int64_t length) {
    return opened(kTokensFormat, {files / "a.bin"}, {.dtype = "uint8", .sequence_length = length});
  };
  check_every_stop(windows(3), {Key(1)}, files.root());
  CHECK(windows(4).stage()->identity() != windows(5).stage()->identity());
}

TEST_CASE("Parquet and Arrow are read without Python, through the plugin") {
  const ScratchFiles files;
  run_python(files, R"(
import pyarrow as pa, pyarrow.parquet as pq
table = pa.table({"id": range(5), "text": list("abcde")})
pq.write_table(table, "a.parquet", row_group_size=2)
with pa.ipc.new_stream("a.arrow", table.schema) as writer:
    writer.write_table(table, max_chunksize=2)
)");
  for (const Pipe& pipe :
       {opened(kParquetFormat, {files / "a.parquet"}), opened(kArrowFormat, {files / "a.arrow"})}) {
    CHECK((pipe[3] == Value(Dict{{"id", 3}, {"text", "d"}})));
    check_every_stop(pipe, {Key(1)}, files.root());
  }
}

TEST_CASE("blocks that are read in order are loaded once, and few are kept") {
  Blocks blocks;
  for (std::uint64_t row = 0; row < 1000; ++row) {
    blocks.read(row / 10);
  }
  CHECK(blocks.loads == 100);
  CHECK(blocks.alive() <= 3);
}

TEST_CASE("blocks that are read at random are loaded once while they fit, by any thread") {
  Blocks blocks;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      threads.emplace_back([&blocks, rng = Rng(Key(seed))]() mutable {
        for (int i = 0; i < 2000; ++i) {
          blocks.read(rng.bits() % 50);
        }
      });
    }
  }
  CHECK(blocks.loads == 50);
  CHECK(blocks.wrong == 0);
}

TEST_CASE("an empty array whose other sizes no tensor can have is bad data") {
  const Buffer sample = Buffer::copy_of({"\x30\xfe\0\0\xff\xdf\xff\xff\xff\0\0\x37\xff", 13});
  CHECK_THROWS_AS(decode_mds_sample(sample, {{"x", "ndarray:int16", 13}}, {0}), DataError);

  const std::string header =
      "{'descr': '|u1', 'fortran_order': False, 'shape': (0, 1152921504606846976), }\n";
  const std::string file =
      std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
  CHECK_THROWS_AS(decode_npy(file, "'a.npy'"), DataError);
}

TEST_CASE("the blocks that are kept stay within the budget") {
  Blocks blocks;
  for (std::uint64_t i = 0; i < 25; ++i) {
    blocks.read(i * 7 % 50, 200 << 20);
  }
  CHECK(blocks.alive() == 10);
  blocks.read(99, std::uint64_t{5} << 30);
  blocks.read(99);
  CHECK(blocks.alive() == 1);
  CHECK(blocks.loads == 26);
}

TEST_CASE("a block that failed to load is tried again") {
  Blocks blocks;
  const auto fail = []() -> BlockCache::Block { throw DataError("damaged"); };
  CHECK_THROWS_AS(blocks.cache.get<int>(0, fail), DataError);
  blocks.read(0);
  CHECK(blocks.loads == 1);
}

}  // namespace
}  // namespace hr::testing
