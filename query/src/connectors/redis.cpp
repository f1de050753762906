#include "weir/redis.hpp"

#include "connector.hpp"
#include "connectors/redis/src/redis_lookup.hpp"

namespace weir::detail::query {
namespace {

/// Each row is a hash, which is named by the prefix and its primary key.
class RedisConnector final : public Connector {
public:
  RedisConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone},
        address_{options.required("url")},
        prefix_{options.text("key-prefix").value_or(table->name.text)},
        expiry_{options.duration("ttl")},
        cache_{lookup_cache_of(options)} {
    check_metadata({});
    if (table->primary_key.empty())
      throw Mistake{table->name.place, "a redis table needs a primary key, which names its hashes."};
    takes = ChangeMode::upserts;
    refuses_rows = true;
    answers_lookups = true;
  }

  LookupSetup lookup(const Columns& fields, const Columns& key) const override {
    // For each part of a hash's name, which part of the join's key it is.
    Columns parts;
    for (const std::size_t field : table->primary_key) {
      const auto found = std::ranges::find_if(key, [&](std::size_t column) { return fields[column] == field; });
      if (found == key.end())
        throw Mistake{table->name.place, "a lookup in this table must compare all of its primary key with =."};
      parts.push_back(static_cast<std::size_t>(found - key.begin()));
    }
    LookupSetup setup = cache_;
    setup.make = redis_lookups(address_, prefix_, key, parts);
    return setup;
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    return write_to(rows, redis_sink(address_, prefix_, {primary_key_names(), expiry_}), record_type(schema));
  }

private:
  std::string address_;
  std::string prefix_;
  std::optional<Duration> expiry_;
  LookupSetup cache_;
};

}  // namespace

std::shared_ptr<Connector> redis_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<RedisConnector>(table, zone, options);
}

}  // namespace weir::detail::query
