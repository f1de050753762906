#include <fmt/format.h>

#include "core/src/arrow_import.hpp"
#include "parquet_file.hpp"
#include "parquet_loading.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

void read_parquet(ParquetCalls& calls, FunctionRef<void()> action) {
  try {
    calls.call(action);
  } catch (const ValueError& error) {
    throw ValueError{"this Parquet file is damaged, or uses what Weir cannot read: " + error.cause};
  }
}

class ArrowRows final : public DecodedRows {
public:
  /// Without an array, no column is needed.
  ArrowRows(SharedArrowArray array, const ArrowImporter* importer, std::size_t size, std::size_t bytes)
      : array_{std::move(array)}, importer_{importer}, size_{size}, bytes_{bytes} {}

  std::size_t size() const override { return size_; }
  std::size_t bytes() const override { return bytes_; }

  std::unique_ptr<ColumnBatch> slice(std::size_t from, std::size_t to) override {
    std::unique_ptr<ColumnBatch> rows;
    if (array_) {
      ParquetCalls calls;
      read_parquet(calls, [&] { rows = importer_->read(array_, from, to, &dictionaries_); });
    } else {
      rows = std::make_unique<ColumnBatch>(make_schema({}));
      rows->finish_rows(to - from);
    }
    return rows;
  }

private:
  SharedArrowArray array_;
  ArrowDictionaries dictionaries_;
  const ArrowImporter* importer_;
  std::size_t size_;
  std::size_t bytes_;
};

class RowGroupPart final : public RowPart {
public:
  /// Without a group, no column is needed.
  RowGroupPart(std::unique_ptr<ParquetRowGroup> group, const ArrowImporter* importer, std::uint64_t rows)
      : group_{std::move(group)}, importer_{importer}, rows_left_{rows} {}

  std::unique_ptr<DecodedRows> next_rows() override {
    if (rows_left_ == 0) return nullptr;
    if (!group_) return std::make_unique<ArrowRows>(nullptr, nullptr, std::exchange(rows_left_, 0), 0);
    std::unique_ptr<DecodedRows> rows;
    read_parquet(calls_, [&] {
      ArrowArray array{};
      if (const auto bytes = group_->next(array)) {
        const auto size = static_cast<std::size_t>(array.length);
        rows = std::make_unique<ArrowRows>(take_over(array), importer_, size, *bytes);
      }
      if (!rows || rows->size() > rows_left_) throw Error{"a row group has other rows than the footer says"};
    });
    rows_left_ -= rows->size();
    return rows;
  }

private:
  ParquetCalls calls_;
  std::unique_ptr<ParquetRowGroup> group_;
  const ArrowImporter* importer_;
  std::uint64_t rows_left_;
};

void add_field_paths(const Field& field, std::vector<std::string> path, std::vector<std::vector<std::string>>& paths) {
  path.push_back(field.name);
  if (field.type.id() != TypeId::row) return paths.push_back(std::move(path));
  for (const Field& inner : field.type.fields()) add_field_paths(inner, path, paths);
}

class ParquetFile final : public RowFile {
public:
  ParquetFile(FileReader& file, std::uint64_t size, bool nanoseconds) : size_{size} {
    const auto read_at = [this, &file](std::uint64_t offset, std::span<char> target) {
      bytes_read_ += target.size();
      return calls_.call_back([&] {
        if (file.read_at(offset, target) < target.size()) throw ValueError{"it was cut short while it was read"};
      });
    };
    const ParquetModule& module = parquet_module();
    read_parquet(calls_, [&] { input_ = module.open(size, read_at, nanoseconds); });
    with_arrow_schema([&](const ArrowSchema& all) { find_columns(all); });
  }

  void select(SchemaPtr needed) override {
    if (needed->fields().empty()) return;
    std::vector<std::vector<std::string>> paths;
    for (const Field& field : needed->fields()) add_field_paths(field, {}, paths);
    input_->choose(paths);
    with_arrow_schema([&](const ArrowSchema& chosen) { importer_.emplace(chosen).cut_fine_values(); });
    if (*importer_->schema() != *needed) throw ValueError{"this Parquet file has two columns of one name"};
  }

  std::unique_ptr<RowPart> next_part(std::uint64_t row) override {
    std::unique_ptr<RowPart> part;
    read_parquet(calls_, [&] {
      for (; !part && next_group_ < input_->row_groups(); ++next_group_) {
        const std::int64_t rows = input_->rows_in(next_group_);
        if (rows < 0) throw Error{"a row group has fewer than no rows"};
        const std::uint64_t first_row = std::exchange(next_row_, next_row_ + rows);
        if (rows == 0 || next_row_ <= row) continue;
        bytes_read_ = 0;
        part = importer_ ? std::make_unique<RowGroupPart>(input_->read(next_group_), &*importer_, rows)
                         : std::make_unique<RowGroupPart>(nullptr, nullptr, rows);
        part->first_row = first_row;
        part->end_offset = size_;
        part->bytes = bytes_read_;
      }
    });
    return part;
  }

  std::uint64_t bytes_left() const override {
    const int groups = input_->row_groups();
    return groups == 0 ? 0 : size_ / groups * (groups - next_group_);
  }

private:
  void with_arrow_schema(FunctionRef<void(const ArrowSchema&)> use) {
    read_parquet(calls_, [&] {
      ArrowSchema described{};
      input_->describe(described);
      const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> held{&described, described.release};
      use(described);
    });
  }

  void find_columns(const ArrowSchema& all) {
    std::vector<Field> fields;
    for (std::int64_t i = 0; i < all.n_children; ++i) {
      ArrowSchema one = all;
      one.n_children = 1;
      one.children += i;
      try {
        fields.push_back(read_arrow_schema(one).type.fields()[0]);
      } catch (const UsageError& error) {
        unreadable[one.children[0]->name] = error.what();
      }
    }
    schema = make_schema(std::move(fields));
  }

  ParquetCalls calls_;
  std::uint64_t size_;
  std::uint64_t bytes_read_ = 0;
  std::unique_ptr<ParquetInput> input_;
  /// Unset if no column is needed.
  std::optional<ArrowImporter> importer_;
  int next_group_ = 0;
  std::uint64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<RowFile> open_parquet_file(FileReader& file, bool nanoseconds) {
  constexpr std::uint64_t smallest_file = 12;
  const std::uint64_t size = file.size();
  std::string end(4, '\0');
  if (size >= smallest_file) file.read_at(size - end.size(), end);
  if (end == "PARE") throw ValueError{"this Parquet file is encrypted, and Weir cannot read such files"};
  return end == "PAR1" ? std::make_unique<ParquetFile>(file, size, nanoseconds) : nullptr;
}

}  // namespace weir::detail
