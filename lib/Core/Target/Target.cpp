#include "onnxopt/Target/Target.h"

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
#include "Target/OnnxRuntimeKernels.inc"
};

/// An integer attribute of which a kernel takes only one value.
struct FixedAttribute {
  StringRef opType, name;
  int64_t value;
};
constexpr FixedAttribute onnxRuntimeFixedAttributes[] = {
    {"GRU", "layout", 0}, {"LSTM", "layout", 0}, {"RNN", "layout", 0}};

bool hasKernel(const Signature &signature) {
  auto nameOfKernel = [](const Kernel &kernel) { return std::pair(kernel.domain, kernel.opType); };
  const std::pair<std::string_view, std::string_view> name(signature.domain, signature.opType);
  return llvm::any_of(
      std::ranges::equal_range(onnxRuntimeKernels, name, {}, nameOfKernel), [&](const Kernel &kernel) {
        return signature.opset >= kernel.firstOpset && signature.opset <= kernel.lastOpset &&
               llvm::all_of(kernel.slots, [&](const Slot &slot) { return slot.accepts(signature); });
      });
}

/// The kernels of the Scatter operators take 16-bit reals, but fail at run time if they have to compute with them.
bool scattersHalvesWithReduction(const Signature &signature) {
  const bool isHalf = !signature.operands.empty() && llvm::is_contained({Float16, BFloat16}, signature.operands[0]);
  return isHalf && signature.opType.starts_with("Scatter") &&
         llvm::any_of(signature.attributes, [](const Attribute &attribute) {
           return attribute.name() == "reduction" && !llvm::is_contained(attribute.strings(), "none");
         });
}

bool takesAttributes(const Signature &signature) {
  if (scattersHalvesWithReduction(signature))
    return false;
  for (const FixedAttribute &fixed : onnxRuntimeFixedAttributes)
    for (const Attribute &attribute : signature.attributes)
      if (signature.opType == fixed.opType && attribute.name() == fixed.name && !attribute.ints().empty() &&
          attribute.ints()[0] != fixed.value)
        return false;
  return true;
}

Signature inFloat32(Signature signature) {
  llvm::replace(signature.operands, Float16, Float);
  llvm::replace(signature.results, Float16, Float);
  return signature;
}

class DefaultTarget final : public Target {
public:
  StringRef name() const override { return "ONNX Runtime"; }

  bool runs(const Signature &signature) const override {
    // A vendor's operator may be meant for a GPU, or come from a library of kernels.
    if (!ops::findStandardRow(signature.domain, signature.opType))
      return true;
    // Where the runtime lacks a float16 kernel, it casts around the float32 one.
    return takesAttributes(signature) && (hasKernel(signature) || hasKernel(inFloat32(signature)));
  }

  bool fuses(Fusion) const override { return true; }
  bool has(Quirk) const override { return true; }
};

} // namespace

bool Target::runs(const Graph &graph, StringRef opType, ElementType type) const {
  return opsetHas(graph, opType, type) && runs({"", opType, graph.opset(), {type}});
}

const Target &defaultTarget() {
  static const DefaultTarget target;
  return target;
}

} // namespace onnxopt::targets
