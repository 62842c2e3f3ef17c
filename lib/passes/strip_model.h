/* The model that chooses how a stencil kernel is cut up, and whether it beats plain kernels. It
 * knows the classes of sizes, the bytes that move, and once there is code, its length. */
#ifndef STF_LIB_PASSES_STRIP_MODEL_H
#define STF_LIB_PASSES_STRIP_MODEL_H

#include "lib/ir/kernel.h"

struct stfi_strip_verdict {
    struct stfi_separation against;
    struct stfi_strip_choice choice;
    double saving; /* as a share of the plain kernels' time */
};

/* For a tree that has been admitted: its best choice, of those whose estimate of registers is
 * within the limit. `instructions` is for one stage at one point, or 0 if that is not yet known. */
struct stfi_strip_limits {
    unsigned depth;
    unsigned registers;
    double instructions;
};

struct stfi_strip_verdict stfi_choose_strips(struct stfi_kernel *kernel,
                                             struct stfi_strip_limits limits);

/* For a tree that has been traced. */
unsigned stfi_strip_registers(const struct stfi_kernel *kernel);
double stfi_strip_instructions(const struct stfi_kernel *kernel,
                               const struct stfi_code_facts *facts);

/* Whether it still beats plain kernels, now that the compiler has reported on it. */
bool stfi_strips_pay(const struct stfi_kernel *kernel, const struct stfi_code_facts *facts);

#endif
