#include "file_system.hpp"

#include <fmt/format.h>

#include <random>

namespace weir::detail {

std::string FileReader::read(std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(read_at(next_, bytes));
  next_ += bytes.size();
  return bytes;
}

std::string read_all(FileReader& reader) {
  constexpr std::size_t piece_bytes = 64 << 10;
  std::string bytes;
  for (auto piece = reader.read(piece_bytes); !piece.empty(); piece = reader.read(piece_bytes)) bytes += piece;
  return bytes;
}

std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace weir::detail
