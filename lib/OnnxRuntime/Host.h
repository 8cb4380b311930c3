//===- Host.h - ONNX Runtime as a kernel's host -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_ONNXRUNTIME_HOST_H
#define SCATTER_LIB_ONNXRUNTIME_HOST_H

#include "scatter/Runtime/Runtime.h"

#include <onnxruntime_c_api.h>

namespace mlir::scatter::ort {

/// The oldest version that has all that the library calls.
constexpr uint32_t kApiVersion = 18;

/// Set once, before any kernel is made.
extern const OrtApi *api;

/// What the nodes of one session share: its allocator and its thread count.
struct Session;

OrtStatus *joinSession(const OrtKernelInfo *info, Session *&session);
void leaveSession(Session *session);

/// One run of a node, on the session's threads and into the node's outputs.
struct NodeRun {
  Session &session;
  OrtKernelContext *context;
  /// The rank of each output.
  const int64_t *ranks;

  scatter_host getHost();
};

} // namespace mlir::scatter::ort

#endif // SCATTER_LIB_ONNXRUNTIME_HOST_H
