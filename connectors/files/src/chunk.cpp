#include "chunk.hpp"

namespace weir::detail {
namespace {

/// A quote that is never closed spoils its own line, not all the rest of the file.
std::size_t end_of_row(const CsvSplitter& splitter, std::string_view rest, char newline) {
  const auto end = splitter.row_end(rest);
  const bool unclosed = end == std::string_view::npos && splitter.row_end(std::string{rest} + newline) == end;
  return unclosed ? rest.find(newline) : end;
}

}  // namespace

void Chunk::parse(const RecordMaker& maker, char newline) {
  records->clear();
  rows.clear();
  bad_rows.clear();
  end = {};
  const std::string_view all{text.data(), length};
  const bool quoted = csv && all.find('"') != std::string_view::npos;
  while (end.bytes < length) {
    const auto rest = all.substr(end.bytes);
    const auto row = rest.substr(0, quoted ? end_of_row(csv->splitter(), rest, newline) : rest.find(newline));
    const std::uint32_t first_line = end.lines;
    end.bytes += static_cast<std::uint32_t>(std::min(row.size() + 1, rest.size()));
    end.lines += 1 + (quoted ? static_cast<std::uint32_t>(std::ranges::count(row, newline)) : 0);
    if (json && !row.starts_with('{') && trim(row).empty()) continue;
    void* record = maker.add(*records);
    try {
      if (json) json->decode(row, record);
      if (json || csv->decode(row, record)) {
        rows.push_back({first_line, end});
        continue;
      }
    } catch (ValueError& error) {
      bad_rows.push_back({rows.size(), {first_line, end}, std::move(error.cause), std::string{trim(row)}});
    }
    records->truncate(rows.size());
  }
}

}  // namespace weir::detail
