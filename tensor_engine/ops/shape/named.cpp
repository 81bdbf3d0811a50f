/// Operators on the names of dimensions.
#include <algorithm>

#include "base/text.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using dispatch::Arguments;
using dispatch::Op;
using names::argument;
using names::Names;

constexpr std::string_view kEllipsis = "...";

bool has(const Names& list, std::string_view name) {
  return std::ranges::find(list, name) != list.end();
}

/// `given`, with an ellipsis replaced by the names that `self` has in its place.
Names spelled_out(std::string_view who, const Tensor& self, Names given) {
  const auto ellipsis = std::ranges::find(given, kEllipsis);
  const std::int64_t width = self.dim() + 1 - std::ssize(given);
  if (ellipsis != given.end() && width >= 0) {
    const Names own = names::of(self);
    const auto first = own.begin() + (ellipsis - given.begin());
    given.insert(given.erase(ellipsis), first, first + width);
  }
  names::check(who, given, self.shape().size());
  return given;
}

Names renamed(const Tensor& self, const Names* given) {
  return given != nullptr ? spelled_out("rename", self, *given) : Names(self.shape().size());
}

Names renamed_names(const Op& /*op*/, Arguments arguments) {
  return renamed(argument<Tensor>(arguments, 0), static_cast<const Names*>(arguments[1]));
}

Names refined(const Tensor& self, const Names& given) {
  Names result = spelled_out("refine_names", self, given);
  const Names own = names::of(self);
  for (std::size_t i = 0; i < own.size(); ++i) {
    require(own[i].empty() || own[i] == result[i],
            "refine_names: {} cannot become {}, since {} would be lost", names::to_string(own),
            names::to_string(result), quote(own[i]));
  }
  return result;
}

/// The result's names, and for each the dimension that it comes from, or -1.
struct Alignment {
  Names names;
  Dims sources;
};

Alignment alignment(const Tensor& self, const Names& order) {
  const Names own = names::of(self);
  const auto ellipses = std::ranges::count(order, kEllipsis);
  require(ellipses <= 1, "align_to: there is more than one ellipsis");
  require(ellipses == 0 || !has(order, ""), "align_to: None cannot stand beside an ellipsis");
  Alignment result;
  for (const std::string& name : order) {
    if (name != kEllipsis) {
      result.names.push_back(name);
      result.sources.push_back(
          !name.empty() && has(own, name) ? std::ranges::find(own, name) - own.begin() : -1);
      continue;
    }
    for (std::int64_t i = 0; i < self.dim(); ++i) {
      if (!has(order, own[i])) {
        result.names.push_back(own[i]);
        result.sources.push_back(i);
      }
    }
  }
  names::check("align_to", result.names, result.names.size());
  require(std::ssize(result.sources) - std::ranges::count(result.sources, -1) == self.dim(),
          "align_to: each of {} must have a name, and that must be in {}", names::to_string(own),
          names::to_string(order));
  return result;
}

Tensor aligned(const Tensor& self, const Names& order) {
  const Alignment plan = alignment(self, order);
  Dims present;
  Dims shape;
  for (const std::int64_t dim : plan.sources) {
    shape.push_back(dim < 0 ? 1 : self.size(dim));
    if (dim >= 0) {
      present.push_back(dim);
    }
  }
  return rename(view(permute(self, present), shape), plan.names);
}

const Definitions kDefinitions([] {
  define("Tensor.rename(Tensor self, str[]? names) -> View",
         "With other names for the dimensions, or with none.")
      .view([](const Tensor& self, const std::optional<Names>& given) {
        Tensor result = Geometry(self).of(self);
        names::assign("rename", result, renamed(self, given ? &*given : nullptr));
        return result;
      })
      .derivative("self", [](const Tensor& grad) { return grad; })
      .names(renamed_names);
  define("Tensor.rename_(Tensor self, str[]? names)", "Gives the dimensions other names, or none.")
      .composite([](const Tensor& self, const std::optional<Names>& given) {
        names::assign("rename_", self, renamed(self, given ? &*given : nullptr));
      })
      .names(renamed_names);
  define("Tensor.refine_names(Tensor self, str[] names) -> View",
         "With names for the dimensions that have none.")
      .composite(
          [](const Tensor& self, const Names& given) { return rename(self, refined(self, given)); })
      .names([](const Op& /*op*/, Arguments arguments) {
        return refined(argument<Tensor>(arguments, 0), argument<Names>(arguments, 1));
      });
  define("Tensor.align_to(Tensor self, str[] names) -> View",
         "The dimensions in the order of `names`; a new name gets size one.")
      .composite(aligned)
      .names([](const Op& /*op*/, Arguments arguments) {
        return alignment(argument<Tensor>(arguments, 0), argument<Names>(arguments, 1)).names;
      });
  define("Tensor.align_as(Tensor self, Tensor other) -> View", "Aligned to the names of `other`.")
      .composite(
          [](const Tensor& self, const Tensor& other) { return aligned(self, names::of(other)); })
      .names([](const Op& /*op*/, Arguments arguments) {
        return names::of(argument<Tensor>(arguments, 1));
      });
});

}  // namespace
}  // namespace hr::ops
