// The data files that a model leaves behind when it is replaced. They would waste room, and give away weights that
// were meant to be gone.
#pragma once

#include "onnxopt/IR/Model.h"
#include <llvm/ADT/StringMap.h>

namespace onnxopt {

/// The identities of the data files that other models need, each with the path of one. They lie beside `path` or in
/// the two folders above it, since a model's data lies in its own folder or below.
llvm::StringMap<std::string> dataOfNeighbours(StringRef path);

class OldData {
public:
  /// Before `model` is saved at `path`. `dataNames` are those that its data may get besides the usual ones.
  OldData(const Model &model, StringRef path, ArrayRef<std::string> dataNames);
  /// Afterwards. It spares the files that were written anew, and those that another model needs.
  void remove(ArrayRef<std::string> written) const;

private:
  std::string path;
  std::vector<std::string> files;
};

} // namespace onnxopt
