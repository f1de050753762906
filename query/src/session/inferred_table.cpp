#include "inferred_table.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "connectors/files/src/file_inputs.hpp"
#include "formats/src/nested_types.hpp"
#include "formats/src/text.hpp"
#include "io/src/any_file_system.hpp"
#include "io/src/text_encoding.hpp"
#include "query/src/types/type_rules.hpp"
#include "type_guess.hpp"
#include "weir/files.hpp"

namespace weir::detail::query {
namespace {

constexpr std::size_t sampled_bytes = 2 << 20;
constexpr std::size_t most_sampled_files = 16;
constexpr std::size_t most_described_files = 200;

/// Whole lines from its start. A pipe that has given a few is not waited for long.
std::string sample_of(ByteStream& text, std::size_t most) {
  constexpr Nanos patience = 1000 * nanos_per_milli;
  std::string sample;
  std::string piece(64 << 10, '\0');
  Nanos deadline = never;
  while (!text.ended() && system_clock().steady() < deadline &&
         sample.size() < (deadline == never ? longest_record : most)) {
    const std::size_t count = text.read(piece);
    if (count == 0) text.wait(Duration{100});
    sample.append(piece, 0, count);
    if (deadline == never && std::ranges::count_if(sample, [](char c) { return c == '\n' || c == '\r'; }) >
                                 2 - static_cast<int>(sample.starts_with('{')) * 2)
      deadline = text.is_file() ? never - 1 : system_clock().steady() + patience;
  }
  if (!text.ended()) sample.resize(sample.find_last_of("\r\n") + 1);
  return sample;
}

/// Calls `use` for the rows that are not blank, until it returns false.
void for_each_csv_row(std::string_view text, const CsvDialect& dialect, FunctionRef<bool(const CsvRow&)> use) {
  CsvSplitter splitter{dialect};
  for (bool more = true; more && !text.empty();) {
    const std::string_view line = dialect.first_row(text);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    try {
      if (const CsvRow row = dialect.is_comment(line) ? CsvRow{} : splitter.split(line); row.used_cells() > 0)
        more = use(row);
    } catch (const ValueError&) {
      // The job reports it, with its place.
    }
  }
}

/// The separator that cuts most of the first rows into the same number of cells, and that number.
std::pair<CsvDialect, std::size_t> find_dialect(std::string_view text, const TextFormat& spelling) {
  constexpr std::size_t rows_tried = 100;
  CsvDialect dialect = CsvDialect::of(spelling, text.find('\n') == npos && text.find('\r') != npos ? '\r' : '\n');
  std::pair best{dialect, std::size_t{1}};
  std::size_t most_rows = 0;
  for (const char delimiter : spelling.delimiter != 0 ? std::string{spelling.delimiter} : "\t;|,") {
    dialect.delimiter = delimiter;
    std::map<std::size_t, std::size_t> rows_by_width;
    std::size_t rows = 0;
    for_each_csv_row(text, dialect, [&](const CsvRow& row) {
      ++rows_by_width[row.cells.size()];
      return ++rows < rows_tried;
    });
    for (const auto& [width, count] : rows_by_width) {
      if (width == 1 || 2 * count < rows || std::pair{count, width} <= std::pair{most_rows, best.second}) continue;
      best = {dialect, width};
      most_rows = count;
    }
  }
  return best;
}

class TableGuess {
public:
  explicit TableGuess(const TextFormat& spelling) : spelling_{spelling}, parser_{spelling} {}

  void see(std::string_view text) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    refuse_unreadable_file(text);
    if (trim(text).starts_with('{')) see_json(text);
    else see_csv(text);
  }

  std::vector<Field> fields(const std::string& table, const std::string& time) const {
    std::vector<Field> all = objects_.fields();
    for (const auto& [name, guess] : columns_) {
      if (std::ranges::count(all, name, &Field::name) == 0) all.push_back({name, guess.type()});
      if (!guess.doubt().empty() && !same_name(name, time))
        warn_once(fmt::format("the column {} of {} is read as text, since a value {}.", quote(name), quote(table),
                              guess.doubt()));
    }
    std::set<std::string> seen;
    for (const Field& field : all) {
      if (!seen.insert(in_capitals(field.name)).second)
        warn_once(
            fmt::format("two columns of {} are named {} in some letter case, so a row that lacks one of them may "
                        "give the other's value. CREATE TABLE tells them apart.",
                        quote(table), quote(field.name)));
    }
    return all;
  }

private:
  void see_json(std::string_view text) {
    const std::string padded = std::string{text}.append(text_padding, '\0');
    for (std::size_t from = 0, end = 0; from < text.size(); from = end + 1) {
      end = std::min(text.find('\n', from), text.size());
      try {
        for (JsonScanner json{std::string_view{padded}.substr(from, end - from)}; json.peek() == '{';)
          objects_.see_json(json, parser_);
      } catch (const ValueError&) {
        // The job reports it, with its place.
      }
    }
  }

  void see_csv(std::string_view text) {
    const auto [dialect, width] = find_dialect(text, spelling_);
    std::vector<std::string> header = spelling_.header;
    std::vector<std::optional<std::size_t>> places = places_of(header);
    for_each_csv_row(text, dialect, [&, needed = width](const CsvRow& row) {
      if (header.empty()) {
        // A title above the header fills few cells.
        const auto filled =
            static_cast<std::size_t>(std::ranges::count_if(row.cells, [](auto cell) { return !cell.empty(); }));
        if (2 * filled > needed || (filled > 0 && row.cells[0].empty() && row.used_cells() == needed))
          header.assign(row.cells.begin(), row.cells.end());
        places = places_of(header);
      } else if (row.used_cells() <= header.size() && !std::ranges::equal(row.cells, header)) {
        for (std::size_t i = 0; i < row.used_cells(); ++i) {
          if (places[i] && std::ranges::count(spelling_.nulls, row.cells[i]) == 0)
            columns_[*places[i]].second.see_cell(row.cells[i], parser_);
        }
      }
      return true;
    });
  }

  /// A column without a name is left out.
  std::vector<std::optional<std::size_t>> places_of(const std::vector<std::string>& header) {
    std::vector<std::optional<std::size_t>> places;
    for (const std::string& name : header) {
      const auto [place, added] = places_.emplace(in_capitals(trim(name)), columns_.size());
      if (added && !place->first.empty()) columns_.emplace_back(trim(name), TypeGuess{});
      places.push_back(place->first.empty() ? std::nullopt : std::optional{place->second});
    }
    return places;
  }

  const TextFormat& spelling_;
  ValueParser parser_;
  TypeGuess objects_;
  std::vector<std::pair<std::string, TypeGuess>> columns_;
  std::map<std::string, std::size_t> places_;
};

void add_or_widen(std::vector<Field>& fields, const Field& field);

/// What holds the values of both, or else STRING.
DataType widest_of(const DataType& a, const DataType& b) {
  if (a == b || b.id() == TypeId::null) return a;
  if (a.id() == TypeId::null) return b;
  if (a.id() == TypeId::decimal && b.id() == TypeId::decimal)
    return DataType::decimal(DataType::most_decimal_digits, std::max(a.scale(), b.scale()));
  if (!a.is_nested() && !b.is_nested()) return common_type(a, b).value_or(DataType::string());
  if (a.id() != b.id()) return DataType::string();
  std::vector<Field> parts{a.fields().begin(), a.fields().end()};
  for (const Field& part : b.fields()) add_or_widen(parts, part);
  return with_parts(a, std::move(parts));
}

void add_or_widen(std::vector<Field>& fields, const Field& field) {
  const auto known = std::ranges::find(fields, field.name, &Field::name);
  if (known == fields.end()) fields.push_back(field);
  else known->type = widest_of(known->type, field.type);
}

/// Adds those of a Parquet or Avro file and of its partitions. False for any other file.
bool add_stored_columns(FileSystem& files, const std::string& path, std::vector<Field>& columns) {
  const auto bytes = is_read_once(files, path) ? nullptr : files.open(path);
  const auto format = bytes ? row_file_format_of(*bytes) : std::nullopt;
  if (!format) return false;
  try {
    const auto file = open_row_file(*format, *bytes);
    if (!file) throw ValueError{fmt::format("this {} file is cut short, or is still being written", name_of(*format))};
    for (const auto& [name, why] : file->unreadable) warn_once(why + " The table goes without it.");
    const SchemaPtr partitions = partition_constants(path, *file->schema)->schema();
    for (const SchemaPtr& schema : {file->schema, partitions}) {
      for (const Field& field : schema->fields()) add_or_widen(columns, field);
    }
  } catch (const ValueError& error) {
    throw Error{printable(path) + ": " + error.cause + '.'};
  }
  return true;
}

/// Another file may have a NULL where this one has none, or a value where this one has only NULLs.
DataType type_for_all_files(const DataType& stored) {
  if (stored.id() == TypeId::null) return DataType::string();
  std::vector<Field> fields;
  for (const Field& field : stored.fields()) fields.push_back({field.name, type_for_all_files(field.type)});
  return with_parts(stored, std::move(fields));
}

class InferredConnector final : public Connector {
public:
  InferredConnector(const TablePtr& declared, UndeclaredInput input)
      : Connector{declared, {}}, input_{std::move(input)} {
    input_.samples.clear();
    ends = input_.ends;
    location = input_.location;
    reads_typed_files = !input_.stored.empty() && !location.empty();
    has_watermarks = input_.disorder || !ends;
  }

  /// A row without a time is a bad row.
  SchemaPtr read_schema(const Columns& fields) const override {
    std::vector<Field> read;
    for (const std::size_t field : fields) {
      const auto& [name, type] = table->fields[field].field;
      read.push_back({name, same_name(name, input_.time) ? type.not_null() : type});
    }
    // A CSV header is known by a name in it.
    if (read.empty() && input_.stored.empty()) read.push_back({table->fields[0].field.name, DataType::string()});
    return make_schema(std::move(read));
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    return {input_.make_source(record_type(read_schema(fields)), input_.spelling)};
  }

private:
  UndeclaredInput input_;
};

}  // namespace

void read_from_files(UndeclaredInput& input, const std::vector<std::string>& paths) {
  const FileInputs inputs{any_file_system(), paths, input.spelling, record_type(make_schema({}))};
  for (const std::string& path : paths) {
    if (path != "-" && inputs.files().status(path).kind == FileStatus::Kind::missing)
      throw UsageError{printable(path) + ": there is no such file. Check the path."};
  }
  const std::vector<ListedFile> files = inputs.list();
  const std::size_t count = std::min(files.size(), most_sampled_files);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& path = files[i * files.size() / count].path;
    if (add_stored_columns(inputs.files(), path, input.stored)) continue;
    input.samples.push_back(
        sample_of(*text_of(peek_at_stream(inputs.files(), path), input.spelling.encoding), sampled_bytes / count));
  }
  // A file's own description is quick to read.
  const std::size_t described =
      input.stored.empty() || count == files.size() ? 0 : std::min(files.size(), most_described_files);
  for (std::size_t i = 0; i < described; ++i)
    add_stored_columns(inputs.files(), files[i * (files.size() - 1) / (described - 1)].path, input.stored);
  input.location = absolute_path(paths.front()) + '/';
  input.make_source = [paths, follows = !input.ends](const RecordType& type, const TextFormat& spelling) {
    BuiltInSource source = make_file_source(paths, spelling, type);
    if (follows) follow_files(source, Duration{1000});
    return source;
  };
}

GivenTable infer_table(const UndeclaredInput& input) {
  TableGuess guess{input.spelling};
  try {
    for (const std::string& sample : input.samples) guess.see(sample);
  } catch (const ValueError& error) {
    throw UsageError{fmt::format("the table {}: {}.", quote(input.name), error.cause)};
  }
  GivenTable table{.name = input.name,
                   .fields = guess.fields(input.name, input.time),
                   .delay = input.disorder.value_or(Duration{0})};
  for (const auto& [name, type] : input.stored) {
    const Field field{name, type_for_all_files(type)};
    const auto guessed = std::ranges::find(table.fields, name, &Field::name);
    if (guessed == table.fields.end()) table.fields.push_back(field);
    else *guessed = field;
  }
  if (table.fields.empty())
    throw UsageError{"the table " + quote(input.name) +
                     " has no rows to tell its columns by. Declare it with CREATE TABLE."};
  for (Field& field : table.fields) {
    if (!table.time.empty() || !same_name(field.name, input.time)) continue;
    field.type = DataType::timestamp(3);
    table.time = field.name;
  }
  table.connect = [input](const TablePtr& declared) { return std::make_shared<InferredConnector>(declared, input); };
  return table;
}

}  // namespace weir::detail::query
