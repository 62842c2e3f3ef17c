/* The schedule: an epoch's operations in program order, each with the data it touches. It is what
 * the coherence pass makes of a key, and what the later passes read. */
#ifndef STF_LIB_PLAN_SCHEDULE_H
#define STF_LIB_PLAN_SCHEDULE_H

#include "lib/key/key.h"

#define STFI_NONE UINT32_MAX

/* Copies and the markers of blocks add accesses to those that the key has. With no more than this,
 * operations, edges and waits can all be counted in 32 bits. */
#define STFI_MAX_ACCESSES (((size_t)1 << 29) - 1)

/* A fetch reads its datum at one place and writes it at the other, the access's place. */
enum { STFI_FETCHES = 4 };

struct stfi_access {
    uint32_t datum;
    uint8_t mode; /* STFI_READS and STFI_WRITES, merged over the task; or STFI_FETCHES */
    uint8_t place;
};

struct stfi_op {
    enum stfi_kind kind;
    bool placed;     /* a task on a stream of the caller's */
    bool driven;     /* a marker of a block that a conditional node cannot hold */
    bool urgent;     /* on a longest path, and so given a higher priority */
    bool may_lead;   /* a kernel that may still run when a child with no other parent is launched */
    bool may_follow; /* a kernel that can be that child */
    uint8_t capture_stream; /* a captured task's: see captures.h */
    uint32_t partner;       /* a marker's: the block's next one, or for its end the first */
    uint32_t task;          /* from 0; an inserted operation has the task that it serves */
    uint32_t task_start;    /* that task's first word in the key */
    uint32_t first_access;
    uint32_t access_count;
    size_t value_start;
    size_t value_size; /* 0 for inserted operations */
};

/* Whether it must be issued on a real stream at each launch, and so cannot be part of a graph. */
static inline bool stfi_op_is_direct(const struct stfi_op *op) {
    return op->placed || op->driven || op->kind == STFI_STREAM_UNCAPTURED;
}

/* Whether a pass inserted it only to pass order on, unlike an empty task. */
static inline bool stfi_op_joins(const struct stfi_op *op) {
    return op->kind == STFI_NOTHING && op->value_size == 0;
}

static inline uint32_t stfi_block_end(const struct stfi_op *ops, uint32_t opening) {
    const uint32_t next = ops[opening].partner;
    return ops[next].kind == STFI_BLOCK_ELSE ? ops[next].partner : next;
}

/* What the epoch leaves a datum as. */
struct stfi_exit {
    uint8_t valid; /* places */
    bool written;  /* so that no other copy is valid any more */
};

/* The arena, which holds the temporaries, appears in accesses as one more datum, numbered
 * datum_count. Allocating and freeing write it and its users read it, so the hazard rules order
 * them with no special case. In an epoch with blocks every operation reads it and the markers write
 * it, which makes them barriers. */
struct stfi_schedule {
    struct stfi_op *ops;
    uint32_t op_count;
    struct stfi_access *accesses;
    uint32_t access_count;
    struct stfi_exit *exits;
    uint32_t datum_count;
};

/* Whether the access touches the copy of its datum that lies in the arena. */
static inline bool stfi_access_in_arena(const struct stfi_access *access, uint32_t state) {
    return stfi_state_in_arena(state, access->mode == STFI_FETCHES ? STFI_DEVICE : access->place);
}

/* The coherence pass: merges each task's modes, and inserts a fetch wherever a task needs a datum
 * at a place where it is not valid. Fails, with nothing to free, if it runs out of memory or the
 * schedule is too large. */
stf_status stfi_plan_coherence(struct stfi_key key, struct stfi_schedule *schedule);

void stfi_schedule_free(struct stfi_schedule *schedule);

#endif
