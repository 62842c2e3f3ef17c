/* Checking a loop, and finding what follows from its parameters and its text. */
#ifndef STF_LIB_LOOP_DESCRIPTION_H
#define STF_LIB_LOOP_DESCRIPTION_H

#include "lib/ir/loop.h"

stf_status stfi_describe_loop(const stf_loop *loop, struct stfi_description *description,
                              struct stfi_error *error);

#endif
