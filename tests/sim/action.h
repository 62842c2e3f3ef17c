/* An action is one piece of work with its values: what a stream runs, or a graph's node. It is
 * shared, and never changed once it is, which is how a launch keeps the values it was made with. */
#ifndef STF_TESTS_SIM_ACTION_H
#define STF_TESTS_SIM_ACTION_H

#include "block.h"
#include "stub.h"

enum sim_action_kind {
    SIM_ACTION_EMPTY,
    SIM_ACTION_KERNEL,
    SIM_ACTION_COPY,
    SIM_ACTION_MEMSET,
    SIM_ACTION_HOST,
    SIM_ACTION_ALLOC,
    SIM_ACTION_FREE,
    SIM_ACTION_CONDITIONAL,
    SIM_ACTION_CHILD
};

struct sim_conditional;
struct sim_snapshot;

struct sim_action {
    size_t references;
    enum sim_action_kind kind;
    bool slow;
    enum sim_memory target_memory, source_memory; /* as they were when the action was made */
    union {
        struct {
            const void *handle;
            struct sim_launch launch;
        } kernel;
        struct {
            void *target;
            const void *source; /* NULL: `bytes` */
            size_t size;
        } copy;
        struct cudaMemsetParams memset;
        struct cudaHostNodeParams host;
        struct sim_block *block;
        struct sim_snapshot *child;
        struct sim_conditional *conditional;
    } as;
    size_t byte_count;
    unsigned char bytes[]; /* a kernel's arguments, or a staged copy's source */
};

/* These return a reference. Those with a status check their arguments as CUDA does. */
struct sim_action *sim_action_new(enum sim_action_kind kind, size_t byte_count);
struct sim_action *sim_action_on_block(enum sim_action_kind kind, struct sim_block *block);
struct sim_action *sim_action_host(cudaHostFn_t function, void *user);
cudaError_t sim_action_copy(struct sim_action **action, void *target, const void *source,
                            size_t size, enum cudaMemcpyKind direction);
cudaError_t sim_action_memset(struct sim_action **action, const struct cudaMemsetParams *params);

/* For a mem-alloc node and a mem-free node. */
cudaError_t sim_action_graph_alloc(struct sim_action **action, void **address, size_t size,
                                   int device);
cudaError_t sim_action_graph_free(struct sim_action **action, const void *address);

struct sim_action *sim_action_retain(struct sim_action *action);
void sim_action_release(struct sim_action *action);

/* Gives up a reference to a kernel's action, for one to an equal action that may be changed. */
struct sim_action *sim_action_unshare(struct sim_action *action);

/* Does nothing after a device fault. */
void sim_action_run(const struct sim_action *action);

/* Whether a copy's stated direction agrees with its memory. A violation if not. */
cudaError_t sim_check_direction(const void *target, const void *source,
                                enum cudaMemcpyKind direction);

#endif
