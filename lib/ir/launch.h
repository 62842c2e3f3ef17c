/* Launching a loop's kernel: its grid and its packed frame. Both follow from the recorded frames at
 * every launch, so a kernel serves boxes of any size.
 *
 * A box is cut into items, which are points or batches of them, and numbered in the order of its
 * indices. The packed frame is the block counters' address, and then words of the indices' width:
 *
 *     for each box:       items, the items in a row of blocks, the step and the start of blocks
 *                         along a row and across rows,
 *                         the end of the batches' index, the lower bounds,
 *                         a divisor for each side but the slowest,
 *                         and if the order varies, a matrix from sides to indices
 *     for each indexing:  its offset and strides, or its extents
 *
 * graph/jit/sweeps.cuh reads it. For rows, tiles or scans, graph/jit/teams.cuh reads this in place
 * of the first box: the items, the rows, the steps of a row, and for each index its lower bound,
 * its count, and a divisor for its batches. A stencil kernel has the words of strips.h in place of
 * boxes. */
#ifndef STF_LIB_IR_LAUNCH_H
#define STF_LIB_IR_LAUNCH_H

#include "lib/ir/dag.h"
#include "lib/ir/frame.h"
#include "lib/ir/program.h"
#include "lib/ir/strips.h"

enum {
    STFI_WARP = 32,
    STFI_PLAIN_THREADS = 256,
    STFI_MAX_BATCH = 4,
    STFI_STRIDE_WORDS = 1 + STF_MAX_RANK,
    STFI_MOST_THREADS = 1024, /* of a resident or one-block kernel, which is compiled for them */
    STFI_MAX_STRIDING_BLOCKS = 1024, /* so that recording can size a reduction's scratch */
    STFI_MOST_PARTIALS = 8192 /* of rows that are split among blocks. One block folds them all */
};

/* In all but the first, blocks are whole warps. */
enum stfi_grid_kind {
    STFI_GRID_GIVEN,     /* an STF_LAUNCH's */
    STFI_GRID_COVERS,    /* a thread for each item. Its shape cannot change a result */
    STFI_GRID_STRIDES,   /* the device holds it at once, and its blocks meet at the end */
    STFI_GRID_ONE_BLOCK, /* with a barrier after each sweep */
    STFI_GRID_RESIDENT,
    STFI_GRID_STRIPS,          /* a warp for each item of a stencil kernel */
    STFI_GRID_RESIDENT_STRIPS, /* whose warps stride over those, and meet after each pass */
    STFI_GRID_ROWS,            /* a team of threads for each row of its reductions */
    STFI_GRID_TILES,           /* a block for each tile, which transposes inputs */
    STFI_GRID_SCAN             /* the device holds it at once, and its blocks take tiles in turn */
};

static inline bool stfi_grid_is_strips(enum stfi_grid_kind grid) {
    return grid == STFI_GRID_STRIPS || grid == STFI_GRID_RESIDENT_STRIPS;
}

static inline bool stfi_grid_is_cooperative(enum stfi_grid_kind grid) {
    return grid == STFI_GRID_RESIDENT || grid == STFI_GRID_RESIDENT_STRIPS;
}

/* How a box's points map to threads. It has no padding. */
struct stfi_box_mapping {
    uint8_t rank;                /* 0 for a launch, whose body runs once on each thread */
    uint8_t order[STF_MAX_RANK]; /* the index that runs along the threads comes first */
    bool order_varies;           /* a launch shape may put another first */
    bool small_indices;          /* see struct stfi_loop_traits */
    uint8_t batch;               /* how many points a thread takes at once */
    uint8_t batch_index;         /* along which they lie */
    bool is_spaced;              /* see stfi_batch_step */
    bool interleaves; /* neighbouring warps' items go to different blocks, as few may run */

    /* For rows, tiles or scans; otherwise zero. A batch's points lie a team's width apart. */
    uint8_t team_shift;  /* a row, or a column of a tile, has 2 to the power of this many threads */
    uint8_t group_shift; /* likewise, the teams of a block */
    uint8_t kept;        /* see struct stfi_description */
    bool holds; /* a team has its row in one batch, and passes results on to later stages */
    bool has_teams;
};

/* Along the threads, or across short rows, a batch's points lie a warp's width apart, so that a
 * warp takes one run of memory at a time. */
static inline unsigned stfi_batch_step(const struct stfi_box_mapping *mapping) {
    if (mapping->has_teams)
        return 1U << mapping->team_shift;
    return mapping->is_spaced ? STFI_WARP : 1;
}

uint32_t stfi_box_words(const struct stfi_box_mapping *mapping);

/* A scan has an entry for each tile, and fewer again for groups of those. Each of an entry's 32-bit
 * words has a flag beside it. */
static inline size_t stfi_scan_scratch_bytes(const struct stfi_loop_traits *traits, unsigned batch,
                                             size_t words) {
    const size_t tiles = ((size_t)1 << traits->length_class) / STFI_PLAIN_THREADS / batch + 1;
    return (tiles + tiles / (STFI_WARP - 1)) * words * sizeof(uint64_t);
}

static inline size_t stfi_packed_size(uint32_t word_count, bool wide) {
    return sizeof(void *) + stfi_padded(word_count * (wide ? sizeof(int64_t) : sizeof(int32_t)));
}

/* What may be timed about a grid that covers its box. All zero is the default. A shape that does
 * not suit a box gives way to the default. */
struct stfi_launch_shape {
    uint16_t threads; /* along the fastest side */
    uint8_t rows;     /* of a block; with 0, blocks run on from one row into the next */
    uint8_t fastest;  /* the position in the mapping's order of the index that goes first */
};

enum { STFI_ORDER_STEP, STFI_BLOCK_STEP, STFI_SHAPE_STEPS };

/* The shape for one kernel over boxes of about one size. */
struct stfi_shape_choice {
    struct stfi_shape_choice *next;
    uint32_t size_class;
    struct stfi_launch_shape shape;
    uint8_t steps_done; /* see lib/cache/shapes.h */
};

struct stfi_occupancy {
    size_t threads; /* a block's most, a power of two */
    size_t blocks;  /* how many of those the device holds at once */
};

/* A kernel that a context has generated. */
struct stfi_generated {
    struct stfi_program program;
    enum { STFI_GENERATED, STFI_QUEUED, STFI_COMPILED } state;
    enum stfi_grid_kind grid;
    bool wide;
    bool iterates;
    unsigned threads; /* of a block, if its code fixes that; otherwise 0 */
    struct stfi_strip_shape strips;

    const void *handle; /* NULL until it is loaded */
    struct stfi_occupancy occupancy;
    bool can_await; /* it was compiled for a device that launches kernels early */
    bool refused;   /* by the driver, as a resident kernel */
    struct stfi_shape_choice *choices;
};

/* Where part of a packed frame comes from in the recorded values. */
struct stfi_frame_source {
    size_t start;
    uint32_t word_count; /* to copy; 0 for a box, whose head is there */
    union {
        struct stfi_box_mapping mapping; /* a box's */
        struct stfi_bounds bounds;       /* or these, in a stencil kernel */
    };
};

struct stfi_loop_launch {
    struct stfi_generated *kernel;
    struct stfi_shape_choice *choice; /* NULL unless its shape may be timed */
    uint32_t task;
    uint32_t first_source; /* the boxes come first */
    uint32_t end_source;
    uint32_t point_bytes; /* that a point moves; 0 if the launch is to have no part in reversing */
    bool tiny;
    size_t call_start; /* in the plan's values, as is its packed frame */
    size_t frame_start;

    /* What those were last filled in for. */
    struct stfi_launch_shape shape;
    bool backwards;
};

/* Bytes of the recorded values that are the plan's too. */
struct stfi_value_piece {
    size_t from;
    size_t to;
    size_t size;
};

static inline struct stfi_loop_launch *stfi_launches(const struct stfi_dag *plan, size_t *count) {
    *count = plan->fusion.launches.size / sizeof(struct stfi_loop_launch);
    return plan->fusion.launches.bytes;
}

static inline const struct stfi_frame_source *
stfi_launch_sources(const struct stfi_dag *plan, const struct stfi_loop_launch *launch) {
    return (const struct stfi_frame_source *)plan->fusion.sources.bytes + launch->first_source;
}

static inline const struct stfi_frame_head *stfi_source_head(const struct stfi_frame_source *source,
                                                             const unsigned char *recorded) {
    return (const struct stfi_frame_head *)(const void *)(recorded + source->start);
}

/* Whether a grid that covers the box can have that shape. */
bool stfi_shape_suits(struct stfi_launch_shape shape, const struct stfi_generated *kernel,
                      const struct stfi_box_mapping *mapping, const struct stfi_frame_head *head);

/* How a stencil kernel's boxes are cut up, for one launch. */
struct stfi_strip_cut {
    uint64_t items;
    uint64_t slices; /* of a chunk */
    uint64_t strips;
    uint64_t groups;
    uint64_t blocks;
    struct stfi_hull {
        int64_t lower[STFI_AXES];
        int64_t upper[STFI_AXES];
    } slots[STFI_MAX_BOUNDS + 1];
};

void stfi_cut_strips(const struct stfi_generated *kernel, const struct stfi_frame_source *boxes,
                     size_t box_count, const unsigned char *recorded, struct stfi_strip_cut *cut);

/* What a launch of a plan may choose. All zero gives each kernel its own shape, and forwards. */
struct stfi_launch_choices {
    const struct stfi_shape_choice *tried; /* its launches get `shape` in place of its own */
    struct stfi_launch_shape shape;
    size_t cache_bytes;    /* of the device's L2 */
    bool *cache_has_start; /* of the box that the latest kernel to overflow it swept; and not its
                              end */
};

/* The plan's values, which it makes from the recorded ones if it has loops. They stay until the
 * next call. */
const unsigned char *stfi_plan_values(const struct stfi_dag *plan, const unsigned char *recorded,
                                      const struct stfi_launch_choices *choices);

#endif
