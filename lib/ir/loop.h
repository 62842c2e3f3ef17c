/* A loop that has been checked, and what follows from its parameters. Recording, code generation
 * and the host all work from this. */
#ifndef STF_LIB_IR_LOOP_H
#define STF_LIB_IR_LOOP_H

#include "lib/base/error.h"

#include <stf/loop.h>

#define STFI_MAX_SUMS_BYTES 1024
#define STFI_MAX_ALIGNMENT 64
#define STFI_MAX_SCANNED_BYTES 64

/* What a loop's text says about which index runs along memory. See lib/loop/order.h. */
struct stfi_index_uses {
    uint8_t stated[STF_MAX_RANK]; /* by STF_INDEX_ORDER, fastest first */
    uint8_t stated_count;

    /* For each indexed parameter. Strides will say which of its dimensions is the fastest. */
    struct stfi_datum_uses {
        uint64_t weights[STF_MAX_RANK]; /* of each dimension: a lane for each index that moves it */
        unsigned rivals;                /* a bit for each dimension whose stride matters */
    } data[STF_MAX_LOOP_PARAMS];

    /* What raw subscripts suggest, as lanes: the cost of each index as the fastest. */
    uint64_t guessed_costs;
    bool has_opaque_access; /* the text does not show how some datum is indexed */
};

struct stfi_description {
    const stf_loop *loop;
    uint64_t serial; /* in its context. Unlike its address, no later loop has the same */

    /* Has the host's functions. It is `loop`, unless that was made from text. Then it is NULL until
     * the loop is first recorded for the host. */
    const stf_loop *on_host;

    unsigned rank; /* 0 for a launch */
    struct {
        const char *start;
        int length;
    } indices[STF_MAX_RANK];

    unsigned indexed_count; /* parameters that are arrays or per-element data, or have STF_BY */
    unsigned reduction_count;
    uint8_t kept;    /* a bit for each index that its reductions keep. Their values make a row */
    bool has_by;     /* some parameter has STF_BY */
    uint8_t bounded; /* a bit for each index that has an STF_UPPER_BOUND */
    uint32_t bins;   /* a bit for each parameter of that kind */
    uint32_t scans;
    uint8_t types[STF_MAX_LOOP_PARAMS]; /* of stf_type */

    /* One set of accumulators, in the order of the reductions. The device's is no larger. */
    size_t sums_size;
    size_t sum_offsets[STF_MAX_LOOP_PARAMS];

    bool is_stencil;       /* some parameter declares its reach */
    bool hides_neighbours; /* it may reach such a one in another way than by STF_AT */

    uint8_t arithmetic; /* of enum stfi_arithmetic */
    bool syncs_grid;
    bool may_have_effects; /* beyond its parameters: it prints, or may write through a pointer */

    /* It touches only its parameters' own memory, and does not print. Unlike may_have_effects, this
     * trusts definitions that show no pointer type. */
    bool self_contained;
    bool has_atomics;

    bool returns;
    bool iterates;        /* the body, or a definition that it can reach, may have a loop */
    bool iterates_freely; /* and not only over a few constants, which the compiler unrolls */

    bool loads_after_store; /* it may read a whole input after it has written to its data */

    bool calls_subroutine; /* see struct stfi_program */

    bool overloads;    /* it may define operators */
    uint32_t divisors; /* a bit for each signed integer value that the body takes a remainder by */

    struct stfi_index_uses uses;
};

/* All that the schedule knows of a box's size. Each class is named for the most points it has. */
enum stfi_box_size {
    STFI_TINY,   /* one block runs it sooner than a kernel starts */
    STFI_SMALL,  /* it leaves most of a device idle */
    STFI_MEDIUM, /* a device holds about a thread for each point */
    STFI_LARGE,
    STFI_VAST /* only in a region: a launch costs nothing beside the loop */
};

/* Masking such a number to 29 bits changes nothing, and tells the compiler that a sum of four has
 * 31. */
enum { STFI_MAX_SMALL = 1 << 28 };

enum stfi_index_width {
    STFI_COMPACT,       /* indices and offsets have 32 bits */
    STFI_SMALL_INDICES, /* also, indices and divisors lie from 0 to STFI_MAX_SMALL */
    STFI_WIDE
};

/* A dimension or an index that there is none of. */
#define STFI_NO_DIMENSION STF_MAX_RANK

/* The most values of a further index that count as part of an element. */
enum { STFI_MAX_COMPONENTS = 32 };

/* What the key says about the data that a stencil reaches near its point. */
enum {
    STFI_FILLS_DATA = 1,   /* the box has at least half the points of each */
    STFI_SPANS_LAST = 2,   /* its last index has no reach, and runs over all the components */
    STFI_ODD_ELEMENTS = 4, /* their further indices are too many, too long, or unlike */
    STFI_FIRST_SHORT_SIDE =
        16 /* and a bit for each later index: the side is under a warp's width */
};

/* What the key says about one call of a loop with indices. The call's operands are one for each
 * parameter, then its frame, then any scratch. It has no padding. */
struct stfi_loop_traits {
    const struct stfi_description *description;

    /* By indexing of the frame. */
    uint64_t unit_dimensions; /* two bits each: the dimension whose stride is 1 */
    uint32_t strided;         /* a bit each: there is no such dimension */
    uint32_t like_previous;   /* a bit each: it has the offset and strides of the one before */

    uint32_t box; /* loops with one number have equal boxes and devices; 0 if empty */
    uint8_t order[STF_MAX_RANK]; /* the indices, the fastest in memory first */
    uint8_t size;                /* of enum stfi_box_size */
    uint8_t long_index : 7;      /* the fastest that is long enough for a batch of points */
    uint8_t spaces_batches : 1;  /* the indices before that one have few points together */
    bool order_is_certain;
    bool one_point;
    bool scalars_only;   /* one point, and all its data have one element */
    uint8_t width;       /* of enum stfi_index_width */
    bool data_alias;     /* it writes a datum that is behind two arguments */
    bool elements_alias; /* a copy of an element would hide a write from another argument */

    /* Only a stencil has these. */
    uint32_t further; /* a bit for each indexing whose datum has one dimension more than the box */
    uint8_t components; /* the extent of that, or of the last if STFI_SPANS_LAST; otherwise 0 */
    uint8_t span_class; /* the size class of the largest datum that it reaches near its point */
    uint8_t geometry;

    bool follows_move; /* since the loop before it, the origin of a datum in use has moved */

    /* Only a loop with STF_BY, bins or scans has these. A class is the logarithm of a count,
     * rounded up. */
    uint8_t
        length_class;   /* along stfi_row_index, up to one more than STFI_MOST_HELD; or a scan's */
    uint8_t rows_class; /* if the fastest index is kept, up to STFI_MANY_ROWS; otherwise 0 */
    uint8_t long_sides; /* without reductions: a bit for each that is at least a warp's width */

    /* Only a body with a loop of its own, over a box that fills the device, has this: a bit for
     * each of its first indexings that is of an STF_IN of up to STFI_SMALL_INPUT_BYTES. */
    uint8_t small_inputs;

    union {
        uint32_t rows_box;     /* the number of the box of the kept indices */
        uint32_t bins_classes; /* see stfi_bins_class */
    };
};

/* The classes of the longest row that a block can hold, and of enough rows to fill a device. */
enum { STFI_MOST_HELD = 13, STFI_MANY_ROWS = 18 };

_Static_assert(sizeof(struct stfi_loop_traits) == sizeof(void *) + 48, "it has no padding");

static inline unsigned stfi_unit_dimension(const struct stfi_loop_traits *traits,
                                           unsigned indexing) {
    return traits->strided >> indexing & 1
               ? STFI_NO_DIMENSION
               : (unsigned)(traits->unit_dimensions >> 2 * indexing & 3);
}

enum { STFI_SMALL_INPUT_BYTES = 4096 };
enum { STFI_MANY_BINS = 15, STFI_CLASSED_BINS = 8 };

/* Of the elements that a parameter's bins span, up to STFI_MANY_BINS. */
static inline unsigned stfi_bins_class(const struct stfi_loop_traits *traits, unsigned param) {
    const int number = __builtin_popcount(traits->description->bins & ((1U << param) - 1));
    return number < STFI_CLASSED_BINS ? traits->bins_classes >> 4 * number & 15 : STFI_MANY_BINS;
}

/* Whether a point may leave its per-element outputs as they were. */
static inline bool stfi_loop_skips_points(const struct stfi_description *description) {
    return description->returns || description->bounded != 0;
}

/* Whether its threads work together in a way that only a kernel of its own shape provides. */
static inline bool stfi_loop_shapes_kernel(const struct stfi_description *description) {
    return (description->kept | description->bins | description->scans) != 0;
}

/* Results get their identity even from an empty box. */
static inline bool stfi_loop_has_work(const struct stfi_loop_traits *traits) {
    return traits->box != 0 || traits->description->reduction_count != 0 ||
           traits->description->bins != 0;
}

/* Whether its task has scratch after its frame. */
static inline bool stfi_loop_has_scratch(const struct stfi_description *description) {
    return description->reduction_count != 0 || description->scans != 0;
}

/* The fastest index that the loop's reductions do not keep. */
static inline unsigned stfi_row_index(const struct stfi_loop_traits *traits) {
    unsigned place = 0;
    while (traits->description->kept >> traits->order[place] & 1)
        place++;
    return traits->order[place];
}

/* Whether the threads that reduce a row can keep it in registers, for later loops. */
static inline bool stfi_row_can_be_held(const struct stfi_loop_traits *traits) {
    const struct stfi_description *description = traits->description;
    return (description->kept ^ 1U << traits->order[0]) == (1U << description->rank) - 1 &&
           traits->length_class <= STFI_MOST_HELD;
}

static inline const stf_loop_source *stfi_loop_source(const struct stfi_loop_traits *traits) {
    return &traits->description->loop->source;
}

static inline struct stfi_name stfi_loop_name(const stf_loop *loop) {
    return stfi_name(loop->source.indices ? "loop" : "launch", 0, loop->source.site);
}

/* Whether the preprocessor made its text, which then has no macros and no line breaks. */
static inline bool stfi_loop_is_expanded(const stf_loop *loop) {
    return loop->sweep_ || loop->run_;
}

static inline bool stfi_param_has_reach(stf_param_kind kind) {
    return kind >= STF_PARAM_NEAR && kind <= STF_PARAM_POINT_INOUT;
}

/* The lowest and the highest offset along an index. CUDA's hosts are little-endian. */
static inline const int8_t *stfi_reach(const stf_param *param, unsigned index) {
    return (const int8_t *)param->reserved + (size_t)2 * index;
}

static inline bool stfi_param_reduces(stf_param_kind kind) {
    return kind >= STF_PARAM_SUM && kind <= STF_PARAM_REDUCE;
}

static inline bool stfi_param_scans(stf_param_kind kind) {
    return kind == STF_PARAM_INCLUSIVE_SCAN || kind == STF_PARAM_EXCLUSIVE_SCAN;
}

/* Whether it combines terms, by stfi_operation. */
static inline bool stfi_param_combines(stf_param_kind kind) {
    return stfi_param_reduces(kind) || stfi_param_scans(kind) || kind == STF_PARAM_BINS;
}

/* The second reserved word; see stf/loop_expand.h. */

static inline uint32_t stfi_by_list(const stf_param *param) {
    return (uint32_t)param->reserved[1];
}

static inline unsigned stfi_stated_type(const stf_param *param) {
    return param->reserved[1] >> 32 & UINT8_MAX;
}

static inline unsigned stfi_param_detail(const stf_param *param) {
    return (unsigned)(param->reserved[1] >> 40);
}

static inline stf_param_kind stfi_operation(const stf_param *param) {
    return stfi_param_reduces(param->kind) ? param->kind : (stf_param_kind)stfi_param_detail(param);
}

static inline bool stfi_has_own_operation(const stf_param *param) {
    return stfi_param_combines(param->kind) && stfi_operation(param) == STF_PARAM_REDUCE;
}

static inline unsigned stfi_bounded_index(const stf_param *param) {
    return stfi_param_detail(param) - 1;
}

/* How many indices its STF_BY lists, the one for a dimension of the datum, and a bit for each. */
static inline unsigned stfi_by_count(const stf_param *param) {
    return stfi_by_list(param) != 0 ? 4 - (unsigned)__builtin_clz(stfi_by_list(param)) / 8 : 0;
}

static inline unsigned stfi_by_index(const stf_param *param, unsigned dimension) {
    return (stfi_by_list(param) >> 8 * dimension & UINT8_MAX) - 1;
}

static inline unsigned stfi_by_mask(const stf_param *param) {
    unsigned mask = 0;
    for (unsigned d = 0; d < stfi_by_count(param); d++)
        mask |= 1U << stfi_by_index(param, d);
    return mask;
}

/* Whether the body gets a pointer and an indexing, for STF_AT. */
static inline bool stfi_param_is_array(stf_param_kind kind) {
    return (kind >= STF_PARAM_IN && kind <= STF_PARAM_INOUT) || stfi_param_has_reach(kind) ||
           kind == STF_PARAM_BINS;
}

static inline bool stfi_param_is_each(stf_param_kind kind) {
    return (kind >= STF_PARAM_EACH_IN && kind <= STF_PARAM_EACH_INOUT) || stfi_param_scans(kind);
}

/* Whether a point touches only elements at known offsets from itself. */
static inline bool stfi_param_is_local(stf_param_kind kind) {
    return stfi_param_is_each(kind) || stfi_param_has_reach(kind);
}

/* Whether every point that does not return early writes all of its element, and reads none. */
static inline bool stfi_param_overwrites(stf_param_kind kind) {
    return kind == STF_PARAM_EACH_OUT || kind == STF_PARAM_POINT_OUT || stfi_param_scans(kind);
}

static inline bool stfi_param_is_indexed(const stf_param *param) {
    return stfi_param_is_array(param->kind) || stfi_param_is_each(param->kind) ||
           stfi_by_count(param) != 0;
}

/* The number of a parameter's indexing in the frame. */
static inline unsigned stfi_indexings_before(const stf_loop_source *source, size_t param) {
    unsigned count = 0;
    for (size_t n = 0; n < param; n++)
        count += stfi_param_is_indexed(&source->params[n]);
    return count;
}

static inline bool stfi_param_is_scalar(stf_param_kind kind) {
    return kind == STF_PARAM_SCALAR || kind == STF_PARAM_UPPER_BOUND;
}

/* Whether the body gets the value of an element. */
static inline bool stfi_param_is_loaded(stf_param_kind kind) {
    return stfi_param_is_scalar(kind) || kind == STF_PARAM_EACH_IN || kind == STF_PARAM_EACH_IN_BY;
}

static inline bool stfi_param_only_reads(stf_param_kind kind) {
    return stfi_param_is_loaded(kind) || kind == STF_PARAM_IN || kind == STF_PARAM_NEAR;
}

/* Whether the body gets one value, the same at every point. */
static inline bool stfi_param_is_uniform(stf_param_kind kind) {
    return kind == STF_PARAM_VALUE || stfi_param_is_scalar(kind);
}

static inline bool stfi_is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

#endif
