/* The test kernels, for the simulated runtime. */
#include <cuda_runtime_api.h>

#include "kernel_thread.hpp"

extern "C" {
#include "sim/sim.h"
#include "sim/stub.h"
}

template <auto Body> struct simulated;

template <class... Params, void (*Body)(const thread_info &, Params...)> struct simulated<Body> {
    static constexpr sim_stub stub(const char *name, bool slow) {
        return {SIM_STUB_MAGIC, name, params, sizeof...(Params), slow, run};
    }

  private:
    static constexpr sim_param params[] = {
        {sizeof(Params), alignof(Params), is_address<Params>::value}..., {}};

    static void run(const sim_launch *launch, void *const *args) {
        unpack(*launch, args, std::index_sequence_for<Params...>());
    }

    template <size_t... I>
    static void unpack(const sim_launch &launch, [[maybe_unused]] void *const *args,
                       std::index_sequence<I...> /*indices*/) {
        Body({0, 1, report_of(launch.grid, launch.block, launch.cluster, launch.shared_bytes)},
             load<Params>(args[I])...);
    }
};

static void linger(uint32_t /*microseconds*/) {}

static void touch_shared_memory(uint32_t /*bytes*/) {}

static void fault() {
    sim_fault(cudaErrorLaunchFailure);
}

#define EXPORT_BODY(name, slow)                                                                    \
    static constexpr sim_stub name##_stub = simulated<name##_body>::stub(#name, slow);             \
    extern "C" const stf_function name = {&name##_stub,                                            \
                                          stf_resolve_here_,                                       \
                                          host_version<name##_body>::run,                          \
                                          host_version<name##_body>::signature,                    \
                                          {0, 0}}

#include "kernel_bodies.hpp"
