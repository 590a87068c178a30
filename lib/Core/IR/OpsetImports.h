// The opsets that a model or a function imports. An exporter may give each function a domain of its own, so there
// can be thousands.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

struct OpsetEntry {
  StringRef domain;
  int64_t version = 0;
  StringRef encoded; ///< As loaded; empty once changed.
};

class OpsetImports {
public:
  /// In the order of the file.
  ArrayRef<OpsetEntry> entries() const { return listed; }
  bool contains(StringRef domain) const { return versions.contains(domain); }
  /// 0 if the domain is not imported, or is imported at two versions: runtimes disagree on which of those counts.
  int64_t versionOf(StringRef domain) const { return domain.empty() ? ownVersion : versions.lookup(domain); }

  void add(const OpsetEntry &entry) {
    listed.push_back(entry);
    int64_t &version = versions.try_emplace(entry.domain, entry.version).first->second;
    if (version != entry.version)
      version = 0;
    ownVersion = versions.lookup("");
  }

  /// Takes back an `add` of a domain that was not there.
  void removeLast() {
    versions.erase(listed.back().domain);
    listed.pop_back();
    ownVersion = versions.lookup("");
  }

  OpsetImports withVersion(StringRef domain, int64_t version) const {
    OpsetImports changed;
    for (const OpsetEntry &entry : listed)
      changed.add(entry.domain == domain ? OpsetEntry{entry.domain, version, {}} : entry);
    return changed;
  }

private:
  std::vector<OpsetEntry> listed;
  llvm::DenseMap<StringRef, int64_t> versions;
  int64_t ownVersion = 0; ///< Of ONNX's own domain, which is asked for all the time.
};

} // namespace onnxopt
