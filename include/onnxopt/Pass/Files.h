// Lets a pass say beforehand which files it will write.
#pragma once

#include <string>
#include <vector>

namespace onnxopt::passes {

/// A pass that calls `PassContext::addFile` may derive from this too. A path that cannot be written, or that the
/// run needs for something else, is then refused before the work rather than after it.
class WritesFiles {
public:
  /// Asked after `validate`. Empty paths are ignored.
  virtual std::vector<std::string> filesToWrite() const = 0;

protected:
  ~WritesFiles() = default;
};

} // namespace onnxopt::passes
