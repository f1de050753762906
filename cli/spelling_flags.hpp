#pragma once

#include <weir/weir.hpp>

/// The flags that say how input is spelled.
class SpellingFlags {
public:
  /// This object outlives the command line's run.
  void add_to(weir::CommandLine& command_line);

  /// Throws UsageError for a value that makes no sense.
  weir::TextFormat format() const;
  const std::string& time_zone() const { return time_zone_; }

private:
  std::string time_unit_ = "ms";
  std::string time_zone_, time_format_, delimiter_, escape_, comment_, header_, encoding_;
  std::vector<std::string> nulls_;
  bool decimal_comma_ = false, decimal_point_ = false, no_quotes_ = false;
};
