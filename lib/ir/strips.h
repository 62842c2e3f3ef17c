/* The schedule of a stencil kernel: loops over one index space, which may read each other's results
 * near their points, in one pass over memory.
 *
 * That space is cut into items. A warp's lanes lie along the index that is contiguous in memory,
 * and each holds a few cells of a few rows in registers. It streams along the remaining index, a
 * slice at a time. Lanes get their neighbours' cells by shuffles. A warp has an item to itself,
 * unless rows need their neighbours: then a block's warps share one, and pass rows through shared
 * memory. An item computes again whatever it needs of other items, so they overlap by a margin.
 *
 * A run is one stage, in one of the iterations that share a pass. Each run makes a new version of
 * every buffer that it writes, which outside its box is a copy of the version before. A buffer's
 * first version is loaded, and its last is stored. A version is a window of the latest few slices,
 * and lags behind the stream by as much as its run must wait for slices ahead of it.
 *
 * Boxes are values, so the schedule holds for any. Equal box numbers only save work.
 *
 * A buffer whose old contents one item needs, while another stores new ones, is hidden: the kernel
 * writes all of the datum to a second allocation. graph/jit/strips.cuh has the device's side. */
#ifndef STF_LIB_IR_STRIPS_H
#define STF_LIB_IR_STRIPS_H

#include "lib/ir/dag.h"

enum stfi_axis { STFI_LANES, STFI_ROWS, STFI_STREAM, STFI_AXES };

enum {
    STFI_MAX_RUNS = 48,
    STFI_MAX_VERSIONS = 128,
    STFI_MAX_TOUCHES = 192,
    STFI_MAX_BOUNDS = 96,
    STFI_LONE_WARPS = 4, /* in a block, where each has an item of its own */
    STFI_MAX_SHARED_BYTES = 48 << 10
};

/* The lowest and the highest offset along each axis. */
struct stfi_offsets {
    int16_t low[STFI_AXES];
    int16_t high[STFI_AXES];
};

/* Which cells of a version something needs. */
struct stfi_demand {
    bool exists;
    struct stfi_offsets margin; /* around those that the item owns */
    uint32_t inside;            /* a stage whose box holds them all, or STFI_NONE */
    uint32_t outside;           /* a stage whose box holds none, or STFI_NONE */
    uint32_t from_step;         /* none are needed in a pass that ends before this iteration */
};

struct stfi_version {
    uint32_t buffer;
    uint32_t run; /* STFI_NONE if it is loaded */
    struct stfi_demand demand;
    int lag;
    int oldest; /* the lag of the last slice that is still needed */
};

/* All the local uses of one buffer by one run. */
struct stfi_touch {
    uint32_t buffer;
    uint32_t first_use;
    struct stfi_offsets reach;
    bool reads; /* what the buffer held, also in the box */
    bool writes;
    bool covers;     /* it overwrites all of the datum */
    uint32_t before; /* versions; the same unless it writes */
    uint32_t after;
    bool takes_window; /* of the version before; otherwise that is not needed, or read directly */
    bool is_direct;
};

struct stfi_stage_run {
    uint32_t stage;
    uint32_t step;
    uint32_t first_touch;
    uint32_t end_touch;
    bool is_needed;
    int lag;
    struct stfi_offsets margin;
};

/* How a kernel holds a buffer that some stage uses locally. */
struct stfi_strip_buffer {
    uint32_t local_use;   /* its first; STFI_NONE if it has none */
    uint32_t stencil_use; /* the first by a stencil, whose frame has the datum's bounds; or none */
    uint32_t components;  /* 0 without a further index */
    uint32_t writer;      /* the first stage that writes it, or STFI_NONE */
    bool has_one_box;     /* all its writers have */
    struct stfi_fate fate;

    uint32_t first_version;
    uint32_t last_version;
    bool is_read_directly;
    bool stores;
    uint32_t loaded_before; /* a run */
    bool hides;

    /* Slots of bounds in the frame, or STFI_NONE. */
    uint32_t loaded;
    uint32_t stored;
    uint32_t not_stored;
};

/* A box in the recorded values, which a slot of the packed frame must hold. */
struct stfi_bounds {
    uint32_t slot;
    bool is_swept; /* something is stored there, so the strips must cover it */
    size_t lower;  /* where its lower bounds are */
    size_t count;
};

/* What a launch needs to know of the schedule. */
struct stfi_strip_shape {
    uint8_t index[STFI_AXES]; /* along each axis, or STFI_NO_DIMENSION */
    uint16_t width;           /* the cells that an item owns along the lanes */
    uint16_t height;          /* and its rows */
    uint16_t extra_slices;    /* that an item goes through, beside those that it owns */
    uint16_t slot_count;
    struct stfi_strip_choice choice;
};

/* The packed frame begins with the items, the slices of a chunk, and the strips and the groups
 * of rows as divisors. Each slot then has a lower bound and a count for each axis. Slot 0 is all
 * that the strips cover, and box b has slot b + 1. */
enum { STFI_STRIP_WORDS = 8 };
enum { STFI_SLOT_WORDS = 2 * STFI_AXES };

static inline uint32_t stfi_strip_words(const struct stfi_strip_shape *shape) {
    return STFI_STRIP_WORDS + STFI_SLOT_WORDS * shape->slot_count;
}

/* Where slices have nothing to do with each other, an item has only one. */
static inline bool stfi_strips_stream(const struct stfi_strip_shape *shape) {
    return shape->extra_slices != 0;
}

static inline unsigned stfi_block_warps(struct stfi_strip_choice choice) {
    return choice.warps > 1 ? choice.warps : STFI_LONE_WARPS;
}

static inline int stfi_margin_width(const struct stfi_offsets *margin, enum stfi_axis axis) {
    return margin->high[axis] - margin->low[axis];
}

#endif
