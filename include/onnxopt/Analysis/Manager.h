// Analyses, and the manager that computes each once and keeps it until the model changes:
//
//   struct Depth : Analysis {
//     static constexpr AnalysisInfo info{"acme.depth", "The longest chain of nodes"};
//     explicit Depth(AnalysisManager &analyses);
//     int64_t longest = 0;
//   };
//
//   context.analyses().get<Depth>()->longest
#pragma once

#include "onnxopt/Analysis/Shapes.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/raw_ostream.h>

namespace onnxopt {

class AnalysisManager;

/// Every analysis has one, as `static constexpr AnalysisInfo info`.
struct AnalysisInfo {
  const char *name;
  const char *summary;
};

/// Describes the model as it was when the analysis was asked for. After an edit, ask again.
class Analysis {
public:
  Analysis() = default;
  Analysis(const Analysis &) = delete;
  Analysis &operator=(const Analysis &) = delete;
  virtual ~Analysis() = default;

  /// For the pass `print-analysis`, and so for lit tests.
  virtual void print(const Model & /*model*/, llvm::raw_ostream & /*out*/) {}
};

class AnalysisManager {
public:
  AnalysisManager(const Model &model, std::function<Shapes &()> shapes)
      : subject(model), getShapes(std::move(shapes)) {}

  const Model &model() const { return subject; }
  /// Unlike the other analyses, these follow the edits.
  Shapes &shapes() const { return getShapes(); }

  /// `A` is constructed from the manager, so it may ask for other analyses.
  template <typename A> std::shared_ptr<A> get() {
    auto result = std::dynamic_pointer_cast<A>(get(A::info.name, compute<A>));
    ONNXOPT_REQUIRE(result, "two analyses are named " + quote(A::info.name));
    return result;
  }
  /// The result that is kept under that name, or else what `compute` gives.
  std::shared_ptr<Analysis> get(StringRef name, function_ref<std::shared_ptr<Analysis>(AnalysisManager &)> compute);
  /// Drops all results. The manager of a `PassContext` does this by itself.
  void invalidate() { results.clear(); }

  template <typename A> static std::shared_ptr<Analysis> compute(AnalysisManager &analyses) {
    return std::make_shared<A>(analyses);
  }

private:
  const Model &subject;
  std::function<Shapes &()> getShapes;
  llvm::StringMap<std::shared_ptr<Analysis>> results;
  SmallVector<StringRef> underWay;
};

} // namespace onnxopt
