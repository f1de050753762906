#include "file_head.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/src/unpacking.hpp"
#include "json_text.hpp"
#include "row_file.hpp"
#include "text.hpp"

namespace weir::detail {
namespace {

bool has_extension(std::string_view path, std::initializer_list<std::string_view> extensions) {
  path = without_compression_suffix(path);
  const auto dot = path.rfind('.');
  return dot != npos &&
         std::ranges::any_of(extensions, [&](auto extension) { return same_name(path.substr(dot + 1), extension); });
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

/// Whether `content` starts with these two characters, with nothing but blanks between them.
bool opens_with(std::string_view content, char first, char second) {
  return content.starts_with(first) && trim(content.substr(1)).starts_with(second);
}

bool has_whole_line(std::string_view text) {
  const auto content = trim(text);
  if (content.empty()) return false;
  const auto from = static_cast<std::size_t>(content.data() - text.data());
  // A carriage return at the very end may be half of a CRLF.
  return text.find('\n', from) != npos || content.find('\r') != npos || glued_objects_length(content) > 0;
}

void refuse_binary(std::string_view text) {
  if (const auto format = row_file_format_of(text))
    throw ValueError{fmt::format(
        "this is {}, which Weir reads from a plain file only, and not from a pipe or an archive", name_of(*format))};
  if (starts_with_any(text, {"\3757zXZ", "BZh91AY"}))
    throw ValueError{"this looks like xz or bzip2, and Weir unpacks only gzip and zstd. Pipe the text into --input -"};
  if (starts_with_any(text, {"\xff\xfe", "\xfe\xff", "PK\x03\x04"}) || text.substr(0, 4).find('\0') != npos)
    throw ValueError{
        "this is not UTF-8 text; it looks like UTF-16 or a workbook. Save it as CSV in UTF-8, or give --encoding "
        "UTF-16"};
}

bool is_json(std::string_view path, std::string_view content) {
  if (has_extension(path, {"jsonl", "ndjson", "json"})) return true;
  return has_extension(path, {"csv", "tsv"}) ? opens_with(content, '{', '"') : content.starts_with('{');
}

/// For records that are objects.
void refuse_json_document(std::string_view path, std::string_view content, char newline) {
  constexpr std::string_view expected = "Weir reads JSON lines: an object on each line";
  if (opens_with(content, '[', '{'))
    throw ValueError{fmt::format("this is one JSON array, and {}. Convert it with jq -c '.[]'", expected)};
  if (is_json(path, content) && trim(content.substr(0, content.find(newline))) == "{")
    throw ValueError{fmt::format("this JSON is spread over several lines, and {}. Convert it with jq -c .", expected)};
}

std::size_t count_records_above(const CsvHeader& header, std::string_view text, const RecordType& type,
                                const TextFormat& spelling) {
  const char newline = header.dialect.newline;
  auto above = trim(text.substr(0, header.length));
  above = above.substr(0, above.rfind(newline) + 1);
  if (above.empty()) return 0;
  const auto decoder = make_csv_decoder(header, type, spelling);
  const auto records = type.make_batch();
  while (!above.empty()) {
    std::string line{above.substr(0, above.find(newline))};
    above.remove_prefix(line.size() + 1);
    const std::size_t length = line.size();
    // A spreadsheet pads a title with empty cells.
    const bool padded = trim(line).ends_with(header.dialect.delimiter);
    line.append(text_padding, '\0');
    if (!padded && !header.dialect.is_comment(line))
      std::ignore = decoder->decode_line({line.data(), length}, *records);
  }
  return records->size();
}

char newline_of(std::string_view text) {
  return trim(text).find('\r') != npos && text.find('\n') == npos ? '\r' : '\n';
}

}  // namespace

void refuse_unreadable_file(std::string_view text) {
  refuse_binary(text);
  refuse_json_document({}, trim(text), newline_of(text));
}

std::optional<FileHead> read_file_head(const FileStart& start, const RecordType& type, const TextFormat& spelling) {
  const std::size_t mark_length = start.bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const auto text = start.bytes.substr(mark_length);
  const bool overlong = start.bytes.size() > longest_record;
  const bool complete = start.ended || overlong;
  if (!complete && !has_whole_line(text)) return std::nullopt;

  refuse_binary(text);
  const auto content = trim(text);
  const char newline = newline_of(text);
  const bool reads_objects = type.schema != nullptr || type.info->kind == Kind::record;
  if (reads_objects) refuse_json_document(start.path, content, newline);
  if (overlong && text.find(newline) == npos)
    throw ValueError{fmt::format("the first row is longer than {} MiB, which is the limit", longest_record >> 20)};

  // A blank file has no header to find, and as JSON lines it has no records.
  if (content.empty() || is_json(start.path, content)) {
    return FileHead{.bytes = mark_length,
                    .make_decoder = [=] { return make_decoder(Format::json, type, spelling, newline); }};
  }
  const auto wanted = wanted_columns(type, spelling);
  CsvHeaderSearch search{.wanted = wanted, .dialect = CsvDialect::of(spelling, newline), .complete = complete};
  search.dialect.delimiter = spelling.delimiter;
  const auto header =
      spelling.header.empty() ? find_csv_header(text, search) : given_csv_header(text, spelling.header, search);
  if (!header) return std::nullopt;
  return FileHead{.bytes = mark_length + header->length,
                  .lines = static_cast<std::size_t>(std::ranges::count(text.substr(0, header->length), newline)),
                  .records_above_header = count_records_above(*header, text, type, spelling),
                  .make_decoder = [=] { return make_csv_decoder(*header, type, spelling); }};
}

std::string_view file_extension(Format format) {
  if (format == Format::plain) return ".txt";
  return format == Format::csv ? ".csv" : ".jsonl";
}

}  // namespace weir::detail
