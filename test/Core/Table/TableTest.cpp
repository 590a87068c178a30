#include "Ops/SchemaTable.h"

#include <gtest/gtest.h>

#include <set>

using namespace onnxopt;

namespace {

// When ONNX is upgraded, this lists what to read and to add to lib/Core/Table/StandardRows.cpp.
TEST(Table, ClassifiesEachVersionOfEachOperator) {
  std::set<std::string> inSchemas, inTable;
  for (const SchemaName &name : allSchemaNames())
    inSchemas.insert((name.domain + " " + name.opType + " " + Twine(name.version)).str());
  for (const ops::Row &row : ops::standardRows())
    for (const ops::Version &version : row.versions)
      inTable.insert(row.domain + " " + row.opType + " " + std::to_string(version.opset));
  ASSERT_FALSE(inSchemas.empty());
  for (const std::string &name : inSchemas)
    EXPECT_TRUE(inTable.contains(name)) << "the table has not classified" << name;
  for (const std::string &name : inTable)
    EXPECT_TRUE(inSchemas.contains(name)) << "ONNX does not define" << name;
}

TEST(Table, HasOneRowForEachOperator) {
  for (ArrayRef<ops::Row> rows : {ops::standardRows(), ops::vendorRows()}) {
    std::set<std::string> names;
    for (const ops::Row &row : rows)
      EXPECT_TRUE(names.insert(row.qualifiedOpType()).second) << row.qualifiedOpType();
  }
}

} // namespace
