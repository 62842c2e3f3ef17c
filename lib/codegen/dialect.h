/* The pieces of a loop's code, each with the word that says what it means in its file. The word's
 * bits are in stf/loop_dialect.h. */
#ifndef STF_LIB_CODEGEN_DIALECT_H
#define STF_LIB_CODEGEN_DIALECT_H

#include "lib/base/error.h"
#include "lib/codegen/tokens.h"
#include "lib/ir/loop.h"

#include <stf/loop.h>

struct stfi_code {
    const char *text;
    uint64_t dialect;
    bool expanded; /* by the host's preprocessor */
};

/* Checks a `reserved` array whose first word may be a dialect. */
stf_status stfi_check_dialect_word(const uint64_t *reserved, size_t count,
                                   struct stfi_error *error);

struct stfi_code stfi_group_code(const stf_loop *loop, size_t group);
struct stfi_code stfi_body_code(const stf_loop *loop);

/* For a parameter's type or identity. */
struct stfi_code stfi_param_code(const stf_loop *loop, const char *text);

enum { STFI_UNKNOWN_PACKING = 255 };

/* The state of #pragma pack at a point in the code. 0 is no packing. */
struct stfi_packing {
    uint8_t now;
    uint8_t of_file;
    uint8_t depth;
    uint8_t pushed[16];
};

static inline struct stfi_packing stfi_packing_at_start(uint64_t dialect) {
    return (struct stfi_packing){.now = (uint8_t)dialect, .of_file = (uint8_t)(dialect >> 8)};
}

/* If the token begins a _Pragma("pack..."), applies it and returns the token after it. */
const struct stfi_token *stfi_packing_apply(struct stfi_packing *packing,
                                            const struct stfi_token *token);

/* What has a meaning in a loop's file that the device cannot give it. */

/* Gives STF_ERROR_COMPILE if the loop has any such thing, or may use a definition that has. */
stf_status stfi_check_meaning(const stf_loop *loop, struct stfi_error *error);

#endif
