#include "byte_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool readable(int descriptor, Duration longest) {
  pollfd request{descriptor, POLLIN, 0};
  return ::poll(&request, 1, static_cast<int>(longest.count())) > 0;
}

/// Whether another file has taken the name, as when a log is rotated. Its lines would never be read.
bool is_replaced(const std::string& path, int descriptor) {
  struct stat named {};
  struct stat opened {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(descriptor, &opened) == 0 &&
         (named.st_ino != opened.st_ino || named.st_dev != opened.st_dev);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for its writer.
ByteInput::ByteInput(const std::string& path, bool follow)
    : name_{path == "-" ? "standard input" : path},
      file_{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)},
      follow_{follow} {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw_errno(name_, "open");
  is_file_ = S_ISREG(status.st_mode);
}

ByteInput::~ByteInput() {
  if (packed_.value_or(false)) ::inflateEnd(&stream_);
}

std::uint64_t ByteInput::file_size() const {
  struct stat status {};
  if (::fstat(file_.get(), &status) != 0) throw_errno(name_, "read");
  return static_cast<std::uint64_t>(status.st_size);
}

std::optional<std::uint64_t> ByteInput::bytes_left() const {
  return is_file_ ? std::optional{std::max(file_size(), raw_offset_) - raw_offset_} : std::nullopt;
}

bool ByteInput::wait(Duration longest) const {
  if (!is_file_) readable(file_.get(), longest);
  return !is_file_;
}

std::size_t ByteInput::read_raw(char* target, std::size_t most) {
  if (raw_ended_ || (!is_file_ && !readable(file_.get(), Duration::zero()))) return 0;
  const auto count = ::read(file_.get(), target, most);
  if (count < 0) {
    if (errno == EAGAIN || errno == EINTR) return 0;
    throw_errno(name_, "read");
  }
  if (count == 0 && is_file_ && file_size() < raw_offset_)
    throw Error{printable(name_) + ": the file was cut short while it was being read. Write new data to a new file."};
  if (count == 0 && is_file_ && follow_ && is_replaced(name_, file_.get()))
    throw Error{printable(name_) + ": the file was replaced while it was being followed. Give new files new names."};
  raw_ended_ = count == 0 && !(follow_ && is_file_);
  raw_offset_ += static_cast<std::size_t>(count);
  return static_cast<std::size_t>(count);
}

bool ByteInput::detect_packing() {
  constexpr std::string_view gzip_magic = "\x1f\x8b";
  for (char byte = 0; held_.size() < gzip_magic.size() && gzip_magic.starts_with(held_) && read_raw(&byte, 1) == 1;)
    held_ += byte;
  if (held_.size() < gzip_magic.size() && gzip_magic.starts_with(held_) && !raw_ended_) return false;
  packed_ = held_ == gzip_magic;
  if (*packed_ && ::inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc{};
  return true;
}

std::size_t ByteInput::read(char* target, std::size_t most) {
  if (!packed_ && !detect_packing()) return 0;
  std::size_t count = 0;
  if (*packed_) {
    count = inflate_into(target, most);
  } else {
    count = held_.copy(target, most);
    held_.erase(0, count);
    if (count < most) count += read_raw(target + count, most - count);
  }
  ended_ = count == 0 && raw_ended_;
  return count;
}

std::size_t ByteInput::inflate_into(char* target, std::size_t most) {
  stream_.next_out = reinterpret_cast<Bytef*>(target);
  stream_.avail_out = static_cast<uInt>(most);
  while (stream_.avail_out > 0) {
    if (held_.empty()) {
      held_.resize(64 << 10);
      held_.resize(read_raw(held_.data(), held_.size()));
    }
    if (held_.empty() && !in_member_) break;
    stream_.next_in = reinterpret_cast<Bytef*>(held_.data());
    stream_.avail_in = static_cast<uInt>(held_.size());
    const int result = ::inflate(&stream_, Z_NO_FLUSH);
    held_.erase(0, held_.size() - stream_.avail_in);
    if (result == Z_BUF_ERROR) {
      if (raw_ended_ && stream_.avail_out == most)
        throw Error{printable(name_) + ": the gzip data is cut short. Fetch the file again."};
      break;
    }
    if (result != Z_OK && result != Z_STREAM_END)
      throw Error{printable(name_) + ": the gzip data is damaged. Fetch the file again."};
    in_member_ = result == Z_OK;
    if (!in_member_) ::inflateReset(&stream_);
  }
  return most - stream_.avail_out;
}

bool ByteInput::skip(std::uint64_t count) {
  if (packed_ == false && held_.empty() && is_file_) {
    raw_offset_ += count;
    return raw_offset_ <= file_size() && ::lseek(file_.get(), static_cast<off_t>(count), SEEK_CUR) >= 0;
  }
  std::string scratch(64 << 10, '\0');
  while (count > 0) {
    const auto got = read(scratch.data(), std::min<std::uint64_t>(count, scratch.size()));
    if (got == 0) return false;
    count -= got;
  }
  return true;
}

}  // namespace weir::detail
