//===- Nesting.cpp - How deep MLIR text may be ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Nesting.h"

#include "scatter/JIT/Isolation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

constexpr size_t kMaxNesting = 1000;

namespace {
struct Bracket {
  char opening;
  /// Each operator of an affine expression is a level too.
  size_t depth, depthAtStart;
};
} // namespace

/// Takes a comment, a string, a name, an arrow, or else one character.
static StringRef takeToken(StringRef &rest) {
  size_t size = rest.starts_with("->") ? 2 : 1;
  if (rest.starts_with("//")) {
    size = rest.find_first_of("\r\n");
  } else if (rest.front() == '"') {
    while (size < rest.size() && rest[size] != '"')
      size += rest[size] == '\\' ? 2 : 1;
    ++size;
  } else if (isAlpha(rest.front()) || StringRef("#!%^@_").contains(rest[0])) {
    size = rest.find_if_not(
        [](char c) { return isAlnum(c) || c == '_' || c == '.' || c == '$'; },
        1);
  }
  StringRef token = rest.take_front(size);
  rest = rest.substr(size);
  return token;
}

Error mlir::scatter::checkNesting(StringRef text) {
  SmallVector<Bracket> open = {{'\0', 0, 0}};
  // An alias is as deep as its definition, which ends with its line.
  StringMap<size_t> aliases;
  size_t *defining = nullptr;
  for (StringRef rest = text; !rest.empty();) {
    StringRef token = takeToken(rest);
    char first = token.front();
    Bracket &inner = open.back();
    size_t depth = inner.depth;
    if (first == '(' || first == '[' || first == '{' || first == '<') {
      ++depth;
      open.push_back({first, depth, depth});
    } else if (first == ')' || first == ']' || first == '}') {
      // Such a `<` was a comparison.
      while (open.back().opening == '<')
        open.pop_back();
      open.pop_back_n(open.size() > 1);
    } else if (first == '>' && inner.opening == '<') {
      open.pop_back();
    } else if (first == ',') {
      inner.depth = inner.depthAtStart;
    } else if (first == '#' || first == '!') {
      if (open.size() == 1 && rest.ltrim().starts_with("="))
        defining = &aliases[token];
      else
        depth += aliases.lookup(token);
    } else if (first == '\n' && open.size() == 1 && defining && *defining) {
      defining = nullptr;
    } else if ((inner.opening == '(' || inner.opening == '[') &&
               is_contained({"+", "-", "*", "mod", "floordiv", "ceildiv"},
                            token)) {
      depth = ++inner.depth;
    }
    if (defining)
      *defining = std::max(*defining, depth);
    if (depth <= kMaxNesting)
      continue;
    std::string position =
        "input:" + utostr(text.drop_back(rest.size()).count('\n') + 1);
    std::string detail = "the text nests deeper than the limit of " +
                         utostr(kMaxNesting) + " levels";
    return make_error<CompileError>(CompileError::Kind::Value,
                                    (Twine(position) + ": " + detail).str(),
                                    CompileError::Parts{position, "", detail});
  }
  return Error::success();
}
