//===- CustomOps.cpp - A model's regions as custom ops --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `mlir_scatter.onnx.accelerator.library` writes the description. It is made of
// 64-bit words, and then the name of the domain:
//
//   variants, the x86-64 level that each needs in ascending order, regions
//   for each region: inputs, outputs, the ONNX type of each, the rank of each,
//                    and the sizes of each input, -1 where dynamic
//
// The entries are those of each region in turn, one for each variant.

#include "../Runtime/Processor.h"
#include "Host.h"

#include <alloca.h>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

using namespace mlir::scatter;
using namespace mlir::scatter::ort;

// NOLINTBEGIN(readability-identifier-naming): the linker defines these.
extern "C" const int64_t scatter_library_description[];
extern "C" const scatter_entry scatter_library_entries[];
// NOLINTEND(readability-identifier-naming)

namespace {
struct Region : OrtCustomOp {
  char name[32];
  scatter_entry entry;
  int64_t numInputs, numOutputs;
  /// Those of the inputs, and then those of the outputs.
  const int64_t *types, *ranks;
  const int64_t *inputSizes;

  /// An array's words are its allocation, address, offset, sizes and strides.
  int64_t countWords(int64_t first, int64_t count) const {
    int64_t words = 0;
    for (int64_t i = first; i < first + count; ++i)
      words += 3 + 2 * ranks[i];
    return words;
  }
};

struct Node {
  const Region *region;
  Session *session;
};
} // namespace

static const Region &asRegion(const OrtCustomOp *op) {
  return *static_cast<const Region *>(op);
}

template <typename... Values>
static OrtStatus *fail(OrtErrorCode code, const char *format,
                       Values... values) {
  char message[sizeof(scatter_error::message) + 32] = "mlir-scatter: ";
  size_t used = strlen(message);
  snprintf(message + used, sizeof(message) - used, format, values...);
  return api->CreateStatus(code, message);
}

//===----------------------------------------------------------------------===//
// Running a node
//===----------------------------------------------------------------------===//

/// The code counts on the rank and the static sizes, which a model may have
/// declared wrongly.
static OrtStatus *packInput(OrtKernelContext *context, int64_t number,
                            int64_t rank, const int64_t *expected,
                            int64_t *words) {
  const OrtValue *value = nullptr;
  OrtTensorTypeAndShapeInfo *info = nullptr;
  void *data = nullptr;
  size_t actualRank = 0;
  int64_t *sizes = words + 3, *strides = sizes + rank;
  if (OrtStatus *status = api->KernelContext_GetInput(context, number, &value))
    return status;
  if (OrtStatus *status =
          api->GetTensorMutableData(const_cast<OrtValue *>(value), &data))
    return status;
  if (OrtStatus *status = api->GetTensorTypeAndShape(value, &info))
    return status;
  OrtStatus *status = api->GetDimensionsCount(info, &actualRank);
  if (!status)
    status = api->GetDimensions(info, sizes, rank);
  api->ReleaseTensorTypeAndShapeInfo(info);
  if (status)
    return status;
  if (actualRank != static_cast<size_t>(rank))
    return fail(ORT_INVALID_ARGUMENT,
                "expected input %" PRId64 " of rank %" PRId64 ", but got %zu",
                number, rank, actualRank);

  words[0] = words[1] = reinterpret_cast<int64_t>(data);
  words[2] = 0;
  for (int64_t d = rank, stride = 1; d-- > 0; stride *= sizes[d]) {
    strides[d] = stride;
    if (expected[d] >= 0 && expected[d] != sizes[d])
      return fail(ORT_INVALID_ARGUMENT,
                  "expected size %" PRId64 " on axis %" PRId64
                  " of input %" PRId64 ", but got %" PRId64,
                  expected[d], d, number, sizes[d]);
  }
  return nullptr;
}

static OrtStatus *compute(void *kernel, OrtKernelContext *context) noexcept {
  const auto &[region, session] = *static_cast<Node *>(kernel);
  int64_t inputs = region->numInputs;
  auto *arguments = static_cast<int64_t *>(alloca(
      region->countWords(0, inputs + region->numOutputs) * sizeof(int64_t)));
  int64_t *words = arguments;
  const int64_t *sizes = region->inputSizes;
  for (int64_t i = 0; i < inputs; ++i) {
    if (OrtStatus *status =
            packInput(context, i, region->ranks[i], sizes, words))
      return status;
    sizes += region->ranks[i];
    words += region->countWords(i, 1);
  }

  NodeRun run{*session, context, region->ranks + inputs};
  scatter_host host = run.getHost();
  int32_t status =
      scatter_rt_invoke_on(&host, region->entry, arguments, words, nullptr, 0);
  if (status == SCATTER_OK)
    return nullptr;
  return fail(status == SCATTER_MEMORY_ERROR ? ORT_FAIL : ORT_INVALID_ARGUMENT,
              "%s", scatter_rt_error_message());
}

static OrtStatus *createNode(const OrtCustomOp *op, const OrtApi *,
                             const OrtKernelInfo *info,
                             void **kernel) noexcept {
  Session *session = nullptr;
  if (OrtStatus *status = joinSession(info, session))
    return status;
  *kernel = malloc(sizeof(Node));
  if (!*kernel) {
    leaveSession(session);
    return fail(ORT_FAIL, "%s", "out of memory");
  }
  *static_cast<Node *>(*kernel) = {&asRegion(op), session};
  return nullptr;
}

static void destroyNode(void *kernel) {
  if (kernel)
    leaveSession(static_cast<Node *>(kernel)->session);
  free(kernel);
}

//===----------------------------------------------------------------------===//
// Registration
//===----------------------------------------------------------------------===//

static void setFunctions(OrtCustomOp &op) {
  using Op = const OrtCustomOp *;
  op.version = kApiVersion;
  op.CreateKernelV2 = createNode;
  op.KernelComputeV2 = compute;
  op.KernelDestroy = destroyNode;
  op.GetName = [](Op op) -> const char * { return asRegion(op).name; };
  op.GetExecutionProviderType = [](Op) -> const char * { return nullptr; };
  op.GetInputTypeCount = [](Op op) { return size_t(asRegion(op).numInputs); };
  op.GetOutputTypeCount = [](Op op) { return size_t(asRegion(op).numOutputs); };
  op.GetInputType = [](Op op, size_t i) {
    return ONNXTensorElementDataType(asRegion(op).types[i]);
  };
  op.GetOutputType = [](Op op, size_t i) {
    return op->GetInputType(op, asRegion(op).numInputs + i);
  };
  op.GetInputCharacteristic = op.GetOutputCharacteristic = [](Op, size_t) {
    return INPUT_OUTPUT_REQUIRED;
  };
  op.GetInputMemoryType = [](Op, size_t) { return OrtMemTypeDefault; };
}

static int64_t getCpuLevel() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return 1;
  if (!(__builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")))
    return 3;
#endif
  return 4;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Region *regions = nullptr;
static OrtCustomOpDomain *domain = nullptr;

__attribute__((destructor)) static void releaseDomain() {
  if (domain)
    api->ReleaseCustomOpDomain(domain);
  free(regions);
  domain = nullptr;
  regions = nullptr;
}

static OrtStatus *createDomain() {
  const int64_t *word = scatter_library_description;
  int64_t variants = *word++, best = variants - 1;
  while (best >= 0 && word[best] > getCpuLevel())
    --best;
  if (best < 0)
    return fail(ORT_FAIL,
                "the library was compiled for x86-64-v%" PRId64
                ", which this CPU lacks; accelerate the model without --cpu",
                word[0]);
  word += variants;

  int64_t count = *word++;
  regions = static_cast<Region *>(calloc(count + 1, sizeof(Region)));
  if (!regions)
    return fail(ORT_FAIL, "%s", "out of memory");
  for (int64_t number = 0; number < count; ++number) {
    Region &region = regions[number];
    setFunctions(region);
    snprintf(region.name, sizeof(region.name), "Region%" PRId64, number);
    region.entry = scatter_library_entries[number * variants + best];
    region.numInputs = *word++;
    region.numOutputs = *word++;
    region.types = word;
    region.ranks = word += region.numInputs + region.numOutputs;
    region.inputSizes = word += region.numInputs + region.numOutputs;
    for (int64_t i = 0; i < region.numInputs; ++i)
      word += region.ranks[i];
  }
  OrtStatus *status =
      api->CreateCustomOpDomain(reinterpret_cast<const char *>(word), &domain);
  for (int64_t number = 0; number < count && !status; ++number)
    status = api->CustomOpDomain_Add(domain, &regions[number]);
  return status;
}

// NOLINTNEXTLINE(readability-identifier-naming): ONNX Runtime looks it up.
extern "C" OrtStatus *RegisterCustomOps(OrtSessionOptions *options,
                                        const OrtApiBase *base) {
  runtime::Lock lock(mutex);
  if (!domain) {
    api = base->GetApi(kApiVersion);
    if (!api)
      return base->GetApi(1)->CreateStatus(
          ORT_FAIL,
          "mlir-scatter: the library needs ONNX Runtime 1.18 or later");
    if (OrtStatus *status = createDomain()) {
      releaseDomain();
      return status;
    }
  }
  return api->AddCustomOpDomain(options, domain);
}
