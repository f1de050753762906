#pragma once

#include <span>

/// Each takes the arguments from its own name on, and returns the exit status.
namespace cli {

int sql(int argc, const char* const* argv);
int window(int argc, const char* const* argv);
int top(int argc, const char* const* argv);
int why(int argc, const char* const* argv);
int savepoint(int argc, const char* const* argv);
int stop(int argc, const char* const* argv);
int inspect(int argc, const char* const* argv);

}  // namespace cli
