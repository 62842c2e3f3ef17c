/* Every pair of a way to read x and a way to update y. With |c| <= 0.5 they keep numbers small, and
 * magnify no error. */
#include "short_loops.h"

/* clang-format off */
#define READS(LOOP, name, update)                                                                  \
    LOOP(name##_point, X(i, j), update)                                                            \
    LOOP(name##_left, X(i - 1, j), update)                                                         \
    LOOP(name##_above, X(i, j + 1), update)                                                        \
    LOOP(name##_slope_x, 0.5 * (X(i + 1, j) - X(i - 1, j)), update)                                \
    LOOP(name##_slope_y, 0.5 * (X(i, j + 1) - X(i, j - 1)), update)                                \
    LOOP(name##_mean, 0.25 * (X(i - 1, j) + X(i + 1, j) + X(i, j - 1) + X(i, j + 1)), update)      \
    LOOP(name##_blur, 0.5 * X(i, j) + 0.25 * (X(i - 1, j) + X(i + 1, j)), update)                  \
    LOOP(name##_twist, 0.5 * (X(i + 1, j + 1) - X(i - 1, j - 1)), update)                          \
    LOOP(name##_peak, fmax(X(i, j), X(i + 1, j)), update)                                          \
    LOOP(name##_board, (i + j) % 2 == 0 ? X(i, j) : X(i, j - 1), update)

#define LOOPS(LOOP)                                                                                \
    READS(LOOP, scale, c * s)                                                                      \
    READS(LOOP, shift, c * s + 0.25)                                                               \
    READS(LOOP, add, 0.5 * *y + c * s)                                                             \
    READS(LOOP, subtract, 0.5 * *y - c * s)                                                        \
    READS(LOOP, relax, *y + c * (s - *y))                                                          \
    READS(LOOP, multiply, c * s * *y + 0.5)                                                        \
    READS(LOOP, square, c * s * s - 0.5)                                                           \
    READS(LOOP, cubic, 0.25 + c * s * (1 - s * s / 3))                                             \
    READS(LOOP, divide, *y / (2 + s * s) + c)                                                      \
    READS(LOOP, rectify, s > 0 ? s : c * s)                                                        \
    READS(LOOP, clip, fmin(fmax(s, -c), c))                                                        \
    READS(LOOP, least, fmin(*y, s))                                                                \
    READS(LOOP, distance, c * fabs(s - *y))                                                        \
    READS(LOOP, length, c * sqrt(1 + s * s))                                                       \
    READS(LOOP, normalise, s / sqrt(2 + *y * *y))                                                  \
    READS(LOOP, decay, c * *y * exp(-s * s) + 0.5)                                                 \
    READS(LOOP, logarithm, c * log(2 + s))                                                         \
    READS(LOOP, wave, sin(c * (s + *y)))                                                           \
    READS(LOOP, saturate, tanh(s - c))                                                             \
    READS(LOOP, power, pow(2 + s, c) - 1)
/* clang-format on */

#define LIST(name, read, update) {&name, "{ const double s = " #read "; *y = " #update "; }"},
#define DEFINE(name, read, update)                                                                 \
    STF_LOOP(name, (i, j), (STF_VALUE(double, c), STF_IN(double, x), STF_EACH_INOUT(double, y)), { \
        const double s = read;                                                                     \
        *y = update;                                                                               \
    });

#define X(i, j) STF_AT(x, i, j)
LOOPS(DEFINE)
#undef X

const struct short_loop short_loops[SHORT_LOOP_COUNT] = {LOOPS(LIST)};
