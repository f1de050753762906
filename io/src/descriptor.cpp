#include "descriptor.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "weir/error.hpp"

namespace weir::detail {

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void write_fully(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    else if (errno != EINTR) throw_errno(name, "write");
  }
}

std::size_t read_fully_at(const Descriptor& file, std::uint64_t offset, std::span<char> target, std::string_view name) {
  std::size_t filled = 0;
  while (filled < target.size()) {
    const auto rest = target.subspan(filled);
    const auto got = ::pread(file.get(), rest.data(), rest.size(), static_cast<off_t>(offset + filled));
    if (got == 0) break;
    if (got > 0) filled += static_cast<std::size_t>(got);
    else if (errno != EINTR) throw_errno(name, "read");
  }
  return filled;
}

std::uint64_t file_size(const Descriptor& file, std::string_view name) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) throw_errno(name, "read");
  return static_cast<std::uint64_t>(status.st_size);
}

}  // namespace weir::detail
