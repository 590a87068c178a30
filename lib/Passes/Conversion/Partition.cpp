#include "Conversion/Partition.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {
namespace {

using pieces::Side;

bool isRefused(const Node &node, PassContext &context) {
  return static_cast<bool>(context.target().obstacleTo(node, context.shapes()));
}

/// Of the node, or of one in its bodies.
bool holdsAnywhere(const Node &node, function_ref<bool(const Node &)> test) {
  return test(node) || llvm::any_of(node.bodies(), [&](const Graph *body) {
           return llvm::any_of(body->nodes(), [&](const Node &inner) { return holdsAnywhere(inner, test); });
         });
}

/// Defines the function and calls it. `given` maps each old value to the result of the call that now gives it.
void addPiece(const pieces::Group &group, const std::string &name, llvm::MapVector<Value *, Value *> &given,
              Rewriter &rewriter) {
  const auto [inputs, outputs] = pieces::boundaryOf(group.nodes);
  for (Value *output : outputs)
    if (const Type type = typeAsOutput(*output, rewriter.shapes()); isComplete(type) && !output->isOutput())
      rewriter.stateType(*output, type);
  rewriter.createFunction(pieces::domain, name, inputs, group.nodes, outputs);
  const auto operands =
      llvm::map_to_vector(inputs, [&](Value *input) { return given.contains(input) ? given[input] : input; });
  const Node &call = rewriter.createNode(pieces::domain, name, operands, {}, outputs.size());
  for (auto [old, result] : llvm::zip_equal(outputs, call.results()))
    given[old] = result;
}

} // namespace

Error splitIntoPieces(PassContext &context, function_ref<bool(const Node &)> isWantedOnCpu, double leastShare) {
  // No Constant nodes or unused ones are to be dealt out.
  if (Error error = llvm::joinErrors(context.runPass("constant-fold"), context.runPass("dead-node-elim")))
    return error;
  auto needsCpu = [&](const Node &node) {
    return holdsAnywhere(node, [&](const Node &each) { return isWantedOnCpu(each) || isRefused(each, context); });
  };
  const std::vector<pieces::Group> groups =
      pieces::plan(context.model().graph(), needsCpu, leastShare, context.analyses());
  if (!llvm::is_contained(llvm::map_range(groups, std::mem_fn(&pieces::Group::side)), Side::Cpu))
    return Error::success();
  if (groups.size() == 1)
    return fail(context.target().name() + " takes none of the model's nodes");
  context.model().settleNames();
  return buildOrFail(context, "partition", [&](Rewriter &rewriter) {
    rewriter.importOpset(pieces::domain, 1);
    llvm::MapVector<Value *, Value *> given;
    for (auto [index, group] : llvm::enumerate(groups))
      addPiece(group, ("piece" + Twine(index) + "_" + pieces::nameOf(group.side)).str(), given, rewriter);
    for (auto [old, result] : given)
      rewriter.replace(*old, *result);
  });
}

bool hasLegalPieces(PassContext &context) {
  if (!pieces::isPartitioned(context.model()))
    return false;
  bool isLegal = context.target().needs().takesOpset(context.model().graph().opset());
  for (const pieces::Piece &piece : pieces::modelsOf(context.model()))
    if (piece.side == Side::Target)
      llvm::consumeError(context.runOn(*piece.model, [&](PassContext &own) {
        isLegal &= nodesWhere(own.model(), [&](Node &node) { return isRefused(node, own); }).empty();
        return Error::success();
      }));
  return isLegal;
}

Error inlineEverything(PassContext &context) {
  if (Error error = context.runPass("inline-functions", {{"always", "true"}}))
    return error;
  return context.runPass("dead-node-elim");
}

} // namespace onnxopt
