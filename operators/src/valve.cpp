#include "valve.hpp"

namespace weir::detail {

void Valve::restore(Millis watermark, const std::vector<ValveInput>& inputs) {
  watermark_ = watermark;
  settled_ = false;
  const std::size_t count = inputs_.size();
  inputs_ = inputs.size() <= count ? inputs : std::vector<ValveInput>{};
  inputs_.resize(count, {.mark = watermark});
}

void Valve::advance(std::size_t input, Millis mark) {
  auto& state = inputs_[input];
  if (!state.active || mark <= state.mark) return;
  const bool held_back = !state.counted || state.mark <= watermark_ || !settled_;
  state.mark = mark;
  state.counted = state.counted || mark >= watermark_;
  if (held_back) raise_to_smallest();
}

void Valve::set_idle(std::size_t input, bool idle) {
  auto& state = inputs_[input];
  if (state.active != idle) return;
  state.active = !idle;
  settled_ = false;
  state.counted = !idle && state.mark >= watermark_;
  if (!idle || state.mark != watermark_) return;
  if (any_active()) raise_to_smallest();
  else raise_to_largest();
}

void Valve::retire(std::size_t input) {
  retired_[input] = 1;
  settled_ = false;
  if (any_active()) raise_to_smallest();
  else if (idle()) raise_to_largest();
}

bool Valve::any_active() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].active && retired_[i] == 0) return true;
  }
  return false;
}

bool Valve::idle() const { return !any_active() && std::ranges::count(retired_, 0) > 0; }

void Valve::raise_to_smallest() {
  std::optional<Millis> smallest;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].counted && retired_[i] == 0) smallest = std::min(smallest.value_or(max_time), inputs_[i].mark);
  }
  watermark_ = std::max(watermark_, smallest.value_or(min_time));
  settled_ = true;
}

void Valve::raise_to_largest() {
  for (const auto& input : inputs_) watermark_ = std::max(watermark_, input.mark);
}

}  // namespace weir::detail
