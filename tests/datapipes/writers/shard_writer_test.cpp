#include "datapipes/writers/shard_writer.h"

#include <doctest/doctest.h>

#include "base/error.h"
#include "datapipes/datasets/open.h"
#include "datapipes/writers/keys.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

TEST_CASE("a folder opens as a dataset once its writer is closed, and not before") {
  for (const ShardFormat format : {ShardFormat::tar, ShardFormat::tar_zst, ShardFormat::zip,
                                   ShardFormat::tfrecord, ShardFormat::folder}) {
    const ScratchFiles files;
    ShardWriter writer(files / "out", {.format = format, .shard_samples = 2, .classes = {"a"}});
    for (int i = 0; i < 5; ++i) {
      writer.write(Dict{{"cls", i}, {"bin", Buffer::copy_of("xyz")}});
    }
    CHECK_THROWS_AS(datasets::open(files / "out"), DataError);
    writer.close();
    const datasets::Dataset dataset = datasets::open(files / "out");
    CHECK(dataset.size() == 5);
    CHECK(dataset.classes() == std::vector<std::string>{"a"});
    CHECK(dataset.decode()[3]["cls"].as_int() == 3);
    CHECK(dataset[4]["bin"].as_bytes().view() == "xyz");
  }
}

TEST_CASE("a key is rewritten only where a reader would misread it") {
  CHECK(safe_key("n01/v1.2/img_3") == "n01/v1.2/img_3");
  CHECK(safe_key("cat/a.b") == "cat/a%2Eb");
  CHECK(safe_key("../x") == "%2E%2E/x");
  CHECK(safe_key("/etc/x") == "%2Fetc/x");
  CHECK(safe_key("__meta__/x") == "%5F_meta__/x");
}

}  // namespace
}  // namespace hr::testing
