#pragma once

#include "weir/detail/type_info.hpp"
#include "weir/sink.hpp"

namespace weir {

/// How `redis_sink` writes. A field is named by its path with underscores: window.start is window_start.
struct RedisSinkOptions {
  /// The fields whose values name a hash. Empty means a window result's key and window_start.
  std::vector<std::string> key;
  /// If set, Redis removes a hash this long after it was last written.
  std::optional<Duration> expiry;
};

namespace detail {

struct RedisSinkSpec {
  std::string address, prefix;
  RedisSinkOptions options;

  std::function<std::unique_ptr<AnySink>()> for_type(const RecordType& type) const;
};

}  // namespace detail

/// Writes each record as the hash PREFIX:KEY:..., so that replays and updates overwrite, and deletes the hash of a
/// retraction. `address` is redis://USER:PASSWORD@HOST:PORT/DATABASE, of which only the host is needed.
inline detail::RedisSinkSpec redis_sink(std::string address, std::string prefix, RedisSinkOptions options = {}) {
  return {std::move(address), std::move(prefix), std::move(options)};
}

}  // namespace weir
