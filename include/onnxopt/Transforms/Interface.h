// What the passes that change the main graph's interface share.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt {

using Ports = std::vector<Editor::Port>;

inline void changeInterface(PassContext &context, StringRef name, const Ports *inputs, const Ports *outputs) {
  context.rewrite(name, nullptr, [&](Rewriter &rewriter) {
    rewriter.setInterface(inputs, outputs);
    return rewriter.done();
  });
}

/// The error names the nearest that there is.
Expected<Value *> findInput(const Model &model, const Name &name);
/// The position of an output.
Expected<size_t> findOutput(const Model &model, const Name &name);
std::vector<std::string> namesOf(ArrayRef<Value *> values);
/// The best type to state for a value that becomes an output.
Type typeAsOutput(const Value &value, Shapes &shapes);

/// One rewrite that the user has asked for. To decline is an error.
/// What the target lacks is left to `legalize`.
Error buildOrFail(PassContext &context, StringRef name, function_ref<void(Rewriter &)> build);
/// Converts a model of an older opset, with a note that says which `feature` needs it.
Error requireOpset(PassContext &context, int64_t opset, const Twine &feature);
/// Imports ONNX's own domain into a model of only other operators: at `opset`, or if that is 0 at a common one.
Error requireOwnDomain(PassContext &context, int64_t opset = 0);
/// Inlines all functions, with a note, for a pass that must see every node.
Error inlineAllCalls(PassContext &context);

} // namespace onnxopt
