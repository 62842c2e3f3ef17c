/* A job: one epoch, ready to run. The key and the plan are its structure; the rest are the values
 * that may differ between epochs of that structure. */
#ifndef STF_LIB_BACKEND_JOB_H
#define STF_LIB_BACKEND_JOB_H

#include "lib/base/name.h"
#include "lib/base/process.h"
#include "lib/data/walk.h"
#include "lib/plan/plan.h"

/* Where a datum is in this epoch. A copy that lies in the arena, or is not used, is NULL. Neither
 * struct has padding, so they can be compared as bytes. */
struct stfi_binding {
    void *copies[STFI_PLACES];
    size_t span;
    size_t region; /* its position among the regions plus one, or 0 if nothing needs it */
};

/* More about a datum than a kernel needs. The key decides which data have one. */
struct stfi_region {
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
struct stfi_spread;

struct stfi_job {
    struct stfi_key key;
    const uint32_t *states; /* the key's */
    const struct stfi_plan *plan;
    const unsigned char *values;
    size_t value_size;
    const struct stfi_binding *bindings; /* by datum; the regions follow them */
    size_t binding_size;                 /* of both */
    const struct stfi_origin *origins;   /* by task */
    const char *labels;

    /* Once loops are fused, by recorded task: the next in its kernel, or STFI_NONE. */
    const uint32_t *next_fused;

    struct stfi_probe *probe;         /* NULL unless the launch is watched */
    const struct stfi_spread *spread; /* NULL unless the key is spread */

    /* The stfi_table_bit of each datum whose wrapped memory a memcpy node may name. */
    uint64_t copied_wraps;

    /* Set by a launch that fails after it has issued some of the work. */
    bool ran_in_part;
};

/* A job together with the address that a back end gave its arena. */
struct stfi_placed_job {
    const struct stfi_job *job;
    unsigned char *arena;
};

/* What a copy, fill, upload or fetch does. */
struct stfi_move_request {
    void *target;
    const void *source;
    size_t value_size; /* not 0 if the source is the task's value, in the job's host memory */
    struct stfi_walk walk;
};

static inline stf_site stfi_origin_site(const struct stfi_origin *origin, const char *labels) {
    return (stf_site){origin->label ? labels + origin->label - 1 : origin->name, origin->file,
                      origin->line};
}

static inline struct stfi_name stfi_job_task_name(const struct stfi_job *job, size_t task) {
    return stfi_name("task", task + 1, stfi_origin_site(&job->origins[task], job->labels));
}

/* For an operation's task: whether it stands for a kernel of several. */
static inline bool stfi_job_is_fused(const struct stfi_job *job, uint32_t task) {
    return job->next_fused && job->next_fused[task] != STFI_NONE;
}

/* `bindings` are the job's, or those of another job with its key. */
static inline const struct stfi_region *
stfi_region_of(const struct stfi_job *job, const struct stfi_binding *bindings, uint32_t datum) {
    const void *regions = bindings + stfi_key_datum_count(job->key);
    return (const struct stfi_region *)regions + bindings[datum].region - 1;
}

static inline const struct stfi_layout *stfi_job_layout(const struct stfi_job *job,
                                                        uint32_t datum) {
    return &stfi_region_of(job, job->bindings, datum)->layout;
}

static inline void *stfi_job_address(struct stfi_placed_job placed, uint32_t datum,
                                     enum stfi_place place) {
    const struct stfi_job *job = placed.job;
    if (job->bindings[datum].copies[place])
        return job->bindings[datum].copies[place];
    const uint32_t whole = stfi_key_whole(job->key, datum);
    unsigned char *start = stfi_state_in_arena(job->states[whole], place)
                               ? placed.arena + job->plan->arena.offsets[whole]
                               : job->bindings[whole].copies[place];
    return whole == datum ? start : start + stfi_region_of(job, job->bindings, datum)->offset;
}

static inline uint32_t stfi_job_op_number(const struct stfi_job *job, const struct stfi_op *op) {
    return (uint32_t)(op - job->plan->schedule.ops);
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

struct stfi_move_request stfi_job_move(struct stfi_placed_job placed, const struct stfi_op *op);

/* Steps through the arguments that such a task receives: all but its tokens. */
struct stfi_params {
    const uint32_t *states;
    const uint32_t *next;
    const uint32_t *end;
    const unsigned char *next_value;

    /* The one in hand: a value if `value` is set, and otherwise a datum. */
    const void *value;
    uint32_t size_or_datum;
};

static inline struct stfi_params stfi_job_params(const struct stfi_job *job,
                                                 const struct stfi_op *op) {
    const struct stfi_task task = stfi_key_task(job->key, op->task_start);
    return (struct stfi_params){
        .states = job->states,
        .next = task.args,
        .end = task.args + task.arg_count,
        .next_value = job->values + op->value_start + sizeof(struct stfi_call),
    };
}

static inline bool stfi_params_next(struct stfi_params *params) {
    while (params->next != params->end) {
        const uint32_t word = *params->next++;
        params->size_or_datum = stfi_arg_number(word);
        params->value = NULL;
        if (stfi_arg_mode(word) == 0) {
            params->value = params->next_value;
            params->next_value += stfi_padded(params->size_or_datum);
            return true;
        }
        if (!(params->states[params->size_or_datum] & STFI_STATE_TOKEN))
            return true;
    }
    return false;
}

#endif
