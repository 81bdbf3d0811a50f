/// Opens the libraries that hold BLAS, LAPACK and oneDNN, which loading data must never load.
#pragma once

#include <string>
#include <string_view>

namespace hr::cpu {

/// Looks from the library or program that holds this code, whether it is installed or just built.
std::string plugin_path(std::string_view name);

/// The address of `entry` in the plugin `name`, such as "gemm". The plugin stays open. Throws
/// Error, which starts with `needed_by`, if it cannot be had. Keep the result in an atomic and not
/// in a local static, whose lock a forked child could inherit.
void* plugin_entry(std::string_view name, const char* entry, std::string_view needed_by);

}  // namespace hr::cpu
