# Finds Apache Arrow's Parquet library, and sets weir_arrow_libraries. That stays empty if there is none.
#
# The system's comes first. Else it is that of the pyarrow wheel, whose libraries need no Python: from WEIR_ARROW_DIR,
# from pip's build, or from where scripts/build puts it. Those are installed with Weir, and are weir_arrow_bundled.
set(WEIR_ARROW_DIR "" CACHE PATH "The folder of an unpacked pyarrow wheel")

if(NOT WEIR_ARROW_DIR AND NOT SKBUILD)
  find_package(Parquet CONFIG QUIET)
  if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 21)
    set(weir_arrow_libraries Parquet::parquet_shared)
    return()
  endif()
endif()

set(weir_arrow_dir ${WEIR_ARROW_DIR})
if(NOT weir_arrow_dir AND SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])" ERROR_QUIET
                  OUTPUT_VARIABLE weir_arrow_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT weir_arrow_dir)
  set(cache $ENV{XDG_CACHE_HOME})
  if(NOT cache)
    set(cache $ENV{HOME}/.cache)
  endif()
  file(STRINGS ${weir_SOURCE_DIR}/python/requirements-dev.txt wheel REGEX "^pyarrow==")
  string(REPLACE "==" "-" wheel ${wheel})
  set(weir_arrow_dir ${cache}/weir/${wheel}/pyarrow)
endif()

file(GLOB weir_arrow_bundled CONFIGURE_DEPENDS ${weir_arrow_dir}/libarrow.so.* ${weir_arrow_dir}/libparquet.so.*)
file(GLOB weir_arrow_licences ${weir_arrow_dir}-*.dist-info/licenses/*.txt)
set(weir_arrow_libraries ${weir_arrow_bundled})
