// A set of rows that can be searched by name.
#pragma once

#include "onnxopt/Table/Row.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt::ops {

class Rows {
public:
  /// An operator of ONNX's, with its versions.
  struct Member {
    Member(const char *opType, std::initializer_list<Version> versions = {}) : opType(opType), versions(versions) {}
    const char *opType;
    std::vector<Version> versions;
  };

  Rows() = default;
  explicit Rows(size_t expected) : positionsByOpType(expected) { rows.reserve(expected); }

  /// Takes the place of an earlier row for the same operator.
  void add(Row row);
  /// Adds one row for each member, all with the facts in `shared`.
  void add(const Row &shared, std::initializer_list<Member> members);

  const Row *find(StringRef domain, StringRef opType) const;
  ArrayRef<Row> all() const { return rows; }

private:
  std::vector<Row> rows;
  llvm::StringMap<SmallVector<size_t, 1>> positionsByOpType;
};

// In StandardRows.cpp and VendorRows.cpp.
Rows makeStandardRows();
Rows makeVendorRows();

} // namespace onnxopt::ops
