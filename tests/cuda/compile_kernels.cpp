/// Compiles kernels with a plugin's NVRTC, which needs no GPU.
///
/// Usage: compile_kernels PLUGIN ARCHITECTURE, with a line "NAME\tHEADER[\tHEADER]" for each kernel
/// on standard input. It answers each with the compiler's complaint, if any, and a zero byte.

#include <dlfcn.h>

#include <iostream>
#include <sstream>

#include "tensor_engine/cuda/sources.h"

int main(int count, char** arguments) try {
  void* plugin = count == 3 ? ::dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (plugin == nullptr) {
    std::cerr << (count == 3 ? ::dlerror() : "usage: compile_kernels PLUGIN ARCHITECTURE") << '\n';
    return 2;
  }
  auto* entry = reinterpret_cast<hr::cuda::Entry*>(::dlsym(plugin, hr::cuda::kEntryName));
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string name;
    std::string first;
    std::string second;
    std::getline(std::getline(std::getline(fields, name, '\t'), first, '\t'), second);
    const char* headers[] = {first.c_str(), second.empty() ? nullptr : second.c_str()};
    const hr::cuda::Status status =
        entry()->compile(hr::cuda::Program(headers).source(name), std::stoi(arguments[2]));
    std::cout << status.message << '\0' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
