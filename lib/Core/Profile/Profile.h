// A target that is described by data. docs/targets.md gives the format.
#pragma once

#include "Profile/Condition.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt::targets {

class Profile final : public Target {
public:
  struct Operator {
    std::vector<Condition> exceptions;
    bool isSlow = false;
  };

  /// Applies what a document says on top of what the profile says so far. The caller has dealt with `extends`.
  Error read(const Setting &document);

  StringRef name() const override { return title; }
  bool runs(const Signature &signature) const override;
  bool fuses(Fusion) const override { return true; }
  bool has(Quirk quirk) const override;
  Objection objectionTo(const Node &node, Shapes &shapes) const override;
  const Needs *needs() const override { return &needed; }

  std::string title;
  bool isTested = true;
  Needs needed;
  /// Types that it lacks, but that an input may have if only Casts read it.
  std::vector<ElementType> inputTypes;
  /// By their qualified names.
  llvm::StringMap<Operator> operators;
  std::vector<Quirk> quirks;
  /// Whether a node of ONNX's own must also be in ONNX Runtime's list of kernels.
  bool usesKernelList = false;
  /// Rules and files of rules, as the option `lowerings` takes them.
  std::vector<Setting> lowerings;

private:
  int64_t nearestOpset(int64_t opset) const { return std::clamp(opset, needed.oldestOpset, needed.newestOpset); }
  bool lacks(ElementType type) const { return llvm::is_contained(needed.missingTypes, type); }
  bool isTooNew(StringRef domain, StringRef opType, int64_t opset) const;
  Objection objectionToTensors(const Node &node, Shapes &shapes) const;
  Objection objectionByQuirks(const Node &node, Shapes &shapes) const;
};

} // namespace onnxopt::targets
