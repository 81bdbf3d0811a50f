#include "datapipes/transforms/transforms.h"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "collate/collate.h"
#include "datapipes/transforms/image.h"
#include "datapipes/transforms/v2.h"
#include "tests/datapipes/jpeg_samples.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr::test {
namespace {

namespace T = transforms;

Buffer sample_jpeg(int height, int width) {
  Rng rng(Key(0));
  const Bytes file = make_jpeg({.height = height, .width = width, .luma_sampling = {2, 2}}, rng);
  return Buffer::copy_of({reinterpret_cast<const char*>(file.data()), file.size()});
}

/// Stands for a file, and counts how often it is read.
class CountedFile final : public Object {
 public:
  CountedFile(int height, int width) : height_(height), width_(width) {}

  std::string describe() const override { return "a file"; }
  bool is_lazy() const override { return true; }
  std::optional<Value> lower() const override {
    ++reads;
    return sample_jpeg(height_, width_);
  }
  std::string_view wire_name() const override { return "test.counted_file"; }
  Value to_wire() const override { return list_of(height_, width_); }

  static inline int reads = 0;

 private:
  int height_;
  int width_;
};

const WireReviver kCountedFile("test.counted_file", [](const Value& size) -> Value {
  return std::make_shared<CountedFile>(size[0].as_int(), size[1].as_int());
});

TransformPtr training_recipe() {
  return T::Compose({T::RandomResizedCrop(24), T::RandomHorizontalFlip(), T::ToTensor(),
                     T::Normalize({0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F})});
}

TransformPtr random_geometry(Rng& rng) {
  const T::Size size(1 + pick(rng, 70), 1 + pick(rng, 70));
  const auto mode = static_cast<T::InterpolationMode>(pick(rng, T::kInterpolationModeCount));
  const bool antialias = pick(rng, 3) != 0;
  switch (pick(rng, 4)) {
    case 0:
      return T::RandomResizedCrop(size, {.interpolation = mode, .antialias = antialias});
    case 1:
      return T::Resize(size, {.interpolation = mode, .antialias = antialias});
    case 2:
      return T::CenterCrop(size);
    default:
      return T::RandomHorizontalFlip(0.8);
  }
}

std::vector<TransformPtr> random_chain(Rng& rng) {
  std::vector<TransformPtr> steps;
  bool floating = false;
  for (int count = pick(rng, 7); count >= 0; --count) {
    if (pick(rng, 4) != 0) {
      steps.push_back(random_geometry(rng));
    } else if (std::exchange(floating, true)) {
      steps.push_back(T::Normalize({0.1F, 0.5F, 0.3F}, {0.7F}));
    } else {
      steps.push_back(T::ToTensor());
    }
  }
  return steps;
}

TEST_CASE("a fused chain gives the bytes of its steps done one by one") {
  Rng rng(Key(1));
  const Value image = lazy_image(sample_jpeg(57, 64), "a.jpg");
  for (std::uint64_t trial = 0; trial < 1500; ++trial) {
    CAPTURE(trial);
    const std::vector<TransformPtr> steps = random_chain(rng);
    Draws draws(Key(9), trial, 2);
    const Value lazy = TransformPtr(T::Compose(steps))->apply(image, draws);
    Value eager = materialized(image);
    for (const TransformPtr& step : steps) {
      eager = step->apply(eager, draws);
      draws = draws.after(step->random_steps());
    }
    REQUIRE(materialized(lazy) == eager);
    REQUIRE(materialized(from_wire(to_wire(lazy))) == eager);
  }
}

TEST_CASE("every instruction set gives the same bytes") {
  const Value image = lazy_image(sample_jpeg(150, 131), "a.jpg");
  const auto run = [&] {
    Rng rng(Key(2));
    List results;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      results.push_back(T::Compose(random_chain(rng))(image, seed));
    }
    return Value(std::move(results));
  };
  const Value best = run();
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  CHECK(targets.size() > 1);
  for (const std::int64_t target : targets) {
    CAPTURE(std::string(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(target);
    CHECK(run() == best);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("the file is read once and not before a transform needs its size") {
  CountedFile::reads = 0;
  const Value image = lazy_image(std::make_shared<CountedFile>(40, 50), "a.jpg");
  CHECK(image.describe() == "the uint8 image 'a.jpg'");
  from_wire(to_wire(image));
  CHECK(CountedFile::reads == 0);

  const Value result = training_recipe()->apply(image, Draws(Key(0), 0, 0));
  const auto* lazy = result.object_if<LazyTensor>();
  REQUIRE(lazy != nullptr);
  CHECK(lazy->shape() == Dims{3, 24, 24});
  CHECK(lazy->dtype() == DType::float32);
  materialized(result);
  CHECK(CountedFile::reads == 1);
}

TEST_CASE("the wire form holds the reference and the operations but no bytes") {
  const Value image = lazy_image(std::make_shared<CountedFile>(200, 200), "a.jpg");
  const Value result = training_recipe()->apply(image, Draws(Key(0), 0, 0));
  const Value expected = materialized(result);
  const std::string wire = to_wire(result);
  CHECK(wire.size() < 600);
  CHECK(materialized(from_wire(wire)) == expected);
}

TEST_CASE("an image's footprint counts its file once that has been read") {
  const Value image = lazy_image(std::make_shared<CountedFile>(200, 200), "a.jpg");
  CHECK(footprint(image) < 1000);
  const Value result = training_recipe()->apply(image, Draws(Key(0), 0, 0));
  CHECK(footprint(result) >= sample_jpeg(200, 200).size());
}

TEST_CASE("rendering fills its slot of a batch and touches no other") {
  const Value image = lazy_image(sample_jpeg(40, 50), "a.jpg");
  for (const std::int64_t width : {1, 7, 16, 21}) {
    const TransformPtr recipe = T::Compose({T::Resize({5, width}), T::ToTensor()});
    const Value lazy = recipe->apply(image, Draws(Key(0), 0, 0));
    const Tensor batch = Tensor::empty({3, 3, 5, width}, DType::float32);
    std::fill_n(batch.data<float>(), batch.numel(), -1.0F);
    lazy.object_if<LazyTensor>()->render(batch.select(0, 1));
    CHECK(identical(batch.select(0, 1), materialized(lazy).as_tensor()));
    CHECK(std::count(batch.data<float>(), batch.data<float>() + batch.numel(), -1.0F) ==
          2 * batch.numel() / 3);
  }
}

TEST_CASE("an image can be rendered by a signal handler that interrupts another") {
  const Value outer = lazy_image(sample_jpeg(70, 50), "outer.jpg");
  const Value inner = lazy_image(sample_jpeg(90, 200), "inner.jpg");
  const Value expected_outer = T::Resize(30)(outer);
  const Value expected_inner = T::Resize(80)(inner);
  int interruptions = 0;
  const CancellationScope handler([&] {
    const CancellationScope quiet([] {});
    CHECK(T::Resize(80)(inner) == expected_inner);
    ++interruptions;
  });
  CHECK(T::Resize(30)(outer) == expected_outer);
  CHECK(interruptions > 1);
}

TEST_CASE("a sliver is refused if a resize makes it enormous but not if a crop follows") {
  const Value sliver = lazy_image(sample_jpeg(1, 60'000), "sliver.jpg");
  CHECK_THROWS_WITH_AS(T::Resize(256)(sliver), doctest::Contains("'sliver.jpg'"), DataError);
  CHECK(T::Compose({T::Resize(256), T::CenterCrop(224)})(sliver).as_tensor().shape() ==
        Dims{3, 224, 224});
}

TEST_CASE("a transform says how to get from what it was given to an image") {
  CHECK_THROWS_WITH_AS(T::Resize(8)(sample_jpeg(8, 8)), doctest::Contains("decode()"), TypeError);
  CHECK_THROWS_WITH_AS(T::Resize(8)(Dict{{"jpg", 1}}), doctest::Contains("key="), TypeError);
  CHECK_THROWS_WITH_AS(T::Normalize({0}, {1})(lazy_image(sample_jpeg(8, 8), "a.jpg")),
                       doctest::Contains("ToTensor"), TypeError);
}

template <class Number>
Tensor tensor_with(const Dims& shape, const std::vector<Number>& numbers) {
  Tensor tensor = Tensor::empty(shape, kDTypeOf<Number>);
  std::ranges::copy(numbers, tensor.data<Number>());
  return tensor;
}

TEST_CASE("a whole recipe gives the same views after crossing to another process") {
  const T::Compose view({
      T::RandomResizedCrop(20),
      T::ToPILImage(),
      T::RandomApply({T::ColorJitter({.contrast = {0.5, 2}, .hue = {-0.2, 0.2}})}, 0.8),
      T::RandomChoice({T::RandAugment(), T::TrivialAugmentWide(), T::AutoAugment()}),
      T::RandomOrder({T::GaussianBlur(5), T::RandomRotation({-30, 30}, {.expand = true})}),
      T::RandomCrop({24, 17}, {.padding = 2, .pad_if_needed = true, .fill = {1, 2, 3}}),
      T::ToImage(),
      T::RandomErasing({.value = {}}),
      T::ToDtype(DType::bfloat16, true),
      T::ToChannelsLast(),
  });
  const T::MultiCrop views({view, view});
  const Value image = lazy_image(sample_jpeg(45, 61), "a.jpg");
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Value lazy = TransformPtr(views)->apply(image, Draws(epoch_key(seed, 0), 0, 0));
    const Value batch = collate({lazy, from_wire(to_wire(lazy))}, {});
    const Value alone = views(image, seed);
    CHECK(batch[1].as_tensor().strides() == Dims{24 * 17 * 3, 1, 17 * 3, 3});
    CHECK(identical(batch[1].as_tensor().select(0, 1), alone[1].as_tensor()));
    CHECK(alone[0] == view(image, seed));
    CHECK(alone[0] != alone[1]);
  }
}

TEST_CASE("boxes and masks follow their image and leave with their labels") {
  const Value sample = Dict{
      {"image", lazy_image(sample_jpeg(2, 4), "a.jpg")},
      {"boxes", T::bounding_boxes(tensor_with<float>({2, 4}, {0, 0, 1, 2, 2, 0, 4, 1}))},
      {"masks", T::mask(tensor_with<std::int16_t>(
                    {2, 2, 4}, {1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 300, 300, 0, 0, 0, 0}))},
      {"labels", tensor_with<std::int64_t>({2}, {7, 8})},
  };
  const T::v2::Compose steps({T::v2::RandomHorizontalFlip(1), T::v2::CenterCrop(2),
                              T::v2::Resize({2, 4}), T::v2::SanitizeBoundingBoxes()});
  const Value moved = from_wire(to_wire(steps(sample)));
  CHECK(lowered(moved["boxes"]) == Value(tensor_with<float>({1, 4}, {0, 0, 2, 1})));
  CHECK(lowered(moved["masks"]) ==
        Value(tensor_with<std::int16_t>({1, 2, 4}, {300, 300, 0, 0, 0, 0, 0, 0})));
  CHECK(moved["labels"] == Value(tensor_with<std::int64_t>({1}, {8})));

  const T::v2::Compose all({T::v2::ScaleJitter({40, 40}, {.scale_range = {1, 2}}),
                            T::v2::RandomIoUCrop(), T::v2::SanitizeBoundingBoxes({.min_size = 99}),
                            T::v2::RandomAffine({0, 9}), T::v2::RandomResizedCrop(5),
                            T::v2::RandomVerticalFlip(), T::v2::RandomIoUCrop(), T::v2::Pad(1)});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Value none = all(sample, seed);
    CHECK(lowered(none["boxes"]).as_tensor().shape() == Dims{0, 4});
    CHECK(lowered(none["masks"]).as_tensor().shape() == Dims{0, 7, 7});
  }
}

TEST_CASE("a mixed image holds as much of its partner as its label says") {
  std::vector<float> levels(32, 0);
  std::fill_n(levels.begin(), 16, 1);
  const Value batch =
      tuple_of(tensor_with<float>({2, 1, 4, 4}, levels), tensor_with<std::int64_t>({2}, {0, 1}));
  const T::v2::RandomChoice mix({T::MixUp({.num_classes = 2}), T::CutMix({.num_classes = 2})});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Value mixed = mix(batch, seed);
    const float* first = mixed[0].as_tensor().data<float>();
    CHECK(std::accumulate(first, first + 16, 0.0) / 16 ==
          doctest::Approx(*mixed[1].as_tensor().data<float>()));
  }
}

}  // namespace
}  // namespace hr::test
