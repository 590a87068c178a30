// Builds instances of a rule from its own `match`.
#pragma once

#include "Verify/Generation/Proposer.h"
#include "onnxopt/Rules/Rule.h"

namespace onnxopt::verify {

/// Those of its constants, attributes and conditions.
std::vector<double> numbersNamedBy(const Rule &rule);

/// Chooses the leaves and the bound attributes node by node. The conditions steer it, but the result need not meet
/// them. Nothing if it has come to a dead end. `like` is an instance that has matched; it may be null.
std::optional<Instance> generate(const Rule &rule, const Instance *like, Random &random);

} // namespace onnxopt::verify
