/* The model that chooses how a stencil kernel is cut up, and whether it beats plain kernels. It
 * knows the classes of sizes, the bytes that move, and the length of each loop's plain kernel. */
#ifndef STF_LIB_PASSES_STRIP_MODEL_H
#define STF_LIB_PASSES_STRIP_MODEL_H

#include "lib/ir/kernel.h"

struct stfi_strip_verdict {
    struct stfi_separation against;
    struct stfi_strip_choice choice;
    double saving;          /* as a share of the plain kernels' time */
    unsigned plain_kernels; /* how many those are */
};

struct stfi_strip_limits {
    unsigned depth;
    unsigned registers; /* by the model's estimate */
};

/* For a tree that has been admitted: its best choice within the limits. */
struct stfi_strip_verdict stfi_choose_strips(struct stfi_kernel *kernel,
                                             struct stfi_strip_limits limits);

/* For a tree that has been traced. */
unsigned stfi_strip_registers(const struct stfi_kernel *kernel);

/* Whether it still beats plain kernels, now that the compiler has reported on it. */
bool stfi_strips_pay(const struct stfi_kernel *kernel, const struct stfi_code_facts *facts);

#endif
