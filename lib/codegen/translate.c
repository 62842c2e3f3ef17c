#include "lib/codegen/translate.h"

#include <string.h>

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

/* Where glibc's classification macros choose a function by type, the default one takes any. */
static const struct stfi_token *translate_generic(struct stfi_translation *t,
                                                  const struct stfi_token *token) {
    const struct stfi_token *inside = stfi_tokens_match(token, "_Generic (");
    const struct stfi_token *chosen =
        inside ? stfi_tokens_match(stfi_tokens_find(inside, "default"), "default :") : NULL;
    if (!chosen || !stfi_token_is(chosen, "__fpclassify __isnan __isinf __finite __signbit"))
        return NULL;
    stfi_translate_tokens(t, chosen, stfi_token_next(chosen + 1));
    return stfi_token_next(token + 1);
}

/* What macros expand to on the host, and has another form on the device. */
static const struct stfi_token *translate_expansion(struct stfi_translation *t,
                                                    const struct stfi_token *token) {
    static const struct {
        const char *host;
        const char *device;
    } forms[] = {
        {"switch ( stf_unroll_ ) default :", "\n#pragma unroll\n"},
        {"( ( void * ) 0 )", "nullptr"},
    };
    for (size_t i = 0; t->code.expanded && i < sizeof forms / sizeof *forms; i++) {
        const struct stfi_token *next = stfi_tokens_match(token, forms[i].host);
        if (next) {
            PRINT("%s", forms[i].device);
            return next;
        }
    }
    return translate_generic(t, token);
}

static const struct stfi_token *translate_constant(struct stfi_translation *t,
                                                   const struct stfi_token *token) {
    if (!(t->code.dialect & STF_FLOAT_CONSTANTS_) || !stfi_token_is_real(token) ||
        !strchr("0123456789.", token->start[token->length - 1]))
        return NULL;
    PRINT("%.*sF", token->length, token->start);
    return token + 1;
}

static void copy_token(struct stfi_translation *t, const struct stfi_token *token) {
    stfi_copy_token(t, token);
    if (!stfi_token_is(token, "; { }") || token->parent->opens == STFI_SCOPE_EXPRESSION)
        return;
    if (t->code.expanded)
        PRINT("\n");
    if (t->line != 0)
        PRINT("#line %d\n", t->line);
    const struct stfi_token *scope = *token->start == ';'   ? token->parent
                                     : *token->start == '{' ? token
                                                            : token->partner;
    if (scope && scope->opens == STFI_SCOPE_CODE && token->directive == 0)
        t->statement = t->text->buffer.size;
}

void stfi_translate_tokens(struct stfi_translation *t, const struct stfi_token *first,
                           const struct stfi_token *end) {
    static stfi_rule *const rules[] = {translate_expansion,        translate_constant,
                                       stfi_translate_designators, stfi_translate_enum,
                                       stfi_translate_layout,      stfi_translate_sizeof,
                                       stfi_translate_characters,  stfi_translate_subscript,
                                       stfi_translate_divisor,     stfi_translate_quotient};
    while (first < end) {
        const struct stfi_token *next = NULL;
        stfi_text_add(t->text, first->gap, (size_t)(first->start - first->gap));
        for (size_t i = 0; !next && i < sizeof rules / sizeof *rules; i++)
            next = rules[i](t, first);
        if (!next)
            copy_token(t, first);
        first = next ? next : first + 1;
    }
}

void stfi_hoist_end(struct stfi_translation *t, size_t begun) {
    const size_t length = t->text->buffer.size - t->statement - begun;
    stfi_text_move_tail(t->text, length, t->statement);
    t->statement += length;
}

void stfi_translate(struct stfi_translation *t, struct stfi_code code) {
    struct stfi_tokens tokens;
    if (!stfi_tokenise(code.text, &tokens)) {
        t->text->failed = true;
        return;
    }
    t->code = code;
    t->narrowed =
        t->compact_loop ? stfi_find_plain_pointers(&t->compact_loop->loop->source, &tokens) : 0;
    t->packing = stfi_packing_at_start(code.dialect);
    if (t->packing.now != 0)
        stfi_write_packing(t);
    t->statement = t->text->buffer.size;
    stfi_translate_tokens(t, tokens.first, tokens.end);
    PRINT("%s", tokens.end->gap);
    if (t->packing.now != 0) {
        t->packing.now = 0;
        stfi_write_packing(t);
    }
    stfi_tokens_free(&tokens);
}
