#include "Table/Rows.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt::ops {
namespace {

const Rows &standardTable() {
  static const Rows rows = makeStandardRows();
  return rows;
}

const Rows &vendorTable() {
  static const Rows rows = makeVendorRows();
  return rows;
}

/// Fills in the columns that follow from the kind.
void complete(Row &row) {
  if (row.isElementwise() && row.axes == AxisRule::Unknown)
    row.axes = AxisRule::Aligned;
  if (row.rearranges())
    row.properties = row.properties | Property::Homogeneous;
  if (row.has(Property::Homogeneous))
    row.properties = row.properties | Property::PositivelyHomogeneous;
}

} // namespace

Role Row::roleOf(size_t operand) const {
  return roles.empty() ? Role::Data : roles[std::min(operand, roles.size() - 1)];
}

std::optional<size_t> Row::operandWith(Role role) const {
  for (size_t operand = 0; operand < std::max<size_t>(roles.size(), 1); ++operand)
    if (roleOf(operand) == role)
      return operand;
  return std::nullopt;
}

int64_t Row::opsetOf(Change change) const {
  for (const Version &version : versions)
    if (version.change == change)
      return version.opset;
  return 0;
}

void Rows::add(Row row) {
  complete(row);
  if (const Row *earlier = find(row.domain, row.opType)) {
    rows[earlier - rows.data()] = std::move(row);
    return;
  }
  positionsByOpType[row.opType].push_back(rows.size());
  rows.push_back(std::move(row));
}

void Rows::add(const Row &shared, std::initializer_list<Member> members) {
  for (const Member &member : members) {
    Row row = shared;
    row.opType = member.opType;
    row.versions = member.versions;
    add(std::move(row));
  }
}

const Row *Rows::find(StringRef domain, StringRef opType) const {
  const auto found = positionsByOpType.find(opType);
  if (found == positionsByOpType.end())
    return nullptr;
  for (size_t position : found->second)
    if (rows[position].domain == domain)
      return &rows[position];
  return nullptr;
}

ArrayRef<Row> standardRows() { return standardTable().all(); }
ArrayRef<Row> vendorRows() { return vendorTable().all(); }
const Row *findStandardRow(StringRef domain, StringRef opType) { return standardTable().find(domain, opType); }
const Row *findVendorRow(StringRef domain, StringRef opType) { return vendorTable().find(domain, opType); }

} // namespace onnxopt::ops
