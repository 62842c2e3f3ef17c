#include "drafts.h"

#include "support/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only bodies that cannot hide a pointer fuse, so these are taken apart without memcpy. */
static const struct element_type {
    const char *name;
    const char *part; /* the type of each of its parts */
    unsigned size, part_size;
    enum { BARE, MEMBERS, ARRAY } style;
} types[] = {
    {"uint8_t", "uint8_t", 1, 1, BARE},   {"int16_t", "int16_t", 2, 2, BARE},
    {"bytes3", "uint8_t", 3, 1, MEMBERS}, {"uint32_t", "uint32_t", 4, 4, BARE},
    {"float", "float", 4, 4, BARE},       {"shorts2", "int16_t", 4, 2, MEMBERS},
    {"shorts3", "int16_t", 6, 2, ARRAY},  {"int64_t", "int64_t", 8, 8, BARE},
    {"double", "double", 8, 8, BARE},     {"words2", "uint32_t", 8, 4, MEMBERS},
    {"floats3", "float", 12, 4, MEMBERS}, {"doubles2", "double", 16, 8, MEMBERS},
    {"words4", "uint32_t", 16, 4, ARRAY},
};

unsigned element_size_draw(struct dice *dice) {
    return dice_chance(dice, 40) ? 4 * dice_between(dice, 1, 2) : DICE_PICK(dice, types).size;
}

void draft_begin(struct draft *draft, unsigned number, unsigned rank) {
    static const char *const indices[] = {"i", "i, j", "i, j, k", "i, j, k, l"};
    memset(draft, 0, offsetof(struct draft, name));
    snprintf(draft->name, sizeof draft->name, "draft%u", number);
    draft->helpers[0] = draft->body[0] = '\0';
    draft->form = (struct loop_form){&draft->loop, rank, .weaves = true, .wholes = TABLES};
    draft->loop.source = (stf_loop_source){.site = STF_HERE(draft->name),
                                           .indices = indices[rank - 1],
                                           .params = draft->params,
                                           .body = draft->body,
                                           .definitions = draft->groups};
}

stf_param *draft_add(struct draft *draft, stf_param_kind kind) {
    static const char *const names[MAX_OPERANDS] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    const size_t n = draft->loop.source.param_count++;
    assert_true(n < MAX_OPERANDS);
    draft->params[n] = (stf_param){kind, .name = names[n], .size = sizeof(uint32_t)};
    return &draft->params[n];
}

/* Writing. */

/* Starts the lines that a report leaves out. */
#define TYPE_MARK "/* type */"

static const char index_names[] = "ijkl";

struct writer {
    struct draft *draft;
    struct dice *dice;
    char *text; /* the helpers or the body */
};

__attribute__((format(printf, 2, 3))) static void put(struct writer w, const char *format, ...) {
    const size_t length = strlen(w.text);
    va_list args;
    va_start(args, format);
    const int added = vsnprintf(w.text + length, MAX_DRAFT_TEXT - length, format, args);
    va_end(args);
    assert_in_range(added, 0, MAX_DRAFT_TEXT - length - 1);
}

static struct writer in_helpers(struct writer w) {
    w.text = w.draft->helpers;
    return w;
}

static void put_part(struct writer w, const struct element_type *type, unsigned n) {
    if (type->style == BARE)
        put(w, "x");
    else
        put(w, type->style == ARRAY ? "x.part[%u]" : "x.part%u", n);
}

/* On one line, which starts with TYPE_MARK. */
static void put_type_functions(struct writer w, const struct element_type *type) {
    const unsigned parts = type->size / type->part_size;
    put(w, TYPE_MARK " static inline uint32_t take(uint32_t digest, %s x) { ", type->name);
    put(w, "uint64_t bits[2] = {0, 0}; ");
    for (unsigned n = 0, at = 0; n < parts; n++, at += type->part_size) {
        put(w, "bits[%u] |= bits_of(", at / 8);
        put_part(w, type, n);
        put(w, ") << %u; ", at % 8 * 8);
    }
    put(w, "return weave_element(digest, bits[0], bits[1], %u); } ", type->size);
    put(w, "static inline %s make_%s(uint32_t digest, uint32_t n) { %s x; ", type->name, type->name,
        type->name);
    for (unsigned n = 0, at = 0; n < parts; n++, at += type->part_size) {
        put_part(w, type, n);
        put(w, " = as_%s(emit_wide(%sdigest, n) >> %u); ", type->part, at < 8 ? "" : "~",
            at % 8 * 8);
    }
    put(w, "return x; }\n");
}

/* Defines the type for the loop, with functions to take one into a digest and to make one. */
static void choose_type(struct writer w, stf_param *param, bool puns) {
    if (param->kind == STF_PARAM_VALUE || is_reduction(param)) {
        param->type = is_extent(param) ? "int64_t" : "uint32_t";
        return;
    }
    struct dice by_size = {w.dice->seed, 0};
    struct dice *dice = puns ? w.dice : &by_size;
    const struct element_type *type = &DICE_PICK(dice, types);
    while (type->size != param->size)
        type = &DICE_PICK(dice, types);
    param->type = type->name;
    param->alignment = type->part_size;
    for (const stf_param *earlier = w.draft->params; earlier < param; earlier++)
        if (earlier->alignment != 0 && earlier->type == type->name)
            return;
    const unsigned parts = type->size / type->part_size;
    if (type->style == ARRAY)
        put(w, "typedef struct { %s part[%u]; } %s;\n", type->part, parts, type->name);
    if (type->style == MEMBERS)
        put(w, "typedef struct { %s part0, part1%s; } %s;\n", type->part,
            parts > 2 ? ", part2" : "", type->name);
    put_type_functions(w, type);
}

/* clang-format off */
static const stf_definitions conversions = {.name = "conversions", .text =
    "union float_bits { float x; uint32_t bits; };\n"
    "union double_bits { double x; uint64_t bits; };\n"
    "static inline uint64_t bits_of(uint8_t x) { return x; }\n"
    "static inline uint64_t bits_of(int16_t x) { return (uint16_t)x; }\n"
    "static inline uint64_t bits_of(uint32_t x) { return x; }\n"
    "static inline uint64_t bits_of(int64_t x) { return (uint64_t)x; }\n"
    "static inline uint64_t bits_of(float x) { float_bits u; u.x = x; return u.bits; }\n"
    "static inline uint64_t bits_of(double x) { double_bits u; u.x = x; return u.bits; }\n"
    "static inline uint8_t as_uint8_t(uint64_t b) { return (uint8_t)b; }\n"
    "static inline int16_t as_int16_t(uint64_t b) { return (int16_t)b; }\n"
    "static inline uint32_t as_uint32_t(uint64_t b) { return (uint32_t)b; }\n"
    "static inline int64_t as_int64_t(uint64_t b) { return (int64_t)b; }\n"
    "static inline float as_float(uint64_t b) { float_bits u; u.bits = (uint32_t)b; return u.x; }\n"
    "static inline double as_double(uint64_t b) { double_bits u; u.bits = b; return u.x; }\n"};
/* clang-format on */

static void put_component_loop(struct writer w, unsigned n) {
    if (w.draft->components[n] == 0)
        return;
    if (dice_chance(w.dice, 70))
        put(w, "for (int v = 0; v < %u; v++) ", w.draft->components[n]);
    else
        put(w, "for (int64_t v = 0; v < STF_EXTENT(%s, %u); v++) ", w.draft->params[n].name,
            w.draft->form.rank);
}

/* With no offset, the variables di, dj and so on give it. */
static void put_element(struct writer w, unsigned n, const struct offset *offset, bool shifts) {
    put(w, "STF_AT(%s", w.draft->params[n].name);
    for (unsigned d = 0; d < w.draft->form.rank; d++) {
        put(w, ", %c", index_names[d]);
        if (shifts && d == w.draft->form.axis)
            put(w, " + %s", w.draft->params[0].name);
        else if (!offset)
            put(w, " + d%c", index_names[d]);
        else if (offset->along[d] != 0)
            put(w, " %c %d", offset->along[d] < 0 ? '-' : '+', abs(offset->along[d]));
    }
    put(w, "%s)", w.draft->components[n] != 0 ? ", v" : "");
}

static void put_read(struct writer w, unsigned n, const struct offset *offset) {
    put(w, "    ");
    put_component_loop(w, n);
    put(w, "digest = take(digest, ");
    put_element(w, n, offset, is_shifted(&w.draft->form, &w.draft->params[n]));
    put(w, ");\n");
}

static void put_reads(struct writer w, unsigned n) {
    const struct loop_form *form = &w.draft->form;
    const stf_param *param = &w.draft->params[n];
    struct offset offsets[MAX_OFFSETS];
    const unsigned count = offsets_of(form, param, offsets);
    if (count == 1 || form->is_star || form->colour != NO_COLOUR || dice_chance(w.dice, 50)) {
        for (unsigned i = 0; i < count; i++)
            put_read(w, n, &offsets[i]);
        return;
    }
    const char *unroll = dice_chance(w.dice, 50) ? "STF_UNROLL " : "";
    for (unsigned d = form->rank; d-- != 0;) {
        const char index = index_names[d];
        put(w, "    %sfor (int d%c = %d; d%c <= %d; d%c++)\n", unroll, index,
            reach_along(param, d)[0], index, reach_along(param, d)[1], index);
    }
    put_read(w, n, NULL);
}

static void put_reads_in_helper(struct writer w, unsigned n) {
    const stf_param *param = &w.draft->params[n];
    const struct writer helper = in_helpers(w);
    put(helper, "static inline uint32_t gather_%s(uint32_t digest, STF_ARRAY_PARAM(const %s, %s)",
        param->name, param->type, param->name);
    for (unsigned d = 0; d < w.draft->form.rank; d++)
        put(helper, ", int64_t %c", index_names[d]);
    put(helper, ") {\n");
    put_reads(helper, n);
    put(helper, "    return digest;\n}\n");
    put(w, "    digest = gather_%s(digest, STF_ARRAY_ARG(%s), %s);\n", param->name, param->name,
        w.draft->loop.source.indices);
}

static void put_input(struct writer w, unsigned n) {
    const stf_param *param = &w.draft->params[n];
    const char *name = param->name;
    if (param->kind == STF_PARAM_NEAR && dice_chance(w.dice, 30))
        put_reads_in_helper(w, n);
    else if (has_reach(param) || is_shifted(&w.draft->form, param))
        put_reads(w, n);
    else if (param->kind == STF_PARAM_IN)
        put(w, "    digest = take(digest, %s%s%sdigest %% (uint32_t)STF_EXTENT(%s, 0)%s);\n",
            n % 2 ? "STF_AT(" : "", name, n % 2 ? ", " : "[", name, n % 2 ? ")" : "]");
    else if (param->kind == STF_PARAM_VALUE)
        put(w, "    digest = stir(digest, %s);\n", name);
    else
        put(w, "    digest = take(digest, %s%s);\n", mode_of(param) & STF_ARG_OUT ? "*" : "", name);
    if (w.draft->form.strict)
        put(w, "    digest = blend(digest);\n");
}

static void put_output(struct writer w, unsigned n, const char *guard) {
    const stf_param *param = &w.draft->params[n];
    put(w, "    %s", guard);
    if (is_reduction(param)) {
        put(w, "*%s += emit(digest, %u);\n", param->name, n);
        return;
    }
    put_component_loop(w, n);
    if (has_reach(param) || is_shifted(&w.draft->form, param))
        put_element(w, n, &(struct offset){0}, false);
    else
        put(w, "*%s", param->name);
    put(w, " = make_%s(digest, %u", param->type, n);
    if (w.draft->components[n] != 0)
        put(w, " + %d * v", COMPONENT_STEP);
    put(w, ");\n");
}

static void put_body(struct writer w) {
    const struct loop_form *form = &w.draft->form;
    const stf_param *params = w.draft->params;
    const size_t count = w.draft->loop.source.param_count;
    put(w, "{\n");
    if (form->colour != NO_COLOUR)
        put(w, "    if ((%.*s) %% 2 %s 0) return;\n", 4 * (int)form->rank - 3, "i + j + k + l",
            form->colour == RED ? "!=" : "==");
    put(w, "    uint32_t digest = 0;\n");
    for (unsigned d = 0; form->uses_indices && d < form->rank; d++)
        put(w, "    digest = stir(digest, %c);\n", index_names[d]);
    bool must_write = false;
    for (unsigned n = 0; n < count; n++) {
        must_write |= mode_of(&params[n]) == STF_ARG_OUT;
        if (is_input(&params[n]))
            put_input(w, n);
    }
    const bool guards = form->returns_early && !must_write && dice_chance(w.dice, 40);
    if (form->returns_early && !guards)
        put(w, "    if (digest %% 4 == 0) return;\n");
    for (unsigned n = 0; n < count; n++)
        if (mode_of(&params[n]) & STF_ARG_OUT)
            put_output(w, n, guards ? "if (digest % 4 != 0) " : "");
    put(w, "}\n");
}

void draft_write(struct draft *draft, struct dice *dice, bool puns) {
    const struct writer w = {draft, dice, draft->body};
    stf_loop_source *source = &draft->loop.source;
    for (unsigned n = 0; n < source->param_count; n++)
        choose_type(in_helpers(w), &draft->params[n], puns);
    put_body(w);
    draft->own = (stf_definitions){.name = "own", .text = draft->helpers};
    draft->groups[source->definition_count++] = &digests;
    draft->groups[source->definition_count++] = &weaves;
    draft->groups[source->definition_count++] = &conversions;
    draft->groups[source->definition_count++] = &draft->own;
    if (draft->form.strict) {
        draft->groups[source->definition_count++] = &blends;
        draft->groups[source->definition_count++] = &stf_strict;
    }
}

/* One of cmocka's messages cannot be long. */
static void print_lines(const char *text) {
    for (const char *end = NULL; (end = strchr(text, '\n')); text = end + 1)
        if (strncmp(text, TYPE_MARK, strlen(TYPE_MARK)) != 0)
            print_message("%.*s\n", (int)(end - text), text);
}

void draft_print(const struct draft *draft) {
    static const char *const kinds[] = {[STF_PARAM_VALUE] = "VALUE",
                                        [STF_PARAM_SCALAR] = "SCALAR",
                                        [STF_PARAM_IN] = "IN",
                                        [STF_PARAM_INOUT] = "INOUT",
                                        [STF_PARAM_EACH_IN] = "EACH_IN",
                                        [STF_PARAM_EACH_OUT] = "EACH_OUT",
                                        [STF_PARAM_EACH_INOUT] = "EACH_INOUT",
                                        [STF_PARAM_SUM] = "SUM",
                                        [STF_PARAM_NEAR] = "NEAR",
                                        [STF_PARAM_POINT_OUT] = "POINT_OUT",
                                        [STF_PARAM_POINT_INOUT] = "POINT_INOUT"};
    const stf_loop_source *source = &draft->loop.source;
    print_lines(draft->helpers);
    print_message("%s%s (%s)", draft->form.strict ? "strict " : "", draft->name, source->indices);
    for (const stf_param *p = source->params; p < source->params + source->param_count; p++) {
        print_message(" %s(%s, %s", kinds[p->kind], p->type, p->name);
        for (unsigned d = 0; p->kind == STF_PARAM_NEAR && d < draft->form.rank; d++)
            print_message(", (%d, %d)", reach_along(p, d)[0], reach_along(p, d)[1]);
        print_message(")");
    }
    print_message(" ");
    print_lines(draft->body);
}
