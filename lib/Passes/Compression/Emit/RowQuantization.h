// A product on integers, whose data gets a scale for each row at run time.
#pragma once

#include "Compression/Emit/StoredWeight.h"

namespace onnxopt::compression {

struct QuantizedRows {
  /// `data` is float.
  static QuantizedRows of(const Term &data, int zeroPoint, const Forms &forms);

  /// `data x transpose(matrix) * factor`, before the reader.
  Term times(StoredWeight &weight, const Reader &reader, double factor, const Forms &forms) const;

  Term integers, zeroPoint;
  Term scales; ///< With a last axis of 1.
};

} // namespace onnxopt::compression
