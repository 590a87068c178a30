// Reads TensorProto messages, leaving their data where it lies.
#pragma once

#include "IR/TensorData.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt {

class TensorReader {
public:
  /// Messages lie in `source`. External data is sought beside `modelPath`; without one there can be none.
  TensorReader(std::shared_ptr<Buffer> source, StringRef modelPath)
      : source(std::move(source)), modelPath(modelPath.str()) {}

  /// These throw what Wire.h declares.
  Tensor read(StringRef message);
  SparseTensor readSparse(StringRef message);

  /// The files of external data.
  std::vector<std::string> dataPaths;
  bool skipsExternalData = false;
  uint64_t skippedBytes = 0;

private:
  struct Pieces;
  void attachInline(detail::TensorData &data, const Pieces &pieces) const;
  void attachExternal(detail::TensorData &data, const llvm::StringMap<StringRef> &entries);
  std::shared_ptr<Buffer> openData(StringRef location, const std::string &owner);

  std::shared_ptr<Buffer> source;
  std::string modelPath;
  llvm::StringMap<std::shared_ptr<Buffer>> dataFiles;
  size_t bytesSinceRelease = 0;
};

/// A StringStringEntryProto.
std::pair<StringRef, StringRef> readEntry(StringRef message);

} // namespace onnxopt
