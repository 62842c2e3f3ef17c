/* Whether a loop's text takes the address of something. It is no parser, and errs towards yes. */
#ifndef STF_LIB_LOOP_ADDRESSES_H
#define STF_LIB_LOOP_ADDRESSES_H

#include "lib/codegen/tokens.h"

/* The `&` that may give the address of the operand which starts here, or of a part of it; or NULL.
 */
const struct stfi_token *stfi_find_address_of(const struct stfi_token *operand);

/* Whether a macro or a C++ reference could give an address that the above does not see.
 * `has_macros` says whether this text or another of its loop defines any. */
bool stfi_disguises_address(const struct stfi_tokens *text, bool has_macros, bool is_cpp);

#endif
