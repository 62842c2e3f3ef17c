/* What concerns the simulation as a whole: its settings, its reset and its totals. */
#include "sim.h"

#include "call.h"
#include "capture.h"
#include "chance.h"
#include "context.h"
#include "cost.h"
#include "device.h"
#include "executable.h"
#include "handle.h"
#include "kernel.h"
#include "memory.h"

#define DEFAULT_SETTINGS                                                                           \
    {                                                                                              \
        .device_count = 1, .device_bytes = (size_t)1 << 30, .host_bytes = (size_t)1 << 30,         \
        .early_percent = 25, .reuse_percent = 50, .generated_blocks = 1, .crowding_ns = 500,       \
        .driver_version = CUDART_VERSION, .capability = 90, .ptx_version = 90                      \
    }

static struct sim_settings settings = DEFAULT_SETTINGS;

struct sim_settings *sim_settings(void) {
    return &settings;
}

void sim_reset(uint64_t seed) {
    sim_reset_calls();
    sim_reset_captures();
    sim_reset_costs();
    sim_reset_kernels();
    sim_reset_executables();

    /* Queued work and objects refer to blocks, and those to pools and devices. */
    sim_reset_streams();
    sim_reset_handles();
    sim_reset_blocks();
    sim_reset_memory();
    sim_reset_pools();
    sim_reset_devices();
    sim_reset_contexts();

    settings = (struct sim_settings)DEFAULT_SETTINGS;
    sim_seed(seed);
}

struct sim_usage sim_usage(void) {
    struct sim_usage usage = {
        .streams = sim_handle_count(SIM_STREAM),
        .events = sim_handle_count(SIM_EVENT),
        .pools = sim_private_pools(),
        .graphs = sim_handle_count(SIM_GRAPH),
        .executables = sim_handle_count(SIM_EXECUTABLE),
        .executable_bytes = sim_executable_bytes(),
    };
    sim_memory_usage(&usage);
    sim_device_usage(&usage);
    return usage;
}
