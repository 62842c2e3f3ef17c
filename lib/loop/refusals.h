/* What has a meaning in a loop's file that the device cannot give it. */
#ifndef STF_LIB_LOOP_REFUSALS_H
#define STF_LIB_LOOP_REFUSALS_H

#include "lib/base/error.h"

#include <stf/loop.h>

/* Gives STF_ERROR_COMPILE if the loop has any such thing, or may use a definition that has. */
stf_status stfi_check_meaning(const stf_loop *loop, struct stfi_error *error);

#endif
