#include "lib/loop/iteration.h"

#include "lib/base/buffer.h"
#include "lib/codegen/tokens.h"

#include <stdlib.h>

enum { MOST_UNROLLED = 32 };

/* One declaration or directive among the definitions, or a text of the loop's own. */
struct piece {
    const struct stfi_token *first;
    const struct stfi_token *end;
    bool is_own;
    bool iterates; /* itself, or through a piece that it names */
    bool followed;
};

struct pieces {
    struct stfi_buffer list;
    struct stfi_buffer tokens; /* of each text */
};

/* A `do` is judged by its `while`. Joined tokens could spell anything. */
static bool may_begin_loop(const struct stfi_token *token) {
    if (stfi_token_is(token, "while"))
        return !stfi_tokens_match(token + 1, "( 0 )") && !stfi_tokens_match(token + 1, "( false )");
    return stfi_token_is(token, "for goto STF_FOR ##") ||
           (token->kind == STFI_TOKEN_NAME && token->start[token->length] == '\\');
}

static bool is_enumerator(const struct pieces *pieces, const struct stfi_token *name) {
    const struct stfi_tokens *texts = pieces->tokens.bytes;
    for (size_t i = 0; i < pieces->tokens.size / sizeof *texts; i++)
        for (const struct stfi_token *token = texts[i].first; token < texts[i].end; token++)
            if (token->parent->opens == STFI_SCOPE_ENUMERATORS && stfi_tokens_equal(token, name))
                return true;
    return false;
}

/* A `for` whose condition compares a name with a small number or an enumerator. */
static bool is_short_loop(const struct pieces *pieces, const struct stfi_token *token) {
    if (!stfi_tokens_match(token, "for ("))
        return false;
    const struct stfi_token *test = stfi_tokens_find(token + 2, ";");
    if (!stfi_token_is(test, ";") || !stfi_token_is(test + 2, "< <=") ||
        !stfi_token_is(test + 4, ";"))
        return false;
    return test[3].kind == STFI_TOKEN_NUMBER ? strtoul(test[3].start, NULL, 0) <= MOST_UNROLLED
                                             : is_enumerator(pieces, test + 3);
}

static bool ends_piece(const struct stfi_token *token) {
    if (token->parent->kind != STFI_TOKEN_NONE)
        return false;
    if (token->directive != token[1].directive)
        return true;
    return token->directive == 0 &&
           (stfi_token_is(token, ";") || (stfi_token_is(token, "}") && token->partner &&
                                          token->partner->opens == STFI_SCOPE_CODE));
}

/* Returns false when out of memory. */
static bool add_text(struct pieces *pieces, const char *text, bool is_own) {
    struct stfi_tokens tokens;
    if (!stfi_tokenise(text, &tokens) ||
        !stfi_buffer_append(&pieces->tokens, &tokens, sizeof tokens)) {
        stfi_tokens_free(&tokens);
        return false;
    }
    struct piece piece = {.first = tokens.first, .is_own = is_own};
    for (const struct stfi_token *token = tokens.first; token < tokens.end; token++) {
        piece.end = token + 1;
        if (piece.end != tokens.end && (is_own || !ends_piece(token)))
            continue;
        if (!stfi_buffer_append(&pieces->list, &piece, sizeof piece))
            return false;
        piece = (struct piece){.first = token + 1};
    }
    return true;
}

/* The name of a plain function or a macro. Anything else, such as an operator, a class or a
 * namespace, may be reached without its name, and gives NULL. */
static const struct stfi_token *name_of(const struct piece *piece) {
    if (stfi_tokens_match(piece->first, "# define"))
        return piece->first + 2;
    for (const struct stfi_token *token = stfi_skip_attributes(piece->first); token < piece->end;
         token = stfi_skip_attributes(stfi_token_next(token))) {
        if (stfi_token_is(token, "operator = :: # {"))
            return NULL;
        if (token->kind == STFI_TOKEN_NAME && stfi_token_is(token + 1, "("))
            return token != piece->first && stfi_token_is(stfi_token_next(token + 1), "{") ? token
                                                                                           : NULL;
    }
    return NULL;
}

static bool mentions(const struct piece *piece, const struct stfi_token *name) {
    for (const struct stfi_token *token = piece->first; token < piece->end; token++)
        if (stfi_tokens_equal(token, name))
            return true;
    return false;
}

static bool reaches_loop(const struct pieces *all, bool skips_short_ones) {
    struct piece *pieces = all->list.bytes;
    const size_t count = all->list.size / sizeof *pieces;
    for (struct piece *piece = pieces; piece < pieces + count; piece++) {
        piece->iterates = piece->followed = false;
        for (const struct stfi_token *token = piece->first; token < piece->end; token++)
            piece->iterates |=
                may_begin_loop(token) && !(skips_short_ones && is_short_loop(all, token));
    }
    for (size_t i = 0; i < count;) {
        struct piece *looping = &pieces[i++];
        if (!looping->iterates || looping->followed)
            continue;
        const struct stfi_token *name = looping->is_own ? NULL : name_of(looping);
        if (!name)
            return true;
        looping->followed = true;
        for (size_t user = 0; user < count; user++)
            pieces[user].iterates = pieces[user].iterates || mentions(&pieces[user], name);
        i = 0;
    }
    return false;
}

stf_status stfi_find_iteration(struct stfi_description *description, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    struct pieces pieces = {0};
    bool ok = add_text(&pieces, source->body, true);
    for (size_t i = 0; ok && i < source->definition_count; i++)
        ok = add_text(&pieces, source->definitions[i]->text, false);
    description->iterates = !ok || reaches_loop(&pieces, false);
    description->iterates_freely = description->iterates && (!ok || reaches_loop(&pieces, true));
    for (size_t i = 0; i < pieces.tokens.size / sizeof(struct stfi_tokens); i++)
        stfi_tokens_free((struct stfi_tokens *)pieces.tokens.bytes + i);
    stfi_buffer_free(&pieces.tokens);
    stfi_buffer_free(&pieces.list);
    return ok ? STF_OK : stfi_fail_host_memory(error, "a loop");
}
