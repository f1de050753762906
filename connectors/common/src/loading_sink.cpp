#include "loading_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "formats/src/column_text.hpp"
#include "formats/src/row_converter.hpp"
#include "formats/src/value_error.hpp"
#include "io/src/file_system.hpp"

namespace weir::detail {
namespace {

HttpService warehouse_at(const std::string& product, const std::string& text, std::string_view example) {
  const ServerAddress usual = ServerAddress::parse(example, example);
  ServerAddress address = ServerAddress::parse(text, example);
  const bool secure = address.scheme == "https";
  if ((address.scheme != usual.scheme && address.scheme != "http" && !secure) || address.path.empty())
    throw UsageError{fmt::format("an address of {} is like {}, or starts with https://.", product, example)};
  if (address.port == 0 && address.scheme == usual.scheme) address.port = usual.port;
  return {product, std::move(address), secure};
}

}  // namespace

LoadTarget::LoadTarget(const std::string& product, const std::string& address, std::string_view example,
                       std::string table)
    : server{warehouse_at(product, address, example)}, database{server.address().path}, table{std::move(table)} {
  if (this->table.empty()) throw UsageError{"the table's name is empty."};
}

std::string LoadTarget::name() const {
  return fmt::format("{}, table {}", server.name(), printable(database + '.' + table));
}

LoadingSink::LoadingSink(LoadTarget target, const RecordType& type)
    : target_{std::move(target)},
      type_{type},
      columns_{type, flat_columns(type, target_.renamed), target_.key, /*needs_key=*/false},
      maker_{type, columns_.all},
      rows_{maker_.schema()} {
  for (const LeafField& column : columns_.key) key_.push_back(column.path);
}

void LoadingSink::open(InstanceContext& context) {
  context_ = &context;
  id_start_ = unique_name();
  target_.server.patiently(context, [&] { connect(); });
}

void LoadingSink::add(Batch& batch, std::size_t index) {
  const std::size_t row = rows_.size();
  const std::size_t start = bytes_.size();
  try {
    maker_.append(batch, index, index + 1, rows_,
                  [](std::size_t, const std::string& cause) { throw ValueError{cause}; });
    encode(rows_, row, columns_.is_retraction({batch, index}), bytes_);
    encoded_.push_back({row, start, bytes_.size()});
  } catch (const ValueError& error) {
    rows_.truncate(row);
    bytes_.resize(start);
    context_->reject({target_.name(), error.cause, record_as_text(type_, batch, index)});
  }
}

void LoadingSink::write_batch(Batch& batch, std::size_t from, std::size_t to) {
  // The rows are held twice, and copied once more when they are sent.
  const std::size_t most_bytes = std::clamp<std::size_t>(context_->internals().queue_bytes / 3, 1 << 20, 64 << 20);
  for (std::size_t index = from; index < to; ++index) {
    add(batch, index);
    if (encoded_.size() >= target_.batch_rows || bytes_.size() >= most_bytes) send();
  }
  if (!encoded_.empty() && due_ == never) due_ = clock().steady() + nanos(target_.batch_age);
}

void LoadingSink::tick() {
  if (clock().steady() >= due_) send();
}

std::string LoadingSink::prepare(CheckpointId /*id*/) {
  send();
  return {};
}

void LoadingSink::drop_overwritten() {
  std::vector<const Column*> key;
  key.reserve(key_.size());
  for (const std::string& name : key_) key.push_back(&rows_.column(schema().find(name).value()));
  std::unordered_set<std::string> seen;
  std::ranges::reverse(encoded_);
  std::erase_if(encoded_, [&](const Encoded& each) {
    std::string text;
    for (const Column* column : key) write_json(text += ',', *column, each.row);
    return !seen.insert(std::move(text)).second;
  });
  std::ranges::reverse(encoded_);
}

void LoadingSink::send() {
  if (sends_last_of_each_key() && !key_.empty()) drop_overwritten();
  if (!encoded_.empty()) send(encoded_);
  encoded_.clear();
  bytes_.clear();
  rows_.clear();
  due_ = never;
}

void LoadingSink::send(std::span<const Encoded> rows) {
  std::optional<std::string> refusal;
  {
    std::string body;
    for (const Encoded& row : rows) body.append(bytes_, row.from, row.to - row.from);
    const std::string id = fmt::format("weir_{}_{}", id_start_, ++loads_);
    target_.server.patiently(*context_, [&] { refusal = load(body, id); });
  }
  if (!refusal) return;
  if (rows.size() == 1) return context_->reject({target_.name(), std::move(*refusal), row_as_json(rows_, rows[0].row)});
  send(rows.first(rows.size() / 2));
  send(rows.subspan(rows.size() / 2));
}

}  // namespace weir::detail
