#pragma once

#include <functional>
#include <span>

#include "weir/detail/batch.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {

/// The batch being filled for one receiver. Watermarks are written into it lazily, ahead of its next record.
struct Lane {
  BatchPtr batch;
  Millis marked = min_time;
  /// The batch needs `Lanes::make_room` once it holds this many records.
  std::size_t room = 0;

  void mark(Millis watermark) {
    if (watermark <= marked) return;
    batch->mark(batch->size(), watermark);
    marked = watermark;
  }
};

/// The lanes of one edge, as a partitioner sees them.
class Lanes {
public:
  virtual ~Lanes() = default;
  /// Grows the lane's batch, or sends it and starts another.
  virtual void make_room(std::size_t lane) = 0;

  std::vector<Lane> lanes;
};

/// How a keyed edge treats its records. Both work on whole batches, with the user's key function inlined.
struct Partitioner {
  /// Deals out records [from, to), which all lie behind `watermark`, and tags them with their key's hash.
  std::function<void(Batch& batch, std::size_t from, std::size_t to, Millis watermark, Lanes& lanes, bool move)>
      scatter;
  /// Only tags them, for an edge with one receiver.
  std::function<void(Batch& batch)> tag;
  std::function<std::string(Batch& batch, std::size_t index)> key_text;
};

template <class T, class KeyFn>
Partitioner tag_by(KeyFn key_of) {
  Partitioner partitioner;
  partitioner.tag = [key_of](Batch& batch) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a local copy can stay in a register.
    const KeyFn key = key_of;
    const T* const values = values_of<T>(batch);
    Tag* const tags = batch.tags();
    for (std::size_t i = 0, size = batch.size(); i < size; ++i) tags[i] = tag_of(hash_key(std::invoke(key, values[i])));
  };
  partitioner.key_text = [key_of](Batch& batch, std::size_t index) {
    const auto& key = std::invoke(key_of, std::as_const(values_of<T>(batch)[index]));
    std::string text;
    write_text(text, type_info<std::remove_cvref_t<decltype(key)>>(), &key);
    return text;
  };
  return partitioner;
}

template <class T, class KeyFn>
Partitioner partition_by(KeyFn key_of) {
  Partitioner partitioner = tag_by<T>(key_of);
  partitioner.scatter = [key_of](Batch& batch, std::size_t from, std::size_t to, Millis watermark, Lanes& target,
                                 bool move) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a local copy can stay in a register.
    const KeyFn key = key_of;
    T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    Lane* const lanes = target.lanes.data();
    const auto count = static_cast<std::uint32_t>(target.lanes.size());
    const bool has_places = batch.places() != nullptr;
    for (std::size_t i = from; i < to; ++i) {
      const auto hash = hash_key(std::invoke(key, std::as_const(values[i])));
      const auto index = instance_of(key_group_of(hash), count);
      Lane& lane = lanes[index];
      if (lane.batch->size() >= lane.room) [[unlikely]]
        target.make_room(index);
      if (lane.marked < watermark) [[unlikely]]
        lane.mark(watermark);
      auto& out = static_cast<BatchOf<T>&>(*lane.batch);
      const std::size_t at = out.size();
      if constexpr (!std::is_trivially_copyable_v<T>) out.prefetch_room();
      if (std::is_trivially_copyable_v<T> || move) std::construct_at(out.values() + at, std::move(values[i]));
      else std::construct_at(out.values() + at, values[i]);
      out.times()[at] = times[i];
      out.tags()[at] = tag_of(hash);
      out.adopt(at + 1);
      if (has_places) [[unlikely]]
        out.copy_places(at, batch, i, i + 1);
    }
  };
  return partitioner;
}

}  // namespace weir::detail
