/* A job: one epoch, ready to run. The key and the plan are its structure; the rest are the values
 * that may differ between epochs of that structure. */
#ifndef STF_LIB_EXEC_JOB_H
#define STF_LIB_EXEC_JOB_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/data/layout.h"
#include "lib/ir/key.h"

/* Where a datum is in this epoch. A copy that lies in the arena, or is not used, is NULL. Neither
 * struct has padding, so they can be compared as bytes. */
struct stfi_binding {
    void *copies[STFI_PLACES];
    size_t span;
    size_t detail; /* its position among the details plus one, or 0 if nothing needs it */
};

/* More about a datum than a kernel needs. The key decides which data have one. */
struct stfi_binding_detail {
    size_t offset; /* a tile has no copies: it lies this far into its whole's */

    /* Tells apart allocations that have had one address. A memcpy node holds on to its allocation,
     * so it needs patching for a new one. */
    uint64_t allocation;

    struct stfi_layout layout;
};

/* A task's site, and its label's offset in the epoch's text plus one, or 0. */
struct stfi_origin {
    const char *name;
    const char *file;
    int line;
    uint32_t label;
};

struct stfi_probe;
struct stfi_assignment;

struct stfi_job {
    struct stfi_key key;
    const struct stfi_dag *plan;
    const unsigned char *recorded;       /* the values */
    const unsigned char *values;         /* as the plan lays them out, once there is one */
    const struct stfi_binding *bindings; /* by datum; the details follow them */
    size_t binding_size;                 /* of both */
    const struct stfi_origin *origins;   /* by task */
    const char *labels;
    uint32_t task_count;
    uint64_t written; /* a hash of the lasting data that it writes */
    bool comes_once;  /* as far as the context can tell */

    unsigned char *window, *staging; /* if its plan spills: see spill_space.h */

    struct stfi_probe *probe;                 /* NULL unless the launch is watched */
    const struct stfi_assignment *assignment; /* NULL unless the key is multi-device */

    /* The stfi_table_bit of each datum whose wrapped memory a memcpy node may name. */
    uint64_t copied_wraps;

    /* Its one kernel is launched by itself, and may start while the stream's previous one ends. */
    bool skips_graph;

    /* Set by a launch that fails after it has issued some of the work. */
    bool ran_in_part;
};

/* A job together with the address that a back end gave its arena. */
struct stfi_bound_job {
    const struct stfi_job *job;
    unsigned char *arena;
};

/* What a copy, fill, upload or fetch does. */
struct stfi_move_request {
    void *target;
    const void *source;
    size_t value_size; /* not 0 if the source is the task's value, in the job's host memory */
    struct stfi_traversal traversal;
    bool by_kernel; /* also if it is one run of bytes, neither end of which may then be pageable */
};

/* Up to this size, a kernel moves bytes to or from pinned memory sooner than a copy engine. */
#define STFI_SMALL_MOVE_BYTES (32 << 10)

static inline stf_site stfi_origin_site(const struct stfi_origin *origin, const char *labels) {
    return (stf_site){origin->label ? labels + origin->label - 1 : origin->name, origin->file,
                      origin->line};
}

static inline struct stfi_name stfi_job_task_name(const struct stfi_job *job, size_t task) {
    return stfi_name("task", task + 1, stfi_origin_site(&job->origins[task], job->labels));
}

/* Passes the status on, and puts the name of the operation's task before a failure's message. */
static inline stf_status stfi_job_blame(const struct stfi_job *job, const struct stfi_op *op,
                                        stf_status status, struct stfi_error *error) {
    if (status != STF_OK)
        stfi_error_prefix(error, "%s", stfi_job_task_name(job, op->task).text);
    return status;
}

/* For an operation's task: whether it stands for a kernel of several. */
static inline bool stfi_job_is_fused(const struct stfi_job *job, uint32_t task) {
    return stfi_next_in_kernel(job->plan, task) != STFI_NONE;
}

/* `bindings` are the job's, or those of another job with its key. */
static inline const struct stfi_binding_detail *
stfi_detail_of(const struct stfi_job *job, const struct stfi_binding *bindings, uint32_t datum) {
    const void *details = bindings + stfi_bound_count(job->plan);
    return (const struct stfi_binding_detail *)details + bindings[datum].detail - 1;
}

static inline const struct stfi_layout *stfi_job_layout(const struct stfi_job *job,
                                                        uint32_t datum) {
    return &stfi_detail_of(job, job->bindings, datum)->layout;
}

/* For one of the operation's operands that spills. */
void *stfi_job_window_address(const struct stfi_job *job, const struct stfi_op *op, uint32_t datum);

/* For a spill: where its whole starts on the host. */
unsigned char *stfi_job_spill_home(const struct stfi_job *job, const struct stfi_op *op);

/* Where the datum is while this operation, which uses it, runs. */
static inline void *stfi_job_address(struct stfi_bound_job bound, const struct stfi_op *op,
                                     uint32_t datum, enum stfi_place place) {
    const struct stfi_job *job = bound.job;
    if (datum < stfi_bound_count(job->plan) && job->bindings[datum].copies[place])
        return job->bindings[datum].copies[place];
    const uint32_t whole = job->plan->data[datum].whole;
    const struct stfi_dag_datum *planned = &job->plan->data[whole];
    if (planned->spills && place == STFI_DEVICE)
        return stfi_job_window_address(job, op, datum);
    unsigned char *start = stfi_is_in_arena(planned, place) ? bound.arena + planned->arena_offset
                                                            : job->bindings[whole].copies[place];
    return whole == datum ? start : start + stfi_detail_of(job, job->bindings, datum)->offset;
}

static inline uint32_t stfi_job_op_number(const struct stfi_job *job, const struct stfi_op *op) {
    return (uint32_t)(op - job->plan->ops);
}

/* cudaStreamPerThread is another stream on each thread, and any thread may submit a task. So it is
 * recorded as a value that names the thread, and that no handle has. */
#define STFI_PER_THREAD_STREAM 2

static inline struct CUstream_st *stfi_thread_stream(void) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced
    return (struct CUstream_st *)(uintptr_t)(stfi_thread_serial() << 2 | 3);
}

static inline bool stfi_is_thread_stream(const struct CUstream_st *stream) {
    return ((uintptr_t)stream & 3) == 3;
}

/* For a placed task. */
static inline struct CUstream_st *stfi_job_stream(const struct stfi_job *job,
                                                  const struct stfi_op *op) {
    const void *end = job->values + op->value_start + op->value_size;
    return ((struct CUstream_st *const *)end)[-1];
}

/* For a kernel, a host call or a stream task. */
static inline const struct stfi_call *stfi_job_call(const struct stfi_job *job,
                                                    const struct stfi_op *op) {
    return (const struct stfi_call *)(const void *)(job->values + op->value_start);
}

/* A stream task across a grid keeps the number of its members where a kernel has its blocks, and
 * has each member's arguments in turn. Any other stream task has 0 there. */
static inline bool stfi_call_is_across(const struct stfi_call *call) {
    return call->grid[0] != 0;
}

static inline unsigned stfi_call_members(const struct stfi_call *call) {
    return stfi_call_is_across(call) ? call->grid[0] : 1;
}

struct stfi_move_request stfi_job_move(struct stfi_bound_job bound, const struct stfi_op *op);

/* Steps through the arguments that such a task receives: all but its tokens. */
struct stfi_params {
    const struct stfi_dag_datum *data;
    const struct stfi_operand *next;
    const struct stfi_operand *end;
    const unsigned char *next_value;

    /* The one in hand: a value if `value` is set, and otherwise a datum. */
    const void *value;
    uint32_t size_or_datum;
};

static inline struct stfi_params stfi_job_params(const struct stfi_job *job,
                                                 const struct stfi_op *op) {
    return (struct stfi_params){
        .data = job->plan->data,
        .next = stfi_operands(job->plan, op),
        .end = stfi_operands(job->plan, op) + op->operand_count,
        .next_value = job->values + op->value_start + sizeof(struct stfi_call),
    };
}

static inline bool stfi_params_next(struct stfi_params *params) {
    while (params->next != params->end) {
        const struct stfi_operand operand = *params->next++;
        params->size_or_datum = operand.datum;
        params->value = NULL;
        if (operand.mode == 0) {
            params->value = params->next_value;
            params->next_value += stfi_padded(params->size_or_datum);
            return true;
        }
        if (!params->data[operand.datum].token)
            return true;
    }
    return false;
}

/* A probe: what a back end is asked to note about a launch that is being watched. */

/* Of one launch. Later ones are only counted. */
#define STFI_MAX_STAMPS (1U << 18)

/* The moment at which an operation began or ended, on the clock of whatever ran it. */
struct stfi_stamp {
    uint64_t ns;
    uint32_t op;
    uint32_t ends;
};

struct stfi_probe {
    /* Executables are built for one value of `timed`. */
    bool timed;
    struct stfi_buffer stamps;
    uint64_t lost_stamps;

    bool ranged; /* each operation is issued, run or added to a graph inside an NVTX range */

    /* By a marker's task: how often the submitting thread went on with what follows it. */
    uint64_t *crossings;
};

/* The others only order, and are neither timed nor given a range. */
static inline bool stfi_op_works(const struct stfi_op *op) {
    return op->kind != STFI_NOTHING && !stfi_kind_is_marker(op->kind) &&
           !stfi_kind_is_arena(op->kind);
}

uint64_t stfi_host_ns(void);

/* Stamps an operation that the calling thread runs. */
void stfi_probe_stamp(struct stfi_probe *probe, uint32_t op, bool ends);

/* Open and close the operation's range, if the job's probe is ranged. */
void stfi_probe_push(const struct stfi_job *job, const struct stfi_op *op);
void stfi_probe_pop(const struct stfi_job *job);

/* NVTX. Without it in the toolkit, or a tool that listens, these do nothing. Pushed ranges nest on
 * their thread; started ones need not. */
bool stfi_nvtx_is_built(void);
void stfi_nvtx_push(const char *name);
void stfi_nvtx_pop(void);
uint64_t stfi_nvtx_start(const char *name);
void stfi_nvtx_end(uint64_t range);

#endif
