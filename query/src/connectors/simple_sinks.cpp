#include "connector.hpp"
#include "connectors/files/src/custom_formats.hpp"
#include "formats/src/column_text.hpp"
#include "weir/detail/vertices.hpp"

namespace weir::detail::query {
namespace {

class PrintConnector final : public Connector {
public:
  PrintConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone},
        identifier_{options.text("print-identifier")},
        stream_{options.flag("standard-error") ? StandardStream::error : StandardStream::output} {
    takes = ChangeMode::retractions;
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    const RowWriter write = [start = identifier_ ? *identifier_ + "> " : ""](std::string& out, const ColumnBatch& batch,
                                                                             std::size_t row) {
      out.append(start).append(sign_of(batch.kinds()[row])) += '[';
      for (const Column& column : batch.columns()) {
        if (&column != batch.columns().data()) out += ", ";
        std::string text = column.is_null(row) ? "null" : "";
        write_text(text, column, row);
        out += printable(text);
      }
      out += ']';
      return true;
    };
    return write_to(rows, print_in_own_format([write](const RecordType&) { return line_encoder(write); }, stream_),
                    record_type(schema));
  }

private:
  std::optional<std::string> identifier_;
  StandardStream stream_;
};

class Blackhole final : public AnySink {
public:
  std::string built_in_kind() const override { return "blackhole"; }
  void write_batch(Batch&, std::size_t, std::size_t) override {}
};

class BlackholeConnector final : public Connector {
public:
  BlackholeConnector(const TablePtr& declared, const Zone& zone) : Connector{declared, zone} {
    takes = ChangeMode::retractions;
  }

  Cursor write(const Cursor& rows, const SchemaPtr&) const override {
    return add_sink(rows, /*blocking=*/false, [] { return std::make_unique<Blackhole>(); });
  }
};

}  // namespace

std::shared_ptr<Connector> print_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<PrintConnector>(table, zone, options);
}

std::shared_ptr<Connector> blackhole_connector(const TablePtr& table, const Zone& zone, OptionReader&) {
  return std::make_shared<BlackholeConnector>(table, zone);
}

}  // namespace weir::detail::query
