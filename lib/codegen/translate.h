/* Writes a user's code as CUDA C++ that means what the code means in its file. What no rule changes
 * is copied as it is. The names that the rules write are in the prelude. */
#ifndef STF_LIB_CODEGEN_TRANSLATE_H
#define STF_LIB_CODEGEN_TRANSLATE_H

#include "lib/base/buffer.h"
#include "lib/codegen/dialect.h"

/* For all the code of one loop. Start with only the first two set. */
struct stfi_translation {
    struct stfi_text *text;
    bool shares_reciprocals;
    bool has_string_members; /* a struct so far has a pointer to plain char */

    /* Of the code in hand. */
    const struct stfi_description
        *compact_loop; /* set by the caller, for a body whose data are compact */
    uint32_t narrowed; /* a bit for each parameter whose subscripts are cut to int */
    int line;          /* set by the caller: that of every statement, or 0 to count them */
    struct stfi_code code;
    struct stfi_packing packing;
    size_t statement; /* where in the text the current declaration or statement begins */
};

/* Code that the host's preprocessor has put on one line gets a line for each statement, which a
 * compile error then quotes. Their own numbers are lost, so all can be given one. */
void stfi_translate(struct stfi_translation *translation, struct stfi_code code);

/* For the rules. One that applies at a token writes what stands for it, and returns the token to go
 * on from. Otherwise it returns NULL. */
typedef const struct stfi_token *stfi_rule(struct stfi_translation *t,
                                           const struct stfi_token *token);

stfi_rule stfi_translate_characters;
stfi_rule stfi_translate_designators;
stfi_rule stfi_translate_divisor;
stfi_rule stfi_translate_enum;
stfi_rule stfi_translate_layout;
stfi_rule stfi_translate_quotient;
stfi_rule stfi_translate_sizeof;
stfi_rule stfi_translate_subscript;

/* A bit for each whole parameter whose name means nothing else anywhere in the body. */
uint32_t stfi_find_plain_pointers(const stf_loop_source *source, const struct stfi_tokens *body);

/* Gives the device's compiler the packing that now holds. */
void stfi_write_packing(struct stfi_translation *t);

void stfi_translate_tokens(struct stfi_translation *t, const struct stfi_token *first,
                           const struct stfi_token *end);

static inline void stfi_copy_token(struct stfi_translation *t, const struct stfi_token *token) {
    stfi_text_add(t->text, token->start, (size_t)token->length);
}

/* What is written between these two is moved to before the current statement. */
static inline size_t stfi_hoist_begin(const struct stfi_translation *t) {
    return t->text->buffer.size - t->statement;
}

void stfi_hoist_end(struct stfi_translation *t, size_t begun);

#endif
