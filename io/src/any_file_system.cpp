#include "any_file_system.hpp"

#include <mutex>

#include "s3_file_system.hpp"
#include "webhdfs_file_system.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool is_in_s3(std::string_view path) { return scheme_of(path) == "s3" || scheme_of(path) == "s3a"; }
bool is_in_hdfs(std::string_view path) { return scheme_of(path) == "webhdfs" || scheme_of(path) == "swebhdfs"; }

class AnyFileSystem final : public FileSystem {
public:
  explicit AnyFileSystem(WaitOutOutage wait_out) : wait_out_{std::move(wait_out)} {}

  void make_folder(const std::string& path) override { holder_of(path).make_folder(path); }
  void sync_folder(const std::string& path) override { holder_of(path).sync_folder(path); }
  std::vector<std::string> list(const std::string& folder) override { return holder_of(folder).list(folder); }
  std::vector<FolderEntry> list_entries(const std::string& folder) override {
    return holder_of(folder).list_entries(folder);
  }
  FileStatus status(const std::string& path) override { return holder_of(path).status(path); }
  std::string canonical(const std::string& path) override { return holder_of(path).canonical(path); }
  std::unique_ptr<FileWriter> create(const std::string& path) override { return holder_of(path).create(path); }
  std::unique_ptr<FileReader> open(const std::string& path) override { return holder_of(path).open(path); }
  bool publish(const std::string& path, std::string_view bytes) override {
    return holder_of(path).publish(path, bytes);
  }
  bool rename(const std::string& from, const std::string& to) override {
    return holder_of(is_remote(to) ? to : from).rename(from, to);
  }
  void remove(const std::string& path) override { holder_of(path).remove(path); }
  std::unique_ptr<FileLock> try_lock(const std::string& path) override { return holder_of(path).try_lock(path); }
  bool appends(const std::string& path) override { return holder_of(path).appends(path); }
  std::unique_ptr<DraftWriter> create_draft(const std::string& hidden, const std::string& target) override {
    return holder_of(target).create_draft(hidden, target);
  }
  bool commit(const std::string& ticket, const std::string& target) override {
    return holder_of(target).commit(ticket, target);
  }
  void discard_uploads(const std::string& folder, FunctionRef<bool(const std::string&)> stale) override {
    holder_of(folder).discard_uploads(folder, stale);
  }

private:
  FileSystem& holder_of(const std::string& path) {
    check_scheme(path);
    if (!is_remote(path)) return *local_;
    const std::scoped_lock lock{mutex_};
    std::shared_ptr<FileSystem>& holder = is_in_s3(path) ? s3_ : hdfs_;
    if (!holder) holder = is_in_s3(path) ? s3_file_system(wait_out_) : webhdfs_file_system(wait_out_);
    return *holder;
  }

  WaitOutOutage wait_out_;
  std::shared_ptr<FileSystem> local_ = local_file_system();
  std::mutex mutex_;
  std::shared_ptr<FileSystem> s3_, hdfs_;
};

}  // namespace

std::shared_ptr<FileSystem> any_file_system(WaitOutOutage wait_out) {
  return std::make_shared<AnyFileSystem>(std::move(wait_out));
}

void check_scheme(const std::string& path) {
  if (is_in_s3(path) || is_in_hdfs(path)) return;
  // An empty $BUCKET in s3://$BUCKET must not put checkpoints in a local folder named "s3:".
  if (path == "s3:" || path.starts_with("s3:/"))
    throw UsageError{"a path in S3 names no bucket. Write s3://BUCKET/FOLDER."};
  if (path.starts_with("hdfs:/")) {
    throw UsageError{printable(path) +
                     ": Weir reaches HDFS through its HTTP interface. Write webhdfs://NAMENODE:9870/PATH, with the "
                     "port of the NameNode's web page."};
  }
  if (is_remote(path)) {
    throw UsageError{"Weir has no file system for " + quote(std::string{scheme_of(path)} + "://") +
                     ". A path is local, or starts with s3:// or webhdfs://."};
  }
}

}  // namespace weir::detail
