#pragma once

#include "weir/source.hpp"

namespace weir::detail {

enum class Splits : std::uint8_t { one, one_per_instance };

/// A split named "p/n" holds the records p, p + n, p + 2n and so on.
template <class T, class Make>
class SequenceSource final : public Source<T> {
public:
  SequenceSource(std::uint64_t count, Make make, Splits splits)
      : count_{count}, make_{std::move(make)}, splits_{splits} {}

  SourceTraits traits() const override { return {.blocking = false}; }

  std::vector<std::string> splits(const SplitRequest& request) override {
    std::vector<std::string> names;
    const std::uint32_t count = splits_ == Splits::one_per_instance ? request.parallelism : 1;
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
  Splits splits_;
};

}  // namespace weir::detail
