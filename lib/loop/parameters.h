/* The part of a loop's description that follows from its indices and parameters. */
#ifndef STF_LIB_LOOP_PARAMETERS_H
#define STF_LIB_LOOP_PARAMETERS_H

#include "lib/ir/loop.h"

/* Checks them, for a description that has only its loop so far. */
stf_status stfi_read_parameters(struct stfi_description *description, struct stfi_error *error);

#endif
