//===- Module.cpp - mlir_scatter._native ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"
#include "Linker.h"
#include "scatter/JIT/Session.h"
#include "scatter/Runtime/CostModel.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

using namespace mlir::scatter;
using namespace mlir::scatter::python;

static nb::bytes toBytes(const std::string &text) {
  return nb::bytes(text.data(), text.size());
}

static void bindSignature(nb::module_ &module) {
  module.attr("DYNAMIC") = kDynamic;
  nb::class_<ValueType>(module, "ValueType")
      .def_prop_ro("kind",
                   [](const ValueType &type) {
                     const char *names[] = {"scalar", "tensor", "memref"};
                     return names[static_cast<unsigned>(type.kind)];
                   })
      .def_prop_ro(
          "dtype",
          [](const ValueType &type) { return getName(type.element).data(); })
      .def_ro("shape", &ValueType::shape)
      .def_ro("strides", &ValueType::strides)
      .def_ro("offset", &ValueType::offset)
      .def_ro("written", &ValueType::written)
      .def_ro("name", &ValueType::name);
  nb::class_<Signature>(module, "Signature")
      .def_ro("name", &Signature::name)
      .def_ro("arguments", &Signature::arguments)
      .def_ro("results", &Signature::results)
      .def_ro("warnings", &Signature::warnings);
}

static void bindCompiler(nb::module_ &module) {
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init<>())
      .def_rw("target", &CompileOptions::target)
      .def_rw("entry", &CompileOptions::entry)
      .def_rw("pipeline_options", &CompileOptions::pipelineOptions)
      .def_rw("layouts", &CompileOptions::layouts)
      .def_rw("triple", &CompileOptions::triple)
      .def_rw("cpu", &CompileOptions::cpu)
      .def_rw("symbol", &CompileOptions::symbol)
      .def_rw("emit_llvm", &CompileOptions::emitLLVM)
      .def_rw("verify_each", &CompileOptions::verifyEach);
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("signature", &Kernel::getSignature);

  module.def("create_kernel",
             [](const std::string &text, const CompileOptions &options,
                const nb::bytes &cacheDirectory, uint64_t cacheBytes) {
               std::string directory = cacheDirectory.c_str();
               return runCompiler([&] {
                 return Kernel::create(text, options, directory, cacheBytes);
               });
             });
  module.def("compile_ahead", [](const std::string &text,
                                 const CompileOptions &options) {
    Artifact artifact = runCompiler([&] { return compile(text, options); });
    return std::pair(artifact.signature, toBytes(artifact.code));
  });
  module.def("run_linker", runLinker);
  module.def("run_optimizer_tool", [](const std::vector<nb::bytes> &arguments) {
    std::vector<char *> argv(arguments.size() + 1);
    for (auto [pointer, argument] : llvm::zip(argv, arguments))
      pointer = const_cast<char *>(argument.c_str());
    return runOptimizerTool(static_cast<int>(arguments.size()), argv.data());
  });
  module.def("library_table", [](const std::string &triple,
                                 const std::vector<std::string> &entries,
                                 const nb::bytes &description) {
    std::string bytes(description.c_str(), description.size());
    return toBytes(
        runCompiler([&] { return emitLibraryTable(triple, entries, bytes); }));
  });
  nb::class_<OpSummary>(module, "OpSummary")
      .def_ro("name", &OpSummary::name)
      .def_ro("location", &OpSummary::location)
      .def_ro("line", &OpSummary::line)
      .def_ro("arguments", &OpSummary::arguments)
      .def_ro("attributes", &OpSummary::attributes);
  module.def("describe_ops", [](const std::string &text) {
    return runCompiler([&] { return describeOps(text); });
  });
  module.def("run_passes",
             [](const std::string &text, const std::string &pipeline,
                bool allowUnregistered, bool generic, bool locations) {
               PassResult result = runCompiler([&] {
                 return runPasses(text, pipeline,
                                  {allowUnregistered, generic, locations});
               });
               nb::list remarks;
               for (const Remark &remark : result.remarks)
                 remarks.append(nb::make_tuple(toBytes(remark.location),
                                               toBytes(remark.message)));
               return std::pair(result.text, remarks);
             });
}

static void bindRuntime(nb::module_ &module) {
  module.def("num_threads", scatter_rt_num_threads);
  module.def("set_num_threads", scatter_rt_set_num_threads);
  module.def("times_chosen", scatter_rt_times_chosen);
  module.def("set_pool_limit", scatter_rt_set_pool_limit);
  module.def("empty_pool", scatter_rt_empty_pool);
  module.def("reset_peak_memory", scatter_rt_reset_peak_memory);
  module.def("memory_stats", [] {
    scatter_memory_stats stats = scatter_rt_memory_stats();
    return nb::make_tuple(stats.live_bytes, stats.peak_bytes,
                          stats.pooled_bytes, stats.pool_limit_bytes);
  });
}

NB_MODULE(_native, module) {
  // Kernels are cached for the life of the process.
  nb::set_leak_warnings(false);
  // A daemon thread may still be compiling.
  Py_AtExit(endIsolatedWork);
  bindArrays(module);
  bindSignature(module);
  bindCompiler(module);
  bindDispatcher(module);
  bindRuntime(module);
  bindGpu(module);
  bindTorch(module);
  bindShortcuts(module);
}
