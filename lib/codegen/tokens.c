#include "lib/codegen/tokens.h"

#include "lib/ir/loop.h"

#include <stdlib.h>
#include <string.h>

struct lexer {
    const char *at;
    bool starts_line;
    unsigned directive;
    unsigned directive_count;
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool continues_name(char c) {
    return stfi_is_name_character(c) || c == '$' || (unsigned char)c >= 0x80;
}

static size_t splice_length(const char *at) {
    if (at[0] != '\\')
        return 0;
    const size_t length = at[1] == '\r' ? 3 : 2;
    return at[length - 1] == '\n' ? length : 0;
}

static void skip_gap(struct lexer *lexer) {
    for (const char *at = lexer->at;; lexer->at = at) {
        if (*at == '\n') {
            lexer->starts_line = true;
            lexer->directive = 0;
            at++;
        } else if (*at != '\0' && strchr(" \t\r\f\v", *at)) {
            at++;
        } else if (splice_length(at) != 0) {
            at += splice_length(at);
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at != '\0' && *at != '\n')
                at += splice_length(at) != 0 ? splice_length(at) : 1;
        } else {
            return;
        }
    }
}

static const char *end_of_quoted(const char *quote) {
    const char *at = quote + 1;
    while (*at != '\0' && *at != '\n' && *at != *quote)
        at += *at == '\\' && at[1] != '\0' ? 2 : 1;
    return *at == *quote ? at + 1 : at;
}

static const char *end_of_raw(const char *quote) {
    const size_t length = strcspn(quote + 1, "(");
    for (const char *at = strchr(quote + 1 + length, ')'); at; at = strchr(at + 1, ')'))
        if (strncmp(at + 1, quote + 1, length) == 0 && at[length + 1] == '"')
            return at + length + 2;
    return quote + strlen(quote);
}

static const char *end_of_number(const char *at) {
    while (continues_name(*at) || *at == '.' || (*at == '\'' && continues_name(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

static const char *end_of_punctuator(const char *at) {
    static const char *const longer[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                         "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                         "*=",  "/=",  "%=",  "&=", "|=", "^=", "::", "##"};
    for (size_t i = 0; i < sizeof longer / sizeof *longer; i++)
        if (*at == *longer[i] && strncmp(at, longer[i], strlen(longer[i])) == 0)
            return at + strlen(longer[i]);
    return at + 1;
}

static struct stfi_token read_token(struct lexer *lexer) {
    struct stfi_token token = {.gap = lexer->at};
    skip_gap(lexer);
    const char *at = token.start = lexer->at;
    if (*at == '\0')
        return token;
    if (*at == '#' && lexer->starts_line)
        lexer->directive = ++lexer->directive_count;
    lexer->starts_line = false;
    token.directive = lexer->directive;

    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        token.kind = STFI_TOKEN_NUMBER;
        at = end_of_number(at);
    } else {
        while (continues_name(*at))
            at++;
        token.length = (int)(at - token.start);
        token.kind = token.length != 0 ? STFI_TOKEN_NAME : STFI_TOKEN_PUNCTUATOR;
        const bool raw = *at == '"' && stfi_token_is(&token, "R LR uR UR u8R");
        const bool quoted = *at == '"' || *at == '\'';
        if (raw || (quoted && (token.length == 0 || stfi_token_is(&token, "L u U u8")))) {
            token.kind = *at == '"' ? STFI_TOKEN_STRING : STFI_TOKEN_CHARACTER;
            at = raw ? end_of_raw(at) : end_of_quoted(at);
        } else if (token.length == 0) {
            at = end_of_punctuator(at);
        }
    }
    token.length = (int)(at - token.start);
    lexer->at = at;
    return token;
}

/* Tokens point to each other as constant, for their readers. */
static struct stfi_token *own(struct stfi_token *memory, const struct stfi_token *token) {
    return memory + (token - memory);
}

/* A directive's brackets match only each other. */
static void match_brackets(struct stfi_token *memory, struct stfi_token *first) {
    struct stfi_token *open = first - 1;
    for (struct stfi_token *token = first;; token++) {
        const bool ends = token->kind == STFI_TOKEN_NONE;
        for (; open != first - 1 &&
               (ends || (open->directive != 0 && open->directive != token->directive));
             open = own(memory, open->parent))
            open->partner = ends ? token : token - 1;
        if (ends)
            return;
        if (stfi_token_is(token, ") ] }") && open != first - 1 &&
            open->directive == token->directive) {
            open->partner = token;
            token->partner = open;
            open = own(memory, open->parent);
        }
        token->parent = open;
        if (stfi_token_is(token, "( [ {")) {
            token->opens = *token->start == '{' ? STFI_SCOPE_CODE : STFI_SCOPE_EXPRESSION;
            open = token;
        }
    }
}

/* The brace, if the keyword begins a definition. */
static const struct stfi_token *find_definition(const struct stfi_token *keyword) {
    const struct stfi_token *at = stfi_skip_attributes(keyword + 1);
    at += at->kind == STFI_TOKEN_NAME;
    if (stfi_token_is(at, ":"))
        for (at++; at->kind == STFI_TOKEN_NAME || stfi_token_is(at, ":: ,");)
            at++;
    return stfi_token_is(at, "{") ? at : NULL;
}

static void classify_braces(struct stfi_token *memory, struct stfi_token *first) {
    for (struct stfi_token *token = first; token->kind != STFI_TOKEN_NONE; token++) {
        if (stfi_token_is(token, "struct union class enum") && !stfi_token_is(token - 1, "enum"))
            token->partner = find_definition(token);
        if (token->kind == STFI_TOKEN_NAME && token->partner) {
            struct stfi_token *brace = own(memory, token->partner);
            brace->keyword = token;
            brace->opens = *token->start == 'e' ? STFI_SCOPE_ENUMERATORS : STFI_SCOPE_MEMBERS;
        }
        const bool nested =
            token->parent->opens == STFI_SCOPE_INITIALISER && stfi_token_is(token - 1, "{ ,");
        if (token->opens == STFI_SCOPE_CODE && (nested || stfi_token_is(token - 1, "=")))
            token->opens = STFI_SCOPE_INITIALISER;
    }
}

bool stfi_tokenise(const char *code, struct stfi_tokens *tokens) {
    struct lexer lexer = {.at = code, .starts_line = true};
    size_t count = 0;
    while (read_token(&lexer).kind != STFI_TOKEN_NONE)
        count++;
    const size_t total = count + 2 * STFI_TOKEN_MARGIN + 1;
    struct stfi_token *memory = calloc(total, sizeof *memory);
    *tokens = (struct stfi_tokens){.memory = memory};
    if (!memory)
        return false;
    struct stfi_token *first = memory + STFI_TOKEN_MARGIN;
    lexer = (struct lexer){.at = code, .starts_line = true};
    for (size_t i = 0; i <= count; i++)
        first[i] = read_token(&lexer);
    for (size_t i = 0; i < total; i++)
        memory[i].parent = first - 1;
    first[-1].opens = STFI_SCOPE_CODE;
    first[-1].partner = first + count;
    match_brackets(memory, first);
    classify_braces(memory, first);
    *tokens = (struct stfi_tokens){memory, first, first + count};
    return true;
}

void stfi_tokens_free(struct stfi_tokens *tokens) {
    free(tokens->memory);
}

bool stfi_token_is_real(const struct stfi_token *token) {
    if (token->kind != STFI_TOKEN_NUMBER)
        return false;
    const bool is_hex = token->length > 1 && strchr("xX", token->start[1]);
    for (int i = 0; i < token->length; i++)
        if (strchr(is_hex ? "pP" : ".eE", token->start[i]))
            return true;
    return false;
}

static bool is_first_word(const struct stfi_token *token, const char *words) {
    return token->length != 0 && (size_t)token->length == strcspn(words, " ") &&
           memcmp(token->start, words, (size_t)token->length) == 0;
}

static const char *next_word(const char *words) {
    words += strcspn(words, " ");
    return *words == ' ' ? words + 1 : words;
}

bool stfi_token_is(const struct stfi_token *token, const char *words) {
    if (token->length == 0 || !strchr(words, *token->start))
        return false;
    for (; *words != '\0'; words = next_word(words))
        if (is_first_word(token, words))
            return true;
    return false;
}

const struct stfi_token *stfi_tokens_match(const struct stfi_token *token, const char *pattern) {
    for (; *pattern != '\0'; pattern = next_word(pattern))
        if (!is_first_word(token++, pattern))
            return NULL;
    return token;
}

bool stfi_name_starts_with(const struct stfi_token *token, const char *prefix) {
    return token->kind == STFI_TOKEN_NAME && (size_t)token->length >= strlen(prefix) &&
           strncmp(token->start, prefix, strlen(prefix)) == 0;
}

bool stfi_tokens_equal(const struct stfi_token *a, const struct stfi_token *b) {
    return a->length == b->length &&
           (a->length == 0 || memcmp(a->start, b->start, (size_t)a->length) == 0);
}

const struct stfi_token *stfi_tokens_find(const struct stfi_token *token, const char *words) {
    const struct stfi_token *parent = token->parent;
    if (token->opens == STFI_SCOPE_NONE && token->partner && token->partner < token)
        return token; /* it ends the scope */
    while (token->kind != STFI_TOKEN_NONE && token->parent == parent &&
           !stfi_token_is(token, words))
        token = stfi_token_next(token);
    return token;
}

const struct stfi_token *stfi_skip_attributes(const struct stfi_token *token) {
    while (stfi_token_is(token, "__attribute__ __attribute alignas") &&
           stfi_token_is(token + 1, "("))
        token = stfi_token_next(token + 1);
    return token;
}

static bool attributes_have(const struct stfi_token *token, const char *attribute) {
    for (const struct stfi_token *end = stfi_skip_attributes(token); token < end; token++)
        if (stfi_token_is(token, attribute))
            return true;
    return false;
}

bool stfi_definition_has(const struct stfi_token *keyword, const char *attribute) {
    return attributes_have(keyword + 1, attribute) ||
           attributes_have(stfi_token_next(keyword->partner), attribute);
}
