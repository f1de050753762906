#include "answer_text.hpp"

#include <date/date.h>

#include <boost/property_tree/json_parser.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace weir::detail {
namespace {

boost::property_tree::ptree parse_answer(const std::string& text, auto read) {
  try {
    boost::property_tree::ptree tree;
    std::istringstream stream{text};
    read(stream, tree);
    return tree;
  } catch (const boost::property_tree::ptree_error&) {
    return {};
  }
}

}  // namespace

boost::property_tree::ptree parse_xml_answer(const std::string& text) {
  return parse_answer(text, [](auto& stream, auto& tree) { boost::property_tree::read_xml(stream, tree); });
}

boost::property_tree::ptree parse_json_answer(const std::string& text) {
  return parse_answer(text, [](auto& stream, auto& tree) { boost::property_tree::read_json(stream, tree); });
}

std::optional<std::chrono::sys_seconds> parse_server_time(const std::string& text) {
  std::istringstream stream{text};
  stream.imbue(std::locale::classic());
  std::chrono::sys_seconds time;
  date::from_stream(stream, text.find(',') == std::string::npos ? "%FT%T" : "%a, %d %b %Y %T", time);
  return stream.fail() ? std::nullopt : std::optional{time};
}

}  // namespace weir::detail
