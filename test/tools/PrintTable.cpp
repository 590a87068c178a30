// Prints the operator table as JSON, for the tests that loop over its rows.
#include <onnxopt/Table/Row.h>

#include <llvm/Support/JSON.h>

using namespace onnxopt;

static llvm::json::Value describe(const ops::Row &row) {
  using ops::AxisRule, ops::Kind, ops::Property, ops::Range, ops::Role;
  const bool scalesAndShifts = row.kind == Kind::Normalization && row.operandWith(Role::Weight);
  const bool grows = row.range == Range::Exponential || row.range == Range::Sum || row.range == Range::SumOfSquares;
  return llvm::json::Object{{"domain", row.domain},
                            {"name", row.opType},
                            {"unary", row.kind == Kind::Unary},
                            {"broadcasting", row.kind == Kind::Broadcasting},
                            {"reduction", row.kind == Kind::Reduction},
                            {"cumulative", row.kind == Kind::Cumulative},
                            {"weighted_last_axes", scalesAndShifts && row.axes == AxisRule::BeforeAxis},
                            {"commutes", row.has(Property::Commutative)},
                            {"idempotent", row.has(Property::Idempotent)},
                            {"involution", row.has(Property::Involution)},
                            {"random", row.has(Property::Random)},
                            {"grows", grows},
                            {"tame", row.range == Range::Bounded || row.range == Range::Linear},
                            {"reads_low_digits", row.has(Property::Periodic) || row.has(Property::Discontinuous)}};
}

int main() {
  llvm::json::Array rows;
  for (ArrayRef<ops::Row> part : {ops::standardRows(), ops::vendorRows()})
    for (const ops::Row &row : part)
      rows.push_back(describe(row));
  llvm::outs() << llvm::json::Value(std::move(rows)) << '\n';
}
