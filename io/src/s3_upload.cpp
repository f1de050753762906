#include "s3_upload.hpp"

#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "weir/detail/codec.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t s3_part_bytes = 8 << 20;
/// If its client dies while MinIO completes an upload, it stops halfway and the parts are lost. It watches for that
/// only once it has read a whole request, and it does not read much past the end of the XML.
constexpr std::size_t unread_padding_bytes = 16 << 10;
constexpr auto writer_mark_name = "x-amz-meta-weir-writer";

/// The upload's id, and its parts. Checkpoints hold it.
using UploadTicket = std::pair<std::string, std::vector<std::string>>;

}  // namespace

std::string WriterMark::header() const { return fmt::format("{}: {}", writer_mark_name, text); }

bool WriterMark::is_on(S3Client& client, const S3Path& path) const {
  return client.send(path, {.method = "HEAD", .expected = {"NoSuchKey"}}).http.headers[writer_mark_name] == text;
}

S3Upload::~S3Upload() {
  if (upload_.empty() || finished_) return;
  try {
    client_->send(path_, {.method = "DELETE", .query = {{"uploadId", upload_}}, .once = true});
  } catch (const Error&) {
    // The parts are left to the bucket's lifecycle rule, as they are after a crash.
  }
}

void S3Upload::append(std::string_view bytes) {
  while (!bytes.empty()) {
    // An upload has at most 10,000 parts, so later ones are larger.
    const auto limit = s3_part_bytes * (1 + etags_.size() / 1000);
    const auto piece = bytes.substr(0, limit - part_.size());
    part_ += piece;
    bytes.remove_prefix(piece.size());
    if (part_.size() == limit) send_part();
  }
}

void S3Upload::finish() {
  if (upload_.empty() && appears_ == Appears::at_finish) {
    client_->send(path_, {.method = "PUT", .body = part_});
    return;
  }
  if (!part_.empty() || upload_.empty()) send_part();
  if (appears_ == Appears::at_finish && !commit(*client_, ticket(), path_) && !mark_.is_on(*client_, path_))
    throw_lost();
  finished_ = true;
}

std::string S3Upload::ticket() const { return to_bytes(UploadTicket{upload_, etags_}); }

bool S3Upload::commit(S3Client& client, const std::string& ticket, const S3Path& path) {
  const auto [upload, etags] = from_bytes<UploadTicket>(ticket);
  boost::property_tree::ptree request;
  for (std::size_t i = 0; i < etags.size(); ++i) {
    auto& part = request.add_child("CompleteMultipartUpload.Part", {});
    part.put("PartNumber", std::to_string(i + 1));
    part.put("ETag", etags[i]);
  }
  std::ostringstream text;
  boost::property_tree::write_xml(text, request);
  text << std::string(unread_padding_bytes, ' ');
  const auto answer = client.send(path, {.method = "POST",
                                         .query = {{"uploadId", upload}},
                                         .body = text.view(),
                                         .expected = {"NoSuchUpload", "InvalidPart"}});
  if (answer.refusal != "InvalidPart") return answer.refusal.empty();
  client.send(path, {.method = "DELETE", .query = {{"uploadId", upload}}, .expected = {"NoSuchUpload"}});
  if (client.send(path, {.method = "HEAD", .expected = {"NoSuchKey"}}).refusal.empty()) return false;
  throw Error{path.text() +
              ": the server has lost the parts of this upload. Its rows are lost, and a rerun goes on without them. To "
              "make them again, start from a savepoint or afresh."};
}

void S3Upload::throw_lost() const { throw TransientError{path_.text() + ": S3 has dropped the upload."}; }

void S3Upload::send_part() {
  if (upload_.empty()) {
    upload_ = client_->send(path_, {.method = "POST", .query = {{"uploads", ""}}, .headers = {mark_.header()}})
                  .xml()
                  .get("InitiateMultipartUploadResult.UploadId", "");
    if (upload_.empty()) throw Error{path_.text() + ": the server did not start a multipart upload."};
  }
  auto answer =
      client_->send(path_, {.method = "PUT",
                            .query = {{"partNumber", std::to_string(etags_.size() + 1)}, {"uploadId", upload_}},
                            .body = part_,
                            .expected = {"NoSuchUpload"}});
  if (!answer.refusal.empty()) throw_lost();
  etags_.push_back(answer.http.headers["etag"]);
  part_.clear();
}

}  // namespace weir::detail
