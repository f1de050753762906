#include "parquet_loading.hpp"

#include <dlfcn.h>

#include "io/src/remote_files.hpp"
#include "text.hpp"
#include "value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail {

const ParquetModule& parquet_module() {
  static const ParquetModule* const module = [] {
    // The build and the package put its folder on the program's search path.
    const std::string path = environment_variable({"WEIR_PARQUET_MODULE"}, "libweir_parquet.so");
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* const entry = library != nullptr ? dlsym(library, "weir_parquet_module_1") : nullptr;
    if (entry != nullptr) return reinterpret_cast<decltype(&weir_parquet_module_1)>(entry)();
    throw UsageError{"Parquet needs Weir's module for Apache Arrow, which did not load (" + printable(dlerror()) +
                     ").\nInstall Arrow's libparquet, 21 or later, and build Weir again. ./scripts/build does both."};
  }();
  return *module;
}

bool ParquetCalls::call_back(FunctionRef<void()> action) noexcept {
  try {
    action();
    return true;
  } catch (...) {
    thrown_ = std::current_exception();
    return false;
  }
}

void ParquetCalls::call(FunctionRef<void()> action) {
  try {
    action();
  } catch (const std::exception& error) {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    constexpr std::size_t longest = 300;
    std::string_view words = trim(std::string_view{error.what()}.substr(0, longest));
    if (words.ends_with('.')) words.remove_suffix(1);
    throw ValueError{printable(words)};
  }
}

}  // namespace weir::detail
