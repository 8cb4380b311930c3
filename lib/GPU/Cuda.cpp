//===- Cuda.cpp - A thin shim over the CUDA driver ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/GPU/Cuda.h"

using namespace mlir::scatter;
using llvm::Error;
using llvm::Expected;

static Error toError(int32_t status) {
  if (status == SCATTER_OK)
    return Error::success();
  return llvm::createStringError(llvm::Twine(scatter_rt_error_message()));
}

Expected<std::unique_ptr<CudaStream>> CudaStream::open(int ordinal,
                                                       uintptr_t stream) {
  scatter_cuda *cuda = nullptr;
  if (Error error = toError(
          scatter_cuda_open(ordinal, llvm::bit_cast<void *>(stream), &cuda)))
    return std::move(error);
  return std::unique_ptr<CudaStream>(new CudaStream(cuda));
}

void CudaStream::deallocateAll() { scatter_cuda_free_all(cuda); }

std::unique_ptr<CudaStream> CudaStream::split(void *memory) {
  scatter_cuda *owner = nullptr;
  if (scatter_cuda_split(cuda, memory, &owner) != SCATTER_OK)
    throw std::bad_alloc();
  return std::unique_ptr<CudaStream>(new CudaStream(owner));
}

Expected<void *> CudaStream::allocate(size_t bytes) {
  void *memory = nullptr;
  int32_t status = scatter_cuda_allocate(cuda, bytes, &memory);
  if (status == SCATTER_GPU_ERROR)
    return toError(status);
  return memory;
}

Error CudaStream::deallocate(void *memory) {
  return toError(scatter_cuda_free(cuda, memory));
}

Error CudaStream::upload(void *target, const void *source, size_t bytes) {
  return toError(scatter_cuda_upload(cuda, target, source, bytes));
}

Error CudaStream::download(void *target, const void *source, size_t bytes) {
  return toError(scatter_cuda_download(cuda, target, source, bytes));
}

Error CudaStream::copy(void *target, const void *source, size_t bytes) {
  return toError(scatter_cuda_copy(cuda, target, source, bytes));
}

Error CudaStream::synchronize() { return toError(scatter_cuda_wait(cuda)); }

Error CudaStream::launch(const KernelLaunch &launch) {
  auto words = llvm::to_vector_of<uint64_t>(launch.grid);
  llvm::append_range(words, launch.block);
  llvm::append_range(words, launch.parameters);
  llvm::StringRef image = launch.image.bytes;
  return toError(scatter_rt::getDeviceCalls(cuda).launch(
      cuda, {image.data(), image.size(), launch.image.hash, launch.name,
             words.data(), words.size()}));
}
