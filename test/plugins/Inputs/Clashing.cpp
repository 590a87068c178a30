// A plugin whose pass has the name of a built-in one.
#include <onnxopt/Plugin.h>

namespace {

struct Clashing : onnxopt::ModelPass {
  static constexpr onnxopt::PassInfo info{"cse", "Do nothing"};
  llvm::Error run(onnxopt::Model &, onnxopt::PassContext &) override { return llvm::Error::success(); }
};

} // namespace

ONNXOPT_PLUGIN("clashing", "1.0.0", Clashing)
