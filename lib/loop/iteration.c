#include "lib/loop/iteration.h"

#include "lib/base/buffer.h"
#include "lib/codegen/tokens.h"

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
        piece.iterates |= may_begin_loop(token);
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

static bool reaches_loop(struct piece *pieces, size_t count) {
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

stf_status stfi_find_iteration(const stf_loop_source *source, bool *iterates,
                               struct stfi_error *error) {
    struct pieces pieces = {0};
    bool ok = add_text(&pieces, source->body, true);
    for (size_t i = 0; ok && i < source->definition_count; i++)
        ok = add_text(&pieces, source->definitions[i]->text, false);
    *iterates = !ok || reaches_loop(pieces.list.bytes, pieces.list.size / sizeof(struct piece));
    for (size_t i = 0; i < pieces.tokens.size / sizeof(struct stfi_tokens); i++)
        stfi_tokens_free((struct stfi_tokens *)pieces.tokens.bytes + i);
    stfi_buffer_free(&pieces.tokens);
    stfi_buffer_free(&pieces.list);
    return ok ? STF_OK : stfi_fail_host_memory(error, "a loop");
}
