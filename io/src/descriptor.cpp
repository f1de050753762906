#include "descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "weir/error.hpp"

namespace weir::detail {

namespace {

/// The program that gave us a descriptor may have made it non-blocking.
void await_room(int descriptor) {
  pollfd request{.fd = descriptor, .events = POLLOUT, .revents = 0};
  ::poll(&request, 1, -1);
}

}  // namespace

void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The lowest free number is taken. It is opened the wrong way round, so that using it still fails.
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void write_fully(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    else if (errno == EAGAIN) await_room(descriptor);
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
