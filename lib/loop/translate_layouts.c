/* Packing and alignment. NVRTC ignores an attribute after a definition's closing brace, and lays
 * out bit-fields under #pragma pack in a way of its own. Its `packed` attribute agrees with gcc's.
 */
#include "lib/loop/translate.h"

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

/* A packing of 1 is an attribute of each struct. */
void stfi_write_packing(struct stfi_translation *t) {
    if (t->packing.now > 1 && t->packing.now != STFI_UNKNOWN_PACKING)
        PRINT("\n#pragma pack(%u)\n", t->packing.now);
    else
        PRINT("\n#pragma pack()\n");
}

static void write_keyword(struct stfi_translation *t, const struct stfi_token *keyword) {
    const struct stfi_token *brace = keyword->partner;
    const struct stfi_token *after = stfi_token_next(brace);
    const struct stfi_token *end = stfi_skip_attributes(after);
    stfi_copy_token(t, keyword);
    const bool packs =
        brace->opens == STFI_SCOPE_MEMBERS
            ? t->packing.now == 1
            : (t->code.dialect & STF_SHORT_ENUMS_) && stfi_tokens_find(keyword, ": {") == brace;
    if (packs)
        PRINT(" __attribute__((packed))");
    if (after != end) {
        PRINT(" %.*s", after->length, after->start);
        stfi_translate_tokens(t, after + 1, end);
    }
}

const struct stfi_token *stfi_translate_layout(struct stfi_translation *t,
                                               const struct stfi_token *token) {
    const struct stfi_token *next =
        t->code.dialect & STF_IN_FILE_ ? stfi_packing_apply(&t->packing, token) : NULL;
    if (next) {
        stfi_write_packing(t);
        return next;
    }
    if (token->kind != STFI_TOKEN_NAME)
        return NULL;
    if (token->partner) {
        write_keyword(t, token);
        return token + 1;
    }
    if (stfi_token_is(token - 1, "}") && token[-1].partner && token[-1].partner->keyword &&
        stfi_skip_attributes(token) != token)
        return stfi_skip_attributes(token);
    if (stfi_token_is(token, "_Alignas") && token[-1].kind == STFI_TOKEN_NAME &&
        !stfi_token_is(token - 1, "define undef ifdef ifndef struct union")) {
        PRINT("STF_LATE_ALIGNAS_"); /* C++ has alignas only before all other specifiers */
        return token + 1;
    }
    return NULL;
}
