// The list of kernels that a profile takes in with `kernels: onnxruntime`.
#include "Target/Profile.h"

#include "onnxopt/Ops/Operators.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace onnxopt::targets {
namespace {

using enum ElementType;

/// The types that a kernel takes for one operand or gives for one result.
struct Slot {
  constexpr Slot() = default;
  constexpr Slot(bool isResult, unsigned index, std::initializer_list<ElementType> allowed)
      : isResult(isResult), index(index), types(0) {
    for (ElementType type : allowed)
      types |= uint64_t(1) << static_cast<unsigned>(type);
  }

  bool accepts(const Signature &signature) const {
    const auto &given = isResult ? signature.results : signature.operands;
    if (index >= given.size() || nameOf(given[index]).empty())
      return true;
    return (types >> static_cast<unsigned>(given[index]) & 1) != 0;
  }

  bool isResult = false;
  uint8_t index = 0;
  uint64_t types = UINT64_MAX;
};

constexpr Slot operand(unsigned index, std::initializer_list<ElementType> types) { return {false, index, types}; }
constexpr Slot result(unsigned index, std::initializer_list<ElementType> types) { return {true, index, types}; }

constexpr int64_t newest = INT64_MAX;

struct Kernel {
  std::string_view domain, opType;
  int64_t firstOpset, lastOpset;
  std::array<Slot, 6> slots = {};
};

/// Sorted by domain and operator.
constexpr Kernel onnxRuntimeKernels[] = {
#include "onnxruntime-kernels.inc"
};

bool hasKernel(const Signature &signature) {
  auto nameOfKernel = [](const Kernel &kernel) { return std::pair(kernel.domain, kernel.opType); };
  const std::pair<std::string_view, std::string_view> name(signature.domain, signature.opType);
  return llvm::any_of(
      std::ranges::equal_range(onnxRuntimeKernels, name, {}, nameOfKernel), [&](const Kernel &kernel) {
        return signature.opset >= kernel.firstOpset && signature.opset <= kernel.lastOpset &&
               llvm::all_of(kernel.slots, [&](const Slot &slot) { return slot.accepts(signature); });
      });
}

Signature inFloat32(Signature signature) {
  std::ranges::replace(signature.operands, Float16, Float);
  std::ranges::replace(signature.results, Float16, Float);
  return signature;
}

} // namespace

bool onnxRuntimeHasKernel(const Signature &signature) {
  // A vendor's operator may be meant for a GPU, or come from a library of kernels.
  if (!ops::findStandardRow(signature.domain, signature.opType))
    return true;
  // Where the runtime lacks a float16 kernel, it casts around the float32 one.
  return hasKernel(signature) || hasKernel(inFloat32(signature));
}

} // namespace onnxopt::targets
