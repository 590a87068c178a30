// An input of the other model reads the output that is connected to it, else our output or input of its name, and
// else stays an input. Its dims take the names and sizes of what they are joined to. Any other dim whose name we
// use too gets a new one, since runtimes that plan their memory take dims of one name to be equal.
#include "Merging/Merge.h"
#include "onnxopt/Transforms/ValueInfo.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSet.h>

namespace onnxopt::merging {
namespace {

llvm::StringSet<> dimNamesOf(const Model &model) {
  llvm::StringSet<> names;
  auto collect = [&](const Value &value) {
    mapDims(value.statedType(), [&](const Dim &dim) {
      if (!meansAnyLength(dim.name()))
        names.insert(dim.name());
      return dim;
    });
  };
  llvm::for_each(llvm::make_pointee_range(model.graph().inputs()), collect);
  forEachInnerValue(model.graph(), collect);
  return names;
}

/// Whether the name stands for one axis of one input, so that what is found for that axis holds wherever it stands.
bool namesOneAxis(StringRef name, ArrayRef<Value *> inputs) {
  int64_t count = 0;
  for (const Value *input : inputs)
    count += std::ranges::count(Type(input->statedType()).shape(), name, &Dim::name);
  return !meansAnyLength(name) && count <= 1;
}

bool canFeed(const Type &given, const Type &wanted) {
  if (!given.isKnown() || !wanted.isKnown())
    return true;
  const bool knowsElements = given.elementType() != ElementType::Unknown;
  if (given.kind() != wanted.kind() || (knowsElements && given.elementType() != wanted.elementType()) ||
      !canFeed(given.inner(), wanted.inner()))
    return false;
  return !given.hasRank() || !wanted.hasRank() ||
         (given.rank() == wanted.rank() && llvm::none_of(allAxes(given.rank()), [&](int64_t axis) {
            return wanted.dim(axis).isConstant() && provablyDifferent(given.dim(axis), wanted.dim(axis));
          }));
}

class Row {
public:
  Row(Model &other, const Wiring &wiring, PassContext &context)
      : ours(context.model().graph()), theirs(other.graph()), wiring(wiring), context(context) {}

  Expected<passes::Parts> merge() {
    if (Error error = findSources())
      return error;
    for (const Value *input : theirs.inputs())
      if (Error error = sources.contains(input) ? joinDims(*sources.at(input), *input) : Error::success())
        return error;
    renameClashingDims();
    auto restate = [&](Rewriter &rewriter) {
      restateAll(rewriter, [&](const Type &type) { return bindDims(bindDims(type, theirDims), ourDims); });
    };
    if (Error error = context.runOn(
            theirs.model(), [&](PassContext &inner) { return buildOrFail(inner, "merge-models", restate); }))
      return error;
    if (Error error = buildOrFail(context, "merge-models", [&](Rewriter &rewriter) { build(rewriter); }))
      return error;
    return parts;
  }

private:
  Error findSources() {
    for (const auto &[outputName, inputName] : wiring.connections) {
      auto output = findOutput(ours.model(), outputName);
      if (!output)
        return output.takeError();
      auto input = findInput(theirs.model(), inputName);
      if (!input)
        return inContext(input.takeError(), "", "in the other model, ");
      if (!sources.try_emplace(*input, ours.outputs()[*output]).second)
        return failAt(inputName.location, quote(inputName.text) + " is connected twice");
      connected.insert(ours.outputs()[*output]);
    }
    for (const Value *input : wiring.prefix.empty() ? theirs.inputs() : ArrayRef<Value *>())
      for (Value *port : llvm::concat<Value *const>(ours.inputs(), ours.outputs()))
        if (port->name() == input->name() && !haveDifferentDefaults(*port, *input) &&
            sources.try_emplace(input, port).second && !port->isInput())
          connected.insert(port);
    return Error::success();
  }

  Error joinDims(Value &source, const Value &input) {
    const Type given = context.shapes().typeOf(&source), wanted = input.statedType();
    const std::string mismatch = quote(source.name()) + " is " + typeAsOutput(source, context.shapes()).str() +
                                 ", but the other model's input " + quote(input.name()) + " is " + wanted.str();
    if (!canFeed(given, wanted))
      return fail(mismatch, source.isInput() ? "with a prefix, each model keeps its own inputs" : "");
    Shape narrowed(source.statedType().shape());
    for (const int64_t axis : allAxes(std::min(given.rank(), wanted.rank()) < 0 ? 0 : given.rank())) {
      const Dim own = given.dim(axis), dim = wanted.dim(axis);
      // A name that several axes have may be replaced by another, but a size would pin them all.
      if (own.isConstant() ? namesOneAxis(dim.name(), theirs.inputs())
                           : !meansAnyLength(dim.name()) && !own.name().empty())
        theirDims.try_emplace(dim.name(), own);
      if (!dim.isConstant())
        continue;
      if (namesOneAxis(own.name(), ours.inputs()) &&
          !provablyEqual(ourDims.try_emplace(own.name(), dim).first->second, dim))
        return fail(mismatch + ", and " + quote(own.name()) + " must also be " + ourDims.at(own.name()).str());
      if (source.isInput() && !narrowed.empty())
        narrowed[axis] = dim;
    }
    if (source.isInput() && !narrowed.empty())
      sharedTypes.emplace_back(&source, source.statedType().withShape(narrowed));
    return Error::success();
  }

  void renameClashingDims() {
    const llvm::StringSet<> ourNames = dimNamesOf(ours.model()), theirNames = dimNamesOf(theirs.model());
    auto isTaken = [&](StringRef name) { return ourNames.contains(name) || theirNames.contains(name); };
    for (const StringRef name : theirNames.keys())
      if (ourNames.contains(name))
        theirDims.try_emplace(name, Dim::named(freeName(name, isTaken)));
  }

  std::string nameForPort(const Value &port, llvm::StringSet<> &taken) {
    const std::string wanted = wiring.prefix + port.name().str();
    std::string name = freeName(wanted, [&](StringRef each) { return taken.contains(each); });
    if (name != wanted)
      context.note("the other model's " + quote(port.name()) + " is now " + quote(name) +
                   ", since the name is taken");
    taken.insert(name);
    return name;
  }

  void build(Rewriter &rewriter) {
    for (const auto &[input, type] : sharedTypes)
      rewriter.stateType(*input, type);
    restateAll(rewriter, [&](const Type &type) { return bindDims(type, ourDims); });
    Ports outputs;
    for (const Editor::Port &port : portsOf(ours.outputs())) {
      parts[0].outputs[port.name] = port.value;
      if (wiring.keepsConnected || !connected.contains(port.value))
        outputs.push_back(port);
    }
    llvm::StringSet<> taken;
    insertAll(taken, namesOf(ours.inputs()));
    for (const Editor::Port &port : outputs)
      taken.insert(port.name);

    SmallVector<Value *> arguments;
    for (const Value *input : theirs.inputs()) {
      Value *source = sources.lookup(input);
      arguments.push_back(
          source ? source : &addInputLike(*input, nameForPort(*input, taken), input->statedType(), rewriter));
      parts[1].inputs[input->name().str()] = arguments.back();
    }
    for (auto [index, result] : llvm::enumerate(rewriter.importModel(theirs.model(), arguments))) {
      const Value &output = *theirs.outputs()[index];
      Value *own = result->producer() && !llvm::is_contained(arguments, result)
                       ? result
                       : rewriter.create("Identity", result);
      outputs.push_back({own, nameForPort(output, taken), theirs.statedOutputType(index)});
      parts[1].outputs[output.name().str()] = own;
    }
    rewriter.setInterface(nullptr, &outputs);
  }

  Graph &ours, &theirs;
  const Wiring &wiring;
  PassContext &context;
  llvm::DenseMap<const Value *, Value *> sources; ///< By the other model's inputs.
  llvm::DenseSet<const Value *> connected;        ///< Our outputs among them.
  DimBindings ourDims, theirDims;
  std::vector<std::pair<Value *, Type>> sharedTypes;
  passes::Parts parts = passes::Parts(2);
};

} // namespace

Expected<passes::Parts> mergeInRow(Model &other, const Wiring &wiring, PassContext &context) {
  return Row(other, wiring, context).merge();
}

} // namespace onnxopt::merging
