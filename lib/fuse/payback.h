/* When an epoch's fused kernels are worth compiling. Fusion can change how results round, so this
 * goes by counts and sizes, and never by a clock or by what happens to be compiled already. */
#ifndef STF_LIB_FUSE_PAYBACK_H
#define STF_LIB_FUSE_PAYBACK_H

#include "lib/fuse/fusion.h"

/* Estimates, in microseconds. All zero before the first run. */
struct stfi_payback {
    double price;  /* of compiling */
    double missed; /* what fusion would have saved the runs so far */
};

/* Called before each run of the epoch as recorded, with its values. Returns whether to fuse now. */
bool stfi_payback_is_due(struct stfi_payback *payback, const struct stfi_fusion *fusion,
                         const unsigned char *values);

#endif
