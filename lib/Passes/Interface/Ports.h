// The main graph's interface as it stands, for a pass to change.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

using Ports = std::vector<Editor::Port>;

inline void changeInterface(PassContext &context, StringRef name, const Ports *inputs, const Ports *outputs) {
  context.rewrite(name, nullptr, [&](Rewriter &rewriter) {
    rewriter.setInterface(inputs, outputs);
    return rewriter.done();
  });
}

} // namespace onnxopt
