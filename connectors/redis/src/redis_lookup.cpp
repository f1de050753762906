#include "redis_lookup.hpp"

#include <fmt/format.h>

#include "connectors/common/src/first_contact.hpp"
#include "formats/src/column_json_reader.hpp"
#include "formats/src/column_text.hpp"
#include "formats/src/decoder.hpp"
#include "redis_connection.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

struct RedisLookupSpec {
  ServerAddress server;
  FirstContact contact;
  std::string prefix;
  std::vector<std::size_t> key;
  std::vector<std::size_t> parts;
};

class RedisLookup final : public Lookup {
public:
  explicit RedisLookup(RedisLookupSpec spec) : spec_{std::move(spec)}, connection_{spec_.server} {}

  void open(InstanceContext& context) override {
    context_ = &context;
    spec_.contact.make(context, spec_.server, [&] { connection_.connect(); });
  }

  void find(std::span<const Column> keys, ColumnBatch& found) override {
    // Keys that differ only outside the name are one hash, which is found once.
    std::map<std::string, std::size_t> rows_by_name;
    for (std::size_t row = 0; row < keys[0].size(); ++row) rows_by_name.emplace(name_of(keys, row), row);
    RedisCommands commands;
    for (const auto& [name, row] : rows_by_name) commands.add({"HGETALL", name});
    std::vector<RedisList> hashes;
    context_->retry(spec_.server.shown(), [&] { hashes = connection_.run(commands); });
    auto hash = hashes.begin();
    for (const auto& [name, row] : rows_by_name) {
      try {
        if (!hash->empty()) append_row(*hash, keys, row, found);
      } catch (const ValueError& error) {
        throw Error{fmt::format("{}: a field of the hash {} {}.", spec_.server.shown(), quote(name), error.cause)};
      }
      ++hash;
    }
  }

private:
  std::string name_of(std::span<const Column> keys, std::size_t row) const {
    std::string name = spec_.prefix;
    for (const std::size_t part : spec_.parts) {
      std::string text;
      write_text(text, keys[part], row);
      append_name_part(name, text, keys[part].type().is_timestamp());
    }
    return name;
  }

  void append_row(const RedisList& hash, std::span<const Column> keys, std::size_t row, ColumnBatch& found) {
    for (const std::size_t part : spec_.parts) found.column(spec_.key[part]).append_range(keys[part], row, row + 1);
    for (std::size_t i = 0; i + 1 < hash.size(); i += 2) {
      const auto field = found.schema()->find(hash[i]);
      if (field && found.column(*field).size() == found.size()) append_value(hash[i + 1], found.column(*field));
    }
    for (Column& column : found.columns()) column.pad_with_nulls(found.size() + 1);
    found.finish_row();
  }

  void append_value(const std::string& text, Column& column) {
    if (!column.type().is_nested()) return parser_.append_text(text, column);
    ColumnJsonReader json{column.type(), {}};
    const std::string padded = text + std::string(text_padding, ' ');
    json.append(json.parse({padded.data(), text.size()}), column);
  }

  RedisLookupSpec spec_;
  RedisConnection connection_;
  InstanceContext* context_ = nullptr;
  ColumnValueParser parser_{TextFormat{}};
};

}  // namespace

std::function<std::unique_ptr<Lookup>()> redis_lookups(const std::string& address, std::string prefix,
                                                       std::vector<std::size_t> key, std::vector<std::size_t> parts) {
  RedisLookupSpec spec{redis_address(address), {}, std::move(prefix), std::move(key), std::move(parts)};
  return [spec = std::move(spec)] { return std::make_unique<RedisLookup>(spec); };
}

}  // namespace weir::detail
