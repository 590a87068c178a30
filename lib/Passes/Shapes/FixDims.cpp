// Gives dims their sizes, then infers all shapes again.
// `shapes` wins over `dims`, and that over `default`. A name that `shapes` gives a size in one input gets that size
// in the others too. Before a frozen axis gets another length, the constants in which the old one is baked
// are repaired.
#include "Shapes/Repairs.h"
#include "Shapes/Resolution.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace onnxopt {

using namespace builders;

template <> struct OptionType<Dim> {
  static std::string describe() { return "size or name"; }
  static std::string print(const Dim &dim) { return dim.str(); }
  static Expected<Dim> parse(const Setting &setting) {
    StringRef text = setting.text;
    text.consume_front("+");
    if (setting.kind == Setting::Kind::Null || text == "?" || text == "-1")
      return Dim();
    if (int64_t size = 0; !text.getAsInteger(10, size) && size >= 0 && size <= Dim::maxLength)
      return Dim(size);
    if (text.empty() || llvm::isDigit(text[0]) || StringRef("-+.").contains(text[0]))
      return setting.error("expected a size from 0 to " + Twine(Dim::maxLength) + ", a name, or -1 for unknown" +
                           (text.empty() ? "" : ", but found " + quote(text)));
    return Dim::named(text);
  }
};

namespace {

bool contradicts(const Type &inferred, const Type &wanted) {
  return inferred.hasRank() && (inferred.rank() != wanted.rank() ||
                                llvm::any_of(llvm::zip(inferred.shape(), wanted.shape()), [](const auto &dims) {
                                  return std::get<1>(dims).isConstant() &&
                                         provablyDifferent(std::get<0>(dims), std::get<1>(dims));
                                }));
}

struct FixDims : ModelPass {
  static constexpr PassInfo info{"fix-dims", "Give dims their sizes, and infer all shapes again", Numerics::Exact,
                                 true};
  Option<NameMap<std::vector<Dim>>> shapes{
      *this, "shapes", {}, "The shapes of inputs, and of outputs or inner values that inference cannot find"};
  Option<NameMap<Dim>> dims{*this, "dims", {}, "Sizes or new names for named dims, wherever they stand"};
  Option<std::optional<int64_t>> fallback{
      *this, "default", {}, "The size of every other unknown dim of the inputs"};

  Option<bool> repair{*this, "repair", true, "Repair the constants that hold a frozen batch size, height or width"};

  Option<std::vector<Name>> follow{
      *this, "follow", {}, "Nodes whose constants came from the old size, where the graph does not show it"};
  Option<std::vector<Name>> keep{*this, "keep", {}, "Nodes whose constants are the same at any size, likewise"};

  Error validate(const Registry &) override {
    if (fallback->value_or(0) < 0 || fallback->value_or(0) > Dim::maxLength)
      return failAt(fallback.location(), "default must be from 0 to " + Twine(Dim::maxLength));
    return Error::success();
  }

  Error checkDimNames(Graph &graph) const {
    std::set<std::string> names;
    auto collect = [&](Value &value) {
      mapDims(value.statedType(), [&](const Dim &dim) {
        names.insert(dim.name().str());
        return dim;
      });
    };
    llvm::for_each(llvm::make_pointee_range(graph.inputs()), collect);
    forEachInnerValue(graph, collect);
    for (const std::vector<Dim> &shape : llvm::make_second_range(*shapes))
      for (const Dim &dim : shape)
        names.insert(dim.name().str());
    names.erase("");
    const std::vector<std::string> known(names.begin(), names.end());
    for (const Name &name : llvm::make_first_range(*dims))
      if (!names.contains(name.text))
        return failAt(name.location, "no dim is named " + quote(name.text) + didYouMean(name.text, known),
                      known.empty() ? "the model names no dims; use shapes or default" : "");
    return Error::success();
  }

  /// `sized` gets the names that the given shapes put sizes in the place of.
  Expected<ShapeRequests> readShapes(const Model &model, const DimBindings &bindings, DimBindings &sized) const {
    ShapeRequests requests;
    const ValueFinder finder(model);
    DimBindings implied;
    for (const auto &[name, shape] : *shapes) {
      auto value = finder.find(name);
      if (!value)
        return value.takeError();
      const Type stated = (*value)->statedType(), wanted = bindDims(stated.withShape(shape), bindings);
      if (stated.isKnown() && !stated.isTensor())
        return failAt(name.location, quote(name.text) + " is " + stated.str() + ", not a tensor");
      const Tensor &tensor = (*value)->initializer();
      if (((*value)->isInput() && stated.hasRank() && stated.rank() != wanted.rank()) ||
          (tensor && contradicts(tensor.type(), wanted)))
        return failAt(name.location, quote(name.text) + " is " + (tensor ? tensor.type() : stated).str() +
                                         ", so it cannot be " + wanted.str());
      requests[*value] = wanted;
      if (!(*value)->isInput())
        continue;
      for (auto [old, size] : llvm::zip(stated.shape(), wanted.shape()))
        if (auto [entry, isNew] = implied.try_emplace(old.name(), size); !provablyEqual(entry->second, size))
          entry->second = {};
    }
    for (const auto &entry : implied)
      if (!meansAnyLength(entry.first()) && entry.second.isConstant())
        sized.try_emplace(entry.first(), entry.second);
    return requests;
  }

  /// Returns whether a dim that had a size got another, which makes every stated size doubtful.
  bool fixInputs(Rewriter &rewriter, const ShapeRequests &requests, const DimBindings &bindings,
                 DimBindings &sized) const {
    bool resized = false;
    for (Value *input : rewriter.model().graph().inputs()) {
      const Type stated = input->statedType();
      Type type = requests.contains(input) ? requests.lookup(input) : bindDims(bindDims(stated, bindings), sized);
      if (const std::optional<int64_t> size = *fallback;
          size && !requests.contains(input) && !input->isInitializer())
        type = mapDims(type, [&](const Dim &dim) {
          if (!meansAnyLength(dim.name()))
            sized.try_emplace(dim.name(), *size);
          return dim.isConstant() ? dim : Dim(*size);
        });
      for (auto [old, now] : llvm::zip(stated.shape(), type.shape()))
        resized |= old.isConstant() && !provablyEqual(old, now);
      rewriter.stateType(*input, type);
    }
    return resized;
  }

  Outcome restate(Rewriter &rewriter, const ShapeRequests &requests, const DimBindings &bindings,
                  DimBindings sized) const {
    const bool resized = fixInputs(rewriter, requests, bindings, sized);
    // An inner dim may only share its name with an input's. It gets a size that way only where none can be
    // inferred.
    forEachInnerValue(rewriter.model().graph(), [&](Value &value) {
      if (value.producer() && !ops::rowOf(*value.producer()) && value.statedType().isKnown())
        rewriter.stateType(value, bindDims(value.statedType(), sized));
    });
    restateInner(rewriter, [&](const Type &type) {
      return resized ? mapDims(type, [](const Dim &) { return Dim(); }) : bindDims(type, bindings);
    });
    return rewriter.done();
  }

  static Error stateInner(Value &value, const Type &wanted, PassContext &context) {
    const Type inferred = context.shapes().typeOf(&value);
    const Type type = isComplete(inferred) ? wanted.withElementType(inferred.elementType()) : wanted;
    if (!isComplete(type))
      return fail("the element type of " + quote(value.name()) + " is not known");
    if (contradicts(inferred, type))
      return fail(value.producer()->describe() + " yields " + inferred.str() + ", so " + quote(value.name()) +
                  " cannot be " + type.str());
    context.rewrite(info.name, nullptr, [&](Rewriter &rewriter) {
      rewriter.stateType(value, type, true);
      return rewriter.done();
    });
    return Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    if (Error error = checkDimNames(model.graph()))
      return error;
    DimBindings bindings;
    for (const auto &[name, size] : *dims)
      bindings[name.text] = size;
    DimBindings sized;
    auto requests = readShapes(model, bindings, sized);
    if (!requests)
      return requests.takeError();
    if (Error error = *repair ? repairFrozenAxes(*requests, {*follow, *keep}, context) : Error::success())
      return error;
    // A repair may have replaced an inner value.
    const ValueFinder finder(model);
    requests->remove_if([](const auto &request) { return !request.first->isInput(); });
    for (const auto &[name, shape] : *shapes) {
      auto value = finder.find(name);
      if (!value)
        return value.takeError();
      requests->insert({*value, bindDims((*value)->statedType().withShape(shape), bindings)});
    }
    context.rewrite(info.name, nullptr,
                    [&](Rewriter &rewriter) { return restate(rewriter, *requests, bindings, sized); });
    for (auto &[value, type] : *requests)
      if (Error error = value->producer() ? stateInner(*value, type, context) : Error::success())
        return error;
    if (auto contradiction = context.shapes().contradiction())
      return fail(explain(*contradiction, context.shapes()));
    context.rewrite(info.name, nullptr, [&](Rewriter &rewriter) {
      model.graph().walk([&](Graph &graph) { annotate(graph, rewriter, {}); });
      return rewriter.done();
    });
    return Error::success();
  }
};

} // namespace

void registerFixDims(Registry &registry) { registry.addPass<FixDims>(); }

} // namespace onnxopt
