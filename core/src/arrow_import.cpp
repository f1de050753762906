#include "arrow_import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Reads a run of one Arrow array's values into a column.
class ArrayReader {
public:
  /// `parent` is the reader of the struct that the array is a field of, if it is one.
  ArrayReader(const ArrowType& type, const ArrowArray& array, MemoryOwner owner, Column::Items rows,
              const ArrayReader* parent = nullptr)
      : type_{type},
        array_{array},
        owner_{std::move(owner)},
        first_{static_cast<std::size_t>(array.offset) + rows.from},
        count_{rows.size()},
        parent_{parent} {
    if (array.offset < 0 || rows.from > rows.to || std::cmp_greater(rows.to, array.length))
      refuse("is shorter than the rows that it should have");
  }

  /// Where it keeps the dictionaries of columns and their fields. May be null.
  ArrowDictionaries* dictionaries = nullptr;

  Column read() {
    if (count_ == 0) return Column{type_.type};
    if (type_.encoding == Encoding::dictionary) return expand_dictionary();
    check_counts();
    parts_.size = count_;
    read_validity();
    read_values();
    if (!type_.type.nullable()) drop_validity();
    return {type_.type, std::move(parts_)};
  }

private:
  using Encoding = ArrowType::Encoding;
  static constexpr std::size_t largest_offset = std::numeric_limits<std::int32_t>::max();

  [[noreturn]] void refuse(std::string_view predicate) const {
    const std::string subject = type_.path.empty() ? "the Arrow batch" : "the Arrow column " + quote(type_.path);
    throw Error{fmt::format("{} {}.", subject, predicate)};
  }

  void check_counts() const {
    const auto has_its_buffers = [&] {
      switch (type_.encoding) {
        case Encoding::nulls: return true;
        case Encoding::fields:
        case Encoding::lists_of_one_size: return array_.n_buffers == 1;
        case Encoding::text_offsets: return array_.n_buffers == 3;
        case Encoding::text_views: return array_.n_buffers >= 3;
        default: return array_.n_buffers == 2;
      }
    };
    if (!has_its_buffers() || array_.n_children != std::ssize(type_.children))
      refuse("does not have the buffers and children that its type needs");
  }

  const char* buffer(std::size_t index) const {
    if (array_.buffers[index] == nullptr) refuse("lacks a buffer");
    return static_cast<const char*>(array_.buffers[index]);
  }

  /// Arrow only recommends that buffers be aligned.
  template <class T>
  static T load(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  /// Where the value or offset of a row lies. Rows count from the first that is read.
  const char* place_of(std::size_t row) const { return buffer(1) + (first_ + row) * type_.width; }

  bool is_null(std::size_t row) const { return !parts_.validity.empty() && !parts_.validity[row]; }
  /// What lies under a NULL struct means nothing, and may be anything.
  bool is_hidden(std::size_t row) const {
    return parent_ != nullptr && (parent_->is_null(row) || parent_->is_hidden(row));
  }
  bool has_hidden_rows() const {
    return parent_ != nullptr && (!parent_->parts_.validity.empty() || parent_->has_hidden_rows());
  }
  bool has_value(std::size_t row) const { return !is_null(row) && !is_hidden(row); }

  Bitmap read_bits(const char* bytes) const {
    if (first_ % 8 == 0) return {ColumnBuffer::borrow(owner_, bytes + first_ / 8, Bitmap::bytes_for(count_)), count_};
    Bitmap shifted;
    shifted.append(bytes, first_, first_ + count_);
    return shifted;
  }

  void read_validity() {
    if (type_.encoding == Encoding::nulls) {
      for (std::size_t row = 0; row < count_; ++row) parts_.validity.push(false);
      return;
    }
    const bool none_or_unknown = array_.null_count < 0 && array_.buffers[0] == nullptr;
    if (array_.null_count != 0 && !none_or_unknown) parts_.validity = read_bits(buffer(0));
  }

  void require_no_null(const Bitmap& validity) const {
    for (std::size_t row = 0; row < validity.size(); ++row) {
      if (!validity[row] && !is_hidden(row)) refuse("has a null, though its schema says that it has none");
    }
  }

  void drop_validity() {
    require_no_null(parts_.validity);
    parts_.validity = {};
  }

  void read_values() {
    switch (type_.encoding) {
      case Encoding::nulls:
      case Encoding::dictionary: break;
      case Encoding::bits: parts_.booleans = read_bits(buffer(1)); break;
      case Encoding::same_values: parts_.values = borrow_if_aligned(place_of(0), count_, type_.width); break;
      case Encoding::signed_integers:
      case Encoding::unsigned_integers:
      case Encoding::days_and_millis:
      case Encoding::months_days_and_nanos: convert_integers(); break;
      case Encoding::text_views: read_views(); break;
      case Encoding::text_offsets:
      case Encoding::text_of_one_size: make_views(); break;
      case Encoding::list_offsets:
      case Encoding::lists_of_one_size: read_lists(); break;
      case Encoding::fields:
        for (std::size_t i = 0; i < type_.children.size(); ++i) {
          ArrayReader field{type_.children[i], *array_.children[i], owner_, {first_, first_ + count_}, this};
          field.dictionaries = dictionaries;
          parts_.children.push_back(field.read());
        }
    }
  }

  ColumnBuffer borrow_if_aligned(const char* first, std::size_t count, std::size_t width) const {
    if (reinterpret_cast<std::uintptr_t>(first) % width == 0) return ColumnBuffer::borrow(owner_, first, count * width);
    ColumnBuffer copy;
    copy.append(first, count * width);
    return copy;
  }

  // Numbers and times.

  Int128 load_integer(const char* at) const {
    const bool is_unsigned = type_.encoding == Encoding::unsigned_integers;
    switch (type_.width) {
      case 1: return is_unsigned ? Int128{load<std::uint8_t>(at)} : Int128{load<std::int8_t>(at)};
      case 2: return is_unsigned ? Int128{load<std::uint16_t>(at)} : Int128{load<std::int16_t>(at)};
      case 4: return is_unsigned ? Int128{load<std::uint32_t>(at)} : Int128{load<std::int32_t>(at)};
      default: return is_unsigned ? Int128{load<std::uint64_t>(at)} : Int128{load<std::int64_t>(at)};
    }
  }

  std::int64_t divide_exactly(std::int64_t value, std::int64_t divisor) const {
    if (value % divisor != 0 && !type_.cuts)
      refuse(fmt::format("has a value that is too fine for {}. Round it first", type_.type.or_null().text()));
    return value / divisor;
  }

  Int128 converted(const char* at) const {
    constexpr Int128 millis_per_day = 86'400'000;
    if (type_.encoding == Encoding::days_and_millis)
      return load<std::int32_t>(at) * millis_per_day + load<std::int32_t>(at + 4);
    if (type_.encoding == Encoding::months_days_and_nanos) {
      if (load<std::int32_t>(at) != 0) refuse("has an interval with months, which have no length in days");
      return load<std::int32_t>(at + 4) * millis_per_day + divide_exactly(load<std::int64_t>(at + 8), nanos_per_milli);
    }
    if (type_.divisor > 1) return divide_exactly(load<std::int64_t>(at), type_.divisor);
    return load_integer(at) * type_.multiplier;
  }

  void convert_integers() {
    const std::size_t width = type_.type.width();
    const Int128 bound = Int128{1} << std::min<std::size_t>(8 * width - 1, 126);
    char* const values = parts_.values.extend(count_ * width);
    for (std::size_t row = 0; row < count_; ++row) {
      const Int128 value = has_value(row) ? converted(place_of(row)) : 0;
      if (value < -bound || value >= bound)
        refuse(fmt::format("has a value that is out of range for {}", type_.type.or_null().text()));
      std::memcpy(values + row * width, &value, width);
    }
  }

  // Strings and lists.

  /// For each row, where its bytes or items start, counted from the first row's. One more says where the last row's
  /// end.
  struct Starts {
    Column::Items extent;
    ColumnBuffer offsets;
  };

  template <class StartOf>
  Starts checked_starts(StartOf start_of) const {
    const std::int64_t first = start_of(0);
    if (first < 0) refuse("has a negative offset");
    Starts starts;
    auto* const offsets = starts.offsets.template extend<std::int32_t>(count_ + 1);
    std::int64_t last = first;
    for (std::size_t row = 0; row <= count_; ++row) {
      const std::int64_t start = start_of(row);
      if (start < std::exchange(last, start)) refuse("has offsets that go backwards");
      offsets[row] = static_cast<std::int32_t>(start - first);
    }
    starts.extent = {static_cast<std::size_t>(first), static_cast<std::size_t>(last)};
    if (starts.extent.size() > largest_offset)
      refuse("has 2^31 bytes or items or more in one batch, which is the limit. Use smaller batches");
    return starts;
  }

  Starts read_starts() const {
    if (type_.encoding == Encoding::text_of_one_size || type_.encoding == Encoding::lists_of_one_size)
      return checked_starts([&](std::size_t row) { return static_cast<std::int64_t>((first_ + row) * type_.width); });
    const char* const stored = place_of(0);
    if (type_.width == sizeof(std::int32_t))
      return checked_starts([=](std::size_t row) { return load<std::int32_t>(stored + row * sizeof(std::int32_t)); });
    return checked_starts([=](std::size_t row) { return load<std::int64_t>(stored + row * sizeof(std::int64_t)); });
  }

  void make_views() {
    const auto [extent, starts] = read_starts();
    const char* const bytes = extent.size() == 0 ? "" : buffer(array_.n_buffers - 1) + extent.from;
    const TextBlock block{owner_, {bytes, extent.size()}};
    const auto offsets = starts.as<std::int32_t>();
    auto* const views = parts_.values.extend<TextView>(count_);
    for (std::size_t row = 0; row < count_; ++row)
      views[row] = parts_.blocks.refer({bytes + offsets[row], bytes + offsets[row + 1]}, block);
  }

  void read_views() {
    // After the validity and the views come the blocks, and last their sizes.
    std::vector<TextBlock> blocks(static_cast<std::size_t>(array_.n_buffers) - 3);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto size = load<std::int64_t>(buffer(array_.n_buffers - 1) + i * sizeof(std::int64_t));
      if (size > 0) blocks[i] = {owner_, {buffer(2 + i), std::min<std::size_t>(size, largest_offset)}};
    }
    const auto is_sound = [&](const TextView& view) {
      if (view.is_inline()) return true;
      const bool negative = view.size < 0 || view.offset < 0;
      if (negative || static_cast<std::size_t>(view.block) >= blocks.size()) return false;
      return std::int64_t{view.offset} + view.size <= std::ssize(blocks[view.block].bytes);
    };
    parts_.values = borrow_if_aligned(buffer(1) + first_ * sizeof(TextView), count_, sizeof(TextView));
    for (std::size_t row = 0; row < count_; ++row) {
      if (is_sound(parts_.values.as<TextView>()[row])) continue;
      if (has_value(row)) refuse("has a string that lies outside its buffers");
      // Arrow allows anything in a null's place, and a Column does not.
      reinterpret_cast<TextView*>(parts_.values.writable_data())[row] = {};
    }
    parts_.blocks = TextBlocks{std::move(blocks)};
  }

  void read_lists() {
    auto [extent, starts] = read_starts();
    const bool as_they_are =
        type_.encoding == Encoding::list_offsets && type_.width == sizeof(std::int32_t) && extent.from == 0;
    parts_.values = as_they_are ? borrow_if_aligned(place_of(0), count_ + 1, type_.width) : std::move(starts);
    Column items = ArrayReader{type_.children[0], *array_.children[0], owner_, extent}.read();
    if (type_.type.id() == TypeId::map) parts_.children = std::move(items).take_parts().children;
    else parts_.children.push_back(std::move(items));
  }

  // Dictionaries.

  Column expand_dictionary() const {
    if (array_.dictionary == nullptr) refuse("lacks its dictionary");
    const std::size_t from = first_ - static_cast<std::size_t>(array_.offset);
    const Column indices = ArrayReader{type_.children[0], array_, owner_, {from, from + count_}, parent_}.read();
    const auto numbers = indices.values<std::uint32_t>();
    const bool has_all = !indices.may_have_nulls() && !has_hidden_rows();
    const auto has_index = [&](std::size_t row) { return has_all || (!indices.is_null(row) && !is_hidden(row)); };
    std::uint32_t lowest = UINT32_MAX;
    std::uint32_t highest = 0;
    for (std::size_t row = 0; row < count_; ++row) {
      if (!has_index(row)) continue;
      lowest = std::min(lowest, numbers[row]);
      highest = std::max(highest, numbers[row]);
    }
    Column::Items used = lowest <= highest ? Column::Items{lowest, std::size_t{highest} + 1} : Column::Items{};
    if (std::cmp_greater(used.to, array_.dictionary->length)) refuse("has an index that lies outside its dictionary");

    // Unless it is kept, only the part that these rows use is read, as a long table is read in many short runs.
    ArrowDictionaries own;
    ArrowDictionaries& kept = dictionaries != nullptr ? *dictionaries : own;
    if (dictionaries != nullptr) used = {0, static_cast<std::size_t>(array_.dictionary->length)};
    if (!kept.contains(array_.dictionary))
      kept.emplace(array_.dictionary, ArrayReader{type_.children[1], *array_.dictionary, owner_, used}.read());
    Column& values = kept.at(array_.dictionary);
    if (!has_all) values.pad_with_nulls(used.size() + 1);

    std::vector<std::uint32_t> places(has_all && used.from == 0 ? 0 : count_);
    for (std::size_t row = 0; row < places.size(); ++row)
      places[row] = static_cast<std::uint32_t>(has_index(row) ? numbers[row] - used.from : used.size());
    Column expanded{values.type()};
    expanded.append_rows(values, places.empty() ? numbers : places);
    Column::Parts parts = std::move(expanded).take_parts();
    if (!type_.type.nullable()) require_no_null(std::exchange(parts.validity, {}));
    return {type_.type, std::move(parts)};
  }

  const ArrowType& type_;
  const ArrowArray& array_;
  MemoryOwner owner_;
  /// The first row's index in the array's buffers.
  std::size_t first_;
  std::size_t count_;
  const ArrayReader* parent_;
  Column::Parts parts_;
};

}  // namespace

SharedArrowArray take_over(ArrowArray& array) {
  if (array.release == nullptr) throw Error{"the Arrow batch has been released."};
  auto* const moved = new ArrowArray{array};
  array.release = nullptr;
  return {moved, [](ArrowArray* taken) {
            taken->release(taken);
            delete taken;
          }};
}

ArrowImporter::ArrowImporter(const ArrowSchema& schema) : type_{read_arrow_schema(schema)} {
  // A table's rows are never null, whatever the flag says.
  type_.type = type_.type.not_null();
  schema_ = make_schema({type_.type.fields().begin(), type_.type.fields().end()});
}

void ArrowImporter::cut_fine_values() {
  const auto allow = [](ArrowType& type, const auto& self) -> void {
    type.cuts = true;
    for (ArrowType& child : type.children) self(child, self);
  };
  allow(type_, allow);
}

std::unique_ptr<ColumnBatch> ArrowImporter::read(const SharedArrowArray& array, std::size_t from, std::size_t to,
                                                 ArrowDictionaries* dictionaries) const {
  ArrayReader reader{type_, *array, array, {from, to}};
  reader.dictionaries = dictionaries;
  auto columns = reader.read().take_parts().children;
  auto batch = std::make_unique<ColumnBatch>(schema_);
  for (std::size_t i = 0; i < columns.size(); ++i) batch->column(i) = std::move(columns[i]);
  batch->finish_rows(to - from);
  return batch;
}

}  // namespace weir::detail
