/* The kernel tree: one generated kernel. It is a single loop, several fused loops, tiny loops that
 * one block runs in turn, a whole repeat or while that stays resident on the device, or stencils
 * that share a pass over memory.
 *
 *     kernel ── sweeps ── stages ── uses ──> buffers
 *
 * A stage is one loop's opaque body, and a use is one of its parameters. A sweep is the stages over
 * one box, which a thread runs one after another for each of its points. Those fields say what is
 * computed, and kernel.c fills them. The fields under "Schedule" say how, and schedule.c chooses
 * them. Code is generated from the tree alone, and never depends on a datum's number.
 *
 * The kernel's parameters are, in this order:
 *     each value, and a pointer for each buffer that is not in registers, in order of first use
 *     a second pointer for each buffer that a stencil kernel hides
 *     the packed frame
 *     a resident kernel's limit
 *     scratch, if it reduces or scans
 * For a single loop these are the task's own operands. */
#ifndef STF_LIB_IR_KERNEL_H
#define STF_LIB_IR_KERNEL_H

#include "lib/ir/dag.h"
#include "lib/ir/launch.h"

/* A fused kernel's limits. They keep its parameters within CUDA's, and its compile short. */
enum {
    STFI_MAX_STAGES = 32,
    STFI_MAX_USES = 160,
    STFI_MAX_FUSED_VALUE_BYTES = 4096,
    STFI_MAX_FUSED_SUMS_BYTES = 256,
    STFI_MAX_FUSED_ELEMENT_BYTES = 64
};

enum stfi_home {
    STFI_IN_MEMORY,
    STFI_IN_REGISTERS,
    STFI_STAGED, /* a small input, which each block first copies to shared memory */
    /* A scalar that a resident kernel changes. Every block works out a copy of its own in shared
     * memory, so that none waits for another to store it. */
    STFI_IN_EACH_BLOCK
};

/* A datum, as the kernel holds it. */
struct stfi_kernel_buffer {
    uint32_t datum;
    unsigned mode;
    uint32_t first_use; /* or STFI_NONE if only the markers name it */
    uint32_t use_count;

    /* Schedule. */
    enum stfi_home home;
    bool restricted; /* its pointer is __restrict__ */
};

struct stfi_stage_use {
    const stf_param *param;
    uint32_t stage;
    uint32_t position; /* among the loop's parameters */
    uint32_t buffer;   /* STFI_NONE for a value */

    /* Schedule. */
    uint32_t strides;  /* the word of the packed frame with its offset, or STFI_NONE */
    uint32_t extents;  /* likewise, for whole data */
    uint32_t indexing; /* in its loop's frame */
    unsigned unit_dimension;
    bool moves; /* the sweep's first per-element use of its buffer, which loads and stores */
    bool loads;
    bool stores;
    bool is_tiled;     /* an input that passes through shared memory */
    uint32_t producer; /* the use whose result for the row it reads, or STFI_NONE */
    uint8_t copies;    /* of its bins, in each block's shared memory; with 0 it has none */
    uint8_t bins_class;
};

struct stfi_stage {
    const struct stfi_description *description;
    const struct stfi_loop_traits *traits;
    const struct stfi_op *op; /* NULL if it is the only stage, with a buffer for each parameter */
    uint32_t unit;            /* the first stage with the same description */
    uint32_t sweep;
    uint32_t first_use;
    uint32_t end_use;
};

struct stfi_sweep {
    uint32_t first_stage;
    uint32_t end_stage;
    uint32_t first_use;
    uint32_t end_use;
    uint32_t box;
    size_t sums_bytes;  /* at least the size of its accumulators; 0 with none */
    size_t sums_before; /* of the sweeps before it */

    /* Schedule. */
    bool alone; /* one thread runs a point: the grid's last, each block's first, or a row's first */
    uint32_t cut;      /* the use of the upper bound that shortens it, or STFI_NONE */
    unsigned barriers; /* of the whole grid, before it */
};

struct stfi_kernel_box {
    uint32_t stage; /* the first over it */

    /* Schedule. The sweeps of one box share it out alike, so a point stays with one thread. */
    struct stfi_box_mapping mapping;
    uint32_t first_word; /* in the packed frame */
};

/* The schedule of a stencil kernel; see strips.h. */
struct stfi_strips {
    /* From stfi_strips_admit. */
    uint32_t main_stage; /* the largest stencil */
    unsigned rank;       /* a stage with one index more runs over the components too */
    unsigned components;
    uint8_t index[STFI_AXES]; /* along each axis, unless the choice turns them */
    struct stfi_strip_shape shape;
    struct stfi_strip_buffer buffers[STFI_MAX_USES + 3];

    /* From stfi_strips_trace. */
    struct stfi_offsets margin; /* the widest of any version */
    int first_time;             /* of the stream, from a chunk's first slice and past its last */
    int last_time;
    uint32_t run_count;
    uint32_t touch_count;
    uint32_t version_count;
    uint32_t bounds_count;
    struct stfi_stage_run runs[STFI_MAX_RUNS];
    struct stfi_touch touches[STFI_MAX_TOUCHES];
    struct stfi_version versions[STFI_MAX_VERSIONS];
    struct stfi_bounds bounds[STFI_MAX_BOUNDS];
};

struct stfi_kernel {
    const struct stfi_dag *dag; /* NULL for a single loop */
    size_t sums_bytes;
    bool has_bins;
    bool has_scans;
    uint32_t stage_count;
    uint32_t sweep_count;
    uint32_t box_count;
    uint32_t use_count;
    uint32_t buffer_count;

    /* A resident kernel's region; else NULL. Its roles are buffers, or STFI_NONE. */
    const struct stfi_op *opening;
    uint32_t condition;
    uint32_t index;
    uint32_t capped;

    /* Schedule. */
    enum stfi_grid_kind grid;
    enum stfi_box_size size; /* of its largest box */
    bool wide;               /* indices have 64 bits, and not 32 */
    bool iterates;           /* some body has a loop of its own */
    bool awaits;             /* it may be launched while its predecessor runs */
    bool has_room;           /* its grid is too small for registers to limit how many threads run */
    unsigned last_barriers;  /* at the end of each iteration */
    uint32_t word_count;     /* of the packed frame */

    struct stfi_stage stages[STFI_MAX_STAGES];
    struct stfi_sweep sweeps[STFI_MAX_STAGES];
    struct stfi_kernel_box boxes[STFI_MAX_STAGES];
    struct stfi_stage_use uses[STFI_MAX_USES];
    struct stfi_kernel_buffer buffers[STFI_MAX_USES + 3];
    struct stfi_strips strips;
};

/* A tree of one stage, in which each datum parameter has a buffer of its own. The traits of an
 * STF_LAUNCH need only its description. */
void stfi_kernel_of_loop(const struct stfi_loop_traits *traits, struct stfi_kernel *kernel);

/* For the operations from `first` up to `end`: one loop, or linked ones, perhaps between two
 * markers. */
void stfi_kernel_of_ops(const struct stfi_dag *dag, uint32_t first, uint32_t end,
                        struct stfi_kernel *kernel);

/* Whether it may share elements with another buffer, and one of the two is written. */
bool stfi_buffer_may_alias(const struct stfi_kernel *kernel,
                           const struct stfi_kernel_buffer *buffer);

struct stfi_schedule_options {
    bool keeps_in_registers;
    bool batches;                    /* where the boxes and the elements allow it */
    struct stfi_strip_choice strips; /* one that stfi_strips_trace has accepted, or none */
};

/* Chooses the schedule. Returns false only for a region that cannot be resident. */
bool stfi_kernel_schedule(struct stfi_kernel *kernel, struct stfi_schedule_options options);

/* For a tree whose moves are planned. The first two are for one whose reductions keep indices, and
 * one that scans. The last gives one that covers its box tiles instead, if an input is transposed.
 */
void stfi_kernel_schedule_rows(struct stfi_kernel *kernel, bool batches);
void stfi_kernel_schedule_scan(struct stfi_kernel *kernel, bool batches);
void stfi_kernel_try_tiles(struct stfi_kernel *kernel);

/* A tile of a scan leaves its totals as 32-bit words: those of each scan, and then the
 * accumulators. This counts the words before a use's, or with use_count before the accumulators. */
size_t stfi_scan_words_before(const struct stfi_kernel *kernel, uint32_t use);

/* 0 if it takes none. */
size_t stfi_kernel_scratch_bytes(const struct stfi_kernel *kernel, size_t most_blocks);

/* A block's threads, if the kernel's code depends on them; otherwise 0. */
unsigned stfi_fixed_threads(const struct stfi_kernel *kernel);

/* For a region's tree: where its scalars live, and its barriers. Returns as the above. */
bool stfi_kernel_schedule_resident(struct stfi_kernel *kernel);

/* What keeps a loop out of any stencil kernel. */
struct stfi_separation stfi_against_strips(const struct stfi_dag *dag, const struct stfi_op *op);

/* For a tree of loops with nothing against them: what keeps them from being one stencil kernel. */
struct stfi_separation stfi_strips_admit(struct stfi_kernel *kernel);

/* For a tree that has been admitted: finds its runs and versions, which do not depend on the
 * choice's sizes. Returns what keeps it from having them. */
struct stfi_separation stfi_strips_trace(struct stfi_kernel *kernel,
                                         struct stfi_strip_choice choice);

/* For a tree that has been traced: sets the sizes of a thread's part and of an item. Returns false
 * if the margins would take most of that. */
bool stfi_strips_resize(struct stfi_kernel *kernel, struct stfi_strip_choice choice);

/* The shared memory through which warps pass each other rows. A run's touches lie one after
 * another, and runs take turns in the two halves of the kernel's. */
size_t stfi_touch_shared_bytes(const struct stfi_kernel *kernel, const struct stfi_touch *touch);
size_t stfi_run_shared_bytes(const struct stfi_kernel *kernel, const struct stfi_stage_run *run);
size_t stfi_strips_shared_bytes(const struct stfi_kernel *kernel);

static inline size_t stfi_cell_bytes(const struct stfi_kernel *kernel, uint32_t k) {
    const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
    return kernel->uses[buffer->local_use].param->size *
           (buffer->components != 0 ? buffer->components : 1);
}

/* About how much memory a point of the first sweep reads, or reads or writes. A whole datum counts
 * as one element, as neighbouring points tend to share the others. */
size_t stfi_kernel_point_bytes(const struct stfi_kernel *kernel, bool with_stores);

/* Whether it has larger batches than it needs. */
bool stfi_kernel_is_batched(const struct stfi_kernel *kernel);

/* Appends all that the kernel's code and launch depend on. Returns false when out of memory. */
bool stfi_kernel_identify(const struct stfi_kernel *kernel, struct stfi_buffer *identity);

/* Its buffers may alias and keep their types, so a point outside a batch works on memory itself. */
static inline bool stfi_kernel_is_in_place(const struct stfi_kernel *kernel) {
    return !kernel->dag;
}

static inline bool stfi_buffer_is_hidden(const struct stfi_kernel *kernel, uint32_t buffer) {
    return stfi_grid_is_strips(kernel->grid) && kernel->strips.buffers[buffer].hides;
}

static inline bool stfi_kernel_has_scratch(const struct stfi_kernel *kernel) {
    return kernel->sums_bytes != 0 || kernel->has_scans;
}

/* The first stage whose loop has rows, bins or scans, or else the first. */
static inline const struct stfi_stage *stfi_shaping_stage(const struct stfi_kernel *kernel) {
    for (uint32_t l = 0; l < kernel->stage_count; l++)
        if (stfi_loop_shapes_kernel(kernel->stages[l].description))
            return &kernel->stages[l];
    return kernel->stages;
}

/* A bit for each parameter whose value is known to be small. */
static inline uint32_t stfi_small_values(const struct stfi_stage *stage) {
    return stage->traits->width == STFI_SMALL_INDICES ? stage->description->divisors : 0;
}

static inline bool stfi_stage_writes(const struct stfi_stage_use *use) {
    return use->buffer != STFI_NONE && !stfi_param_only_reads(use->param->kind);
}

/* Whether the use brings one of the kernel's parameters. */
static inline bool stfi_use_is_passed(const struct stfi_kernel *kernel, uint32_t use) {
    const uint32_t buffer = kernel->uses[use].buffer;
    return buffer == STFI_NONE || (kernel->buffers[buffer].first_use == use &&
                                   kernel->buffers[buffer].home != STFI_IN_REGISTERS);
}

/* What counts against a fused kernel's limits. */
struct stfi_kernel_size {
    size_t stages;
    size_t uses;
    size_t value_bytes;
    size_t sums_bytes;
};

/* Adds the loop, and returns whether all still fit one kernel. */
bool stfi_kernel_size_add(struct stfi_kernel_size *size,
                          const struct stfi_description *description);

#endif
