#pragma once

#include "window_job.hpp"

namespace cli {

/// The flags that hold for every topic that `weir window` reads or writes.
struct TopicFlags {
  std::vector<std::string> settings;
  std::string start = "earliest";
  std::string group;
  bool at_least_once = false;
};

inline bool is_topic(std::string_view address) { return address.starts_with("kafka://"); }

using RowTime = decltype(weir::event_time(&Row::time));

weir::SourceStream<Row> read_topic(weir::Job& job, const std::string& address, const TopicFlags& flags,
                                   const weir::TextFormat& format, const RowTime& time, bool until_end);

/// A line, and the key of the message that carries it.
struct KeyedLine {
  std::optional<std::string> key;
  weir::Json line;
};
WEIR_RECORD(KeyedLine, key, line);

/// Takes the key back out of a line that FormatResult made.
KeyedLine with_its_key(const weir::Json& result);

using TopicOutput = weir::detail::Written;

TopicOutput write_topic(const weir::Stream<KeyedLine>& lines, const std::string& address, const TopicFlags& flags,
                        const std::string& name);

}  // namespace cli
