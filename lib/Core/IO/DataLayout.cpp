#include "IO/DataLayout.h"

#include <llvm/Support/MathExtras.h>

namespace onnxopt {

std::string DataLayout::nameOfFile(size_t index) const {
  if (index < names.size())
    return names[index];
  return index == 0 ? stem : stem + options.chunkSeparator + std::to_string(index);
}

void DataLayout::addUnusedNames() {
  while (names.size() > 1 && files.size() < names.size())
    files.push_back({names[files.size()]});
}

DataPlace DataLayout::place(const Tensor &tensor) {
  const detail::Storage *storage = tensor.data().storage.get();
  if (shared && shared->contains(storage))
    return shared->at(storage);
  // Runtimes can map a large tensor in place if it starts on a page.
  constexpr uint64_t largeBytes = 1 << 20, pageBytes = 4096, vectorBytes = 16;
  uint64_t alignment = options.alignment;
  if (alignment == 0)
    alignment = tensor.byteSize() >= largeBytes ? pageBytes : vectorBytes;
  const bool isLastOfNamed = names.size() > 1 && files.size() == names.size();
  if (files.empty() ||
      (!isLastOfNamed && llvm::alignTo(files.back().size, alignment) + tensor.byteSize() > options.maxDataFileSize))
    files.push_back({nameOfFile(files.size())});
  File &file = files.back();
  const uint64_t offset = llvm::alignTo(file.size, alignment);
  file.tensors.emplace_back(offset, tensor);
  file.size = offset + tensor.byteSize();
  if (shared)
    shared->insert({storage, {file.location, offset, tensor}});
  return {file.location, offset};
}

} // namespace onnxopt
