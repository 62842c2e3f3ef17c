/* A body's indices have 64 bits, and so has all that is worked out from them. These rules let the
 * compiler use 32 where the result is the same:
 *
 * - Where every element of a datum lies within 32 bits of its start, only the low half of a
 *   subscript can matter.
 * - A 64-bit division has a branch for short operands, which keeps the loads around it apart. The
 *   prelude's has a test that the compiler drops, once it knows that indices and divisors are
 *   small.
 *
 * A stencil kernel also holds many copies of a division of doubles, which can share a reciprocal.
 */
#include "lib/codegen/translate.h"

#include <stdlib.h>
#include <string.h>

static bool is_variable(const struct stfi_token *token, const char *name) {
    return token->kind == STFI_TOKEN_NAME && stfi_token_is(token, name) &&
           !stfi_token_is(token - 1, ". -> ::");
}

/* Another pointer of that name could reach further. None is declared by a subscript, by an
 * argument, or by the operand of a sum. */
static bool may_be_declared(const struct stfi_token *name) {
    const bool is_argument = stfi_token_is(name - 1, "( ,") && stfi_token_is(name + 1, ",");
    return !is_argument && !stfi_token_is(name + 1, "[ + -") && !stfi_token_is(name - 1, "=");
}

uint32_t stfi_find_plain_pointers(const stf_loop_source *source, const struct stfi_tokens *body) {
    uint32_t plain = 0;
    for (size_t n = 0; n < source->param_count; n++) {
        bool is_plain = stfi_param_is_array(source->params[n].kind);
        for (const struct stfi_token *token = body->first; is_plain && token < body->end; token++)
            is_plain = token->directive == 0 &&
                       !(is_variable(token, source->params[n].name) && may_be_declared(token));
        plain |= (uint32_t)is_plain << n;
    }
    return plain;
}

const struct stfi_token *stfi_translate_subscript(struct stfi_translation *t,
                                                  const struct stfi_token *token) {
    const struct stfi_token *open = token + 1;
    if (t->narrowed == 0 || !stfi_token_is(open, "[") || !stfi_token_is(open->partner, "]") ||
        open->partner == open + 1 || stfi_token_is(open + 1, "stf_reach_ [ {"))
        return NULL;
    const stf_loop_source *source = &t->compact_loop->loop->source;
    for (size_t n = 0; n < source->param_count; n++) {
        if (!(t->narrowed >> n & 1) || !is_variable(token, source->params[n].name))
            continue;
        stfi_copy_token(t, token);
        stfi_text_print(t->text, "[stf_int_((");
        stfi_translate_tokens(t, open + 1, open->partner);
        stfi_text_print(t->text, "))");
        return open->partner;
    }
    return NULL;
}

/* The prelude's operator would take a bit-field as its declared type. A product has the promoted
 * one, and binds as the division does. */
const struct stfi_token *stfi_translate_divisor(struct stfi_translation *t,
                                                const struct stfi_token *token) {
    const struct stfi_token *name = token + 1;
    if (!t->compact_loop || t->compact_loop->divisors == 0 || !stfi_token_is(token, "% /") ||
        token->directive != 0 || name->kind != STFI_TOKEN_NAME ||
        stfi_token_is(name + 1, "[ ( . -> :: ++ -- {"))
        return NULL;
    const stf_loop_source *source = &t->compact_loop->loop->source;
    for (size_t n = 0; n < source->param_count; n++) {
        if ((t->compact_loop->divisors >> n & 1) && is_variable(name, source->params[n].name)) {
            stfi_text_print(t->text, " * 1 %c%.*sstf_divisor_of_(%.*s)", *token->start,
                            (int)(name->start - name->gap), name->gap, name->length, name->start);
            return name + 1;
        }
    }
    return NULL;
}

/* The compiler makes a product of a division by a power of two. */
static bool is_worth_inverting(const struct stfi_translation *t, const struct stfi_token *divisor) {
    if (divisor->kind == STFI_TOKEN_NUMBER) {
        uint64_t bits = 0;
        const double value = strtod(divisor->start, NULL);
        memcpy(&bits, &value, sizeof bits);
        return stfi_token_is_real(divisor) && !(t->code.dialect & STF_FLOAT_CONSTANTS_) &&
               strchr("0123456789.", divisor->start[divisor->length - 1]) && bits << 12 != 0;
    }
    const stf_loop_source *source = t->compact_loop ? &t->compact_loop->loop->source : NULL;
    for (size_t n = 0; source && n < source->param_count; n++)
        if (stfi_param_is_uniform(source->params[n].kind) &&
            is_variable(divisor, source->params[n].name))
            return strcmp(source->params[n].type, "double") == 0;
    return false;
}

const struct stfi_token *stfi_translate_quotient(struct stfi_translation *t,
                                                 const struct stfi_token *token) {
    const struct stfi_token *divisor = token + 1;
    if (!t->shares_reciprocals || !stfi_token_is(token, "/") || token->directive != 0 ||
        token[-1].kind == STFI_TOKEN_NUMBER || stfi_token_is(divisor + 1, "[ ( . -> :: ++ -- {") ||
        !is_worth_inverting(t, divisor))
        return NULL;
    stfi_text_print(t->text, " * 1 /%.*sstf_real_divisor_of_(%.*s)",
                    (int)(divisor->start - divisor->gap), divisor->gap, divisor->length,
                    divisor->start);
    return divisor + 1;
}
