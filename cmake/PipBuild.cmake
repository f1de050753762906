# For a build that pip runs. It may not install the system's packages, so it names those that are missing.
execute_process(COMMAND bash -c "source scripts/packages.sh && missing_packages \"\${build_packages[@]}\""
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "\n" " " missing "${missing}")
if(missing)
  message(FATAL_ERROR "Weir needs these packages, which are missing: ${missing}\n"
                      "Install them with apt-get, or run ./scripts/build in a clone, and then run pip again.")
endif()

# As the release preset does, so that what that has compiled is taken from the cache.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
find_program(WEIR_CCACHE ccache)
if(WEIR_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${WEIR_CCACHE})
endif()
