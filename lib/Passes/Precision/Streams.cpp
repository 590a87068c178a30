#include "Precision/Streams.h"

#include "Precision/Magnitudes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt {
namespace {

using builders::require, builders::Term;

/// Beyond this, the small numbers of the stream would lose their digits.
constexpr double largestDivisor = 256;
/// The result of a skip normalization that is the sum of its terms.
constexpr size_t sumOfSkip = 3;

bool isSkipNormalization(const Node &node) {
  return ops::is(node, ops::Kind::Normalization) && node.opType().starts_with("Skip");
}

/// Whether a factor of its operand changes nothing but the weight of its epsilon.
bool normalizes(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  const bool isAlongLast =
      row && (row->axes == ops::AxisRule::BeforeAxis || row->axes == ops::AxisRule::BeforeLast);
  return isAlongLast && row->kind == ops::Kind::Normalization && row->range == ops::Range::Normalized;
}

/// Null unless the node adds.
Value *sumOf(const Node &node) {
  if (isSkipNormalization(node))
    return node.result(sumOfSkip);
  return isOp(node, "Add") ? node.result() : nullptr;
}

bool adds(const Node &node) { return !node.isKept() && (isOp(node, "Add") || isSkipNormalization(node)); }

/// All additions that are joined to this one.
llvm::SetVector<Node *> streamAround(Node &start) {
  llvm::SetVector<Node *> stream;
  stream.insert(&start);
  for (size_t next = 0; next < stream.size(); ++next) {
    const Node &node = *stream[next];
    auto join = [&](Node *other) {
      if (other && adds(*other) && &other->graph() == &node.graph())
        stream.insert(other);
    };
    for (const Value *term : node.operands())
      if (term && term->producer() && sumOf(*term->producer()) == term)
        join(term->producer());
    for (const Use &use : sumOf(node) ? sumOf(node)->uses() : ArrayRef<Use>())
      join(use.user());
  }
  return stream;
}

class StreamScaler {
public:
  StreamScaler(const llvm::SetVector<Node *> &stream, double divisor, Rewriter &rewriter)
      : stream(stream), divisor(divisor), rewriter(rewriter) {}

  void run() {
    for (Node *node : llvm::to_vector(llvm::make_pointer_range(stream.front()->graph().nodes()))) {
      rewriter.insertBefore(*node);
      if (stream.contains(node))
        scaleTerms(*node);
      else if (llvm::any_of(node->operands(), [&](Value *operand) { return powers.contains(operand); }))
        follow(*node);
    }
    for (Value *value : llvm::make_first_range(powers)) {
      auto isReadHere = [&](const Use &use) { return use.user() && &use.graph() == &value->graph(); };
      require(!value->isKept() && llvm::all_of(value->uses(), isReadHere), "an output or a body reads the stream");
      rewriter.forgetOrigin(*value);
    }
  }

  /// Each value that is now divided, and by which power of the divisor.
  llvm::MapVector<Value *, double> powers;

private:
  void divideConstant(Node &node, unsigned index, double power) {
    const Tensor constant = constantOf(node.operand(index));
    require(constant && constant.elementType() == ElementType::Float, node.describe() + " would not be scaled");
    rewriter.setOperand(node, index,
                        rewriter.constant(builders::scaledTensor(constant, std::pow(divisor, -power))));
  }

  void scaleEpsilon(Node &node) {
    const std::optional<Attribute> usual = defaultAttribute(node, "epsilon");
    require(node.attribute("epsilon") || usual, "the epsilon of " + node.describe() + " is not known");
    for (const auto [index, result] : llvm::enumerate(node.results()))
      require(index == 0 || !result || !result->isUsed() || result == sumOf(node), "its statistics are read");
    const float epsilon = node.floatAttribute("epsilon", usual ? usual->floats().front() : 0);
    rewriter.setAttribute(node, Attribute::ofFloat("epsilon", static_cast<float>(epsilon / divisor / divisor)));
  }

  void scaleTerms(Node &sum) {
    for (const unsigned index : llvm::seq<unsigned>(sum.operands().size()))
      if (sum.operand(index) && ops::hasRole(sum, index, ops::Role::Data) && powers.lookup(sum.operand(index)) != 1)
        scaleTerm(sum, index);
    if (isSkipNormalization(sum))
      scaleEpsilon(sum);
    if (sumOf(sum))
      powers[sumOf(sum)] = 1;
  }

  /// A layer's own result may be too large, so its weights take the factor.
  void scaleTerm(Node &sum, unsigned index) {
    Value *term = sum.operand(index);
    require(!powers.contains(term), sum.describe() + " adds a power of the stream");
    if (constantOf(term))
      return divideConstant(sum, index, 1);
    const auto layer = term->soleUser() ? producerOf<ops::ConstantLayer>(term) : std::nullopt;
    if (!layer || !layer->biasPerChannel())
      return rewriter.setOperand(sum, index, (Term(rewriter, term) * (1 / divisor)).value());
    rewriter.insertBefore(*layer->node);
    divideConstant(*layer->node, 1, 1);
    if (layer->bias())
      divideConstant(*layer->node, 2, 1);
    rewriter.insertBefore(sum);
    powers[term] = 1;
  }

  /// Goes through a normalization, which may be spelt out.
  void follow(Node &node) {
    const std::string obstacle = node.describe() + " reads the stream, and does not normalize it";
    require(!node.isKept(), obstacle);
    const double first = powers.lookup(node.operand(0)), second = powers.lookup(node.operand(1));
    std::optional<double> power;
    if (isOp(node, "Shape"))
      return;
    if (normalizes(node) && first == 1 && second == 0 && !powers.contains(node.operand(2)))
      return scaleEpsilon(node);
    if (isOp(node, "Add") || isOp(node, "Sub"))
      power = powerOfSum(node, first, second);
    else if (isOp(node, "Mul"))
      power = first + second;
    else if (isOp(node, "Div"))
      power = first - second;
    else if (isOp(node, "Sqrt"))
      power = first / 2;
    else if (isOp(node, "Reciprocal"))
      power = -first;
    else if (const auto exponent = isOp(node, "Pow") ? matchers::scalarOf(node.operand(1)) : std::nullopt)
      power = first * *exponent;
    else if (isOp(node, "ReduceMean") || (ops::rearranges(node) && node.results().size() == 1))
      power = first;
    // The factor must stay a power of two.
    require(power && *power == std::trunc(*power), obstacle);
    if (*power != 0)
      powers[node.result()] = *power;
  }

  double powerOfSum(Node &node, double first, double second) {
    if (first == second)
      return first;
    require(first == 0 || second == 0, node.describe() + " adds different powers of the stream");
    divideConstant(node, first == 0 ? 0 : 1, first + second);
    return first + second;
  }

  const llvm::SetVector<Node *> &stream;
  const double divisor;
  Rewriter &rewriter;
};

double peakOf(const llvm::SetVector<Node *> &stream, const Peaks &peaks) {
  double peak = 0;
  for (const Node *node : stream)
    for (const Value *value : {node->operand(0), node->operand(1), sumOf(*node)})
      peak = std::max(peak, peaks.lookup(value).magnitude);
  return peak;
}

} // namespace

void scaleStreams(Peaks &peaks, PassContext &context) {
  std::vector<llvm::SetVector<Node *>> streams;
  llvm::DenseSet<const Node *> seen;
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (adds(node) && !seen.contains(&node))
        insertAll(seen, streams.emplace_back(streamAround(node)));
  });
  for (const llvm::SetVector<Node *> &stream : streams) {
    const double excess = marginOverSamples * peakOf(stream, peaks) / largestHalf;
    // A lone bias or epsilon makes no stream.
    auto addsConstant = [](const Node *node) {
      return constantOf(node->operand(0)) || constantOf(node->operand(1));
    };
    if (excess <= 1 || llvm::all_of(stream, addsConstant))
      continue;
    const double divisor = std::exp2(std::ceil(std::log2(excess)));
    llvm::MapVector<Value *, double> powers;
    const bool isScaled = context.rewrite("scale-residual-stream", stream.front(), [&](Rewriter &rewriter) {
      require(divisor <= largestDivisor, "its small numbers would lose their digits");
      StreamScaler scaler(stream, divisor, rewriter);
      scaler.run();
      powers = std::move(scaler.powers);
      return rewriter.done();
    });
    if (!isScaled)
      continue;
    for (const auto &[value, power] : powers)
      if (const auto found = peaks.find(value); found != peaks.end())
        found->second.magnitude /= std::pow(divisor, power);
  }
}

} // namespace onnxopt
