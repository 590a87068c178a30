// The places at which a model can take another form. A site is named after the first result of its root, which
// keeps that name in a copy of the model and whatever form is chosen.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::tuning {

struct Choice {
  std::string site;
  const Pattern *alternative;
};

struct Site {
  Node *root;
  std::vector<const Pattern *> alternatives;

  std::string name() const { return root->result()->name().str(); }
};

/// Those of the main graph, in its order.
std::vector<Site> findSites(ArrayRef<Pattern> alternatives, PassContext &context);
/// The root, and the nodes that an alternative of the site would make unused.
std::vector<const Node *> nodesReplacedAt(const Site &site, PassContext &context);

/// Makes one rewrite for each choice, in that order. Returns those that do not apply.
std::vector<Choice> applyChoices(ArrayRef<Choice> choices, PassContext &context);
/// Lets neighbouring forms keep their layout between them, and share their tables.
Error tidy(PassContext &context);

} // namespace onnxopt::tuning
