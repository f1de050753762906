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

bool is_absent(const TypeInfo& type, const void* value) {
  bool absent = type.kind == Kind::optional;
  if (absent) type.each(value, [&](const void* inner) { absent = is_absent(*type.element, inner); });
  return absent;
}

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
      const char* record = columns_.record_at(batch, i);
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
  bool rejects_for_null_key(const char* record) {
    const auto is_null = [&](const LeafField& column) { return is_absent(*column.type, record + column.offset); };
    const auto null = std::ranges::find_if(columns_.key, is_null);
    if (null == columns_.key.end()) return false;
    context_->reject({connection_.server().shown(), "a record's key field " + quote(null->path) + " is null",
                      columns_.json_of(record)});
    return true;
  }

  std::string name_of(const char* record) const {
    std::string name = spec_.prefix;
    for (const auto& column : columns_.key) {
      std::string part;
      write_text(part, *column.type, record + column.offset);
      name += ':';
      // So that ("a:b", "c") and ("a", "b:c") differ. A time's colons are always in the same places.
      for (const char c : part) {
        if (c == '%') name += "%25";
        else if (c == ':' && column.type->kind != Kind::time) name += "%3A";
        else name += c;
      }
    }
    return name;
  }

  RedisCommands commands_for(const std::string& name, const char* record) const {
    RedisCommands commands;
    if (columns_.is_retraction(record)) {
      commands.add({"DEL", name});
      return commands;
    }
    std::vector<std::string> present{"HSET", name}, absent{"HDEL", name};
    for (const auto& column : columns_.all) {
      if (is_absent(*column.type, record + column.offset)) {
        absent.push_back(column.path);
      } else {
        present.push_back(column.path);
        write_text(present.emplace_back(), *column.type, record + column.offset);
      }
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
  const auto server = ServerAddress::parse(spec.address, "redis://USER:PASSWORD@HOST:PORT/DATABASE");
  if (server.scheme != "redis" || server.host.empty() || !server.parameters.empty())
    throw UsageError{"a Redis address starts with redis://, has a host, and takes no parameter but timeout."};
  if (spec.options.expiry && *spec.options.expiry <= Duration::zero())
    throw UsageError{"a hash's expiry must be positive."};
  return [server, contact = FirstContact{}, spec,
          columns = KeyedColumns{type, flat_columns(*type.info, {}), spec.options.key}] {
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
