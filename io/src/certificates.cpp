#include "certificates.hpp"

#include <unistd.h>

namespace weir::detail {

std::string certificates_elsewhere() {
  if (::access("/usr/lib/ssl/certs/ca-certificates.crt", R_OK) == 0) return {};
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return {};
}

}  // namespace weir::detail
