#include "wire.hpp"

#include <fmt/format.h>

#include "actors/src/channels.hpp"

namespace weir::detail::wire {
namespace {

template <class... Kinds>
void put_variant(std::string& out, const std::variant<Kinds...>& value);

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (Encodable<T>) {
    encode(out, value);
  } else if constexpr (std::same_as<T, message::OnChannel>) {
    encode(out, std::tie(value.channel, value.credited));
    put_variant(out, value.item);
  } else if constexpr (std::same_as<T, message::Data>) {
    encode(out, value.combined);
    // Hashing the keys again costs less than sending their tags.
    value.batch->encode(out, Tags::omit);
  } else if constexpr (std::same_as<T, message::Credit>) {
    encode(out, std::tie(value.channel, value.floor));
  } else {
    throw Error{"a message that belongs to one process was sent to another."};
  }
}

template <class... Kinds>
void put_variant(std::string& out, const std::variant<Kinds...>& value) {
  put_length(out, value.index());
  std::visit([&](const auto& kind) { put(out, kind); }, value);
}

/// `take_special` reads the kinds that have no description.
template <class Variant>
Variant take_variant(std::string_view& in, auto take_special) {
  const auto index = take_length(in);
  if (index >= std::variant_size_v<Variant>) throw_damaged_bytes();
  Variant value;
  boost::mp11::mp_with_index<std::variant_size_v<Variant>>(index, [&](auto chosen) {
    auto& kind = value.template emplace<chosen>();
    if constexpr (Encodable<std::remove_reference_t<decltype(kind)>>) decode(in, kind);
    else take_special(kind);
  });
  return value;
}

std::string with_checksum(std::string bytes) {
  encode(bytes, hash_bytes(bytes));
  return bytes;
}

const Edge& edge_of(const Plan& plan, ActorId to, std::uint32_t channel) {
  const auto vertex = plan.stage_of(to);
  for (const auto& edge : plan.graph().vertices[vertex].inputs) {
    if (channel < plan.senders(vertex, edge)) return edge;
    channel -= plan.senders(vertex, edge);
  }
  throw_damaged_bytes();
}

}  // namespace

std::string seal(const Frame& frame) {
  std::string bytes;
  put_variant(bytes, frame);
  return with_checksum(std::move(bytes));
}

std::string seal(std::uint64_t epoch, ActorId to, const Message& message) {
  // One allocation for a batch as large as the last.
  thread_local std::size_t largest = 0;
  const auto* item = std::get_if<message::OnChannel>(&message);
  const bool data = item != nullptr && std::holds_alternative<message::Data>(item->item);
  std::string bytes;
  if (data) bytes.reserve(largest + 256);
  put_length(bytes, Frame{Routed{}}.index());
  encode(bytes, std::tie(epoch, to));
  put_variant(bytes, message);
  if (data) largest = std::max(bytes.size(), largest / 2);
  return with_checksum(std::move(bytes));
}

Frame unseal(std::string_view bytes) {
  auto in = take_bytes(bytes, bytes.size() - std::min(bytes.size(), sizeof(std::uint64_t)));
  if (from_bytes<std::uint64_t>(bytes) != hash_bytes(in)) throw_damaged_bytes();
  return take_variant<Frame>(in, [&](Routed& routed) {
    auto head = std::tie(routed.epoch, routed.to);
    decode(in, head);
    routed.body = in;
  });
}

Message read_message(const Routed& routed, const Plan& plan) {
  if (routed.to >= plan.actors()) throw_damaged_bytes();
  auto in = routed.body;
  const auto take_item = [&](message::OnChannel& item) {
    auto head = std::tie(item.channel, item.credited);
    decode(in, head);
    if (routed.to == coordinator_id) throw_damaged_bytes();
    const Edge& edge = edge_of(plan, routed.to, item.channel);
    item.item = take_variant<decltype(item.item)>(in, [&](message::Data& data) {
      decode(in, data.combined);
      const auto contents = contents_of(plan.graph(), plan.stage_of(routed.to), edge, data.combined);
      data.batch = contents.type.make_batch();
      data.batch->decode(in);
      if (contents.partitioner != nullptr) contents.partitioner->tag(*data.batch);
    });
  };
  const auto take_credit = [&](message::Credit& credit) {
    decode(in, credit.channel);
    decode(in, credit.floor);
  };
  return take_variant<Message>(in, Overloaded{take_item, take_credit, [](auto&) { throw_damaged_bytes(); }});
}

std::vector<std::string> describe_job(const Graph& graph) {
  std::vector<std::string> lines{"Weir " WEIR_VERSION, "job " + graph.name};
  const auto names = check_and_name(graph);
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Vertex& vertex = graph.vertices[index];
    const auto time =
        vertex.time.origin == TimeRules::Origin::none ? "" : ", disorder " + format_duration(vertex.time.disorder);
    lines.push_back(fmt::format("{}: {}{}{} {}", names[index], vertex.signature, vertex.settings, time,
                                wiring_of(graph, names, index)));
  }
  return lines;
}

}  // namespace weir::detail::wire
