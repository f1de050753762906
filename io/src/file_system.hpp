#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

class FileWriter {
public:
  virtual ~FileWriter() = default;
  virtual void append(std::string_view bytes) = 0;
  /// Makes the contents durable and closes the file. Its name is durable after `FileSystem::sync_folder`.
  virtual void finish() = 0;
};

class FileReader {
public:
  virtual ~FileReader() = default;
  /// The next `count` bytes; fewer only at the end.
  virtual std::string read(std::size_t count) = 0;
};

/// Held for as long as it lives, or until the process ends.
class FileLock {
public:
  virtual ~FileLock() = default;
};

/// Where checkpoints and committed output go. Safe from any thread; failures throw.
class FileSystem {
public:
  virtual ~FileSystem() = default;

  virtual void make_folder(const std::string& path) = 0;
  virtual void sync_folder(const std::string& path) = 0;
  /// The names in a folder, sorted; none if it does not exist.
  virtual std::vector<std::string> list(const std::string& folder) = 0;

  virtual std::unique_ptr<FileWriter> create(const std::string& path) = 0;
  /// Null if there is no such file.
  virtual std::unique_ptr<FileReader> open(const std::string& path) = 0;
  /// Creates a whole, durable file in one step. False if the name is taken.
  virtual bool publish(const std::string& path, std::string_view bytes) = 0;
  /// False if there is no such file.
  virtual bool rename(const std::string& from, const std::string& to) = 0;
  /// Does nothing if there is no such file.
  virtual void remove(const std::string& path) = 0;
  /// Null if another holds the lock.
  virtual std::unique_ptr<FileLock> try_lock(const std::string& path) = 0;
};

std::shared_ptr<FileSystem> local_file_system();

std::string read_all(FileReader& reader);

/// The path without its last part.
std::string folder_of(const std::string& path);

/// Sixteen random hexadecimal digits.
std::string unique_name();

/// Writes all of `bytes` to a descriptor; `name` is for the error.
void write_fully(int descriptor, std::string_view bytes, std::string_view name);

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int descriptor) : descriptor_{descriptor} {}
  Descriptor(Descriptor&& other) noexcept : descriptor_{other.descriptor_} { other.descriptor_ = -1; }
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();
  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

private:
  int descriptor_;
};

}  // namespace weir::detail
