#include "s3_file_system.hpp"

#include <fmt/format.h>

#include <charconv>

#include "answer_text.hpp"
#include "s3_upload.hpp"
#include "weir/detail/key.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Reads the length in a header's value, which may have other text before a slash, as in "bytes 0-9/10".
std::uint64_t object_size_in(std::string_view header, const S3Path& path) {
  const auto digits = header.substr(header.rfind('/') + 1);
  const char* const end = digits.data() + digits.size();
  std::uint64_t size = 0;
  if (std::from_chars(digits.data(), end, size) != std::from_chars_result{end, {}})
    throw Error{path.text() + ": the server does not say how long the object is."};
  return size;
}

/// An object is known by its name alone. S3 tells its time to the second, so its ETag stands in for the fraction.
FileStatus object_status(const S3Path& path, std::uint64_t size, const std::string& modified, const std::string& etag) {
  constexpr std::int64_t nanos_per_second = 1'000'000'000;
  const std::int64_t seconds =
      parse_server_time(modified).value_or(std::chrono::sys_seconds{}).time_since_epoch().count();
  return {.kind = FileStatus::Kind::file,
          .size = size,
          .identity = hash_bytes(path.bucket + '/' + path.key),
          .modified = seconds * nanos_per_second + static_cast<std::int64_t>(hash_bytes(etag) % nanos_per_second)};
}

class S3Reader final : public RangeReader {
public:
  S3Reader(std::shared_ptr<S3Client> client, S3Path path) : client_{std::move(client)}, path_{std::move(path)} {}

  /// Gets the first range, which also tells the object's size and version. False if there is no such object.
  bool open() {
    auto answer = ask_for_range(0, shortest_range);
    // An empty object has no range at all.
    if (answer.refusal == "InvalidRange") answer = client_->send(path_, {.method = "HEAD", .expected = {"NoSuchKey"}});
    if (!answer.refusal.empty()) return false;
    auto& headers = answer.http.headers;
    version_ = headers["etag"];
    const bool whole = answer.http.status != partial_content || answer.http.body.size() < shortest_range;
    status_ = object_status(path_, whole ? answer.http.body.size() : object_size_in(headers["content-range"], path_),
                            headers["last-modified"], version_);
    keep(0, std::move(answer.http.body));
    return true;
  }

  std::uint64_t size() override { return status_.size; }
  FileStatus status() override { return status_; }

private:
  static constexpr long partial_content = 206;

  S3Answer ask_for_range(std::uint64_t from, std::size_t count) const {
    S3Call call{.headers = {fmt::format("Range: bytes={}-{}", from, from + count - 1)},
                .expected = {"NoSuchKey", "PreconditionFailed", "InvalidRange"}};
    if (!version_.empty()) call.headers.push_back("If-Match: " + version_);
    return client_->send(path_, call);
  }

  std::string fetch(std::uint64_t from, std::size_t count) override {
    auto answer = ask_for_range(from, count);
    if (!answer.refusal.empty()) throw Error{path_.text() + ": was removed or replaced while it was read."};
    if (answer.http.status != partial_content || answer.http.body.empty())
      throw Error{path_.text() + ": the server ignores ranges."};
    return std::move(answer.http.body);
  }

  std::shared_ptr<S3Client> client_;
  S3Path path_;
  std::string version_;
  FileStatus status_;
};

std::string prefix_of(const S3Path& folder) { return folder.key.empty() ? "" : folder.key + '/'; }

class S3FileSystem final : public RemoteFileSystem {
public:
  explicit S3FileSystem(WaitOutOutage wait_out) : client_{std::make_shared<S3Client>(std::move(wait_out))} {}

  /// A folder is only a prefix of keys.
  void make_folder(const std::string& /*path*/) override {}

  std::vector<FolderEntry> list_entries(const std::string& folder) override {
    S3Path path{folder};
    const std::string prefix = prefix_of(path);
    S3Call call{.on_bucket = true, .query = {{"delimiter", "/"}, {"list-type", "2"}, {"prefix", prefix}}};
    std::vector<FolderEntry> entries;
    for (bool more = true; more;) {
      const auto page = list_page(S3Path{folder}, call);
      for (const auto& [kind, entry] : page) {
        if (kind != "Contents" && kind != "CommonPrefixes") continue;
        path.key = entry.get(kind == "Contents" ? "Key" : "Prefix", "");
        const bool is_folder = path.key.ends_with('/');
        if (is_folder) path.key.pop_back();
        if (path.key.size() <= prefix.size()) continue;
        entries.push_back({path.key.substr(prefix.size()),
                           is_folder ? FileStatus{.kind = FileStatus::Kind::folder}
                                     : object_status(path, entry.get<std::uint64_t>("Size", 0),
                                                     entry.get("LastModified", ""), entry.get("ETag", ""))});
      }
      more = page.get("IsTruncated", false);
      const auto next = page.get("NextContinuationToken", "");
      if (more && (next.empty() || next == std::exchange(call.query["continuation-token"], next)))
        throw Error{printable(folder) + ": the server cut the listing short, and gave no way to go on."};
    }
    std::ranges::stable_sort(entries, {}, &FolderEntry::name);
    return entries;
  }

  FileStatus status(const std::string& path) override {
    const S3Path object{path};
    if (!object.key.empty()) {
      auto answer = client_->send(object, {.method = "HEAD", .expected = {"NoSuchKey"}});
      auto& headers = answer.http.headers;
      if (answer.refusal.empty())
        return object_status(object, object_size_in(headers["content-length"], object), headers["last-modified"],
                             headers["etag"]);
    }
    const auto page = list_page(
        object, {.on_bucket = true, .query = {{"list-type", "2"}, {"max-keys", "1"}, {"prefix", prefix_of(object)}}});
    return page.count("Contents") == 0 && !object.key.empty() ? FileStatus::missing()
                                                              : FileStatus{.kind = FileStatus::Kind::folder};
  }

  std::unique_ptr<FileWriter> create(const std::string& path) override {
    return std::make_unique<S3Upload>(client_, S3Path{path}, S3Upload::Appears::at_finish);
  }

  std::unique_ptr<FileReader> open(const std::string& path) override {
    auto reader = std::make_unique<S3Reader>(client_, S3Path{path});
    if (!reader->open()) return nullptr;
    return reader;
  }

  bool publish(const std::string& path, std::string_view bytes) override {
    const S3Path object{path};
    const WriterMark mark;
    const auto answer = client_->send(object, {.method = "PUT",
                                               .headers = {"If-None-Match: *", mark.header()},
                                               .body = bytes,
                                               .expected = {"PreconditionFailed"}});
    // libcurl also repeats a call by itself, when a connection that it reuses breaks.
    return answer.refusal.empty() || mark.is_on(*client_, object);
  }

  bool rename(const std::string& from, const std::string& /*to*/) override {
    throw Error{printable(from) + ": S3 cannot rename a file."};
  }

  void remove(const std::string& path) override {
    client_->send(S3Path{path}, {.method = "DELETE", .expected = {"NoSuchKey"}});
  }

  bool appends(const std::string& /*path*/) override { return false; }

  std::unique_ptr<DraftWriter> create_draft(const std::string& /*hidden*/, const std::string& target) override {
    return std::make_unique<S3Upload>(client_, S3Path{target}, S3Upload::Appears::at_commit);
  }

  bool commit(const std::string& ticket, const std::string& target) override {
    return S3Upload::commit(*client_, ticket, S3Path{target});
  }

  /// What may not be listed or aborted is left to the bucket's lifecycle rule.
  void discard_uploads(const std::string& folder, FunctionRef<bool(const std::string&)> stale) override {
    S3Path path{folder};
    S3Call call{.on_bucket = true,
                .query = {{"prefix", prefix_of(path)}, {"uploads", ""}},
                .expected = {"AccessDenied", "NotImplemented"}};
    for (bool more = true; more;) {
      const auto page = client_->send(path, call).xml().get_child("ListMultipartUploadsResult", no_answer_);
      for (const auto& [kind, upload] : page) {
        path.key = upload.get("Key", "");
        if (kind != "Upload" || !stale(path.key.substr(path.key.rfind('/') + 1))) continue;
        client_->send(path, {.method = "DELETE",
                             .query = {{"uploadId", upload.get("UploadId", "")}},
                             .expected = {"AccessDenied", "NoSuchUpload"}});
      }
      const auto former = call.query;
      call.query["key-marker"] = page.get("NextKeyMarker", "");
      call.query["upload-id-marker"] = page.get("NextUploadIdMarker", "");
      more = page.get("IsTruncated", false) && call.query != former;
    }
  }

private:
  boost::property_tree::ptree list_page(const S3Path& folder, const S3Call& call) const {
    const auto xml = client_->send(folder, call).xml();
    const auto page = xml.get_child_optional("ListBucketResult");
    if (!page) throw Error{folder.text() + ": the answer is not a listing. Check AWS_ENDPOINT_URL."};
    return *page;
  }

  std::shared_ptr<S3Client> client_;
  const boost::property_tree::ptree no_answer_;
};

}  // namespace

std::shared_ptr<FileSystem> s3_file_system(WaitOutOutage wait_out) {
  return std::make_shared<S3FileSystem>(std::move(wait_out));
}

}  // namespace weir::detail
