// Varies an instance in one respect: a type, the opset, a rank, a length, a constant, an attribute or an operator.
#pragma once

#include "Verify/Generation/Proposer.h"

namespace onnxopt::verify {

constexpr int64_t maxElementsOfLeaf = 1 << 20;

/// Those of which C++ has the like, and strings.
ArrayRef<ElementType> usualTypes();
/// Whether no leaf has more than `maxElementsOfLeaf`.
bool isSmall(const Instance &instance);

/// Gives some axes of the inputs names. Axes of one length mostly get one name. At times it hides their ranks.
void makeDynamic(Instance &instance, Random &random);
/// Turns the leaves of one type into another, and the attributes that name it.
void retype(Instance &instance, ElementType from, ElementType to);

/// The result may be invalid, or the same. `keepsOperators` is for a rule, which any other would not match.
void mutate(Instance &instance, bool keepsOperators, Random &random);

} // namespace onnxopt::verify
