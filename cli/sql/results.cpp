#include "connectors/files/src/custom_formats.hpp"
#include "query/src/formats/json_rows.hpp"
#include "script_runner.hpp"

namespace cli {

using namespace weir::detail;

Cursor print_result(const query::Flow& rows, ResultFormat format) {
  if (format == ResultFormat::table) return print_as_table(rows);
  if (format == ResultFormat::usual) format = rows.updating ? ResultFormat::changelog : ResultFormat::json;
  if (rows.updating && format != ResultFormat::changelog) {
    throw weir::UsageError{
        "this result is updated and has no end, so it has no final table to print. Use --format changelog or table, or "
        "group by a window."};
  }
  const auto changelog_encoder = [](const RecordType& type) {
    return query::line_encoder(query::changelog_writer(*type.schema));
  };
  const BuiltInSink sink =
      format == ResultFormat::changelog
          ? print_in_own_format(changelog_encoder)
          : weir::print(format == ResultFormat::csv ? weir::FileFormat::csv : weir::FileFormat::json_lines);
  const Cursor printed = query::write_to(rows.merged(), sink, record_type(rows.schema));
  // Dealing them out anew could put a retraction ahead of its row.
  if (rows.parts.size() > 1) printed.set_parallelism(1);
  return printed;
}

}  // namespace cli
