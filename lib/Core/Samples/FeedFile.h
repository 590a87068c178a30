// Feeds that wait in a temporary file.
#pragma once

#include "Support/Buffer.h"
#include "Support/Process.h"
#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::samples {

/// Add all feeds, close it, and then read them.
class FeedFile {
public:
  static Expected<std::unique_ptr<FeedFile>> create(const ScratchFolder &folder);
  ~FeedFile();

  void add(const Feed &feed);
  Error close();
  Feed read(size_t index) const;

private:
  struct Entry {
    std::string name;
    ElementType type;
    SmallVector<int64_t, 4> dims;
    uint64_t offset;
    Tensor strings; ///< These stay in memory.
  };

  std::string path;
  std::unique_ptr<llvm::raw_fd_ostream> out;
  std::shared_ptr<Buffer> contents;
  std::vector<std::vector<Entry>> feeds;
};

} // namespace onnxopt::samples
