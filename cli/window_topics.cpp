#include "window_topics.hpp"

#ifdef WEIR_WITH_KAFKA
#include <weir/kafka.hpp>
#endif

namespace cli {

void TopicFlags::add_reading_flags_to(weir::CommandLine& command_line) {
  command_line.option("--kafka-start", &start, "earliest, latest, committed or a time (earliest)")
      .option("--kafka-group", &group, "The consumer group that is told the job's offsets")
      .option("--kafka-setting", &settings, "A librdkafka setting, as NAME=VALUE. May repeat")
      .option("--schema-registry", &schema_registry, "Read topics as Avro, with the registry at http://HOST:PORT");
}

std::string first_messages(const std::string& address, const TopicFlags& flags) {
  constexpr std::size_t enough_bytes = 1 << 20;
  std::string lines;
  std::atomic<bool> has_enough = false;
  weir::Job job{"sample"};
  const auto source = topic_source(address, {.settings = flags.settings}, weir::detail::record_type<std::string>(), {},
                                   /*until_end=*/true);
  job.read(weir::detail::BuiltInSourceOf<std::string>{source}).for_each([&](std::string message) {
    std::ranges::replace(message, '\n', ' ');
    if (!has_enough) lines += message + '\n';
    has_enough = lines.size() >= enough_bytes;
  });
  const auto running = weir::start(job, {.parallelism = 1});
  while (!has_enough && !running.wait_for(weir::Duration{10})) {
  }
  return lines;
}

KeyedLine with_its_key(const weir::Json& result) {
  constexpr std::string_view opening = R"({"key":")";
  const std::string_view line = result.text;
  if (!line.starts_with(opening)) return {{}, result};
  std::size_t end = opening.size();
  while (line[end] != '"') end += line[end] == '\\' ? 2 : 1;
  const auto key = line.substr(opening.size(), end - opening.size());
  if (key.find('\\') == std::string_view::npos) return {std::string{key}, result};
  return {weir::from_json<std::string>(line.substr(opening.size() - 1, key.size() + 2)), result};
}

#ifdef WEIR_WITH_KAFKA

namespace {

weir::KafkaSettings settings_of(const TopicFlags& flags) {
  weir::KafkaSettings settings;
  for (const auto& setting : flags.settings) {
    const auto equals = setting.find('=');
    // Not quoted back: it may be a password.
    if (equals == std::string::npos) throw weir::UsageError{"--kafka-setting: write NAME=VALUE."};
    settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return settings;
}

std::variant<weir::KafkaStart, weir::Timestamp> start_of(const std::string& text) {
  if (text == "earliest") return weir::KafkaStart::earliest;
  if (text == "latest") return weir::KafkaStart::latest;
  if (text == "committed") return weir::KafkaStart::committed;
  try {
    return weir::from_json<weir::Timestamp>(weir::to_json(text));
  } catch (const weir::Error&) {
    throw weir::UsageError{"--kafka-start: write earliest, latest, committed, or a time such as 2024-03-01T05:00:00Z."};
  }
}

}  // namespace

weir::detail::BuiltInSource topic_source(const std::string& address, const TopicFlags& flags,
                                         const weir::detail::RecordType& type, const weir::TextFormat& format,
                                         bool until_end) {
  const weir::KafkaSourceOptions options{.start = start_of(flags.start),
                                         .until_end = until_end,
                                         .group = flags.group,
                                         .format = format,
                                         .settings = settings_of(flags),
                                         .schema_registry = flags.schema_registry};
  return weir::detail::make_kafka_source(address, options, {type});
}

TopicOutput write_topic(const weir::Stream<KeyedLine>& lines, const std::string& address, const TopicFlags& flags,
                        const std::string& name) {
  const weir::KafkaSinkOptions options{
      .key = "key", .value = "line", .exactly_once = !flags.at_least_once, .settings = settings_of(flags)};
  return lines.write(weir::kafka_sink(address, options)).name(name);
}

#else

constexpr auto without_kafka = "this weir was built without Kafka. Install librdkafka and build it again.";

weir::detail::BuiltInSource topic_source(const std::string&, const TopicFlags&, const weir::detail::RecordType&,
                                         const weir::TextFormat&, bool) {
  throw weir::UsageError{without_kafka};
}

TopicOutput write_topic(const weir::Stream<KeyedLine>&, const std::string&, const TopicFlags&, const std::string&) {
  throw weir::UsageError{without_kafka};
}

#endif

}  // namespace cli
