#pragma once

#include "weir/detail/operator.hpp"

namespace weir::detail {

/// While this lives, a lookup that misses memory reads the keys of the batch's later records from the store too.
template <class T, class KeyFn>
class UpcomingRecords {
public:
  /// `space_of` gives the namespace for a record's time, if the operator has more than the one.
  UpcomingRecords(OperatorContext& context, Batch& batch, std::size_t from, const KeyFn& key_of,
                  const std::function<std::int64_t(Millis)>* space_of = nullptr)
      : batch_{batch},
        from_{from},
        key_of_{key_of},
        space_of_{space_of},
        keys_{context.state.backing(), key_type_of<ResultOf<KeyFn, T>>, *this} {}

  void operator()(SpaceBase& space, Tag missed, UpcomingKeys::Visit visit) const {
    // Where records seldom share a namespace, the search is not worth its while.
    constexpr std::size_t most_passed_over = 16;
    const Tag* const tags = batch_.tags();
    auto index = static_cast<std::size_t>(std::find(tags + from_, tags + batch_.size(), missed) - tags);
    for (std::size_t passed_over = 0; index < batch_.size() && passed_over < most_passed_over; ++index) {
      if (index + prefetch_distance < batch_.size()) space.prefetch(tags[index + prefetch_distance]);
      passed_over = space_of_ != nullptr && (*space_of_)(batch_.times()[index]) != space.name() ? passed_over + 1 : 0;
      if (passed_over > 0) continue;
      const auto& key = std::invoke(key_of_, std::as_const(values_of<T>(batch_)[index]));
      if (!visit(&key, tags[index])) return;
    }
  }

private:
  Batch& batch_;
  std::size_t from_;
  const KeyFn& key_of_;
  const std::function<std::int64_t(Millis)>* space_of_;
  UpcomingKeys keys_;
};

}  // namespace weir::detail
