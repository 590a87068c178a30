#include "Compression/Choose/Blocks.h"

#include "Compression/Emit/Quantized.h"
#include "Compression/Find/Bounds.h"
#include "onnxopt/IR/Counterparts.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt::compression {
namespace {

using builders::op, builders::Term;

/// An NPU is off by several steps of 16 bits in each node, and such a range has much headroom.
constexpr double coarsenessOfNpu = 32;

/// To round all of a table in each run would take long, so its looked-up rows stand for it.
bool isTable(const Value *value) {
  const Tensor tensor = constantOf(value);
  return tensor && tensor.numElements() > 64 * leastElements;
}

std::string switchNameOf(size_t block, bool isEvened) {
  return ("onnx-opt/round/" + Twine(block) + (isEvened ? "/evened" : "")).str();
}

/// About what smoothing will do to the input of a matrix product.
std::vector<double> smoothingOf(const Extremes &extremes) {
  constexpr double quietestShare = 1.0 / 256;
  const double least = extremes.rangeAfter({}, Range::unbounded()).peak() * quietestShare;
  std::vector<double> factors;
  factors.reserve(extremes.channels.size());
  for (const Range &channel : extremes.channels)
    factors.push_back(std::sqrt(std::max(channel.peak(), least)));
  return least > 0 ? factors : std::vector<double>();
}

/// Gives a copy of the model an input for each block, by which a run turns its rounding on.
class SwitchBuilder {
public:
  SwitchBuilder(const NoiseMeter::Setup &setup, const Counterparts &twins, Rewriter &rewriter)
      : setup(setup), twins(twins), rewriter(rewriter) {
    for (const Link &link : setup.links)
      for (const Value *value : link.values)
        linkOf[value] = &link;
  }

  void addSwitches(size_t index, bool isEvened) {
    rewriter.insertAtEnd(rewriter.model().graph());
    Value *isOn = rewriter.constant(Tensor::ofIntegers(ElementType::Bool, {}, 0));
    rewriter.addInputWithDefault(*isOn, switchNameOf(index, isEvened));
    if (isEvened && setup.blocks[index].explicitLinks.empty())
      return;
    for (Value *value : setup.blocks[index].values) {
      const Extremes &extremes = setup.survey.find(value)->second;
      const Link *link = linkOf.lookup(value);
      std::vector<double> factors;
      Integers dims;
      if (link && (isEvened || !link->isExplicit())) {
        factors = link->factors;
        dims.assign(constantOf(link->producer->operand(1)).rank() - 1, 1);
      } else if (extremes.axis == -1) {
        factors = smoothingOf(extremes);
        dims.assign(factors.empty() ? 0 : 1, 1);
      }
      if (!dims.empty())
        dims.front() = std::ssize(factors);
      const Range bounds = boundsOf(*value, setup.coding);
      if (const Range range = extremes.rangeAfter(factors, bounds); range.isUsable())
        roundIf(isOn, twins[*value], dims, factors, range.times(setup.coding.isWide() ? coarsenessOfNpu : 1));
    }
  }

private:
  Term rounded(const Term &exact, ArrayRef<int64_t> dims, ArrayRef<double> factors, Range range) const {
    const Term scale = factors.empty()
                           ? Term()
                           : Term(rewriter, rewriter.constant(Tensor::ofReals(ElementType::Float, dims, factors)));
    const Term evened = scale ? exact / scale : exact;
    const Term floats(rewriter,
                      Quantized::forRange(range, setup.coding, rewriter).ofFloats(evened.value(), rewriter).floats);
    return scale ? floats * scale : floats;
  }

  void roundIf(Value *isOn, Value &value, ArrayRef<int64_t> dims, ArrayRef<double> factors, Range range) {
    const SmallVector<Use> uses(value.uses());
    Node *next = value.producer() ? value.producer()->next() : &*value.graph().nodes().begin();
    if (next)
      rewriter.insertBefore(*next);
    else
      rewriter.insertAtEnd(value.graph());
    Node &choice = rewriter.createNode("", "If", isOn);
    const Term exact(rewriter, &value);
    for (const bool rounds : {true, false}) {
      Graph &branch = rewriter.addBody(choice, rounds ? "then_branch" : "else_branch");
      rewriter.insertAtEnd(branch);
      const Term result = rounds ? rounded(exact, dims, factors, range) : op("Identity", exact);
      rewriter.addOutput(branch, *result.value(), Type::tensor(ElementType::Float));
    }
    for (const Use &use : uses)
      if (use.user() && !use.user()->isKept())
        rewriter.setOperand(*use.user(), use.index(), choice.result());
      else if (use.isOutput() && &use.graph() == &value.graph() && value.producer() && !value.isKept())
        rewriter.setOutput(use.graph(), use.index(), *choice.result());
  }

  const NoiseMeter::Setup &setup;
  const Counterparts &twins;
  Rewriter &rewriter;
  llvm::DenseMap<const Value *, const Link *> linkOf;
};

} // namespace

std::vector<Value *> roundedValuesOf(ArrayRef<IntegerNode> placed) {
  llvm::SetVector<Value *> rounded;
  llvm::DenseSet<const Value *> passedOn;
  for (const IntegerNode &each : placed) {
    for (const unsigned index : each.operands)
      if (Value *operand = each.node->operand(index); !passedOn.contains(operand) && !isTable(operand))
        rounded.insert(operand);
    if (each.sharesScale && !isTable(each.node->operand(0)))
      insertAll(passedOn, each.results);
    else
      insertAll(rounded, each.results);
  }
  return {rounded.begin(), rounded.end()};
}

std::vector<Block> blocksOf(ArrayRef<Value *> rounded, ArrayRef<Link> links, const Model &model, size_t limit) {
  llvm::DenseMap<const Value *, const Value *> startOfLink;
  for (const Link &link : links)
    for (const Value *value : ArrayRef(link.values).drop_front())
      startOfLink[value] = link.values.front();
  // The number of the last layer before each value.
  llvm::DenseMap<const Value *, size_t> layerOf;
  size_t numLayers = 0;
  model.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      size_t last = ops::is(node, ops::Kind::LinearLayer) ? ++numLayers : 0;
      for (const Value *operand : node.operands())
        last = std::max(last, layerOf.lookup(operand));
      for (const Value *operand : node.operands())
        if (operand && constantOf(operand))
          layerOf.try_emplace(operand, last);
      for (const Value *result : node.results())
        if (result && !constantOf(result))
          layerOf[result] = startOfLink.contains(result) ? layerOf.lookup(startOfLink.at(result)) : last;
    }
  });
  const size_t layersPerBlock = llvm::divideCeil(numLayers + 1, limit);
  std::vector<Block> blocks(numLayers / layersPerBlock + 1);
  auto blockOf = [&](const Value *value) -> Block & { return blocks[layerOf.lookup(value) / layersPerBlock]; };
  for (Value *value : rounded)
    blockOf(value).values.push_back(value);
  for (const Link &link : links)
    if (link.isExplicit())
      blockOf(link.values.front()).explicitLinks.push_back(&link);
  std::erase_if(blocks, [](const Block &block) { return block.values.empty(); });
  return blocks;
}

Expected<NoiseMeter> NoiseMeter::create(const Setup &setup, samples::Source &samples, PassContext &context) {
  std::unique_ptr<runtime::Runner> runner;
  Error error = context.tryOnCopy([&](PassContext &copy) {
    const Counterparts twins(context.model(), copy.model());
    if (Error failure = buildOrFail(copy, "add-switches", [&](Rewriter &rewriter) {
          SwitchBuilder builder(setup, twins, rewriter);
          for (const size_t index : llvm::seq(setup.blocks.size()))
            for (const bool isEvened : {false, true})
              builder.addSwitches(index, isEvened);
        }))
      return failure;
    const runtime::LoadSettings settings = {.threads = parallel::threadCount(), .leavesWeightsInFile = true};
    return context.backends().reference->load(copy.model(), settings).moveInto(runner);
  });
  if (error)
    return error;
  auto judge = Judge::create(*runner, context.model(), samples, {});
  if (!judge)
    return judge.takeError();
  return NoiseMeter(std::move(runner), std::move(*judge));
}

Expected<double> NoiseMeter::noiseOf(ArrayRef<size_t> blocks, bool isEvened) {
  Feed switches;
  for (const size_t block : blocks)
    switches[switchNameOf(block, isEvened)] = Tensor::ofIntegers(ElementType::Bool, {}, 1);
  auto finding = judge.verify(*runner, switches);
  if (!finding)
    return finding.takeError();
  // A model that gives only labels loses those that change.
  const auto &losses = finding->scores.losses;
  const auto &loss = losses[metrics::SignalToNoise] ? losses[metrics::SignalToNoise] : losses[metrics::Top1];
  return loss ? std::fmin(loss->mean, 1.0) : 0;
}

} // namespace onnxopt::compression
