// Sales per category and minute, from CSV to CSV.
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Sale {
  std::string category;
  int price;
  weir::Timestamp time;
};
WEIR_RECORD(Sale, category, price, time);

int main(int argc, char** argv) {
  weir::Job job{"category_sales"};
  job.read(weir::files<Sale>("samples/data/sales.csv"), weir::event_time(&Sale::time).disorder(5s))
      .key_by(&Sale::category)
      .window(weir::tumbling(1min))
      .aggregate(weir::sum(&Sale::price))
      .write(weir::print(weir::FileFormat::csv));
  return weir::run(job, argc, argv);
}
