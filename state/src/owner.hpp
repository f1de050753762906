#pragma once

#include <string>
#include <vector>

// What saved state belongs to, in words: a sink's kind and target, a source's kind, or each part of an aggregate.
namespace weir::detail {

/// Whether nothing shows that two owners differ. One may say less than the other: "sum" may be "sum of amount", and
/// "Kafka" any topic. So an empty one fits all.
bool same_owner(const std::vector<std::string>& a, const std::vector<std::string>& b);

/// For a message.
std::string owner_text(const std::vector<std::string>& owner);

}  // namespace weir::detail
