#include <unordered_map>

#include "connectors/common/src/first_contact.hpp"
#include "connectors/common/src/keyed_columns.hpp"
#include "redis_connection.hpp"
#include "weir/detail/json.hpp"
#include "weir/redis.hpp"

namespace weir {
namespace detail {
namespace {

constexpr std::size_t most_pipelined_bytes = 256 << 10;

struct RedisSinkSpec {
  std::string address, prefix;
  RedisSinkOptions options;
};

class RedisSink final : public AnySink {
public:
  RedisSink(const ServerAddress& server, FirstContact contact, RedisSinkSpec spec, KeyedColumns columns)
      : connection_{server}, contact_{std::move(contact)}, spec_{std::move(spec)}, columns_{std::move(columns)} {}

  std::string built_in_kind() const override { return "Redis"; }

  void open(InstanceContext& context) override {
    context_ = &context;
    contact_.make(context, connection_.server(), [&] { connection_.connect(); });
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    for (std::size_t i = from; i < to; ++i) {
      const KeyedColumns::Record record{batch, i};
      if (rejects_for_null_key(record)) continue;
      auto name = name_of(record);
      auto commands = commands_for(name, record);
      pending_bytes_ += commands.bytes.size();
      pending_.insert_or_assign(std::move(name), std::move(commands));
      if (pending_bytes_ >= most_pipelined_bytes) flush();
    }
  }

  void flush() override {
    if (pending_.empty()) return;
    // Not within MULTI: Redis 7.0 drops transactions when it loads its log, if its default user is off.
    RedisCommands all;
    for (const auto& [name, commands] : pending_) {
      all.bytes += commands.bytes;
      all.count += commands.count;
    }
    context_->retry(connection_.server().shown(), [&] { connection_.run(all); });
    pending_.clear();
    pending_bytes_ = 0;
  }

private:
  bool rejects_for_null_key(KeyedColumns::Record record) {
    const auto is_null = [&](const LeafField& column) { return !columns_.text_of(column, record); };
    const auto null = std::ranges::find_if(columns_.key, is_null);
    if (null == columns_.key.end()) return false;
    context_->reject({connection_.server().shown(), "a record's key field " + quote(null->path) + " is null",
                      columns_.json_of(record)});
    return true;
  }

  std::string name_of(KeyedColumns::Record record) const {
    std::string name = spec_.prefix;
    for (const auto& column : columns_.key)
      append_name_part(name, columns_.text_of(column, record).value(), column.type->kind == Kind::time);
    return name;
  }

  RedisCommands commands_for(const std::string& name, KeyedColumns::Record record) const {
    RedisCommands commands;
    if (columns_.is_retraction(record)) {
      commands.add({"DEL", name});
      return commands;
    }
    std::vector<std::string> present{"HSET", name}, absent{"HDEL", name};
    for (const auto& column : columns_.all) {
      if (auto text = columns_.text_of(column, record)) present.insert(present.end(), {column.path, std::move(*text)});
      else absent.push_back(column.path);
    }
    commands.add(present);
    if (absent.size() > 2) commands.add(absent);
    if (spec_.options.expiry) commands.add({"PEXPIRE", name, std::to_string(spec_.options.expiry->count())});
    return commands;
  }

  RedisConnection connection_;
  FirstContact contact_;
  RedisSinkSpec spec_;
  KeyedColumns columns_;
  InstanceContext* context_ = nullptr;
  /// The commands for each hash's last record, which leave nothing of an earlier one.
  std::unordered_map<std::string, RedisCommands> pending_;
  std::size_t pending_bytes_ = 0;
};

BuiltInSink::Factory redis_sink_factory(const RedisSinkSpec& spec, const RecordType& type) {
  const auto server = redis_address(spec.address);
  if (spec.options.expiry && *spec.options.expiry <= Duration::zero())
    throw UsageError{"a hash's expiry must be positive."};
  return
      [server, contact = FirstContact{}, spec, columns = KeyedColumns{type, flat_columns(type, {}), spec.options.key}] {
        return std::make_unique<RedisSink>(server, contact, spec, columns);
      };
}

}  // namespace
}  // namespace detail

detail::BuiltInSink redis_sink(std::string address, std::string prefix, RedisSinkOptions options) {
  const detail::RedisSinkSpec spec{std::move(address), std::move(prefix), std::move(options)};
  return detail::BuiltInSink{std::bind_front(detail::redis_sink_factory, spec)};
}

}  // namespace weir
