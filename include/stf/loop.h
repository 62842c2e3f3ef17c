/* Parallel loops in plain C. The same body runs on the device or on the host's threads.
 *
 *     STF_LOOP(axpy, (i), (STF_VALUE(double, a), STF_IN(double, x), STF_INOUT(double, y)), {
 *         y[i] += a * x[i];
 *     });
 *     STF_LOOP(dot, (i), (STF_EACH_IN(double, x), STF_EACH_IN(double, y), STF_SUM(double, sum)), {
 *         *sum += x * y;
 *     });
 *
 *     stf_run(ctx, axpy, stf_range(n), 2.0, x, y);
 *     stf_run(ctx, dot, stf_range(n), x, y, result);
 *
 * Define a loop at file scope, with 1 to 4 indices and 1 to 32 parameters. The indices are int64_t.
 * The body runs once for each point of a box (see stf/box.h), in parallel and in no particular
 * order. `return` ends the current point.
 *
 * A body must write only to its parameters' data. stf does not order accesses through a pointer
 * that is passed in a value, and fused loops interleave their points.
 *
 * Your compiler checks the body and builds the host version. NVRTC compiles the same text, with
 * macros expanded, when the process first records the loop for a device. So a body must be in the
 * common subset of C and C++. It may use:
 *
 * - its indices and parameters, and macros;
 * - the types of stdint.h, bool, size_t and offsetof;
 * - the functions of math.h, and abs, memcpy, memset and printf;
 * - what stf/body.h provides;
 * - the STF_DEFINITIONS that the loop lists.
 *
 * A body may not use:
 *
 * - any other name from its file, or a variable in STF_DEFINITIONS whose value changes;
 * - preprocessor directives;
 * - long double, nexttoward, complex.h, tgmath.h, assert, errno, or the result of printf;
 * - compound literals, variable-length arrays or _Generic;
 * - an array type for a per-element parameter, unless the array is inside a struct;
 * - implicit conversions from void *, jumps past an initialisation, or ++ on a bool;
 * - C++ keywords as names;
 * - designated initialisers that are out of order, or in one list with plain initialisers;
 * - an array designator that skips elements, unless its index is a literal number.
 *
 * A body has the same meaning on the device as in its file. Math functions convert their arguments
 * by the rules of the file's language. char, enums and structs follow the file's compiler flags and
 * #pragma pack. Code that stf cannot make agree gives STF_ERROR_COMPILE. */
#ifndef STF_LOOP_H
#define STF_LOOP_H

#include <stf/body.h>
#include <stf/box.h>
#include <stf/loop_expand.h>

/* STF_LOOP(name, (indices), (parameters), { body }) defines `static const stf_loop name`.
 *
 * STF_LOOP_USING(name, (definitions), (indices), (parameters), { body }) does the same, for a body
 * that uses the listed STF_DEFINITIONS. */
#define STF_LOOP(name, indices, params, ...)                                                       \
    STF_LOOP_(name, (stf_nothing_), indices, params, __VA_ARGS__)
#define STF_LOOP_USING(name, definitions, indices, params, ...)                                    \
    STF_LOOP_(name, definitions, indices, params, __VA_ARGS__)

/* Defines a named group of types, constants and `static inline` functions, which both the file and
 * its loops can use:
 *
 *     STF_DEFINITIONS(geometry, typedef struct { double x, y; } point;
 *                static inline double norm(point p) { return hypot(p.x, p.y); });
 *
 * A loop must list each group that it needs once, and after any group that this one depends on. The
 * list may also hold stf_strict, which turns off the device's fused multiply-add for that loop. Or
 * it may hold stf_fast, which gives the loop's floats CUDA's --use_fast_math on the device. */
#define STF_DEFINITIONS(name, ...) STF_DEFINITIONS_(name, __VA_ARGS__)

/* Parameters. For an STF_VALUE, stf_run takes a `type`. For any other parameter it takes an
 * stf_data whose elements have the size of `type`, and no other stf_type. The type must fit the
 * form `type name;`, and must contain no comma.
 *
 *   Parameter          The body sees   Which is
 *   STF_VALUE          type const      the value
 *   STF_SCALAR         type const      the only element of a datum
 *   STF_IN             type const *    the datum's first element; see STF_AT in stf/body.h
 *   STF_OUT            type *          the same
 *   STF_INOUT          type *          the same
 *   STF_EACH_IN        type const      the element at the loop's indices, loaded before the body
 *   STF_EACH_OUT       type *          that element, which the body must write and not read first
 *   STF_EACH_INOUT     type *          that element
 *   STF_NEAR           through STF_AT  the elements around the loop's indices; see below
 *   STF_POINT_OUT      through STF_AT  those at the point, which the body must all write
 *   STF_POINT_INOUT    through STF_AT  those at the point
 *
 * The datum of an STF_OUT need not have been written before. Unlike with stf_out, elements that the
 * body does not write keep their contents.
 *
 * The STF_EACH parameters are called per-element:
 *
 * - The datum must have an element for every point of the box.
 * - Elements outside the box keep their contents. So does the element of a point that returns
 *   before it writes.
 * - A loop with one index sees a packed datum of higher rank as a flat array that starts at 0.
 * - The pointer may be to a copy of the element, which is stored after the body. So do not use it
 *   to reach any other element.
 *
 * Several parameters may be the same datum, or overlapping tiles of it:
 *
 * - STF_SCALAR and STF_EACH_IN always give the values from before the loop. If another point may
 *   write those elements, stf adds a task that first copies them to a temporary.
 * - Pointer parameters get no such copy. No point may touch what another point writes, except with
 *   atomics.
 * - If an STF_EACH_OUT and another per-element output reach the same element at different points,
 *   the loop gives STF_ERROR_OVERLAP. This is not checked for a body that has a `return`. The same
 *   holds for STF_POINT_OUT and STF_POINT_INOUT on data with no further index. */
#define STF_VALUE(type, name) STF_PLAIN_(STF_VALUE_, VALUE, type, name)
#define STF_SCALAR(type, name) STF_PLAIN_(STF_SCALAR_, SCALAR, type, name)
#define STF_IN(type, name) STF_PLAIN_(STF_WHOLE_, IN, type const, name)
#define STF_OUT(type, name) STF_PLAIN_(STF_WHOLE_, OUT, type, name)
#define STF_INOUT(type, name) STF_PLAIN_(STF_WHOLE_, INOUT, type, name)
#define STF_EACH_IN(type, name) STF_PLAIN_(STF_LOADED_, EACH_IN, type, name)
#define STF_EACH_OUT(type, name) STF_PLAIN_(STF_ELEMENT_, EACH_OUT, type, name)
#define STF_EACH_INOUT(type, name) STF_PLAIN_(STF_ELEMENT_, EACH_INOUT, type, name)

/* Stencils. STF_NEAR(type, name, reach...) is an input that the body reads only near its point. It
 * takes one reach for each of the loop's indices. A reach is a radius, such as 1, or a pair of
 * offsets, such as (-2, 1). Offsets lie from -127 to 127. The declaration lets stf fuse the loop
 * with those that write the datum, and with later sweeps.
 *
 *     STF_LOOP(relax, (i, j), (STF_NEAR(double, u, 1, 1), STF_EACH_OUT(double, next)), {
 *         *next = (STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) +
 *                  STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1)) / 4;
 *     });
 *
 * - The datum must have an element for every point of the box, and for every offset from it.
 * - The datum may have more dimensions than the loop has indices, as for the variables of a system:
 *   STF_AT(q, i - 1, j, v). These further indices start at 0, and the body may use all of them.
 *   STF_POINT_OUT and STF_POINT_INOUT write such data at the point itself: STF_AT(flux, i, j, v).
 * - An STF_AT beyond the declaration reaches some element within it. The checking mode reports it.
 * - The datum may also be an output, as in a boundary condition. No point may then read what
 *   another point writes. */
#define STF_NEAR(type, name, ...)                                                                  \
    (STF_NEAR_, STF_PARAM_NEAR, type const, name, false, 0, (__VA_ARGS__), STF_BY_NONE_, 0)
#define STF_POINT_OUT(type, name) STF_PLAIN_(STF_POINT_, POINT_OUT, type, name)
#define STF_POINT_INOUT(type, name) STF_PLAIN_(STF_POINT_, POINT_INOUT, type, name)

/* Reductions. The body sees a `type *` to a private accumulator, and combines its own term with it:
 * `*sum += x`, `*top = fmax(*top, x)` or `*ok = *ok && x > 0`. The result overwrites a datum of one
 * element.
 *
 * - An empty box gives the operation's identity.
 * - Every run gives the same bits. The order in which terms are combined depends only on the loop,
 *   the box, the data's layouts and the device. Timing and the number of host threads do not affect
 *   it.
 * - A NaN in any accumulator makes a minimum or maximum NaN.
 * - A loop's accumulators may take at most 1,024 bytes in total. */
#define STF_SUM(type, name) STF_FOLD_(SUM, type, name, STF_ADD_, (type)0)
#define STF_PRODUCT(type, name) STF_FOLD_(PRODUCT, type, name, STF_MULTIPLY_, (type)1)
#define STF_MIN(type, name) STF_FOLD_(MIN, type, name, STF_LESSER_, STF_HIGHEST_(type))
#define STF_MAX(type, name) STF_FOLD_(MAX, type, name, STF_GREATER_, STF_LOWEST_(type))
#define STF_ALL(type, name) STF_FOLD_(ALL, type, name, STF_BOTH_, (type)1)
#define STF_ANY(type, name) STF_FOLD_(ANY, type, name, STF_EITHER_, (type)0)
#define STF_BIT_AND(type, name) STF_FOLD_(BIT_AND, type, name, STF_AND_BITS_, (type)-1)
#define STF_BIT_OR(type, name) STF_FOLD_(BIT_OR, type, name, STF_OR_BITS_, (type)0)

/* STF_REDUCE(type, name, combine, identity) is a reduction with your own operation. `combine` is a
 * function `type combine(type, type)` from STF_DEFINITIONS, and must be associative and
 * commutative. `identity` is an expression. */
#define STF_REDUCE(type, name, combine, ...) STF_FOLD_(REDUCE, type, name, combine, __VA_ARGS__)

/* STF_ACCUMULATE(STF_SUM(double, total)) combines the result with the datum's old value, instead of
 * overwriting it. It takes any reduction. */
#define STF_ACCUMULATE(reduction) STF_ACCUMULATE_ reduction

/* STF_BY((indices), parameter) says which of the loop's indices address a datum, one for each of
 * its dimensions. The datum must have an element for all their values in the box.
 *
 * - With STF_EACH_IN, it broadcasts or transposes an input.
 * - With a reduction, there is a result for each value of those indices, which combines the terms
 *   of all values of the others.
 * - A list of one index sees a packed datum of higher rank as a flat array that starts at 0.
 *
 *     STF_LOOP(product, (i, j), (STF_EACH_IN(double, a), STF_BY((i), STF_EACH_IN(double, x)),
 *                                STF_BY((j), STF_SUM(double, y))), { *y += a * x; });
 *
 * All of a loop's reductions must keep the same indices, and leave out at least one. Where the
 * others have no values, each result is the identity. An input by value still gives the values from
 * before the loop, but no other argument may overlap the results. */
#define STF_BY(indices, parameter) STF_BY_(indices, STF_OPEN_ parameter)

/* STF_BINS(reduction) has a result for each element of its datum, and the body chooses which of
 * them get its terms. It combines them with a subscript or an STF_AT, as it does with any
 * accumulator:
 *
 *     STF_LOOP(histogram, (i), (STF_EACH_IN(uint8_t, shade), STF_BINS(STF_SUM(int, counts))),
 *              { counts[shade] += 1; });
 *
 * - A bin without terms gets the identity, unless the reduction has STF_ACCUMULATE.
 * - The terms combine in any order, so a floating-point result may vary between runs.
 * - The type has 1, 2, 4 or 8 bytes. No other argument may overlap the datum.
 * - The body may not take a bin's address, or pass the parameter to a function.
 * - It may not assign a constant to a bin of a sum or a product. */
#define STF_BINS(reduction) STF_OVER_(STF_BINNED_, STF_PARAM_BINS, STF_OPEN_ reduction)

/* Prefix sums, for a loop with one index. The body combines its term with a `type *`, as for the
 * reduction. The datum's element at each point then gets the combined terms of all points up to
 * that one, or for an exclusive scan of all before it.
 *
 *     STF_LOOP(offsets, (i), (STF_EACH_IN(int, size), STF_EXCLUSIVE_SCAN(STF_SUM(int, start))),
 *              { *start += size; });
 *
 * - Terms keep their order, so an operation of your own need not be commutative.
 * - Every run gives the same bits.
 * - The type has up to 64 bytes. Only an input by value may overlap the datum. */
#define STF_INCLUSIVE_SCAN(reduction)                                                              \
    STF_OVER_(STF_SCANNED_, STF_PARAM_INCLUSIVE_SCAN, STF_OPEN_ reduction)
#define STF_EXCLUSIVE_SCAN(reduction)                                                              \
    STF_OVER_(STF_SCANNED_, STF_PARAM_EXCLUSIVE_SCAN, STF_OPEN_ reduction)

/* STF_UPPER_BOUND(index, type, name) is an STF_SCALAR of an integer type, which also ends one of
 * the loop's indices: only the points of the box with `index < name` run. So a loop's length can be
 * computed on the device, and the box is the most that it can be. The other points give no terms,
 * and their elements keep their contents. */
#define STF_UPPER_BOUND(index, type, name)                                                         \
    (STF_ENDING_, STF_PARAM_UPPER_BOUND, type, name, false, 0, 0, STF_ENDS_NAME_, index)

/* stf_run(ctx, loop, box, arguments...) records the loop as one task, and returns a status. Pass
 * one plain value or stf_data for each parameter, without stf_value or stf_in. At stf_place_host
 * (see stf/place.h) the loop is a host task on every back end. */
#define stf_run(ctx, loop, ...) STF_RUN_(ctx, loop, __VA_ARGS__)

/* STF_LAUNCH defines a launch: a body that runs once in each thread of a grid, like a CUDA kernel.
 * The body divides the work itself, with the macros of stf/body.h. A launch has no indices and no
 * per-element parameters, and stf_run takes an stf_widths in place of the box.
 *
 *     STF_LAUNCH(twice, (STF_VALUE(int64_t, n), STF_INOUT(float, x)), {
 *         STF_FOR(i, STF_CYCLIC(STF_THREAD, STF_BLOCKED(STF_BLOCK, stf_span_of(0, n))))
 *             x[i] *= 2;
 *     });
 *     stf_run(ctx, twice, stf_widths_of(0, 0, 0), n, x);
 *
 * On the host, each block has one thread whatever the widths are, and a launch with STF_SYNC_GRID
 * has one block. So a body that runs on both host and device must take its sizes from STF_SIZE. */
#define STF_LAUNCH(name, params, ...) STF_LAUNCH_(name, (stf_nothing_), params, __VA_ARGS__)
#define STF_LAUNCH_USING(name, definitions, params, ...)                                           \
    STF_LAUNCH_(name, definitions, params, __VA_ARGS__)

STF_BEGIN_C_

/* The grid of an STF_LAUNCH. */
typedef struct stf_widths {
    size_t blocks;       /* 0 for as many as the device holds at once */
    size_t threads;      /* per block; 0 lets the library choose */
    size_t shared_bytes; /* per block: the size of STF_BLOCK_MEMORY */
    uint64_t reserved[2];
} stf_widths;

static inline stf_widths stf_widths_of(size_t blocks, size_t threads, size_t shared_bytes) {
    stf_widths widths = {blocks, threads, shared_bytes, {0, 0}};
    return widths;
}

/* The rest of this header is the interface beneath the macros. Use it to make or record loops at
 * run time, or from another language. */

#define STF_MAX_LOOP_PARAMS 32

typedef enum STF_WIDE_ stf_param_kind {
    STF_PARAM_VALUE = 1,
    STF_PARAM_SCALAR = 2,
    STF_PARAM_IN = 3,
    STF_PARAM_OUT = 4,
    STF_PARAM_INOUT = 5,
    STF_PARAM_EACH_IN = 6,
    STF_PARAM_EACH_OUT = 7,
    STF_PARAM_EACH_INOUT = 8,
    STF_PARAM_SUM = 9,
    STF_PARAM_PRODUCT = 10,
    STF_PARAM_MIN = 11,
    STF_PARAM_MAX = 12,
    STF_PARAM_ALL = 13,
    STF_PARAM_ANY = 14,
    STF_PARAM_BIT_AND = 15,
    STF_PARAM_BIT_OR = 16,
    STF_PARAM_REDUCE = 17,
    STF_PARAM_NEAR = 18,
    STF_PARAM_POINT_OUT = 19,
    STF_PARAM_POINT_INOUT = 20,
    STF_PARAM_EACH_IN_BY = 21,
    STF_PARAM_BINS = 22,
    STF_PARAM_INCLUSIVE_SCAN = 23,
    STF_PARAM_EXCLUSIVE_SCAN = 24,
    STF_PARAM_UPPER_BOUND = 25
} stf_param_kind;

static inline bool stf_is_inclusive_(stf_param_kind scan) {
    return scan == STF_PARAM_INCLUSIVE_SCAN;
}

/* One parameter of a loop. `type` and `name` are source text. */
typedef struct stf_param {
    stf_param_kind kind;
    const char *type;
    const char *name;
    size_t size;      /* of the type, which must have the same size on the device */
    size_t alignment; /* likewise; at most 64, or 0 to leave it unchecked */

    bool accumulate;      /* for a reduction: as with STF_ACCUMULATE */
    const char *combine;  /* for STF_PARAM_REDUCE: the function's name */
    const char *identity; /* for STF_PARAM_REDUCE: an expression */

    /* For STF_PARAM_NEAR, the first is an STF_REACH. The second is an STF_INDICES, STF_OPERATION or
     * STF_BOUNDED_INDEX, for the kinds that have one. */
    uint64_t reserved[2];
} stf_param;

/* STF_INDICES(1, 0) packs the list of an STF_BY, with the loop's indices numbered from 0. It is for
 * STF_PARAM_EACH_IN_BY, and for a reduction that keeps indices. */
#define STF_INDICES(...) STF_PACK_BY_(STF_NUMBER_, 0, __VA_ARGS__)

/* STF_OPERATION(STF_PARAM_SUM) names the reduction of bins or of a scan. */
#define STF_OPERATION(kind) ((uint64_t)(uint8_t)(kind) << 40)

/* STF_BOUNDED_INDEX(0) names the index of an STF_PARAM_UPPER_BOUND. */
#define STF_BOUNDED_INDEX(number) (STF_NUMBER_(0, number) << 40)

/* STF_REACH(1, (-2, 1)) packs 1 to 4 reaches, as STF_NEAR takes them, for reserved[0] of an
 * STF_PARAM_NEAR. They need not be constants. Indices that the list leaves out have a reach of 0.
 */
#define STF_REACH(...) STF_PACK_REACHES_(STF_FOUR_(STF_PACK_PAIR_, __VA_ARGS__))

/* A group of definitions, as STF_DEFINITIONS makes. */
typedef struct stf_definitions {
    const char *name;
    const char *text;
    bool strict; /* turns off fused multiply-add in a loop that lists the group */
    uint64_t reserved[2];
} stf_definitions;

static const stf_definitions stf_strict STF_UNUSED_ = {"stf_strict", "", true, {0, 0}};
static const stf_definitions stf_fast STF_UNUSED_ = {"stf_fast", "", false, {0, 0x66617374}};
static const stf_definitions stf_nothing_ STF_UNUSED_ = {"", "", false, {0, 0}};

/* A loop as source text, for stf_loop_create. The body and the definitions are CUDA C++.
 *
 * - They may use the macros of stf/body.h, offsetof, and the constants of stdint.h and math.h.
 * - They may hold preprocessor directives, except #include.
 * - Plain char is signed or unsigned as it is in the file that calls stf_loop_create. */
typedef struct stf_loop_source {
    stf_site site;
    const char *indices; /* such as "i, j"; NULL for a launch */
    const stf_param *params;
    size_t param_count;
    const char *body;
    const stf_definitions *const *definitions;
    size_t definition_count;
    bool cpp_math; /* math functions are overloaded as in C++: sqrt of a float is a float */
    uint64_t reserved[4];
} stf_loop_source;

/* A loop or a launch, made by the macros above or by stf_loop_create. A macro's loop must outlive
 * every context that it is used in. */
typedef struct stf_loop {
    stf_loop_source source;
    void (*run_)(const stf_operand_ *operands, const stf_piece_ *piece); /* by 0.1.0's macros */
    void (*fold_)(void *const *totals, void *const *terms);
    void (*sweep_)(const stf_operand_ *operands, const stf_sweep_ *sweep); /* by later ones */
    const stf_file_loop_ *const *file_; /* which the library may check together with it */
    void (*apply_)(const stf_typed_work_ *work);
    uint64_t reserved[1];
} stf_loop;

/* Makes a loop from text at run time. All of `source` is copied. The context owns the loop, and
 * frees it in stf_loop_destroy or at its own end. On failure *loop is NULL.
 *
 * The loop is compiled when it is first recorded or checked. A process compiles the same text only
 * once, and keeps the code in the disk cache.
 *
 * Recording it for the host runs the system's C compiler: STF_CC, or else CC, or else cc. That
 * gives STF_ERROR_NO_HOST_VERSION if there is none, and STF_ERROR_COMPILE with the compiler's log
 * if the text uses what only CUDA has. A loop that runs only on devices needs no such compiler. */
STF_API stf_status stf_loop_create(stf_context *ctx, const stf_loop_source *source,
                                   const stf_loop **loop);

/* Frees a loop that stf_loop_create made on this context. NULL is accepted, and any other loop
 * gives STF_ERROR_INVALID_HANDLE. After any failure the loop still exists.
 *
 * A loop that was never recorded is freed at once. For any other, the call:
 *
 * - gives STF_ERROR_RECORDING if a recording uses the loop or is open, and STF_ERROR_BLOCK if a
 *   region is open;
 * - submits the pending epoch if that uses the loop, so all of the loop's tasks run;
 * - waits for the submitted epochs, and empties the context's cache of graphs.
 *
 * Exported graphs stay valid. The process keeps the loop's compiled code. */
STF_API stf_status stf_loop_destroy(stf_context *ctx, const stf_loop *loop);

/* Compiles the loop for the context's device, without running it. On the host back end it compiles
 * for a typical device, which needs NVRTC but no GPU. The message of STF_ERROR_COMPILE includes
 * NVRTC's log. A failure does not fail the epoch. */
STF_API stf_status stf_loop_check(stf_context *ctx, const stf_loop *loop);

typedef struct stf_loop_params {
    const stf_loop *loop;
    stf_box box;       /* for a loop with indices */
    stf_widths widths; /* for a launch */
    stf_site site;     /* if it has no name, the loop's own site is used */
    uint64_t reserved[4];
} stf_loop_params;

/* Records a loop or a launch, as the macro stf_run does.
 *
 * Pass one argument for each parameter. For a value, use stf_value. For a datum, use any of stf_in,
 * stf_out and stf_inout: the parameter's kind decides the access. */
STF_API stf_status stf_record_loop(stf_context *ctx, const stf_loop_params *params,
                                   const stf_arg *args, size_t arg_count);

static inline stf_status stf_loop_(stf_context *ctx, const stf_loop *loop, stf_site site,
                                   stf_box box, stf_widths widths, const stf_arg *args) {
    stf_loop_params params = {loop, box, widths, site, {0}};
    return stf_record_loop(ctx, &params, args, loop->source.param_count);
}

/* Notes in the source whether plain char is signed in the calling file. */
static inline stf_status stf_loop_create_(stf_context *ctx, const stf_loop_source *source,
                                          const stf_loop **loop) {
    if (!source || source->reserved[0] != 0)
        return stf_loop_create(ctx, source, loop);
    stf_loop_source own = *source;
    own.reserved[0] = STF_DIALECT_TAG_ | STF_CHAR_SIGN_;
    return stf_loop_create(ctx, &own, loop);
}

#if STF_CHAR_IS_FOREIGN_
#define stf_loop_create(...) stf_loop_create_(__VA_ARGS__)
#endif

STF_END_C_

#endif
