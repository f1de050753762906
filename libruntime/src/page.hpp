#pragma once

#include <span>
#include <string_view>

namespace weir::detail {

struct PageFile {
  /// Such as "/page.css".
  std::string_view path;
  std::string_view content;
};

/// The files of libruntime/page and the layout library, which CMake embeds.
std::span<const PageFile> page_files();

}  // namespace weir::detail
