#include "tensor_engine/distributions/sobol.h"

#include <array>
#include <bit>

#include "base/error.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/distributions/sobol_table.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/distributions/kit.h"

namespace hr::quasirandom {
namespace {

using distributions::refuse;
using Word = std::uint32_t;

constexpr int kBits = SobolEngine::kBits;
constexpr std::int64_t kPoints = std::int64_t{1} << kBits;

using Directions = std::array<Word, kBits>;

/// Gives the direction numbers of one dimension after another.
class TableReader {
 public:
  Directions next() {
    Directions numbers{};
    if (std::exchange(at_first_, false)) {
      for (int k = 0; k < kBits; ++k) {
        numbers[k] = Word{1} << (kBits - 1 - k);
      }
      return numbers;
    }
    polynomial_ += 2 * read(8);
    const int degree = static_cast<int>(std::bit_width(polynomial_)) - 1;
    for (int k = 0; k < degree; ++k) {
      numbers[k] = (2 * read(k) + 1) << (kBits - 1 - k);
    }
    // Sobol's recurrence, whose coefficients are those of the polynomial.
    for (int k = degree; k < kBits; ++k) {
      numbers[k] = numbers[k - degree] >> degree;
      for (int power = 0; power < degree; ++power) {
        numbers[k] ^= (polynomial_ >> power & 1) * numbers[k - degree + power];
      }
    }
    return numbers;
  }

 private:
  Word read(int width) {
    for (; held_ < width; held_ += 8) {
      bits_ |= Word{static_cast<std::uint8_t>(table_.at(place_++))} << held_;
    }
    const Word value = bits_ & ((Word{1} << width) - 1);
    bits_ >>= width;
    held_ -= width;
    return value;
  }

  std::string_view table_ = cpu::sobol_table();
  std::size_t place_ = 0;
  Word bits_ = 0;
  int held_ = 0;
  Word polynomial_ = 1;
  bool at_first_ = true;
};

/// Has each digit flip a random set of the digits after it, which keeps the points' balance.
Directions scrambled(const Directions& numbers, Rng& rng) {
  Directions mixed{};
  for (int bit = 0; bit < kBits; ++bit) {
    const Word digit = Word{1} << bit;
    const Word flipped = digit | (static_cast<Word>(rng.bits()) & (digit - 1));
    for (int k = 0; k < kBits; ++k) {
      mixed[k] ^= (numbers[k] & digit) != 0 ? flipped : 0;
    }
  }
  return mixed;
}

}  // namespace

SobolEngine::SobolEngine(std::int64_t dimension, bool scramble, std::optional<std::uint64_t> seed)
    : dimension_(dimension) {
  if (dimension < 1 || dimension > kMaxDimension) {
    refuse("SobolEngine: dimension must be from 1 to {}, but is {}", kMaxDimension, dimension);
  }
  if (scramble) {
    seed_ = seed ? *seed : default_generator().next_key().bits();
  }
  directions_.resize(kBits * dimension);
  shift_.resize(dimension);
  TableReader table;
  for (std::int64_t i = 0; i < dimension; ++i) {
    Directions numbers = table.next();
    if (seed_) {
      Rng rng(Key(*seed_).fold(0).fold(static_cast<std::uint64_t>(i)));
      numbers = scrambled(numbers, rng);
      shift_[i] = static_cast<Word>(rng.below(kPoints));
    }
    for (int k = 0; k < kBits; ++k) {
      directions_[k * dimension + i] = numbers[k];
    }
  }
}

template <class T>
void SobolEngine::fill(T* points, std::int64_t first, std::int64_t count, T highest) const {
  std::vector<Word> point = shift_;
  Word code = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    const auto index = static_cast<Word>(first + row);
    const Word before = std::exchange(code, index ^ (index >> 1));
    for (Word changed = before ^ code; changed != 0; changed &= changed - 1) {
      const Word* step = directions_.data() + std::countr_zero(changed) * dimension_;
      std::transform(point.begin(), point.end(), step, point.begin(), std::bit_xor());
    }
    std::ranges::transform(point, points + row * dimension_, [&](Word digits) {
      return std::min(highest, static_cast<T>(static_cast<std::int32_t>(digits)) / T{kPoints});
    });
  }
}

Tensor SobolEngine::draw(std::int64_t n, std::optional<DType> dtype) {
  const DType wanted = dtype.value_or(get_default_dtype());
  if (!is_floating(wanted)) {
    throw TypeError(fmt::format("SobolEngine: dtype must be floating, not {}", name_of(wanted)));
  }
  check_room(n);
  const Tensor points = allocate({n, dimension_}, cpu::compute_dtype(wanted));
  // Rounding must not reach 1.
  const double highest = 1 - distributions::limits_of(wanted).epsilon / 2;
  cpu::switch_dtype<cpu::kFloats>("SobolEngine", points.dtype(), [&]<class T>(T) {
    cpu::parallel_for(n, std::max<std::int64_t>(cpu::grain_for(dimension_), kBits),
                      [&](std::int64_t begin, std::int64_t end) {
                        fill(points.data<T>() + begin * dimension_, position_ + begin, end - begin,
                             static_cast<T>(highest));
                      });
  });
  Tensor result = cpu::converted(points, wanted);
  position_ += n;
  return result;
}

Tensor SobolEngine::draw_base2(std::int64_t m, std::optional<DType> dtype) {
  if (m < 0 || m > kBits) {
    refuse("SobolEngine: m must be from 0 to {}, but is {}", kBits, m);
  }
  const std::int64_t n = std::int64_t{1} << m;
  if (!std::has_single_bit(static_cast<std::uint64_t>(position_ + n))) {
    refuse(
        "SobolEngine: {} points and 2**{} more are not a power of two, and so not balanced. "
        "Call draw to have them anyway.",
        position_, m);
  }
  return draw(n, dtype);
}

SobolEngine& SobolEngine::reset() {
  position_ = 0;
  return *this;
}

SobolEngine& SobolEngine::fast_forward(std::int64_t n) {
  check_room(n);
  position_ += n;
  return *this;
}

void SobolEngine::check_room(std::int64_t n) const {
  if (n < 0 || n > kPoints - position_) {
    refuse("SobolEngine: n must be from 0 to the {} points that are left, but is {}",
           kPoints - position_, n);
  }
}

}  // namespace hr::quasirandom
