#include "lib/loop/neighbourhoods.h"

#include "lib/base/size.h"
#include "lib/ir/launch.h"

#include <inttypes.h>

/* The text. */

static const char indexing_prefix[] = "stf_at_";
enum { PREFIX_LENGTH = sizeof indexing_prefix - 1 };

struct name {
    const char *start;
    size_t length;
};

static bool spells(const struct stfi_token *token, size_t skipped, struct name name) {
    return token->kind == STFI_TOKEN_NAME && (size_t)token->length == skipped + name.length &&
           memcmp(token->start + skipped, name.start, name.length) == 0;
}

static bool is_indexing(const struct stfi_token *token) {
    return token->length > PREFIX_LENGTH &&
           strncmp(token->start, indexing_prefix, PREFIX_LENGTH) == 0;
}

/* C++ can also bind a reference to an element, but that reaches no other without an address. */
static bool follows_address_of(const struct stfi_token *element) {
    do
        element--;
    while (stfi_token_is(element, "("));
    return stfi_token_is(element, "&") && element[-1].kind != STFI_TOKEN_NUMBER &&
           !stfi_token_is(element - 1, "]");
}

/* Each form is there as it is written, and as the preprocessor leaves it. */
static bool is_bounded_use(const struct stfi_token *name) {
    if (stfi_tokens_match(name - 2, "STF_AT ("))
        return !follows_address_of(name - 2);
    if (stfi_tokens_match(name + 1, "[ stf_reach_"))
        return !follows_address_of(name);
    return stfi_token_is(name - 1, ". ->") || stfi_tokens_match(name - 2, "STF_EXTENT (") ||
           stfi_tokens_match(name - 2, "STF_ARRAY_ARG (") ||
           (stfi_token_is(name - 1, ",") && is_indexing(name - 2) &&
            spells(name - 2, PREFIX_LENGTH, (struct name){name->start, (size_t)name->length}));
}

static bool hides(const struct stfi_token *first, const struct stfi_token *end, struct name name) {
    for (; first < end; first++)
        if (spells(first, 0, name) && !is_bounded_use(first))
            return true;
    return false;
}

bool stfi_body_hides_array(const struct stfi_tokens *body, const char *name) {
    return hides(body->first, body->end, (struct name){name, strlen(name)});
}

/* A parameter that a macro declares could be any function's. */
bool stfi_helpers_hide_array(const struct stfi_tokens *definitions) {
    for (const struct stfi_token *token = definitions->first; token < definitions->end; token++) {
        struct name name = {0};
        if (stfi_token_is(token, "stf_host_indexing_") && is_indexing(token + 1))
            name = (struct name){token[1].start + PREFIX_LENGTH,
                                 (size_t)token[1].length - PREFIX_LENGTH};
        else if (stfi_tokens_match(token, "STF_ARRAY_PARAM ("))
            name = (struct name){token[1].partner[-1].start, (size_t)token[1].partner[-1].length};
        else
            continue;
        if (token->directive != 0 || !stfi_token_is(token->parent, "("))
            return true;
        const struct stfi_token *after = stfi_token_next(token->parent);
        const struct stfi_token *body = stfi_tokens_find(after, "; {");
        if (stfi_token_is(body, "{") && hides(body, body->partner, name))
            return true;
    }
    return false;
}

/* A call. */

/* A loop with one index sees packed per-element data of a higher rank as one row. */
static bool is_seen_flat(const struct stfi_local_use *use) {
    return use->traits->description->rank == 1 && stfi_param_is_each(use->param->kind) &&
           use->datum->layout.rank > 1 && use->datum->layout.packed;
}

static const int64_t *origin_of(const struct stfi_local_use *use) {
    static const int64_t none[STF_MAX_RANK] = {0};
    return is_seen_flat(use) ? none : use->datum->origin;
}

static stf_status refuse_side(const struct stfi_local_use *use, unsigned d,
                              struct stfi_error *error) {
    const struct stfi_frame_head *head = &use->frame->head;
    const int8_t *reach = use->param->reach[d];
    const bool has_reach = use->param->kind == STF_PARAM_NEAR;
    return stfi_fail(error, STF_ERROR_SIGNATURE,
                     "%s is smaller than the box%s: along dimension %u it has %" PRId64
                     " elements from %" PRId64 ", and the %s %" PRId64 " from %" PRId64,
                     stfi_datum_name(use->datum).text, has_reach ? " and its neighbourhood" : "", d,
                     use->at->extent[d], origin_of(use)[d], has_reach ? "loop reads" : "box",
                     head->count[d] + reach[1] - reach[0], head->lower[d] + reach[0]);
}

stf_status stfi_fit_box(const struct stfi_local_use *use, bool *covered, struct stfi_error *error) {
    const struct stfi_frame_head *head = &use->frame->head;
    const struct stfi_layout *layout = &use->datum->layout;
    const unsigned rank = use->traits->description->rank;
    const bool has_reach = stfi_param_has_reach(use->param->kind);
    const int64_t *origin = origin_of(use);
    if (is_seen_flat(use))
        *use->at = (stf_indexing_){
            .stride = {1}, .extent = {(int64_t)(layout->span / layout->element_size), 1, 1, 1}};
    else if (layout->rank > rank && !has_reach)
        return stfi_fail(error, STF_ERROR_SIGNATURE, "%s has rank %u, but the loop has rank %u",
                         stfi_datum_name(use->datum).text, layout->rank, rank);

    *covered = true;
    for (unsigned d = 0; d < rank; d++) {
        const int8_t *reach = use->param->reach[d];
        const int64_t start = head->lower[d] - origin[d];
        if (head->count[d] != 0 &&
            (start < -reach[0] || start > use->at->extent[d] - head->count[d] - reach[1]))
            return refuse_side(use, d, error);
        *covered &= head->count[d] == use->at->extent[d];
    }
    for (unsigned d = rank; has_reach && d < layout->rank; d++)
        if (origin[d] != 0 || (layout->extent[d] == 0 && head->count[0] != 0))
            return stfi_fail(error, STF_ERROR_SIGNATURE,
                             "%s has %zu elements from %" PRId64 " along dimension %u, but a "
                             "further index must have some, from 0",
                             stfi_datum_name(use->datum).text, layout->extent[d], origin[d], d);
    return STF_OK;
}

void stfi_begin_geometry(const struct stfi_frame_head *head, struct stfi_loop_traits *traits) {
    const unsigned last = traits->description->rank - 1;
    traits->geometry = STFI_FILLS_DATA;
    for (unsigned d = 0; d <= last; d++)
        traits->geometry |= head->count[d] < STFI_WARP ? STFI_FIRST_SHORT_SIDE << d : 0;
    if (last != 0 && head->lower[last] == 0 && head->count[last] <= STFI_MAX_COMPONENTS) {
        traits->geometry |= STFI_SPANS_LAST;
        traits->components = (uint8_t)head->count[last];
    }
}

static void note_components(const struct stfi_local_use *use, unsigned indexing) {
    struct stfi_loop_traits *traits = use->traits;
    const unsigned rank = traits->description->rank;
    const unsigned last = rank - 1;
    const unsigned further =
        is_seen_flat(use) || use->datum->layout.rank <= rank ? 0 : use->datum->layout.rank - rank;
    if ((traits->geometry & STFI_SPANS_LAST) && (further != 0 || use->datum->origin[last] != 0 ||
                                                 use->at->extent[last] != traits->components)) {
        traits->geometry &= ~STFI_SPANS_LAST;
        traits->components = 0;
    }
    if (further == 0)
        return;
    const int64_t extent = use->at->extent[rank];
    if (further > 1 || extent > STFI_MAX_COMPONENTS ||
        (traits->further != 0 && extent != traits->components))
        traits->geometry |= STFI_ODD_ELEMENTS;
    else
        traits->components = (uint8_t)extent;
    traits->further |= UINT32_C(1) << indexing;
}

void stfi_note_geometry(const struct stfi_local_use *use) {
    struct stfi_loop_traits *traits = use->traits;
    const struct stfi_description *description = traits->description;
    const unsigned indexing = (unsigned)(use->at - use->frame->at);
    memcpy((unsigned char *)use->frame + stfi_origin_offset(description, indexing), origin_of(use),
           sizeof use->datum->origin);
    if (!stfi_param_is_local(use->param->kind))
        return;

    double points = 1;
    for (unsigned d = 0; d < description->rank; d++)
        points *= (double)use->at->extent[d];
    if (points > 2 * (double)stfi_head_points(&use->frame->head))
        traits->geometry &= ~STFI_FILLS_DATA;
    const unsigned span_class = stfi_size_class(use->datum->layout.span);
    if (span_class > traits->span_class)
        traits->span_class = (uint8_t)span_class;
    note_components(use, indexing);
}
