/* A user's code as tokens, with its brackets matched. Any text has them: it is for the compiler to
 * say what is wrong with it. */
#ifndef STF_LIB_CODEGEN_TOKENS_H
#define STF_LIB_CODEGEN_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

enum stfi_token_kind {
    STFI_TOKEN_NONE, /* before the first, and after the last */
    STFI_TOKEN_NAME,
    STFI_TOKEN_NUMBER,
    STFI_TOKEN_CHARACTER,
    STFI_TOKEN_STRING,
    STFI_TOKEN_PUNCTUATOR
};

/* What a bracket holds. */
enum stfi_bracket {
    STFI_SCOPE_NONE, /* the token opens nothing */
    STFI_SCOPE_CODE, /* declarations and statements: a block, or the text itself */
    STFI_SCOPE_EXPRESSION,
    STFI_SCOPE_MEMBERS,
    STFI_SCOPE_ENUMERATORS,
    STFI_SCOPE_INITIALISER
};

/* It is safe to look this many tokens past either end. */
enum { STFI_TOKEN_MARGIN = 8 };

struct stfi_token {
    const char *gap; /* the blanks and comments before it */
    const char *start;
    int length;
    enum stfi_token_kind kind;
    enum stfi_bracket opens;
    unsigned directive; /* which preprocessor line it is on, from 1; or 0 */

    /* The opening bracket around it. That of the text itself is a token of no kind, and is its own.
     * A bracket is not inside itself. */
    const struct stfi_token *parent;

    /* For a bracket, the other one; one that is left open ends with the text or its directive. For
     * a struct, union or enum that begins a definition, its opening brace. Otherwise NULL. */
    const struct stfi_token *partner;
    const struct stfi_token *keyword; /* for that brace */
};

struct stfi_tokens {
    struct stfi_token *memory;
    const struct stfi_token *first;
    const struct stfi_token *end; /* it has the gap that ends the text */
};

/* They point into the code. Returns false when out of memory. */
bool stfi_tokenise(const char *code, struct stfi_tokens *tokens);

void stfi_tokens_free(struct stfi_tokens *tokens);

/* Whether it is a floating constant. */
bool stfi_token_is_real(const struct stfi_token *token);

/* Whether it is one of the words, which have a space between them. */
bool stfi_token_is(const struct stfi_token *token, const char *words);

/* Whether the tokens from this one on are those of the pattern, which have a space between them.
 * Returns the one after them, or NULL. */
const struct stfi_token *stfi_tokens_match(const struct stfi_token *token, const char *pattern);

bool stfi_tokens_equal(const struct stfi_token *a, const struct stfi_token *b);

/* False for a token that is no name. */
bool stfi_name_starts_with(const struct stfi_token *token, const char *prefix);

/* The next at the same depth. Past the last token it stays where it is. */
static inline const struct stfi_token *stfi_token_next(const struct stfi_token *token) {
    if (token->opens != STFI_SCOPE_NONE)
        token = token->partner;
    return token->kind == STFI_TOKEN_NONE ? token : token + 1;
}

/* The first from this one on, at its depth, that is one of the words or ends its scope. */
const struct stfi_token *stfi_tokens_find(const struct stfi_token *token, const char *words);

/* The first from this one on that is not part of an attribute. */
const struct stfi_token *stfi_skip_attributes(const struct stfi_token *token);

/* Whether a definition has this attribute, after its keyword or after its closing brace. */
bool stfi_definition_has(const struct stfi_token *keyword, const char *attribute);

#endif
