// Lines over a TCP connection: `tcp_source` reads them and `tcp_sink` writes them. Link weir::tcp.
#pragma once

#include "weir/files.hpp"

namespace weir {

/// How `tcp_source` reads.
struct TcpSourceOptions {
  TextFormat format;
  /// Whether to connect again when the server closes the connection, which otherwise ends the stream.
  bool follow = false;
};

namespace detail {

BuiltInSource make_tcp_source(const std::string& address, const TcpSourceOptions& options, const RecordType& type);

}  // namespace detail

/// Connects to tcp://HOST:PORT and reads a JSON record from each line, or for std::string the line itself.
/// It cannot replay: a crash loses what came after the last checkpoint.
template <class T>
detail::BuiltInSourceOf<T> tcp_source(const std::string& address, const TcpSourceOptions& options = {}) {
  return detail::BuiltInSourceOf<T>{detail::make_tcp_source(address, options, detail::described_record_type<T>())};
}

/// Connects each instance to tcp://HOST:PORT and writes a JSON line for each record.
/// Each line reaches the server's machine at least once.
detail::BuiltInSink tcp_sink(std::string address);

}  // namespace weir
