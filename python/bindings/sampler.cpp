/// Native samplers, and the keys of an epoch from either a native or a Python one.
#include <pybind11/stl.h>

#include "base/launch.h"
#include "datapipes/model/transform.h"
#include "loader/order/order.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

/// A native pipe takes integers only, so NumPy's and torch's become those. A Python dataset gets
/// its keys as the sampler gave them.
Value key_of(py::handle key, bool as_index) {
  if (as_index && !PyLong_CheckExact(key.ptr()) && PyIndex_Check(key.ptr()) != 0 &&
      py::getattr(key, "ndim", py::int_(0)).equal(py::int_(0))) {
    PyObject* index = PyNumber_Index(key.ptr());
    if (index == nullptr) {
      throw py::error_already_set();
    }
    return from_python(py::reinterpret_steal<py::object>(index));
  }
  return from_python(key);
}

/// `source` yields keys, or with a `batch_size` of 0, whole batches of them. It is asked for its
/// iterator when the first batch is due, as a BatchSampler would.
class PythonKeys final : public KeySource {
 public:
  /// Unless None, `save` is called with how many items `source` has given and whether it has ended.
  PythonKeys(py::handle source, Counting counting, bool as_index, py::handle save)
      : source_(source),
        save_(save.is_none() ? Ref() : Ref(save)),
        counting_(counting),
        as_index_(as_index) {}

  Value save() override {
    return save_ ? with_python([this] { return from_python(save_.get()(taken_, ended_)); })
                 : Value();
  }

  std::optional<List> next() override {
    return with_python([this]() -> std::optional<List> {
      if (!std::exchange(started_, true)) {
        source_ = Ref(py::iter(source_.get()));
      }
      if (counting_.batch_size == 0) {
        const py::object batch = next_of(source_.get());
        ++taken_;
        return batch ? std::optional(take(py::iter(batch), UINT64_MAX)) : std::nullopt;
      }
      List keys = take(source_.get(), counting_.batch_size);
      taken_ += keys.size();
      ended_ = keys.size() < counting_.batch_size;
      const bool enough = fills_batch(keys.size(), counting_.batch_size, counting_.drop_last);
      return enough ? std::optional(std::move(keys)) : std::nullopt;
    });
  }

 private:
  List take(py::handle iterator, std::uint64_t most) const {
    List keys;
    keys.reserve(std::min<std::uint64_t>(most, 256));
    while (keys.size() < most) {
      const py::object key = next_of(iterator);
      if (!key) {
        break;
      }
      keys.push_back(key_of(key, as_index_));
    }
    return keys;
  }

  Ref source_;
  Ref save_;
  Counting counting_;
  bool as_index_;
  bool started_ = false;
  bool ended_ = false;
  std::uint64_t taken_ = 0;
};

Key key_for(std::uint64_t seed, std::uint64_t epoch) {
  return sampler_key(epoch_key(seed, epoch));
}

/// The indices are the int64 tensor that `draw` returns when the first of them is due.
Sampler drawn_sampler(std::uint64_t size, py::handle draw) {
  return {size, [draw = std::make_shared<Ref>(draw)](Key /*epoch*/) -> Sampler::Order {
            return [draw, drawn = Tensor(),
                    indices = std::span<const std::int64_t>()](std::uint64_t position) mutable {
              if (!drawn.defined()) {
                drawn =
                    with_python([&] { return lowered(from_python(draw->get()())).as_tensor(); });
                indices = {drawn.data<std::int64_t>(), static_cast<std::size_t>(drawn.numel())};
              }
              return indices[position];
            };
          }};
}

void bind_rules(py::module_& module) {
  using Count = std::uint64_t;
  py::class_<Sampler>(module, "Sampler").def("__len__", &Sampler::size);
  module.def("drawn_sampler", &drawn_sampler);
  module.def("sequential_sampler", [](Count size) -> Sampler { return SequentialSampler(size); });
  module.def("random_sampler", [](Count size, bool replacement, Count count) -> Sampler {
    return RandomSampler(size, replacement, count);
  });
  module.def("weighted_sampler",
             [](const std::vector<double>& weights, Count count, bool replacement) -> Sampler {
               return WeightedRandomSampler(weights, count, replacement);
             });
  module.def("distributed_sampler",
             [](Count size, Count replicas, Count rank, bool shuffle, bool drop_last) -> Sampler {
               return DistributedSampler(size, replicas, rank, shuffle, drop_last);
             });
}

}  // namespace

void bind_sampler(py::module_& module) {
  bind_rules(module);
  py::class_<HostKeys>(module, "Keys")
      .def(py::init([](const Sampler& sampler, std::uint64_t seed, std::uint64_t epoch,
                       std::uint64_t batch_size, bool drop_last) {
        return HostKeys{key_source(sampler, {batch_size, drop_last}, key_for(seed, epoch))};
      }))
      .def(py::init([](py::handle source, std::uint64_t batch_size, bool drop_last, bool as_index,
                       py::handle save) {
        return HostKeys{
            std::make_shared<PythonKeys>(source, Counting{batch_size, drop_last}, as_index, save)};
      }))
      .def_readwrite("rank", &HostKeys::rank)
      .def_readwrite("world_size", &HostKeys::world_size)
      .def_readwrite("steady", &HostKeys::steady)
      .def("next_batch",
           [](HostKeys& self) { return to_python(self.source->next().value_or(List())); });
  module.def("place_in_job", [] {
    const std::optional<JobPlace> place = place_in_job();
    return place ? std::optional(std::pair(place->rank, place->world_size)) : std::nullopt;
  });
  module.def("fold",
             [](std::uint64_t key, std::uint64_t number) { return Key(key).fold(number).bits(); });
}

}  // namespace hr::python
