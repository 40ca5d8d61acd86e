#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

// The name in every certificate. Membership of a cluster is proved by the authority's signature,
// not by a host name, so one certificate serves at any address.
inline constexpr char kCertificateName[] = "weir";

// What every member of a cluster holds, in PEM.
struct Credentials {
  std::string authority;
  std::string certificate;
  std::string key;
};

// Makes a new authority and one certificate that it signs. The authority's key is not kept.
absl::StatusOr<Credentials> GenerateCredentials();

// Checks that the three belong together, are in date and bear kCertificateName.
absl::Status VerifyCredentials(const Credentials& credentials);

}  // namespace weir
