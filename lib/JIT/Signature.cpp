//===- Signature.cpp - What a compiled function takes and gives -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Signature.h"

using namespace mlir;
using namespace mlir::scatter;
namespace json = llvm::json;

namespace {
struct ElementInfo {
  llvm::StringLiteral name, mlirName;
  int64_t bytes;
};
} // namespace

constexpr ElementInfo kElements[kNumElementTypes] = {
    {"bool", "i1", 1},
    {"int8", "i8", 1},
    {"int16", "i16", 2},
    {"int32", "i32", 4},
    {"int64", "i64", 8},
    {"uint8", "ui8", 1},
    {"uint16", "ui16", 2},
    {"uint32", "ui32", 4},
    {"uint64", "ui64", 8},
    {"float16", "f16", 2},
    {"bfloat16", "bf16", 2},
    {"float32", "f32", 4},
    {"float64", "f64", 8},
    {"complex64", "complex<f32>", 8},
    {"complex128", "complex<f64>", 16},
    {"float8_e3m4", "f8E3M4", 1},
    {"float8_e4m3", "f8E4M3", 1},
    {"float8_e4m3b11fnuz", "f8E4M3B11FNUZ", 1},
    {"float8_e4m3fn", "f8E4M3FN", 1},
    {"float8_e4m3fnuz", "f8E4M3FNUZ", 1},
    {"float8_e5m2", "f8E5M2", 1},
    {"float8_e5m2fnuz", "f8E5M2FNUZ", 1},
    {"float8_e8m0fnu", "f8E8M0FNU", 1},
    {"float4_e2m1fn", "f4E2M1FN", 1},
    {"int4", "i4", 1},
    {"uint4", "ui4", 1}};

llvm::StringRef scatter::getName(ElementType type) {
  return kElements[static_cast<unsigned>(type)].name;
}

llvm::StringRef scatter::getMLIRName(ElementType type) {
  return kElements[static_cast<unsigned>(type)].mlirName;
}

int64_t scatter::getByteWidth(ElementType type) {
  return kElements[static_cast<unsigned>(type)].bytes;
}

std::optional<ElementType>
scatter::findElementType(llvm::function_ref<bool(ElementType)> matches) {
  for (unsigned number = 0; number < kNumElementTypes; ++number)
    if (matches(static_cast<ElementType>(number)))
      return static_cast<ElementType>(number);
  return std::nullopt;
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
                      {"readFirst", type.readFirst},
                      {"name", type.name}};
}

json::Value scatter::toJSON(const Signature &signature) {
  return json::Object{{"name", signature.name},
                      {"arguments", signature.arguments},
                      {"results", signature.results},
                      {"warnings", signature.warnings}};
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
         object.map("noalias", type.noalias) &&
         object.mapOptional("readFirst", type.readFirst) &&
         object.map("name", type.name);
}

bool scatter::fromJSON(const json::Value &value, Signature &signature,
                       json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", signature.name) &&
         object.map("arguments", signature.arguments) &&
         object.map("results", signature.results) &&
         object.mapOptional("warnings", signature.warnings);
}
