# Without libFuzzer each target only replays the files that it is given, which is how the tests run its corpus.
add_compile_options($<$<CONFIG:Release>:-O0>)

foreach(parser IN ITEMS csv time duration codec manifest)
  add_executable(fuzz_${parser} EXCLUDE_FROM_ALL ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE weir::state weir::formats)
  weir_internals(fuzz_${parser})
  weir_warnings(fuzz_${parser})
  if(WEIR_LIBFUZZER)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${parser} PRIVATE fuzz_replay)
  endif()
  add_dependencies(weir_tests fuzz_${parser})
endforeach()

add_library(fuzz_replay OBJECT EXCLUDE_FROM_ALL replay.cpp)
target_compile_features(fuzz_replay PRIVATE cxx_std_20)
