#pragma once

#include "window_job.hpp"

namespace cli {

/// The flags that hold for every topic that a command reads or writes.
struct TopicFlags {
  std::vector<std::string> settings;
  std::string start = "earliest";
  std::string group;
  std::string schema_registry;
  bool at_least_once = false;

  /// This object outlives the command line's run.
  void add_reading_flags_to(weir::CommandLine& command_line);
};

inline bool is_topic(std::string_view address) { return address.starts_with("kafka://"); }

weir::detail::BuiltInSource topic_source(const std::string& address, const TopicFlags& flags,
                                         const weir::detail::RecordType& type, const weir::TextFormat& format,
                                         bool until_end);
/// Some of a topic's first messages, a line each.
std::string first_messages(const std::string& address, const TopicFlags& flags);

using RowTime = decltype(weir::event_time(&Row::time));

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
