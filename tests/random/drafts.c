#include "drafts.h"

#include "support/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each has as many bytes as its name says. */
static const struct element_type {
    const char *name;
    unsigned size, alignment;
    const char *definition;
} types[] = {
    {"byte1", 1, 1, "uint8_t"},
    {"half_word2", 2, 2, "int16_t"},
    {"struct3", 3, 1, "struct { uint8_t r, g, b; }"},
    {"word4", 4, 4, "uint32_t"},
    {"real4", 4, 4, "float"},
    {"struct4", 4, 2, "struct { uint16_t x, y; }"},
    {"struct6", 6, 2, "struct { uint16_t part[3]; }"},
    {"word8", 8, 8, "int64_t"},
    {"real8", 8, 8, "double"},
    {"struct8", 8, 4, "struct { float x; int32_t n; }"},
    {"struct12", 12, 4, "struct { float x, y, z; }"},
    {"struct16", 16, 8, "struct { double re, im; }"},
    {"array16", 16, 4, "struct { uint32_t part[4]; }"},
};

unsigned element_size_draw(struct dice *dice) {
    return dice_chance(dice, 40) ? 4 * dice_between(dice, 1, 2) : DICE_PICK(dice, types).size;
}

void draft_begin(struct draft *draft, unsigned number, unsigned rank) {
    static const char *const indices[] = {"i", "i, j", "i, j, k", "i, j, k, l"};
    memset(draft, 0, offsetof(struct draft, name));
    snprintf(draft->name, sizeof draft->name, "draft%u", number);
    draft->helpers[0] = draft->body[0] = '\0';
    draft->form = (struct loop_form){&draft->loop, rank, .wholes = TABLES};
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

/* Defines the type for the loop, with functions to take one into a digest and to make one. */
static void choose_type(struct writer w, stf_param *param) {
    if (param->kind == STF_PARAM_VALUE || is_reduction(param)) {
        param->type = is_extent(param) ? "int64_t" : "uint32_t";
        return;
    }
    const struct element_type *type = &DICE_PICK(w.dice, types);
    while (type->size != param->size)
        type = &DICE_PICK(w.dice, types);
    param->type = type->name;
    param->alignment = type->alignment;
    for (const stf_param *earlier = w.draft->params; earlier < param; earlier++)
        if (earlier->type == type->name)
            return;
    put(w, "typedef %s %s;\nELEMENT_FUNCTIONS(%s)\n", type->definition, type->name, type->name);
}

static const stf_definitions element_functions = {
    .name = "element_functions",
    .text = "#undef ELEMENT_FUNCTIONS\n"
            "#define ELEMENT_FUNCTIONS(type) \\\n"
            "static inline uint32_t take(uint32_t digest, type x) { \\\n"
            "    uint64_t bits[2] = {0, 0}; \\\n"
            "    memcpy(bits, &x, sizeof x); \\\n"
            "    digest = stir(digest, bits[0]); \\\n"
            "    return sizeof x > 8 ? stir(digest, bits[1]) : digest; \\\n"
            "} \\\n"
            "static inline type make_##type(uint32_t digest, uint32_t n) { \\\n"
            "    const uint64_t bits[2] = {emit_wide(digest, n), emit_wide(~digest, n)}; \\\n"
            "    type x; \\\n"
            "    memcpy(&x, bits, sizeof x); \\\n"
            "    return x; \\\n"
            "}\n"};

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
        put(w, "    %sfor (int d%c = %d; d%c <= %d; d%c++)\n", unroll, index, param->reach[d][0],
            index, param->reach[d][1], index);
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
        put(w, "    digest = take(digest, %s%s%sdigest %% STF_EXTENT(%s, 0)%s);\n",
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

void draft_write(struct draft *draft, struct dice *dice) {
    const struct writer w = {draft, dice, draft->body};
    stf_loop_source *source = &draft->loop.source;
    for (unsigned n = 0; n < source->param_count; n++)
        choose_type(in_helpers(w), &draft->params[n]);
    put_body(w);
    draft->own = (stf_definitions){.name = "own", .text = draft->helpers};
    draft->groups[source->definition_count++] = &digests;
    draft->groups[source->definition_count++] = &element_functions;
    draft->groups[source->definition_count++] = &draft->own;
    if (draft->form.strict) {
        draft->groups[source->definition_count++] = &blends;
        draft->groups[source->definition_count++] = &stf_strict;
    }
}

/* One of cmocka's messages cannot be long. */
static void print_lines(const char *text) {
    for (const char *end = NULL; (end = strchr(text, '\n')); text = end + 1)
        if (strncmp(text, "ELEMENT_FUNCTIONS", strlen("ELEMENT_FUNCTIONS")) != 0)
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
            print_message(", (%d, %d)", p->reach[d][0], p->reach[d][1]);
        print_message(")");
    }
    print_message(" ");
    print_lines(draft->body);
}
