#include "formats/src/csv_header.hpp"

#include "formats/src/value_error.hpp"
#include "support.hpp"

namespace csv_header_test {

using weir::detail::find_csv_header;

const std::vector<weir::detail::WantedColumn> wanted{{.name = "time"}, {.name = "note", .required = false}};

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
    return "not refused";
  } catch (const weir::detail::ValueError& error) {
    return error.cause;
  }
}

TEST_CASE("the header is found below titles, with its delimiter and in any letter case") {
  const std::string head = "Report, March\n\nid; TIME \n";
  const auto header = find_csv_header(head + "1;2\n", {.wanted = wanted});
  REQUIRE(header);
  CHECK(header->dialect.delimiter == ';');
  CHECK(header->names == Lines{"id", "TIME"});
  CHECK((header->cells == std::vector<std::optional<std::size_t>>{1, std::nullopt}));
  CHECK(header->length == head.size());
}

TEST_CASE("a missing column is refused only once no more text could bring the header") {
  CHECK_FALSE(find_csv_header("id,when\n1,2\n", {.wanted = wanted}));
  CHECK_FALSE(find_csv_header("id,time", {.wanted = wanted}));
  const std::string missing =
      "there is no column \"time\". The columns are \"id\", \"when\".\nUse one of those names. If the file has no "
      "header, name its columns with --header";
  CHECK(refusal_of([] { find_csv_header("id,when\n1,2\n", {.wanted = wanted, .complete = true}); }) == missing);
  std::string long_text = "id,when\n";
  for (int row = 0; row < 29; ++row) long_text += "1,2\n";
  CHECK(refusal_of([&] { find_csv_header(long_text, {.wanted = wanted}); }) == missing);
}

TEST_CASE("an exact name wins, and two equally good ones are refused") {
  CHECK(find_csv_header("Time,time\n", {.wanted = wanted}).value().cells[0] == 1);
  CHECK(refusal_of([] { find_csv_header("Time,TIME\n", {.wanted = wanted}); }).find("more than once") !=
        std::string::npos);
}

TEST_CASE("a row may differ from the header's width only by empty cells or names at its end") {
  const auto header = find_csv_header("id,time,\n", {.wanted = wanted}).value();
  CHECK_NOTHROW(header.check_width(2, 2));
  CHECK_NOTHROW(header.check_width(5, 3));
  CHECK(refusal_of([&] { header.check_width(1, 1); }) == "the row has 1 cell, and the header 3");
  CHECK(refusal_of([&] { header.check_width(4, 4); }) == "the row has 4 cells, and the header 3");
}

}  // namespace csv_header_test
