// Says once what repeats under names that differ only in their numbers.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

struct NameGroup {
  std::string name; ///< Such as "past.{0..29}.key", or "past.*.key" if the numbers are no range.
  size_t first, count;
};

/// Each entry is a name, and what must be equal within a group. A group has at least three entries; the others stay
/// single. The order is that of the first entries.
std::vector<NameGroup> groupNames(ArrayRef<std::pair<std::string, std::string>> entries);

} // namespace onnxopt
