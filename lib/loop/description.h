/* Checking a loop, and finding what follows from its parameters and its text. */
#ifndef STF_LIB_LOOP_DESCRIPTION_H
#define STF_LIB_LOOP_DESCRIPTION_H

#include "lib/codegen/tokens.h"
#include "lib/ir/loop.h"

stf_status stfi_describe_loop(const stf_loop *loop, struct stfi_description *description,
                              struct stfi_error *error);

/* Whether the preprocessor could put together a name that no token has. */
bool stfi_token_joins_names(const struct stfi_token *token);

/* Whether it names an atomic function: one of stf's, CUDA's or the compiler's. */
bool stfi_token_is_atomic(const struct stfi_token *token);

#endif
