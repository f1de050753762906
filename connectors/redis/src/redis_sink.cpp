#include "redis_connection.hpp"
#include "weir/core/json.hpp"
#include "weir/redis.hpp"
#include "weir/tcp/keyed_columns.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_pipelined_bytes = 256 << 10;

bool is_absent(const TypeInfo& type, const void* value) {
  bool absent = type.kind == Kind::optional;
  if (absent) type.each(value, [&](const void* inner) { absent = is_absent(*type.element, inner); });
  return absent;
}

class RedisSink final : public AnySink {
public:
  RedisSink(const ServerAddress& server, FirstContact contact, RedisSinkSpec spec, KeyedColumns columns)
      : connection_{server}, contact_{std::move(contact)}, spec_{std::move(spec)}, columns_{std::move(columns)} {}

  void open(InstanceContext& context) override {
    context_ = &context;
    contact_.make(context, connection_.server(), [&] { connection_.connect(); });
  }

  void write_records(const void* first, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      // In a transaction, no reader sees half a row, or the gap between a retraction and what replaces it.
      if (pending_.count == 0) pending_.add({"MULTI"});
      add(columns_.record_at(first, i));
      if (pending_.bytes.size() >= most_pipelined_bytes) flush();
    }
  }

  void flush() override {
    if (pending_.count == 0) return;
    pending_.add({"EXEC"});
    context_->retry(connection_.server().shown(), [&] { connection_.run(pending_); });
    pending_ = {};
  }

private:
  std::string name_of(const char* record) const {
    std::string name = spec_.prefix;
    for (const auto& column : columns_.key) {
      if (is_absent(*column.type, record + column.offset))
        throw Error{"a record's key field " + quote(column.path) + " is null."};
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

  void add(const char* record) {
    const auto name = name_of(record);
    if (columns_.is_retraction(record)) return pending_.add({"DEL", name});
    std::vector<std::string> present{"HSET", name}, absent{"HDEL", name};
    for (const auto& column : columns_.all) {
      if (is_absent(*column.type, record + column.offset)) {
        absent.push_back(column.path);
      } else {
        present.push_back(column.path);
        write_text(present.emplace_back(), *column.type, record + column.offset);
      }
    }
    pending_.add(present);
    if (absent.size() > 2) pending_.add(absent);
    if (spec_.options.expiry) pending_.add({"PEXPIRE", name, std::to_string(spec_.options.expiry->count())});
  }

  RedisConnection connection_;
  FirstContact contact_;
  RedisSinkSpec spec_;
  KeyedColumns columns_;
  InstanceContext* context_ = nullptr;
  RedisCommands pending_;
};

}  // namespace

std::function<std::unique_ptr<AnySink>()> RedisSinkSpec::for_type(const TypeInfo& type) const {
  const auto server = ServerAddress::parse(address, "redis://USER:PASSWORD@HOST:PORT/DATABASE");
  if (server.scheme != "redis" || server.host.empty() || !server.parameters.empty())
    throw UsageError{"a Redis address starts with redis://, has a host, and takes no parameter but timeout."};
  if (options.expiry && *options.expiry <= Duration::zero()) throw UsageError{"a hash's expiry must be positive."};
  return [server, contact = FirstContact{}, spec = *this,
          columns = KeyedColumns{type, flat_columns(type, {}), options.key}] {
    return std::make_unique<RedisSink>(server, contact, spec, columns);
  };
}

}  // namespace weir::detail
