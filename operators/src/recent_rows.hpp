#pragma once

#include "weir/instance_context.hpp"

namespace weir::detail {

/// Keeps a few of an instance's latest late and rejected records in its metrics. It takes only some between two
/// reports, so a flood of them costs no more than their counting.
class RecentRows {
public:
  /// `port_types` has each port's type.
  RecentRows(OperatorContext& context, std::vector<RecordType> port_types)
      : context_{context}, port_types_{std::move(port_types)} {}

  void note_late(std::size_t port, const Batch& batch, std::size_t index, Millis needed);
  void note_rejected(const BadRecord& record);
  /// The metrics have been published.
  void on_report() { room_ = rows_per_report; }

private:
  static constexpr std::size_t rows_per_report = 5;

  void keep(bool late, std::string_view where, std::string_view cause, std::string_view text);

  OperatorContext& context_;
  std::vector<RecordType> port_types_;
  std::size_t room_ = rows_per_report;
};

}  // namespace weir::detail
