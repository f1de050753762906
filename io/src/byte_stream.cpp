#include "byte_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "descriptor.hpp"
#include "paths.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

class FileStream final : public ByteStream {
public:
  FileStream(std::unique_ptr<FileReader> file, std::string name, AtEndOfFile at_end)
      : file_{std::move(file)}, name_{std::move(name)}, at_end_{at_end} {}

  std::size_t read(std::span<char> target) override {
    if (ended_) return 0;
    const auto count = file_->read_at(offset_, target);
    offset_ += count;
    if (count == 0) reach_end();
    return count;
  }

  bool skip(std::uint64_t count) override {
    offset_ += count;
    return offset_ <= file_->size();
  }

  bool ended() const override { return ended_; }
  bool wait(Duration /*longest*/) override { return false; }
  bool is_file() const override { return true; }
  bool seeks() const override { return true; }
  std::optional<std::uint64_t> bytes_left() override { return std::max(file_->size(), offset_) - offset_; }
  const std::string& name() const override { return name_; }

private:
  void reach_end() {
    if (file_->size() < offset_)
      throw Error{printable(name_) + ": the file was cut short while it was being read. Write new data to a new file."};
    ended_ = at_end_ == AtEndOfFile::end;
  }

  std::unique_ptr<FileReader> file_;
  std::string name_;
  AtEndOfFile at_end_;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
};

class PipeStream final : public ByteStream {
public:
  PipeStream(Descriptor pipe, std::string name) : pipe_{std::move(pipe)}, name_{std::move(name)} {}

  std::size_t read(std::span<char> target) override {
    if (ended_ || !becomes_readable(Duration::zero())) return 0;
    const auto count = ::read(pipe_.get(), target.data(), target.size());
    if (count < 0) {
      if (errno == EAGAIN || errno == EINTR) return 0;
      throw_errno(name_, "read");
    }
    ended_ = count == 0;
    return static_cast<std::size_t>(count);
  }

  bool wait(Duration longest) override {
    becomes_readable(longest);
    return true;
  }

  bool ended() const override { return ended_; }
  bool is_file() const override { return false; }
  std::optional<std::uint64_t> bytes_left() override { return std::nullopt; }
  const std::string& name() const override { return name_; }

private:
  bool becomes_readable(Duration longest) const {
    pollfd request{.fd = pipe_.get(), .events = POLLIN, .revents = 0};
    return ::poll(&request, 1, static_cast<int>(longest.count())) > 0;
  }

  Descriptor pipe_;
  std::string name_;
  bool ended_ = false;
};

/// A file that the shell has opened as standard input. The shell shares its offset: the file starts where an earlier
/// command stopped reading, and a later one goes on where Weir did.
class RedirectedFile final : public FileReader {
public:
  RedirectedFile(Descriptor file, std::string name)
      : file_{std::move(file)}, name_{std::move(name)}, start_{::lseek(file_.get(), 0, SEEK_CUR)} {}

  std::size_t read_at(std::uint64_t offset, std::span<char> target) override {
    const auto from = static_cast<std::uint64_t>(start_) + offset;
    const auto count = read_fully_at(file_, from, target, name_);
    ::lseek(file_.get(), static_cast<off_t>(from + count), SEEK_SET);
    return count;
  }

  std::uint64_t size() override {
    const auto whole = file_size(file_, name_);
    return whole - std::min<std::uint64_t>(whole, start_);
  }

private:
  Descriptor file_;
  std::string name_;
  off_t start_;
};

/// An input that can be read only once, and what has been read of it.
struct PeekedInput {
  std::unique_ptr<ByteStream> stream;
  std::string bytes;
};

class ReplayedStream final : public ByteStream {
public:
  ReplayedStream(std::shared_ptr<PeekedInput> input, bool keeps_bytes)
      : input_{std::move(input)}, keeps_bytes_{keeps_bytes} {}

  std::size_t read(std::span<char> target) override {
    const bool replays = left() > 0;
    const auto count =
        replays ? input_->bytes.copy(target.data(), target.size(), offset_) : input_->stream->read(target);
    if (!replays && keeps_bytes_) input_->bytes.append(target.data(), count);
    if (replays || keeps_bytes_) offset_ += count;
    return count;
  }

  bool ended() const override { return left() == 0 && input_->stream->ended(); }
  bool wait(Duration longest) override { return left() > 0 || input_->stream->wait(longest); }
  bool is_file() const override { return input_->stream->is_file(); }
  std::optional<std::uint64_t> bytes_left() override {
    const auto beyond = input_->stream->bytes_left();
    return beyond ? std::optional{*beyond + left()} : std::nullopt;
  }
  const std::string& name() const override { return input_->stream->name(); }

private:
  std::size_t left() const { return input_->bytes.size() - offset_; }

  std::shared_ptr<PeekedInput> input_;
  bool keeps_bytes_;
  std::size_t offset_ = 0;
};

/// Puts `next` in place of what is kept for a path, and returns that.
std::shared_ptr<PeekedInput> exchange_peeked(const std::string& path, std::shared_ptr<PeekedInput> next) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<PeekedInput>> peeked;
  const std::lock_guard lock{mutex};
  auto former = peeked.extract(path);
  if (next) peeked.emplace(path, std::move(next));
  return former ? former.mapped() : nullptr;
}

std::unique_ptr<ByteStream> open_standard_input(AtEndOfFile at_end) {
  const std::string name = "standard input";
  Descriptor input{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  struct stat status {};
  if (!input || ::fstat(input.get(), &status) != 0) throw_errno(name, "open");
  if (!S_ISREG(status.st_mode)) return std::make_unique<PipeStream>(std::move(input), name);
  return std::make_unique<FileStream>(std::make_unique<RedirectedFile>(std::move(input), name), name, at_end);
}

std::unique_ptr<ByteStream> open_pipe(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  Descriptor pipe{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!pipe) throw_errno(path, "open");
  return std::make_unique<PipeStream>(std::move(pipe), path);
}

}  // namespace

bool ByteStream::skip(std::uint64_t count) {
  std::string dropped(64 << 10, '\0');
  while (count > 0) {
    const auto got = read({dropped.data(), std::min<std::uint64_t>(count, dropped.size())});
    if (got == 0) return false;
    count -= got;
  }
  return true;
}

bool is_read_once(FileSystem& files, const std::string& path) {
  return path == "-" || (!is_remote(path) && files.status(path).kind == FileStatus::Kind::pipe);
}

std::unique_ptr<ByteStream> open_stream(FileSystem& files, const std::string& path, AtEndOfFile at_end) {
  if (auto peeked = exchange_peeked(path, nullptr))
    return std::make_unique<ReplayedStream>(std::move(peeked), /*keeps_bytes=*/false);
  if (path == "-") return open_standard_input(at_end);
  if (is_read_once(files, path)) return open_pipe(path);
  auto file = files.open(path);
  if (!file) {
    const auto status = files.status(path);
    errno = status.why_missing ? status.why_missing.value() : ENOENT;
    throw_errno(path, "open");
  }
  return std::make_unique<FileStream>(std::move(file), path, at_end);
}

std::unique_ptr<ByteStream> peek_at_stream(FileSystem& files, const std::string& path) {
  auto stream = open_stream(files, path, AtEndOfFile::end);
  if (!is_read_once(files, path)) return stream;
  const auto input = std::make_shared<PeekedInput>(PeekedInput{std::move(stream)});
  exchange_peeked(path, input);
  return std::make_unique<ReplayedStream>(input, /*keeps_bytes=*/true);
}

}  // namespace weir::detail
