#pragma once

#include "s3_client.hpp"

namespace weir::detail {

/// Marks an object, so that a write whose answer was lost can be told from another writer's. Contents may be equal.
struct WriterMark {
  std::string text = unique_name();

  std::string header() const;
  bool is_on(S3Client& client, const S3Path& path) const;
};

/// Writes an object, and holds one part of it at a time.
class S3Upload final : public DraftWriter {
public:
  enum class Appears : std::uint8_t { at_finish, at_commit };

  S3Upload(std::shared_ptr<S3Client> client, S3Path path, Appears appears)
      : client_{std::move(client)}, path_{std::move(path)}, appears_{appears} {}
  ~S3Upload() override;

  void append(std::string_view bytes) override;
  void finish() override;
  std::string ticket() const override;

  /// Completes a multipart upload. False if S3 no longer has it.
  static bool commit(S3Client& client, const std::string& ticket, const S3Path& path);

private:
  void send_part();
  [[noreturn]] void throw_lost() const;

  std::shared_ptr<S3Client> client_;
  S3Path path_;
  Appears appears_;
  WriterMark mark_;
  /// Empty until the first part is sent.
  std::string upload_;
  std::string part_;
  /// S3's name for each part.
  std::vector<std::string> etags_;
  bool finished_ = false;
};

}  // namespace weir::detail
