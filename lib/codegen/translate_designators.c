/* Designators. C++20 has those that name one member. So a chain of them becomes nested lists, and
 * an index becomes a position. */
#include "lib/codegen/translate.h"
#include "lib/ir/program.h"

#include <stdlib.h>

#define PRINT(...) stfi_text_print(t->text, __VA_ARGS__)

enum { MAX_CHAIN = 16, MAX_SKIPPED = 1 << 16 };

struct item {
    unsigned length;
    const struct stfi_token *chain[MAX_CHAIN + 1]; /* its designators, and then its = */
    const struct stfi_token *end;
};

/* Returns false unless it has designators. */
static bool read_item(const struct stfi_token *token, struct item *item) {
    item->end = stfi_tokens_find(token, ",");
    for (item->length = 0; item->length < MAX_CHAIN && stfi_token_is(token, ". [");
         item->length++) {
        item->chain[item->length] = token;
        token = *token->start == '.' ? token + 2 : stfi_token_next(token);
    }
    item->chain[item->length] = token;
    return item->length != 0 && stfi_token_is(token, "=") && token + 1 < item->end;
}

static const struct stfi_token *after_item(const struct item *item) {
    return stfi_token_is(item->end, ",") ? item->end + 1 : item->end;
}

/* A list that mixes in plain items is left to the compiler, which refuses it. */
static bool needs_rewriting(const struct stfi_token *brace) {
    bool beyond_cpp = false;
    struct item item;
    for (const struct stfi_token *token = brace + 1; token < brace->partner;
         token = after_item(&item)) {
        if (!read_item(token, &item))
            return false;
        beyond_cpp |= item.length > 1 || *token->start == '[';
    }
    return beyond_cpp;
}

static bool share_designator(const struct item *a, const struct item *b, unsigned depth) {
    const ptrdiff_t length = a->chain[depth + 1] - a->chain[depth];
    bool equal = length == b->chain[depth + 1] - b->chain[depth];
    for (ptrdiff_t i = 0; equal && i < length; i++)
        equal = stfi_tokens_equal(a->chain[depth] + i, b->chain[depth] + i);
    return equal;
}

/* Only a number can skip elements, as the value of anything else is not known here. */
static void write_designator(struct stfi_translation *t, const struct stfi_token *designator,
                             unsigned long *position) {
    if (*designator->start == '.') {
        PRINT(STFI_CPP20_MARK ".%.*s = ", designator[1].length, designator[1].start);
        return;
    }
    const struct stfi_token *index = designator;
    while (stfi_token_is(index + 1, "(") && index[1].partner + 1 == index->partner)
        index++;
    if (index[1].kind == STFI_TOKEN_NUMBER && index->partner == index + 2) {
        const unsigned long wanted = strtoul(index[1].start, NULL, 0);
        for (; wanted <= MAX_SKIPPED && *position < wanted; ++*position)
            PRINT("{}, ");
    }
    const size_t begun = stfi_hoist_begin(t);
    PRINT("static_assert((");
    stfi_translate_tokens(t, designator + 1, designator->partner);
    PRINT(") == %lu, \"array designators must be in order, and only a number can skip elements\");",
          (*position)++);
    stfi_hoist_end(t, begun);
}

static void write_list(struct stfi_translation *t, const struct stfi_token *brace) {
    unsigned long positions[MAX_CHAIN + 1] = {0};
    struct item previous = {.length = 1};
    struct item item;
    PRINT("{");
    for (const struct stfi_token *token = brace + 1;
         token < brace->partner && read_item(token, &item);
         token = after_item(&item), previous = item) {
        unsigned depth = 0;
        while (depth + 1 < item.length && depth + 1 < previous.length &&
               share_designator(&item, &previous, depth))
            depth++;
        for (unsigned open = previous.length - 1; open > depth; open--)
            PRINT("}");
        PRINT("%s", previous.end ? ", " : "");
        for (; depth < item.length; depth++) {
            write_designator(t, item.chain[depth], &positions[depth]);
            positions[depth + 1] = 0;
            PRINT("%s", depth + 1 < item.length ? "{" : "");
        }
        /* Without braces, an element that is an aggregate would take the next items too. */
        const struct stfi_token *value = item.chain[item.length] + 1;
        const bool braces = *item.chain[item.length - 1]->start == '[' && *value->start != '{';
        PRINT("%s", braces ? "{" : "");
        stfi_translate_tokens(t, value, item.end);
        PRINT("%s", braces ? "}" : "");
    }
    for (unsigned open = previous.length; open > 0; open--)
        PRINT("}");
}

const struct stfi_token *stfi_translate_designators(struct stfi_translation *t,
                                                    const struct stfi_token *token) {
    if (stfi_token_is(token, ".") && stfi_token_is(token - 1, "{ ,"))
        PRINT(STFI_CPP20_MARK);
    if (token->opens != STFI_SCOPE_INITIALISER || token->directive != 0 || !needs_rewriting(token))
        return NULL;
    write_list(t, token);
    return stfi_token_next(token);
}
