/* The parallel loops that random programs run, and what each must do. All work on 32-bit words. */
#ifndef STF_TESTS_CONTROL_PARALLEL_H
#define STF_TESTS_CONTROL_PARALLEL_H

#include "program.h"

/* Compiles every loop for a device, even where there is none. */
void parallel_check(stf_context *ctx);

/* The indices that the step visits in this epoch. */
stf_box parallel_box(const struct step *step);

stf_status parallel_record(stf_context *ctx, const struct step *step, stf_data target,
                           stf_data source);

/* `data` and `layouts` are the target's and the source's. */
void parallel_interpret(const struct step *step, unsigned char *const *data,
                        const struct mix_layout *layouts);

#endif
