/// What comes before and after the products of a Layer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tensor_engine/cpu/inference/layer.h"
#include "tensor_engine/cpu/inference/panels.h"

namespace hr::cpu {

/// A layer's input as the products read it: with its padding, its channels last, and elements of
/// the Packing's word. It is a copy only if it must be. Distances are in bytes.
class Image {
 public:
  Image(const Layer& layer, const Packing& packing);

  const std::byte* data() const { return data_; }
  std::int64_t item_size() const { return item_size_; }

  /// To a place in the padded images.
  std::int64_t distance(std::int64_t image, const Axes& place) const {
    return image * image_pitch_ + place[0] * pitch_[0] + place[1] * pitch_[1] +
           place[2] * pitch_[2];
  }

 private:
  template <class To, class From>
  void copy_from(const Layer& layer, const Axes& size);

  std::shared_ptr<Storage> memory_;
  const std::byte* data_;
  std::int64_t item_size_;
  std::int64_t image_pitch_;
  Axes pitch_;
};

/// The sums of some adjacent channels of some adjacent pixels of the output.
struct Sums {
  const std::byte* data;

  /// From one pixel's sums to the next one's, in words.
  std::int64_t pitch;
  std::int64_t pixel;
  std::int64_t pixels;
  std::int64_t channel;
  std::int64_t channels;
};

/// Turns sums into the output's elements.
class Finish {
 public:
  Finish(const Layer& layer, const Panels& panels);

  void operator()(const Sums& sums) const { run_(this, &sums); }

 private:
  static void from_reals(const Finish* finish, const Sums* sums);
  template <class Output>
  static void from_integers(const Finish* finish, const Sums* sums);

  void (*run_)(const Finish*, const Sums*);
  std::byte* output_;
  const float* residual_;
  Bounds bounds_;
  Rounding rounding_;

  /// For each channel. An excess is what the input's zero point has added to a sum.
  std::vector<float> biases_;
  std::vector<float> scales_;
  std::vector<std::int32_t> excesses_;
};

}  // namespace hr::cpu
