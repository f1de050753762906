#pragma once

namespace weir::detail {

/// The files of libruntime/page, which CMake embeds.
extern const char* const page_html;
extern const char* const page_css;
extern const char* const page_js;

}  // namespace weir::detail
