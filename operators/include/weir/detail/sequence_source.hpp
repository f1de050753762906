#pragma once

#include "weir/source.hpp"

namespace weir {
namespace detail {

/// A split named "p/n" holds the records p, p + n, p + 2n and so on.
template <class T, class Make>
class SequenceSource final : public Source<T> {
public:
  SequenceSource(std::uint64_t count, Make make, bool parallel)
      : count_{count}, make_{std::move(make)}, parallel_{parallel} {}

  SourceTraits traits() const override { return {.blocking = false}; }

  std::vector<std::string> splits(const SplitRequest& request) override {
    std::vector<std::string> names;
    const std::uint32_t count = parallel_ ? request.parallelism : 1;
    for (std::uint32_t i = 0; i < count && request.known.empty(); ++i)
      names.push_back(std::to_string(i) + '/' + std::to_string(count));
    return names;
  }

  std::unique_ptr<SplitReader<T>> open(const std::string& split, const std::string& position) override {
    return std::make_unique<Reader>(*this, std::stoull(position.empty() ? split : position),
                                    std::stoull(split.substr(split.find('/') + 1)));
  }

private:
  class Reader final : public SplitReader<T> {
  public:
    Reader(SequenceSource& source, std::uint64_t next, std::uint64_t stride)
        : source_{source}, next_{next}, stride_{stride} {}

    ReadStatus read(SourceOutput<T>& out) override {
      const std::uint64_t count = std::min<std::uint64_t>(out.limit(), left());
      out.emit_each(count, [&make = source_.make_, first = next_, stride = stride_](std::size_t i) {
        return make(first + i * stride);
      });
      next_ += count * stride_;
      return left() == 0 ? ReadStatus::end : ReadStatus::more;
    }

    std::string position() const override { return std::to_string(next_); }
    std::optional<std::uint64_t> backlog() const override { return left(); }

  private:
    std::uint64_t left() const { return next_ >= source_.count_ ? 0 : (source_.count_ - next_ - 1) / stride_ + 1; }

    SequenceSource& source_;
    std::uint64_t next_;
    std::uint64_t stride_;
  };

  std::uint64_t count_;
  Make make_;
  bool parallel_;
};

}  // namespace detail

/// A source of `make(0)` to `make(count - 1)`, dealt out in turn to one split per instance.
/// `make` must give the same record whenever it is asked again.
template <std::invocable<std::uint64_t> Make>
auto generate(std::uint64_t count, Make make) {
  return detail::SequenceSource<detail::ResultOf<Make, std::uint64_t>, Make>{count, std::move(make), true};
}

/// A source of these records, in order, as one split.
template <class T>
auto records(std::vector<T> values) {
  const auto shared = std::make_shared<const std::vector<T>>(std::move(values));
  const auto at = [shared](std::uint64_t index) -> T { return (*shared)[index]; };
  return detail::SequenceSource<T, std::remove_const_t<decltype(at)>>{shared->size(), at, false};
}

}  // namespace weir
