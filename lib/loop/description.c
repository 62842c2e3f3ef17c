#include "lib/loop/description.h"

#include "lib/codegen/dialect.h"
#include "lib/ir/program.h"
#include "lib/loop/accesses.h"
#include "lib/loop/index_uses.h"
#include "lib/loop/iteration.h"
#include "lib/loop/parameters.h"

#include <string.h>

#define REFUSE(error, ...) stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define CHECK_DIALECT(error, of)                                                                   \
    stfi_check_dialect_word((of)->reserved, sizeof(of)->reserved / sizeof(uint64_t), (error))

bool stfi_token_joins_names(const struct stfi_token *token) {
    const char *end = token->start + token->length;
    return stfi_token_is(token, "##") ||
           (token->kind == STFI_TOKEN_NAME && end[0] == '\\' && (end[1] == '\n' || end[1] == '\r'));
}

bool stfi_token_is_atomic(const struct stfi_token *token) {
    return stfi_name_starts_with(token, "atomic") || stfi_name_starts_with(token, "stf_atomic") ||
           stfi_name_starts_with(token, "STF_ATOMIC") || stfi_name_starts_with(token, "__atomic") ||
           stfi_name_starts_with(token, "__sync_");
}

/* Whether the `*` may end the type of a cast. Otherwise it multiplies, or declares a name. */
static bool may_end_cast(const struct stfi_token *star) {
    const struct stfi_token *next = star + 1;
    while (stfi_token_is(next, "const volatile restrict __restrict __restrict__"))
        next++;
    if (next == star + 1)
        return stfi_token_is(next, ") > >>") && !stfi_tokens_match(star - 3, "( ( void * ) 0 )");

    /* In a cast, the name could be a macro. */
    const struct stfi_token *function = star->parent - 1;
    const bool ends_params = stfi_token_is(next + 1, ")") && function->kind == STFI_TOKEN_NAME &&
                             !stfi_token_is(function, "return else do");
    return next->kind != STFI_TOKEN_NAME || !(ends_params || stfi_token_is(next + 1, "= , ; ["));
}

/* Printing, lasting variables, and casts to a pointer type. */
static bool shows_effect(const struct stfi_token *token) {
    return stfi_token_is(token, "printf vprintf asm __asm __asm__ static extern") ||
           (stfi_token_is(token, "*") && may_end_cast(token));
}

/* Whether it follows the `=` of a variable's definition, and so is no part of a declarator. */
static bool is_in_initialiser(const struct stfi_token *token) {
    const struct stfi_token *at = token;
    while (at->kind != STFI_TOKEN_NONE && at->directive == 0 && !stfi_token_is(at, "= , ; }"))
        at = stfi_token_is(at, ") ]") && at->partner ? at->partner - 1 : at - 1;
    if (!stfi_token_is(at, "=") || at->directive != 0 || at[-1].kind != STFI_TOKEN_NAME)
        return false;
    return !stfi_token_is(at - 2, "using typename class") && !stfi_token_is(at - 1, "operator") &&
           stfi_token_is(token, "*") && !stfi_token_is(token - 1, "=");
}

enum part { BODY, DEFINITIONS, PARAM_TYPE };

/* Whether it may give the body a pointer that was not made from a parameter's, with no cast that
 * shows one: as part of a value or an element, or from the bits of an integer. */
static bool hides_pointer(const struct stfi_token *token, enum part part) {
    const bool is_outermost = token->parent->kind == STFI_TOKEN_NONE;
    const bool multiplies =
        token[-1].kind == STFI_TOKEN_NUMBER || token[1].kind == STFI_TOKEN_NUMBER;
    if (stfi_token_is(token, "* &") && !multiplies)
        return token->parent->opens == STFI_SCOPE_MEMBERS ||
               (is_outermost && part != BODY && !is_in_initialiser(token));
    return stfi_token_is(token, "typeof __typeof __typeof__ decltype memcpy __builtin_memcpy") ||
           (stfi_token_is(token, "typedef") && (part == BODY || !is_outermost));
}

/* A variable among the definitions must not change. One inside a helper is judged as a body's. */
static bool is_constant_static(const struct stfi_token *token, enum part part) {
    if (!stfi_token_is(token, "static"))
        return false;
    const bool is_in_function =
        token->parent->kind != STFI_TOKEN_NONE && stfi_token_is(token->parent - 1, ")");
    const bool is_const =
        stfi_token_is(token + 1, "const constexpr") || stfi_token_is(token + 2, "const");
    return (part == DEFINITIONS && !is_in_function) ||
           (is_const && !stfi_token_is(stfi_tokens_find(token, "* = ;"), "*"));
}

static bool reaches_outside(const struct stfi_token *token, enum part part) {
    if (is_constant_static(token, part))
        return false;
    return shows_effect(token) || hides_pointer(token, part);
}

/* Errs towards yes. A `return` among definitions is a helper's own, unless it is a macro's. Any
 * definition may hide a pointer or a variable, and so an effect. */
static stf_status scan(const char *text, enum part part, struct stfi_description *description,
                       struct stfi_error *error) {
    struct stfi_tokens tokens;
    if (!stfi_tokenise(text, &tokens))
        return stfi_fail_host_memory(error, "a loop");
    bool states_order = false;
    for (const struct stfi_token *token = tokens.first; token < tokens.end; token++) {
        states_order |= stfi_token_is(token, STFI_ORDER_STATEMENTS);
        const bool joins = stfi_token_joins_names(token);
        description->self_contained &= !joins && !reaches_outside(token, part);
        description->overloads |= joins || stfi_token_is(token, "operator");
        description->calls_subroutine |= stfi_token_is(token, "pow lgamma tgamma");
        description->has_atomics |= stfi_token_is_atomic(token);
        description->syncs_grid |= stfi_token_is(token, "stf_sync_grid_ STF_SYNC_GRID");
        description->returns |=
            joins || ((part == BODY || token->directive != 0) && stfi_token_is(token, "return"));
        description->may_have_effects |= joins || part == DEFINITIONS || shows_effect(token) ||
                                         stfi_token_is_atomic(token) ||
                                         (part == PARAM_TYPE && stfi_token_is(token, "* &"));
    }
    stfi_tokens_free(&tokens);
    if (states_order && part != BODY)
        return REFUSE(error, "STF_INDEX_ORDER must be in the body, and not among the definitions");
    return STF_OK;
}

static stf_status read_group(const stf_definitions *group, struct stfi_description *description,
                             struct stfi_error *error) {
    const bool is_fast = group->reserved[1] == stf_fast.reserved[1];
    if (stfi_check_dialect_word(group->reserved, is_fast ? 1 : 2, error) != STF_OK)
        return STF_ERROR_INVALID_ARGUMENT;
    description->arithmetic |=
        (group->strict ? STFI_STRICT_MATH : 0) | (is_fast ? STFI_FAST_MATH : 0);
    if (description->arithmetic == (STFI_STRICT_MATH | STFI_FAST_MATH))
        return REFUSE(error, "it lists both stf_strict and stf_fast, and may have only one");
    return scan(group->text, DEFINITIONS, description, error);
}

static stf_status read_text(const stf_loop_source *source, struct stfi_description *description,
                            struct stfi_error *error) {
    if (!source->body)
        return REFUSE(error, "its body is NULL");
    stf_status status = scan(source->body, BODY, description, error);
    for (size_t i = 0; i < source->param_count && status == STF_OK; i++)
        status = scan(source->params[i].type, PARAM_TYPE, description, error);
    for (size_t i = 0; i < source->definition_count && status == STF_OK; i++) {
        if (!source->definitions || !source->definitions[i] || !source->definitions[i]->text)
            return REFUSE(error, "group %zu of its definitions has no text", i + 1);
        status = read_group(source->definitions[i], description, error);
    }
    return status;
}

static const stf_param *param_named(const stf_loop_source *source, const struct stfi_token *token) {
    for (size_t i = 0; token->kind == STFI_TOKEN_NAME && i < source->param_count; i++)
        if (stfi_token_is(token, source->params[i].name))
            return &source->params[i];
    return NULL;
}

/* The token after the statement of the outermost scope that starts here. */
static const struct stfi_token *statement_end(const struct stfi_token *token) {
    while (token->kind != STFI_TOKEN_NONE && !stfi_token_is(token, "; {"))
        token = stfi_token_next(token);
    return stfi_token_next(token);
}

/* It affects only speed, and takes any mention of an output for a store. A plain assignment loads
 * before it stores. Any other statement may do so in any order. */
static void find_loads_after_store(struct stfi_description *description,
                                   const struct stfi_tokens *body) {
    const stf_loop_source *source = &description->loop->source;
    bool has_stored = false;
    for (const struct stfi_token *token = body->first + stfi_token_is(body->first, "{");
         token < body->end;) {
        const bool assigns = stfi_token_is(token, "* STF_AT") || param_named(source, token);
        bool loads = false;
        bool stores = false;
        for (const struct stfi_token *end = statement_end(token); token < end; token++) {
            const stf_param *param = param_named(source, token);
            loads |=
                param && stfi_param_is_array(param->kind) && stfi_param_only_reads(param->kind);
            stores |= param && stfi_param_is_indexed(param) &&
                      !stfi_param_only_reads(param->kind) && !stfi_param_combines(param->kind);
        }
        description->loads_after_store |=
            loads && (has_stored || (stores && !assigns &&
                                     (description->iterates || stfi_token_is(token - 1, "}"))));
        has_stored |= stores;
    }
}

/* Operators of the loop's own might be chosen in place of the prelude's. */
static void find_divisors(struct stfi_description *description, const struct stfi_tokens *body) {
    static const char *const types[] = {"int", "int32_t", "long", "int64_t"};
    const stf_loop_source *source = &description->loop->source;
    for (const struct stfi_token *token = body->first; token < body->end && !description->overloads;
         token++) {
        const stf_param *param = stfi_token_is(token - 1, "%") ? param_named(source, token) : NULL;
        for (size_t i = 0;
             param && param->kind == STF_PARAM_VALUE && i < sizeof types / sizeof *types; i++)
            if (strcmp(param->type, types[i]) == 0 &&
                param->size == (i < 2 ? sizeof(int32_t) : sizeof(int64_t)))
                description->divisors |= UINT32_C(1) << (param - source->params);
    }
}

static stf_status find_param_uses(struct stfi_description *description, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    struct stfi_tokens body;
    if (!stfi_tokenise(source->body, &body))
        return stfi_fail_host_memory(error, "a loop");
    find_loads_after_store(description, &body);
    if (source->indices)
        find_divisors(description, &body);
    const stf_status status = stfi_find_index_uses(description, &body, error);
    stfi_tokens_free(&body);
    return status;
}

/* The device has only one of a parameter's bins at hand at a time. */
static stf_status check_accesses(struct stfi_description *description, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    struct stfi_body_accesses accesses;
    if (!stfi_find_accesses(description->loop, &accesses))
        return stfi_fail_host_memory(error, "a loop");
    for (size_t i = 0; i < source->param_count; i++)
        description->hides_neighbours |=
            stfi_param_has_reach(source->params[i].kind) && (accesses.unbounded >> i & 1);
    const uint32_t exposed = accesses.unbounded & description->bins;
    if (exposed != 0)
        return REFUSE(error,
                      "'%s' has bins, which the body may reach only by a subscript or STF_AT, "
                      "without taking an address or a reference, or using the value of an update. "
                      "To number a bin's terms, use an atomic on an STF_INOUT",
                      source->params[__builtin_ctz(exposed)].name);

    /* With other operations, assigning a constant can combine a term, as `any[k] = true` does. */
    for (uint32_t left = accesses.set_to_constant; left != 0; left &= left - 1) {
        const stf_param *param = &source->params[__builtin_ctz(left)];
        const bool sums = stfi_operation(param) == STF_PARAM_SUM;
        if (sums || stfi_operation(param) == STF_PARAM_PRODUCT)
            return REFUSE(error,
                          "'%s' has bins, and the body assigns a constant to one, which would "
                          "replace only some of its terms. Give a term with %s, or use STF_ANY to "
                          "mark bins",
                          param->name, sums ? "+=" : "*=");
    }
    return STF_OK;
}

stf_status stfi_describe_loop(const stf_loop *loop, struct stfi_description *description,
                              struct stfi_error *error) {
    const stf_loop_source *source = &loop->source;
    *description = (struct stfi_description){
        .loop = loop, .on_host = stfi_loop_is_expanded(loop) ? loop : NULL, .self_contained = true};
    stf_status status = stfi_check_reserved(error, loop);
    if (status == STF_OK)
        status = CHECK_DIALECT(error, source);
    if (status == STF_OK)
        status = stfi_read_parameters(description, error);
    if (status == STF_OK)
        status = read_text(source, description, error);
    if (status == STF_OK && (description->is_stencil || description->bins != 0))
        status = check_accesses(description, error);
    if (status == STF_OK)
        status = stfi_find_iteration(description, error);
    if (status == STF_OK)
        status = find_param_uses(description, error);
    if (status != STF_OK)
        stfi_error_prefix(error, "%s", stfi_loop_name(loop).text);
    return status;
}
