// Rows of the operator table, to and from the class Operator of _operators.py.
#include "Bindings.h"
#include "Conversions.h"

#include "onnxopt/Analysis/Cost.h"
#include "onnxopt/Pass/Select.h"

namespace onnxopt::python {
namespace {

using namespace ops;

template <typename Enum> using Word = std::pair<StringRef, Enum>;

constexpr Word<Kind> kinds[] = {{"other", Kind::Other},
                                {"unary", Kind::Unary},
                                {"broadcasting", Kind::Broadcasting},
                                {"gating", Kind::Gating},
                                {"reshaping", Kind::Reshaping},
                                {"movement", Kind::Movement},
                                {"joining", Kind::Joining},
                                {"reduction", Kind::Reduction},
                                {"cumulative", Kind::Cumulative},
                                {"ranking", Kind::Ranking},
                                {"linear_layer", Kind::LinearLayer},
                                {"normalization", Kind::Normalization},
                                {"pooling", Kind::Pooling},
                                {"recurrent", Kind::Recurrent},
                                {"attention", Kind::Attention},
                                {"quantization", Kind::Quantization},
                                {"generator", Kind::Generator},
                                {"control_flow", Kind::ControlFlow},
                                {"container", Kind::Container}};
constexpr Word<Property> properties[] = {{"commutative", Property::Commutative},
                                         {"idempotent", Property::Idempotent},
                                         {"involution", Property::Involution},
                                         {"composes", Property::Composes},
                                         {"predicate", Property::Predicate},
                                         {"random", Property::Random},
                                         {"selecting", Property::Selecting},
                                         {"homogeneous", Property::Homogeneous},
                                         {"positively_homogeneous", Property::PositivelyHomogeneous},
                                         {"discontinuous", Property::Discontinuous},
                                         {"periodic", Property::Periodic},
                                         {"keeps_type", Property::KeepsType},
                                         {"omits_results", Property::OmitsResults},
                                         {"variadic", Property::Variadic},
                                         {"non_negative", Property::NonNegative}};
constexpr Word<Role> roles[] = {{"data", Role::Data},
                                {"weight", Role::Weight},
                                {"bias", Role::Bias},
                                {"state", Role::State},
                                {"parameter", Role::Parameter},
                                {"divisor", Role::Divisor},
                                {"condition", Role::Condition},
                                {"quantization_scale", Role::QuantizationScale},
                                {"zero_point", Role::ZeroPoint},
                                {"axes", Role::Axes},
                                {"sizes", Role::Sizes},
                                {"indices", Role::Indices},
                                {"coordinates", Role::Coordinates},
                                {"template", Role::Template}};
constexpr Word<AxisRule> axisRules[] = {{"unknown", AxisRule::Unknown},
                                        {"aligned", AxisRule::Aligned},
                                        {"along_axes", AxisRule::AlongAxes},
                                        {"before_axis", AxisRule::BeforeAxis},
                                        {"before_last", AxisRule::BeforeLast},
                                        {"before_last_two", AxisRule::BeforeLastTwo},
                                        {"first_only", AxisRule::FirstOnly},
                                        {"MatMul", AxisRule::MatMul},
                                        {"Gemm", AxisRule::Gemm},
                                        {"Einsum", AxisRule::Einsum},
                                        {"Transpose", AxisRule::Transpose},
                                        {"Gather", AxisRule::Gather},
                                        {"GatherElements", AxisRule::GatherElements},
                                        {"GatherND", AxisRule::GatherND},
                                        {"Slice", AxisRule::Slice},
                                        {"Pad", AxisRule::Pad},
                                        {"Resize", AxisRule::Resize},
                                        {"Tile", AxisRule::Tile},
                                        {"QuantizeLinear", AxisRule::QuantizeLinear},
                                        {"LSTM", AxisRule::LSTM},
                                        {"Attention", AxisRule::Attention},
                                        {"RotaryEmbedding", AxisRule::RotaryEmbedding}};
constexpr Word<Range> ranges[] = {{"unknown", Range::Unknown},
                                  {"bounded", Range::Bounded},
                                  {"logarithmic", Range::Logarithmic},
                                  {"root", Range::Root},
                                  {"no_larger", Range::NoLarger},
                                  {"linear", Range::Linear},
                                  {"normalized", Range::Normalized},
                                  {"sum", Range::Sum},
                                  {"sum_of_squares", Range::SumOfSquares},
                                  {"exponential", Range::Exponential},
                                  {"reciprocal", Range::Reciprocal}};
constexpr Word<IntegerForm> integerForms[] = {
    {"none", IntegerForm::None}, {"shares_scale", IntegerForm::SharesScale}, {"rescales", IntegerForm::Rescales}};

template <typename Enum, size_t Count>
Enum meaningOf(nb::handle given, const Word<Enum> (&words)[Count], StringRef column) {
  const std::string text = textOf(given);
  std::vector<std::string> known;
  for (const auto &[word, meaning] : words)
    if (known.emplace_back(word) == text)
      return meaning;
  throw nb::value_error(("unknown " + column + " " + quote(text) + didYouMean(text, known)).str().c_str());
}

template <typename Enum, size_t Count> nb::str wordFor(Enum meaning, const Word<Enum> (&words)[Count]) {
  return toPython(std::ranges::find(words, meaning, &Word<Enum>::second)->first);
}

/// Plain data, since a row is also asked about copies of a model that Python never sees.
nb::object signatureOf(const Node &node, function_ref<Type(size_t operand)> typeOf) {
  const nb::dict attributes;
  for (const Attribute &attribute : node.attributes())
    if (attribute.graphs().empty())
      attributes[toPython(attribute.name())] = toPython(attribute, nullptr);
  nb::list dtypes, shapes;
  for (const size_t operand : llvm::seq(node.operands().size())) {
    dtypes.append(dtypeToPython(typeOf(operand)));
    shapes.append(shapeToPython(typeOf(operand)));
  }
  return helper("_operators", "Signature")(attributes, dtypes, shapes);
}

void inferShapes(const SharedObject &definition, Inference &inference) {
  runCallback([&] {
    const nb::object signature =
        signatureOf(inference.node(), [&](size_t operand) { return inference.type(operand); });
    size_t result = 0;
    for (const nb::handle pair : definition->attr("_infer")(signature)) {
      const Type type = Type::tensor(toElementType(pair[0]));
      Shape shape;
      for (const nb::handle dim : pair[1].is_none() ? nb::list() : nb::list(pair[1]))
        shape.push_back(toDim(dim).value_or(Dim()));
      inference.setType(result++, pair[1].is_none() ? type : type.withShape(shape));
    }
  });
}

Cost computeCost(const SharedObject &definition, const Node &node, Shapes &shapes) {
  Cost cost = {Dim(), bytesOfOperandsAndResults(node, shapes)};
  runCallback([&] {
    const nb::object given = definition->attr("_cost")(
        signatureOf(node, [&](size_t operand) { return shapes.typeOf(node.operand(operand)); }));
    cost = {toDim(given[0]).value_or(Dim()), toDim(given[1]).value_or(cost.bytesMoved)};
  });
  return cost;
}

nb::object operatorOf(const NodeHandle &node) {
  const Row *row = rowOf(node.get());
  if (!row)
    return nb::none();
  nb::list ownProperties, ownRoles;
  for (const auto &[word, property] : properties)
    if (row->has(property))
      ownProperties.append(toPython(word));
  for (const Role role : row->roles)
    ownRoles.append(wordFor(role, roles));
  using nb::arg;
  return helper("_operators", "Operator")(
      toPython(row->qualifiedOpType()), arg("kind") = wordFor(row->kind, kinds),
      arg("properties") = nb::tuple(ownProperties), arg("roles") = nb::tuple(ownRoles),
      arg("axes") = wordFor(row->axes, axisRules), arg("default_axis") = row->defaultAxis,
      arg("range") = wordFor(row->range, ranges), arg("integer_form") = wordFor(row->integerForm, integerForms),
      arg("neutral") = row->neutral ? nb::cast(*row->neutral) : nb::none());
}

Row rowDescribedBy(nb::handle definition) {
  const std::string name = textOf(definition.attr("name"));
  const auto [domain, opType] = selectors::splitOperator(name);
  Row row = {.domain = domain.str(),
             .opType = opType.str(),
             .kind = meaningOf(definition.attr("kind"), kinds, "kind"),
             .axes = meaningOf(definition.attr("axes"), axisRules, "axis rule"),
             .defaultAxis = nb::cast<int64_t>(definition.attr("default_axis")),
             .range = meaningOf(definition.attr("range"), ranges, "range"),
             .integerForm = meaningOf(definition.attr("integer_form"), integerForms, "integer form")};
  for (const nb::handle word : definition.attr("properties"))
    row.properties = row.properties | meaningOf(word, properties, "property");
  for (const nb::handle word : definition.attr("roles"))
    row.roles.push_back(meaningOf(word, roles, "role"));
  if (!definition.attr("neutral").is_none())
    row.neutral = nb::cast<double>(definition.attr("neutral"));
  if (!definition.attr("infer_shapes").is_none())
    row.inferShapes = std::bind_front(inferShapes, share(nb::borrow(definition)));
  if (!definition.attr("cost").is_none())
    row.cost = std::bind_front(computeCost, share(nb::borrow(definition)));
  return row;
}

} // namespace

Row toRow(nb::handle definition) {
  Row row = rowDescribedBy(definition);
  if (row.domain.empty())
    throw nb::value_error((quote(row.opType) + " needs a domain, as in 'com.acme." + row.opType + "'").c_str());
  return row;
}

void bindOperators(nb::module_ &module) {
  boundClass<NodeHandle>().def_prop_ro("operator", operatorOf);
  module.def("check_operator", [](nb::handle definition) { rowDescribedBy(definition); });
}

} // namespace onnxopt::python
