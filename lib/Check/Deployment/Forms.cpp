// A node that fails alone is varied, in one respect at a time: its type, an attribute, an operand, its dynamic
// shapes. What makes it work when changed belongs to the form. So does what sets it apart from the nodes of its
// operator that are seen to work.
#include "Check/Deployment/Forms.h"

#include "Check/Running/Scratch.h"
#include "onnxopt/Ops/Operators.h"

namespace onnxopt::deployment {
namespace {

/// Few runtimes fail on a rank up to this.
constexpr int64_t usualRank = 4;
constexpr size_t maxWitnessesTried = 3, maxOperandsVaried = 8;

Setting number(int64_t value) { return Setting::scalar(std::to_string(value)); }
Setting state(StringRef word) { return mapOf("is", Setting::scalar(word)); }
Setting onOperand(size_t index, Setting test) {
  return index == 0 ? std::move(test) : mapOf("operands", mapOf(std::to_string(index), std::move(test)));
}

/// Nothing for a tensor or a graph. A list is bounded from below, since larger strides or pads are no easier.
std::optional<Setting> onAttribute(const Node &node, const Attribute &attribute, bool isExact) {
  const ArrayRef<int64_t> ints = attribute.ints();
  Setting test;
  if (attribute.kind() == Attribute::Kind::String)
    test = literal(attribute.strings()[0]);
  else if (!isExact && defaultAttribute(node, attribute.name()))
    test = state("present");
  else if (attribute.kind() == Attribute::Kind::Int)
    test = number(ints[0]);
  else if (!ints.empty())
    test = mapOf("above", number(std::ranges::max(ints) - 1));
  else if (!attribute.floats().empty() || !attribute.strings().empty())
    test = state("present");
  else
    return std::nullopt;
  return mapOf("attributes", mapOf(attribute.name(), std::move(test)));
}

bool isDefault(const Node &node, const Attribute &attribute) {
  const std::optional<Attribute> usual = defaultAttribute(node, attribute.name());
  return usual && usual->equals(attribute);
}

bool hasForm(const Node &node, const Setting &form, Shapes &shapes) {
  return form.keys.empty() ||
         !llvm::cantFail(targets::Condition::parse(form)).match(node, node.graph().opset(), shapes).empty();
}

/// The first operand that is data.
size_t dataOf(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row ? row->operandWith(ops::Role::Data).value_or(0) : 0;
}

Tensor inFloats(const Tensor &tensor) { return Tensor::ofReals(ElementType::Float, tensor.dims(), tensor.reals()); }

class FormFinder {
public:
  FormFinder(const Node &node, const Culprit &culprit, Cutter &cutter, TargetRuntime &runtime)
      : node(node), data(dataOf(node)), culprit(culprit), cutter(cutter), shapes(cutter.shapes), runtime(runtime) {}

  Expected<Setting> formOfLoneNode(bool isProbed) {
    // Each variant might hang too.
    if (culprit.failure.refusal.cause != Refusal::Cause::Timeout && ops::rowOf(node) && node.bodies().empty())
      if (Error error = llvm::joinErrors(varyOperands(), varyAttributes()))
        return error;
    if (form.keys.empty() && (isProbed || shapes.rankOf(node.operand(data)) > usualRank))
      addOutline(isProbed);
    if (Error error = spareWitnesses())
      return error;
    return form;
  }

  /// By its neighbours in the piece.
  Setting formInPiece() {
    const Nodes &piece = culprit.piece.nodes;
    addOutline(/*withAttributes=*/true);
    for (auto [index, operand] : llvm::enumerate(node.operands())) {
      const Node *producer = operand ? operand->producer() : nullptr;
      if (llvm::is_contained(piece, producer))
        add(onOperand(index, mapOf("after", Setting::scalar(producer->qualifiedOpType()))));
    }
    for (const Node *other : piece)
      if (llvm::any_of(other->operands(),
                       [&](const Value *operand) { return operand && operand->producer() == &node; }))
        add(mapOf("before", Setting::scalar(other->qualifiedOpType())));
    return form;
  }

private:
  /// Only what the node has.
  void add(const std::optional<Setting> &test) {
    if (test && hasForm(node, *test, shapes))
      merge(form, *test);
  }

  std::optional<Setting> typeOfOperand(size_t index) const {
    const StringRef name = nameOf(shapes.elementTypeOf(node.operand(index)));
    return name.empty() ? std::nullopt : std::optional(onOperand(index, mapOf("type", Setting::scalar(name))));
  }
  Setting rankOfOperand(size_t index) const {
    return onOperand(index, mapOf("rank", number(shapes.rankOf(node.operand(index)))));
  }

  void addOutline(bool withAttributes) {
    add(rankOfOperand(data));
    if (shapes.elementTypeOf(node.operand(data)) != ElementType::Float)
      add(typeOfOperand(data));
    for (const Attribute &attribute : withAttributes ? node.attributes() : ArrayRef<Attribute>())
      if (attribute.floats().empty() && !isDefault(node, attribute))
        add(onAttribute(node, attribute, /*isExact=*/true));
    if (form.keys.empty())
      add(mapOf("results", number(std::ssize(node.results()))));
  }

  enum class Effect { Invalid, None, Cures };
  using Change = function_ref<void(Node &, Feed &, Rewriter &)>;

  Expected<Effect> effectOf(Change change) {
    const std::unique_ptr<Model> variant = culprit.piece.model->clone();
    Feed feed = culprit.piece.feed;
    auto restateOutputs = [](Rewriter &rewriter) {
      Graph &graph = rewriter.model().graph();
      const auto inputs = filterToVector(graph.inputs(), std::mem_fn(&Value::isUsed));
      const std::vector<Editor::Port> ports = portsOf(inputs);
      rewriter.setInterface(&ports, nullptr);
      for (auto [index, output] : llvm::enumerate(graph.outputs())) {
        const Type type = rewriter.typeOf(output);
        rewriter.stateOutputType(graph, index,
                                 type.staticShape() || !type.hasRank() ? type : type.withShape(Shape(type.rank())));
      }
      return rewriter.done();
    };
    const bool stands = editCopy(*variant, cutter.registry, [&](Rewriter &rewriter) {
      Node &copy = *rewriter.model().graph().lastNode();
      rewriter.waiveTarget();
      rewriter.insertBefore(copy);
      change(copy, feed, rewriter);
      return rewriter.done();
    });
    if (!stands)
      return Effect::Invalid;
    editCopy(*variant, cutter.registry, restateOutputs);
    std::erase_if(feed, [&](const auto &entry) {
      return llvm::none_of(variant->graph().inputs(),
                           [&](const Value *input) { return input->name() == entry.first; });
    });
    if (feed.empty() || runtime.runInReference(*variant, feed).refusal)
      return Effect::Invalid;
    auto failure = runtime.failureOf(*variant, feed, culprit.failure.isWrong);
    if (!failure)
      return failure.takeError();
    return *failure ? Effect::None : Effect::Cures;
  }

  Error addIfCuredBy(const std::optional<Setting> &test, Change change) {
    if (!test || !hasForm(node, *test, shapes))
      return Error::success();
    auto effect = effectOf(change);
    if (effect && *effect == Effect::Cures)
      add(test);
    return effect.takeError();
  }

  static void turnIntoFloats(ElementType type, Node &copy, Feed &feed, Rewriter &rewriter) {
    for (auto [index, operand] : llvm::enumerate(SmallVector<Value *>(copy.operands()))) {
      const bool isLikeData = operandConstraint(copy, index) == operandConstraint(copy, dataOf(copy));
      if (!operand || (!isLikeData && !isReal(type)))
        continue;
      const auto fed = feed.find(operand->name().str());
      if (const Tensor constant = constantOf(operand); constant && constant.elementType() == type) {
        rewriter.setOperand(copy, index, rewriter.constant(inFloats(constant)));
      } else if (fed != feed.end() && fed->second.elementType() == type) {
        fed->second = inFloats(fed->second);
        rewriter.stateType(*operand, operand->statedType().withElementType(ElementType::Float));
      }
    }
  }

  Error varyOperands() {
    const ElementType type = shapes.elementTypeOf(node.operand(data));
    if (type != ElementType::Float && (isReal(type) || isInteger(type)))
      if (Error error = addIfCuredBy(typeOfOperand(data), std::bind_front(turnIntoFloats, type)))
        return error;
    auto fixSizes = [](Node &, Feed &feed, Rewriter &rewriter) {
      for (Value *input : rewriter.model().graph().inputs())
        if (feed.contains(input->name().str()))
          rewriter.stateType(*input, feed.at(input->name().str()).type());
    };
    if (Error error = addIfCuredBy(onOperand(data, state("dynamic")), fixSizes))
      return error;
    for (size_t index = 0; index < std::min(node.operands().size(), maxOperandsVaried); ++index) {
      auto leaveOut = [&](Node &copy, Feed &, Rewriter &rewriter) { rewriter.setOperand(copy, index, nullptr); };
      auto makeConstant = [&](Node &copy, Feed &feed, Rewriter &rewriter) {
        if (const auto fed = feed.find(copy.operand(index)->name().str()); fed != feed.end())
          rewriter.setOperand(copy, index, rewriter.constant(fed->second));
      };
      if (index == data)
        continue;
      if (Error error = addIfCuredBy(onOperand(index, state("present")), leaveOut))
        return error;
      if (Error error = addIfCuredBy(onOperand(index, state("computed")), makeConstant))
        return error;
    }
    return Error::success();
  }

  Error varyAttributes() {
    for (const Attribute &attribute : node.attributes()) {
      if (isDefault(node, attribute))
        continue;
      auto effect = effectOf([&](Node &copy, Feed &, Rewriter &rewriter) {
        rewriter.replace(copy, rewriter.recreate(copy, copy.operands(), {}, attribute.name()).results());
      });
      if (!effect)
        return effect.takeError();
      // A Conv cannot do without its groups, nor a Cast without its type. Yet these are what runtimes fail on.
      const bool isSuspect = *effect == Effect::Invalid && llvm::is_contained({"group", "to"}, attribute.name());
      if (*effect == Effect::Cures || isSuspect)
        add(onAttribute(node, attribute, /*isExact=*/false));
    }
    return Error::success();
  }

  /// All that might set the node apart, the likeliest first.
  std::vector<Setting> traits() const {
    std::vector<std::optional<Setting>> all = {typeOfOperand(data)};
    for (const Attribute &attribute : node.attributes())
      all.push_back(onAttribute(node, attribute, /*isExact=*/true));
    for (size_t index = 0; index < std::min(node.operands().size(), maxOperandsVaried); ++index) {
      all.insert(all.end(), {typeOfOperand(index), rankOfOperand(index)});
      for (const StringRef word : {"computed", "constant", "dynamic"})
        all.emplace_back(onOperand(index, state(word)));
      if (ops::isElementwise(node))
        all.emplace_back(onOperand(index, state("broadcast")));
    }
    std::vector<Setting> held;
    for (const std::optional<Setting> &each : all)
      if (each && hasForm(node, *each, shapes))
        held.push_back(*each);
    return held;
  }

  Error spareWitnesses() {
    const std::vector<Setting> own = traits();
    const llvm::DenseSet<const Node *> proven(culprit.witnesses.begin(), culprit.witnesses.end());
    std::vector<const Setting *> tried;
    for (const Node &other : node.graph().nodes()) {
      if (other.qualifiedOpType() != node.qualifiedOpType() || !hasForm(other, form, shapes))
        continue;
      const auto lacked = llvm::find_if(own, [&](const Setting &trait) { return !hasForm(other, trait, shapes); });
      if (lacked == own.end())
        continue;
      if (!proven.contains(&other)) {
        if (tried.size() == maxWitnessesTried || llvm::is_contained(tried, &*lacked))
          continue;
        tried.push_back(&*lacked);
        cutter.record({&other});
        const std::optional<Piece> piece = cutter.cut({&other});
        auto failure = piece ? runtime.failureOf(*piece->model, piece->feed, /*comparesValues=*/true)
                             : std::optional(Failure());
        if (!failure)
          return failure.takeError();
        if (*failure)
          continue;
      }
      add(*lacked);
    }
    return Error::success();
  }

  const Node &node;
  const size_t data;
  const Culprit &culprit;
  Cutter &cutter;
  Shapes &shapes;
  TargetRuntime &runtime;
  Setting form = Setting::map();
};

Lesson lessonOf(const Node &node, const Setting &form, Shapes &shapes) {
  Lesson lesson = Lesson::ofForm(node.qualifiedOpType(), form);
  if (lesson.condition)
    lesson.text += " " + lesson.condition->match(node, node.graph().opset(), shapes);
  return lesson;
}

} // namespace

Expected<std::vector<Lesson>> lessonsFrom(const Culprit &culprit, bool isProbed, Cutter &cutter,
                                          TargetRuntime &runtime) {
  const Nodes &nodes = culprit.piece.nodes;
  std::vector<Lesson> lessons;
  if (nodes.size() == 1) {
    auto form = FormFinder(*nodes[0], culprit, cutter, runtime).formOfLoneNode(isProbed);
    if (!form)
      return form.takeError();
    lessons.push_back(lessonOf(*nodes[0], *form, cutter.shapes));
    return lessons;
  }
  for (const Node *node : llvm::reverse(ArrayRef(nodes).take_back(culprit.isIsolated ? nodes.size() : 1))) {
    lessons.push_back(lessonOf(*node, FormFinder(*node, culprit, cutter, runtime).formInPiece(), cutter.shapes));
    lessons.back().isCertain = false;
  }
  return lessons;
}

} // namespace onnxopt::deployment
