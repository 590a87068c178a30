#include "Processing/Detection.h"
#include <llvm/ADT/StringExtras.h>

namespace onnxopt::processing {
namespace {

using namespace builders;

constexpr int64_t numCoordinates = 4;

/// The static height and width of the model's one input of four axes.
std::pair<int64_t, int64_t> pictureSizeOf(const Graph &graph) {
  const auto pictures = filterToVector(graph.inputs(), [](const Value *input) {
    return !input->isInitializer() && input->statedType().rank() == 4;
  });
  const Type type = pictures.size() == 1 ? pictures[0]->statedType() : Type();
  const int64_t height = type.dim(3).is(3) ? 1 : 2;
  require(type.dim(height).isConstant() && type.dim(height + 1).isConstant(),
          "the grids of yolox need one input of a fixed height and width, so postprocess comes before preprocess");
  return {type.dim(height).lowerBound(), type.dim(height + 1).lowerBound()};
}

/// YOLOX gives a centre as an offset from its cell, and a size as a logarithm, both in units of the stride.
void decodeGrids(Term &centres, Term &sizes) {
  constexpr int64_t maxCells = 1 << 22;
  const auto [height, width] = pictureSizeOf(centres.rewriter().model().graph());
  require(height * width / 64 <= maxCells, "the input is too large for the grids of yolox");
  std::vector<double> cells, strides;
  for (const int64_t stride : {8, 16, 32})
    for (const int64_t row : llvm::seq(height / stride))
      for (const int64_t column : llvm::seq(width / stride)) {
        cells.insert(cells.end(), {static_cast<double>(column), static_cast<double>(row)});
        strides.push_back(static_cast<double>(stride));
      }
  const int64_t count = std::ssize(strides);
  require(!provablyDifferent(centres.type().dim(1), count),
          "it has " + centres.type().dim(1).str() + " candidates, but grids with strides of 8, 16 and 32 have " +
              Twine(count));
  const Term unit = centres.numbers({count, 1}, strides);
  centres = (centres + centres.numbers({count, 2}, cells)) * unit;
  sizes = op("Exp", sizes) * unit;
}

/// What Ultralytics states of a model.
struct Stated {
  explicit Stated(const Model &model) {
    const documentation::Notes notes = documentation::notesOf(&model);
    task = notes.lookUp("task");
    require(task != "classify" && task != "obb", "its metadata says that its task is " + quote(task));
    require(!notes.lookUp("end2end").equals_insensitive("true") && !notes.lookUp("args").contains("'nms': True"),
            "its metadata says that it gives detections already");
    // Such as {0: 'cat', 1: 'dog'}, and [17, 3].
    StringRef names = notes.lookUp("names");
    for (int64_t count = 0; names.contains(keyOf(count)); numClasses = ++count)
      names = names.split(keyOf(count)).second;
    llvm::to_integer(notes.lookUp("kpt_shape").split(',').second.trim(" ])"), numbersPerPoint);
  }

  static std::string keyOf(int64_t index) { return (index == 0 ? "{" : " ") + std::to_string(index) + ": "; }

  std::string task;
  std::optional<int64_t> numClasses;
  int64_t numbersPerPoint = 3;
};

/// The channels of the output from which masks are mixed, if there is one.
std::optional<int64_t> numPrototypesOf(Rewriter &rewriter) {
  for (const Value *output : rewriter.model().graph().outputs())
    if (const Type &type = rewriter.typeOf(output); type.rank() == 4 && type.dim(1).lowerBound() > numCoordinates)
      return type.dim(1).constant();
  return std::nullopt;
}

/// Adds what follows the classes, for the candidates at `places`.
void addRest(const Term &rest, const Term &places, const Stated &stated, Detections &found) {
  const int64_t width = rest.staticLength(2);
  const Term chosen = op("GatherND", {rest, places});
  if (numPrototypesOf(rest.rewriter()) == width || stated.task == "segment") {
    found.nameOfRest = "mask_coefficients";
    found.lists.push_back(chosen);
  } else if (stated.task == "pose") {
    const int64_t size = stated.numbersPerPoint;
    require(size >= 2 && width % size == 0, "the " + Twine(width) + " numbers after its classes are no keypoints");
    found.nameOfRest = "keypoints";
    found.lists.push_back(
        op("Reshape", {chosen, {rest.rewriter(), rest.rewriter().int64s({0, width / size, size})}}));
  } else {
    found.nameOfRest = "extras";
    found.lists.push_back(chosen);
  }
}

} // namespace

Detections detect(const Detection &detection, const Term &head) {
  Rewriter &rewriter = head.rewriter();
  const Stated stated(rewriter.model());
  const std::optional<int64_t> numClasses = detection.numClasses ? detection.numClasses : stated.numClasses;
  const bool hasObjectness = detection.head != "yolov8";
  const int64_t firstClass = numCoordinates + (hasObjectness ? 1 : 0);
  const Dim width = head.type().dim(hasObjectness ? 2 : 1);
  require(head.type().rank() == 3 && width.upperBound() >= firstClass + numClasses.value_or(1),
          "the head of " + detection.head + " is " +
              (hasObjectness ? "[batch, candidates, 5 + classes]" : "[batch, 4 + classes, candidates]"));
  require(numClasses || width.lowerBound() <= head.type().dim(hasObjectness ? 1 : 2).upperBound(),
          "it would have more classes than candidates, but the head of " +
              Twine(hasObjectness ? "yolov8" : "yolov5") +
              " has its axes the other way round; if this one is right, give the option classes");
  require(numClasses || (!numPrototypesOf(rewriter) && stated.task != "segment" && stated.task != "pose"),
          "masks or keypoints may follow its classes, so give the option classes");
  const bool hasRest = numClasses && width.lowerBound() > firstClass + *numClasses;
  require(!hasRest || detection.numClasses || stated.task != "detect",
          "its metadata names " + Twine(numClasses.value_or(0)) + " classes, which does not fit");
  require(!hasRest || detection.numClasses || stated.task != "segment" || numPrototypesOf(rewriter),
          "its metadata says that it gives masks, but no output has their prototypes; if that is meant, give the "
          "option classes");
  const Term rows = head.cast(ElementType::Float).moveAxis(hasObjectness ? 2 : 1, 2);
  Term centres = rows.slice(2, 0, 2), sizes = rows.slice(2, 2, numCoordinates);
  if (detection.head == "yolox")
    decodeGrids(centres, sizes);
  const Term halves = sizes * 0.5;
  const Term boxes = concat({centres - halves, centres + halves}, 2);
  const Term byClass = rows.slice(2, firstClass, numClasses ? firstClass + *numClasses : INT32_MAX);
  const Term classes = op("ArgMax", byClass, {Attribute::ofInt("axis", 2), Attribute::ofInt("keepdims", 0)});
  Term scores = byClass.reduce("ReduceMax", 2, false);
  if (hasObjectness)
    scores = scores * rows.pick(2, numCoordinates);

  // Each class is moved to a place of its own, so that one suppression sorts and limits all boxes of an image.
  // Boxes that are not candidates may be huge, and would take the digits of the others.
  const Term candidates = where((scores > detection.minScore).unsqueeze(2), boxes, boxes.number(0));
  const Term extent = candidates.reduce("ReduceMax", {1, 2}) - candidates.reduce("ReduceMin", {1, 2});
  const Term apart = candidates + classes.cast(ElementType::Float).unsqueeze(2) * extent;
  const Term chosen = op("NonMaxSuppression", {apart,
                                               scores.unsqueeze(1),
                                               {rewriter, rewriter.int64s(detection.maxPerImage)},
                                               scores.numbers(1, detection.maxOverlap),
                                               scores.numbers(1, detection.minScore)});
  const Term places = chosen.gather(1, {0, 2});
  Detections found = {{op("GatherND", {boxes, places}), op("GatherND", {scores, places}),
                       op("GatherND", {classes, places}), chosen.pick(1, 0)}};
  if (hasRest)
    addRest(rows.slice(2, firstClass + *numClasses), places, stated, found);
  return found;
}

} // namespace onnxopt::processing
