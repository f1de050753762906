#include "any_file_system.hpp"

#include <mutex>

#include "s3_file_system.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

class AnyFileSystem final : public FileSystem {
public:
  void make_folder(const std::string& path) override { holder_of(path).make_folder(path); }
  void sync_folder(const std::string& path) override { holder_of(path).sync_folder(path); }
  std::vector<std::string> list(const std::string& folder) override { return holder_of(folder).list(folder); }
  FileStatus status(const std::string& path) override { return holder_of(path).status(path); }
  std::string canonical(const std::string& path) override { return holder_of(path).canonical(path); }
  std::unique_ptr<FileWriter> create(const std::string& path) override { return holder_of(path).create(path); }
  std::unique_ptr<FileReader> open(const std::string& path) override { return holder_of(path).open(path); }
  bool publish(const std::string& path, std::string_view bytes) override {
    return holder_of(path).publish(path, bytes);
  }
  bool rename(const std::string& from, const std::string& to) override {
    return holder_of(is_in_s3(to) ? to : from).rename(from, to);
  }
  void remove(const std::string& path) override { holder_of(path).remove(path); }
  std::unique_ptr<FileLock> try_lock(const std::string& path) override { return holder_of(path).try_lock(path); }

private:
  FileSystem& holder_of(const std::string& path) {
    if (!is_in_s3(path)) {
      // An empty $BUCKET in s3://$BUCKET must not put checkpoints in a local folder named "s3:".
      if (path == "s3:" || path.starts_with("s3:/"))
        throw UsageError{"a path in S3 names no bucket. Write s3://BUCKET/FOLDER."};
      return *local_;
    }
    const std::scoped_lock lock{mutex_};
    if (!s3_) s3_ = s3_file_system();
    return *s3_;
  }

  std::shared_ptr<FileSystem> local_ = local_file_system();
  std::mutex mutex_;
  std::shared_ptr<FileSystem> s3_;
};

}  // namespace

std::shared_ptr<FileSystem> any_file_system() { return std::make_shared<AnyFileSystem>(); }

}  // namespace weir::detail
