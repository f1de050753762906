#include "s3_file_system.hpp"

#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <charconv>
#include <set>
#include <sstream>

#include "s3_client.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t s3_range_bytes = 4 << 20;
constexpr std::size_t s3_part_bytes = 8 << 20;

/// Marks an object, so that a write whose answer was lost can be told from another writer's. Contents may be equal.
class WriterMark {
public:
  std::string header() const { return fmt::format("{}: {}", name, mark_); }
  bool is_on(S3Client& client, const S3Path& path) const {
    return client.send(path, {.method = "HEAD", .expected = {"NoSuchKey"}}).http.headers[name] == mark_;
  }

private:
  static constexpr auto name = "x-amz-meta-weir-writer";
  std::string mark_ = unique_name();
};

/// Reads the length in a header's value, which may have other text before a slash, as in "bytes 0-9/10".
std::uint64_t object_size_in(std::string_view header, const S3Path& path) {
  const auto digits = header.substr(header.rfind('/') + 1);
  const char* const end = digits.data() + digits.size();
  std::uint64_t size = 0;
  if (std::from_chars(digits.data(), end, size) != std::from_chars_result{end, {}})
    throw Error{path.text() + ": the server does not say how long the object is."};
  return size;
}

/// Holds one range of the object at a time, so that many small reads in a row make one call.
class S3Reader final : public FileReader {
public:
  S3Reader(std::shared_ptr<S3Client> client, S3Path path) : client_{std::move(client)}, path_{std::move(path)} {}

  /// Gets the first range, which also tells the object's size and version. False if there is no such object.
  bool open() {
    auto answer = ask_for_range(0);
    // An empty object has no range at all.
    if (!answer.refusal.empty()) return answer.refusal == "InvalidRange";
    version_ = answer.http.headers["etag"];
    range_ = std::move(answer.http.body);
    const bool whole = answer.http.status != partial_content || range_.size() < s3_range_bytes;
    size_ = whole ? range_.size() : object_size_in(answer.http.headers["content-range"], path_);
    return true;
  }

  std::size_t read_at(std::uint64_t offset, std::span<char> target) override {
    std::size_t filled = 0;
    while (filled < target.size() && offset + filled < size_) {
      const auto from = offset + filled;
      if (from < range_start_ || from >= range_start_ + range_.size()) fetch(from);
      filled += range_.copy(target.data() + filled, target.size() - filled, from - range_start_);
    }
    return filled;
  }

  std::uint64_t size() override { return size_; }

private:
  static constexpr long partial_content = 206;

  S3Answer ask_for_range(std::uint64_t from) const {
    S3Call call{.headers = {fmt::format("Range: bytes={}-{}", from, from + s3_range_bytes - 1)},
                .expected = {"NoSuchKey", "PreconditionFailed", "InvalidRange"}};
    if (!version_.empty()) call.headers.push_back("If-Match: " + version_);
    return client_->send(path_, call);
  }

  void fetch(std::uint64_t from) {
    auto answer = ask_for_range(from);
    if (!answer.refusal.empty()) throw Error{path_.text() + ": was removed or replaced while it was read."};
    if (answer.http.status != partial_content || answer.http.body.empty())
      throw Error{path_.text() + ": the server ignores ranges."};
    range_ = std::move(answer.http.body);
    range_start_ = from;
  }

  std::shared_ptr<S3Client> client_;
  S3Path path_;
  std::string version_;
  std::uint64_t size_ = 0;
  std::string range_;
  std::uint64_t range_start_ = 0;
};

/// Holds one part of the object at a time. The object appears, whole, at `finish`.
class S3Writer final : public FileWriter {
public:
  S3Writer(std::shared_ptr<S3Client> client, S3Path path) : client_{std::move(client)}, path_{std::move(path)} {}

  ~S3Writer() override {
    if (upload_.empty()) return;
    try {
      client_->send(path_, {.method = "DELETE", .query = {{"uploadId", upload_}}, .once = true});
    } catch (const Error&) {
      // The parts are left to the bucket's lifecycle rule, as they are after a crash.
    }
  }

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      // An upload has at most 10,000 parts, so later ones are larger.
      const auto limit = s3_part_bytes * (1 + parts_.size() / 1000);
      const auto piece = bytes.substr(0, limit - part_.size());
      part_ += piece;
      bytes.remove_prefix(piece.size());
      if (part_.size() == limit) send_part();
    }
  }

  void finish() override {
    if (upload_.empty()) {
      client_->send(path_, {.method = "PUT", .body = part_});
      return;
    }
    if (!part_.empty()) send_part();
    boost::property_tree::ptree request;
    request.add_child("CompleteMultipartUpload", parts_);
    std::ostringstream text;
    boost::property_tree::write_xml(text, request);
    const auto answer = client_->send(
        path_, {.method = "POST", .query = {{"uploadId", upload_}}, .body = text.view(), .expected = {"NoSuchUpload"}});
    if (!answer.refusal.empty() && !mark_.is_on(*client_, path_)) throw_upload_lost();
    upload_.clear();
  }

private:
  [[noreturn]] void throw_upload_lost() const { throw TransientError{path_.text() + ": S3 has dropped the upload."}; }

  void send_part() {
    if (upload_.empty()) {
      upload_ = client_->send(path_, {.method = "POST", .query = {{"uploads", ""}}, .headers = {mark_.header()}})
                    .xml()
                    .get("InitiateMultipartUploadResult.UploadId", "");
      if (upload_.empty()) throw Error{path_.text() + ": the server did not start a multipart upload."};
    }
    const auto number = std::to_string(parts_.size() + 1);
    auto answer = client_->send(path_, {.method = "PUT",
                                        .query = {{"partNumber", number}, {"uploadId", upload_}},
                                        .body = part_,
                                        .expected = {"NoSuchUpload"}});
    if (!answer.refusal.empty()) throw_upload_lost();
    auto& part = parts_.add_child("Part", {});
    part.put("PartNumber", number);
    part.put("ETag", answer.http.headers["etag"]);
    part_.clear();
  }

  std::shared_ptr<S3Client> client_;
  S3Path path_;
  WriterMark mark_;
  std::string upload_;
  std::string part_;
  boost::property_tree::ptree parts_;
};

class S3FileSystem final : public FileSystem {
public:
  // A folder is only a prefix of keys, and an object is durable once it is written.
  void make_folder(const std::string& /*path*/) override {}
  void sync_folder(const std::string& /*path*/) override {}

  std::vector<std::string> list(const std::string& folder) override {
    const S3Path path{folder};
    const auto prefix = path.key.empty() ? "" : path.key + '/';
    S3Call call{.on_bucket = true, .query = {{"delimiter", "/"}, {"list-type", "2"}, {"prefix", prefix}}};
    std::set<std::string> names;
    for (;;) {
      const auto xml = client_->send(path, call).xml();
      const auto page = xml.get_child_optional("ListBucketResult");
      if (!page) throw Error{path.text() + ": the answer is not a listing. Check AWS_ENDPOINT_URL."};
      for (const auto& [kind, entry] : *page) {
        if (kind != "Contents" && kind != "CommonPrefixes") continue;
        auto key = entry.get(kind == "Contents" ? "Key" : "Prefix", "");
        if (key.ends_with('/')) key.pop_back();
        if (key.size() > prefix.size()) names.insert(key.substr(prefix.size()));
      }
      if (!page->get("IsTruncated", false)) return {names.begin(), names.end()};
      const auto next = page->get("NextContinuationToken", "");
      auto& token = call.query["continuation-token"];
      if (next.empty() || next == token)
        throw Error{path.text() + ": the server cut the listing short, and gave no way to go on."};
      token = next;
    }
  }

  FileStatus status(const std::string& path) override {
    const S3Path object{path};
    if (!object.key.empty()) {
      auto answer = client_->send(object, {.method = "HEAD", .expected = {"NoSuchKey"}});
      if (answer.refusal.empty())
        return {.kind = FileStatus::Kind::file, .size = object_size_in(answer.http.headers["content-length"], object)};
    }
    return list(path).empty() ? FileStatus::missing() : FileStatus{.kind = FileStatus::Kind::folder};
  }

  std::unique_ptr<FileWriter> create(const std::string& path) override {
    return std::make_unique<S3Writer>(client_, S3Path{path});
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
    throw Error{printable(from) + ": S3 cannot rename a file. Only checkpoints and savepoints can be in S3."};
  }

  void remove(const std::string& path) override {
    client_->send(S3Path{path}, {.method = "DELETE", .expected = {"NoSuchKey"}});
  }

  /// S3 has no locks. A newer job claims a higher epoch, which stops the older one at its next checkpoint.
  std::unique_ptr<FileLock> try_lock(const std::string& /*path*/) override { return std::make_unique<FileLock>(); }

private:
  std::shared_ptr<S3Client> client_ = std::make_shared<S3Client>();
};

}  // namespace

std::shared_ptr<FileSystem> s3_file_system() { return std::make_shared<S3FileSystem>(); }

}  // namespace weir::detail
