#pragma once

#include <boost/property_tree/ptree.hpp>
#include <chrono>
#include <optional>

// The bodies and times in servers' answers.
namespace weir::detail {

// These two give an empty tree for text that is no such thing.
boost::property_tree::ptree parse_xml_answer(const std::string& text);
boost::property_tree::ptree parse_json_answer(const std::string& text);

/// In UTC and to the second, from "2024-03-04T15:06:07Z" or "Mon, 04 Mar 2024 15:06:07 GMT".
std::optional<std::chrono::sys_seconds> parse_server_time(const std::string& text);

}  // namespace weir::detail
