#include <fmt/format.h>

#include <algorithm>

#include "connectors/common/src/loading_sink.hpp"
#include "formats/src/column_fitter.hpp"
#include "formats/src/column_text.hpp"
#include "formats/src/text.hpp"
#include "io/src/answer_text.hpp"
#include "weir/detail/json.hpp"
#include "weir/doris.hpp"

namespace weir {
namespace detail {
namespace {

constexpr std::string_view delete_sign = "__DORIS_DELETE_SIGN__";

bool mentions_any(const std::string& message, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return message.find(word) != npos; });
}

class DorisSink final : public LoadingSink {
public:
  DorisSink(const LoadTarget& target, const RecordType& type) : LoadingSink{target, type} {}

  std::string built_in_kind() const override { return "Doris"; }

private:
  [[noreturn]] void refuse(const std::string& cause) const { throw Error{target_.name() + ": " + cause + '.'}; }

  std::string url_of(std::string_view action) const {
    return target_.server.url(
        fmt::format("/api/{}/{}/{}", url_escaped(target_.database), url_escaped(target_.table), action));
  }

  /// A frontend sends the call on to a backend, or to its leader. They have the same logins.
  boost::property_tree::ptree call(HttpCall request) const {
    constexpr int most_redirects = 3;
    HttpAnswer answer = target_.server.send(request);
    for (int redirects = 0; answer.status == 307 && redirects < most_redirects; ++redirects) {
      const std::string next = without_login(answer.headers["location"]);
      if (!next.starts_with("https://") && !(next.starts_with("http://") && request.url.starts_with("http://")))
        refuse("it redirects to " + printable(next) + ", which is not as safe as the address that was given");
      request.url = next;
      answer = target_.server.send(request);
    }
    HttpService::check_served(answer);
    auto tree = parse_json_answer(answer.body);
    if (answer.status != 200 || tree.empty())
      refuse(fmt::format("it answered {}, {}. Check that this is a frontend's HTTP port", answer.status,
                         words_of_answer(answer.body)));
    return tree;
  }

  void connect() override {
    auto answer = call({.url = url_of("_schema")});
    const auto columns = answer.get_child_optional("data.properties");
    if (!columns) {
      const std::string words = words_of_answer(answer.get("msg", "") + ' ' + answer.get("data", ""));
      refuse(answer.get("code", 0) == 401 ? "the login was refused: " + words : words + ". Check the table's name");
    }
    has_unique_key_ = answer.get("data.keysType", "") == "UNIQUE_KEYS";
    if (!has_unique_key_ && !target_.key.empty())
      refuse("rows are to replace those of their key, and this table keeps all. Give it a UNIQUE KEY");
    std::vector<Field> fields;
    std::vector<std::string> names;
    for (const auto& [none, column] : *columns)
      fields.push_back({names.emplace_back(column.get("name", "")), DataType::null()});
    labels_.clear();
    for (const Field& field : schema().fields()) {
      const auto place = find_name(fields, field.name);
      if (!place) refuse(fmt::format("it has no column {}. It has {}", quote(field.name), list_names(names)));
      std::string& label = labels_.emplace_back(labels_.empty() ? "{" : ",");
      write_json_string(label, names[*place]);
      label += ':';
    }
  }

  void encode(const ColumnBatch& rows, std::size_t row, bool deletes, std::string& out) override {
    if (deletes && !has_unique_key_) refuse("a row is to be deleted. For that the table needs a UNIQUE KEY");
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      write_json(out += labels_[i], rows.column(i), row);
      // Older releases take no zone, and the load's own is UTC.
      if (rows.column(i).type().id() == TypeId::timestamp_ltz && out.ends_with("Z\"")) out.erase(out.size() - 2, 1);
    }
    if (has_unique_key_) out.append(",\"").append(delete_sign).append(deletes ? "\":1" : "\":0");
    out += "}\n";
  }

  /// Doris promises no order among the rows of one load.
  bool sends_last_of_each_key() const override { return has_unique_key_; }

  std::optional<std::string> load(std::string_view rows, const std::string& id) override {
    HttpCall request{.method = "PUT",
                     .url = url_of("_stream_load"),
                     .headers = {"Expect: 100-continue", "label: " + id, "format: json", "read_json_by_line: true",
                                 "num_as_string: true", "strict_mode: true", "max_filter_ratio: 0", "timezone: UTC"},
                     .body = rows};
    if (has_unique_key_) request.headers.push_back(fmt::format("hidden_columns: {}", delete_sign));
    const auto answer = call(std::move(request));
    const std::string status = answer.get("Status", answer.get("status", ""));
    // After a timeout in publishing, the rows are safe and will show.
    if (status == "Success" || status == "Publish Timeout") return std::nullopt;
    if (status == "Label Already Exists") {
      if (answer.get("ExistingJobStatus", "") == "FINISHED") return std::nullopt;
      throw TransientError{"an earlier try of the load " + id + " is still running"};
    }
    const std::string words = words_of_answer(answer.get("Message", answer.get("msg", "")));
    if (answer.get("NumberFilteredRows", 0) > 0 || mentions_any(words, {"DATA_QUALITY_ERROR"})) {
      const std::string details = answer.get("ErrorURL", "");
      return details.empty() ? words : words + ". See " + printable(details);
    }
    if (mentions_any(words, {"ANALYSIS_ERROR", "NOT_AUTHORIZED", "INVALID_ARGUMENT", "Access denied", "Unauthorized",
                             "unknown table", "unknown database", "does not exist"}))
      refuse(words);
    throw TransientError{words};
  }

  bool has_unique_key_ = false;
  /// What stands before each column's value, such as `,"name":`.
  std::vector<std::string> labels_;
};

}  // namespace
}  // namespace detail

detail::BuiltInSink doris_sink(const std::string& address, std::string table, const DorisSinkOptions& options) {
  detail::LoadTarget target{"Doris", address, "doris://USER:PASSWORD@HOST:8030/DATABASE", std::move(table)};
  target.take(options);
  return detail::BuiltInSink{[target](const detail::RecordType& type) {
    return [=] { return std::make_unique<detail::DorisSink>(target, type); };
  }};
}

}  // namespace weir
