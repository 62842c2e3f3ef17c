/* Reading from a loop's body how its indices address its data. */
#ifndef STF_LIB_LOOP_INDEX_USES_H
#define STF_LIB_LOOP_INDEX_USES_H

#include "lib/codegen/tokens.h"
#include "lib/ir/loop.h"

/* The token that begins an STF_INDEX_ORDER, before and after the preprocessor. */
#define STFI_ORDER_STATEMENTS "STF_INDEX_ORDER stf_index_order_"

/* Fills in `uses`, given the rest of the description. It refuses a wrong STF_INDEX_ORDER. */
stf_status stfi_find_index_uses(struct stfi_description *description,
                                const struct stfi_tokens *body, struct stfi_error *error);

#endif
