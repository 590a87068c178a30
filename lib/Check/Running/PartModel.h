// A part of a redefined model, made ready to be checked against that model as if it had been cut out of it.
#pragma once

#include "onnxopt/Pass/Redefinition.h"

namespace onnxopt {

struct PartModel {
  /// `before` stands in for a part without a model of its own. The names of `whole` are its origins.
  static PartModel of(const passes::Part &part, const Model &before, const Model &whole);

  /// The origins of its ports are names in the whole.
  std::unique_ptr<Model> model;
  Feed conditions;
  std::string description;
};

} // namespace onnxopt
