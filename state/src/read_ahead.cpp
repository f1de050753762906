#include "read_ahead.hpp"

#include <algorithm>

#include "store_reader.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_keys_read_ahead = 1024;
constexpr std::size_t most_bytes_read_ahead = 128 << 10;

}  // namespace

const ReadAhead::Answer* ReadAhead::Answers::find(std::string_view wanted, Tag tag) const {
  for (auto at = std::ranges::lower_bound(list, tag, {}, &Answer::tag); at != list.end() && at->tag == tag; ++at) {
    if (at->address.in(addresses) == wanted) return &*at;
  }
  return nullptr;
}

/// If the values are large only some are read, and the rest are forgotten. The `needed` one goes first.
void ReadAhead::Answers::read(StateBacking& backing, std::string_view needed) {
  const auto address_of = [&](const Answer& answer) { return answer.address.in(addresses); };
  std::ranges::sort(list, [&](const Answer& a, const Answer& b) {
    return a.tag != b.tag ? a.tag < b.tag : address_of(a) < address_of(b);
  });
  list.erase(std::ranges::unique(list, {}, address_of).begin(), list.end());
  const auto first = std::ranges::find(list, needed, address_of);
  const auto before_first = static_cast<std::size_t>(first - list.begin());
  const auto rotated = static_cast<std::ptrdiff_t>(list.size() - before_first);
  std::rotate(list.begin(), first, list.end());

  std::vector<std::string_view> keys(list.size());
  std::ranges::transform(list, keys.begin(), address_of);
  auto next = list.begin();
  StoreReader {
    backing
  } -> get(keys, most_bytes_read_ahead, [&](std::optional<std::string_view> value) {
    if (value) next->value = {values.size(), value->size()};
    values += value.value_or("");
    ++next;
  });
  list.erase(next, list.end());
  if (std::ssize(list) > rotated) std::rotate(list.begin(), list.begin() + rotated, list.end());
}

std::optional<std::string_view> ReadAhead::get(StateBacking& backing, std::string_view wanted, Tag tag,
                                               FunctionRef<void(AddAddress)> others) {
  const auto value_of = [](const Answers& answers, const Answer& answer) {
    return answer.value ? std::optional{answer.value->in(answers.values)} : std::nullopt;
  };
  for (std::size_t age = 0; age < recent_.size(); ++age) {
    const Answers& answers = recent_[(newest_ - age) % recent_.size()];
    if (const Answer* answer = answers.find(wanted, tag)) return value_of(answers, *answer);
  }

  // One large entry is not worth keeping beside the next.
  const Answers& last = recent_[newest_ % recent_.size()];
  if (last.addresses.size() + last.values.size() <= 4 * most_bytes_read_ahead) ++newest_;
  Answers& answers = recent_[newest_ % recent_.size()];
  answers.addresses = wanted;
  answers.values.clear();
  answers.list = {{tag, {0, wanted.size()}}};
  others([&](Tag other, FunctionRef<void(std::string&)> write) {
    if (answers.list.size() >= std::min(keys_that_fit_, most_keys_read_ahead) ||
        answers.addresses.size() >= most_bytes_read_ahead)
      return false;
    const std::size_t start = answers.addresses.size();
    write(answers.addresses);
    answers.list.push_back({other, {start, answers.addresses.size() - start}});
    return true;
  });
  answers.read(backing, wanted);
  // Which are forgotten is a matter of their hashes, so asking for too many would miss again within a few records.
  const std::size_t bytes_each = answers.values.size() / answers.list.size() + 1;
  keys_that_fit_ = most_bytes_read_ahead / 4 * 3 / bytes_each;
  return value_of(answers, *answers.find(wanted, tag));
}

}  // namespace weir::detail
