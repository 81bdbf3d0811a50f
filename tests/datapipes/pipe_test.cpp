#include "datapipes/pipe.h"

#include "datapipes/datasets/image_folder.h"
#include "datapipes/datasets/open.h"

#include <doctest/doctest.h>

#include <set>

#include "base/cancellation.h"
#include "base/error.h"
#include "tests/datapipes/numbers.h"
#include "tests/datapipes/scratch_files.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr::testing {
namespace {

template <class Samples>
List all_of(const Samples& samples) {
  List all;
  for (const Value& sample : samples) {
    all.push_back(sample);
  }
  return all;
}

TEST_CASE("classes and methods make the same pipe") {
  const ScratchFiles files;
  files.write_shard("a", 0, 5);
  const auto is_even = [](const Value& label) { return label.as_int() % 2 == 0; };
  const auto tenfold = [](const Value& label) { return label.as_int() * 10; };
  const ListDirFiles paths(files.root(), {"*.tar", "*.none"}, {.recursive = true});
  const Pipe samples = paths.load_files().read_from_tar().group_by_key().decode();
  const Pipe chained = samples.filter(is_even, "cls").map(tenfold, "cls").batch(3).collate();
  const Pipe nested = BatchCollator(Batcher(
      Mapper(
          Filter(Decoder(GroupByKey(ReadFilesFromTar(LoadFilesFromDisk(paths)))), is_even, "cls"),
          tenfold, "cls"),
      3));

  const List batches = all_of(chained);
  REQUIRE(batches.size() == 1);
  CHECK(batches[0]["cls"].as_tensor().data<std::int64_t>()[2] == 40);
  CHECK(batches[0]["txt"] == list_of("secret 0", "secret 2", "secret 4"));
  CHECK(all_of(nested) == batches);
  CHECK(
      nested.describe() ==
      "ListDirFiles('" + files.root() +
          "', ['*.tar', '*.none'], recursive=True).load_files().read_from_tar().group_by_key()"
          ".decode().filter(<function>, key='cls').map(<function>, key='cls').batch(3).collate()");
}

TEST_CASE("a stream stays unread until it is lowered") {
  const ScratchFiles files;
  files.write("a.txt", "before");
  const Value pair = ListDirFiles(files.root()).load_files()[0];
  files.write("a.txt", "after");
  CHECK(lowered(pair[1]).as_bytes().view() == "after");
}

TEST_CASE("a ticket for a member crosses the wire without its data") {
  const ScratchFiles files;
  std::string large;
  for (Rng rng{Key(1)}; large.size() < 20'000;) {
    large += std::to_string(rng.bits());
  }
  files.write("0.txt", large);
  files.run("tar cf a.tar 0.txt && zip -q a.zip 0.txt && zip -q -0 a.stored 0.txt");
  const Pipe pipe =
      ListDirFiles(files.root(), "a.*").load_files().read_from_archive().group_by_key().decode();
  const std::vector<const Stage*> stages = stages_of(*pipe.stage());
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key()});
  int count = 0;
  for (; std::optional<Ticket> ticket = cursor->next(); ++count) {
    const std::string wire = to_wire(pack_ticket(std::move(*ticket), stages));
    CHECK(wire.size() < 1000);
    CHECK(redeem(unpack_ticket(from_wire(wire), stages), Key())["txt"] == Value(large));
  }
  CHECK(count == 3);
}

TEST_CASE("several keys of a map share one draw, and each epoch has its own") {
  const Pipe pipe = numbers(30)
                        .map([](const Value& x) { return tuple_of(x, x, x); })
                        .map([](const Value& /*x*/, Rng& rng) { return rng.uniform(); }, {0, -1});
  std::set<double> draws;
  for (const std::uint64_t epoch : {0, 1}) {
    for (const Value& sample : pipe.epoch(epoch)) {
      CHECK(sample[0] == sample[2]);
      CHECK(sample[1].kind() == Value::Kind::integer);
      draws.insert(sample[0].as_double());
    }
  }
  CHECK(draws.size() == 60);
}

TEST_CASE("size and indexing work where they can, and say why elsewhere") {
  const Pipe stream = numbers(7).filter([](const Value& /*x*/) { return true; });
  CHECK(numbers(7).batch(3).size() == 3);
  CHECK(numbers(7).batch(3)[-1] == list_of(6));
  CHECK(numbers(7).shuffle(2).size() == 7);
  CHECK_THROWS_AS(numbers(7)[7], std::out_of_range);
  CHECK_THROWS_WITH_AS(stream.size(), doctest::Contains("has no length"), TypeError);
  CHECK_THROWS_WITH_AS(stream[0], doctest::Contains("no random access"), TypeError);
  CHECK_THROWS_WITH_AS(stream.shuffle(), doctest::Contains("shuffle(10000)"), TypeError);
  CHECK_THROWS_AS(stream.map(TransformPtr()), std::invalid_argument);
}

TEST_CASE("a filter keeps the place and the error of a sample that it cannot judge") {
  const Pipe pipe = numbers(4).filter([](const Value& x) -> Value {
    return x.as_int() == 2 ? throw DataError("two") : x.as_int() != 0;
  });
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key()});
  CHECK(*next_value(*cursor, Key()) == Value(1));
  CHECK_THROWS_WITH_AS(next_value(*cursor, Key()), "two", DataError);
  CHECK(rest_of(*cursor, Key()) == List{3});
}

TEST_CASE("a cancelled scan goes on where it stood") {
  const ScratchFiles files;
  files.write_shard("a", 0, 20);
  const Pipe pipe = ListDirFiles(files.root(), "*.tar").load_files().read_from_tar();
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key()});
  List given = {*next_value(*cursor, Key())};
  {
    const CancellationScope cancel([] { throw Cancelled(); });
    CHECK_THROWS_AS(cursor->next(), Cancelled);
  }
  for (const Value& member : rest_of(*cursor, Key())) {
    given.push_back(member);
  }
  CHECK(given == all_of(pipe));
}

TEST_CASE("an image folder labels by its own folders or by another split's, and names its files") {
  const ScratchFiles files;
  for (const char* name : {"train/cat/1.jpg", "train/dog/1.jpg", "val/dog/2.PNG"}) {
    files.write(name, "not an image");
  }
  const datasets::ImageFolder train(files / "train");
  const datasets::ImageFolder val(files / "val", {}, {.class_to_idx = train.class_to_idx()});
  const MapPipe& source = *as_map(*val.stage());
  CHECK(val.classes() == std::vector<std::string>{"cat", "dog"});
  CHECK(source.get(0, {Key()})[1] == Value(1));
  CHECK(source.name(0, Key()) == files / "val/dog/2.PNG");
  CHECK_THROWS_WITH_AS(val[0], doctest::Contains("val/dog/2.PNG"), DataError);
  CHECK_THROWS_WITH_AS(datasets::ImageFolder(files / "test"), doctest::Contains("/test'"),
                       FileError);
}

TEST_CASE("a sample of opened shards is named by its shard and key") {
  const ScratchFiles files;
  files.write_shard("a", 0, 2);
  files.write_shard("b", 2, 4);
  const Pipe dataset = datasets::open(files / "{a,b}.tar");
  CHECK(as_map(*dataset.stage())->name(2, Key()) == files / "b.tar/1002");
  CHECK(dataset[-1]["txt"].as_bytes().view() == "secret 3");
}

}  // namespace
}  // namespace hr::testing
