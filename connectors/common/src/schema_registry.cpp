#include "schema_registry.hpp"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>

#include "io/src/answer_text.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t schema_id_end = 5;
constexpr std::size_t most_references = 1000;

HttpService registry_server(const std::string& text) {
  ServerAddress address = ServerAddress::parse(text, "http://localhost:8081");
  const bool secure = address.scheme == "https";
  if (!secure && address.scheme != "http")
    throw UsageError{"a schema registry's address starts with http:// or https://."};
  address.path.erase(address.path.find_last_not_of('/') + 1);
  return {"the schema registry", std::move(address), secure};
}

class RegistryDecoder final : public Decoder {
public:
  explicit RegistryDecoder(RegistryMessageReader reader) : reader_{std::move(reader)} {}

  std::size_t chunk_length(std::string_view) const override { return 0; }
  void decode_chunk(std::string_view, Batch&, ChunkIndex&) override { throw UsageError{"Avro messages are no file."}; }
  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    return decode_message(line, batch);
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    const std::size_t size = batch.size();
    try {
      reader_.append(message, batch);
      return std::nullopt;
    } catch (ValueError& error) {
      batch.truncate(size);
      return std::move(error);
    }
  }

private:
  RegistryMessageReader reader_;
};

}  // namespace

SchemaRegistry::SchemaRegistry(const std::string& address, std::string token)
    : server_{registry_server(address)}, token_{std::move(token)} {}

HttpAnswer SchemaRegistry::call(const std::string& path, const std::string& body) const {
  const std::string& base = server_.address().path;
  HttpCall call{.method = body.empty() ? "GET" : "POST",
                .url = server_.url((base.empty() ? "" : '/' + url_escaped_path(base)) + path),
                .headers = {"Content-Type: application/vnd.schemaregistry.v1+json"},
                .body = body};
  if (!token_.empty()) call.headers.push_back("Authorization: Bearer " + token_);
  HttpAnswer answer = server_.send(std::move(call));
  HttpService::check_served(answer);
  return answer;
}

void SchemaRegistry::refuse(const HttpAnswer& answer, const std::string& attempt) const {
  throw Error{fmt::format("{} did not {}. It answered {}, {}.", server_.name(), attempt, answer.status,
                          words_of_answer(parse_json_answer(answer.body).get("message", answer.body)))};
}

void SchemaRegistry::add_references(const HttpAnswer& answer, std::set<std::string>& seen,
                                    std::vector<std::string>& schemas) const {
  auto tree = parse_json_answer(answer.body);
  const auto references = tree.get_child_optional("references");
  if (!references) return;
  for (const auto& [none, reference] : *references) {
    const std::string subject = reference.get("subject", "");
    const std::string path = fmt::format("/subjects/{}/versions/{}?deleted=true", url_escaped(subject),
                                         url_escaped(reference.get("version", "")));
    if (!seen.insert(path).second) continue;
    if (seen.size() > most_references)
      throw ValueError{fmt::format("the schema refers to more than {} others, which is the limit", most_references)};
    const HttpAnswer referenced = call(path);
    if (referenced.status != 200) refuse(referenced, "give the schema of " + quote(subject));
    add_references(referenced, seen, schemas);
    schemas.push_back(parse_json_answer(referenced.body).get("schema", ""));
  }
}

AvroTypePtr SchemaRegistry::schema_in(const HttpAnswer& answer) const {
  const auto tree = parse_json_answer(answer.body);
  if (answer.status != 200 || tree.count("schema") == 0) refuse(answer, "give a schema, so check its address");
  if (const std::string kind = tree.get("schemaType", "AVRO"); kind != "AVRO")
    throw ValueError{"the schema is " + quote(kind) + ", and Weir reads only Avro"};
  std::set<std::string> seen;
  std::vector<std::string> referenced;
  add_references(answer, seen, referenced);
  return parse_avro_schema(tree.get("schema", ""), referenced);
}

AvroTypePtr SchemaRegistry::schema_with_id(InstanceContext& context, std::int32_t id) const {
  AvroTypePtr schema;
  {
    const std::scoped_lock lock{known_->mutex};
    if (const auto found = known_->schemas.find(id); found != known_->schemas.end()) return found->second;
  }
  server_.patiently(context, [&] {
    constexpr int schema_not_found = 40403;
    const HttpAnswer answer = call(fmt::format("/schemas/ids/{}", id));
    if (parse_json_answer(answer.body).get("error_code", 0) != schema_not_found) schema = schema_in(answer);
  });
  if (!schema)
    throw ValueError{fmt::format("{} has no such schema. Check that it is the writer's registry", server_.name())};
  const std::scoped_lock lock{known_->mutex};
  return known_->schemas[id] = schema;
}

AvroTypePtr SchemaRegistry::latest_schema(const std::string& subject) const {
  try {
    const HttpAnswer answer = call("/subjects/" + url_escaped(subject) + "/versions/latest");
    if (answer.status != 200) refuse(answer, "give the schema of " + quote(subject));
    return schema_in(answer);
  } catch (const TransientError& error) {
    throw Error{fmt::format("{}: {}.\nCheck the address, and that the server runs.", server_.name(), error.what())};
  } catch (const ValueError& error) {
    throw Error{fmt::format("the subject {}: {}.", quote(subject), error.cause)};
  }
}

std::string SchemaRegistry::register_schema(InstanceContext& context, const std::string& subject,
                                            const std::string& schema) const {
  std::string body = R"({"schema":)";
  write_json_string(body, schema);
  body += '}';
  const std::string path = "/subjects/" + url_escaped(subject);
  HttpAnswer answer;
  server_.patiently(context, [&] {
    // To look it up needs no right to write.
    answer = call(path, body);
    if (answer.status == 404) answer = call(path + "/versions", body);
  });
  const auto id = parse_json_answer(answer.body).get_optional<std::int32_t>("id");
  if (answer.status != 200 || !id) refuse(answer, "take the schema for " + quote(subject));
  return '\0' + to_bytes(boost::endian::native_to_big(*id));
}

bool has_schema_id(std::string_view message) { return message.size() >= schema_id_end && message[0] == '\0'; }

AvroMessageReader& RegistryMessageReader::reader_for(std::int32_t id) {
  constexpr Nanos fault_trusted_for = 1000 * nanos_per_milli;
  constexpr std::size_t most_entries = 1000;
  if (entries_.size() > most_entries) entries_.clear();
  Entry& entry = entries_[id];
  if (entry.reader) return *entry.reader;
  const Clock& clock = context_.internals().clock;
  if (entry.fault.empty() || clock.steady() - entry.asked_at > fault_trusted_for) {
    try {
      entry.reader = std::make_unique<AvroMessageReader>(registry_.schema_with_id(context_, id), wanted_);
      return *entry.reader;
    } catch (const ValueError& error) {
      entry = {nullptr, fmt::format("the message has the schema id {}, and {}", id, error.cause), clock.steady()};
    }
  }
  throw ValueError{entry.fault};
}

void RegistryMessageReader::append(std::string_view message, Batch& out) {
  if (!has_schema_id(message)) throw ValueError{"the message does not start with a zero byte and the id of a schema"};
  const auto id = boost::endian::big_to_native(from_bytes<std::int32_t>(message.substr(1, sizeof(std::int32_t))));
  reader_for(id).append(message.substr(schema_id_end), out);
}

std::unique_ptr<Decoder> make_registry_decoder(SchemaRegistry registry, RowsWanted wanted, InstanceContext& context) {
  return std::make_unique<RegistryDecoder>(RegistryMessageReader{std::move(registry), std::move(wanted), context});
}

}  // namespace weir::detail
