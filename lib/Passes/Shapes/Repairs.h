// What `fix-dims` does before it gives a frozen axis another length.
#pragma once

#include "Shapes/Readings.h"
#include "onnxopt/Plugin.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {

/// The types that the user has asked for, of inputs and of other values.
using ShapeRequests = llvm::MapVector<Value *, Type>;

/// Repairs the constants that hold an old height, width or batch size. The caller then states the requested types.
/// May add requests for inputs that share the batch.
Error repairFrozenAxes(ShapeRequests &requests, NamedReadings named, PassContext &context);

} // namespace onnxopt
