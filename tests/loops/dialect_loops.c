/* Loops whose results depend on the flags of this file, or differ between C and C++. The static
 * assertions hold NVRTC itself to the layouts, also where there is no GPU. */
#include "dialect_loops.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-value"
#pragma GCC diagnostic ignored "-Wabsolute-value"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wsizeof-array-decay"
#endif

/* NOLINTBEGIN: what the checks warn of is what is tested */
/* clang-format off */

#define FACT(...) *facts++ = (double)(__VA_ARGS__);

/* The file's own packing is 2 where its char is unsigned. */
#define NATURAL(size, packed) (STF_CHAR_IS_FOREIGN_ ? (packed) : (size))

#pragma pack(push, 1)
STF_DEFINITIONS(wire,
    typedef struct { uint8_t kind; uint32_t length; uint16_t port; uint8_t end; } header;
    typedef struct { unsigned low : 3; unsigned wide : 30; int high : 7; } straddling;
    _Static_assert(offsetof(header, length) == 1 && sizeof(header) == 8, "");
    _Static_assert(sizeof(straddling) == 5, ""););
#pragma pack(4)
STF_DEFINITIONS(quads,
    typedef struct { int32_t first; double second; int32_t third[3]; } quad;
    _Static_assert(offsetof(quad, third[1]) == 16, ""););
#pragma pack(pop)

STF_DEFINITIONS(layouts,
    typedef struct { char tag; double value; } loose;
    typedef struct { char tag; int32_t value; } __attribute__((packed)) tight;
    _Pragma("pack(push, 2)") typedef struct { char tag; int64_t value; } paired; _Pragma("pack(pop)")
    typedef struct { char tag; } __attribute__((aligned(16))) roomy;
    static _Alignas(16) const int table[2] = {1, 2};
    _Static_assert(sizeof(loose) == NATURAL(16, 10) && sizeof(tight) == 5, "");
    _Static_assert(sizeof(paired) == 10 && sizeof(roomy) == 16, "");
    __attribute__((unused)) static inline double for_the_host(double x) { long double wide = x; return (double)(wide * 0.5L); });

STF_DEFINITIONS(enums,
    enum colour { RED, GREEN = 200, BLUE };
    typedef enum { BELOW = -1, ABOVE = 300 } side;
    typedef enum small { ONLY } __attribute__((packed)) small;
    typedef struct { enum { INNER = 5 } kind; enum colour colour; } painted;
    enum { SIZE = sizeof(painted), LESS = SIZE - 100, };
    static inline enum colour next(enum colour colour) { return colour + 1; });

STF_DEFINITIONS(names,
    typedef struct { double x, y; } point;
    typedef struct { point ends[2]; int weights[2][2]; point middle; } segment;
    static const char *const words[] = {"a", "\xe9"};
    static const char letters[2][3] = {"b", "\xe8"};
    static inline int first_of(const char *text) { return *text; });

STF_LOOP_USING(language, (wire, quads, layouts, enums, names), (i),
               (STF_VALUE(int, two), STF_OUT(double, facts_)), {
    double *facts = facts_;

    const char high = (char)(100 * two);
    char text[] = "\xe7z";
    const char *pointer = "\xe6";
    const signed char low = (signed char)high;
    FACT(high) FACT(low) FACT('\xe9') FACT("\xe9"[0]) FACT(text[0]) FACT(*pointer) FACT(CHAR_MAX)
    FACT(words[1][0]) FACT(letters[1][0]) FACT(first_of("\xe5")) FACT(sizeof("abc")) FACT(sizeof text)
    FACT(sizeof(wchar_t)) FACT((wchar_t)-1 < 0) FACT(sizeof L"ab") FACT(sizeof(L'a'))

    FACT(sizeof('a')) FACT(sizeof 'a') FACT(sizeof(two < 3)) FACT(sizeof((two && high)))
    FACT(sizeof !two) FACT(sizeof(!two)) FACT(sizeof(two ? high : text[0])) FACT(sizeof(0, text))
    FACT(sizeof(0, high)) FACT(sizeof(two ? "a" : "b")) FACT(sizeof((bool)two)) FACT(sizeof(true))
    FACT(sizeof(0.1)) FACT(0.1 == 0.1F)

    enum colour colour = two * 100;
    enum { LOCAL = 1 } local = LOCAL;
    const side below = BELOW;
    FACT(sizeof colour) FACT(sizeof(side)) FACT(sizeof(small)) FACT(sizeof RED) FACT(SIZE) FACT(LESS)
    FACT(colour - 201 < 0) FACT(local - two > 0) FACT(RED - two < 0) FACT(below) FACT(INNER)
    FACT(next(colour) == BLUE) FACT(++colour) FACT((enum colour)-two > 0)

    const uint8_t bytes[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    header head;
    straddling bits;
    memcpy(&head, bytes, sizeof head);
    memcpy(&bits, bytes + two, sizeof bits);
    struct own { char tag; double value; };
    FACT(head.length % 1000) FACT(head.port) FACT(bits.low) FACT(bits.wide % 1000) FACT(bits.high)
    FACT(sizeof(struct own)) FACT(sizeof(quad)) FACT(table[two - 1])

    register const int three = two + 1;
    const point p = {.y = three};
    const int sparse[] = {[1] = two, [(3)] = 4};
    const int dense[] = {[RED] = 7, [RED + 1] = 8};
    const segment s = {.ends[1].x = 1, .ends[1].y = 2, .weights = {[0] = {3}, [1][1] = 4}, .middle = p};
    FACT(p.x) FACT(p.y) FACT(sizeof sparse) FACT(sparse[1]) FACT(sparse[2]) FACT(sparse[3]) FACT(dense[1])
    FACT(s.ends[0].y) FACT(s.ends[1].x) FACT(s.ends[1].y) FACT(s.weights[0][0]) FACT(s.weights[1][0])
    FACT(s.weights[1][1]) FACT(s.middle.y)
});

#define INTEGER(type, LIMIT) FACT(sizeof(type)) FACT((type)-two) FACT(LIMIT)
#define INTEGERS(kind, KIND) INTEGER(int##kind##_t, INT##KIND##_MIN) INTEGER(uint##kind##_t, UINT##KIND##_MAX)
#define WIDTH(n) \
    INTEGERS(n, n) INTEGERS(_least##n, _LEAST##n) INTEGERS(_fast##n, _FAST##n) FACT(UINT##n##_C(1))

/* A float or an int becomes a double. Only that version is run, as the others are slow to compile. */
#define CALL(name, ...) FACT(sizeof name(__VA_ARGS__) + name(__VA_ARGS__) + sizeof name##f(__VA_ARGS__))
#define UNARY(name) CALL(name, half) FACT(sizeof name(two))
#define BINARY(name) CALL(name, half, two)

#ifdef _GNU_SOURCE
#define BEYOND_ISO \
    UNARY(j0) UNARY(j1) UNARY(y0) UNARY(y1) UNARY(exp10) CALL(jn, two, half) CALL(yn, two, half) \
    sincos(half, &whole, &whole); FACT(M_PI) FACT(M_SQRT2)
#else
#define BEYOND_ISO
#endif

/* A launch has one copy of its body to compile. */
STF_LAUNCH(library, (STF_VALUE(int, two), STF_OUT(double, facts_)), {
    double *facts = facts_;
    const int64_t i = two - 2;
    const float half = 1.25F / two;
    double whole = 0;
    float whole_f = 0;
    int count = 0;

    WIDTH(8) WIDTH(16) WIDTH(32) WIDTH(64) INTEGERS(max, MAX) INTEGERS(ptr, PTR)
    INTEGER(size_t, SIZE_MAX) INTEGER(ptrdiff_t, PTRDIFF_MIN) FACT(sizeof(float_t)) FACT(sizeof(double_t))

    UNARY(acos) UNARY(asin) UNARY(atan) UNARY(cos) UNARY(sin) UNARY(tan) CALL(acosh, two) UNARY(asinh)
    UNARY(atanh) UNARY(cosh) UNARY(sinh) UNARY(tanh) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log)
    UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(cbrt) UNARY(fabs) UNARY(sqrt) UNARY(erf)
    UNARY(erfc) UNARY(lgamma) UNARY(tgamma) UNARY(ceil) UNARY(floor) UNARY(nearbyint) UNARY(rint)
    UNARY(lrint) UNARY(llrint) UNARY(round) UNARY(lround) UNARY(llround) UNARY(trunc) UNARY(ilogb)
    BINARY(atan2) BINARY(hypot) BINARY(pow) BINARY(fmod) BINARY(remainder) BINARY(copysign)
    BINARY(nextafter) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(ldexp) BINARY(scalbn)
    BINARY(scalbln) CALL(fma, half, two, i) CALL(frexp, half, &count) CALL(remquo, half, two, &count)
    FACT(modf(half, &whole) + modff(two, &whole_f)) FACT(isnan(nan("")) && isnan(nanf("")))
    BEYOND_ISO

    FACT(abs(half - 3)) FACT(labs(half - 3)) FACT(llabs(-two)) FACT(sizeof isnan(half))
    FACT(fpclassify(FLT_MIN * half) == FP_SUBNORMAL) FACT(fpclassify(whole) == FP_INFINITE)
    FACT(isnormal(half) && isfinite(half) && !isinf(half) && !signbit(half) && isinf(HUGE_VALF))
    FACT(isgreater(half, 0.0) + isgreaterequal(half, half) + islessequal(half, 0.0))
    FACT(islessgreater(half, 1.0) + isunordered(half, NAN)) FACT(FLT_EPSILON) FACT(math_errhandling)

    memset(&count, 0, sizeof count);
    if (count != 0)
        printf("%zu %" PRId64 " %s\n", sizeof count, i, "never");
});

/* clang-format on */
/* NOLINTEND */

STF_LOOP(scan, (i), (STF_EACH_IN(char, c), STF_SUM(int64_t, sum), STF_MAX(char, top)), {
    *sum += c;
    if (c > *top)
        *top = c;
});

static stf_status create(stf_context *ctx, const stf_loop_source *source, const stf_loop **loop) {
    return stf_loop_create(ctx, source, loop);
}

static stf_status record(stf_context *ctx, const stf_loop *loop, stf_data facts, bool on_host) {
    const stf_loop_params params = {
        .loop = loop, .box = stf_range(1), .widths = stf_widths_of(1, 1, 0)};
    const stf_arg args[] = {stf_value(int, 2), stf_out(facts)};
    stf_status status = STF_OK;
    stf_on(ctx, on_host ? stf_place_host() : stf_place_device(0)) {
        status = stf_record_loop(ctx, &params, args, 2);
    }
    return status;
}

const struct dialect VARIANT = {&language, &library, &scan, create, record};
