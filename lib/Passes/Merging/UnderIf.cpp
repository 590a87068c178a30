// The merged model has the inputs and outputs of both, joined by name. A branch ignores the inputs that its model
// lacks, and gives an empty tensor for an output that it lacks.
#include "Merging/Merge.h"
#include "onnxopt/Transforms/ValueInfo.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSet.h>

namespace onnxopt::merging {
namespace {

/// A port of either model or both: ours first, the other's second.
struct JointPort {
  const Value &any() const { return *(values[0] ? values[0] : values[1]); }
  bool isInBoth() const { return values[0] && values[1]; }

  std::array<const Value *, 2> values = {};
  std::array<size_t, 2> positions = {};
  std::array<Type, 2> types;
  Type joint;
};

using JointPorts = llvm::MapVector<StringRef, JointPort>;

JointPorts jointPortsOf(const std::array<const Graph *, 2> &graphs, bool ofInputs) {
  JointPorts ports;
  for (auto [side, graph] : llvm::enumerate(graphs))
    for (auto [index, value] : llvm::enumerate(ofInputs ? graph->inputs() : graph->outputs())) {
      JointPort &port = ports[value->name()];
      port.values.at(side) = value;
      port.positions.at(side) = index;
      port.types.at(side) = ofInputs ? value->statedType() : graph->statedOutputType(index);
    }
  return ports;
}

bool canLeaveIf(const Type &type, int64_t opset) {
  constexpr int64_t opsetOfSequences = 13, opsetOfOptionals = 16;
  if (type.kind() == Type::Kind::Sequence)
    return opset >= opsetOfSequences && type.inner().isTensor();
  if (type.kind() == Type::Kind::Optional)
    return opset >= opsetOfOptionals && canLeaveIf(type.inner(), opset);
  return type.isTensor() || !type.isKnown();
}

Error checkAlike(StringRef name, const JointPort &port, bool isInput) {
  const auto &[ours, theirs] = port.types;
  if (!isInput && !canLeaveIf(port.values[0] ? ours : theirs, port.any().graph().opset()))
    return fail("an If of this opset cannot give " + quote(name) + ", which is " + port.any().statedType().str(),
                "drop-zipmap makes a matrix of a classifier's maps, and sequences need opset 13");
  if (!port.isInBoth() && !isInput && !(port.values[0] ? ours : theirs).isTensor())
    return fail(quote(name) + " is an output of only one model, and no tensor");
  if (port.isInBoth() && (!ours.withoutShape().saysSameAs(theirs.withoutShape()) ||
                          (ours.hasRank() && theirs.hasRank() && ours.rank() != theirs.rank())))
    return fail(quote(name) + " is " + ours.str() + " in this model, but " + theirs.str() + " in the other");
  if (port.isInBoth() && isInput && haveDifferentDefaults(*port.values[0], *port.values[1]))
    return fail(quote(name) + " has another default in each model");
  return Error::success();
}

/// Runtimes may take dims of one name to be equal, so two axes share a name only if they do in both models.
class DimNamer {
public:
  Dim join(const Dim &ours, const Dim &theirs) {
    if (ours.isConstant() && provablyEqual(ours, theirs))
      return ours;
    const StringRef stem = ours.name().empty() ? theirs.name() : ours.name();
    if (meansAnyLength(stem) || !ours.isKnown() || !theirs.isKnown())
      return {};
    const auto [entry, isNew] = names.try_emplace({ours.str(), theirs.str()});
    if (isNew) {
      entry->second = freeName(stem, [&](StringRef name) { return taken.contains(name); });
      taken.insert(entry->second);
    }
    return Dim::named(entry->second);
  }

  Type typeOf(const JointPort &port) {
    const Type &ours = port.types.at(port.values[0] ? 0 : 1), &theirs = port.types.at(port.values[1] ? 1 : 0);
    if (!ours.hasRank() || !theirs.hasRank())
      return ours.withoutShape();
    return ours.withShape(llvm::map_to_vector(
        allAxes(ours.rank()), [&](int64_t axis) { return join(ours.dim(axis), theirs.dim(axis)); }));
  }

private:
  std::map<std::pair<std::string, std::string>, std::string> names;
  llvm::StringSet<> taken;
};

/// What a branch gives for an output that its model lacks: dynamic axes are empty, or else the first.
Tensor placeholderFor(const Type &type) {
  Integers dims = llvm::map_to_vector(type.shape(), [](const Dim &dim) { return dim.constant().value_or(0); });
  if (!type.hasRank())
    dims.push_back(0);
  if (!dims.empty() && !llvm::is_contained(dims, 0))
    dims[0] = 0;
  if (type.elementType() == ElementType::String)
    return Tensor::ofStrings(dims, std::vector<std::string>(dims.empty() ? 1 : 0));
  return Tensor::build(type.elementType(), dims,
                       [](llvm::MutableArrayRef<char> bytes) { std::ranges::fill(bytes, 0); });
}

void settleTypes(JointPorts &inputs, JointPorts &outputs) {
  DimNamer namer;
  for (JointPort &port : llvm::make_second_range(inputs))
    port.joint = namer.typeOf(port);
  for (JointPort &port : llvm::make_second_range(outputs)) {
    if (port.isInBoth()) {
      port.joint = namer.typeOf(port);
      continue;
    }
    const Type own = port.types.at(port.values[0] ? 0 : 1), empty = placeholderFor(own).type();
    port.joint = own.withoutShape();
    if (own.hasRank())
      port.joint = own.withShape(llvm::map_to_vector(allAxes(own.rank()), [&](int64_t axis) {
        return provablyEqual(own.dim(axis), empty.dim(axis)) ? own.dim(axis) : Dim();
      }));
  }
}

void build(const std::array<const Graph *, 2> &graphs, const JointPorts &inputs, const JointPorts &outputs,
           StringRef flagName, Rewriter &rewriter) {
  Ports newInputs, newOutputs;
  for (const auto &[name, port] : inputs)
    newInputs.push_back({&addInputLike(port.any(), name, port.joint, rewriter), name.str(), {}});
  Value &flag = rewriter.addInput(flagName, Type::tensor(ElementType::Bool, Dim(1)));
  newInputs.push_back({&flag, flagName.str(), {}});
  Node &branching = rewriter.createNode("", "If", &flag, {}, outputs.size());
  for (auto [side, graph] : llvm::enumerate(graphs)) {
    Graph &body = rewriter.addBody(branching, side == 0 ? "else_branch" : "then_branch");
    rewriter.insertAtEnd(body);
    const auto arguments = llvm::map_to_vector(graph->inputs(), [&](const Value *input) {
      return newInputs[inputs.find(input->name()) - inputs.begin()].value;
    });
    const SmallVector<Value *> results = rewriter.importModel(graph->model(), arguments);
    for (const JointPort &port : llvm::make_second_range(outputs)) {
      Value *result = port.values.at(side) ? results[port.positions.at(side)]
                                           : rewriter.constant(placeholderFor(port.types.at(1 - side)));
      rewriter.addOutput(body, *result, port.joint);
    }
  }
  for (auto [entry, result] : llvm::zip(outputs, branching.results()))
    newOutputs.push_back({result, entry.first.str(), entry.second.joint});
  rewriter.setInterface(&newInputs, &newOutputs);
  rewriter.eraseUnused(rewriter.model().graph());
}

/// What a model states of its inner values holds for its own inputs, not for the joint ones.
Error forgetInnerDims(Model &model, PassContext &context) {
  return context.runOn(model, [&](PassContext &inner) {
    return buildOrFail(inner, "merge-models", [&](Rewriter &rewriter) {
      forEachInnerValue(model.graph(), [&](Value &value) {
        if (value.statedType().isKnown())
          rewriter.stateType(value, mapDims(value.statedType(), [](const Dim &) { return Dim(); }));
      });
    });
  });
}

} // namespace

Expected<passes::Parts> mergeUnderIf(Model &other, const Name &flag, PassContext &context) {
  const std::unique_ptr<Model> own = context.model().clone();
  const std::array<const Graph *, 2> graphs = {&own->graph(), &other.graph()};
  JointPorts inputs = jointPortsOf(graphs, true), outputs = jointPortsOf(graphs, false);
  if (inputs.contains(flag.text) || outputs.contains(flag.text) || flag.text.empty())
    return failAt(flag.location, "the flag needs a name of its own, but " + quote(flag.text) + " is taken");
  if (llvm::none_of(llvm::make_second_range(outputs), std::mem_fn(&JointPort::isInBoth)))
    return fail("the two models have no output of the same name", "rename-io can give them one");
  for (const JointPorts *ports : {&inputs, &outputs})
    for (const auto &[name, port] : *ports)
      if (Error error = checkAlike(name, port, ports == &inputs))
        return error;
  for (const StringRef name : llvm::make_first_range(outputs))
    if (inputs.contains(name))
      return fail(quote(name) + " would be both an input and an output");
  settleTypes(inputs, outputs);
  for (Model *each : {own.get(), &other})
    if (Error error = forgetInnerDims(*each, context))
      return error;
  if (Error error = buildOrFail(context, "merge-models",
                                [&](Rewriter &rewriter) { build(graphs, inputs, outputs, flag.text, rewriter); }))
    return error;
  passes::Parts parts(2);
  for (auto [side, part] : llvm::enumerate(parts))
    part.conditions[flag.text] = Tensor::ofIntegers(ElementType::Bool, 1, static_cast<int64_t>(side));
  return parts;
}

} // namespace onnxopt::merging
