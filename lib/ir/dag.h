/* The task graph: an epoch as operations with named fields. It is decoded from the key on a miss,
 * and each pass changes it or fills in more of it. After the last pass it is called the plan, and
 * holds all that a back end needs to run the epoch, values aside.
 *
 * Operations are in program order, and edges lead from earlier ones to later ones. A region (a
 * repeat, a while or an if) is the operations between its markers. */
#ifndef STF_LIB_IR_DAG_H
#define STF_LIB_IR_DAG_H

#include "lib/base/buffer.h"
#include "lib/base/size.h"
#include "lib/ir/edges.h"
#include "lib/ir/loop.h"

#include <stf/host.h>

#include <string.h>

#define STFI_NONE UINT32_MAX

/* The largest value that travels with a fill or an upload as a kernel's parameter. */
#define STFI_INLINE_BYTES 256

#define STFI_MAX_DEPTH 32 /* of nested regions */

/* Copies and markers add accesses to those that the key has. With no more than this, operations,
 * edges and waits can all be counted in 32 bits. */
#define STFI_MAX_ACCESSES (((size_t)1 << 29) - 1)

/* All devices together are one place; lib/data/replicas.h says how. */
enum stfi_place { STFI_HOST, STFI_DEVICE, STFI_PLACES };

#define STFI_AT(place) (1U << (place))
#define STFI_AT_BOTH (STFI_AT(STFI_HOST) | STFI_AT(STFI_DEVICE))

/* An operation's kind says which node it becomes, so copies and fills have two each. */
enum stfi_kind {
    STFI_KERNEL,    /* values begin with a struct stfi_call */
    STFI_HOST_CALL, /* so do these, and the next three */
    STFI_STREAM_CAPTURED,
    STFI_STREAM_PURE,
    STFI_STREAM_UNCAPTURED,
    STFI_COPY_CONTIGUOUS, /* (out target, in source), each one run of bytes */
    STFI_COPY_STRIDED,    /* (out target, in source), any layouts */
    STFI_FILL_MEMSET,     /* (out target, element): one aligned run of 1-, 2- or 4-byte elements */
    STFI_FILL_KERNEL,     /* (out target, element) */
    STFI_UPLOAD,          /* (out target, STFI_INLINE_BYTES that begin with the packed elements) */

    /* Markers. One that opens a region, and the end of a repeat or a while, have the operands
     * (limit, condition, index, capped), with a value in place of each datum that is absent. */
    STFI_REGION_REPEAT,
    STFI_REGION_WHILE,
    STFI_REGION_IF,
    STFI_REGION_ELSE,
    STFI_REGION_END,

    /* Only passes make these. They have accesses, and no operands. */
    STFI_FETCH_CONTIGUOUS, /* brings a datum to a place; the gaps there may be overwritten */
    STFI_FETCH_STRIDED,    /* the same, where the gaps are the user's or other tiles */
    STFI_ARENA_ALLOC,
    STFI_ARENA_FREE,
    STFI_NOTHING /* only passes order on: a join, or an empty task, which keeps its operands */
};

enum { STFI_REGION_CONDITION = 1, STFI_REGION_INDEX, STFI_REGION_CAPPED };

/* What kernels, host calls and stream tasks run. It has no padding, so it compares as bytes. */
struct stfi_call {
    union {
        const void *kernel;
        stf_host_function host;
    } function;
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
};

/* What CUDA cannot patch in a kernel node. All zero is a plain launch. */
struct stfi_attributes {
    uint8_t cluster[3];
    uint8_t cooperative;
    int16_t priority;
    uint16_t awaits; /* it waits for its predecessor itself, so may be launched early */
};

/* A fetch reads its datum at one place and writes it at the other, the access's place. One that the
 * spill pass has made only names its datum, and other accesses order it. */
enum { STFI_NAMES, STFI_READS = STF_ARG_IN, STFI_WRITES = STF_ARG_OUT, STFI_FETCHES = 4 };

/* Which of a datum's elements one point of a loop may touch. Passes reason from this, and never
 * from a body's text. Every datum of a task that is no loop is STFI_WHOLE. */
enum stfi_pattern {
    STFI_VALUE,
    STFI_WHOLE,
    STFI_SCALAR,
    STFI_PER_ELEMENT,
    STFI_REDUCTION,
    STFI_NEIGHBOURHOOD, /* within its parameter's reach, at any further indices */
    STFI_BY_INDICES     /* an input's one element, which other points may read too */
};

/* One argument of a task. */
struct stfi_operand {
    union {
        uint32_t datum;
        uint32_t size; /* of a value */
    };
    uint8_t mode; /* 0 for a value */
    uint8_t pattern;
    uint8_t store; /* where the datum lies, in a graph that has devices: see lib/data/stores.h */
    bool dies;     /* liveness, if per-element: nothing reads what is left in it */
};

/* One copy of a datum that an operation touches. Its mode is merged over the operands. */
struct stfi_access {
    uint32_t datum;
    uint8_t mode;
    uint8_t place;
};

/* How an operation shares a kernel with the one before it, once loops are grouped. */
enum stfi_link {
    STFI_LINK_NONE,
    STFI_LINK_JOINS,   /* a loop over the same box, whose points are interleaved with that one's */
    STFI_LINK_FOLDS,   /* a loop of one point at the kernel's end, or of one at each row's end */
    STFI_LINK_PHASE,   /* a tiny loop, which the same block runs after a barrier */
    STFI_LINK_FOLLOWS, /* any other loop of a resident kernel, or the marker that ends it */
    STFI_LINK_STENCIL  /* a loop of a stencil kernel, or the marker that ends its repeat */
};

/* How a stencil kernel is cut up; see strips.h. All zero for any other kernel. */
struct stfi_strip_choice {
    uint8_t depth;    /* the iterations of its repeat that share a pass over memory; otherwise 1 */
    uint8_t cells;    /* of a thread, along the lanes */
    uint8_t rows;     /* of a thread */
    uint8_t warps;    /* that share an item */
    bool direct;      /* an input that one loop reads near its point is not held in registers */
    bool loads_ahead; /* by a slice */
    bool turned;      /* the index with the most reach runs along the rows, and not the stream */
    uint8_t prefetches; /* so many slices ahead, into the L2 cache */
};

/* What the tasks before and after a loop do with one of its data. */
struct stfi_fate {
    bool is_new; /* nothing has written it yet */
    bool dies;   /* nothing reads what is left in it */

    /* A later loop that overwrites its own box, at the same origin, before anything reads it. */
    struct stfi_overwriter {
        uint32_t box; /* 0 if there is none */
        uint8_t rank;
        uint8_t size;
        bool has_further; /* it reaches the datum with a further index */
        size_t frame;     /* in the recorded values */
    } overwriter;
};

/* Why a loop does not share the kernel of another. */
enum stfi_obstacle {
    STFI_NO_OBSTACLE,
    STFI_PASS_IS_OFF,
    STFI_ON_CALLERS_STREAM,
    STFI_EMPTY_BOX,
    STFI_LARGE_ELEMENT,
    STFI_WRITES_THROUGH_ALIAS,
    STFI_MARKER_BETWEEN,
    STFI_TASK_BETWEEN,
    STFI_OTHER_ARITHMETIC,
    STFI_KERNEL_IS_FULL,
    STFI_OTHER_BOX,
    STFI_OTHER_BOX_OR_PLACE,
    STFI_OTHER_ORDER,
    STFI_NEEDS_RESULT,
    STFI_ROW_NOT_HELD,
    STFI_OTHER_ROWS,
    STFI_OTHER_SHAPE,
    STFI_OTHER_BOUNDS,
    STFI_SHARED_ELEMENTS,
    STFI_WHOLE_ACCESS,
    STFI_OTHER_VIEW,
    STFI_BETTER_SIDE_BY_SIDE,

    /* These keep a loop out of a stencil kernel. */
    STFI_STENCILS_ARE_OFF,
    STFI_HAS_EFFECTS,
    STFI_HIDES_NEIGHBOURS,
    STFI_NOT_LOCAL,
    STFI_TWO_TYPES,
    STFI_REDUCES,
    STFI_HAS_BOUND,
    STFI_WIDE_INDICES,
    STFI_OTHER_INDICES,
    STFI_POOR_GEOMETRY,
    STFI_BOX_ELSEWHERE,
    STFI_CANNOT_HIDE,
    STFI_STAYS_HIDDEN,
    STFI_STORING_IS_FASTER,
    STFI_STRIPS_SPILL,

    /* The compile pass finds these. */
    STFI_DOES_NOT_COMPILE,
    STFI_TOO_MANY_REGISTERS,
    STFI_TOO_LONG_FOR_ONE_BLOCK,
    STFI_TOO_MANY_KERNELS,
    STFI_DRIVER_REFUSES,

    /* These keep a region from being resident. */
    STFI_NOT_ONLY_LOOPS,
    STFI_KERNELS_ARE_FASTER
};

struct stfi_separation {
    enum stfi_obstacle obstacle;
    uint32_t other_task;
    uint32_t blamed_task; /* this one or the other, where the obstacle is one of its parameters */
    uint32_t param;
};

static inline struct stfi_separation stfi_because(enum stfi_obstacle obstacle) {
    return (struct stfi_separation){.obstacle = obstacle, .blamed_task = STFI_NONE};
}

struct stfi_op {
    enum stfi_kind kind;
    uint32_t task; /* as recorded, from 0; an inserted operation has the task that it serves */
    uint32_t first_operand;
    uint32_t operand_count;
    uint32_t first_access;
    uint32_t access_count;

    /* Its part of the epoch's values: the struct that its kind begins with, then its value
     * operands, each padded with zeros to a multiple of 8 bytes, then a placed task's stream. */
    size_t value_start;
    size_t value_size; /* 0 for an inserted operation */

    const struct stfi_loop_traits *loop; /* NULL unless it is one loop with indices */
    struct stfi_attributes attributes;
    bool empty;  /* a task with nothing to do, such as a kernel with no blocks */
    bool placed; /* a task on a stream of the caller's */

    /* Set by the pass that is named. */
    bool fusable;                    /* group: a loop that may share a kernel */
    uint8_t link;                    /* stencils, group, phases, resident, compile */
    bool batched;                    /* compile: for the first operation of a kernel */
    struct stfi_strip_choice strips; /* stencils: likewise */
    struct stfi_generated *kernel;   /* stencils, compile: likewise */
    bool host_driven;     /* regions: a marker of a region that no conditional node holds */
    uint32_t partner;     /* regions: a marker's next one, or for an end the opening */
    uint32_t stretch_end; /* regions: for a host-driven marker the next one, or op_count */
    uint32_t served;      /* copies: the device task's operand that a fetch is for, or STFI_NONE */
    uint32_t spill_move;  /* spill: a fetch's position among the moves plus one, or 0 */
    bool urgent;          /* priorities: on a longest path */
    uint8_t capture_stream; /* captures */
    bool may_lead;          /* overlap: may still run when its only child is launched */
    bool may_follow;        /* overlap: can be that child */
    uint8_t stream;         /* streams, chains: from 0, which is the context's */
    uint32_t last_waiter;   /* streams: its last child on another stream, or 0 */

    /* Chosen anew at each launch, and so 0 in a plan: see lib/exec/assignment.h. */
    uint8_t device;
};

/* What the epoch leaves a datum as. */
struct stfi_exit {
    uint8_t valid; /* places */
    bool written;  /* so that no other copy is valid any more */
};

/* The bytes of its whole that a datum which spills needs on the device. */
struct stfi_range {
    size_t start;
    size_t size;   /* 0 for all of a temporary's size class */
    bool is_wider; /* it has elements of other tiles too */
};

/* Data are numbered in order of first use. A tile has its own gaps and range, and all else is its
 * whole's. Tiles of one split are disjoint, and anything else of one whole may overlap. */
struct stfi_dag_datum {
    uint32_t whole;     /* itself, unless it is a tile */
    uint32_t split;     /* a tile's; otherwise STFI_NONE */
    uint8_t valid;      /* on entry: the places with a valid copy that the epoch can use */
    uint8_t wrapped;    /* the places whose copy is the user's memory */
    uint8_t size_class; /* a temporary's; otherwise 0 */
    bool token;         /* no function receives it */
    bool empty;         /* it has no memory, like tokens and splits */
    bool unified;       /* one copy serves both places */
    bool has_gaps;      /* its wrapped memory has, or the tile has */
    bool spills;        /* it has no device copy but its stays in the window; set for tiles too */
    struct stfi_range range;

    uint32_t mentions;     /* from the group pass: the operands that name it or its tiles */
    struct stfi_exit exit; /* from the copies pass */
    size_t arena_offset;   /* from the memory pass; a multiple of 256 */
};

enum {
    STFI_MAX_STREAMS = 8,                  /* that the streams pass uses */
    STFI_CALLERS_STREAM = STFI_MAX_STREAMS /* a placed task's: whichever stream it names */
};

/* What has become of a recorded task of an epoch with loops. */
struct stfi_task_note {
    const struct stfi_loop_traits *loop;
    size_t frame_start;          /* in the recorded values, from the fuse pass on */
    uint32_t next_task;          /* in its kernel, or STFI_NONE */
    uint32_t plain_instructions; /* of its own kernel, if the stencils pass has asked */
    struct stfi_separation separation;
    struct stfi_separation against_blocking; /* why a repeat of stencils is not one kernel */
};

/* From the fuse pass: how the recorded values become the plan's. See launch.h. */
struct stfi_fusion {
    struct stfi_buffer pieces;   /* of struct stfi_value_piece */
    struct stfi_buffer launches; /* of struct stfi_loop_launch */
    struct stfi_buffer sources;  /* of struct stfi_frame_source */
    unsigned char *values; /* of the launch in hand, and then the recorded ones that gave them */
    size_t recorded_size;
};

/* A copy between the window and the host, of `size` bytes of a whole from `start` on. */
struct stfi_spill_move {
    size_t start, size;
    size_t origin;    /* where the whole would start in the window, modulo SIZE_MAX + 1 */
    size_t staged_at; /* where it starts in the staging, unless it has a host copy of its own */
};

#define STFI_NOT_STAGED SIZE_MAX

/* For an epoch that spills; otherwise all zero. The spill pass adds all but the limit. */
struct stfi_spill {
    size_t window_limit;
    size_t window_size, staging_size;
    size_t *origins; /* by operand, as a move's */
    struct stfi_buffer moves;
    uint32_t order_count; /* the things that accesses name after the arena: see passes/stays.h */
};

/* What the optional passes have done; see stf_counters. */
struct stfi_pass_counts {
    uint64_t fused_loops;
    uint64_t register_temporaries;
    uint64_t folded_loops;
    uint64_t resident_regions;
    uint64_t chained_epochs;
    uint64_t overlapped_kernels;
    uint64_t kernel_fills;
    uint64_t urgent_tasks;
    uint64_t unfusable_epochs;
    uint64_t phased_loops;
    uint64_t batched_kernels;
    uint64_t stencil_loops;
};

/* All zero is an empty one. */
struct stfi_dag {
    struct stfi_op *ops;
    struct stfi_operand *operands;
    struct stfi_dag_datum *data;
    struct stfi_loop_traits *loops;
    uint32_t op_count;
    uint32_t operand_count;
    uint32_t datum_count;
    uint32_t hidden_count; /* the last data, which the fuse pass has added. They have no bindings */
    uint32_t loop_count;
    uint32_t task_count; /* as recorded */
    size_t value_size;
    bool has_tiles;
    bool has_regions;
    bool runs_in_order;           /* without a graph of its own: see graph/stream/in_order.h */
    struct stfi_task_note *notes; /* by task; NULL with no loops */

    /* The rest is empty until the pass that is named has run. */
    struct stfi_fate *fates; /* by operand, until the fuse pass; NULL with no stencils */
    struct stfi_fusion fusion;

    /* Copies. The arena, which holds the temporaries, appears here as one more datum, numbered
     * datum_count. Allocating and freeing write it and its users read it, so the dependences order
     * them with no special case. In an epoch with regions every operation reads it and the markers
     * write it, which makes them barriers. */
    struct stfi_access *accesses;
    uint32_t access_count;

    struct stfi_spill spill;

    /* Regions. */
    bool has_partners;
    uint32_t stretch_end; /* the first host-driven marker, or op_count */
    uint32_t host_count;  /* host calls */
    uint32_t direct_count;
    uint32_t stream_task_count;
    bool recaptures; /* some stream task is captured again in every epoch */

    struct stfi_edges edges; /* dependences; from prune on, each list is in rising order */
    size_t arena_size;       /* memory */
    bool fetches_by_kernel;  /* fills: those that are small when its graph is built */
    bool could_chain;        /* chains: it is wide enough for those to be worth a trial */
    bool could_line_up;      /* chains: it is narrow, but has branches that one chain would save */
    uint32_t stream_count;   /* streams, chains; the caller's aside */
    bool forks;              /* streams: some operation is not on stream 0 */
    struct stfi_pass_counts counts;
};

void stfi_dag_free(struct stfi_dag *dag);

/* About how much host memory it holds. */
size_t stfi_dag_bytes(const struct stfi_dag *dag);

/* Appends one line for each datum and each operation. */
void stfi_dag_print(const struct stfi_dag *dag, struct stfi_text *text);

/* Fails with STF_ERROR_INVALID_ARGUMENT, and names the operation, if a rule of this header is
 * broken. It allocates nothing, and takes linear time. */
stf_status stfi_dag_verify(const struct stfi_dag *dag, struct stfi_error *error);

void stfi_pass_counts_add(struct stfi_pass_counts *total, const struct stfi_pass_counts *more);

/* Appends to a buffer of accesses. Fails, with no message, past the limit or out of memory. */
stf_status stfi_accesses_add(struct stfi_buffer *accesses, struct stfi_access access);

static inline const struct stfi_operand *stfi_operands(const struct stfi_dag *dag,
                                                       const struct stfi_op *op) {
    return dag->operands + op->first_operand;
}

static inline const struct stfi_access *stfi_accesses(const struct stfi_dag *dag,
                                                      const struct stfi_op *op) {
    return dag->accesses + op->first_access;
}

static inline const struct stfi_operand *stfi_skip_values(const struct stfi_operand *next,
                                                          const struct stfi_operand *end) {
    while (next < end && next->mode == 0)
        next++;
    return next;
}

/* Run a statement for each of an operation's operands that is a datum, or for each access. */
#define STFI_FOR_DATA(operand, dag, op)                                                            \
    for (const struct stfi_operand *operand = stfi_operands(dag, op),                              \
                                   *operand##_end = (operand) + (op)->operand_count;               \
         ((operand) = stfi_skip_values(operand, operand##_end)) < operand##_end; (operand)++)
#define STFI_FOR_ACCESSES(access, dag, op)                                                         \
    for (const struct stfi_access *access = stfi_accesses(dag, op),                                \
                                  *access##_end = (access) + (op)->access_count;                   \
         (access) < access##_end; (access)++)

static inline size_t stfi_padded(size_t value_size) {
    return (value_size + 7) & ~(size_t)7;
}

/* Where the value at this position among a call's operands is in the epoch's values. */
size_t stfi_value_start(const struct stfi_dag *dag, const struct stfi_op *op, size_t position);

/* A loop's frame follows its parameters. */
static inline size_t stfi_frame_start(const struct stfi_dag *dag, const struct stfi_op *op) {
    return stfi_value_start(dag, op, stfi_loop_source(op->loop)->param_count);
}

static inline bool stfi_kind_is_marker(enum stfi_kind kind) {
    return kind >= STFI_REGION_REPEAT && kind <= STFI_REGION_END;
}

static inline bool stfi_kind_opens_region(enum stfi_kind kind) {
    return kind >= STFI_REGION_REPEAT && kind <= STFI_REGION_IF;
}

static inline bool stfi_kind_is_arena(enum stfi_kind kind) {
    return kind == STFI_ARENA_ALLOC || kind == STFI_ARENA_FREE;
}

static inline bool stfi_kind_is_stream_task(enum stfi_kind kind) {
    return kind >= STFI_STREAM_CAPTURED && kind <= STFI_STREAM_UNCAPTURED;
}

static inline bool stfi_kind_is_fetch(enum stfi_kind kind) {
    return kind == STFI_FETCH_CONTIGUOUS || kind == STFI_FETCH_STRIDED;
}

/* Whether it is a copy, a fill, an upload or a fetch. */
static inline bool stfi_kind_is_transfer(enum stfi_kind kind) {
    return (kind >= STFI_COPY_CONTIGUOUS && kind <= STFI_UPLOAD) || stfi_kind_is_fetch(kind);
}

static inline enum stfi_place stfi_kind_place(enum stfi_kind kind) {
    return kind == STFI_HOST_CALL ? STFI_HOST : STFI_DEVICE;
}

/* Whether it is a kernel when it is issued on a stream: a task's, or the library's own. */
static inline bool stfi_op_is_kernel(const struct stfi_op *op) {
    return op->kind == STFI_KERNEL ||
           (stfi_kind_is_transfer(op->kind) && op->kind != STFI_COPY_CONTIGUOUS &&
            op->kind != STFI_FETCH_CONTIGUOUS);
}

/* Whether it must be issued on a real stream at each launch, and so cannot be part of a graph. */
static inline bool stfi_op_is_direct(const struct stfi_op *op) {
    return op->placed || op->host_driven || op->kind == STFI_STREAM_UNCAPTURED;
}

/* Whether a pass inserted it only to pass order on, unlike an empty task. */
static inline bool stfi_op_joins(const struct stfi_op *op) {
    return op->kind == STFI_NOTHING && !op->empty;
}

static inline uint32_t stfi_region_end(const struct stfi_op *ops, uint32_t opening) {
    const uint32_t next = ops[opening].partner;
    return ops[next].kind == STFI_REGION_ELSE ? ops[next].partner : next;
}

static inline uint32_t stfi_next_in_kernel(const struct stfi_dag *dag, uint32_t task) {
    return dag->notes ? dag->notes[task].next_task : STFI_NONE;
}

/* Where the operations that share a kernel with this one end. */
static inline uint32_t stfi_group_end(const struct stfi_dag *dag, uint32_t first) {
    while (++first < dag->op_count && dag->ops[first].link != STFI_LINK_NONE) {
    }
    return first;
}

/* `param` is a position among the loop's parameters. */
static inline struct stfi_separation stfi_blame(enum stfi_obstacle obstacle,
                                                const struct stfi_op *op, size_t param) {
    return (struct stfi_separation){
        .obstacle = obstacle, .blamed_task = op->task, .param = (uint32_t)param};
}

static inline bool stfi_op_is_in_stencil(const struct stfi_op *op) {
    return op->link == STFI_LINK_STENCIL || op->strips.depth != 0;
}

static inline uint32_t stfi_bound_count(const struct stfi_dag *dag) {
    return dag->datum_count - dag->hidden_count;
}

static inline bool stfi_data_may_overlap(const struct stfi_dag *dag, uint32_t a, uint32_t b) {
    const struct stfi_dag_datum *first = &dag->data[a];
    const struct stfi_dag_datum *second = &dag->data[b];
    return a == b || (first->whole == second->whole && first->split != second->split);
}

/* For two operands that are data. */
static inline bool stfi_operands_conflict(const struct stfi_dag *dag, const struct stfi_operand *a,
                                          const struct stfi_operand *b) {
    return ((a->mode | b->mode) & STFI_WRITES) && stfi_data_may_overlap(dag, a->datum, b->datum);
}

/* Whether the datum's copy at this place lies in the arena. */
static inline bool stfi_is_in_arena(const struct stfi_dag_datum *datum, enum stfi_place place) {
    return datum->size_class != 0 && !datum->spills && (place == STFI_DEVICE || datum->unified);
}

static inline bool stfi_dag_spills(const struct stfi_dag *dag) {
    return dag->spill.window_limit != 0;
}

static inline const struct stfi_spill_move *stfi_spill_move(const struct stfi_dag *dag,
                                                            const struct stfi_op *op) {
    return (const struct stfi_spill_move *)dag->spill.moves.bytes + op->spill_move - 1;
}

/* All that accesses can name: the data, the arena, and what orders spills. */
static inline size_t stfi_accessed_count(const struct stfi_dag *dag) {
    return (size_t)dag->datum_count + 1 + dag->spill.order_count;
}

static inline bool stfi_access_is_in_arena(const struct stfi_dag *dag,
                                           const struct stfi_access *access) {
    return access->datum < dag->datum_count &&
           stfi_is_in_arena(&dag->data[access->datum],
                            access->mode == STFI_FETCHES ? STFI_DEVICE : access->place);
}

#endif
