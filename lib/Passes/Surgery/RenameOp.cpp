// Gives the nodes of one operator, or of one domain, another. A standard operator must fit what is left of the
// node.
#include "onnxopt/Plugin.h"

namespace onnxopt {

using namespace selectors;

namespace {

struct RenameOp : ModelPass {
  static constexpr PassInfo info{"rename-op", "Map an operator or a domain to another"};
  Option<Name> from{*this, "from", {}, "An operator such as com.acme.Print, or a domain such as com.acme.*"};
  Option<Name> to{*this, "to", {}, "The new operator, or the new domain followed by .*"};
  Option<std::optional<std::vector<int64_t>>> operands{
      *this, "operands", {}, "The positions of the operands to keep, in their new order. By default all"};
  Option<std::optional<std::vector<Name>>> attributes{
      *this, "attributes", {}, "The attributes to keep. By default all"};
  Option<std::optional<int64_t>> version{
      *this,
      "version",
      {},
      "The opset to import for a new domain. By default 1, or for a whole domain its old one"};

  Error validate(const Registry &) override {
    if (Error error = from.require())
      return error;
    if (operands->has_value() && llvm::any_of(**operands, [](int64_t position) { return position < 0; }))
      return failAt(operands.location(), "positions count from 0");
    return to.require();
  }

  Outcome rename(Node &node, Rewriter &rewriter) const {
    auto [domain, type] = splitOperator(to->text);
    if (node.callee())
      return rewriter.decline(node.describe() + " calls a local function, which would be lost");
    SmallVector<Value *> kept(node.operands());
    if (*operands)
      kept = llvm::map_to_vector(**operands, [&](int64_t position) { return node.operand(position); });
    SmallVector<Attribute> keptAttributes(node.attributes());
    if (*attributes)
      llvm::erase_if(keptAttributes, [listed = Selection(**attributes)](const Attribute &each) {
        return !listed.contains(each.name());
      });
    rewriter.waiveTarget();
    rewriter.insertBefore(node);
    const bool movesDomain = type == "*";
    const int64_t usualVersion = movesDomain ? std::max<int64_t>(node.graph().opset(node.domain()), 1) : 1;
    rewriter.importOpset(domain, version->value_or(usualVersion));
    if (movesDomain)
      type = node.opType();
    size_t count = node.results().size();
    while (domain.empty() && count > 1 && !(node.result(count - 1) && node.result(count - 1)->isUsed()))
      --count;
    const Node &renamed = rewriter.createNode(domain, type, kept, keptAttributes, count);
    if (domain.empty() && resultConstraint(renamed, 0).empty())
      return rewriter.decline(
          opsetDefines(rewriter.opset(), type)
              ? node.describe() + " does not fit " + type.str() + "; list the operands and attributes to keep"
              : "opset " + std::to_string(rewriter.opset()) + " has no operator " + quote(type));
    rewriter.replace(node, renamed.results());
    return rewriter.done();
  }

  Error run(Model &model, PassContext &context) override {
    const Selection selection(*from);
    if (Error error = selection.checkAgainst(operatorsIn(model), "operator"))
      return error;
    SmallVector<Node *> nodes;
    std::vector<std::string> attributeNames;
    size_t mostOperands = 0;
    model.walk([&](Graph &graph) {
      for (Node &node : graph.nodes()) {
        if (!selection.contains(node.qualifiedOpType()))
          continue;
        nodes.push_back(&node);
        mostOperands = std::max(mostOperands, node.operands().size());
        for (const Attribute &attribute : node.attributes())
          attributeNames.push_back(attribute.name().str());
      }
    });
    if (Error error =
            *attributes ? Selection(**attributes).checkAgainst(attributeNames, "attribute") : Error::success())
      return error;
    for (int64_t position : operands->value_or(std::vector<int64_t>()))
      if (std::cmp_greater_equal(position, mostOperands))
        return failAt(operands.location(), "no such node has an operand at position " + Twine(position));
    // Inner nodes go first, since renaming a node copies its bodies.
    for (Node *node : llvm::reverse(nodes)) {
      if (node->isErased())
        continue;
      if (Error error =
              context.rewriteOrFail(info.name, [&](Rewriter &rewriter) { return rename(*node, rewriter); }))
        return error;
    }
    return Error::success();
  }
};

} // namespace

void registerRenameOp(Registry &registry) { registry.addPass<RenameOp>(); }

} // namespace onnxopt
