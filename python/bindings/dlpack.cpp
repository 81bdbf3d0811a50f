/// The DLPack half of exchange.h.
#include <dlpack/dlpack.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "python/bindings/exchange.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/core/layout.h"

namespace hr::python {
namespace {

// Debian 12's header is older than booleans and than the versioned form, so both are named here.
constexpr std::uint8_t kBoolCode = 6;
constexpr std::uint64_t kReadOnlyFlag = 1;

struct Versioned {
  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* manager_ctx = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor dl_tensor{};
};

/// The start of the table of C functions that DLPack 1.2 added, up to the one that is used here.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  std::array<void*, 4> unused;
  int (*describe)(void* object, DLTensor* out);
};

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, Versioned>;
template <class Managed>
constexpr const char* kName = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsed = kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

constexpr std::array<std::pair<DTypeKind, std::uint8_t>, 6> kCodes = {{
    {DTypeKind::boolean, kBoolCode},
    {DTypeKind::unsigned_integer, kDLUInt},
    {DTypeKind::signed_integer, kDLInt},
    {DTypeKind::floating, kDLFloat},
    {DTypeKind::brain_floating, kDLBfloat},
    {DTypeKind::complex, kDLComplex},
}};

DLDataType dl_type(DType dtype) {
  const auto* code = std::ranges::find_if(
      kCodes, [&](const auto& entry) { return entry.first == kind_of(dtype); });
  return {code->second, static_cast<std::uint8_t>(item_size(dtype) * 8), 1};
}

DType dtype_of(DLDataType type) {
  for (const auto& [kind, code] : kCodes) {
    const std::optional<DType> dtype = find_dtype(kind, type.bits / 8);
    if (code == type.code && type.lanes == 1 && type.bits % 8 == 0 && dtype) {
      return *dtype;
    }
  }
  throw TypeError("headrace has no dtype for DLPack's code " + std::to_string(type.code) + " of " +
                  std::to_string(type.bits) + " bits");
}

template <class Managed>
py::capsule export_as(const Tensor& original) {
  // The original may be given another shape, or other memory.
  const Tensor tensor = detached(original);
  struct Export {
    Managed managed{};
    Tensor tensor;
  };
  auto owner = std::make_unique<Export>(Export{{}, tensor});
  Managed& managed = owner->managed;
  managed.manager_ctx = owner.get();
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  managed.dl_tensor = {tensor.raw_data(),
                       {tensor.device().is_cpu() ? kDLCPU : kDLCUDA, tensor.device().index},
                       static_cast<int>(tensor.dim()),
                       dl_type(tensor.dtype()),
                       const_cast<std::int64_t*>(tensor.shape().begin()),
                       const_cast<std::int64_t*>(tensor.strides().begin()),
                       0};
  if constexpr (kIsVersioned<Managed>) {
    managed.flags = tensor.storage()->read_only() ? kReadOnlyFlag : 0;
  }
  py::capsule capsule(&managed, kName<Managed>, [](PyObject* self) {
    // A consumer renames the capsule, and calls the deleter itself.
    if (PyCapsule_IsValid(self, kName<Managed>) != 0) {
      auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, kName<Managed>));
      unused->deleter(unused);
    }
  });
  std::ignore = owner.release();
  return capsule;
}

template <class Managed>
Tensor import_as(py::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kName<Managed>));
  StorageOptions options;
  if constexpr (kIsVersioned<Managed>) {
    if (managed->major != 1) {
      throw py::buffer_error("headrace reads DLPack 1, not " + std::to_string(managed->major));
    }
    options.read_only = (managed->flags & kReadOnlyFlag) != 0;
  }
  const DLTensor& source = managed->dl_tensor;
  if (source.device.device_type == kDLCUDA) {
    options.device = accelerator().resolve(Device::cuda(source.device.device_id));
  } else if (source.device.device_type != kDLCPU && source.device.device_type != kDLCUDAHost) {
    throw py::buffer_error("headrace takes only tensors in host memory or on a CUDA device");
  }
  const auto count = static_cast<std::size_t>(source.ndim);
  const Dims shape(std::span<const std::int64_t>(source.shape, count));
  const Dims strides = source.strides == nullptr
                           ? contiguous_strides(shape)
                           : Dims(std::span<const std::int64_t>(source.strides, count));
  const auto release = [managed] {
    if (managed->deleter != nullptr && Py_IsInitialized() != 0) {
      const Gil gil;
      managed->deleter(managed);
    }
  };
  std::byte* data = static_cast<std::byte*>(source.data) + source.byte_offset;
  const DType dtype = dtype_of(source.dtype);
  if (!is_aligned(data, dtype)) {
    throw std::invalid_argument("the tensor's elements are not aligned; copy it first");
  }
  Tensor tensor = Tensor::from_blob(data, dtype, shape, strides, release, options);
  PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
  return tensor;
}

}  // namespace

py::capsule to_dlpack(const Tensor& tensor, bool versioned) {
  if (!versioned && tensor.storage()->read_only()) {
    throw py::buffer_error("a read-only tensor can be exported only with DLPack 1 or later");
  }
  return versioned ? export_as<Versioned>(tensor) : export_as<DLManagedTensor>(tensor);
}

Tensor from_dlpack(py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kName<Versioned>) != 0) {
    return import_as<Versioned>(capsule);
  }
  if (PyCapsule_IsValid(capsule.ptr(), kName<DLManagedTensor>) != 0) {
    return import_as<DLManagedTensor>(capsule);
  }
  throw TypeError("expected a DLPack capsule that has not been used yet");
}

const void* peek_dlpack(py::handle array, DType dtype, const Dims& shape) {
  static PyObject* const name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject* capsule = _PyType_Lookup(Py_TYPE(array.ptr()), name);
  const auto* table = static_cast<const ExchangeTable*>(
      capsule == nullptr ? nullptr : PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  DLTensor found{};
  if (table == nullptr || table->major != 1 || table->describe == nullptr ||
      table->describe(array.ptr(), &found) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  const DLDataType type = dl_type(dtype);
  bool fits = found.device.device_type == kDLCPU && found.data != nullptr &&
              found.dtype.code == type.code && found.dtype.bits == type.bits &&
              found.dtype.lanes == 1 &&
              std::equal(shape.begin(), shape.end(), found.shape, found.shape + found.ndim);
  std::int64_t step = 1;
  for (std::size_t i = shape.size(); fits && found.strides != nullptr && i-- > 0;) {
    fits = shape[i] == 1 || found.strides[i] == step;
    step *= shape[i];
  }
  return fits ? static_cast<const std::byte*>(found.data) + found.byte_offset : nullptr;
}

py::object to_torch(const Tensor& tensor) {
  static py::handle convert;  // guarded by the GIL, which an import may give up
  if (!convert) {
    convert = py::object(py::module_::import("torch.utils.dlpack").attr("from_dlpack")).release();
  }
  // PyTorch has neither negative strides nor read-only tensors.
  const bool fits = !tensor.storage()->read_only() &&
                    std::ranges::none_of(tensor.strides(), [](auto step) { return step < 0; });
  return convert(export_as<DLManagedTensor>(fits ? tensor : tensor.clone()));
}

}  // namespace hr::python
