// Each user's visits: clicks with no more than 30 minutes between them.
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Click {
  std::string user, page;
  weir::Timestamp time;
};
WEIR_RECORD(Click, user, page, time);

struct Visit {
  std::string user;
  weir::Timestamp start;
  std::vector<std::string> pages;
};
WEIR_RECORD(Visit, user, start, pages);

int main(int argc, char** argv) {
  weir::Job job{"user_sessions"};
  job.read(weir::files<Click>("samples/data/clicks.csv"), weir::event_time(&Click::time).disorder(30min))
      .key_by(&Click::user)
      .window(weir::session(30min))
      .process<Visit>([](std::vector<Click> clicks, weir::WindowContext<std::string, Visit>& context) {
        std::ranges::sort(clicks, {}, &Click::time);
        Visit visit{context.key(), context.window().start, {}};
        for (const auto& click : clicks) visit.pages.push_back(click.page);
        context.emit(visit);
      })
      .write(weir::print());
  return weir::run(job, argc, argv);
}
