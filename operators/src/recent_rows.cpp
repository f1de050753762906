#include "recent_rows.hpp"

#include <fmt/format.h>

#include "core/src/excerpt.hpp"
#include "formats/src/format.hpp"

namespace weir::detail {
namespace {

std::string record_as_json(const RecordType& type, Batch& batch, std::size_t index) {
  if (!type.encodable()) return {};
  try {
    std::string text;
    make_encoder(Format::json, type)->encode_message(batch, index, text);
    return text;
  } catch (const std::exception&) {
    // JSON has no way to write it, which is no reason to fail the job.
    return {};
  }
}

}  // namespace

void RecentRows::note_late(std::size_t port, const Batch& batch, std::size_t index, Millis needed) {
  if (room_ == 0) return;
  const Millis roughly = needed > 10'000 ? needed / 1000 * 1000 : std::max<Millis>(needed, 0);
  keep(/*late=*/true, {}, fmt::format("it missed by {}", format_duration(Duration{roughly})),
       // Encoders only read it.
       record_as_json(port_types_[port], const_cast<Batch&>(batch), index));
}

void RecentRows::note_rejected(const BadRecord& record) {
  if (room_ > 0) keep(/*late=*/false, record.where, record.cause, record.text);
}

void RecentRows::keep(bool late, std::string_view where, std::string_view cause, std::string_view text) {
  constexpr std::size_t most_bytes = 500;
  --room_;
  auto& rows = context_.metrics.recent_rows;
  if (rows.size() == rows_per_report) rows.erase(rows.begin());
  rows.push_back({late, timestamp(context_.clock.wall()), excerpt(where, most_bytes), excerpt(cause, most_bytes),
                  excerpt(text, most_bytes)});
}

}  // namespace weir::detail
