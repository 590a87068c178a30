// Some converters stumble over an attribute that is written out, and others over one that is left to its default.
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

Terms withAttributes(const Site &site, ArrayRef<Attribute> added, ArrayRef<StringRef> dropped) {
  require((!added.empty() || !dropped.empty()) && site.node.bodies().empty());
  Terms results = site.same(site.operands(), added, dropped);
  require(site.takesNewest());
  return results;
}

Terms withoutDefaults(const Site &site) {
  require(site.cause() == Refusal::Cause::Form);
  SmallVector<StringRef> written;
  for (const Attribute &usual : defaultAttributes(site.node))
    if (const Attribute *own = site.node.attribute(usual.name()); own && own->equals(usual))
      written.push_back(own->name());
  return withAttributes(site, {}, written);
}

Terms withDefaults(const Site &site) {
  require(site.cause() == Refusal::Cause::Form);
  auto isLeftOut = [&](const Attribute &usual) { return !site.node.attribute(usual.name()); };
  return withAttributes(site, filterToVector(defaultAttributes(site.node), isLeftOut), {});
}

} // namespace

Lowerings defaultLowerings() {
  return {
      lowering("drop-default-attributes", "Leave out the attributes that only spell their defaults out", "*",
               withoutDefaults),
      lowering("write-default-attributes", "Spell the defaults of a node's attributes out", "LayerNormalization",
               withDefaults),
  };
}

} // namespace onnxopt::lowerings
