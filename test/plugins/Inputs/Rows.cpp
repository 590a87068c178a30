// Adds operators to the table, and no code for them.
#include <onnxopt/Plugin.h>

#include <numbers>

using namespace onnxopt;

namespace {

Outcome never(Node &, Rewriter &rewriter) { return rewriter.noMatch(); }

Outcome sinByCos(Node &node, Rewriter &rewriter) {
  Value *quarterTurn = builders::scalar(rewriter, rewriter.elementTypeOf(node.operand(0)), std::numbers::pi / 2);
  return rewriter.replaceWith(rewriter.create("Cos", rewriter.create("Sub", {node.operand(0), quarterTurn})));
}

struct Rows {
  static void registerWith(Registry &registry) {
    registry.addRow({.domain = "acme", .opType = "Soft", .kind = ops::Kind::Unary, .range = ops::Range::Linear});
    registry.addRow({.domain = "acme",
                     .opType = "Blend",
                     .kind = ops::Kind::Broadcasting,
                     .properties = ops::Property::Commutative});
    registry.addRow(
        {.domain = "acme", .opType = "Flip", .kind = ops::Kind::Unary, .properties = ops::Property::Involution});
    registry.addRow(
        {.domain = "acme", .opType = "Product", .kind = ops::Kind::LinearLayer, .axes = ops::AxisRule::MatMul});
    registry.addPatterns("lowerings", Pattern("rows.sin-by-cos", "", "Sin", sinByCos));
    registry.addPatterns("careless", {{"rows.typo", "", "Sin",
                                       [](Node &node, Rewriter &rewriter) {
                                         return rewriter.replaceWith(rewriter.create("Rleu", node.operands()));
                                       }},
                                      {"rows.retype", "", "Floor", [](Node &node, Rewriter &rewriter) {
                                         return rewriter.replaceWith(
                                             ops::Cast::build(rewriter, node.operand(0), ElementType::Int64));
                                       }}});
    registry.addPatterns("misspelt", {{"rows.standard", "", "Rellu", never},
                                      {"rows.own", "", "acme.Sofft", never},
                                      {"rows.absent", "", "other.Thing", never}});
  }
};

} // namespace

ONNXOPT_PLUGIN("rows", "1.0.0", Rows)
