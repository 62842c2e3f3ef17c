/* In C an enum is an integer type, and its enumerators are ints that belong to the scope around any
 * struct. So each becomes a typedef and constants, before the declaration that defines it. */
#include "lib/loop/translate.h"

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

static const struct stfi_token *next_enumerator(const struct stfi_token *name) {
    const struct stfi_token *end = stfi_tokens_find(name, ",");
    return stfi_token_is(end, ",") ? end + 1 : end;
}

/* One without a tag goes by its first enumerator. */
static void write_type_name(struct stfi_translation *t, const struct stfi_token *keyword) {
    const struct stfi_token *tag = stfi_skip_attributes(keyword + 1);
    const bool has_tag = tag->kind == STFI_TOKEN_NAME || !keyword->partner;
    const struct stfi_token *name = has_tag ? tag : keyword->partner + 1;
    PRINT("stf_%s_%.*s_", has_tag ? "enum" : "enum0", name->length, name->start);
}

/* Of a definition that names its type after a colon; otherwise its brace. */
static const struct stfi_token *fixed_type(const struct stfi_token *keyword) {
    const struct stfi_token *colon = stfi_tokens_find(keyword, ": {");
    return colon == keyword->partner ? colon : colon + 1;
}

static void write_enumerators(struct stfi_translation *t, const struct stfi_token *keyword) {
    const struct stfi_token *brace = keyword->partner;
    const struct stfi_token *previous = NULL;
    for (const struct stfi_token *name = brace + 1; name < brace->partner;
         name = next_enumerator(previous = name)) {
        const struct stfi_token *value = stfi_tokens_find(name, "= ,");
        PRINT("static constexpr ");
        if (fixed_type(keyword) == brace)
            PRINT("auto");
        stfi_translate_tokens(t, fixed_type(keyword), brace);
        PRINT(" %.*s = stf_enumerator_<(", name->length, name->start);
        if (stfi_token_is(value, "="))
            stfi_translate_tokens(t, value + 1, stfi_tokens_find(value, ","));
        else if (previous)
            PRINT("%.*s + 1L", previous->length, previous->start);
        else
            PRINT("0");
        PRINT(")>::value;\n");
    }
}

static void write_typedef(struct stfi_translation *t, const struct stfi_token *keyword) {
    const struct stfi_token *brace = keyword->partner;
    PRINT("typedef ");
    if (fixed_type(keyword) == brace) {
        const bool is_short = (t->code.dialect & STF_SHORT_ENUMS_) ||
                              stfi_definition_has(keyword, "packed __packed__");
        PRINT("stf_integer_for_<%d", is_short ? 1 : 4);
        for (const struct stfi_token *name = brace + 1; name < brace->partner;
             name = next_enumerator(name))
            PRINT(", %.*s", name->length, name->start);
        PRINT(">::type");
    }
    stfi_translate_tokens(t, fixed_type(keyword), brace);
    PRINT(" ");
    write_type_name(t, keyword);
    PRINT(";\n");
}

const struct stfi_token *stfi_translate_enum(struct stfi_translation *t,
                                             const struct stfi_token *token) {
    if (!(t->code.dialect & STF_IN_C_) || !stfi_token_is(token, "enum") ||
        stfi_token_is(token + 1, "class struct"))
        return NULL;
    if (!token->partner) {
        const struct stfi_token *tag = stfi_skip_attributes(token + 1);
        if (tag->kind != STFI_TOKEN_NAME)
            return NULL;
        write_type_name(t, token);
        return tag + 1;
    }
    const size_t begun = stfi_hoist_begin(t);
    write_enumerators(t, token);
    write_typedef(t, token);
    stfi_hoist_end(t, begun);
    const struct stfi_token *next = stfi_skip_attributes(stfi_token_next(token->partner));
    if (!stfi_token_is(next, ";")) {
        write_type_name(t, token);
        PRINT(" ");
    }
    return next;
}
