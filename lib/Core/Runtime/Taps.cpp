#include "Runtime/Taps.h"

#include "Runtime/Protocol.h"
#include "onnxopt/Support/Parallel.h"

namespace onnxopt::runtime {

bool canTap(const Type &type) {
  const ElementType element = type.elementType();
  return type.isTensor() && (isReal(element) || isInteger(element) || element == ElementType::Bool);
}

TappedCopy::TappedCopy(const Model &model) : copy(model.clone()), twins(model, *copy) {}

Interposed TappedCopy::nextTap(Duty duty) {
  return {protocol::tapDomain,
          protocol::tapOperator,
          {Attribute::ofInt(protocol::tapNumber, duty == Duty::Report ? numReporting++ : numSilent++),
           Attribute::ofInt(protocol::tapReports, duty == Duty::Report),
           Attribute::ofInt(protocol::tapJitters, duty == Duty::Jitter)}};
}

Expected<std::unique_ptr<Runner>> TappedCopy::loadInReference() const {
  return ReferenceScope::current()->load(*copy, {.threads = parallel::threadCount()});
}

void TappedCopy::report(const Value &value) { interpose(nextTap(Duty::Report), twins[value]); }
void TappedCopy::jitter(const Value &value) { interpose(nextTap(Duty::Jitter), twins[value]); }

void TappedCopy::round(const Value &value) {
  // The runtime would move a single tap between two float32 kernels to float32 as well.
  interpose(nextTap(Duty::None), twins[value]);
  interpose(nextTap(Duty::None), twins[value]);
}

void TappedCopy::jitterOperand(const Node &node, unsigned index) {
  interpose(nextTap(Duty::Jitter), twins[node], index);
}

} // namespace onnxopt::runtime
