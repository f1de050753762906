#pragma once

#include <string>

#include "weir/detail/batch.hpp"

namespace weir::detail {

/// Turns records of one type into one format's bytes. It leaves the batch as it is. For one thread at a time.
class Encoder {
public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  /// What each file starts with.
  virtual std::string header() const { return {}; }

  /// Appends the records [from, to) as a file or a connection holds them, and returns where it stopped. It stops early
  /// after the record with which `out` reaches `full` bytes, so that the caller can pass those on.
  virtual std::size_t encode_chunk(Batch& batch, std::size_t from, std::size_t to, std::string& out,
                                   std::size_t full) = 0;

  /// Appends one record as a message of its own. False if it is a null that the format has no bytes for.
  virtual bool encode_message(Batch& batch, std::size_t index, std::string& out) = 0;
};

}  // namespace weir::detail
