/* Translating what decides a type's size and layout: enums, packing and sizeof. */
#include "lib/codegen/translate.h"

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

/* Packing and alignment. NVRTC ignores an attribute after a definition's closing brace, and lays
 * out bit-fields under #pragma pack in a way of its own. Its `packed` attribute agrees with gcc's.
 */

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

/* C gives some expressions a wider type than C++ does, which only sizeof can tell: a character
 * constant, a comparison and a conditional are at least an int, and a comma makes an array a
 * pointer. */

/* The function of the prelude that gives C's type to what is in the bracket, or NULL. */
static const char *conversion_for(const struct stfi_token *bracket) {
    const char *conversion = NULL;
    const struct stfi_token *first = bracket + 1;
    for (;;) {
        const struct stfi_token *comma = stfi_tokens_find(first, ",");
        const struct stfi_token *loosest =
            stfi_tokens_find(first, "? = += -= *= /= %= &= |= ^= <<= >>=");
        if (stfi_token_is(loosest, "?") && loosest < comma &&
            stfi_tokens_find(loosest, ":") > comma && stfi_token_is(comma, ","))
            return "stf_promoted_"; /* the comma is inside the conditional */
        if (stfi_token_is(comma, ",")) {
            conversion = "stf_copy_of_";
            first = comma + 1;
        } else if (stfi_token_is(first, "(") && stfi_token_next(first) == comma) {
            first++;
        } else if (loosest != comma) {
            return stfi_token_is(loosest, "?") ? "stf_promoted_" : conversion;
        } else {
            const bool widens = stfi_token_is(first, "!") || first->kind == STFI_TOKEN_CHARACTER ||
                                stfi_tokens_find(first, "< > <= >= == != && ||") != comma;
            const bool is_prefixed = first->kind == STFI_TOKEN_CHARACTER && *first->start != '\'';
            return widens && !(is_prefixed && first + 1 == comma) ? "stf_promoted_" : conversion;
        }
    }
}

const struct stfi_token *stfi_translate_sizeof(struct stfi_translation *t,
                                               const struct stfi_token *token) {
    const struct stfi_token *operand = token + 1;
    if (!(t->code.dialect & STF_IN_C_) || !(t->code.dialect & STF_IN_FILE_) ||
        !stfi_token_is(token, "sizeof"))
        return NULL;
    if (stfi_token_is(operand, "!") ||
        (operand->kind == STFI_TOKEN_CHARACTER && *operand->start == '\'')) {
        PRINT("sizeof +");
        return operand;
    }
    const char *conversion = stfi_token_is(operand, "(") ? conversion_for(operand) : NULL;
    if (!conversion)
        return NULL;
    PRINT("sizeof(%s(", conversion);
    stfi_translate_tokens(t, operand, stfi_token_next(operand));
    PRINT("))");
    return stfi_token_next(operand);
}
