/// Holds the basic sources and stages to what every cursor must do.
#include <doctest/doctest.h>

#include "datapipes/datasets/image_folder.h"
#include "datapipes/datasets/open.h"
#include "datapipes/stages/subset.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/numbers.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

std::vector<Pipe> pipes_under_test(const ScratchFiles& files) {
  const auto jitter = [](const Value& x, Rng& rng) { return list_of(x, rng.below(1000)); };
  const auto coin = [](const Value& /*x*/, Rng& rng) { return rng.below(3) != 0; };
  const auto never = [](const Value& /*x*/) { return false; };
  const auto opened = [&](const char* mask) {
    return ListDirFiles(files.root(), mask).load_files();
  };
  const Pipe stream = numbers(40).shuffle(1);
  const Pipe samples = opened("*.tar").read_from_tar().group_by_key();
  return {
      numbers(0),
      numbers(9),
      numbers(9).map(jitter).shuffle().batch(2),
      Pipe(subset_stage(numbers(9).stage(), {4, -1, 4})).shuffle(2),
      Pipe(concat_stage({numbers(3).stage(), numbers(0).stage(), numbers(2).stage()})),
      numbers(0).shuffle(4),
      numbers(5).shuffle(100),
      numbers(20).shuffle(20),
      numbers(20).shuffle(7).shuffle(3),
      numbers(280).shuffle(6).batch(9),
      stream.map(jitter).shuffle(5).map(jitter),
      stream.batch(7),
      stream.batch(7, true).collate(),
      stream.filter(never),
      numbers(64).filter(coin),
      numbers(80).filter(coin).shuffle(4).filter(coin).map(jitter).batch(3),
      opened("*.tar"),
      opened("none").read_from_tar().group_by_key(),
      opened("a.tar").read_from_tar(),
      opened("[ab].tgz").read_from_tar().shuffle(3),
      opened("[ab].zip").read_from_zip(),
      opened("[ab].*").filter(coin, 0).read_from_archive().group_by_key().shuffle(2),
      opened("*.outer").read_from_tar().read_from_archive().group_by_key().shuffle(2),
      samples,
      samples.filter(coin, "__key__").shuffle(8).decode().map(jitter, "cls").batch(4),
      ListDirFiles(files / "loose/a").load_files().group_by_key(),
      datasets::open(files / "[ab].tar").shuffle(),
      datasets::open(files / "[ab].tgz"),
      datasets::ImageFolder(files / "images").shuffle(2),
  };
}

TEST_CASE("a cursor restored at any stop gives exactly the rest") {
  const ScratchFiles files;
  files.write_shard("a", 0, 4);
  files.write_shard("b", 4, 5);
  files.write_shard("c", 5, 36);
  files.run("tar cf b0.tar -T /dev/null && tar cf x.outer a.tgz b.zip && tar cf y.outer b.tar");
  for (const char* name : {"cat/1.jpg", "cat/2.jpg", "dog/1.png"}) {
    files.write(std::string("images/") + name, "secret");
  }
  const Key epoch = epoch_key(7, 3);
  LateExecutor executor(epoch, 3);
  for (const Pipe& pipe : pipes_under_test(files)) {
    INFO(pipe.describe());
    check_every_stop(pipe, {epoch, &executor}, files.root());
  }
}

}  // namespace
}  // namespace hr::testing
