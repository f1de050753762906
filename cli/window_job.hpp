#pragma once

#include <weir/weir.hpp>

#include "statistics.hpp"

namespace cli {

/// Formats a firing as the line that the command prints.
struct FormatResult {
  bool keyed = false;
  bool valued = false;
  bool changelog = false;

  void operator()(const Statistics::Accumulator& total, weir::WindowContext<std::string, weir::Json>& context) const;
};

struct WindowChoice {
  enum class Kind : std::uint8_t { tumbling, sliding, session };
  Kind kind = Kind::tumbling;
  weir::Duration size{};
  weir::Duration slide{};
  weir::Duration lateness{};
  /// Set if windows of whole days follow its calendar.
  std::string zone;
};

using Results = weir::WindowStream<weir::Json, Row>;

// In two files, which compile side by side.
Results fast_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format);
Results general_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format);

}  // namespace cli
