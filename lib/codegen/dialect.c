#include "lib/codegen/dialect.h"

#include <string.h>

#define PACKING_BITS UINT64_C(0xff)
#define KNOWN_BITS (2 * STF_NO_SINCOS_ - 1)

stf_status stfi_check_dialect_word(const uint64_t *reserved, size_t count,
                                   struct stfi_error *error) {
    const size_t known = (reserved[0] & ~KNOWN_BITS) == STF_DIALECT_TAG_;
    return stfi_check_zero(error, reserved + known, count - known);
}

struct stfi_code stfi_body_code(const stf_loop *loop) {
    return (struct stfi_code){loop->source.body, loop->source.reserved[0],
                              stfi_loop_is_expanded(loop)};
}

struct stfi_code stfi_param_code(const stf_loop *loop, const char *text) {
    return (struct stfi_code){text, loop->source.reserved[0] & ~PACKING_BITS,
                              stfi_loop_is_expanded(loop)};
}

/* The language is the loop's, as its enums are spelt in one way throughout. */
struct stfi_code stfi_group_code(const stf_loop *loop, size_t group) {
    const stf_definitions *definitions = loop->source.definitions[group];
    struct stfi_code code = stfi_param_code(loop, definitions->text);
    if (definitions->reserved[0] == 0) {
        code.dialect &= ~STF_IN_FILE_;
        return code;
    }
    code.dialect = (definitions->reserved[0] & ~STF_IN_C_) | (code.dialect & STF_IN_C_);
    code.expanded = true;
    return code;
}

static uint8_t packing_named(const char *text) {
    static const char *const names[] = {"1)", "2)", "4)", "8)", "16)"};
    for (unsigned i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i]) == 0)
            return (uint8_t)(1U << i);
    return STFI_UNKNOWN_PACKING;
}

const struct stfi_token *stfi_packing_apply(struct stfi_packing *packing,
                                            const struct stfi_token *token) {
    const struct stfi_token *string = stfi_tokens_match(token, "_Pragma (");
    if (!string || string->kind != STFI_TOKEN_STRING)
        return NULL;
    char text[32] = "";
    size_t length = 0;
    for (int i = 0; i < string->length && length + 1 < sizeof text; i++)
        if (!strchr(" \t\"", string->start[i]))
            text[length++] = string->start[i];
    if (strncmp(text, "pack(", 5) != 0)
        return NULL;

    const char *rest = text + 5;
    if (strncmp(rest, "push", 4) == 0 && packing->depth < sizeof packing->pushed) {
        packing->pushed[packing->depth++] = packing->now;
        if (rest[4] != ')')
            packing->now = rest[4] == ',' ? packing_named(rest + 5) : STFI_UNKNOWN_PACKING;
    } else if (strcmp(rest, "pop)") == 0 && packing->depth != 0) {
        packing->now = packing->pushed[--packing->depth];
    } else {
        packing->now = *rest == ')' ? packing->of_file : packing_named(rest);
    }
    return stfi_token_next(token + 1);
}
