#include <onnxopt/Passes.h>

int main(int, char **argv) {
  const llvm::ExitOnError check("error: ");
  onnxopt::Registry registry;
  registerBuiltins(registry);
  const auto model = check(onnxopt::loadModel(argv[1]));
  check(check(onnxopt::Pipeline::load("shrink", registry)).run(*model));
  check(saveModel(*model, argv[2]));
}
