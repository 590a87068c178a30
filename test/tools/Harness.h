// Models from text, and rewrites on them.
#pragma once

#include "Pass/Session.h"
#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Plugin.h"

#include <gtest/gtest.h>

namespace onnxopt::test {

/// `graph` gets a header for opset 18.
inline std::unique_ptr<Model> parse(const std::string &graph) {
  return llvm::cantFail(parseModel(R"(<ir_version: 10, opset_import: ["" : 18]>)" + graph, Format::Text));
}

inline std::string dump(const Model &model) {
  std::string text;
  llvm::raw_string_ostream out(text);
  dumpModel(model, out);
  return text;
}

/// The nodes of the main graph on one line, such as "t = Neg(x); y = Abs(t);".
inline std::string nodesOf(const Model &model) {
  const std::string text = dump(model);
  std::string line;
  for (StringRef rest = StringRef(text).split("\n{\n").second; !rest.starts_with("}");
       rest = rest.split('\n').second)
    line += (line.empty() ? "" : " ") + rest.split('\n').first.trim().str() + ";";
  return line;
}

inline Value &valueNamed(const Model &model, const std::string &name) {
  return *llvm::cantFail(ValueFinder(model).find({name, ""}));
}

/// Runs `body` as a pass, and verifies the model. Returns the error's message, if any.
inline std::string runPass(Model &model, const std::function<void(PassContext &)> &body) {
  struct Adapter : ModelPass {
    Error run(Model &, PassContext &context) override {
      work(context);
      return Error::success();
    }
    std::function<void(PassContext &)> work;
  } pass;
  pass.work = body;
  const Registry registry;
  const std::string message =
      llvm::toString(Session(model, registry, {}).run({"test", ""}, [&](PassContext &context) {
        return pass.runOnModel(context);
      }));
  return message + llvm::toString(model.verify());
}

/// Runs `body` as one rewrite, anchored at the producer of `anchor`.
inline std::string rewrite(Model &model, const std::string &anchor,
                           const std::function<Outcome(Rewriter &)> &body) {
  Node *node = valueNamed(model, anchor).producer();
  return runPass(model, [&](PassContext &context) { context.rewrite("edit", node, body); });
}

} // namespace onnxopt::test
