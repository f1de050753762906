#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "weir/error.hpp"

int main(int argc, char** argv) {
  // Many tests provoke failures on purpose.
  weir::set_log_level(weir::LogLevel::off);
  return doctest::Context{argc, argv}.run();
}
