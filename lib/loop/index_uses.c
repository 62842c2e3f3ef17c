/* This is no parser. It estimates how far an expression moves with each index, follows that through
 * local variables, and notes it at each subscript. A wrong estimate costs only speed. */
#include "lib/loop/index_uses.h"

#include "lib/base/buffer.h"
#include "lib/codegen/tokens.h"
#include "lib/loop/order.h"

#include <stdlib.h>
#include <string.h>

#define REFUSE(error, ...) stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

/* A write outweighs two reads. An access that lacks some index only breaks ties. */
enum { READ_WEIGHT = 2, WRITE_WEIGHT = 5, EVERY_INDEX_FACTOR = 8 };

enum { UNKNOWN_SIZE = 1000, MAX_DEPTH = 32, NONE = -1 };

struct estimate {
    double size;
    double step[STF_MAX_RANK]; /* for each index; 0 if it does not depend on that one */
    int datum;                 /* the parameter that it points into, or NONE */
};

static const struct estimate unknown = {.size = UNKNOWN_SIZE, .datum = NONE};

struct variable {
    const struct stfi_token *name;
    struct estimate value;
};

/* What the body does with one parameter. */
struct accesses {
    unsigned dimensions;           /* a bit for each that an STF_AT names */
    unsigned movers[STF_MAX_RANK]; /* of each dimension, a bit for each index */
    unsigned guessed_costs[STF_MAX_RANK];
    unsigned guessed_indices;
    bool escapes; /* into something that is not followed */
};

struct reader {
    struct stfi_description *description;
    struct stfi_buffer variables;
    struct accesses accesses[STF_MAX_LOOP_PARAMS];
};

static bool has_text(const struct stfi_token *token, const char *text, size_t length) {
    return (size_t)token->length == length && length != 0 &&
           memcmp(token->start, text, length) == 0;
}

static int find_index(const struct stfi_description *description, const struct stfi_token *name) {
    for (unsigned d = 0; d < description->rank; d++)
        if (has_text(name, description->indices[d].start, (size_t)description->indices[d].length))
            return (int)d;
    return NONE;
}

static int find_array_param(const struct reader *reader, const struct stfi_token *name) {
    const stf_loop_source *source = &reader->description->loop->source;
    for (size_t i = 0; i < source->param_count; i++)
        if (stfi_param_is_array(source->params[i].kind) &&
            has_text(name, source->params[i].name, strlen(source->params[i].name)))
            return (int)i;
    return NONE;
}

static struct variable *find_variable(const struct reader *reader, const struct stfi_token *name) {
    struct variable *variables = reader->variables.bytes;
    for (size_t i = reader->variables.size / sizeof *variables; i-- > 0;)
        if (stfi_tokens_equal(variables[i].name, name))
            return &variables[i];
    return NULL;
}

/* Expressions. */

static double larger(double a, double b) {
    return a > b ? a : b;
}

static unsigned indices_of(const struct estimate *value) {
    unsigned indices = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        indices |= (unsigned)(value->step[d] > 0) << d;
    return indices;
}

static struct estimate add(struct estimate a, struct estimate b) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        a.step[d] = larger(a.step[d], b.step[d]);
    a.size = larger(a.size, b.size);
    a.datum = a.datum != NONE ? a.datum : b.datum;
    return a;
}

static struct estimate multiply(struct estimate a, struct estimate b) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        a.step[d] = larger(a.step[d] * b.size, b.step[d] * a.size);
    a.size *= b.size;
    a.datum = a.datum != NONE ? a.datum : b.datum;
    return a;
}

static struct estimate estimate_token(const struct reader *reader, const struct stfi_token *token) {
    struct estimate value = unknown;
    if (token->kind == STFI_TOKEN_NUMBER)
        value.size = larger(1, (double)strtoull(token->start, NULL, 0));
    if (token->kind != STFI_TOKEN_NAME || stfi_token_is(token - 1, ". -> ::"))
        return value;
    const struct variable *variable = find_variable(reader, token);
    if (variable)
        return variable->value;
    const int index = find_index(reader->description, token);
    if (index != NONE)
        value.step[index] = 1;
    value.datum = find_array_param(reader, token);
    return value;
}

static struct estimate estimate(const struct reader *reader, const struct stfi_token *first,
                                const struct stfi_token *end, unsigned depth);

/* Of operands that stand side by side, the last counts: so a cast is dropped, and the result of a
 * call or a subscript moves with what is in its brackets. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static struct estimate estimate_factor(const struct reader *reader, const struct stfi_token **at,
                                       const struct stfi_token *end, unsigned depth) {
    struct estimate value = {.size = 1, .datum = NONE};
    const struct stfi_token *token = *at;
    for (; token < end; token = stfi_token_next(token)) {
        if (token->opens != STFI_SCOPE_NONE) {
            value = estimate(reader, token + 1, token->partner, depth + 1);
            if (*token->start != '(' || token[-1].kind == STFI_TOKEN_NAME) {
                value.size = UNKNOWN_SIZE;
                value.datum = NONE;
            }
        } else if (token->kind != STFI_TOKEN_PUNCTUATOR) {
            value = estimate_token(reader, token);
        } else if (!stfi_token_is(token, ". -> :: ++ -- ! ~")) {
            break;
        }
    }
    *at = token;
    return value;
}

/* A divisor and a condition are dropped, and any operator that does not scale counts as a sum. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static struct estimate estimate(const struct reader *reader, const struct stfi_token *first,
                                const struct stfi_token *end, unsigned depth) {
    const struct estimate zero = {.datum = NONE};
    if (depth > MAX_DEPTH)
        return unknown;
    struct estimate sum = zero;
    struct estimate term = estimate_factor(reader, &first, end, depth);
    while (first < end) {
        const struct stfi_token *sign = first++;
        const struct estimate factor = estimate_factor(reader, &first, end, depth);
        if (stfi_token_is(sign, "*")) {
            term = multiply(term, factor);
        } else if (stfi_token_is(sign, "<<")) {
            term = multiply(term, unknown);
        } else if (!stfi_token_is(sign, "/ % >>")) {
            sum = stfi_token_is(sign, "?") ? zero : add(sum, term);
            term = factor;
        }
    }
    return add(sum, term);
}

/* Accesses. */

static void note_argument(struct reader *reader, int param, unsigned dimension,
                          const struct stfi_token *first, const struct stfi_token *end) {
    if (dimension >= STF_MAX_RANK)
        return;
    const struct estimate value = estimate(reader, first, end, 0);
    reader->accesses[param].dimensions |= 1U << dimension;
    reader->accesses[param].movers[dimension] |= indices_of(&value);
}

/* The indices of an STF_AT, as a list that follows `comma`. */
static void note_arguments(struct reader *reader, int param, const struct stfi_token *comma,
                           unsigned most) {
    for (unsigned d = 0; d < most && stfi_token_is(comma, ","); d++) {
        const struct stfi_token *end = stfi_tokens_find(comma + 1, ",");
        note_argument(reader, param, d, comma + 1, end);
        comma = end;
    }
}

/* An expanded STF_AT is u[stf_reach_(&stf_at_u, 2, i, j, 0, 0)]. From the headers of 0.1.0, it is
 * u[stf_at_u.offset + (i) * stf_at_u.stride[0] + ...]. */
static bool note_expansion(struct reader *reader, int param, const struct stfi_token *bracket) {
    const struct stfi_token *at = stfi_tokens_match(bracket + 1, "stf_reach_ ( &");
    if (at && stfi_token_is(at + 2, "1 2 3 4")) {
        note_arguments(reader, param, at + 3, (unsigned)(*at[2].start - '0'));
        return true;
    }
    const struct stfi_token *term = stfi_tokens_match(bracket + 2, ". offset");
    if (!term || strncmp(bracket[1].start, "stf_at_", strlen("stf_at_")) != 0)
        return false;
    for (unsigned d = 0; stfi_tokens_match(term, "+ ("); d++) {
        note_argument(reader, param, d, term + 2, term[1].partner);
        term = stfi_tokens_find(term + 1, "+");
    }
    return true;
}

static void note_raw_subscript(struct accesses *accesses, const struct estimate *address) {
    const unsigned indices = indices_of(address);
    unsigned fastest = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (!(indices >> d & 1))
            continue;
        unsigned faster = 0;
        for (unsigned other = 0; other < STF_MAX_RANK; other++)
            faster += (indices >> other & 1) && address->step[other] < address->step[d];
        if (indices == 1U << d && address->step[d] >= UNKNOWN_SIZE)
            faster = 1; /* as in a[i * n + k], where k is the body's own */
        fastest += faster == 0;
        if (stfi_cost_of_place(faster) > accesses->guessed_costs[d])
            accesses->guessed_costs[d] = stfi_cost_of_place(faster);
    }
    accesses->guessed_indices |= indices;
    accesses->escapes |= fastest > 1;
}

/* Whether it begins the value of a variable, which is then followed in its place. */
static bool is_assigned(const struct stfi_token *name) {
    return stfi_token_is(name - 1, "=") && name[-2].kind == STFI_TOKEN_NAME;
}

static void note_name(struct reader *reader, const struct stfi_token *name) {
    const struct estimate base = estimate_token(reader, name);
    if (base.datum == NONE)
        return;
    struct accesses *accesses = &reader->accesses[base.datum];
    if (name->directive != 0) {
        accesses->escapes = true;
    } else if (stfi_tokens_match(name - 2, "STF_AT (")) {
        note_arguments(reader, base.datum, name + 1, STF_MAX_RANK);
    } else if (!stfi_token_is(name + 1, "[")) {
        accesses->escapes |= !stfi_tokens_match(name - 2, "STF_EXTENT (") && !is_assigned(name);
    } else if (!note_expansion(reader, base.datum, name + 1)) {
        const struct estimate address = add(base, estimate(reader, name + 2, name[1].partner, 0));
        note_raw_subscript(accesses, &address);
    }
}

/* A declaration makes a new variable. Any other assignment may be on a condition, and so adds to
 * what is known. Returns false when out of memory. */
static bool note_assignment(struct reader *reader, const struct stfi_token *name) {
    const struct variable assigned = {
        name, estimate(reader, name + 2, stfi_tokens_find(name + 2, ", ;"), 0)};
    const bool declares = stfi_token_is(name - 1, "* & ,") ||
                          (name[-1].kind == STFI_TOKEN_NAME && !stfi_token_is(name - 1, "else"));
    struct variable *known = declares ? NULL : find_variable(reader, name);
    if (!known)
        return stfi_buffer_append(&reader->variables, &assigned, sizeof assigned);
    known->value = (stfi_token_is(name + 1, "*=") ? multiply : add)(known->value, assigned.value);
    return true;
}

static bool begins_assignment(const struct reader *reader, const struct stfi_token *name) {
    return stfi_token_is(name + 1, "= += -= *=") && !stfi_token_is(name - 1, ". ->") &&
           name->directive == 0 && find_array_param(reader, name) == NONE;
}

/* STF_INDEX_ORDER. */

static stf_status read_order(struct stfi_description *description, const struct stfi_token *name,
                             const char *list, struct stfi_error *error) {
    uint8_t order[STF_MAX_RANK] = {0};
    uint8_t count = 0;
    for (bool more = true; more; name += 2) {
        more = stfi_token_is(name + 1, ",");
        if (name->kind != STFI_TOKEN_NAME || (!more && name[1].kind != STFI_TOKEN_NONE))
            return REFUSE(error, "STF_INDEX_ORDER(%.100s) must list indices, with commas between",
                          list);
        const int index = find_index(description, name);
        if (index == NONE || memchr(order, index, count))
            return REFUSE(error, "STF_INDEX_ORDER(%.100s): '%.*s' is %s", list, name->length,
                          name->start, index == NONE ? "not one of its indices" : "listed twice");
        order[count++] = (uint8_t)index;
    }
    struct stfi_index_uses *uses = &description->uses;
    if (uses->stated_count != 0 &&
        (uses->stated_count != count || memcmp(uses->stated, order, count)))
        return REFUSE(error, "STF_INDEX_ORDER(%.100s) differs from an earlier one", list);
    memcpy(uses->stated, order, count);
    uses->stated_count = count;
    return STF_OK;
}

static char *copy_text(const char *text, size_t length) {
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

/* The list is in brackets, or after the preprocessor in a string. */
static stf_status note_order(struct stfi_description *description, const struct stfi_token *token,
                             struct stfi_error *error) {
    const struct stfi_token *string = stfi_tokens_match(token, "stf_index_order_ , ( void )");
    char *list = NULL;
    if (string && string->kind == STFI_TOKEN_STRING && string->length >= 2)
        list = copy_text(string->start + 1, (size_t)string->length - 2);
    else if (stfi_token_is(token + 1, "(") && stfi_token_is(token[1].partner, ")"))
        list =
            copy_text(token[1].start + 1, (size_t)(token[1].partner->start - token[1].start) - 1);
    else
        return REFUSE(error, "STF_INDEX_ORDER needs a list of indices in brackets");
    struct stfi_tokens names = {0};
    const stf_status status = list && stfi_tokenise(list, &names)
                                  ? read_order(description, names.first, list, error)
                                  : stfi_fail_host_memory(error, "a loop");
    stfi_tokens_free(&names);
    free(list);
    return status;
}

/* The result. */

static unsigned weight_of(stf_param_kind kind, bool has_every_index) {
    return (stfi_param_only_reads(kind) ? READ_WEIGHT : WRITE_WEIGHT) *
           (has_every_index ? EVERY_INDEX_FACTOR : 1);
}

/* Where every index moves some dimension, the others do not matter: they are part of the element.
 * Otherwise an index that the access lacks may be better than one that strides. */
static struct stfi_datum_uses weigh(const struct accesses *accesses, stf_param_kind kind,
                                    unsigned all_indices) {
    struct stfi_datum_uses uses = {0};
    unsigned indices = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        indices |= accesses->movers[d];
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        for (unsigned index = 0; index < STF_MAX_RANK; index++)
            if (accesses->movers[d] >> index & 1)
                uses.weights[d] += stfi_in_lane(index, weight_of(kind, indices == all_indices));
        uses.rivals |= (unsigned)(accesses->movers[d] != 0) << d;
    }
    if (indices != all_indices)
        uses.rivals = accesses->dimensions;
    return uses;
}

static void sum_up(struct reader *reader) {
    struct stfi_description *description = reader->description;
    const stf_loop_source *source = &description->loop->source;
    const unsigned all_indices = (1U << description->rank) - 1;
    struct stfi_index_uses *uses = &description->uses;
    for (size_t i = 0, n = 0; i < source->param_count; i++) {
        const stf_param_kind kind = source->params[i].kind;
        struct accesses *accesses = &reader->accesses[i];
        if (!stfi_param_is_indexed(&source->params[i]))
            continue;
        /* A declaration says more than the text. Results are stored too seldom to matter. */
        const bool is_declared =
            stfi_param_has_reach(kind) || !stfi_param_is_array(kind) || kind == STF_PARAM_BINS;
        const unsigned declared = stfi_param_is_local(kind)  ? all_indices
                                  : stfi_param_reduces(kind) ? 0
                                                             : stfi_by_mask(&source->params[i]);
        if (is_declared)
            *accesses = (struct accesses){.dimensions = declared};
        const unsigned weight = weight_of(kind, accesses->guessed_indices == all_indices);
        for (unsigned d = 0; d < description->rank; d++) {
            if (is_declared)
                accesses->movers[d] = declared & 1U << d;
            uses->guessed_costs += stfi_in_lane(d, weight * accesses->guessed_costs[d]);
        }
        uses->data[n++] = weigh(accesses, kind, all_indices);
        uses->has_opaque_access |= accesses->escapes;
    }
}

stf_status stfi_find_index_uses(struct stfi_description *description,
                                const struct stfi_tokens *body, struct stfi_error *error) {
    struct reader reader = {.description = description};
    stf_status status = STF_OK;
    for (const struct stfi_token *token = body->first; token < body->end && status == STF_OK;
         token++) {
        if (stfi_token_is(token, STFI_ORDER_STATEMENTS))
            status = note_order(description, token, error);
        else if (token->kind != STFI_TOKEN_NAME || description->rank < 2)
            continue;
        else if (!begins_assignment(&reader, token))
            note_name(&reader, token);
        else if (!note_assignment(&reader, token))
            status = stfi_fail_host_memory(error, "a loop");
    }
    sum_up(&reader);
    stfi_buffer_free(&reader.variables);
    return status;
}
