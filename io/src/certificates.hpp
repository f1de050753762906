#pragma once

#include <string>

namespace weir::detail {

/// The file of authorities that this system trusts. Empty if it is where Debian's libraries look anyway.
/// A wheel carries those libraries to other distributions.
std::string certificates_elsewhere();

}  // namespace weir::detail
