/* C gives some expressions a wider type than C++ does, which only sizeof can tell: a character
 * constant, a comparison and a conditional are at least an int, and a comma makes an array a
 * pointer. */
#include "lib/loop/translate.h"

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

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
