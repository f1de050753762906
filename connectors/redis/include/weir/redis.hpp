// Redis: `redis_sink` keeps each record as a hash. Link weir::redis.
#pragma once

#include "weir/detail/built_in.hpp"

namespace weir {

/// How `redis_sink` writes. A field is named by its path with underscores: window.start is window_start.
struct RedisSinkOptions {
  /// The fields whose values name a hash. Empty means a window result's key and window_start.
  std::vector<std::string> key;
  /// If set, Redis removes a hash this long after it was last written.
  std::optional<Duration> expiry;
};

/// Writes each record as the hash PREFIX:KEY:..., so that replays and updates overwrite, and deletes the hash of a
/// retraction. `address` is redis://USER:PASSWORD@HOST:PORT/DATABASE, of which only the host is needed.
detail::BuiltInSink redis_sink(std::string address, std::string prefix, RedisSinkOptions options = {});

}  // namespace weir
