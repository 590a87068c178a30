// The only place that sees yaml-cpp.
#pragma once

#include "onnxopt/Settings/Setting.h"

namespace onnxopt {

/// Parses one document. Locations are "source:line:column"; the first `skippedColumns` are not the user's.
Expected<Setting> parseYaml(StringRef bytes, StringRef source, int skippedColumns = 0, StringRef folder = "");
/// The same for a preset or a target. One of our own is not searched for slips, which would double the time.
Expected<Setting> parseRegisteredYaml(StringRef bytes, StringRef source, bool isFromPlugin);

/// On one line. Of a key that is given twice, the last stands.
std::string toYaml(const Setting &setting);

/// The line "KEY: [WORD, ...]", or nothing if there are no words.
std::string yamlEntry(StringRef key, ArrayRef<std::string> words);

} // namespace onnxopt
