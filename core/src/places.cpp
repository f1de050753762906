#include "places.hpp"

#include <span>

#include "invariant.hpp"

namespace weir::detail {

Places::Span Places::add_text(std::string_view text, std::string_view more) {
  const std::size_t size = text.size() + more.size();
  if (size == 0) return {};
  const std::size_t start = bytes_.size();
  if (start + size > UINT32_MAX) [[unlikely]]
    invariant(false, "the places of one batch take less than 4 GiB");
  bytes_.append(text).append(more);
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(size)};
}

void Places::put(std::size_t index, PlaceView place, std::string_view step) {
  if (index != entries_.size()) entries_.resize(index);
  if (text_of(last_split_) != place.split) last_split_ = add_text(place.split);
  entries_.push_back({place.watermark, place.number, last_split_, add_text(place.path, step)});
}

void Places::put_run(std::size_t index, PlaceView first, std::size_t count) {
  if (count == 0) return;
  put(index, first);
  entries_.resize(index + count, entries_.back());
  for (std::size_t i = 1; i < count; ++i) entries_[index + i].number += i;
}

void Places::extend_paths(std::string_view step) {
  const std::string former = bytes_;
  for (Entry& entry : entries_)
    entry.path = add_text(std::string_view{former}.substr(entry.path.start, entry.path.size), step);
  for (Rise& rise : rises) rise.place.path += step;
}

void Places::clear() {
  entries_.clear();
  bytes_.clear();
  last_split_ = {};
  rises.clear();
  frontier.reset();
}

void Places::encode(std::string& out, std::size_t first_record) const {
  const auto rest = std::span{entries_}.subspan(std::min(first_record, entries_.size()));
  put_length(out, rest.size());
  out.append(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  detail::encode(out, bytes_);
  detail::encode(out, rises);
  detail::encode(out, frontier);
}

void Places::decode(std::string_view in, std::size_t records) {
  const std::size_t count = take_length(in);
  if (count > records) throw_damaged_bytes();
  entries_.resize(count);
  std::ranges::copy(take_bytes(in, count * sizeof(Entry)), reinterpret_cast<char*>(entries_.data()));
  detail::decode(in, bytes_);
  detail::decode(in, rises);
  detail::decode(in, frontier);
  const auto fits = [&](Span span) { return std::size_t{span.start} + span.size <= bytes_.size(); };
  const auto is_whole = [&](const Entry& entry) { return fits(entry.split) && fits(entry.path); };
  if (!in.empty() || !std::ranges::all_of(entries_, is_whole)) throw_damaged_bytes();
}

std::size_t first_behind(const Batch& batch, std::size_t from, std::size_t to) {
  const Places* const places = batch.places();
  for (; places != nullptr && from < std::min(to, places->size()); ++from) {
    if (is_behind(batch.times()[from], (*places)[from].watermark)) return from;
  }
  return to;
}

}  // namespace weir::detail
