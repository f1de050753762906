#include <fstream>
#include <iterator>
#include <span>
#include <vector>

#include "target.hpp"

int main(int argc, char** argv) {
  for (const char* path : std::span{argv + 1, argv + argc}) {
    std::fprintf(stderr, "Running: %s\n", path);
    std::ifstream file{path, std::ios::binary};
    require(file.is_open(), "the file can be opened");
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>{file}, {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
