#include "onnxopt/Support/Contract.h"

namespace onnxopt::contracts {

void violate(const Twine &message) { throw Violation(message.str()); }

} // namespace onnxopt::contracts
