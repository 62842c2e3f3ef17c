#include "lib/codegen/dialect.h"

#include "lib/base/buffer.h"

#include <stdlib.h>
#include <string.h>

#define PACKED "packed __packed__"

/* One declaration of a group, or a piece of the loop's own code. */
struct piece {
    const struct stfi_token *first;
    const struct stfi_token *end;
    bool is_own;
    const char *flaw; /* its own, or that of a piece that it names; or NULL */
    bool followed;
};

struct survey {
    struct stfi_buffer pieces;
    struct stfi_buffer tokens; /* of each code */
};

/* Whether a constant is all that a cast or an initialiser converts, as are the limits of float.h.
 */
static bool is_narrowed_at_once(const struct stfi_token *constant) {
    const struct stfi_token *before = constant - (stfi_token_is(constant - 1, "+ -") ? 2 : 1);
    if (stfi_token_is(before, "="))
        return stfi_token_is(constant + 1, ", ;") && before[-1].kind == STFI_TOKEN_NAME &&
               stfi_token_is(before - 2, "double float");
    const bool cast = stfi_token_is(before, ")") ||
                      (stfi_token_is(before, "(") && stfi_token_is(constant + 1, ")"));
    if (!cast)
        return false;
    before -= stfi_token_is(before, "(") && stfi_token_is(before - 1, ")");
    return stfi_token_is(before - 1, "double float");
}

static bool is_long_double(const struct stfi_token *token) {
    if (stfi_tokens_match(token, "long double") || stfi_tokens_match(token, "double long"))
        return !stfi_token_is(token + 2, ":"); /* in the _Generic of a macro of math.h */
    return stfi_token_is_real(token) && strchr("lL", token->start[token->length - 1]) &&
           !is_narrowed_at_once(token);
}

static bool is_bit_field(const struct stfi_token *token) {
    return stfi_token_is(token, ":") && token->parent->opens == STFI_SCOPE_MEMBERS &&
           !stfi_token_is(token - 1, ") public private protected") &&
           !stfi_token_is(stfi_tokens_find(token, "; {"), "{");
}

static bool has_any(const struct stfi_token *first, const struct stfi_token *end,
                    const char *words) {
    while (first < end && !stfi_token_is(first, words))
        first++;
    return first < end;
}

/* Of the member's declaration that the token is directly in. */
static bool member_has(const struct stfi_token *token, const char *words) {
    while (!stfi_token_is(token - 1, "; {") && token[-1].kind != STFI_TOKEN_NONE)
        token = token[-1].partner && token[-1].partner < token ? token[-1].partner : token - 1;
    return has_any(token, stfi_tokens_find(token, ";"), words);
}

/* The keyword of the definition that an attribute belongs to, or NULL. */
static const struct stfi_token *definition_with(const struct stfi_token *attribute) {
    if (stfi_token_is(attribute - 1, "}"))
        return attribute[-1].partner ? attribute[-1].partner->keyword : NULL;
    return attribute[-1].kind == STFI_TOKEN_NAME && attribute[-1].partner ? attribute - 1 : NULL;
}

/* NVRTC obeys an `aligned` that is less than a struct's or a member's own, and the host's compilers
 * ignore it. This knows the sizes of the standard types. */
static bool lowers_alignment(const struct stfi_token *aligned, const struct stfi_token *attribute) {
    static const char *const wider[][2] = {
        {"( 1 )", "short int16_t uint16_t"},
        {"( 2 )", "float int32_t uint32_t"},
        {"( 4 )", "double long int64_t uint64_t size_t stf_complex"}};
    const struct stfi_token *keyword = definition_with(attribute);
    const struct stfi_token *owner = keyword ? keyword : attribute->parent->keyword;
    if (!owner || stfi_definition_has(owner, PACKED) || (!keyword && member_has(attribute, PACKED)))
        return false;
    bool is_less = false;
    for (size_t i = 0; i < sizeof wider / sizeof *wider; i++) {
        is_less |= stfi_tokens_match(aligned + 1, wider[i][0]) != NULL;
        if (is_less && (keyword ? has_any(keyword, keyword->partner->partner, wider[i][1])
                                : member_has(attribute, wider[i][1])))
            return true;
    }
    return false;
}

/* Whether it and all before it in its struct are bit-fields that share the first 32-bit word. */
static bool is_in_first_word(const struct stfi_token *colon) {
    unsigned long bits = 0;
    for (const struct stfi_token *token = colon->parent + 1; token <= colon; token++) {
        if (stfi_token_is(token, ":")) {
            const unsigned long width = strtoul(token[1].start, NULL, 0);
            if (width == 0 || width > 32 - bits || !stfi_token_is(token + 2, ", ;"))
                return false;
            bits += width;
            token += 2;
        } else if (!stfi_token_is(token, "signed unsigned int int32_t uint32_t") &&
                   !(stfi_token_is(token + 1, ":") &&
                     stfi_token_is(token - 1, "signed unsigned int int32_t uint32_t ,") &&
                     !stfi_token_is(token, "char short long"))) {
            return false;
        }
    }
    return true;
}

static const char *flaw_of_bit_field(const struct stfi_token *colon, uint64_t dialect,
                                     unsigned packing) {
    const bool is_packed = packing != 0 || stfi_definition_has(colon->parent->keyword, PACKED);
    if (dialect & STF_MS_BITS_)
        return "a bit-field under -mms-bitfields, which the device lays out in another way";
    if ((dialect & STF_UNSIGNED_BITS_) &&
        !member_has(colon, "signed unsigned _Bool bool enum int8_t int16_t int32_t int64_t "
                           "uint8_t uint16_t uint32_t uint64_t size_t"))
        return "a plain bit-field under -funsigned-bitfields, which is signed on the device; "
               "write its sign";
    if (packing > 1 && !(packing >= 4 && is_in_first_word(colon)))
        return "a bit-field under a packing other than 1, which the device lays out in another way";
    if (is_packed && colon[-1].kind == STFI_TOKEN_NAME && stfi_token_is(colon + 1, "0"))
        return "a bit-field of no width in a packed struct, which the device lays out in another "
               "way";
    return NULL;
}

static const char *flaw_of_attribute(const struct stfi_token *token, unsigned packing) {
    const struct stfi_token *attribute = token->parent->parent - 1;
    const bool is_attribute = stfi_token_is(attribute, "__attribute__ __attribute");
    const bool aligns = is_attribute && stfi_token_is(token, "aligned __aligned__");
    if (is_attribute &&
        stfi_token_is(token, "vector_size __vector_size__ ext_vector_type ms_struct "
                             "scalar_storage_order cleanup __cleanup__"))
        return "an attribute that the device's compiler ignores";
    if (aligns && packing == 0 && lowers_alignment(token, attribute))
        return "an alignment that is less than its type's, which only the device obeys";
    const struct stfi_token *scope = aligns ? attribute->parent : token->parent;
    if ((aligns || stfi_token_is(token, "_Alignas alignas")) && packing != 0 &&
        scope->opens == STFI_SCOPE_MEMBERS)
        return "a member with an alignment of its own under #pragma pack or -fpack-struct, which "
               "the device lays out in another way";
    return NULL;
}

static const char *flaw_of_layout(const struct stfi_token *token, uint64_t dialect,
                                  unsigned packing) {
    if (token->opens == STFI_SCOPE_MEMBERS && packing == STFI_UNKNOWN_PACKING)
        return "a struct after a _Pragma(\"pack\") that names a label, or pops what it has not "
               "pushed";
    if (token->opens == STFI_SCOPE_MEMBERS && token->partner == token + 1 && (dialect & STF_IN_C_))
        return "a struct with no members, which has a size on the device";
    if (token->opens == STFI_SCOPE_ENUMERATORS &&
        stfi_definition_has(token->keyword, "mode __mode__ aligned __aligned__"))
        return "an enum with a mode or an alignment, which has another layout on the device";
    return is_bit_field(token) ? flaw_of_bit_field(token, dialect, packing)
                               : flaw_of_attribute(token, packing);
}

static bool ends_declaration(const struct stfi_token *token) {
    return token->parent->kind == STFI_TOKEN_NONE &&
           (stfi_token_is(token, ";") || (stfi_token_is(token, "}") && token->partner &&
                                          token->partner->opens == STFI_SCOPE_CODE));
}

/* Returns false when out of memory. */
static bool add_code(struct survey *survey, struct stfi_code code, bool is_own) {
    struct stfi_tokens tokens;
    if (!stfi_tokenise(code.text, &tokens) ||
        !stfi_buffer_append(&survey->tokens, &tokens, sizeof tokens)) {
        stfi_tokens_free(&tokens);
        return false;
    }
    struct stfi_packing packing = stfi_packing_at_start(code.dialect);
    struct piece piece = {.first = tokens.first, .is_own = is_own};
    for (const struct stfi_token *token = tokens.first; token < tokens.end; token++) {
        (void)stfi_packing_apply(&packing, token);
        if (!piece.flaw && (code.dialect & STF_IN_FILE_))
            piece.flaw = is_long_double(token) ? "long double, which is a double on the device"
                                               : flaw_of_layout(token, code.dialect, packing.now);
        piece.end = token + 1;
        if (piece.end != tokens.end && !ends_declaration(token))
            continue;
        if (!stfi_buffer_append(&survey->pieces, &piece, sizeof piece))
            return false;
        piece = (struct piece){.first = token + 1, .is_own = is_own};
    }
    return true;
}

static bool add_loop(struct survey *survey, const stf_loop *loop) {
    bool ok = add_code(survey, stfi_body_code(loop), true);
    for (size_t i = 0; ok && i < loop->source.definition_count; i++)
        ok = add_code(survey, stfi_group_code(loop, i), false);
    for (size_t i = 0; ok && i < loop->source.param_count; i++) {
        const stf_param *param = &loop->source.params[i];
        ok = add_code(survey, stfi_param_code(loop, param->type), true);
        if (ok && stfi_has_own_operation(param))
            ok = add_code(survey, stfi_param_code(loop, param->combine), true) &&
                 add_code(survey, stfi_param_code(loop, param->identity), true);
    }
    return ok;
}

/* Whether a token of a declaration is a name that it declares. Errs towards yes. */
static bool is_declared(const struct stfi_token *token) {
    if (token->kind != STFI_TOKEN_NAME ||
        stfi_token_is(token, "__attribute__ __attribute _Alignas alignas _Pragma sizeof struct "
                             "union enum const void"))
        return false;
    if (token->parent->opens == STFI_SCOPE_ENUMERATORS || token[1].keyword)
        return true;
    const bool in_brackets = stfi_token_is(token->parent + 1, "*") || token->parent == token - 1;
    const struct stfi_token *scope =
        in_brackets && stfi_token_is(token->parent, "(") && stfi_token_is(token + 1, ") [")
            ? token->parent->parent
            : token->parent;
    return scope->kind == STFI_TOKEN_NONE && !stfi_token_is(token, "double float int long") &&
           stfi_token_is(token + 1, "( ) [ = , ; __attribute__");
}

static bool is_declared_as_a_number(const struct stfi_token *name) {
    return stfi_token_is(name - 1,
                         "double float int long short char unsigned size_t int32_t int64_t");
}

/* A parameter of the same name hides it from the rest of a function, and a local variable from the
 * rest of its block. */
static bool mentions(const struct piece *piece, const struct stfi_token *name) {
    for (const struct stfi_token *token = piece->first; token < piece->end; token++) {
        if (!stfi_tokens_equal(token, name) || stfi_token_is(token - 1, ". ->"))
            continue;
        const struct stfi_token *end = token->parent->partner;
        if (!end || !is_declared_as_a_number(token))
            return true;
        token = stfi_token_is(end, ")") && stfi_token_is(end + 1, "{") ? end[1].partner : end;
    }
    return false;
}

static const char *find_flaw_in_use(struct piece *pieces, size_t count) {
    for (size_t i = 0; i < count;) {
        struct piece *flawed = &pieces[i++];
        if (!flawed->flaw || flawed->followed)
            continue;
        if (flawed->is_own)
            return flawed->flaw;
        flawed->followed = true;
        for (const struct stfi_token *name = flawed->first; name < flawed->end; name++)
            for (size_t user = is_declared(name) ? 0 : count; user < count; user++)
                if (!pieces[user].flaw && mentions(&pieces[user], name))
                    pieces[user].flaw = flawed->flaw;
        i = 0;
    }
    return NULL;
}

stf_status stfi_check_meaning(const stf_loop *loop, struct stfi_error *error) {
    if (!(loop->source.reserved[0] & STF_IN_FILE_)) /* it has no other version to differ from */
        return STF_OK;
    struct survey survey = {0};
    const bool ok = add_loop(&survey, loop);
    const char *flaw =
        ok ? find_flaw_in_use(survey.pieces.bytes, survey.pieces.size / sizeof(struct piece))
           : NULL;
    for (size_t i = 0; i < survey.tokens.size / sizeof(struct stfi_tokens); i++)
        stfi_tokens_free((struct stfi_tokens *)survey.tokens.bytes + i);
    stfi_buffer_free(&survey.tokens);
    stfi_buffer_free(&survey.pieces);
    if (!ok)
        return stfi_fail_host_memory(error, "its source");
    return flaw ? stfi_fail(error, STF_ERROR_COMPILE, "it uses %s", flaw) : STF_OK;
}
