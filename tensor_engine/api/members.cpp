/// Hands the members of Tensor their operators.
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/member_operators.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr {
namespace {

constexpr MemberOperators kOperators{
    .is_followed = dispatch::is_followed,
    .select = select,
    .narrow = narrow,
    .slice = [](const Tensor& tensor, std::int64_t dim, std::int64_t start, std::int64_t stop,
                std::int64_t step) { return slice(tensor, dim, start, stop, step); },
    .permute = [](const Tensor& tensor, const Dims& order) { return permute(tensor, order); },
    .view = [](const Tensor& tensor, const Dims& shape) { return view(tensor, shape); },
    .clone = [](const Tensor& tensor, MemoryFormat format) { return clone(tensor, format); },
    .copy = [](const Tensor& target, const Tensor& source) { copy_(target, source); },
};

[[maybe_unused]] const bool kInstalled = (install(kOperators), true);

}  // namespace
}  // namespace hr
