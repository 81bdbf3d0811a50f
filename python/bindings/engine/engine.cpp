#include "python/bindings/engine/engine.h"

#include "python/bindings/engine/function.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/tensor_type.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_tensor(py::module_& module) {
  bind_objects(module);
  std::vector<PyType_Slot> slots;
  add_protocols(slots);
  add_properties(slots);
  bind_tensor_type(module, std::move(slots));
  bind_settings(module);
  define_handlers();
  bind_functions(module);
  bind_nested(module);
  bind_sharing(module);
}

}  // namespace hr::python
