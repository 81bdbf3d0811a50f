#include "python/bindings/errors.h"

#include <cstring>

#include "python/bindings/convert.h"
#include "python/bindings/module.h"
#include "tensor_engine/cpu/linalg/error.h"
#include "tensor_engine/cuda/runtime.h"
#include "value/error_value.h"

namespace hr::python {
namespace {

void set(py::handle type, const std::exception& error) {
  PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
}

void set_instance(const py::object& exception) {
  PyErr_Restore(py::type::of(exception).release().ptr(), exception.inc_ref().ptr(),
                PyException_GetTraceback(exception.ptr()));
}

}  // namespace

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    std::rethrow_exception(thrown);
  } catch (const ForeignError& error) {
    set_instance(to_python(error.exception()).attr("to_raise")(to_text(error.note())));
  } catch (const FileError& error) {
    set_instance(py::handle(PyExc_OSError)(error.code(), std::strerror(error.code()),
                                           to_text(error.path())));
  } catch (const NetworkError& error) {
    set(helper("_errors", "NetworkError"), error);
  } catch (const DataError& error) {
    set(helper("_errors", "DataError"), error);
  } catch (const CollateError& error) {
    set(helper("_errors", "CollateError"), error);
  } catch (const WorkerTimeout& error) {
    set(helper("_errors", "WorkerTimeout"), error);
  } catch (const WorkerDied& error) {
    set(helper("_errors", "WorkerDied"), error);
  } catch (const linalg::LinAlgError& error) {
    set(helper("_errors", "LinAlgError"), error);
  } catch (const cuda::OutOfMemoryError& error) {
    set(helper("_errors", "OutOfMemoryError"), error);
  } catch (const Error& error) {
    set(helper("_errors", "Error"), error);
  } catch (const TypeError& error) {
    set(PyExc_TypeError, error);
  }
}

void bind_errors() {
  py::register_local_exception_translator(translate);
}

}  // namespace hr::python
