#pragma once

// Texts that plans' labels and errors' excerpts must not show. Thread-safe.

#include <string>
#include <string_view>

namespace weir::sql {

// For the rest of the process. A text too short to be a secret is ignored.
void NoteSecret(std::string_view text);

// With a star for each byte of a secret, so that positions hold.
std::string Conceal(std::string_view text);

}  // namespace weir::sql
