// The main graph's interface as it stands, for a pass to change.
#pragma once

#include "onnxopt/Plugin.h"
#include <llvm/ADT/DenseSet.h>

namespace onnxopt {

using Ports = std::vector<Editor::Port>;

inline void changeInterface(PassContext &context, StringRef name, const Ports *inputs, const Ports *outputs) {
  context.rewrite(name, nullptr, [&](Rewriter &rewriter) {
    rewriter.setInterface(inputs, outputs);
    return rewriter.done();
  });
}

/// Maps each value that the outputs need to the first output that needs it. The search ends at `inputs`.
inline llvm::DenseMap<Value *, Value *> neededBy(const Ports &outputs, const Ports &inputs) {
  llvm::DenseSet<Value *> boundary;
  for (const Editor::Port &input : inputs)
    boundary.insert(input.value);
  llvm::DenseMap<Value *, Value *> needed;
  for (const Editor::Port &output : outputs)
    for (SmallVector<Value *> pending = {output.value}; !pending.empty();) {
      Value *value = pending.pop_back_val();
      if (needed.try_emplace(value, output.value).second && !boundary.contains(value) && value->producer())
        value->producer()->forEachRead([&](Value &read) { pending.push_back(&read); });
    }
  return needed;
}

} // namespace onnxopt
