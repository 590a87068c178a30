// Zip archives, as far as NumPy uses them. No library for them is found on all systems, and the usual one refuses a
// name that starts with a slash, as many of PyTorch's do.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/raw_ostream.h>

namespace onnxopt::zip {

/// An entry of the directory at the archive's end.
struct Member {
  StringRef name;
  uint16_t flags = 0, method = 0;
  uint32_t checksum = 0;
  uint64_t packedSize = 0, size = 0, offset = 0;
};

Expected<std::vector<Member>> listMembers(StringRef archive);
/// Of a member of up to 2 GiB that is stored or deflated.
Expected<std::string> unpack(StringRef archive, const Member &member);

/// Stores up to 2 GiB, without compression.
class Writer {
public:
  explicit Writer(llvm::raw_ostream &out) : out(out) {}
  Error add(StringRef name, StringRef bytes);
  void finish();

private:
  llvm::raw_ostream &out;
  std::string directory;
  uint16_t count = 0;
};

} // namespace onnxopt::zip
