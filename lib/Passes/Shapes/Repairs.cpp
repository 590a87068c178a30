#include "Shapes/Repairs.h"

#include "Shapes/BatchTracer.h"
#include "Shapes/Resolution.h"

namespace onnxopt {
namespace {

constexpr StringRef repairingPass = "fix-dims";

bool isPlainInput(const Value *value) { return value->isInput() && !value->isInitializer(); }

Type withDim(const Type &type, int64_t axis, const Dim &dim) {
  Shape shape(type.shape());
  shape[axis] = dim;
  return type.withShape(shape);
}

size_t positionOf(const Value *input) {
  return llvm::find(input->graph().inputs(), input) - input->graph().inputs().begin();
}

/// By the positions of the inputs, so that it also holds for a copy of the model.
using InputTypes = std::map<size_t, Type>;

/// Every other stated size is then doubtful, and is forgotten.
Error restateInputs(const InputTypes &types, PassContext &context) {
  return buildOrFail(context, repairingPass, [&](Rewriter &rewriter) {
    for (const auto &[index, type] : types)
      rewriter.stateType(*context.model().graph().inputs()[index], type);
    restateInner(rewriter, [](const Type &type) { return mapDims(type, [](const Dim &) { return Dim(); }); });
  });
}

/// Refuses inputs with which the model is known not to run.
Refusal checkInputTypes(const InputTypes &types, PassContext &context,
                        function_ref<void(PassContext &)> inspect = nullptr) {
  Refusal refusal;
  llvm::consumeError(context.tryOnCopy([&](PassContext &copy) -> Error {
    if (Error error = restateInputs(types, copy))
      return error;
    if (Error error = inlineAllCalls(copy))
      return error;
    if (const auto contradiction = copy.shapes().contradiction())
      refusal = Refusal(explain(*contradiction, copy.shapes()));
    for (const Node &node : copy.model().graph().nodes())
      if (!refusal && (isOp(node, "Loop") || isOp(node, "Scan")) && copy.shapes().cannotRun(*node.bodies().front()))
        refusal = Refusal("the body of " + node.describe() + " cannot run with these shapes");
    if (!refusal && inspect)
      inspect(copy);
    return Error::success();
  }));
  return refusal;
}

/// Sizes may be hidden in functions, or among the initializers that old exporters list as inputs. A default that
/// holds the old size cannot stay one.
Error revealConstants(PassContext &context) {
  auto holdsSizes = [](const Editor::Port &port) {
    return port.value->isInitializer() && !port.value->isKept() &&
           llvm::any_of(port.value->uses(), [](const Use &use) {
             return use.user() && ops::hasRole(*use.user(), use.index(), ops::Role::Sizes);
           });
  };
  Ports inputs = portsOf(context.model().graph().inputs());
  if (Error error = llvm::any_of(inputs, holdsSizes) ? context.runPass("freeze-initializers") : Error::success())
    return error;
  inputs = portsOf(context.model().graph().inputs());
  if (const auto first = llvm::find_if(inputs, holdsSizes); first != inputs.end()) {
    context.note("the defaults that hold sizes, such as " + quote(first->name) + ", are inputs no longer");
    std::erase_if(inputs, holdsSizes);
    changeInterface(context, repairingPass, &inputs, nullptr);
  }
  if (context.model().functions().empty())
    return Error::success();
  if (Error error = inlineAllCalls(context))
    return error;
  return context.runPass("constant-fold");
}

/// The frozen axes that become a batch: first ones, those named so, and those that change in the same way.
Expected<BatchChange> batchChangeOf(const ShapeRequests &requests) {
  BatchChange change;
  for (const bool isSure : {true, false})
    for (const auto &[value, type] : requests)
      for (int64_t axis : allAxes(isPlainInput(value) ? type.rank() : 0)) {
        const Dim old = value->statedType().dim(axis), now = type.dim(axis);
        if (!old.isConstant() || old.is(0) || provablyEqual(old, now) || change.axes.contains(value))
          continue;
        const bool isAlike = old.is(change.oldSize) && now.str() == change.newSize.str();
        if (isSure ? axis != 0 && !now.name().starts_with_insensitive("batch") : !isAlike)
          continue;
        if (!change.axes.empty() && !isAlike)
          return fail("the batch axes of " + quote(change.axes.front().first->name()) + " and " +
                      quote(value->name()) + " change in different ways");
        change.oldSize = old.lowerBound();
        change.newSize = now;
        change.axes[value] = axis;
      }
  return change;
}

/// A first axis that is stated as dynamic, and for which the user asks for more than 1.
struct ClaimedBatch {
  static std::optional<ClaimedBatch> of(const ShapeRequests &requests) {
    for (const auto &[value, type] : requests) {
      const Dim stated = value->statedType().dim(0);
      if (isPlainInput(value) && value->statedType().rank() > 1 && !stated.isConstant() &&
          type.dim(0).upperBound() > 1)
        return ClaimedBatch{value, stated.name().str(), type.dim(0)};
    }
    return std::nullopt;
  }

  InputTypes typesWith(const Dim &batch) const {
    InputTypes types;
    for (const Value *each : input->graph().inputs()) {
      const Type stated = each->statedType();
      if (isPlainInput(each) && (each == input || (!name.empty() && stated.dim(0).name() == name)))
        types[positionOf(each)] = withDim(stated, 0, batch);
    }
    return types;
  }

  /// Whether the model takes one sample, but fails on several, or puts them all in one row of an output.
  bool isFrozen(PassContext &context) const {
    constexpr int64_t someBatch = 3;
    const Graph &graph = context.model().graph();
    bool losesBatch = false;
    const Refusal refusal =
        checkInputTypes(typesWith(size.constant().value_or(someBatch)), context, [&](PassContext &copy) {
          for (auto [index, output] : llvm::enumerate(copy.model().graph().outputs()))
            losesBatch |= !name.empty() && graph.statedOutputType(index).dim(0).name() == name &&
                          copy.shapes().typeOf(output).dim(0).is(1);
        });
    return (losesBatch || refusal) && !checkInputTypes(typesWith(1), context) &&
           (refusal || canBeRepaired(context));
  }

  bool canBeRepaired(PassContext &context) const {
    return !llvm::errorToBool(context.tryOnCopy([&](PassContext &copy) {
      if (Error error = revealConstants(copy))
        return error;
      BatchChange change = {.axes = {}, .oldSize = 1, .newSize = size};
      const InputTypes types = typesWith(1);
      for (const size_t index : llvm::make_first_range(types))
        change.axes[copy.model().graph().inputs()[index]] = 0;
      if (Error error = restateInputs(types, copy))
        return error;
      return changeBatch(change, copy);
    }));
  }

  Value *input;
  std::string name;
  Dim size;
};

/// States the 1 that a model holds inside, so that it is repaired, and checked, like any frozen one.
Error exposeFrozenBatch(ShapeRequests &requests, PassContext &context) {
  const std::optional<ClaimedBatch> claim = ClaimedBatch::of(requests);
  if (!claim || !claim->isFrozen(context))
    return Error::success();
  context.note(quote(claim->input->name()) +
               " claims to take any batch, but the model holds a batch of 1; that is repaired");
  for (const auto &[index, type] : claim->typesWith(claim->size))
    requests.insert({context.model().graph().inputs()[index], type});
  if (Error error = restateInputs(claim->typesWith(1), context))
    return error;
  return context.redefine([] { return passes::Parts(); });
}

Error withAdviceOnBatch(Error error) {
  return fail(llvm::toString(std::move(error)), "an earlier shrink may help; if the axis is no batch, or no size "
                                                "is baked in, set the option repair to false");
}

Error repairBatch(const BatchChange &change, PassContext &context) {
  if (Error error = changeBatch(change, context))
    return withAdviceOnBatch(std::move(error));
  InputTypes types;
  for (const auto &[input, axis] : change.axes)
    types[positionOf(input)] = withDim(input->statedType(), axis, change.newSize);
  return restateInputs(types, context);
}

class Resizing {
public:
  Resizing(const ShapeRequests &requests, const BatchChange &batch) : requests(requests) {
    for (const auto &[value, type] : requests)
      for (const int64_t axis : allAxes(isPlainInput(value) ? type.rank() : 0))
        if (const Dim old = value->statedType().dim(axis);
            old.isConstant() && !old.is(0) && !provablyEqual(old, type.dim(axis)))
          if (!batch.axes.contains(value) || batch.axes.lookup(value) != axis)
            axes[value].push_back(axis);
    for (const Value *input : llvm::make_first_range(axes))
      oldTypes[positionOf(input)] = input->statedType();
  }

  bool isEmpty() const { return axes.empty(); }

  Error run(NamedReadings named, PassContext &context) const {
    if (isEmpty())
      return Error::success();
    context.model().settleNames();
    Readings readings(named);
    auto attempt = [&] {
      Refusal refusal;
      Error failure = context.tryOnCopy([&](PassContext &copy) -> Error {
        if (Error error = followResolution(axesIn(copy.model()), readings, copy))
          return error;
        refusal = checkWantedSizes(copy);
        return Error::success();
      });
      return failure ? Refusal(llvm::toString(std::move(failure))) : refusal;
    };
    if (Error error = readings.settle(context.model(), attempt))
      return error;
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error = followResolution(axes, readings, context))
        return error;
      if (Error error = restateInputs(typesWith([](size_t, const Dim &, const Dim &) { return Dim(); }), context))
        return error;
      return passes::Parts(1);
    });
  }

  Error stateWantedSizes(PassContext &context) const {
    return restateInputs(typesWith([](size_t, const Dim &, const Dim &wanted) { return wanted; }), context);
  }

private:
  /// `length` is what the graph demands of an axis.
  static bool holdsFeatures(const Value &input, const Dim &length) {
    constexpr int64_t maxChannels = 4;
    const bool feedsLayer = llvm::all_of(input.uses(), [](const Use &use) {
      return use.user() && ops::kindOf(*use.user()) == ops::Kind::LinearLayer && use.user()->opType() != "Conv";
    });
    return length.isConstant() && (length.lowerBound() <= maxChannels || feedsLayer);
  }

  ResizedAxes axesIn(const Model &copy) const {
    ResizedAxes own;
    for (const auto &[input, list] : axes)
      own[copy.graph().inputs()[positionOf(input)]] = list;
    return own;
  }

  InputTypes typesWith(function_ref<Dim(size_t probe, const Dim &old, const Dim &wanted)> lengthOf) const {
    InputTypes types = oldTypes;
    for (const auto &[input, list] : axes) {
      Type &type = types.at(positionOf(input));
      for (auto [probe, axis] : llvm::enumerate(list))
        type = withDim(type, axis, lengthOf(probe, type.dim(axis), requests.lookup(input).dim(axis)));
    }
    return types;
  }

  /// The sizes that were asked for must work. An axis that becomes dynamic must work at twice its length, unless a
  /// layer plainly takes only one, as a Conv does of its channels.
  Refusal checkWantedSizes(PassContext &context) const {
    SmallVector<bool> isPinned(numProbesFor(axes), false);
    checkInputTypes(typesWith([](size_t, const Dim &, const Dim &) { return Dim(); }), context,
                    [&](PassContext &copy) {
                      for (const auto &[input, list] : axesIn(copy.model()))
                        for (auto [probe, axis] : llvm::enumerate(list))
                          isPinned[probe] |= holdsFeatures(*input, copy.shapes().typeOf(input).dim(axis));
                    });
    return checkInputTypes(typesWith([&](size_t probe, const Dim &old, const Dim &wanted) {
                             if (wanted.isConstant())
                               return wanted;
                             return isPinned[probe] ? old : old * Probes::factor;
                           }),
                           context);
  }

  const ShapeRequests &requests;
  ResizedAxes axes;
  InputTypes oldTypes;
};

} // namespace

Error repairFrozenAxes(ShapeRequests &requests, NamedReadings named, PassContext &context) {
  if (Error error = exposeFrozenBatch(requests, context))
    return error;
  auto batch = batchChangeOf(requests);
  if (!batch)
    return withAdviceOnBatch(batch.takeError());
  if (batch->axes.empty() && Resizing(requests, *batch).isEmpty())
    return Error::success();
  if (Error error = revealConstants(context))
    return error;
  // The sizes come first, since the repair of a batch writes the lengths that it knows as constants.
  const Resizing resizing(requests, *batch);
  if (Error error = resizing.run(named, context); error || batch->axes.empty())
    return error;
  if (Error error = resizing.isEmpty() ? Error::success() : resizing.stateWantedSizes(context))
    return error;
  if (Error error = requireOwnDomain(context))
    return error;
  return repairBatch(*batch, context);
}

} // namespace onnxopt
