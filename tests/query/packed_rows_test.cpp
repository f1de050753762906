#include "query/src/operators/packed_rows.hpp"

#include "tests/unit/support.hpp"

namespace packed_rows_test {

using namespace weir::detail::query;
using Owned = std::tuple<std::string, std::string, Int, Int>;

std::vector<Owned> unpacked(const PackedRows& rows) {
  std::vector<Owned> all;
  for (const StoredRow stored : rows) all.emplace_back(stored.order, stored.row, stored.time, stored.count);
  return all;
}

TEST_CASE("packed rows equal a vector through insertions, erasures, edits and copies of a part") {
  for_each_seed(20, [](Random& random) {
    PackedRows rows;
    std::vector<Owned> model;
    for (Int step = 0; step < 200; ++step) {
      const Int from = random.between(0, std::ssize(model));
      const Int to = random.between(from, std::min<Int>(from + 3, std::ssize(model)));
      const std::string order(random.index(3), static_cast<char>(step));
      const std::string row(random.index(40), static_cast<char>(-step));
      if (random.one_in(3)) {
        const PackedRows part{std::move_iterator{rows.begin() + from}, std::move_iterator{rows.begin() + to}};
        REQUIRE(unpacked(part) == std::vector(model.begin() + from, model.begin() + to));
        rows.erase(rows.begin() + from, rows.begin() + to);
        model.erase(model.begin() + from, model.begin() + to);
      } else {
        rows.insert(rows.begin() + from, {order, row, step, 0});
        auto count_down = [step](StoredRow& stored) { stored.count -= step; };
        rows.edit(from, count_down);
        model.emplace(model.begin() + from, order, row, step, -step);
      }
      REQUIRE(unpacked(rows) == model);
    }
  });
}

}  // namespace packed_rows_test
