// The data behind a target, as docs/targets.md describes it.
#pragma once

#include "Target/Condition.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt::targets {

struct Profile {
  struct Operator {
    std::vector<Condition> exceptions = {};
    bool isSlow = false, isLacking = false;
    /// Of one that is lacking: whether an accelerator fails on it, instead of leaving it to the CPU.
    bool isFault = false;
    /// Whether it runs as one node with the quantizers around it, also those that are refused by themselves.
    bool fusesQuantizers = false;
  };

  /// Applies what a document says on top of what the profile says so far. The caller has dealt with `extends`.
  /// Only a user's document is searched for misspelt names, since that takes longer than all the rest.
  Error read(const Setting &document, ArrayRef<Quirk> knownQuirks, bool isBuiltIn);

  /// Whether the node has a form that is refused for what gives it that operand.
  bool refusesAfterProducer(const Node &node, size_t operand, Shapes &shapes) const;

  std::string title;
  bool isTested = true;
  Needs needs;
  Quantization quantization;
  /// Types that it lacks, but that an input may have if it is only cast, or picks the rows of a table.
  std::vector<ElementType> inputTypes;
  /// By their qualified names.
  llvm::StringMap<Operator> operators;
  bool takesOtherOperators = false;
  std::vector<Quirk> quirks;
  /// To break up what a runtime fuses does more harm than to keep what it does not, so by default it has all.
  std::vector<Fusion> fusions = {Fusion::SpeltOutActivations, Fusion::QuantizedNodes, Fusion::LastAxisReductions};
  /// Whether a node must also pass `onnxRuntimeHasKernel`.
  bool usesKernelList = false;
  /// Rules and files of rules, as the option `lowerings` takes them.
  std::vector<Setting> lowerings;
  /// The rewrites to do without, and the formats of `compress` that are far slower than floats.
  std::vector<std::string> skipped, slowFormats;

  /// The name of the backend that runs its models; empty if there is none.
  std::string backend;
  /// Whether it only has its backend from a profile that it extends. What it forbids is then the user's wish, which
  /// no trial in that runtime overrules.
  bool inheritsBackend = false;
  /// The relative error that the runtime's rounding and approximations explain.
  double precision = 5e-3;
  /// The release of the runtime that it has been narrowed to, such as "1.17"; empty for the newest.
  std::string release;
  /// As a profile names it under `extends`.
  Setting source;
};

bool onnxRuntimeHasKernel(const Signature &signature);

} // namespace onnxopt::targets
