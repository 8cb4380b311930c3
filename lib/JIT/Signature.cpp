//===- Signature.cpp - What a compiled function takes and gives -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Signature.h"

using namespace mlir;
using namespace mlir::scatter;
namespace json = llvm::json;

namespace {
struct ElementInfo {
  llvm::StringLiteral name;
  int64_t bytes;
};
} // namespace

constexpr ElementInfo kElements[kNumElementTypes] = {
    {"bool", 1},    {"int8", 1},      {"int16", 2},      {"int32", 4},
    {"int64", 8},   {"uint8", 1},     {"uint16", 2},     {"uint32", 4},
    {"uint64", 8},  {"float16", 2},   {"bfloat16", 2},   {"float32", 4},
    {"float64", 8}, {"complex64", 8}, {"complex128", 16}};

llvm::StringRef scatter::getName(ElementType type) {
  return kElements[static_cast<unsigned>(type)].name;
}

int64_t scatter::getByteWidth(ElementType type) {
  return kElements[static_cast<unsigned>(type)].bytes;
}

size_t ValueType::getNumWords() const {
  if (kind == Kind::Scalar)
    return llvm::divideCeil(getByteWidth(element), sizeof(int64_t));
  return 3 + 2 * shape.size();
}

json::Value scatter::toJSON(const ValueType &type) {
  return json::Object{{"kind", static_cast<int>(type.kind)},
                      {"element", static_cast<int>(type.element)},
                      {"shape", type.shape},
                      {"strides", type.strides},
                      {"offset", type.offset},
                      {"written", type.written},
                      {"noalias", type.noalias},
                      {"name", type.name}};
}

json::Value scatter::toJSON(const Signature &signature) {
  return json::Object{{"name", signature.name},
                      {"arguments", signature.arguments},
                      {"results", signature.results}};
}

bool scatter::fromJSON(const json::Value &value, ValueType &type,
                       json::Path path) {
  json::ObjectMapper object(value, path);
  int kind = 0, element = 0;
  if (!object || !object.map("kind", kind) || !object.map("element", element))
    return false;
  type.kind = static_cast<ValueType::Kind>(kind);
  type.element = static_cast<ElementType>(element);
  return object.map("shape", type.shape) &&
         object.map("strides", type.strides) &&
         object.map("offset", type.offset) &&
         object.map("written", type.written) &&
         object.map("noalias", type.noalias) && object.map("name", type.name);
}

bool scatter::fromJSON(const json::Value &value, Signature &signature,
                       json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", signature.name) &&
         object.map("arguments", signature.arguments) &&
         object.map("results", signature.results);
}
