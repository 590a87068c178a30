// Cuts a model down while a fault stays in it.
#pragma once

#include "onnxopt/Pass/Registry.h"

namespace onnxopt {

/// Removes nodes, outputs and weights of the main graph for as long as `showsFault` holds, which it must of
/// `model`. What a removed node gave becomes an input, or for integers the constant that it was in a run of the
/// model.
std::unique_ptr<Model> reduceModel(const Model &model, const Registry &registry,
                                   function_ref<bool(const Model &)> showsFault);

} // namespace onnxopt
