#include "http_service.hpp"

#include <fmt/format.h>

#include "formats/src/text.hpp"
#include "io/src/remote_files.hpp"

namespace weir::detail {

HttpService::HttpService(std::string what, ServerAddress address, bool secure)
    : what_{std::move(what)},
      address_{std::move(address)},
      secure_{secure},
      client_{std::make_shared<HttpClient>(environment_variable({"SSL_CERT_FILE"}))} {
  if (address_.port == 0) address_.port = secure ? 443 : 80;
}

std::string HttpService::name() const {
  return fmt::format("{} at {}", what_, printable(HostAndPort{address_.host, address_.port}.text()));
}

std::string HttpService::url(std::string_view path) const {
  return fmt::format("{}://{}{}", secure_ ? "https" : "http", HostAndPort{address_.host, address_.port}.text(), path);
}

HttpAnswer HttpService::send(HttpCall call) const {
  call.signing = {.key = address_.user, .secret = address_.password};
  call.stall = std::chrono::ceil<std::chrono::seconds>(address_.timeout);
  HttpAnswer answer = client_->send(call);
  if (answer.status == 0 && answer.lasting) throw Error{fmt::format("{}: {}.", name(), answer.failure)};
  if (answer.status == 0) throw TransientError{answer.failure};
  if (answer.status == 401 || answer.status == 403) {
    throw Error{fmt::format("{} refused the login: {}.\nCheck the user and password, and what that user may do.",
                            name(), words_of_answer(answer.body))};
  }
  return answer;
}

void HttpService::check_served(const HttpAnswer& answer) {
  if (answer.is_transient())
    throw TransientError{fmt::format("it answered {}, {}", answer.status, words_of_answer(answer.body))};
}

void HttpService::patiently(InstanceContext& context, FunctionRef<void()> action) const {
  contact_.make(context, name(), action);
}

std::string words_of_answer(std::string_view body) {
  constexpr std::size_t longest = 400;
  std::string words = printable(trim(body.substr(0, std::min(longest, body.find(", e.what()")))));
  words.erase(words.find_last_not_of('.') + 1);
  return words.empty() ? "with no reason" : words;
}

}  // namespace weir::detail
