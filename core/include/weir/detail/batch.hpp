#pragma once

#include <memory>
#include <vector>

#include "weir/detail/key.hpp"
#include "weir/detail/type_info.hpp"

namespace weir::detail {

/// The watermark became `watermark` just before the record at `position`.
struct Mark {
  std::uint32_t position = 0;
  Millis watermark = 0;
};
WEIR_RECORD(Mark, position, watermark);

class Places;

/// Whether an encoded batch holds its records' tags.
enum class Tags : std::uint8_t { omit, keep };

/// Records and their times, with the watermarks between them. Only operators know the records' type: a `BatchOf<T>`
/// holds C++ values, and a `ColumnBatch` holds rows of a `Schema`.
class Batch {
public:
  Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch();

  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  Millis* times() const { return times_.get(); }
  /// Set on keyed edges only.
  Tag* tags() const { return tags_.get(); }
  std::vector<Mark>& marks() { return marks_; }
  const std::vector<Mark>& marks() const { return marks_; }

  /// Null unless the job is repeatable, and this batch has had any. See core/src/places.hpp.
  Places* places() const { return places_.get(); }
  Places& make_places();
  /// Gives the records from `at` on the places of [from, to) in `source`, as far as those have any.
  void copy_places(std::size_t at, const Batch& source, std::size_t from, std::size_t to);

  /// Marks must come in order of position. Of two with no record between them, the later stands.
  void mark(std::size_t position, Millis watermark) {
    if (!marks_.empty() && marks_.back().position == position) marks_.back().watermark = watermark;
    else marks_.push_back({static_cast<std::uint32_t>(position), watermark});
  }

  void clear();

  /// Encodes the records from `first_record` on and the marks from `first_mark` on. Needs an encodable type.
  void encode(std::string& out, Tags with_tags, std::size_t first_record = 0, std::size_t first_mark = 0) const;
  /// Fills an empty batch. Throws Error if the bytes are damaged.
  void decode(std::string_view in);

  /// Appends records [from, to) of `source`, which has the same type and keeps them. Places are left out.
  void copy_from(Batch& source, std::size_t from, std::size_t to) { append(source, from, to, /*move=*/false); }
  /// The same, but what is left of them in `source` may only be discarded.
  void move_from(Batch& source, std::size_t from, std::size_t to) { append(source, from, to, /*move=*/true); }

  /// About how much memory a record takes, with what it owns.
  virtual std::size_t bytes_of(std::size_t index) const = 0;
  virtual void reserve(std::size_t capacity) = 0;
  virtual void truncate(std::size_t size) = 0;
  /// `move_from` or `copy_from`, for a caller that decides at run time.
  virtual void append(Batch& source, std::size_t from, std::size_t to, bool move) = 0;
  /// With a batch of the same type. The marks stay where they are.
  virtual void swap_records(Batch& other) = 0;

protected:
  void grow_times_and_tags(std::size_t capacity);
  void swap_times_and_tags(Batch& other);
  virtual void encode_values(std::string& out, std::size_t from) const = 0;
  virtual void decode_values(std::string_view& in, std::size_t count) = 0;

  // Pointers and 32-bit sizes cannot alias the 64-bit times, so loops keep them in registers.
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;

private:
  std::unique_ptr<Millis[]> times_;
  std::unique_ptr<Tag[]> tags_;
  std::vector<Mark> marks_;
  std::unique_ptr<Places> places_;
};

using BatchPtr = std::unique_ptr<Batch>;

template <class T>
class BatchOf final : public Batch {
public:
  ~BatchOf() override {
    std::destroy_n(values_, size_);
    std::allocator<T>{}.deallocate(values_, capacity_);
  }

  T* values() const { return values_; }

  template <class U>
  void push(U&& value, Millis time) {
    if (size_ == capacity_) [[unlikely]]
      reserve(size_ + 1);
    const std::size_t at = size_;
    std::construct_at(values_ + at, std::forward<U>(value));
    times()[at] = time;
    size_ = static_cast<std::uint32_t>(at + 1);
  }

  /// Appends `make(0)` to `make(count - 1)` in a loop with no checks. Their times are left unset.
  template <class Make>
  void push_each(std::size_t count, Make&& make) {
    reserve(size_ + count);
    T* const first = values_ + size_;
    std::size_t made = 0;
    try {
      for (; made < count; ++made) new (first + made) T(make(made));
    } catch (...) {
      std::destroy_n(first, made);
      throw;
    }
    size_ += static_cast<std::uint32_t>(count);
  }

  /// Appends a default-constructed record with no time.
  T& push_default() {
    prefetch_room();
    push_each(1, [](std::size_t) { return T{}; });
    times()[size_ - 1] = min_time;
    return values_[size_ - 1];
  }

  /// For a loop that appends one at a time. A batch's memory was last used on another core, and stores would queue.
  [[gnu::always_inline]] void prefetch_room() const {
    constexpr std::size_t distance = 16;
    if (size_ + distance >= capacity_) return;
    const auto* const ahead = reinterpret_cast<const char*>(values_ + size_ + distance);
    for (std::size_t offset = 0; offset < sizeof(T); offset += 64) {
#ifdef __x86_64__
      asm volatile("prefetchw (%0)" : : "r"(ahead + offset));
#else
      __builtin_prefetch(ahead + offset, 1);
#endif
    }
  }

  /// Takes over values that were constructed in place, up to `size`.
  void adopt(std::size_t size) { size_ = static_cast<std::uint32_t>(size); }

  std::size_t bytes_of([[maybe_unused]] std::size_t index) const override {
    if constexpr (Encodable<T>) return sizeof(T) + heap_bytes(values_[index]);
    else return sizeof(T);
  }

  [[gnu::noinline]] void reserve(std::size_t capacity) override {
    if (capacity <= capacity_) return;
    capacity = std::bit_ceil(capacity);
    T* grown = std::allocator<T>{}.allocate(capacity);
    std::uninitialized_move_n(values_, size_, grown);
    std::destroy_n(values_, size_);
    std::allocator<T>{}.deallocate(values_, capacity_);
    values_ = grown;
    grow_times_and_tags(capacity);
  }

  void truncate(std::size_t size) override {
    std::destroy(values_ + size, values_ + size_);
    adopt(size);
  }

  void append(Batch& source, std::size_t from, std::size_t to, bool move) override {
    reserve(size_ + to - from);
    T* const values = static_cast<BatchOf&>(source).values_;
    if (move) std::uninitialized_move(values + from, values + to, values_ + size_);
    else std::uninitialized_copy(values + from, values + to, values_ + size_);
    std::uninitialized_copy(source.times() + from, source.times() + to, times() + size_);
    adopt(size_ + to - from);
  }

  void swap_records(Batch& other) override {
    std::swap(values_, static_cast<BatchOf&>(other).values_);
    swap_times_and_tags(other);
  }

private:
  void encode_values(std::string& out, std::size_t from) const override {
    if constexpr (Encodable<T>) {
      if (type_info<T>().plain)
        return void(out.append(reinterpret_cast<const char*>(values_ + from), (size_ - from) * sizeof(T)));
      for (std::size_t i = from; i < size_; ++i) detail::encode(out, values_[i]);
    }
  }

  void decode_values(std::string_view& in, std::size_t count) override {
    if constexpr (Encodable<T>) {
      if (type_info<T>().plain) {
        const auto bytes = take_bytes(in, count * sizeof(T));
        reserve(count);
        bytes.copy(reinterpret_cast<char*>(values_), bytes.size());
        return adopt(count);
      }
      push_each(count, [&](std::size_t) {
        T value{};
        detail::decode(in, value);
        return value;
      });
    }
  }

  T* values_ = nullptr;
};

template <class T>
T* values_of(Batch& batch) {
  return static_cast<BatchOf<T>&>(batch).values();
}

class Schema;
struct DynamicReading;

/// What the runtime knows of a stream's record type: a C++ type, or rows that are typed at run time by a schema.
struct RecordType {
  BatchPtr (*new_batch)() = nullptr;
  const void* (*record_at)(Batch& batch, std::size_t index) = nullptr;
  const TypeInfo* info = nullptr;                  ///< Null for rows, and for a C++ type with no description.
  std::shared_ptr<const Schema> schema = nullptr;  ///< Set for rows only.
  /// Appends a default-constructed record with no time, for a decoder to fill. Null if `info` is.
  void* (*append_default)(Batch& batch) = nullptr;
  /// Set for a source of records whose fields nobody has declared: what its decoders make of them.
  std::shared_ptr<const DynamicReading> reading = nullptr;

  BatchPtr make_batch() const;
  /// Whether its records can be saved, and sent to another node.
  bool encodable() const { return info != nullptr || schema != nullptr; }
  /// Such as "{count: int64}" or "ROW<`count` BIGINT>", or "?" if it is not encodable. Checkpoints compare these texts.
  std::string text() const;
  bool same_as(const RecordType& other) const;
};

template <class T>
RecordType record_type() {
  static_assert(std::copy_constructible<T>, "weir: a stream's records must be copyable.");
  RecordType type{[]() -> BatchPtr { return std::make_unique<BatchOf<T>>(); },
                  [](Batch& batch, std::size_t index) -> const void* { return values_of<T>(batch) + index; }};
  if constexpr (Encodable<T>) {
    type.info = &type_info<T>();
    type.append_default = [](Batch& batch) -> void* { return &static_cast<BatchOf<T>&>(batch).push_default(); };
  }
  return type;
}

/// For what reads or writes fields by name: it does not compile unless T has a description.
template <class T>
RecordType described_record_type() {
  require_description<T>();
  return record_type<T>();
}

}  // namespace weir::detail
