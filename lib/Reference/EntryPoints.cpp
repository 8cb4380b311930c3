//===- EntryPoints.cpp - The evaluator, for compiled code -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Reference/EntryPoints.h"

#include "scatter/Reference/Evaluator.h"

using namespace mlir::scatter::reference;

namespace {
class WordReader {
public:
  explicit WordReader(const int64_t *words) : cursor(words) {}

  template <typename T = int64_t>
  T read() {
    return static_cast<T>(*cursor++);
  }

  Array readArray() {
    auto element = read<Element>();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the words carry addresses.
    auto *base = reinterpret_cast<char *>(read());
    int64_t offset = read(), rank = read();
    return {element, base + (offset * getByteSize(element)), readDims(rank),
            readDims(rank)};
  }

  Indexing readIndexing() {
    auto form = read<Form>();
    int64_t dim = read();
    return {form, dim, dim, read<Bounds>(), read<bool>()};
  }

  Combining readCombining() {
    return {read<Reduction>(), read<bool>(), read<bool>(), read<bool>(),
            read<bool>()};
  }

private:
  Dims readDims(int64_t rank) {
    cursor += rank;
    return {cursor - rank, cursor};
  }

  const int64_t *cursor;
};
} // namespace

static thread_local std::string lastMessage;

static int64_t report(const Status &error) {
  if (!error)
    return 0;
  lastMessage = error->message;
  return static_cast<int64_t>(error->kind);
}

int64_t scatter_reference_scatter(const int64_t *words) {
  WordReader reader(words);
  Indexing indexing = reader.readIndexing();
  Combining combining = reader.readCombining();
  bool hasArg = reader.read<bool>();
  Array updates = reader.readArray(), indices = reader.readArray(),
        data = reader.readArray();
  if (!hasArg)
    return report(scatter(updates, indices, data, indexing, combining));
  Array arg = reader.readArray();
  return report(scatter(updates, indices, data, indexing, combining, &arg));
}

int64_t scatter_reference_gather(const int64_t *words) {
  WordReader reader(words);
  Indexing indexing = reader.readIndexing();
  Array data = reader.readArray(), indices = reader.readArray(),
        result = reader.readArray();
  return report(gather(data, indices, result, indexing));
}

int64_t scatter_reference_window(const int64_t *words) {
  WordReader reader(words);
  int64_t axis = reader.read();
  bool circular = reader.read<bool>();
  Array updates = reader.readArray(), starts = reader.readArray(),
        data = reader.readArray();
  return report(window(updates, starts, data, axis, circular));
}

int64_t scatter_reference_extent(const int64_t *words) {
  return extent(WordReader(words).readArray());
}

const char *scatter_reference_message() { return lastMessage.c_str(); }

llvm::ArrayRef<Symbol> mlir::scatter::reference::getSymbols() {
#define SYMBOL(name)                                                           \
  {                                                                            \
    #name, reinterpret_cast<void *>(&(name))                                   \
  }
  static const Symbol symbols[] = {
      SYMBOL(scatter_reference_scatter), SYMBOL(scatter_reference_gather),
      SYMBOL(scatter_reference_window), SYMBOL(scatter_reference_extent),
      SYMBOL(scatter_reference_message)};
#undef SYMBOL
  return symbols;
}
