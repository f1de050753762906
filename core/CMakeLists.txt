weir_library(core PUBLIC Boost::headers Threads::Threads PRIVATE fmt::fmt spdlog::spdlog date::date-tz)
