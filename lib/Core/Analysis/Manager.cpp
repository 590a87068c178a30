#include "onnxopt/Analysis/Manager.h"

#include "onnxopt/Support/ScopeExit.h"

namespace onnxopt {

std::shared_ptr<Analysis> AnalysisManager::get(StringRef name,
                                               function_ref<std::shared_ptr<Analysis>(AnalysisManager &)> compute) {
  if (std::shared_ptr<Analysis> kept = results.lookup(name))
    return kept;
  ONNXOPT_REQUIRE(!llvm::is_contained(underWay, name), "the analysis " + quote(name) + " needs itself");
  underWay.push_back(name);
  const ScopeExit leave([&] { underWay.pop_back(); });
  std::shared_ptr<Analysis> result = compute(*this);
  results[name] = result;
  return result;
}

} // namespace onnxopt
