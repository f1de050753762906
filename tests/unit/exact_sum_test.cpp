#include <cmath>

#include "core/src/migration.hpp"
#include "support.hpp"

namespace exact_sum_test {

using weir::detail::ExactSum;

ExactSum sum_of(const std::vector<double>& values) {
  ExactSum sum;
  for (const double value : values) sum.add(value);
  return sum;
}

TEST_CASE("a sum of doubles is the true sum rounded once, in any order and grouping") {
  for_each_seed(300, [](Random& random) {
    __extension__ using Wide = __int128;
    const auto scale = static_cast<int>(random.between(-1000, 880));
    Wide whole = 0;
    std::vector<ExactSum> groups(random.up_to(4));
    for (std::size_t left = random.up_to(16); left > 0; --left) {
      const Int digits = random.between(-(Int{1} << 53), Int{1} << 53) >> random.index(53);
      const auto shift = static_cast<int>(random.index(70));
      whole += digits * (Wide{1} << shift);
      groups[random.index(groups.size())].add(std::ldexp(static_cast<double>(digits), scale + shift));
    }
    ExactSum all;
    for (const ExactSum& group : groups) all.add(weir::detail::from_bytes<ExactSum>(weir::detail::to_bytes(group)));
    CHECK(all.value() == std::ldexp(static_cast<double>(whole), scale));
  });
}

TEST_CASE("a sum of doubles keeps what large values hide, and overflows only in its result") {
  constexpr double largest = std::numeric_limits<double>::max();
  constexpr double smallest = std::numeric_limits<double>::denorm_min();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(sum_of({1e300, 1, 1e-300, -1e300, -1}).value() == 1e-300);
  CHECK(sum_of({largest, largest, -smallest, -largest, -largest}).value() == -smallest);
  CHECK(sum_of({0x1p53, 1, 0x1p-200}).value() == 0x1p53 + 2);
  CHECK(sum_of({0x1p53, 1, -0x1p-200}).value() == 0x1p53);
  CHECK(sum_of({-largest, -largest}).value() == -infinity);
  CHECK(sum_of({1, infinity, -largest}).value() == infinity);
  CHECK(std::isnan(sum_of({infinity, -infinity}).value()));
  CHECK(std::isnan(sum_of({1, std::nan(""), 2}).value()));
}

TEST_CASE("a sum that was saved as one double goes on as an exact one") {
  using namespace weir::detail;
  const std::string saved = to_bytes(std::pair{0.1, Int{3}});
  std::string_view in = saved;
  std::string migrated;
  Migration{saved_shape_of(type_info<std::pair<double, Int>>()), type_info<std::pair<ExactSum, Int>>(), "it"}.apply(
      in, migrated);
  const auto [sum, count] = from_bytes<std::pair<ExactSum, Int>>(migrated);
  CHECK(sum.value() == 0.1);
  CHECK(count == 3);
}

}  // namespace exact_sum_test
