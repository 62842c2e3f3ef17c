/* A simulated CUDA runtime, linked in place of cudart. This header is how tests steer it.
 *
 * - Device addresses are not mapped, so host code that touches one crashes. Kernels, copies and
 *   memsets may touch only memory that is allocated at that point in stream and graph order. A
 *   kernel may touch another device's only if that is from a pool which has let it in.
 *   Fresh memory holds SIM_POISON.
 * - Work runs late: when a call has to wait for it, and in seeded random portions before that. It
 *   runs on the thread of that call. A graph's nodes, its children's nodes and the streams that
 *   a wait needs run in a seeded legal order.
 * - A call that breaks one of CUDA's rules fails, and is also recorded as a violation, so that
 *   ignoring its status does not hide it. Pageable memory in a graph node counts as one. What a
 *   correct program can meet is no violation: lack of memory, a refused patch, a device fault,
 *   a call that a capture does not allow.
 * - Generated kernels are compiled for the CPU, and run thread by thread: see jit/.
 *
 * Any thread may make CUDA calls. Call the functions here while no other thread does. */
#ifndef STF_TESTS_SIM_SIM_H
#define STF_TESTS_SIM_SIM_H

#include <cuda_runtime_api.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_POISON 0xDB
#define SIM_MAX_DEVICES 16

/* What each node of an executable takes from its device's memory. */
#define SIM_NODE_BYTES 2048

/* Which of a graph's ready nodes runs next. Slow kernels always go last. */
enum sim_order {
    SIM_ORDER_MIXED, /* one of the others, drawn for each launch */
    SIM_ORDER_RANDOM,
    SIM_ORDER_LAST_ADDED,
    SIM_ORDER_LAST_READY,
    SIM_ORDER_FIRST_ADDED
};

struct sim_settings {
    int device_count;    /* 1; with 0, calls return cudaErrorNoDevice */
    bool no_driver;      /* calls return cudaErrorInsufficientDriver */
    size_t device_bytes; /* 1 GiB on each device, for allocations, graph memory and executables */
    size_t host_bytes;   /* 1 GiB, for pinned and managed memory together */

    /* 0: all devices have peer access to each other. Otherwise those in each group of this many. */
    int peer_group;
    int smaller_device; /* 0; otherwise that one reports half the multiprocessors */

    enum sim_order order;
    unsigned early_percent;   /* 25: calls after which some queued work runs unasked */
    unsigned reuse_percent;   /* 50: device allocations that take a freed address if one fits */
    unsigned refusal_percent; /* 0: valid patches that are refused all the same */

    /* 0: what launching a graph of several roots takes, on the real clock and the simulated one. */
    unsigned branched_launch_us;
    unsigned crowding_ns; /* 500: for each node of a wide graph; see sim_set_kernel_cost */

    /* 1: the most blocks of a generated kernel on each of the 8 multiprocessors. */
    unsigned generated_blocks;

    int driver_version; /* CUDART_VERSION; one of an older major version acts as no_driver */
    int capability;     /* 90; it is only reported */

    int ptx_version;            /* 90: the architecture that the tests' kernels were compiled for */
    const char *dynamic_kernel; /* the name of one that counts as using dynamic parallelism */
    size_t pool_granule;        /* 0; otherwise a pool takes memory in multiples of this */
    bool has_watchdog;
    bool host_stands_still;         /* as the doorbell kernel sees it */
    bool refuses_cooperative_grids; /* as too large, though the devices claim to take them */
    bool shut_down; /* calls return cudaErrorCudartUnloading, as when the process is ending */

    /* Features that the devices deny having. */
    bool no_cooperative_launch;
    bool no_clusters;
    bool no_memory_pools;
    bool no_host_pools;
    bool no_concurrent_managed_access;
};

/* Drops all objects, queued work, faults, violations and counts, and restores the settings. */
void sim_reset(uint64_t seed);

/* The settings in force, to be changed in place at any time. */
struct sim_settings *sim_settings(void);

/* CUDA contexts. A thread starts with none, and no device is started. Destroying one, or resetting
 * its device, ends its streams, events and graphs. */

/* On the current device. A green one with that many multiprocessors, or for 0 an ordinary one. */
struct CUctx_st *sim_context_create(int multiprocessors);
cudaError_t sim_context_destroy(struct CUctx_st *context);

/* Whether the device's primary context is active. */
bool sim_is_started(int device);

/* Violations. */

/* The first since the last reset or clearing, in words; NULL if there was none. */
const char *sim_violation(void);
void sim_clear_violation(void);

/* Counts. */

/* Calls of one function, such as "cudaGraphLaunch", or of all for NULL. cudaGetLastError,
 * cudaGetErrorName and cudaGetErrorString are never counted, and never made to fail. Nor are the
 * driver's functions that only read or restore a thread's state. */
uint64_t sim_calls(const char *function);

/* Programs compiled since the process began. Libraries outlive resets, as the engine keeps
 * them, and are no part of the usage. The same goes for pools without internal dependencies. */
uint64_t sim_compiled_programs(void);
uint64_t sim_compiled_units(void);
uint64_t sim_checked_programs(void); /* by the front end alone */
uint64_t sim_host_versions(void);    /* of loops from text, that have been loaded */

/* Calls the function inside the calling thread's next compile. */
void sim_during_next_compile(void (*function)(void *user), void *user);

struct sim_usage {
    size_t streams, events, pools, graphs, executables;
    size_t allocations;      /* of every kind, and those that a graph has made and not freed */
    size_t device_bytes;     /* on all devices: all that counts against sim_settings.device_bytes */
    size_t graph_bytes;      /* the part of that which is kept for mem-alloc nodes until a trim */
    size_t executable_bytes; /* and the part that executables take */
    size_t host_bytes;
};
struct sim_usage sim_usage(void);

struct sim_graph_summary {
    size_t nodes, edges, roots, children;

    /* These take in the children, as they were when the graph was instantiated. */
    size_t kernels, copies, memsets, hosts, allocs, frees;
    size_t conditionals; /* their bodies are taken in too */
    size_t programmatic_edges;
    size_t alloc_bytes;
    int lowest_priority, highest_priority; /* as numbers, among 0 and those in effect */
};
/* The graph that was launched last. */
struct sim_graph_summary sim_last_graph(void);

/* Injected failures. One is armed at a time. */

/* Makes the nth call from now, counting from 1, of `function` (NULL: of any) return `error`.
 * The call then does nothing, except that one which frees, destroys, synchronises or ends a
 * capture still does so: a caller could not recover otherwise. */
void sim_fail_call(const char *function, uint64_t nth, cudaError_t error);

/* The same for every call of `function` from now on. */
void sim_fail_calls(const char *function, cudaError_t error);

/* For any other pattern: `judge` is asked before each call, under the simulation's lock, and
 * returns its error or cudaSuccess. It may call sim_fault. */
void sim_fail_calls_by(cudaError_t (*judge)(const char *function));

/* Disarms. Returns the name of the function that was made to fail, or NULL if none was. */
const char *sim_stop_failing(void);

/* A fault on the device: queued work is dropped, host nodes too, and nearly every call returns
 * `error` until the next reset. */
void sim_fault(cudaError_t error);
bool sim_has_faulted(void);

/* The clock, which only cudaEventElapsedTime shows. It has no bearing on the order of work.
 *
 * A kernel, copy, memset or host function takes 1 us. A graph takes the longer of its critical path
 * and crowding_ns for each node beyond the 16th at its depth. A conditional node counts as one run
 * of its longer body. The host takes no time, except where it waits. */

/* For launches from now until the next reset. The name is kept, not copied, and is such as "k_add"
 * or "stf_loop_axpy". */
void sim_set_kernel_cost(const char *kernel, double microseconds);

struct sim_priced_launch {
    const char *kernel;
    dim3 grid, block;
    const void *args; /* all their bytes */
    size_t args_size;
};

/* Until the next reset, `price` gives the microseconds of each launch of a kernel that has no cost
 * set. It is called under the simulation's lock. */
void sim_price_kernels_by(double (*price)(const struct sim_priced_launch *launch));

/* Scheduling. */

/* Queues work that lasts until `released` returns true. A call that has to wait for it polls in
 * real time, and lets other threads in meanwhile. */
cudaError_t sim_hold_stream(cudaStream_t stream, bool (*released)(void *user), void *user);

/* Whether any stream has unfinished work. Runs none of it. */
bool sim_is_busy(void);

#endif
