// The data files that a model leaves behind when it is replaced. They would waste room, and give away weights that
// were meant to be gone.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

class OldData {
public:
  /// Before `model` is saved at `path`.
  OldData(const Model &model, StringRef path);
  /// Afterwards. It spares the files that were written anew, and those that another model in the folder needs.
  void remove(ArrayRef<std::string> written) const;

private:
  std::string path;
  std::vector<std::string> files;
};

} // namespace onnxopt
