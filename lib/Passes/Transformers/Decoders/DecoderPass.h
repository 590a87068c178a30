// What the passes for decoders share.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::decoders {

class DecoderPass : public ModelPass {
public:
  Error seeInput(Model &model, const PassContext &context) const final;
  Error run(Model &model, PassContext &context) final;

protected:
  virtual Error runOn(const Decoder &decoder, PassContext &context) = 0;
  /// An error, or with `if-possible` a note that starts with what stays as it is.
  Error leave(StringRef what, Error reason, PassContext &context) const;

  Option<bool> ifPossible{*this, "if-possible", false,
                          "Leave a model to which this does not apply as it is, and say why"};
};

/// The most tokens that the model takes, by its tables or by the config.json beside it.
Expected<std::optional<int64_t>> contextLengthOf(const Decoder &decoder, const Model &model);

/// Has the model of `context` write a few texts of that length, and has `changed` read them.
Expected<runtime::Transcript::Outcome> compareGeneration(const Model &changed, size_t numTexts, size_t length,
                                                         PassContext &context);

} // namespace onnxopt::decoders
