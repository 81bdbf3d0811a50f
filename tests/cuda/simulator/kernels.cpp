/// NVRTC, which here is g++ making a shared library, and the loading and launching of those.

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "tests/cuda/simulator/control.h"
#include "tests/cuda/simulator/grid.h"

namespace fs = std::filesystem;

struct _nvrtcProgram {
  std::string text;
  std::map<std::string, std::string> headers;
  std::string name;
  std::string log;

  /// Its size in eight bytes, and the library.
  std::string image;
};

namespace sim {
namespace {

constexpr const char* kEntry = "hr_sim_entry";

// Precompiling costs about as much as it saves in so many kernels.
constexpr int kUsesBeforePrecompiling = 6;

struct Scratch {
  Scratch() { require(::mkdtemp(path.data()) != nullptr, 1, "no temporary folder can be made"); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    if (owner == ::getpid()) {
      fs::remove_all(path, ignored);
    }
  }

  std::string write(const std::string& name, std::string_view bytes) const {
    const fs::path file = fs::path(path) / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

  std::string path = fs::temp_directory_path() / "headrace-kernel-XXXXXX";
  pid_t owner = ::getpid();
};

std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string own_path() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<const void*>(&read_file), &self);
  return self.dli_fname;
}

using Words = std::vector<std::string>;

/// The sanitizers call grid.cpp at each access.
Words compiler_options() {
  return {"-std=c++20",
          "-O0",
          "-w",
          "-pipe",
          "-fPIC",
          "-nostdinc",
          "-fvisibility=hidden",
          "-fno-exceptions",
          "-fno-rtti",
          "-fno-asynchronous-unwind-tables",
          "-fno-strict-aliasing",
          "-fno-extern-tls-init",
          "-fno-math-errno",
          "-ffp-contract=off",
          "-fmax-errors=5",
          "-fsanitize=kernel-address,alignment",
          "--param=asan-instrumentation-with-call-threshold=0"};
}

Words linker_options() {
  Words options{"-shared", "-nostdlib", "-lgcc", "-s",
                "-Wl,--wrap=__asan_handle_no_return,--wrap=__ubsan_handle_type_mismatch_v1"};
  for (const std::string size : {"1", "2", "4", "8", "16", "N"}) {
    options.push_back("-Wl,--wrap=__asan_load" + size + "_noabort,--wrap=__asan_store" + size +
                      "_noabort");
  }
  return options;
}

bool run_program(Words words, const std::string& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  while (error == 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

/// The name and the headers, as `hr_sim_loaded_kernel` gives them.
std::string description_of(const _nvrtcProgram& program) {
  std::string description = program.name;
  std::istringstream lines(program.text);
  for (std::string line; std::getline(lines, line) && line.starts_with("#include");) {
    description += '\t' + line.substr(line.find('"') + 1, line.rfind('"') - line.find('"') - 1);
  }
  return description;
}

/// The files of a program's text, which all its instances share while the process lasts.
class Workshop {
 public:
  static Workshop& of(const _nvrtcProgram& program) {
    static std::map<std::pair<std::string, decltype(program.headers)>, Workshop> all;
    return all.try_emplace({program.text, program.headers}, program).first->second;
  }

  explicit Workshop(const _nvrtcProgram& program)
      : header_(folder_.write("program.h", "#include <builtins.h>\n" + program.text)) {
    for (const auto& [path, text] : program.headers) {
      folder_.write(path, text);
    }
  }

  bool compile(_nvrtcProgram& program) {
    if (++uses_ == kUsesBeforePrecompiling) {
      run_compiler({"-x", "c++-header", header_}, {});
    }
    std::ostringstream main;
    main << "#pragma GCC visibility push(default)\nextern \"C\" {\n"
         << "void " << kEntry << "(const void* p) { hr_sim_call(&" << program.name << ", p); }\n"
         << "size_t hr_sim_argument_size = hr_sim_size_of(&" << program.name << ");\n"
         << "char hr_sim_description[] = R\"-(" << description_of(program) << ")-\";\n"
         << "thread_local char hr_sim_anchor;\n}\n";
    const std::string output = folder_.path + "/kernel.so";
    const bool compiled = run_compiler(
        {"-include", header_, folder_.write("kernel.cpp", main.str()), own_path(), "-o", output},
        linker_options());
    program.log = read_file(folder_.path + "/log");
    const std::string library = read_file(output);
    const std::size_t size = library.size();
    program.image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
    return compiled;
  }

 private:
  bool run_compiler(const Words& files, const Words& last) const {
    Words words{"g++", "-I", folder_.path, "-I", HR_SIM_HEADERS};
    for (const Words& part : {compiler_options(), files, last}) {
      words.insert(words.end(), part.begin(), part.end());
    }
    return run_program(words, folder_.path + "/log");
  }

  Scratch folder_;
  std::string header_;
  int uses_ = 0;
};

struct Loaded {
  std::string description;
  Kernel kernel;
};

std::deque<Loaded>& loaded() {
  static auto* const kLoaded = new std::deque<Loaded>;
  return *kLoaded;
}

void find_segments(Kernel& kernel) {
  Dl_info info{};
  ::dladdr(reinterpret_cast<const void*>(kernel.entry), &info);
  kernel.image_start = static_cast<const std::byte*>(info.dli_fbase);
  const auto* header = static_cast<const Elf64_Ehdr*>(info.dli_fbase);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(kernel.image_start + header->e_phoff);
  for (int i = 0; i < header->e_phnum; ++i) {
    if (segments[i].p_type == PT_LOAD) {
      kernel.image_size = segments[i].p_vaddr + segments[i].p_memsz;
    } else if (segments[i].p_type == PT_TLS) {
      kernel.shared_size = segments[i].p_memsz;
    }
  }
}

nvrtcResult enter_nvrtc(const char* function, const std::function<void()>& body) {
  return static_cast<nvrtcResult>(enter(function, body));
}

}  // namespace
}  // namespace sim

using namespace sim;

const char* nvrtcGetErrorString(nvrtcResult) {
  return last_reason();
}

// No real version has this number, and it changes with all that a compiled kernel depends on.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  static const std::size_t kHash = [] {
    std::size_t hash = 0;
    for (const auto& entry : fs::recursive_directory_iterator(HR_SIM_HEADERS)) {
      hash += entry.is_regular_file() ? std::hash<std::string>()(read_file(entry)) : 0;
    }
    for (const std::string& option : compiler_options()) {
      hash += std::hash<std::string>()(option);
    }
    return hash;
  }();
  *major = -1;
  *minor = static_cast<int>(kHash >> 33);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* numArchs) {
  *numArchs = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* supportedArchs) {
  *supportedArchs = 80;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char*, int numHeaders,
                               const char* const* headers, const char* const* includeNames) {
  return enter_nvrtc(__func__, [&] {
    *prog = new _nvrtcProgram{src};
    for (int i = 0; i < numHeaders; ++i) {
      (*prog)->headers[includeNames[i]] = headers[i];
    }
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  *prog = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char* const name_expression) {
  return enter_nvrtc(__func__, [&] { prog->name = name_expression; });
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int, const char* const*) {
  return enter_nvrtc(__func__, [&] {
    require(Workshop::of(*prog).compile(*prog), NVRTC_ERROR_COMPILATION, "NVRTC_ERROR_COMPILATION");
  });
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, std::size_t* logSizeRet) {
  return enter_nvrtc(__func__, [&] { *logSizeRet = prog->log.size() + 1; });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  return enter_nvrtc(__func__, [&] { std::memcpy(log, prog->log.c_str(), prog->log.size() + 1); });
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char* const name_expression,
                                const char** lowered_name) {
  return enter_nvrtc(__func__, [&] {
    require(prog->name == name_expression, NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID, "no such name");
    *lowered_name = kEntry;
  });
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, std::size_t* cubinSizeRet) {
  return enter_nvrtc(__func__, [&] { *cubinSizeRet = prog->image.size(); });
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  return enter_nvrtc(__func__, [&] { prog->image.copy(cubin, prog->image.size()); });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  return enter_runtime(__func__, [&] {
    std::size_t size = 0;
    std::memcpy(&size, code, sizeof size);
    const std::string_view bytes(static_cast<const char*>(code) + sizeof size, size);
    void* opened = ::dlopen(Scratch().write("kernel.so", bytes).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (opened == nullptr) {
      throw Refusal{cudaErrorInvalidKernelImage, ::dlerror()};
    }
    *library = static_cast<cudaLibrary_t>(opened);
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* pKernel, cudaLibrary_t library, const char* name) {
  return enter_runtime(__func__, [&] {
    void* entry = ::dlsym(library, name);
    require(entry != nullptr, cudaErrorSymbolNotFound, "named symbol not found");
    const std::string description = static_cast<char*>(::dlsym(library, "hr_sim_description"));
    Kernel kernel{description.substr(0, description.find('\t')), library,
                  reinterpret_cast<void (*)(const void*)>(entry),
                  *static_cast<std::size_t*>(::dlsym(library, "hr_sim_argument_size"))};
    find_segments(kernel);
    loaded().push_back({description, kernel});
    *pKernel = reinterpret_cast<cudaKernel_t>(&loaded().back().kernel);
  });
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             std::size_t sharedMem, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    const auto* kernel = static_cast<const Kernel*>(func);
    const std::size_t threads = std::size_t{blockDim.x} * blockDim.y * blockDim.z;
    require(threads >= 1 && threads <= 1024 && blockDim.z <= 64 && gridDim.x - 1 < 0x7fffffffU &&
                gridDim.y - 1 < 65535 && gridDim.z - 1 < 65535,
            cudaErrorInvalidConfiguration, "invalid configuration argument");
    // The simulator has one variable of its own there.
    require(sharedMem <= kSharedMemory && sharedMem + kernel->shared_size <= kSharedMemory + 16,
            cudaErrorInvalidValue, "too much shared memory");
    std::vector<std::byte> argument(kernel->argument_size);
    std::memcpy(argument.data(), args[0], kernel->argument_size);
    enqueue(stream, [=, argument = std::move(argument)] {
      run_grid(*kernel, gridDim, blockDim, sharedMem, argument.data());
    });
  });
}

const char* hr_sim_loaded_kernel(std::size_t number) {
  const std::scoped_lock lock(machine_lock());
  return number < loaded().size() ? loaded()[number].description.c_str() : nullptr;
}
