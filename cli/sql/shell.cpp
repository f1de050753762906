#include <editline/readline.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <sstream>

#include "core/src/log.hpp"
#include "formats/src/text.hpp"
#include "query/src/syntax/lexer.hpp"
#include "script_runner.hpp"
#include "weir/run.hpp"

namespace cli {
namespace {

constexpr auto keywords =
    "SELECT FROM WHERE GROUP HAVING ORDER LIMIT JOIN LEFT RIGHT FULL UNION DISTINCT CREATE TABLE TABLES VIEW VIEWS "
    "INSERT "
    "INTO VALUES WATERMARK INTERVAL SECOND MINUTE HOUR TUMBLE HOP CUMULATE SESSION DESCRIPTOR PARTITION OVER EXPLAIN "
    "DESCRIBE "
    "SHOW FUNCTIONS DROP PRIMARY ENFORCED TIMESTAMP STRING BIGINT DECIMAL MATCH_RECOGNIZE window_start window_end "
    "window_time";

constexpr auto help =
    "A statement ends with a semicolon. Tab completes a name. Ctrl-C ends a query, and Ctrl-D or QUIT ends the shell.\n"
    "SHOW TABLES, DESCRIBE name and SHOW FUNCTIONS say what there is, and EXPLAIN how a query would run.\n";

// The line editor calls plain functions.
std::vector<std::string> completions;
volatile std::sig_atomic_t interrupted = 0;

/// Gives the next name that starts with `typed`, in any letter case, for the editor to free.
char* next_completion(const char* typed, int how_many_so_far) {
  const std::string start = query::in_capitals(typed);
  for (const std::string& name : completions) {
    if (query::in_capitals(name).starts_with(start) && how_many_so_far-- == 0) return ::strdup(name.c_str());
  }
  return nullptr;
}

void learn_names(const query::Session& session) {
  std::set<std::string> names;
  std::istringstream words{keywords};
  for (std::string word; words >> word;) names.insert(word);
  for (const std::string& name : session.known_names()) names.insert(weir::printable(name));
  completions.assign(names.begin(), names.end());
}

bool is_complete(const std::string& text) {
  std::vector<query::Token> tokens;
  try {
    tokens = query::tokenize(std::make_shared<const query::ScriptText>(query::ScriptText{.text = text}));
  } catch (const query::Mistake& mistake) {
    // A quote or comment goes on in the next line. Any other mistake is shown when the statement has ended.
    return std::string_view{mistake.what()}.find("never closed") == std::string_view::npos &&
           weir::detail::trim(text).ends_with(';');
  }
  bool in_set = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1].value == "STATEMENT" && tokens[i].value == "SET") in_set = true;
    if (tokens[i - 1].value == ";" && tokens[i].value == "END") in_set = false;
  }
  if (tokens.size() == 1) return true;
  const query::Token& last = tokens[tokens.size() - 2];
  return !in_set && last.kind == query::Token::Kind::symbol && last.value == ";";
}

class History {
public:
  History() {
    const char* const home = std::getenv("HOME");
    if (home != nullptr) path_ = std::string{home} + "/.weir_history";
    ::using_history();
    ::stifle_history(1000);
    if (!path_.empty()) ::read_history(path_.c_str());
  }

  /// A statement that may hold a password is not kept.
  void add(const std::string& statement) const {
    const std::string capitals = query::in_capitals(statement);
    if (statement.empty() || capitals.find("PASSWORD") != std::string::npos ||
        (capitals.find("://") != std::string::npos && capitals.find('@') != std::string::npos))
      return;
    ::add_history(statement.c_str());
    if (!path_.empty() && ::write_history(path_.c_str()) == 0) ::chmod(path_.c_str(), S_IRUSR | S_IWUSR);
  }

private:
  std::string path_;
};

/// Nothing at the end of input. Ctrl-C gives an empty statement.
std::optional<std::string> read_statement() {
  std::string text;
  do {
    interrupted = 0;
    const std::unique_ptr<char, void (*)(void*)> line{::readline(text.empty() ? "weir> " : "   -> "), std::free};
    if (!line) {
      fmt::print("\n");
      return interrupted != 0 ? std::optional<std::string>{""} : std::nullopt;
    }
    const std::string word = query::in_capitals(weir::detail::trim(line.get()));
    if (text.empty() && (word == "QUIT" || word == "QUIT;" || word == "EXIT" || word == "EXIT;")) return std::nullopt;
    if (text.empty() && (word == "HELP" || word == "HELP;")) fmt::print("{}", help);
    else text.append(line.get()) += '\n';
  } while (!is_complete(text));
  return std::string{weir::detail::trim(text)};
}

}  // namespace

void run_shell(ScriptRunner& runner) {
  std::setlocale(LC_CTYPE, "");
  // Without SA_RESTART, so that Ctrl-C ends the wait for a line.
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = 1; };
  ::sigaction(SIGINT, &action, nullptr);
  rl_completion_entry_function = next_completion;
  rl_basic_word_break_characters = " \t\n\"'`,.;()=<>+-*/|";
  const History history;
  fmt::print("Weir {}. Type HELP for help.\n", weir::version());
  for (learn_names(runner.session()); const auto statement = read_statement(); learn_names(runner.session())) {
    history.add(*statement);
    try {
      runner.run({.text = *statement}, /*in_shell=*/true);
    } catch (const std::exception& error) {
      weir::detail::log_fatal(error.what(), /*about_job=*/false);
    }
  }
}

}  // namespace cli
