#include "Analysis/ShapeAnalysis.h"

#include "Analysis/Rules.h"
#include "IR/Bookkeeping.h"
#include "Ops/Schema.h"
#include "Support/Interruption.h"
#include "onnxopt/Analysis/Cost.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

bool canBeContents(ElementType type) {
  using enum ElementType;
  return type == Int64 || type == Int32 || type == Bool;
}

bool canHaveContents(const Type &type) {
  return canBeContents(type.elementType()) && type.staticShape() &&
         type.numElements().upperBound() <= Shapes::maxContents;
}

bool hasImpossibleShape(const Facts &facts) {
  return llvm::any_of(facts.type.shape(), [](const Dim &dim) { return dim.upperBound() < 0; });
}

bool hasImpossibleContents(const Facts &facts) {
  auto overflows = [&](const Dim &dim) {
    return facts.type.elementType() == ElementType::Int32 &&
           (dim.lowerBound() > INT32_MAX || dim.upperBound() < INT32_MIN);
  };
  return facts.contents &&
         (!canHaveContents(facts.type) || !facts.type.numElements().is(std::ssize(*facts.contents)) ||
          llvm::any_of(*facts.contents, overflows));
}

Facts withoutTheImpossible(Facts facts) {
  if (hasImpossibleShape(facts))
    facts.type = facts.type.withoutShape();
  if (hasImpossibleContents(facts))
    facts.contents = nullptr;
  return facts;
}

bool isTrusted(const Value *value) { return value && hasTrustedType(*value); }

/// A dim that stands for nothing but itself.
bool isOpaque(const Dim &dim) {
  const detail::Atom *atom = detail::soleAtom(dim);
  return !dim.isKnown() || (atom && atom->kind == detail::Atom::Symbol && atom->name.empty());
}

Dim moreSpecific(const Dim &a, const Dim &b) {
  if (a.isConstant() || b.isConstant())
    return a.isConstant() ? a : b;
  const bool isSecondBetter = !a.isKnown() || (isOpaque(a) && !isOpaque(b));
  return isSecondBetter ? b : a;
}

/// Combines two types of one value, keeping the more specific of each dim. `type` wins ties.
Type merged(const Type &type, const Type &more) {
  if (!type.isKnown() || !type.isTensor() || !more.isTensor())
    return type.isKnown() ? type : more;
  const ElementType element = type.elementType() != ElementType::Unknown ? type.elementType() : more.elementType();
  if (type.rank() != more.rank() || !type.hasRank())
    return (type.hasRank() ? type : more).withElementType(element);
  Shape shape;
  for (auto [a, b] : llvm::zip(type.shape(), more.shape()))
    shape.push_back(moreSpecific(a, b));
  return Type::tensor(element, shape);
}

Facts merged(const Facts &facts, const Facts &more) {
  Facts result{merged(facts.type, more.type), facts.contents ? facts.contents : more.contents};
  if (facts.contents && more.contents && facts.contents->size() == more.contents->size()) {
    auto contents = std::make_shared<Shape>();
    for (auto [a, b] : llvm::zip(*facts.contents, *more.contents))
      contents->push_back(moreSpecific(a, b));
    result.contents = contents;
  }
  return result;
}

bool saySame(const Facts &a, const Facts &b) {
  auto asType = [](const Facts &facts) { return facts.contents ? Type().withShape(*facts.contents) : Type(); };
  return a.type.saysSameAs(b.type) && (a.contents == b.contents || asType(a).saysSameAs(asType(b)));
}

} // namespace

class ShapeAnalysis::NodeInference final : public Inference {
public:
  NodeInference(ShapeAnalysis &analysis, const Node &node, bool mayLearn)
      : results(node.results().size()), analysis(analysis), subject(node), mayLearn(mayLearn) {}

  const Node &node() const override { return subject; }
  const Type &type(size_t operand) const override { return analysis.typeOf(subject.operand(operand)); }
  const Shape *contents(size_t operand) const override { return analysis.contentsOf(subject.operand(operand)); }

  void setType(size_t result, const Type &type) override {
    if (result < results.size())
      results[result].type = type;
  }

  void setContents(size_t result, ArrayRef<Dim> elements) override {
    if (result < results.size() && elements.size() <= maxContents)
      results[result].contents = std::make_shared<Shape>(elements);
  }

  Dim requireEqual(const Dim &a, const Dim &b) override {
    if (provablyEqual(a, b))
      return a;
    const bool isImpossible = provablyDifferent(a, b);
    if (isImpossible)
      contradict("the lengths " + a.str() + " and " + b.str() + " must be equal");
    require({Requirement::Equal, a, b}, isImpossible);
    return moreSpecific(a, b);
  }

  void requireAtLeast(const Dim &dim, int64_t least) override {
    const bool isImpossible = dim.upperBound() < least;
    if (isImpossible)
      contradict("a length would be " + dim.str());
    if (isImpossible || !dim.isConstant())
      require({Requirement::AtLeast, dim, least}, isImpossible);
  }

  void contradict(const Twine &why) override {
    if (reason.empty())
      reason = why.str();
    // The main graph is taken to run, so a contradiction there more likely means that a stated shape is wrong.
    if (subject.isUsed() && subject.graph().parentNode() && !subject.graph().function() && fitsSchema(subject))
      analysis.failing.insert(&subject.graph());
  }

  bool requireRank(size_t operand, int64_t rank) override {
    if (!type(operand).hasRank() || type(operand).rank() == rank)
      return true;
    contradict(type(operand).str() + " is not of rank " + Twine(rank));
    if (subject.isUsed())
      analysis.failing.insert(&subject.graph());
    return false;
  }

  /// Takes only element types and ranks. The lengths that libonnx infers are often not those that runtimes give.
  void askLibonnx() {
    constexpr int64_t maxElementsShown = 1024;
    SmallVector<Type> types;
    SmallVector<Tensor> data;
    for (Value *operand : subject.operands()) {
      const Type &type = types.emplace_back(analysis.typeOf(operand));
      Tensor &tensor =
          data.emplace_back(type.numElements().upperBound() <= maxElementsShown ? constantOf(operand) : Tensor());
      const Shape *elements = analysis.contentsOf(operand);
      if (auto numbers = elements && !tensor ? constants(*elements) : std::nullopt)
        tensor = Tensor::ofIntegers(type.elementType(), type.staticShape().value_or(Integers()), *numbers);
    }
    auto inferred = inferWithLibonnx(subject, types, data);
    if (!inferred) {
      libonnxComplaint = llvm::toString(inferred.takeError());
      return;
    }
    for (auto [facts, type] : llvm::zip(results, *inferred))
      if (type.isKnown())
        facts.type = merged(facts.type, type.hasRank() ? type.withShape(Shape(type.rank())) : type.withoutShape());
  }

  SmallVector<Facts, 1> results;
  SmallVector<Requirement, 0> required;
  std::string reason;
  /// libonnx also complains of some nodes that runtimes accept, so this proves no failure.
  std::string libonnxComplaint;

private:
  void require(const Requirement &requirement, bool isImpossible) {
    required.push_back(requirement);
    if (!mayLearn || !analysis.isSureToRun(subject))
      return;
    if (!isImpossible)
      analysis.learn(requirement);
    else if (analysis.requirements)
      analysis.requirements->push_back(requirement);
  }

  ShapeAnalysis &analysis;
  const Node &subject;
  bool mayLearn;
};

ShapeAnalysis::ShapeAnalysis(const Model &model, Assumption assumed, std::vector<Requirement> *requirements)
    : model(model), table(std::make_shared<FactTable>()), assumed(std::move(assumed)), requirements(requirements) {
  believesNames = requirements != nullptr;
  start();
  started = true;
}

ShapeAnalysis::ShapeAnalysis(const Model &model, std::shared_ptr<FactTable> table, Assumption assumed,
                             bool believesNames)
    : model(model), table(std::move(table)), assumed(std::move(assumed)), requirements(nullptr) {
  this->believesNames = believesNames;
  start();
  started = true;
}

void ShapeAnalysis::start() {
  for (const Value *input : model.graph().inputs())
    for (const Type stated = input->statedType(); const Dim &dim : stated.shape())
      if (const auto [first, isNew] = firstWithName.try_emplace(dim.name(), input); !isNew) {
        sharedNames.insert(dim.name());
        // A name that repeats within one input likely means "any length".
        if (llvm::count_if(stated.shape(), [&](const Dim &each) { return each.name() == dim.name(); }) > 1)
          first->second = nullptr;
      }

  // What a later node requires simplifies the facts about earlier ones, so go over the graph until it is all
  // applied.
  constexpr int maxSweeps = 4;
  constexpr int64_t maxCalledNodes = 1 << 20;
  for (int sweep = 1;; ++sweep) {
    const unsigned version = constraints.version();
    entries.clear();
    failing.clear();
    firstContradiction.reset();
    callBudget = maxCalledNodes;
    for (Node &node : model.graph().nodes()) {
      allowInterruption();
      infer(node, sweep < maxSweeps);
    }
    if (constraints.version() == version)
      return;
  }
}

bool ShapeAnalysis::isSureToRun(const Node &node) {
  auto hasNeededResult = [&](const Node &each) {
    return llvm::any_of(each.results(), [&](Value *v) { return v && (v->isOutput() || needed[v->id()]); });
  };
  if (needed.empty()) {
    needed.resize(model.numValueIds());
    for (const Node *each = model.graph().lastNode(); each; each = each->previous())
      if (hasNeededResult(*each))
        each->forEachRead([&](Value &read) { needed[read.id()] = true; });
  }
  return hasNeededResult(node);
}

ShapeAnalysis::Entry &ShapeAnalysis::entry(const Value &value) {
  if (value.id() >= entries.size())
    entries.resize(model.numValueIds());
  ONNXOPT_ASSERT(value.id() < entries.size());
  return entries[value.id()];
}

/// Exporters give unrelated axes one name. So each input has lengths of its own, until a node requires them to be
/// equal.
Type ShapeAnalysis::believed(const Value &value) const {
  const Type stated = value.statedType();
  if (!stated.hasRank())
    return stated.isTensor() ? stated : stated.withoutShape();
  return stated.withShape(llvm::map_to_vector(stated.shape(), [&](const Dim &dim) -> Dim {
    if (dim.isConstant())
      return dim;
    const auto first = firstWithName.find(dim.name());
    if (meansAnyLength(dim.name()) || (first != firstWithName.end() && !first->second))
      return {};
    if (believesNames || !sharedNames.contains(dim.name()) || first->second == &value)
      return Dim::named(dim.name());
    return detail::dimOf(detail::Atom{.name = dim.name().str(), .id = value.id() + 1U, .left = {}, .right = {}});
  }));
}

const Facts &ShapeAnalysis::factsOfSource(const Value &value) {
  // What a function states of its inputs may hold for only one of its calls.
  if (value.isInput() && value.graph().function() && !value.graph().parentNode())
    return *table->intern({});
  if (value.isInput())
    return *table->intern({value.graph().isMain() ? believed(value) : value.statedType().withoutShape(), nullptr});
  Tensor scratch;
  const Tensor &constant = borrowConstant(&value, scratch);
  const Tensor &tensor = value.producer() ? constant : value.initializer();
  if (!tensor)
    return *table->intern({});
  const bool hasContents = constant && canBeContents(tensor.elementType()) && tensor.numElements() <= maxContents;
  return *table->factsOf(tensor, hasContents);
}

const Facts &ShapeAnalysis::simplified(const Value &value, const Facts &given) {
  if (const Simplified known = simplifications.lookup(&given);
      known.facts && known.version == constraints.version())
    return *known.facts;
  Shape shape;
  for (const Dim &dim : given.type.shape()) {
    constexpr unsigned bitsForAxis = 24;
    const uint64_t id = uint64_t(value.id() + 1) << bitsForAxis | shape.size();
    shape.push_back(dim.isConstant() ? dim : constraints.simplify(dim.isKnown() ? dim : detail::namelessDim(id)));
  }
  const Facts *result = &given;
  if (!llvm::equal(shape, given.type.shape(), detail::areIndistinguishable))
    result = table->intern(withoutTheImpossible({given.type.withShape(shape), given.contents}));
  else if (hasImpossibleShape(given) || hasImpossibleContents(given))
    result = table->intern(withoutTheImpossible(given));
  // An unknown dim has become a symbol that belongs to this value.
  if (llvm::all_of(given.type.shape(), std::mem_fn(&Dim::isKnown)))
    simplifications[&given] = {result, constraints.version()};
  return *result;
}

void ShapeAnalysis::store(const Value &value, const Facts &given) {
  const Facts *facts = &simplified(value, given);
  Entry &stored = entry(value);
  stored.checked = ++clock;
  if (stored.facts && stored.facts != facts) {
    // What a body's values were known to be depends on what was assumed of its inputs.
    if (!value.graph().parentNode())
      facts = table->intern(merged(*stored.facts, *facts));
    if (!saySame(*stored.facts, *facts))
      stored.improved = clock;
  }
  stored.facts = facts;
}

void ShapeAnalysis::learn(const Requirement &requirement) {
  const auto &[kind, left, right] = requirement;
  if (requirements && (kind == Requirement::Equal || left.lowerBound() < right.lowerBound()))
    requirements->push_back(requirement);
  if (kind == Requirement::Equal)
    constraints.learnEqual(left, right);
  else
    constraints.learnAtLeast(left, right.lowerBound());
}

/// False if the node's rule may look at more than these.
bool ShapeAnalysis::gatherPremises(const Node &node, FactTable::Premises &premises) {
  constexpr size_t maxWidth = 64;
  const Definition *definition = standardDefinitionOf(node);
  if (!definition || node.operands().size() + node.results().size() > maxWidth || readsConstants(node))
    return false;
  auto add = [&](const void *address) { premises.push_back(reinterpret_cast<uintptr_t>(address)); };
  add(definition);
  premises.append({static_cast<uint64_t>(node.graph().opset()), node.operands().size(), node.results().size()});
  for (const Value *operand : node.operands()) {
    const Facts *facts = operand ? &factsOf(*operand) : nullptr;
    // A list that is too long to be contents is read from its constant.
    if (facts && !facts->contents && isSignedInteger(facts->type.elementType()) && constantOf(operand))
      return false;
    add(facts);
  }
  for (const Attribute &attribute : node.attributes())
    add(&attribute.data());
  return llvm::all_of(node.results(), [](const Value *result) { return result && !isTrusted(result); });
}

void ShapeAnalysis::infer(Node &node, bool mayLearn) {
  if (Tensor scratch; node.operands().empty() && borrowConstant(node.result(), scratch))
    return store(*node.result(), factsOfSource(*node.result()));
  FactTable::Premises premises;
  const bool hasPremises = gatherPremises(node, premises);
  if (const Conclusion *known = hasPremises ? table->recall(premises) : nullptr) {
    if (mayLearn && !known->requirements.empty() && isSureToRun(node))
      for (const Requirement &requirement : known->requirements)
        learn(requirement);
    for (auto [result, facts] : llvm::zip(node.results(), known->results))
      store(*result, *facts);
  } else if (auto conclusion = inferAfresh(node, mayLearn); conclusion && hasPremises) {
    table->remember(premises, node, std::move(*conclusion));
  }
}

std::optional<Conclusion> ShapeAnalysis::inferAfresh(Node &node, bool mayLearn) {
  NodeInference inference(*this, node, mayLearn);
  const bool isNested = !node.bodies().empty() || node.callee();
  if (isNested) {
    inference.results.assign(inferNested(node));
    inference.results.resize(node.results().size());
  } else {
    applyRule(inference);
  }
  auto lacksElementType = [&](size_t index) {
    const Type &type = inference.results[index].type;
    return node.result(index) &&
           (!type.isKnown() || (type.isTensor() && type.elementType() == ElementType::Unknown));
  };
  const bool isIncomplete = llvm::any_of(llvm::seq(node.results().size()), lacksElementType);
  if (isIncomplete && fitsSchema(node) && node.bodies().empty() && inference.reason.empty())
    inference.askLibonnx();

  const std::string &reason = inference.reason.empty() ? inference.libonnxComplaint : inference.reason;
  if (!reason.empty() && node.graph().isMain() && !firstContradiction && !started)
    firstContradiction = {&node, reason};

  const bool isCustom = !fitsSchema(node) && !node.callee() && !node.graph().function();
  Conclusion conclusion{{}, std::move(inference.required)};
  bool isByRuleAlone = !isNested && !isIncomplete && reason.empty();
  for (auto [result, facts] : llvm::zip(node.results(), inference.results)) {
    if (!result)
      continue;
    if (!inference.reason.empty())
      facts = {facts.type.withoutShape(), nullptr};
    isByRuleAlone &= facts.type.elementType() != ElementType::Unknown;
    if (isCustom || isTrusted(result))
      facts.type = merged(facts.type, believed(*result));
    else if (facts.type.elementType() == ElementType::Unknown && !node.graph().function())
      facts.type = merged(facts.type, result->statedType().withoutShape());
    store(*result, *conclusion.results.emplace_back(table->intern(facts)));
  }
  return isByRuleAlone ? std::optional(std::move(conclusion)) : std::nullopt;
}

const Facts &ShapeAnalysis::factsOf(const Value &value) {
  if (!entry(value).facts)
    inferWhatLeadsTo(value);
  return *entry(value).facts;
}

void ShapeAnalysis::inferWhatLeadsTo(const Value &wanted) {
  // Depth first over what is missing, with a stack of our own: a graph may be a million nodes deep.
  for (SmallVector<const Value *> pending = {&wanted}; !pending.empty();) {
    const Value &value = *pending.back();
    const size_t depth = pending.size();
    if (!entry(value).facts && value.producer())
      value.producer()->forEachRead([&](Value &read) {
        if (!entry(read).facts)
          pending.push_back(&read);
      });
    if (pending.size() != depth)
      continue;
    pending.pop_back();
    if (!entry(value).facts && value.producer() && !value.producer()->isErased())
      infer(*value.producer());
    if (!entry(value).facts)
      store(value, factsOfSource(value));
  }
}

const Type &ShapeAnalysis::typeOf(const Value *value) {
  static const Type unknown;
  return value ? factsOf(*value).type : unknown;
}

const Shape *ShapeAnalysis::contentsOf(const Value *value) {
  return value ? factsOf(*value).contents.get() : nullptr;
}

Dim ShapeAnalysis::bytesOf(const Value &value) {
  const auto [known, isNew] = byteSizes.try_emplace(&factsOf(value));
  if (isNew)
    known->second = byteSizeOf(known->first->type);
  return known->second;
}

bool ShapeAnalysis::refresh(Node &node) {
  const auto *first = llvm::find_if(node.results(), [](Value *result) { return result; });
  if (first == node.results().end())
    return false;
  const uint32_t before = clock, checked = entry(**first).checked;
  bool stale = checked == 0;
  node.forEachRead([&](Value &read) {
    factsOf(read);
    stale |= entry(read).improved > checked;
  });
  if (!stale)
    return false;
  infer(node);
  return llvm::any_of(node.results(), [&](Value *result) { return result && entry(*result).improved > before; });
}

void ShapeAnalysis::invalidate(Node &root) {
  for (SmallVector<Node *> pending = {&root}; !pending.empty();) {
    for (Value *result : pending.pop_back_val()->results()) {
      if (!result || !entry(*result).facts)
        continue;
      entry(*result) = {};
      for (const Use &use : result->uses())
        for (Node *node = use.user() ? use.user() : use.graph().parentNode(); node;
             node = node->graph().parentNode())
          pending.push_back(node);
    }
  }
}

void ShapeAnalysis::update(const Edits &edits) {
  for (Node *node : edits.altered)
    invalidate(*node);
  bool retyped = false;
  for (auto [from, to] : edits.replaced) {
    if (!entry(*from).facts || (to->producer() && to->producer()->isErased()) || to->isErased())
      continue;
    const Facts &old = factsOf(*from), &now = factsOf(*to);
    retyped |= old.type.elementType() != now.type.elementType() && old.type.elementType() != ElementType::Unknown &&
               now.type.elementType() != ElementType::Unknown;
    // Readers were inferred from the old facts, so keep to those. What held in a body need not hold outside it.
    if (!retyped && &from->graph() == &to->graph() && to->producer() && to->id() > from->id() && &old != &now)
      entry(*to).facts = table->intern(merged(old, now));
  }
  for (Node *node : edits.rewired) {
    if (retyped)
      invalidate(*node);
    for (Value *result : node->results())
      if (result)
        entry(*result).checked = 0;
  }
}

Dim Shapes::bytesOf(const Value &value) { return byteSizeOf(typeOf(&value)); }

std::optional<SmallVector<SliceRange, 4>> Shapes::rangesOf(const Node &slice) {
  return sliceRanges(slice, typeOf(slice.operand(0)),
                     [&](size_t index) { return contentsOf(slice.operand(index)); });
}

} // namespace onnxopt
