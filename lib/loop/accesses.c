/* Each of stf's macros is recognised as it is written, and as the preprocessor leaves it. */
#include "lib/loop/accesses.h"

#include "lib/loop/addresses.h"
#include "lib/loop/description.h"

#include <stdlib.h>
#include <string.h>

static const char indexing_prefix[] = "stf_at_";
enum { PREFIX_LENGTH = sizeof indexing_prefix - 1, MAX_SCOPES = 64 };

/* The body or a helper, in which the array has a name. */
struct scope {
    struct stfi_token name;
    const struct stfi_token *head; /* where its parameters start */
    const struct stfi_token *first;
    const struct stfi_token *end;
};

struct texts {
    struct stfi_tokens *all; /* the body, and then the definitions */
    size_t count;
};

/* One array, on its way through the helpers. */
struct trail {
    struct texts texts;
    struct scope scopes[MAX_SCOPES];
    size_t scope_count;

    bool has_element, is_read;
    bool is_partial;    /* two points may use different members of one element */
    bool has_address;   /* of an element */
    bool keeps_address; /* and not only for an atomic */
    bool escapes;       /* as a bare pointer */
};

static struct stfi_token array_of(const struct stfi_token *indexing) {
    return (struct stfi_token){.start = indexing->start + PREFIX_LENGTH,
                               .length = indexing->length - PREFIX_LENGTH};
}

static bool is_indexing_of(const struct stfi_token *token, const struct stfi_token *name) {
    if (!stfi_name_starts_with(token, indexing_prefix))
        return false;
    const struct stfi_token array = array_of(token);
    return stfi_tokens_equal(&array, name);
}

/* Elements. */

static void note_element(struct trail *trail, const struct stfi_token *first,
                         const struct stfi_token *after) {
    const struct stfi_token *address = stfi_find_address_of(first);
    while (stfi_token_is(first - 1, "(") && first[-1].partner == after &&
           after->kind != STFI_TOKEN_NONE && first[-2].kind != STFI_TOKEN_NAME) {
        first--;
        after++;
    }
    trail->has_element = true;
    trail->is_read |= !stfi_token_is(after, "=");
    trail->is_partial |= address || stfi_token_is(after, ". [");
    trail->has_address |= address != NULL;
    trail->keeps_address |=
        address && !(stfi_token_is(address - 1, "(") && stfi_token_is_atomic(address - 2));
}

static bool begins_expanded_element(const struct stfi_token *name) {
    const struct stfi_token *indexing = stfi_tokens_match(name + 1, "[ stf_reach_ ( &");
    return indexing && is_indexing_of(indexing, name) && name[3].partner + 1 == name[1].partner;
}

/* Helpers. */

/* Of a list of arguments or parameters: how many come before the token, once macros are expanded.
 */
static unsigned position_of(const struct stfi_token *open, const struct stfi_token *item) {
    unsigned position = 0;
    for (const struct stfi_token *token = open + 1; token < item; token = stfi_token_next(token))
        position += stfi_token_is(token, ", STF_ARRAY_ARG STF_ARRAY_PARAM");
    return position;
}

/* The name of the STF_ARRAY_PARAM at that position. Its length is 0 if there is none. */
static struct stfi_token find_array_param(const struct stfi_token *open, unsigned position) {
    for (const struct stfi_token *token = open + 1; token < open->partner;
         token = stfi_token_next(token)) {
        if (position_of(open, token) != position)
            continue;
        if (stfi_tokens_match(token, "STF_ARRAY_PARAM ("))
            return token[1].partner[-1];
        if (!stfi_token_is(token, "stf_host_indexing_") ||
            !stfi_name_starts_with(token + 1, indexing_prefix))
            continue;
        const struct stfi_token name = array_of(token + 1);
        const struct stfi_token *star = stfi_tokens_find(stfi_tokens_find(token, ","), "*");
        if (position_of(open, star) == position + 1 && stfi_tokens_equal(star + 1, &name))
            return name;
    }
    return (struct stfi_token){0};
}

static void add_scope(struct trail *trail, struct scope scope) {
    for (size_t i = 0; i < trail->scope_count; i++)
        if (trail->scopes[i].name.start == scope.name.start)
            return;
    if (scope.name.length == 0 || trail->scope_count == MAX_SCOPES)
        trail->escapes = true;
    else
        trail->scopes[trail->scope_count++] = scope;

    /* A brace that is compiled out would end it too soon. */
    for (const struct stfi_token *token = scope.head; token < scope.end; token++)
        trail->escapes |= token->directive != 0 && stfi_token_is(token - 1, "#") &&
                          stfi_token_is(token, "if ifdef ifndef elif else endif");
}

/* The opening brace, if this name begins the definition of a function. Otherwise NULL. */
static const struct stfi_token *find_function_body(const struct stfi_token *name) {
    if (!stfi_token_is(name + 1, "("))
        return NULL;
    const struct stfi_token *after = stfi_token_next(name + 1);
    if (after->kind != STFI_TOKEN_NAME && !stfi_token_is(after, "{ -> [ &"))
        return NULL;
    const struct stfi_token *brace = stfi_tokens_find(after, "; {");
    return stfi_token_is(brace, "{") ? brace : NULL;
}

/* Whether a variable of the caller's, such as a lambda, could be what is called. */
static bool may_be_shadowed(const struct scope *caller, const struct stfi_token *callee) {
    for (const struct stfi_token *token = caller->head; token < caller->end; token++)
        if (stfi_tokens_equal(token, callee) && !stfi_token_is(token + 1, "(") &&
            !stfi_token_is(token - 1, ". ->"))
            return true;
    return false;
}

/* Every function of the name must take an array there, as overloads are not told apart. */
static void follow_argument(struct trail *trail, const struct scope *caller,
                            const struct stfi_token *argument) {
    const struct stfi_token *open = argument->parent;
    const struct stfi_token *callee = open - 1;
    if (!stfi_token_is(open, "(") || !stfi_token_is(argument - 1, "( ,") ||
        callee->kind != STFI_TOKEN_NAME || stfi_token_is(callee - 1, ". ->") ||
        may_be_shadowed(caller, callee)) {
        trail->escapes = true;
        return;
    }
    bool is_found = false;
    for (size_t t = 0; t < trail->texts.count; t++) {
        const struct stfi_tokens *text = &trail->texts.all[t];
        for (const struct stfi_token *name = text->first; name < text->end; name++) {
            if (!stfi_tokens_equal(name, callee))
                continue;
            const struct stfi_token *brace = find_function_body(name);
            trail->escapes |= name->directive != 0 && (brace || stfi_token_is(name - 1, "define"));
            if (!brace)
                continue;
            is_found = true;
            trail->escapes |=
                position_of(name + 1, name[1].partner) != position_of(open, open->partner);
            add_scope(trail, (struct scope){find_array_param(name + 1, position_of(open, argument)),
                                            name + 1, name[1].partner, brace->partner});
        }
    }
    trail->escapes |= !is_found;
}

/* Names. */

static bool is_not_a_use(const struct stfi_token *name) {
    return stfi_token_is(name - 1, ". ->") || stfi_tokens_match(name - 2, "STF_EXTENT (") ||
           (stfi_tokens_match(name - 3, "( void )") && stfi_token_is(name + 1, ";"));
}

static void note_name(struct trail *trail, const struct scope *scope,
                      const struct stfi_token *name) {
    if (is_not_a_use(name))
        return;
    if (stfi_tokens_match(name - 2, "STF_AT ("))
        note_element(trail, name - 2, stfi_token_next(name - 1));
    else if (begins_expanded_element(name))
        note_element(trail, name, stfi_token_next(name + 1));
    else if ((stfi_tokens_match(name - 2, "STF_ARRAY_ARG (") && stfi_token_is(name + 2, ", )")) ||
             (stfi_token_is(name - 1, ",") && is_indexing_of(name - 2, name) &&
              stfi_token_is(name + 1, ", )")))
        follow_argument(trail, scope, name - 2);
    else
        trail->escapes = true;
}

/* A macro from anywhere may be expanded in the scope. */
static void read_scope(struct trail *trail, const struct scope *scope) {
    for (const struct stfi_token *token = scope->first; token < scope->end; token++)
        if (stfi_tokens_equal(token, &scope->name))
            note_name(trail, scope, token);
    for (size_t t = 0; t < trail->texts.count; t++) {
        const struct stfi_tokens *text = &trail->texts.all[t];
        for (const struct stfi_token *token = text->first; token < text->end; token++)
            if (token->directive != 0 && stfi_tokens_equal(token, &scope->name))
                note_name(trail, scope, token);
    }
}

static void follow(struct texts texts, const char *name, uint32_t bit,
                   struct stfi_body_accesses *accesses) {
    const struct stfi_tokens *body = texts.all;
    struct trail trail = {.texts = texts, .scope_count = 1};
    trail.scopes[0] = (struct scope){
        {.start = name, .length = (int)strlen(name)}, body->first, body->first, body->end};
    for (size_t i = 0; i < trail.scope_count; i++)
        read_scope(&trail, &trail.scopes[i]);
    accesses->watched |= trail.has_element && !trail.is_partial ? bit : 0;
    accesses->read |= trail.is_read ? bit : 0;
    accesses->hidden |= trail.escapes || trail.is_partial ? bit : 0;
    accesses->addressed |= trail.keeps_address ? bit : 0;
    accesses->unbounded |= trail.escapes || trail.has_address ? bit : 0;
}

/* The texts as a whole. */

/* Whether the preprocessor could make names, brackets or stf's macros other than they seem. */
static bool misleads(const struct stfi_token *token) {
    if (stfi_token_joins_names(token) || stfi_tokens_match(token, "% :") ||
        stfi_tokens_match(token, "< %") || stfi_tokens_match(token, "% >"))
        return true;
    if (token->directive == 0)
        return false;
    if (token->opens != STFI_SCOPE_NONE)
        return token->partner->partner != token || token->partner == token;
    if (stfi_token_is(token, ") ] }"))
        return !token->partner;
    return stfi_token_is(token - 1, "define undef") &&
           (stfi_name_starts_with(token, "STF_") || stfi_name_starts_with(token, "stf_"));
}

static bool is_opaque(struct texts texts, bool is_cpp) {
    bool has_macros = false;
    for (size_t t = 0; t < texts.count; t++) {
        const struct stfi_tokens *text = &texts.all[t];
        for (const struct stfi_token *token = text->first; token < text->end; token++) {
            if (misleads(token))
                return true;
            has_macros |= token->directive != 0 && stfi_token_is(token, "define");
        }
    }
    for (size_t t = 0; t < texts.count; t++)
        if (stfi_disguises_address(&texts.all[t], has_macros, is_cpp))
            return true;
    return false;
}

/* Whether a C++ reference is bound to the element that starts here. */
static bool is_bound_to_reference(const struct stfi_token *first) {
    while (stfi_token_is(first - 1, "( {"))
        first--;
    const struct stfi_token *name = first - 1 - stfi_token_is(first - 1, "=");
    return name->kind == STFI_TOKEN_NAME && stfi_token_is(name - 1, "& &&") &&
           (name[1].start[0] == '=' || stfi_token_is(name - 2, "auto"));
}

/* As in `slot = counts[key]++`, which would see only some of the terms. */
static bool uses_value_of_update(const struct stfi_token *first) {
    const struct stfi_token *after = stfi_token_next(first + 1);
    const bool has_prefix = stfi_token_is(first - 1, "++ --");
    const struct stfi_token *before = first - 1 - has_prefix;
    while (stfi_token_is(before, "("))
        before--;
    return (has_prefix || stfi_token_is(after, "++ -- += -= *= |= &= ^=")) &&
           stfi_token_is(before, "= += -= [ + - * / % < > <= >= == != ! if while");
}

/* Bins are for the body alone, where a plain subscript will do too. */
static bool exposes_bins(const struct stfi_tokens *body, const char *name) {
    for (const struct stfi_token *token = body->first; token < body->end; token++) {
        if (!stfi_token_is(token, name) || is_not_a_use(token))
            continue;
        const struct stfi_token *first = stfi_token_is(token + 1, "[") ? token : token - 2;
        if ((first != token && !stfi_tokens_match(first, "STF_AT (")) ||
            stfi_find_address_of(first) || is_bound_to_reference(first) ||
            uses_value_of_update(first))
            return true;
    }
    return false;
}

/* Whether the token is an `=` whose right side has no variable. */
static bool assigns_constant(const struct stfi_token *sign) {
    if (!stfi_token_is(sign, "="))
        return false;
    const struct stfi_token *end = stfi_tokens_find(sign, ", ;");
    for (const struct stfi_token *token = sign + 1; token < end; token++)
        if (token->kind == STFI_TOKEN_NAME && !stfi_token_is(token, "true false"))
            return false;
    return true;
}

static bool sets_bin_to_constant(const struct stfi_tokens *body, const char *name) {
    for (const struct stfi_token *token = body->first; token < body->end; token++) {
        if (!stfi_token_is(token, name) || is_not_a_use(token))
            continue;
        const struct stfi_token *bracket = stfi_token_is(token + 1, "[") ? token + 1 : token - 1;
        if (assigns_constant(stfi_token_next(bracket)))
            return true;
    }
    return false;
}

static void read_texts(const stf_loop_source *source, struct texts texts, bool is_cpp,
                       struct stfi_body_accesses *accesses) {
    const bool is_unbounded = is_opaque(texts, is_cpp);
    for (size_t i = 0; i < source->param_count; i++) {
        if (!stfi_param_is_array(source->params[i].kind))
            continue;
        if (source->params[i].kind == STF_PARAM_BINS) {
            accesses->unbounded |= (uint32_t)exposes_bins(texts.all, source->params[i].name) << i;
            accesses->set_to_constant |=
                (uint32_t)sets_bin_to_constant(texts.all, source->params[i].name) << i;
            continue;
        }
        follow(texts, source->params[i].name, UINT32_C(1) << i, accesses);
        accesses->unbounded |= (uint32_t)is_unbounded << i;
    }
}

bool stfi_find_accesses(const stf_loop *loop, struct stfi_body_accesses *accesses) {
    const stf_loop_source *source = &loop->source;
    const size_t count = 1 + source->definition_count;
    const struct texts texts = {calloc(count, sizeof *texts.all), count};
    *accesses = (struct stfi_body_accesses){0};
    if (!texts.all)
        return false;
    bool is_whole = stfi_tokenise(source->body, &texts.all[0]);
    for (size_t t = 1; is_whole && t < count; t++)
        is_whole = stfi_tokenise(source->definitions[t - 1]->text, &texts.all[t]);
    if (is_whole)
        read_texts(source, texts, source->cpp_math || !stfi_loop_is_expanded(loop), accesses);
    for (size_t t = 0; t < count; t++)
        stfi_tokens_free(&texts.all[t]);
    free(texts.all);
    return is_whole;
}
