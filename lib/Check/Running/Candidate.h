// A model that is being compared with the original.
#pragma once

#include "Check/Running/Reference.h"

namespace onnxopt {

class Candidate {
public:
  /// Writes it as the options say that the result will be. `packsWeights` is for the literal run.
  static Expected<std::unique_ptr<Candidate>> create(const Model &model, Reference &reference,
                                                     const BackendPool &backends, const CheckOptions &options,
                                                     bool packsWeights = false);
  Candidate(const Model &model, Reference &reference) : model(model), shapes(model), reference(reference) {}

  Refusal load(Mode mode);
  /// Fails if an input is no value of the original.
  Expected<RunOutcome> run(const ReferenceRun &run, Mode mode);

  /// The positions of the outputs that the original gives too, and that are not known to be random.
  SmallVector<size_t> comparedOutputs() const;
  std::string originOf(size_t output) const { return model.graph().outputOrigin(output).str(); }
  std::string nameOf(size_t output) const { return model.graph().outputs()[output]->name().str(); }
  Difference differenceAt(size_t output, const ReferenceRun &run, const RunOutcome &outcome,
                          const Tolerance &tolerance) const;

  const Model &model;
  ShapeAnalysis shapes;

private:
  Runner &runnerFor(Mode mode) { return mode == Mode::Literal ? *literal : *optimized; }

  Reference &reference;
  std::unique_ptr<Runner> literal, optimized;
};

} // namespace onnxopt
