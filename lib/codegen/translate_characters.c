/* Characters and strings. NVRTC has no option for the sign of char or the width of wchar_t, and one
 * kernel may hold the loops of several files. So the code is given the types that it means. */
#include "lib/codegen/translate.h"

#include <string.h>

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

/* The prelude's name for the file's plain char, or NULL if the device's is known to be the same. */
static const char *plain_char(uint64_t dialect) {
    if (dialect & STF_UNSIGNED_CHAR_)
        return "stf_unsigned_char_";
#ifdef __x86_64__
    return NULL;
#else
    return dialect != 0 ? "stf_signed_char_" : NULL;
#endif
}

static bool is_plain_char(const struct stfi_token *token) {
    if (!stfi_token_is(token, "char"))
        return false;
    for (int step = -1; step <= 1; step += 2)
        for (const struct stfi_token *at = token + step;
             at->kind == STFI_TOKEN_NAME && at->directive == token->directive; at += step)
            if (stfi_token_is(at, "signed unsigned __signed__"))
                return false;
    return true;
}

/* Errs towards yes. */
static bool has_high_byte(const struct stfi_token *literal) {
    for (const char *at = literal->start; at < literal->start + literal->length; at++)
        if ((unsigned char)*at >= 0x80 || (*at == '\\' && strchr("x23uU", at[1])))
            return true;
    return false;
}

static bool is_format(const struct stfi_token *string) {
    while (string[-1].kind == STFI_TOKEN_STRING)
        string--;
    const struct stfi_token *call = string->parent - 1;
    return stfi_token_is(call, "printf") ? string == call + 2
                                         : stfi_token_is(call, "__printf_chk") &&
                                               string == stfi_tokens_find(call + 2, ",") + 1;
}

/* The device's printf has no length for size_t, intmax_t or ptrdiff_t, which are as wide as long.
 * Nor has it one for char, which is passed as short is. */
static void write_format(struct stfi_translation *t, const struct stfi_token *string) {
    bool converts = false;
    for (const char *at = string->start; at < string->start + string->length; at++) {
        at += converts && at[0] == 'h' && at[1] == 'h';
        stfi_text_add(t->text, converts && strchr("zjt", *at) ? "l" : at, 1);
        converts = converts ? strchr("-+ #.*0123456789", *at) != NULL : *at == '%';
    }
}

/* In a list, a string may be for an array or a pointer. A wrong guess does not compile. */
static bool initialises_array(const struct stfi_translation *t, const struct stfi_token *first,
                              const struct stfi_token *end) {
    while (first->parent == first - 1 && first[-1].partner == end && stfi_token_is(end, ")")) {
        first--;
        end++;
    }
    if (!stfi_token_is(first - 1, "= { ,") || !stfi_token_is(end, ", ; }"))
        return false;
    if (first->parent->opens != STFI_SCOPE_INITIALISER)
        return stfi_tokens_match(first - 2, "] =") && first[-2].partner &&
               (first[-2].partner[-2].kind == STFI_TOKEN_NAME || first[-2].partner[-1].partner ||
                stfi_token_is(first[-2].partner - 2, ","));
    while (first->parent->opens == STFI_SCOPE_INITIALISER)
        first = first->parent;
    for (; first->kind != STFI_TOKEN_NONE && !stfi_token_is(first - 1, "; , { }"); first--)
        if (stfi_token_is(first, "*"))
            return false;
    return !t->has_string_members;
}

/* Whether the string must stay a literal, or is for a function that takes the device's char. */
static bool stays_literal(const struct stfi_token *string, const struct stfi_token *end) {
    if (stfi_token_is(string - 1, "extern sizeof operator"))
        return true;
    for (const struct stfi_token *at = string; at->parent == at - 1 && at[-1].partner == end; end++)
        if (stfi_token_is(--at - 1, "sizeof"))
            return true;
    for (const struct stfi_token *at = string->parent; at->opens == STFI_SCOPE_EXPRESSION;
         at = at->parent)
        if (stfi_token_is(at - 1, "__attribute__ _Pragma asm __asm__") ||
            (stfi_tokens_match(at - 2, "asm volatile") && string->parent == at))
            return true;
    return stfi_token_is(string - 1, "( ,") && stfi_token_is(end, ", )") &&
           stfi_token_is(string->parent - 1, "_Static_assert static_assert printf __printf_chk "
                                             "nan nanf __builtin_nan __builtin_nanf");
}

static void write_literal(struct stfi_translation *t, const struct stfi_token *literal) {
    if (*literal->start == 'L' && (t->code.dialect & STF_SHORT_WCHAR_))
        PRINT("u%.*s", literal->length - 1, literal->start + 1);
    else if (*literal->start == '"' && is_format(literal))
        write_format(t, literal);
    else
        stfi_copy_token(t, literal);
}

static const struct stfi_token *write_strings(struct stfi_translation *t,
                                              const struct stfi_token *first) {
    const char *type = plain_char(t->code.dialect);
    bool is_narrow = true;
    bool is_high = false;
    const struct stfi_token *end = first;
    for (; end->kind == STFI_TOKEN_STRING && end->directive == first->directive; end++) {
        is_narrow &= !strchr("LuU", *end->start) || end->start[1] == '8';
        is_high |= has_high_byte(end);
    }
    /* In a macro, or beside one, it may yet be joined to another. */
    const bool may_join =
        first->directive != 0 || end->kind == STFI_TOKEN_NAME ||
        (first[-1].kind == STFI_TOKEN_NAME && !stfi_token_is(first - 1, "return"));
    const bool converts = type && is_narrow && (is_high || !may_join) &&
                          !stays_literal(first, end) && !initialises_array(t, first, end);
    if (converts)
        PRINT("((%s *)", type);
    for (const struct stfi_token *string = first; string < end; string++) {
        if (string != first)
            stfi_text_add(t->text, string->gap, (size_t)(string->start - string->gap));
        write_literal(t, string);
    }
    PRINT("%s", converts ? ")" : "");
    return end;
}

const struct stfi_token *stfi_translate_characters(struct stfi_translation *t,
                                                   const struct stfi_token *token) {
    const char *type = plain_char(t->code.dialect);
    if (token->kind == STFI_TOKEN_STRING)
        return write_strings(t, token);
    if (type && *token->start == '\'' && has_high_byte(token)) {
        PRINT("stf_character_<%s>(%.*s)", type, token->length, token->start);
    } else if (token->kind == STFI_TOKEN_CHARACTER) {
        write_literal(t, token);
    } else if (type && is_plain_char(token)) {
        t->has_string_members |= token->parent->opens == STFI_SCOPE_MEMBERS &&
                                 stfi_token_is(stfi_tokens_find(token, "* ;"), "*");
        PRINT("%s", type);
    } else if ((t->code.dialect & STF_SHORT_WCHAR_) && stfi_token_is(token, "wchar_t")) {
        PRINT("char16_t");
    } else {
        return NULL;
    }
    return token + 1;
}
