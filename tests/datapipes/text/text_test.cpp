#include <doctest/doctest.h>

#include <string>

#include "base/error.h"
#include "datapipes/datasets/coco_detection.h"
#include "datapipes/datasets/open.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/scratch_files.h"

namespace hr {
namespace {

using testing::ScratchFiles;

Value record(int number, const char* text) {
  return Dict{{"n", number}, {"text", text}};
}

List samples_of(const Pipe& pipe) {
  List samples;
  for (const Value& sample : pipe) {
    samples.push_back(sample);
  }
  return samples;
}

TEST_CASE("each text format resumes at every row, plain and compressed") {
  const ScratchFiles files;
  const List records = {record(1, "secret"), record(2, "a\nb")};
  for (const auto& [extension, content] :
       std::initializer_list<std::pair<std::string, std::string>>{
           {"jsonl", "\xEF\xBB\xBF{\"n\":1,\"text\":\"secret\"}\r\n\n{\"n\":2,\"text\":\"a\\nb\"}"},
           {"json", "[\n {\"n\":1,\"text\":\"secret\"} ,\n {\"n\":2,\"text\":\"a\\nb\"}\n]\n"},
           {"csv", "A title\n\nn;text\r\n1;secret\r\n;\r\n2;\"a\nb\"\r\n"},
           {"txt", "secret\n\nlast"}}) {
    CAPTURE(extension);
    files.write("a." + extension, content);
    files.write("b." + extension, content);
    files.run("gzip -k a." + extension + " b." + extension);
    const datasets::Dataset plain = datasets::open(files / ("{a,b}." + extension));
    const datasets::Dataset packed = datasets::open(files / ("{a,b}." + extension + ".gz"));
    // A plain file in a stream is the one that is restored by seeking.
    const datasets::Dataset both =
        datasets::open({files / ("a." + extension), files / ("b." + extension + ".gz")});
    CHECK(plain.has_random_access());
    CHECK_FALSE(both.has_random_access());
    CHECK(plain.size() == (extension == "txt" ? 6 : 4));
    CHECK((plain[1] == (extension == "txt" ? Value(Dict{{"text", ""}}) : records[1])));
    CHECK((samples_of(packed) == samples_of(plain)));
    for (const Pipe& pipe : {Pipe(plain), Pipe(packed), Pipe(both), packed.shuffle(2)}) {
      testing::check_every_stop(pipe, {epoch_key(1, 0)}, files.root());
    }
  }
}

TEST_CASE("a dataset tells its format, files and classes") {
  const ScratchFiles files;
  files.write("pets/b.jpg", "B");
  files.write("pets/a.jpg", "A");
  files.write("pets/labels.csv", "path,class\nb.jpg,dog\na.jpg,cat\n");
  const datasets::Dataset pets = datasets::open(files / "pets");
  CHECK(pets.format() == "manifest");
  CHECK(pets.paths() == std::vector{files / "pets/labels.csv"});
  CHECK(pets.classes() == std::vector<std::string>{"cat", "dog"});
  CHECK(pets[0]["image"].as_bytes().view() == "B");
  CHECK(pets[0]["label"].as_int() == 1);
  CHECK((datasets::open(files / "pets", {.format = "csv", .columns = {"class"}})[0] ==
         Value(Dict{{"class", "dog"}})));
  CHECK_THROWS_AS(datasets::open(files / "pets", {.split = "val"}), DataError);
}

TEST_CASE("a source's identity has its names and sizes, and not its root") {
  const ScratchFiles files;
  for (const std::string root : {"here", "there", "other"}) {
    files.write(root + "/rows/a.jsonl", root == "other" ? "{\"n\":10}\n" : "{\"n\":1}\n");
    files.write(root + "/loose/a.wav", root == "other" ? "longer" : "sound");
  }
  for (const std::string part : {"/rows", "/loose"}) {
    const auto identity = [&](const std::string& root) {
      return datasets::open(files / (root + part)).stage()->identity();
    };
    CHECK(identity("here") == identity("there"));
    CHECK(identity("here") != identity("other"));
  }
}

TEST_CASE("CocoDetection gives each image with its annotations") {
  const ScratchFiles files;
  files.write("images/2.ppm", "P6 2 1 255\nabcdef");
  files.write("images/9.ppm", "P6 1 1 255\nabc");
  files.write("coco.json", R"({"annotations": [{"id": 5, "image_id": 9, "bbox": [1, 2.5]}],
      "images": [{"id": 9, "file_name": "9.ppm"}, {"id": 2, "file_name": "2.ppm"}],
      "categories": [{"id": 3, "name": "cat"}]})");
  const datasets::CocoDetection coco(files / "images", files / "coco.json");
  CHECK((coco.ids() == List{2, 9}));
  CHECK(coco.class_to_idx().at("cat") == 3);
  CHECK(coco[0][0].as_tensor().shape()[2] == 2);
  CHECK(coco[0][1].items().empty());
  CHECK((coco[1][1][0]["bbox"] == list_of(1, 2.5)));
}

}  // namespace
}  // namespace hr
