#include "RunPass.h"

llvm::Error onnxopt::runPass(PassContext &context, StringRef name,
                             ArrayRef<std::pair<StringRef, std::string>> options) {
  const std::unique_ptr<Pass> pass = context.registry().findPass(name)->create();
  for (OptionBase *option : pass->options())
    for (const auto &[key, value] : options)
      if (option->name() == key)
        llvm::cantFail(option->set({Setting::Kind::Scalar, value, {}, {}, ("<" + name + ">").str()}));
  if (Error error = pass->validate(context.registry()))
    return error;
  return pass->runOnModel(context);
}
