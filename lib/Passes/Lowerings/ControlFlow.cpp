// If, Loop, Scan and sequences, for targets that run only straight graphs of tensors.
#include "onnxopt/Transforms/ControlFlow.h"
#include "Lowerings/Families.h"

namespace onnxopt::lowerings {
namespace {

Outcome unrollAnyLoop(Node &loop, Rewriter &rewriter) {
  const Outcome outcome = replaceLoopByCopies(loop, rewriter, maxUnrolledNodes);
  return outcome.applied() || outcome.refusal()
             ? outcome
             : rewriter.decline({Refusal::Cause::Dynamic, "its number of steps is not known before it runs"});
}

void requireFewCopies(const Site &site, const Graph &body, int64_t count) {
  require(count > 0 && count <= maxUnrolledNodes / static_cast<int64_t>(body.numNodes() + 1),
          "it has too many steps, or none");
  require(site.rewriter.context().isPure(site.node),
          "copies of a seeded generator would all draw the same numbers");
}

Terms copyOf(const Site &site, const Graph &body, ArrayRef<Term> arguments) {
  require(arguments.size() == body.inputs().size() && body.outputs().size() == site.node.results().size(),
          "its body does not fit it");
  return llvm::map_to_vector(site.rewriter.inlineGraph(body, valuesOf(arguments)),
                             [&](Value *output) { return site.term(output); });
}

Terms unrollScan(const Site &site) {
  constexpr int64_t opsetWithoutBatch = 9;
  const Graph &body = *site.node.graphAttribute("body");
  const Terms operands = site.operands();
  const int64_t numScanned = site.integer("num_scan_inputs", 0), numStates = std::ssize(operands) - numScanned;
  require(site.rewriter.opset() >= opsetWithoutBatch && numScanned > 0 && numStates >= 0 &&
          numStates <= std::ssize(site.node.results()));
  auto entry = [&](StringRef name, size_t index) {
    const ArrayRef<int64_t> list = site.node.intsAttribute(name);
    return index < list.size() ? list[index] : 0;
  };
  const int64_t count = operands[numStates].staticLength(entry("scan_input_axes", 0));
  requireFewCopies(site, body, count);
  Terms states(operands.begin(), operands.begin() + numStates);
  SmallVector<Terms> collected(site.node.results().size() - numStates);
  for (const int64_t step : allAxes(count)) {
    Terms arguments = states;
    for (auto [index, scanned] : llvm::enumerate(ArrayRef(operands).drop_front(numStates)))
      arguments.push_back(scanned.pick(entry("scan_input_axes", index),
                                       entry("scan_input_directions", index) != 0 ? count - 1 - step : step));
    const Terms outputs = copyOf(site, body, arguments);
    states.assign(outputs.begin(), outputs.begin() + numStates);
    for (auto [pieces, output] : llvm::zip(collected, llvm::drop_begin(outputs, numStates)))
      pieces.push_back(output);
  }
  for (auto [index, pieces] : llvm::enumerate(collected)) {
    if (entry("scan_output_directions", index) != 0)
      std::ranges::reverse(pieces);
    states.push_back(stack(pieces, required(normalizeAxis(entry("scan_output_axes", index), pieces[0].rank() + 1),
                                            "an axis is out of range")));
  }
  return states;
}

Terms copyCollectedValues(const Site &site) {
  require(site.cause() == Refusal::Cause::Form);
  const Terms results = site.same(site.operands());
  Graph &body = *results[0].value()->producer()->graphAttribute("body");
  for (size_t index = 0; index < body.outputs().size(); ++index) {
    Value *output = body.outputs()[index];
    if (!targets::isCollectedByScan(*output) || output->hasOneUse())
      continue;
    site.rewriter.insertAtEnd(body);
    site.rewriter.setOutput(body, index, *site.rewriter.create("Identity", output));
  }
  return results;
}

Terms copyOutputs(const Site &site) {
  require(site.cause() == Refusal::Cause::Form &&
          llvm::any_of(site.node.results(), [](const Value *result) { return result && result->isOutput(); }));
  Terms results = site.same(site.operands());
  for (auto [result, old] : llvm::zip(results, site.node.results()))
    if (old && old->isOutput())
      result = op("Identity", result);
  return results;
}

/// Whether a node may fail on operands that the condition of its If keeps from it.
bool mayFail(const Node &node, Shapes &shapes) {
  if (standardOp(node).empty() || !node.bodies().empty() || !shapes.typeOf(node.result()).staticShape())
    return true;
  if (isOp(node, "Shape") || isOp(node, "Size"))
    return false;
  if (node.opType().starts_with("Cast") && shapes.elementTypeOf(node.operand(0)) == ElementType::String)
    return true;
  if (isOp(node, "Reshape") &&
      !provablyEqual(shapes.typeOf(node.operand(0)).numElements(), shapes.typeOf(node.result()).numElements()))
    return true;
  return llvm::any_of(llvm::enumerate(node.operands()), [&](const auto &entry) {
    const bool divides =
        ops::hasRole(node, entry.index(), ops::Role::Divisor) && !isReal(shapes.elementTypeOf(entry.value()));
    return entry.value() && !constantOf(entry.value()) &&
           (divides || ops::hasRole(node, entry.index(), ops::Role::Indices) ||
            !shapes.typeOf(entry.value()).staticShape());
  });
}

Terms computeBothBranches(const Site &site) {
  require(site.rewriter.context().isPure(site.node), "a branch draws random numbers");
  SmallVector<Terms, 2> branches;
  for (StringRef name : {"then_branch", "else_branch"}) {
    const Graph &branch = *site.node.graphAttribute(name);
    for (const Node &node : branch.nodes())
      requireStatic(!mayFail(node, site.rewriter.shapes()),
                    "a length is dynamic, or a branch may fail where it is not taken");
    branches.push_back(copyOf(site, branch, {}));
  }
  return llvm::map_to_vector(llvm::zip(branches[0], branches[1]), [&](const auto &pair) {
    const auto &[yes, no] = pair;
    require(sameShape(yes.type(), no.type()), "its branches may give different shapes");
    return where(site[0].reshape({}), yes, no);
  });
}

Terms mapEachElement(const Site &site) {
  const Graph &body = *site.node.graphAttribute("body");
  const Node *first = producerOf(site.node.operand(0), "SequenceConstruct");
  requireStatic(first, "the elements of its sequence are not known");
  requireFewCopies(site, body, std::ssize(first->operands()));
  SmallVector<Terms> mapped(site.node.results().size());
  for (size_t position = 0; position < first->operands().size(); ++position) {
    const Terms arguments = llvm::map_to_vector(site.operands(), [&](const Term &operand) {
      const Node *construct = producerOf(operand.value(), "SequenceConstruct");
      requireStatic(operand.type().isTensor() || (construct && construct->operand(position)),
                    "the elements of its sequence are not known");
      return construct ? site.term(construct->operand(position)) : operand;
    });
    for (auto [elements, output] : llvm::zip(mapped, copyOf(site, body, arguments)))
      elements.push_back(output);
  }
  return llvm::map_to_vector(mapped, [](const Terms &elements) { return op("SequenceConstruct", elements); });
}

// SequenceAt(SplitToSequence(x), i) -> Gather(x, i), for any position and any number of pieces.
Term pickFromSplit(const Site &site) {
  const Node *split = producerOf(site.node.operand(0), "SplitToSequence");
  require(split && !split->operand(1));
  const Term position = split->intAttribute("keepdims", 1) != 0 ? site[1].reshape({1}) : site[1].reshape({});
  return site.term(split->operand(0)).gather(split->intAttribute("axis", 0), position);
}

Term pickFromStack(const Site &site) {
  const Node *construct = producerOf(site.node.operand(0), "SequenceConstruct");
  requireStatic(construct, "the elements of its sequence are not known");
  const Terms elements =
      llvm::map_to_vector(construct->operands(), [&](Value *element) { return site.term(element); });
  require(llvm::all_of(elements, [&](const Term &each) { return sameShape(each.type(), elements[0].type()); }),
          "the elements of its sequence may differ in shape");
  return stack(elements, 0).gather(0, site[1].reshape({}));
}

} // namespace

Lowerings controlFlowLowerings() {
  return {
      {"take-known-branch", "Replace an If whose condition is known by its branch", "If", inlineKnownBranch},
      lowering("copy-outputs", "Put an Identity between a node with a body and an output", "If Loop Scan",
               copyOutputs),
      Pattern("unroll-known-loop", "Unroll a Loop of a known length, however many nodes that adds", "Loop",
              unrollAnyLoop)
          .allowGrowth(),
      Pattern("split-known-sequence", "SplitToSequence -> Split, once the pieces are known", "SplitToSequence",
              constructSplitSequence)
          .allowGrowth(),
      Pattern("use-known-elements", "Resolve an operator on a sequence whose elements are known",
              "SequenceAt SequenceLength SequenceInsert SequenceErase ConcatFromSequence", resolveKnownSequence)
          .allowGrowth(),
      {"use-known-optional", "Resolve an operator on an optional whose presence is known",
       "OptionalHasElement OptionalGetElement", resolveOptional},
      lowering("compute-both-branches", "If -> both branches and Where, if neither can fail", "If",
               computeBothBranches),
      lowering("copy-collected-values", "Let a Scan collect copies of the values that its body also reads", "Scan",
               copyCollectedValues),
      lowering("unroll-scan", "Unroll a Scan of a static length", "Scan", unrollScan),
      lowering("map-each-element", "Unroll a SequenceMap over known elements", "SequenceMap", mapEachElement),
      lowering("pick-from-split", "SequenceAt of a SplitToSequence -> Gather", "SequenceAt", pickFromSplit),
      lowering("pick-from-stack", "SequenceAt with a computed position -> Concat and Gather", "SequenceAt",
               pickFromStack),
  };
}

} // namespace onnxopt::lowerings
