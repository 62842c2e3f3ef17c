/* Loops in plain C: one body, which runs on the device or on the host's threads.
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
 * A loop is defined at file scope, with 1 to 4 indices, which are int64_t, and 1 to 32 parameters.
 * The body runs once for each point of a box, in no order and side by side; `return` ends one
 * point. The caller's compiler checks it and makes the host version. Its text, with macros
 * expanded, is compiled by NVRTC when a process first records it for a device.
 *
 * So a body is in the common subset of C and C++. It may use its indices and parameters, macros,
 * the types of stdint.h, bool, size_t, the functions of math.h, abs, memcpy, memset, printf, what
 * stf/body.h has, and the definitions that it names. Math converts its arguments as the calling
 * file's language does. Out are: other names of the file, defined variables that change,
 * compound literals, per-element arrays that are not in a struct, nexttoward, preprocessor lines,
 * variable-length arrays, long double, complex.h, tgmath.h, assert, errno, _Generic, implicit
 * conversions from void *, designators out of order, and C++'s keywords as names. Fused
 * loops interleave their points, so a body writes only to its parameters' data: memory that it
 * reaches through a pointer in a value is ordered by nothing. */
#ifndef STF_LOOP_H
#define STF_LOOP_H

#include <stf/body.h>
#include <stf/box.h>
#include <stf/loop_expand.h>

/* STF_LOOP(name, (indices), (parameters), { body }) defines `static const stf_loop name`.
 * STF_LOOP_USING(name, (definitions), (indices), (parameters), { body }) does too. */
#define STF_LOOP(name, indices, params, ...)                                                       \
    STF_LOOP_(name, (stf_nothing_), indices, params, __VA_ARGS__)
#define STF_LOOP_USING(name, definitions, indices, params, ...)                                    \
    STF_LOOP_(name, definitions, indices, params, __VA_ARGS__)

/* Types, constants and `static inline` helpers for both the file and its loops:
 *
 *     STF_DEFINITIONS(geometry, typedef struct { double x, y; } point;
 *                static inline double norm(point p) { return hypot(p.x, p.y); });
 *
 * A loop lists each group that it needs once, after those that the group itself needs. The list may
 * also hold stf_strict, which turns off the device's fused multiply-add for that loop. */
#define STF_DEFINITIONS(name, ...) STF_DEFINITIONS_(name, __VA_ARGS__)

/* Parameters. For a value stf_run takes a `type`, and for all others an stf_data whose elements
 * have the type's size. A type is written as in `type name;`, and has no comma.
 *
 *   Parameter          The body sees   Which is
 *   STF_VALUE          type const      the value
 *   STF_SCALAR         type const      the one element of a datum
 *   STF_IN             type const *    the datum's first element; see STF_AT in stf/body.h
 *   STF_OUT            type *          the same. The datum may be unwritten so far, and what the
 *                                      body does not write keeps its contents
 *   STF_INOUT          type *          the same
 *   STF_EACH_IN        type const      the element at the loop's indices, loaded before the body
 *   STF_EACH_OUT       type *          that element, which the body must write and not read first.
 *                                      Elements outside the box keep their contents, as do those of
 *                                      points that return before they write
 *   STF_EACH_INOUT     type *          that element
 *
 * Per-element data must hold the whole box. A loop with one index sees packed data of a higher rank
 * as one row that starts at 0. A pointer to an element may be to a copy that is stored after the
 * body, so the body must reach no other element by it. */
#define STF_VALUE(type, name) STF_PLAIN_(STF_VALUE_, VALUE, type, name)
#define STF_SCALAR(type, name) STF_PLAIN_(STF_SCALAR_, SCALAR, type, name)
#define STF_IN(type, name) STF_PLAIN_(STF_WHOLE_, IN, type const, name)
#define STF_OUT(type, name) STF_PLAIN_(STF_WHOLE_, OUT, type, name)
#define STF_INOUT(type, name) STF_PLAIN_(STF_WHOLE_, INOUT, type, name)
#define STF_EACH_IN(type, name) STF_PLAIN_(STF_LOADED_, EACH_IN, type, name)
#define STF_EACH_OUT(type, name) STF_PLAIN_(STF_ELEMENT_, EACH_OUT, type, name)
#define STF_EACH_INOUT(type, name) STF_PLAIN_(STF_ELEMENT_, EACH_INOUT, type, name)

/* Reductions. The body sees a `type *` to a private accumulator, and folds its own term into it:
 * `*sum += x`, `*top = fmax(*top, x)`, `*ok = *ok && x > 0`. The result overwrites a datum of one
 * element; an empty box gives the identity. The order of folding depends only on the loop, the box,
 * the data's layouts and the device, not on timing or on the number of host threads, so every run
 * gives the same bits. A loop's accumulators take at most 1,024 bytes together. A NaN in one makes
 * a minimum or maximum NaN. */
#define STF_SUM(type, name) STF_FOLD_(SUM, type, name, STF_ADD_, (type)0)
#define STF_PRODUCT(type, name) STF_FOLD_(PRODUCT, type, name, STF_MULTIPLY_, (type)1)
#define STF_MIN(type, name) STF_FOLD_(MIN, type, name, STF_LESSER_, STF_HIGHEST_(type))
#define STF_MAX(type, name) STF_FOLD_(MAX, type, name, STF_GREATER_, STF_LOWEST_(type))
#define STF_ALL(type, name) STF_FOLD_(ALL, type, name, STF_BOTH_, (type)1)
#define STF_ANY(type, name) STF_FOLD_(ANY, type, name, STF_EITHER_, (type)0)
#define STF_BIT_AND(type, name) STF_FOLD_(BIT_AND, type, name, STF_AND_BITS_, (type)-1)
#define STF_BIT_OR(type, name) STF_FOLD_(BIT_OR, type, name, STF_OR_BITS_, (type)0)

/* STF_REDUCE(type, name, combine, identity): `type combine(type, type)` is an associative and
 * commutative function from STF_DEFINITIONS, and the identity is an expression. */
#define STF_REDUCE(type, name, combine, ...) STF_FOLD_(REDUCE, type, name, combine, __VA_ARGS__)

/* STF_ACCUMULATE(STF_SUM(double, total)) folds the result into the datum's old value. */
#define STF_ACCUMULATE(reduction) STF_ACCUMULATE_ reduction

/* stf_run(ctx, loop, box, arguments...) records the loop as one task, and returns a status. At
 * stf_place_host (see stf/place.h) it is a host task, whatever the back end. */
#define stf_run(ctx, loop, ...) STF_RUN_(ctx, loop, __VA_ARGS__)

/* A launch has no indices. Its body runs once in each thread of a grid of blocks, and shares out
 * the work itself, by what stf/body.h has. It takes no per-element data, and stf_run takes an
 * stf_widths in place of the box.
 *
 *     STF_LAUNCH(twice, (STF_VALUE(int64_t, n), STF_INOUT(float, x)), {
 *         STF_FOR(i, STF_CYCLIC(STF_THREAD, STF_BLOCKED(STF_BLOCK, stf_span_of(0, n))))
 *             x[i] *= 2;
 *     });
 *     stf_run(ctx, twice, stf_widths_of(0, 0, 0), n, x);
 *
 * On the host a block has one thread, and a launch that synchronises its grid has one block,
 * whatever the widths. So a body for both must take its sizes from STF_SIZE. */
#define STF_LAUNCH(name, params, ...) STF_LAUNCH_(name, (stf_nothing_), params, __VA_ARGS__)
#define STF_LAUNCH_USING(name, definitions, params, ...)                                           \
    STF_LAUNCH_(name, definitions, params, __VA_ARGS__)

STF_BEGIN_C_

typedef struct stf_widths {
    size_t blocks;       /* 0 for as many as the device holds at once */
    size_t threads;      /* per block; 0 lets the library choose */
    size_t shared_bytes; /* per block: STF_BLOCK_MEMORY */
    uint64_t reserved[2];
} stf_widths;

static inline stf_widths stf_widths_of(size_t blocks, size_t threads, size_t shared_bytes) {
    stf_widths widths = {blocks, threads, shared_bytes, {0, 0}};
    return widths;
}

/* What the macros sit on. */

#define STF_MAX_LOOP_PARAMS 32

typedef enum stf_param_kind {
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
    STF_PARAM_REDUCE = 17
} stf_param_kind;

typedef struct stf_param {
    stf_param_kind kind;
    const char *type;
    const char *name;
    size_t size;      /* the type's, which must be the same on the device */
    size_t alignment; /* likewise, and at most 64; 0 leaves it unchecked */

    bool accumulate;      /* for a reduction */
    const char *combine;  /* for STF_PARAM_REDUCE */
    const char *identity; /* likewise */
    uint64_t reserved[2];
} stf_param;

typedef struct stf_definitions {
    const char *name;
    const char *text;
    bool strict; /* a loop that uses them has no fused multiply-add */
    uint64_t reserved[2];
} stf_definitions;

static const stf_definitions stf_strict STF_UNUSED_ = {"stf_strict", "", true, {0, 0}};
static const stf_definitions stf_nothing_ STF_UNUSED_ = {"", "", false, {0, 0}};

/* A loop as text. The body and the definitions may hold preprocessor lines, and use the macros of
 * stf/body.h, but can include nothing. */
typedef struct stf_loop_source {
    stf_site site;
    const char *indices; /* such as "i, j"; NULL for a launch */
    const stf_param *params;
    size_t param_count;
    const char *body;
    const stf_definitions *const *definitions;
    size_t definition_count;
    bool cpp_math; /* math is overloaded as in C++, so sqrt of a float is a float */
    uint64_t reserved[4];
} stf_loop_source;

/* Made by the macros above, or by stf_loop_create. It must outlive the contexts that it is used in.
 */
typedef struct stf_loop {
    stf_loop_source source;
    void (*run_)(const stf_operand_ *operands, const stf_piece_ *piece);
    void (*fold_)(void *const *totals, void *const *terms);
    uint64_t reserved[4];
} stf_loop;

/* Makes a loop from text at run time, and copies all of it. The loop belongs to the context, and
 * ends with it. It has no host version. It is compiled by its first use or check; equal text is
 * compiled once in a process. On failure *loop is NULL. */
STF_API stf_status stf_loop_create(stf_context *ctx, const stf_loop_source *source,
                                   const stf_loop **loop);

/* Compiles the loop for the context's device, or on the host back end for a typical one, which
 * needs NVRTC but no GPU. STF_ERROR_COMPILE comes with NVRTC's log. It does not fail the epoch. */
STF_API stf_status stf_loop_check(stf_context *ctx, const stf_loop *loop);

typedef struct stf_loop_params {
    const stf_loop *loop;
    stf_box box;       /* for a loop with indices */
    stf_widths widths; /* for a launch */
    stf_site site;     /* with no name, the loop's is used */
    uint64_t reserved[4];
} stf_loop_params;

/* One argument for each parameter: stf_value for a value, and for data any of stf_in, stf_out and
 * stf_inout, as the parameter decides the access. */
STF_API stf_status stf_record_loop(stf_context *ctx, const stf_loop_params *params,
                                   const stf_arg *args, size_t arg_count);

static inline stf_status stf_loop_(stf_context *ctx, const stf_loop *loop, stf_site site,
                                   stf_box box, stf_widths widths, const stf_arg *args) {
    stf_loop_params params = {loop, box, widths, site, {0}};
    return stf_record_loop(ctx, &params, args, loop->source.param_count);
}

STF_END_C_

#endif
