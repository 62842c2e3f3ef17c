#include "lib/loop/addresses.h"

#define AMPERSANDS "& bitand"

/* A name that may end an operand, or be called. */
static bool is_identifier(const struct stfi_token *token) {
    return token->kind == STFI_TOKEN_NAME &&
           !stfi_token_is(token, "return else do case if while for switch throw constexpr "
                                 "__extension__ and or not xor compl bitor not_eq " AMPERSANDS);
}

/* Whether the parentheses hold what no type does, and so are not a cast. */
static bool holds_value(const struct stfi_token *open) {
    for (const struct stfi_token *token = open + 1; token < open->partner;
         token = stfi_token_next(token))
        if (token->kind == STFI_TOKEN_NUMBER || stfi_token_is(token, "+ - / % | ^ ~ ! ? == != <<"))
            return true;
        else if (stfi_token_is(token, "<"))
            return false; /* a template's arguments may be anything */
    return false;
}

static bool ends_operand(const struct stfi_token *token) {
    if (!stfi_token_is(token, ")") || !token->partner)
        return is_identifier(token) || token->kind == STFI_TOKEN_NUMBER ||
               token->kind == STFI_TOKEN_CHARACTER || stfi_token_is(token, "]");
    const struct stfi_token *open = token->partner;
    return is_identifier(open - 1) ||
           (!stfi_token_is(open - 1, "if while for switch constexpr") && holds_value(open));
}

static bool is_address_of(const struct stfi_token *token) {
    return stfi_token_is(token, AMPERSANDS) && !ends_operand(token - 1);
}

/* The start of the chain of calls, members and prefixes that the token is a link of. */
static const struct stfi_token *start_of_chain(const struct stfi_token *token) {
    for (;;) {
        const struct stfi_token *before = token - 1;
        const bool continues = stfi_token_is(token, "( [ . -> ::");
        if (stfi_token_is(before, ". -> :: ++ -- __extension__") ||
            (continues && is_identifier(before)))
            token = before;
        else if (continues && stfi_token_is(before, ") ]") && before->partner &&
                 ends_operand(before))
            token = before->partner;
        else
            return token;
    }
}

/* In C++ a conditional, a comma, an assignment and a call can each give the element itself. */
const struct stfi_token *stfi_find_address_of(const struct stfi_token *operand) {
    for (;; operand = operand->parent) {
        operand = start_of_chain(operand);
        if (is_address_of(operand - 1))
            return operand - 1;
        if (!stfi_token_is(operand->parent, "("))
            return NULL;
    }
}

/* A macro may put any `&` before an element, and may stand for nothing where an operand seems to
 * end. */
static bool macro_may_take_address(const struct stfi_token *token) {
    return stfi_token_is(token, AMPERSANDS) && !stfi_tokens_match(token - 2, "stf_reach_ (") &&
           token[1].kind != STFI_TOKEN_NUMBER && !stfi_token_is(token - 1, "]");
}

static bool is_ever_addressed(const struct stfi_tokens *text, const struct stfi_token *name) {
    for (const struct stfi_token *token = text->first; token < text->end; token++)
        if (stfi_tokens_equal(token, name) && stfi_find_address_of(token))
            return true;
    return false;
}

static bool is_in_alias(const struct stfi_token *token) {
    for (; token->kind != STFI_TOKEN_NONE && !stfi_token_is(token, "; { }"); token--)
        if (stfi_token_is(token, "typedef using"))
            return true;
    return false;
}

/* A reference to an element reaches no other, unless its address is taken or it has another type.
 */
static bool reference_may_give_address(const struct stfi_tokens *text,
                                       const struct stfi_token *token) {
    if (stfi_token_is(token, "this addressof __builtin_addressof decltype"))
        return true;
    if (!stfi_token_is(token, "&& and " AMPERSANDS))
        return false;
    if (stfi_token_is(token + 1, ") > [") || is_in_alias(token))
        return true;
    if (stfi_token_is(token + 1, "(") && stfi_token_is(token - 1, "auto"))
        return true;
    const bool declares = is_identifier(token - 1) || stfi_token_is(token - 1, ">") ||
                          stfi_token_is(token + 2, "=") || stfi_tokens_match(token + 2, ") =");
    const struct stfi_token *name = token + 1;
    name += stfi_token_is(name, "restrict __restrict __restrict__");
    return declares && name->kind == STFI_TOKEN_NAME && is_ever_addressed(text, name);
}

bool stfi_disguises_address(const struct stfi_tokens *text, bool has_macros, bool is_cpp) {
    for (const struct stfi_token *token = text->first; token < text->end; token++)
        if ((has_macros && macro_may_take_address(token)) ||
            (is_cpp && reference_may_give_address(text, token)))
            return true;
    return false;
}
