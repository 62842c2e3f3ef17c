#include "lib/check/accesses.h"

#include "lib/codegen/tokens.h"
#include "lib/loop/description.h"

/* The tokens on either side of an expression. */
struct neighbours {
    const struct stfi_token *before;
    const struct stfi_token *after;
};

static struct neighbours outside_parentheses(struct neighbours around) {
    while (stfi_token_is(around.before, "(") && around.before->partner == around.after &&
           around.after->kind != STFI_TOKEN_NONE && around.before[-1].kind != STFI_TOKEN_NAME)
        around = (struct neighbours){around.before - 1, around.after + 1};
    return around;
}

static bool takes_address(struct neighbours around) {
    const struct stfi_token *left = around.before - 1;
    const bool follows_operand = left->kind == STFI_TOKEN_NAME || left->kind == STFI_TOKEN_NUMBER ||
                                 stfi_token_is(left, "]");
    return stfi_token_is(around.before, "&") && !follows_operand;
}

/* An address may go to an atomic, or be a base for other elements. Two points may use different
 * members of one element. */
static bool is_partial(struct neighbours around) {
    return takes_address(around) || stfi_token_is(around.after, ". [");
}

static bool keeps_address(struct neighbours around) {
    return takes_address(around) &&
           !(stfi_token_is(around.before - 1, "(") && stfi_token_is_atomic(around.before - 2));
}

bool stfi_find_accesses(const stf_loop_source *source, struct stfi_body_accesses *accesses) {
    struct stfi_tokens tokens;
    if (!stfi_tokenise(source->body, &tokens))
        return false;
    *accesses = (struct stfi_body_accesses){0};
    uint32_t partial = 0;
    for (size_t param = 0; param < source->param_count; param++) {
        const uint32_t bit = UINT32_C(1) << param;
        if (!stfi_param_is_array(source->params[param].kind))
            continue;
        for (const struct stfi_token *name = tokens.first; name < tokens.end; name++) {
            if (!stfi_token_is(name, source->params[param].name) || stfi_token_is(name - 1, ". ->"))
                continue;
            if (!stfi_tokens_match(name + 1, "[ stf_reach_")) {
                accesses->hidden |= bit;
                continue;
            }
            const struct neighbours around =
                outside_parentheses((struct neighbours){name - 1, stfi_token_next(name + 1)});
            accesses->watched |= bit;
            accesses->read |= stfi_token_is(around.after, "=") ? 0 : bit;
            accesses->addressed |= keeps_address(around) ? bit : 0;
            partial |= is_partial(around) ? bit : 0;
        }
    }
    accesses->watched &= ~partial;
    accesses->hidden |= partial;
    stfi_tokens_free(&tokens);
    return true;
}
