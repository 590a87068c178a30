// Finds the branches that a check has not tried.
#pragma once

#include "Check/Running/Reference.h"

namespace onnxopt {

/// A warning that names the branches of the candidate's Ifs that no run takes. Empty if there are
/// none, or if the runs are too many to be worth repeating.
std::string warningOfUntriedBranches(const Model &candidate, Reference &reference);

} // namespace onnxopt
