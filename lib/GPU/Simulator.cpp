//===- Simulator.cpp - NVVM kernels on CPU threads ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/GPU/Simulator.h"

#include "RaceDetector.h"
#include "SimulatedKernel.h"
#include "scatter/Runtime/Runtime.h"
#include "llvm/Support/FormatVariadic.h"

#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <random>

using namespace mlir;
using namespace mlir::scatter;
using llvm::Error;

/// Fills memory that nothing has written: a NaN, or a huge index.
constexpr int kPoison = 0xff;
constexpr uint64_t kMaxThreadsPerBlock = 1024;
/// Short enough to need no memory itself.
constexpr const char *kOutOfMemory = "out of memory";

namespace {
struct alignas(kSimulatedAlignment) Chunk {
  char bytes[kSimulatedAlignment];
};

struct AddressRange {
  bool contains(uintptr_t address, size_t bytes) const {
    return address >= begin && address <= end && bytes <= end - address;
  }
  uintptr_t begin, end;
};

/// What the blocks of one launch share.
struct Grid {
  void fail(const Twine &why) {
    std::scoped_lock lock(mutex);
    if (!failed.exchange(true))
      failure = why.str();
  }

  const SimulatedKernel &kernel;
  KernelLaunch launch;
  uint64_t seed;
  SmallVector<AddressRange> buffers = {};
  std::vector<uint32_t> blockOrder = {};
  std::optional<RaceDetector> races = std::nullopt;
  std::atomic<bool> failed = false;
  std::mutex mutex = {};
  std::string failure = {};
};

class ThreadBlock {
public:
  ThreadBlock(Grid &grid, uint32_t number);
  void run();

private:
  struct Thread : SimulatedThread {
    ThreadBlock *block;
    uint32_t number;
  };

  static void *access(SimulatedThread *state, void *address, uint32_t bytes,
                      uint32_t alignment, uint32_t kind);
  void fail(const Thread &thread, const Twine &what);

  Grid &grid;
  uint32_t number, epoch = 0;
  std::vector<Thread> threads;
  std::vector<Chunk> shared, frames;
  AddressRange sharedRange;
  RaceDetector sharedRaces;
  /// Takes the place of memory that a thread must not touch.
  std::array<Chunk, 16> sink = {};
};
} // namespace

static float addFlushing(float *address, float value) {
  auto flush = [](float number) {
    return std::fpclassify(number) == FP_SUBNORMAL ? std::copysign(0.0F, number)
                                                   : number;
  };
  float old = 0, sum = 0;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do
    sum = flush(flush(old) + flush(value));
  while (!__atomic_compare_exchange(address, &old, &sum, /*weak=*/true,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return old;
}

static uint64_t volume(const std::array<uint32_t, 3> &sizes) {
  return uint64_t{sizes[0]} * sizes[1] * sizes[2];
}

static std::array<uint32_t, 3> unflatten(uint32_t number,
                                         const std::array<uint32_t, 3> &sizes) {
  return {number % sizes[0], number / sizes[0] % sizes[1],
          number / sizes[0] / sizes[1]};
}

ThreadBlock::ThreadBlock(Grid &grid, uint32_t number)
    : grid(grid), number(number), threads(volume(grid.launch.block)),
      shared(llvm::divideCeil(grid.kernel.sharedBytes, sizeof(Chunk)) + 1) {
  size_t frameChunks = grid.kernel.frameBytes / sizeof(Chunk) + 1;
  frames.resize(frameChunks * threads.size());
  std::memset(shared.data(), kPoison, shared.size() * sizeof(Chunk));
  auto sharedBegin = reinterpret_cast<uintptr_t>(shared.data());
  sharedRange = {sharedBegin, sharedBegin + grid.kernel.sharedBytes};

  const KernelLaunch &launch = grid.launch;
  for (auto [index, thread] : llvm::enumerate(threads))
    thread = {{unflatten(index, launch.block), launch.block,
               unflatten(number, launch.grid), launch.grid, /*resumeAt=*/0,
               launch.parameters.data(), shared.front().bytes,
               frames[index * frameChunks].bytes, access, addFlushing},
              this,
              static_cast<uint32_t>(index)};
}

void ThreadBlock::fail(const Thread &thread, const Twine &what) {
  grid.fail("in kernel '" + Twine(grid.launch.name) + "', thread " +
            Twine(thread.number) + " of block " + Twine(number) + " " + what);
}

static StringRef describe(AccessKind kind) {
  return kind == AccessKind::Read    ? "a read"
         : kind == AccessKind::Write ? "a write"
                                     : "an atomic access";
}

void *ThreadBlock::access(SimulatedThread *state, void *address, uint32_t bytes,
                          uint32_t alignment, uint32_t kind) {
  Thread &thread = *static_cast<Thread *>(state);
  ThreadBlock &block = *thread.block;
  auto at = reinterpret_cast<uintptr_t>(address);
  bool isShared = block.sharedRange.contains(at, bytes);
  auto what = static_cast<AccessKind>(kind);
  if (!isShared && llvm::none_of(block.grid.buffers, [&](AddressRange range) {
        return range.contains(at, bytes);
      })) {
    block.fail(thread, "makes " + describe(what) + " outside its buffers");
    return block.sink.data();
  }
  if ((at & (alignment - 1)) != 0) {
    block.fail(thread, "makes " + describe(what) + " that is not aligned to " +
                           Twine(alignment) + " bytes");
    return block.sink.data();
  }
  if (block.grid.races) {
    RaceDetector &races = isShared ? block.sharedRaces : *block.grid.races;
    std::optional<AccessKind> other;
    try {
      other = races.record(at, bytes, what,
                           {block.number, thread.number, block.epoch});
    } catch (const std::bad_alloc &) {
      block.grid.fail(kOutOfMemory);
    }
    if (other)
      block.fail(thread, "makes " + describe(what) + " that races with " +
                             describe(*other) + " in " +
                             (isShared ? "shared" : "global") + " memory");
  }
  return address;
}

void ThreadBlock::run() {
  std::mt19937_64 random(grid.seed + 0x9e3779b97f4a7c15 * (number + 1));
  std::vector<Thread *> running, waiting;
  for (Thread &thread : threads)
    running.push_back(&thread);

  while (!running.empty()) {
    while (!running.empty()) {
      if (grid.failed.load(std::memory_order_relaxed))
        return;
      Thread *&thread = running[((random() >> 32) * running.size()) >> 32];
      Pause pause = grid.kernel.step(thread);
      if (pause == Pause::Preempted)
        continue;
      if (pause == Pause::Barrier)
        waiting.push_back(thread);
      thread = running.back();
      running.pop_back();
    }
    for (Thread *thread : waiting)
      if (waiting.size() != threads.size() ||
          thread->resumeAt != waiting.front()->resumeAt)
        return fail(*thread, "waits at a barrier that others do not reach");
    std::swap(running, waiting);
    ++epoch;
  }
}

/// The bytes from the lowest to the highest element of a memref.
static AddressRange getRange(ArrayRef<uint64_t> words, BufferParameter buffer) {
  if (buffer.elementBytes == 0)
    return {0, UINTPTR_MAX};
  words = words.drop_front(buffer.firstWord);
  uint64_t first = words[1] + words[2] * buffer.elementBytes;
  AddressRange range{first, first + buffer.elementBytes};
  for (unsigned dim = 0; dim < buffer.rank; ++dim) {
    uint64_t size = words[3 + dim], stride = words[3 + buffer.rank + dim];
    if (size == 0)
      return {0, 0};
    (static_cast<int64_t>(stride) < 0 ? range.begin : range.end) +=
        (size - 1) * stride * buffer.elementBytes;
  }
  return range;
}

Error Simulator::launch(const KernelLaunch &launch) {
  llvm::Expected<const SimulatedKernel *> kernel =
      getSimulatedKernel(launch.image, launch.name);
  if (!kernel)
    return kernel.takeError();
  Grid grid{**kernel, launch, options.seed * 1000003 + launches.size()};
  uint64_t blocks = volume(launch.grid), threads = volume(launch.block);
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 ||
      threads > kMaxThreadsPerBlock ||
      launch.parameters.size() != grid.kernel.numParameters)
    return llvm::createStringError(llvm::formatv(
        "cannot launch '{0}' with {1} blocks of {2} threads and {3} parameters",
        launch.name, blocks, threads, launch.parameters.size()));
  launches.emplace_back(launch.name, blocks);

  for (BufferParameter buffer : grid.kernel.buffers)
    grid.buffers.push_back(getRange(launch.parameters, buffer));
  grid.blockOrder.resize(blocks);
  std::iota(grid.blockOrder.begin(), grid.blockOrder.end(), 0);
  llvm::shuffle(grid.blockOrder.begin(), grid.blockOrder.end(),
                std::mt19937_64(grid.seed));

  scatter_task runBlock = [](void *context, int64_t index) {
    Grid &grid = *static_cast<Grid *>(context);
    try {
      if (!grid.failed)
        ThreadBlock(grid, grid.blockOrder[index]).run();
    } catch (const std::bad_alloc &) {
      grid.fail(kOutOfMemory);
    }
  };
  if (options.detectRaces) {
    grid.races.emplace();
    for (int64_t index : llvm::seq<int64_t>(static_cast<int64_t>(blocks)))
      runBlock(&grid, index);
  } else {
    scatter_rt_parallel_for(static_cast<int64_t>(blocks), runBlock, &grid);
  }
  return grid.failed ? llvm::createStringError(grid.failure) : Error::success();
}

llvm::Expected<void *> Simulator::allocate(size_t bytes) {
  return std::memset(scatter_rt_alloc(1, 1, static_cast<int64_t>(bytes)),
                     kPoison, bytes);
}

Error Simulator::deallocate(void *memory) {
  scatter_rt_free(memory);
  return Error::success();
}

Error Simulator::upload(void *target, const void *source, size_t bytes) {
  std::copy_n(static_cast<const char *>(source), bytes,
              static_cast<char *>(target));
  return Error::success();
}

Error Simulator::download(void *target, const void *source, size_t bytes) {
  return upload(target, source, bytes);
}
