// Puts steps behind an output, in this order: the last position, pooling, normalization, softmax or sigmoid, top-k.
// Or it decodes a detector's boxes.
#include "Processing/Detection.h"
#include "onnxopt/Plugin.h"

#include <cmath>

namespace onnxopt {
namespace {

using namespace builders;

constexpr int64_t opsetOfSteps = 11, oldestOpset = 7;
/// As in PyTorch's normalize.
constexpr double leastNorm = 1e-12;

/// Slice(f(x)) -> f(Slice(x)) for a Slice of the last position.
Outcome hoistLastPosition(const Node &slice, Rewriter &rewriter) {
  auto take = [](const Term &x, int64_t axis) { return x.slice(axis, -1); };
  const Picked last = somePositionsOf({rewriter, slice.operand(0)}, {.axis = 1, .take = take, .isOfOneEnd = true});
  return last.narrowed.empty() ? rewriter.noMatch() : rewriter.replaceWith(last.term.value());
}

struct Postprocess : ModelPass {
  static constexpr PassInfo info{"postprocess",
                                 "Put pooling, softmax, top-k or the decoding of boxes behind an output",
                                 Numerics::Rounding, true};
  Option<std::optional<Name>> output{*this, "output", {}, "The output to work on. By default the first"};
  Option<bool> lastPosition{*this, "last-position", false,
                            "Keep, and compute, only the last position of [batch, positions, ...]"};
  Choice pool{*this,
              "pool",
              {"none", "mean", "first", "last", "max"},
              "Make one vector of the positions of [batch, positions, features]"};
  Option<std::optional<Name>> mask{
      *this,
      "mask",
      {},
      "The input that is 0 at positions to leave out. By default attention_mask or input_mask; none for no mask"};
  Option<bool> normalize{*this, "normalize", false, "Scale each vector along the last axis to length 1"};
  Option<bool> softmax{*this, "softmax", false, "Turn the last axis into probabilities"};
  Option<bool> sigmoid{*this, "sigmoid", false, "Turn each number into a probability of its own"};
  Option<std::optional<int64_t>> topK{
      *this, "top-k", {}, "Give so many of the largest along the last axis, as scores and indices"};
  Choice head{*this,
              "boxes",
              {"none", "yolov8", "yolov5", "yolox"},
              "Decode the head of that detector into boxes, scores, classes and batch_indices"};
  Option<std::optional<int64_t>> numClasses{
      *this,
      "classes",
      {},
      "How many classes the head has, if other numbers follow them and the metadata does not say"};
  Option<double> minScore{*this, "min-score", 0.25, "Boxes that score no more are dropped"};
  Option<double> maxOverlap{*this, "max-iou", 0.45,
                            "A box that overlaps a better one of its class by more is dropped"};
  Option<int64_t> maxBoxes{*this, "max-boxes", 300, "How many boxes an image may have"};
  Option<std::vector<Name>> names{*this, "names", {}, "Other names for the new outputs"};

  bool pools() const { return *pool != "none"; }
  bool detects() const { return *head != "none"; }
  bool computes() const { return pools() || *normalize || *softmax || *sigmoid || *topK; }

  /// An empty one stands for the name of the old output.
  std::vector<std::string> defaultNames() const {
    if (detects())
      return {"boxes", "scores", "classes", "batch_indices"};
    return *topK ? std::vector<std::string>{"scores", "indices"} : std::vector<std::string>{""};
  }

  Error validate(const Registry &) override {
    if (!*lastPosition && !computes() && !detects())
      return fail("say what to add, such as softmax: true");
    if (detects() && (*lastPosition || computes()))
      return failAt(head.location(), "boxes go with no other step");
    if ((*softmax && *sigmoid) || (*lastPosition && pools()))
      return fail(*softmax && *sigmoid ? "choose softmax or sigmoid" : "choose last-position or pool");
    if (*mask && !pools())
      return failAt(mask.location(), "a mask serves only pool");
    for (const OptionBase *option :
         std::array<const OptionBase *, 4>{&numClasses, &minScore, &maxOverlap, &maxBoxes})
      if (!detects() && !option->location().empty())
        return failAt(option->location(), option->name() + " serves only boxes");
    auto isCount = [](int64_t count) { return count >= 1 && count <= INT32_MAX; };
    if (!isCount(topK->value_or(1)) || !isCount(numClasses->value_or(1)) || !isCount(*maxBoxes))
      return fail("top-k, classes and max-boxes must be from 1 to " + Twine(INT32_MAX));
    if (!(*minScore >= 0 && *minScore <= 1 && *maxOverlap >= 0 && *maxOverlap <= 1))
      return fail("min-score and max-iou must be from 0 to 1");
    if (!names->empty() && names->size() != defaultNames().size())
      return failAt(names.location(),
                    "expected " + Twine(defaultNames().size()) + " names, one for each new output");
    return Error::success();
  }

  /// Null if all positions count.
  Expected<Value *> findMask(const Model &model) const {
    if (const std::optional<Name> &name = *mask)
      return name->text == "none" ? nullptr : findInput(model, *name);
    if (!pools() || *pool == "first")
      return nullptr;
    const auto masks = filterToVector(
        model.graph().inputs(), [](const Value *input) { return input->name().contains_insensitive("mask"); });
    for (const StringRef usual : {"attention_mask", "input_mask"})
      for (Value *input : masks)
        if (input->name() == usual)
          return input;
    if (masks.empty())
      return nullptr;
    return fail("the input " + quote(masks[0]->name()) + " may mark the positions to leave out",
                "if it is 0 at those, name it in the option mask; if all positions count, set that to none");
  }

  /// A classifier that ends in a pool gives [batch, classes, 1, 1].
  static Term withClassesLast(const Term &x) {
    const bool isPooled = x.rank() == 4 && x.type().dim(2).is(1) && x.type().dim(3).is(1);
    const Term rows = isPooled ? x.squeeze({2, 3}) : x;
    const Node *source = x.value()->producer();
    while (source && (ops::is(*source, ops::Kind::Unary) || isOp(*source, "Resize")))
      source = source->operand(0)->producer();
    require(isPooled || !source || !source->opType().starts_with("Conv"),
            "it comes from a convolution, so its channels are not last; move them there with transpose-io");
    require(!rows.type().dim(-1).is(1), "its last axis holds a single number; for one logit, use sigmoid");
    return rows;
  }

  Term pooled(const Term &x, const Term &marks) const {
    require(x.rank() == 3, "pool needs [batch, positions, features]");
    if (*pool == "first" || (*pool == "last" && !marks))
      return x.pick(1, *pool == "first" ? 0 : -1);
    if (!marks)
      return x.reduce(*pool == "mean" ? "ReduceMean" : "ReduceMax", 1, false);
    const Type type = marks.type();
    require(type.rank() == 2 && !provablyDifferent(type.dim(0), x.type().dim(0)) &&
                !provablyDifferent(type.dim(1), x.type().dim(1)),
            "its mask " + quote(marks.value()->name()) + " is " + type.str() + ", not [batch, positions]");
    Term counts = marks.cast(ElementType::Bool).unsqueeze(2);
    const Term ones = counts.cast(x.element());
    const Term total = ones.reduce("ReduceSum", 1);
    if (*pool == "last")
      counts = counts & op("Equal", {op("CumSum", {ones, Length(1).asScalar(x.rewriter())}), total});
    // A model may give NaN at a masked position, so it is replaced rather than multiplied by 0.
    if (*pool == "max")
      return where(counts, x, x.number(-INFINITY)).reduce("ReduceMax", 1, false);
    const Term sum = where(counts, x, x.number(0)).reduce("ReduceSum", 1, false);
    return *pool == "last" ? sum : sum / total.squeeze(1).clip(1, std::nullopt);
  }

  Terms buildSteps(Term x, const Term &marks, Node *&slice) const {
    const ElementType element = x.element();
    require(isReal(element) || !computes(), "it holds no floats");
    const bool isProbability = producerOf(x.value(), "Softmax") || producerOf(x.value(), "Sigmoid");
    require(!isProbability || pools() || !(*softmax || *sigmoid), "it holds probabilities already");
    require(x.rank() >= 1, "it has no axis");
    if (*lastPosition) {
      require(x.rank() >= 3, "last-position needs [batch, positions, ...]");
      x = x.slice(1, -1);
      slice = x.value()->producer();
    }
    if (!computes())
      return {x};
    x = x.widened();
    if (pools())
      x = pooled(x, marks);
    if (*normalize || *softmax || *topK)
      x = withClassesLast(x);
    if (*normalize)
      x = x / x.reduce("ReduceL2", -1).clip(leastNorm, std::nullopt);
    if (*softmax)
      x = {x.rewriter(), ops::Softmax::build(x.rewriter(), "Softmax", x.value(), x.rank() - 1, x.rank())};
    if (*sigmoid)
      x = op("Sigmoid", x);
    const int64_t count = topK->value_or(0);
    if (count == 0)
      return {x.cast(element)};
    require(x.type().dim(-1).upperBound() >= count,
            "it has fewer than " + Twine(count) + " numbers along its last axis");
    const Node &best = x.rewriter().createNode("", "TopK", {x.value(), x.rewriter().int64s(count)}, {}, 2);
    return {Term(x.rewriter(), best.result(0)).cast(element), {x.rewriter(), best.result(1)}};
  }

  void addDetections(size_t index, const Term &x) const {
    require(isReal(x.element()), "it holds no floats");
    const processing::Detections found =
        processing::detect({*head, *numClasses, *minScore, *maxOverlap, *maxBoxes}, x);
    std::vector<std::string> usualNames = defaultNames();
    if (!found.nameOfRest.empty())
      usualNames.push_back(found.nameOfRest);
    replaceOutput(index, found.lists, usualNames, x.rewriter());
  }

  void replaceOutput(size_t index, const Terms &results, ArrayRef<std::string> usualNames,
                     Rewriter &rewriter) const {
    const Graph &graph = rewriter.model().graph();
    Ports outputs = portsOf(graph.outputs());
    const std::string oldName = outputs[index].name;
    outputs.erase(outputs.begin() + static_cast<int64_t>(index));
    for (auto [position, result, usual] : llvm::enumerate(results, usualNames)) {
      std::string name = usual.empty() ? oldName : usual;
      if (position < names->size())
        name = (*names)[position].text;
      const bool isTaken = llvm::is_contained(namesOf(graph.inputs()), name) ||
                           llvm::any_of(outputs, [&](const Editor::Port &port) { return port.name == name; });
      require(!isTaken && !name.empty(), "the name " + quote(name) + " is taken; choose others with names");
      Type type = bestType({}, result.type(), {});
      // The analysis cannot rule out an empty sequence.
      if (*lastPosition) {
        Shape shape(type.shape());
        shape[1] = 1;
        type = type.withShape(shape);
      }
      if (detects()) {
        Shape shape = position == 0 ? Shape{Dim(), 4} : Shape(type.shape());
        shape.resize(std::max<size_t>(shape.size(), 1));
        shape[0] = Dim::named("detections");
        type = type.withShape(shape);
      }
      outputs.insert(outputs.begin() + static_cast<int64_t>(index + position), {result.value(), name, type});
    }
    rewriter.setInterface(nullptr, &outputs);
  }

  Error run(Model &model, PassContext &context) override {
    if (Error error = requireKnownOpset(model))
      return error;
    const bool needsNewOperators = pools() || *topK || detects();
    if (Error error = requireOpset(context, needsNewOperators ? opsetOfSteps : oldestOpset, "this step"))
      return error;
    const Graph &graph = model.graph();
    if (graph.outputs().empty())
      return fail("the model has no output");
    auto index = findOutput(model, output->value_or(Name{graph.outputs()[0]->name().str(), ""}));
    if (!index)
      return index.takeError();
    auto marks = findMask(model);
    if (!marks)
      return marks.takeError();
    Value &old = *graph.outputs()[*index];
    const Type type = typeAsOutput(old, context.shapes());
    const std::string name = old.name().str();
    // The steps need the rank, which after a custom operator only the model states.
    if (!context.shapes().typeOf(&old).hasRank() && type.hasRank())
      if (Error error =
              buildOrFail(context, info.name, [&](Rewriter &rewriter) { rewriter.stateType(old, type, true); }))
        return error;
    Node *slice = nullptr;
    auto build = [&](Rewriter &rewriter) {
      if (detects())
        return addDetections(*index, {rewriter, &old});
      replaceOutput(*index, buildSteps({rewriter, &old}, {rewriter, *marks}, slice), defaultNames(), rewriter);
    };
    if (Error error = context.redefine([&]() -> Expected<passes::Parts> {
          if (Error failure = buildOrFail(context, info.name, build))
            return inContext(std::move(failure), "", quote(name) + " is " + type.str() + ": ");
          return passes::Parts{{.outputs = {{name, &old}}}};
        }))
      return error;
    if (slice)
      context.rewrite(info.name, slice, std::bind_front(hoistLastPosition, std::cref(*slice)));
    return Error::success();
  }
};

} // namespace

void registerPostprocess(Registry &registry) { registry.addPass<Postprocess>(); }

} // namespace onnxopt
