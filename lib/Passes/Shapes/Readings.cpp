#include "Shapes/Readings.h"
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt {

bool Readings::follows(const Node &node, const Twine &doubt, bool canFollow) {
  if (kept.contains(node))
    return false;
  if (followed.contains(node)) {
    builders::require(canFollow, node.describe() + " cannot follow the new size");
    return true;
  }
  const auto *result = llvm::find_if(node.results(), [](const Value *each) { return each != nullptr; });
  const std::string name = (*result)->name().str();
  questions.insert({name, {node.describe() + ": it is not known whether " + doubt.str(), canFollow}});
  return canFollow && answers.try_emplace(name, usualAnswer).first->second;
}

Error Readings::ask(ArrayRef<std::string> nodes) const {
  const Question first = questions.lookup(nodes.front());
  llvm::json::Array names;
  for (const std::string &node : nodes)
    names.push_back(llvm::json::isUTF8(node) ? node : llvm::json::fixUTF8(node));
  const std::string list = llvm::formatv("{0}", llvm::json::Value(std::move(names)));
  auto flag = [&](StringRef option) { return "--set " + shellWord(("fix-dims." + option + "=" + list).str()); };
  const std::string others =
      nodes.size() == 1 ? "" : "; likewise for " + std::to_string(nodes.size() - 1) + " more";
  return fail(first.text + others,
              (first.canFollow ? "if so, add " + flag("follow") : "if so, export the model at the new size") +
                  "; if not, add " + flag("keep"));
}

Error Readings::settle(const Model &model, function_ref<Refusal()> attempt) {
  if (Error error = llvm::joinErrors(followed.checkAgainst(model), kept.checkAgainst(model)))
    return error;
  const Refusal ofFollowing = attempt();
  const auto met = llvm::to_vector(llvm::make_first_range(questions));
  if (ofFollowing && !met.empty()) {
    answers.clear();
    usualAnswer = false;
    if (attempt())
      return fail(ofFollowing.reason,
                  "the options follow and keep say how to read " + llvm::join(llvm::map_range(met, quote), ", "));
  } else if (ofFollowing) {
    return ofFollowing.toError();
  }

  // Each answer must be the only one with which the model runs, given the others.
  const llvm::StringMap<bool> working = answers;
  SmallVector<std::string> open;
  for (const auto &[name, question] : llvm::to_vector(questions)) {
    if (!question.canFollow) {
      open.push_back(name);
    } else if (working.contains(name)) {
      answers[name] = !working.at(name);
      if (!attempt())
        open.push_back(name);
      answers = working;
    }
  }
  return open.empty() ? Error::success() : ask(open);
}

} // namespace onnxopt
