#include "webhdfs_file_system.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "webhdfs_client.hpp"
#include "weir/detail/clock.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t hdfs_bytes_per_call = 8 << 20;

FileStatus hdfs_status_in(const boost::property_tree::ptree& entry) {
  return {.kind = entry.get("type", "") == "DIRECTORY" ? FileStatus::Kind::folder : FileStatus::Kind::file,
          .size = entry.get<std::uint64_t>("length", 0),
          .identity = entry.get<std::uint64_t>("fileId", 0),
          .modified = entry.get<std::int64_t>("modificationTime", 0) * nanos_per_milli};
}

boost::property_tree::ptree part_of_answer(const HdfsAnswer& answer, const char* name, const HdfsPath& path) {
  const auto json = answer.json();
  if (const auto part = json.get_child_optional(name)) return *part;
  throw Error{path.text + ": the answer is not one of HDFS. Check the address."};
}

FileStatus hdfs_status_in(const HdfsAnswer& answer, const HdfsPath& path) {
  return answer.missing ? FileStatus::missing() : hdfs_status_in(part_of_answer(answer, "FileStatus", path));
}

FileStatus hdfs_status(WebHdfsClient& client, const HdfsPath& path) {
  return hdfs_status_in(client.send(path, {.operation = "GETFILESTATUS"}), path);
}

class HdfsReader final : public RangeReader {
public:
  HdfsReader(std::shared_ptr<WebHdfsClient> client, HdfsPath path, const FileStatus& status)
      : client_{std::move(client)}, path_{std::move(path)}, status_{status} {}

  std::uint64_t size() override { return status().size; }

  /// It is asked for often, and so may be a second old.
  FileStatus status() override {
    if (std::chrono::steady_clock::now() - looked_at_ > std::chrono::seconds{1}) is_still_there();
    return status_;
  }

private:
  bool is_still_there() {
    const FileStatus now = hdfs_status(*client_, path_);
    looked_at_ = std::chrono::steady_clock::now();
    if (now.identity == status_.identity) status_ = now;
    return now.identity == status_.identity;
  }

  /// Each call finds the file by its name, which another may have by now.
  std::string fetch(std::uint64_t from, std::size_t count) override {
    auto answer = client_->send(path_, {.operation = fmt::format("OPEN&offset={}&length={}", from, count)});
    if (answer.body.empty() || !is_still_there())
      throw TransientError{path_.text + ": was moved, removed or replaced while it was read."};
    return std::move(answer.body);
  }

  std::shared_ptr<WebHdfsClient> client_;
  HdfsPath path_;
  FileStatus status_;
  std::chrono::steady_clock::time_point looked_at_ = std::chrono::steady_clock::now();
};

class HdfsWriter final : public FileWriter {
public:
  HdfsWriter(std::shared_ptr<WebHdfsClient> client, HdfsPath path)
      : client_{std::move(client)}, path_{std::move(path)} {}

  void append(std::string_view bytes) override {
    held_ += bytes;
    if (held_.size() >= hdfs_bytes_per_call) finish();
  }

  void finish() override {
    if (written_ == 0) client_->send(path_, {.method = "PUT", .operation = "CREATE&overwrite=true", .body = held_});
    else if (!held_.empty()) append_held();
    written_ += std::exchange(held_, {}).size();
  }

private:
  /// An append that failed may have added any part of its bytes, so each try asks how many are there.
  void append_held() {
    const auto length = [&] {
      return hdfs_status_in(client_->send_once(path_, {.operation = "GETFILESTATUS"}), path_).size;
    };
    const std::uint64_t wanted = written_ + held_.size();
    std::uint64_t found = 0;
    client_->patiently(path_, [&] {
      found = length();
      if (found < written_ || found >= wanted) return;
      client_->send_once(
          path_, {.method = "POST", .operation = "APPEND", .body = std::string_view{held_}.substr(found - written_)});
      found = length();
    });
    if (found != wanted)
      throw TransientError{
          fmt::format("{}: HDFS has {} bytes of this file, and Weir wrote {}.", path_.text, found, wanted)};
  }

  std::shared_ptr<WebHdfsClient> client_;
  HdfsPath path_;
  std::string held_;
  std::uint64_t written_ = 0;
};

class WebHdfsFileSystem final : public RemoteFileSystem {
public:
  explicit WebHdfsFileSystem(WaitOutOutage wait_out) : client_{std::make_shared<WebHdfsClient>(std::move(wait_out))} {}

  void make_folder(const std::string& path) override {
    client_->send(HdfsPath{path}, {.method = "PUT", .operation = "MKDIRS"});
  }

  std::vector<FolderEntry> list_entries(const std::string& folder) override {
    const HdfsPath path{folder};
    const auto answer = client_->send(path, {.operation = "LISTSTATUS"});
    std::vector<FolderEntry> entries;
    if (answer.missing) return entries;
    for (const auto& [unnamed, entry] : part_of_answer(answer, "FileStatuses.FileStatus", path)) {
      // A file lists itself, without a name.
      if (auto name = entry.get("pathSuffix", ""); !name.empty())
        entries.push_back({std::move(name), hdfs_status_in(entry)});
    }
    std::ranges::sort(entries, {}, &FolderEntry::name);
    return entries;
  }

  FileStatus status(const std::string& path) override { return hdfs_status(*client_, HdfsPath{path}); }

  std::unique_ptr<FileWriter> create(const std::string& path) override {
    return std::make_unique<HdfsWriter>(client_, HdfsPath{path});
  }

  std::unique_ptr<FileReader> open(const std::string& path) override {
    const FileStatus found = status(path);
    if (found.kind != FileStatus::Kind::file) return nullptr;
    return std::make_unique<HdfsReader>(client_, HdfsPath{path}, found);
  }

  /// This rename refuses to replace. If its answer is lost and it is repeated, the file's identity tells whose it is.
  bool publish(const std::string& path, std::string_view bytes) override {
    const std::string draft = fmt::format("{}/.draft-{}", folder_of(path), unique_name());
    client_->send(HdfsPath{draft}, {.method = "PUT", .operation = "CREATE&overwrite=true", .body = bytes});
    const std::uint64_t identity = status(draft).identity;
    if (send_rename(draft, path, "").json().get("boolean", false)) return true;
    remove(draft);
    return identity != 0 && status(path).identity == identity;
  }

  bool rename(const std::string& from, const std::string& to) override {
    return !send_rename(from, to, "&renameoptions=OVERWRITE").missing;
  }

  void remove(const std::string& path) override {
    client_->send(HdfsPath{path}, {.method = "DELETE", .operation = "DELETE"});
  }

private:
  HdfsAnswer send_rename(const std::string& from, const std::string& to, const char* options) const {
    return client_->send(
        HdfsPath{from},
        {.method = "PUT", .operation = "RENAME&destination=" + url_escaped(HdfsPath{to}.path) + options});
  }

  std::shared_ptr<WebHdfsClient> client_;
};

}  // namespace

std::shared_ptr<FileSystem> webhdfs_file_system(WaitOutOutage wait_out) {
  return std::make_shared<WebHdfsFileSystem>(std::move(wait_out));
}

}  // namespace weir::detail
