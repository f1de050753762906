#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "actors/src/graph.hpp"
#include "formats/src/column_text.hpp"
#include "io/src/descriptor.hpp"
#include "query/src/types/unicode.hpp"
#include "script_runner.hpp"

namespace cli {
namespace {

using namespace weir::detail;
using Cells = std::vector<std::string>;

/// Lays cells out in columns, which only ever grow.
class TableLayout {
public:
  TableLayout(const Schema& schema, bool with_kinds) : with_kinds_{with_kinds} {
    if (with_kinds) add_column("op", false);
    for (const Field& field : schema.fields()) add_column(weir::printable(field.name), query::is_numeric(field.type));
    fit(names_);
  }

  Cells cells_of(const ColumnBatch& rows, std::size_t row) const {
    Cells cells;
    if (with_kinds_) cells.emplace_back(sign_of(rows.kinds()[row]));
    for (const Column& column : rows.columns()) {
      std::string text = column.is_null(row) ? "NULL" : "";
      write_text(text, column, row);
      cells.push_back(weir::printable(text));
    }
    return cells;
  }

  /// Whether a column had to grow.
  bool fit(const Cells& cells) {
    const auto before = widths_;
    for (std::size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], query::width_on_screen(cells[i]));
    return widths_ != before;
  }

  std::string line(const Cells& cells) const {
    std::string text;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string gap(widths_[i] - query::width_on_screen(cells[i]), ' ');
      text += (i == 0 ? "" : "  ") + (numeric_[i] ? gap + cells[i] : i + 1 < cells.size() ? cells[i] + gap : cells[i]);
    }
    return text + '\n';
  }

  std::string header() const {
    Cells rules;
    rules.reserve(widths_.size());
    for (const std::size_t width : widths_) rules.emplace_back(width, '-');
    return line(names_) + line(rules);
  }

private:
  void add_column(std::string name, bool numeric) {
    names_.push_back(std::move(name));
    numeric_.push_back(numeric);
    widths_.push_back(0);
  }

  bool with_kinds_;
  Cells names_;
  std::vector<bool> numeric_;
  std::vector<std::size_t> widths_;
};

/// Shows what has come a moment after it does, so that rows which come together are laid out together.
class TableView : public Operator {
public:
  Nanos next_tick() final { return due_; }
  void tick(std::size_t) final { show_news(); }
  void before_snapshot(weir::CheckpointId) final { show_news(); }
  bool finish(std::size_t) final {
    show_now();
    return true;
  }

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) final {
    constexpr Nanos pause = 200 * nanos_per_milli;
    for (std::size_t row = from; row < to; ++row)
      add(layout_.cells_of(as_columns(batch), row), as_columns(batch).kinds()[row]);
    context_.metrics.records.out += to - from;
    due_ = std::min(due_, context_.clock.steady() + pause);
    return to;
  }

protected:
  TableView(OperatorContext& context, TableLayout layout) : Operator{context}, layout_{std::move(layout)} {}

  virtual void add(Cells cells, RowKind kind) = 0;
  virtual std::string text_to_show() = 0;

  void show_now() {
    due_ = never;
    write_fully(STDOUT_FILENO, text_to_show(), "standard output");
  }

  TableLayout layout_;

private:
  void show_news() {
    if (due_ != never) show_now();
  }

  Nanos due_ = never;
};

/// Prints each row once, and the header again whenever a column has grown.
class GrowingTable final : public TableView {
public:
  GrowingTable(OperatorContext& context, TableLayout layout) : TableView{context, std::move(layout)} {}

private:
  void add(Cells cells, RowKind) override {
    constexpr std::size_t most_held = 10'000;
    needs_header_ = layout_.fit(cells) || needs_header_;
    held_.push_back(std::move(cells));
    if (held_.size() == most_held) show_now();
  }

  std::string text_to_show() override {
    std::string text = std::exchange(needs_header_, false) ? layout_.header() : "";
    for (const Cells& cells : std::exchange(held_, {})) text += layout_.line(cells);
    return text;
  }

  std::vector<Cells> held_;
  bool needs_header_ = true;
};

struct NumbersByValue {
  bool operator()(const Cells& a, const Cells& b) const {
    return std::ranges::lexicographical_compare(a, b, {}, sort_key, sort_key);
  }

  static std::pair<double, std::string_view> sort_key(const std::string& cell) {
    const double number = std::strtod(cell.c_str(), nullptr);
    return {std::isfinite(number) ? number : 0, cell};
  }
};

/// Draws the table as it stands over its last drawing, as far as the terminal has room.
class LiveTable final : public TableView {
public:
  LiveTable(OperatorContext& context, TableLayout layout) : TableView{context, std::move(layout)} {}

private:
  void add(Cells cells, RowKind kind) override {
    if (query::adds_row(kind)) rows_.insert(std::move(cells));
    else if (const auto found = rows_.find(cells); found != rows_.end()) rows_.erase(found);
  }

  std::string text_to_show() override {
    winsize screen{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
    const auto room = static_cast<std::size_t>(std::max((screen.ws_row > 0 ? screen.ws_row : 24) - 4, 1));
    const auto end = std::next(rows_.begin(), static_cast<std::ptrdiff_t>(std::min(room, rows_.size())));
    std::for_each(rows_.begin(), end, [&](const Cells& cells) { layout_.fit(cells); });
    std::string table = layout_.header();
    std::for_each(rows_.begin(), end, [&](const Cells& cells) { table += layout_.line(cells); });
    table +=
        fmt::format("{} rows{}\n", rows_.size(), rows_.size() > room ? fmt::format(", of which {} fit", room) : "");
    const auto former_lines = std::exchange(lines_, std::ranges::count(table, '\n'));
    // Long lines are not wrapped, or the cursor would not find its way back up.
    return (former_lines > 0 ? fmt::format("\x1b[{}F", former_lines) : "") + "\x1b[J\x1b[?7l" + table + "\x1b[?7h";
  }

  std::multiset<Cells, NumbersByValue> rows_;
  std::ptrdiff_t lines_ = 0;
};

}  // namespace

Cursor print_as_table(const query::Flow& rows) {
  const bool live = rows.updating && ::isatty(STDOUT_FILENO) != 0;
  Vertex vertex{.kind = "sink", .signature = "sink", .single = true, .blocking = true, .order = {OrderNeed::nothing}};
  vertex.make = [live, layout = TableLayout{*rows.schema, rows.updating && !live}](
                    OperatorContext& context) -> std::unique_ptr<Operator> {
    if (live) return std::make_unique<LiveTable>(context, layout);
    return std::make_unique<GrowingTable>(context, layout);
  };
  return rows.merged().then(std::move(vertex));
}

}  // namespace cli
