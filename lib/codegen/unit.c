#include "lib/codegen/unit.h"

#include "lib/codegen/translate.h"
#include "lib/ir/program.h"

#include <stdio.h>
#include <string.h>

#define PRINT(...) stfi_text_print(writer->text, __VA_ARGS__)

struct writer {
    struct stfi_text *text;
    const struct stfi_description *description;
    const stf_loop_source *source;
    struct stfi_translation *translation;
};

static const struct {
    const char *combine;
    const char *identity;
    const char *native; /* for bins */
} operators[] = {
    [STF_PARAM_SUM] = {"stf_add_", "0", "stf_native_add_"},
    [STF_PARAM_PRODUCT] = {"stf_multiply_", "1", NULL},
    [STF_PARAM_MIN] = {"stf_lesser_", "stf_highest_()", "stf_native_min_"},
    [STF_PARAM_MAX] = {"stf_greater_", "stf_lowest_()", "stf_native_max_"},
    [STF_PARAM_ALL] = {"stf_both_", "1", NULL},
    [STF_PARAM_ANY] = {"stf_either_", "0", NULL},
    [STF_PARAM_BIT_AND] = {"stf_and_bits_", "-1", "stf_native_and_"},
    [STF_PARAM_BIT_OR] = {"stf_or_bits_", "0", "stf_native_or_"},
    [STF_PARAM_REDUCE] = {NULL, NULL, NULL},
};

const char *stfi_combine_of(const stf_param *param) {
    return stfi_has_own_operation(param) ? param->combine
                                         : operators[stfi_operation(param)].combine;
}

static const char *identity_of(const stf_param *param) {
    return stfi_has_own_operation(param) ? param->identity
                                         : operators[stfi_operation(param)].identity;
}

void stfi_make_identifier(char *out, size_t size, const char *prefix, const char *name) {
    (void)snprintf(out, size, "%s%s", prefix, name ? name : "");
    for (; *out != '\0'; out++)
        if (!stfi_is_name_character(*out))
            *out = '_';
}

/* The compiler's log calls what follows by this name. */
static void begin_part(const struct writer *writer, const char *part, const char *name) {
    char plain[64];
    stfi_make_identifier(plain, sizeof plain, "", name);
    PRINT("\n#line 1 \"%s%s\"\n", part, plain);
}

/* Profilers open the file, so its name stays as it is, but for what would end the string. Returns
 * the line, or 0 for a body that is in no file. */
static int write_line_of(struct stfi_text *text, const stf_loop *loop) {
    const stf_site *site = &loop->source.site;
    const bool is_in_file = stfi_loop_is_expanded(loop) && site->file && site->line > 0;
    stfi_text_print(text, "\n#line %d \"", is_in_file ? site->line : 1);
    for (const char *next = is_in_file ? site->file : "body"; *next != '\0'; next++)
        stfi_text_add(text, *next < ' ' || *next > '~' || strchr("\"\\?*", *next) ? "_" : next, 1);
    stfi_text_print(text, "\"\n");
    return is_in_file ? site->line : 0;
}

static void write_param_code(const struct writer *writer, const char *text) {
    stfi_translate(writer->translation, stfi_param_code(writer->description->loop, text));
}

static bool may_name(const stf_loop_source *source, const char *name) {
    bool found = strstr(source->body, name) != NULL;
    for (size_t i = 0; i < source->definition_count; i++)
        found |= strstr(source->definitions[i]->text, name) != NULL;
    for (size_t n = 0; n < source->param_count; n++)
        found |= stfi_has_own_operation(&source->params[n]); /* it has code of its own */
    return found;
}

/* They add a seventh to the time that a short translation unit takes. Directives and spliced lines
 * can make any name. */
static bool may_call_body_functions(const stf_loop *loop) {
    static const char *const signs[] = {"stf_atomic_", "stf_block_", "stf_half_",
                                        "stf_rsqrt",   "stf_warp_",  "STF_BLOCK_",
                                        "STF_WARP_",   "#",          "\\"};
    bool found = false;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        found |= may_name(&loop->source, signs[i]);
    return found;
}

/* Names that hide the prelude's, and that the loop's own hide in turn. */
static void write_files_math(const struct writer *writer) {
    static const struct {
        uint64_t flag;
        const char *macro;
        const char *names[6];
    } undeclared[] = {
        {STF_NO_BESSEL_, "_DEFAULT_SOURCE", {"j0", "j1", "jn", "y0", "y1", "yn"}},
        {STF_NO_FLOAT_BESSEL_, "_DEFAULT_SOURCE", {"j0f", "j1f", "jnf", "y0f", "y1f", "ynf"}},
        {STF_NO_EXP10_, "_GNU_SOURCE", {"exp10", "exp10f"}},
        {STF_NO_SINCOS_, "_GNU_SOURCE", {"sincos", "sincosf"}},
    };
    const uint64_t dialect = stfi_body_code(writer->description->loop).dialect;
    if ((dialect & STF_IN_FILE_) && !(dialect & STF_IN_CUDA_))
        PRINT("STF_FILE_MATH_\n");
    PRINT("namespace stf_file_ {\n");
    for (size_t i = 0; i < sizeof undeclared / sizeof *undeclared; i++)
        for (size_t n = 0; (dialect & undeclared[i].flag) && n < 6 && undeclared[i].names[n]; n++)
            if (may_name(writer->source, undeclared[i].names[n]))
                PRINT("STF_UNDECLARED_(%s, %s)\n", undeclared[i].names[n], undeclared[i].macro);
}

static void write_types(const struct writer *writer) {
    begin_part(writer, "parameters", NULL);
    for (size_t n = 0; n < writer->source->param_count; n++) {
        const stf_param *param = &writer->source->params[n];
        PRINT("typedef ");
        write_param_code(writer, param->type);
        PRINT(" stf_t%zu_;\n", n);
        PRINT("static_assert(sizeof(stf_t%zu_) == %zu", n, param->size);
        if (param->alignment != 0)
            PRINT(" && alignof(stf_t%zu_) == %zu", n, param->alignment);
        PRINT(", \"the type of '%s' has another size or alignment on the device\");\n",
              param->name);
    }
}

static void write_operation(const struct writer *writer, size_t n) {
    const stf_param *param = &writer->source->params[n];
    const char *native = operators[stfi_operation(param)].native;
    PRINT("static __forceinline__ stf_t%zu_ stf_identity%zu_() {\nreturn (stf_t%zu_)(", n, n, n);
    write_param_code(writer, identity_of(param));
    PRINT(");\n}\nstatic __forceinline__ stf_t%zu_ stf_combine%zu_(stf_t%zu_ stf_a_, stf_t%zu_ "
          "stf_b_) {\n"
          "return %s(stf_a_, stf_b_);\n}\n",
          n, n, n, n, stfi_combine_of(param));
    PRINT("struct stf_op%zu_ {\ntypedef stf_t%zu_ T;\n"
          "static __forceinline__ T identity() { return stf_identity%zu_(); }\n"
          "static __forceinline__ T combine(T a, T b) { return stf_combine%zu_(a, b); }\n",
          n, n, n, n);
    if (param->kind == STF_PARAM_BINS)
        PRINT("static constexpr stf_native_ native = %s;\n", native ? native : "stf_not_native_");
    PRINT("};\n");
}

static void write_param(const struct writer *writer, size_t n, bool wide) {
    const stf_param *param = &writer->source->params[n];
    const bool by_value = param->kind == STF_PARAM_VALUE || stfi_param_is_loaded(param->kind);
    if (stfi_param_has_reach(param->kind))
        PRINT("const stf_host_indexing_ stf_at_%s, ", param->name);
    else if (stfi_param_is_array(param->kind))
        PRINT("const %s stf_at_%s, ", wide ? "stf_indexing_" : "stf_compact_indexing_",
              param->name);
    if (param->kind == STF_PARAM_BINS)
        PRINT("stf_bins_<stf_op%zu_, %s> &%s", n, wide ? "int64_t" : "int", param->name);
    else
        PRINT("%sstf_t%zu_ %sconst %s",
              !by_value && stfi_param_only_reads(param->kind) ? "const " : "", n,
              by_value ? "" : "*", param->name);
}

/* What a point does before the body. A scan's kernel gives no point past a bound to any thread. */
static void write_prologue(const struct writer *writer) {
    for (size_t n = 0; n < writer->source->param_count; n++) {
        const stf_param *param = &writer->source->params[n];
        if (stfi_param_scans(param->kind))
            PRINT("*%s = stf_identity%zu_();\n", param->name, n);
        if (param->kind != STF_PARAM_UPPER_BOUND)
            continue;
        const unsigned index = stfi_bounded_index(param);
        PRINT("if (%.*s >= stf_bound_of_(%s)) return;\n",
              writer->description->indices[index].length, writer->description->indices[index].start,
              param->name);
    }
}

void stfi_write_body_head(struct stfi_text *text, const struct stfi_description *description) {
    stfi_text_print(text, "stf_body_(%s",
                    description->rank == 0 ? "const stf_team_ stf_team_here_" : "");
    for (unsigned d = 0; d < description->rank; d++)
        stfi_text_print(text, "%sconst int64_t %.*s", d == 0 ? "" : ", ",
                        description->indices[d].length, description->indices[d].start);
}

static void write_body(const struct writer *writer, bool wide) {
    const struct stfi_description *description = writer->description;
    PRINT("static __forceinline__ void ");
    stfi_write_body_head(writer->text, description);
    for (size_t n = 0; n < writer->source->param_count; n++) {
        PRINT(",\n");
        write_param(writer, n, wide);
    }
    PRINT(") {");
    write_prologue(writer);
    writer->translation->line = write_line_of(writer->text, description->loop);
    writer->translation->compact_loop = wide ? NULL : description;
    stfi_translate(writer->translation, stfi_body_code(description->loop));
    writer->translation->compact_loop = NULL;
    writer->translation->line = 0;
    PRINT("\n}\n");
}

/* The accumulators as one struct, for the prelude to fold. */
static void write_sums(const struct writer *writer) {
    const stf_param *params = writer->source->params;
    const size_t count = writer->source->param_count;
    begin_part(writer, "reductions", NULL);
    PRINT("struct stf_sums_ {\n");
    for (size_t n = 0; n < count; n++)
        if (stfi_param_reduces(params[n].kind))
            PRINT("stf_t%zu_ stf_s%zu_;\n", n, n);
    PRINT("void stf_start_() {\n");
    for (size_t n = 0; n < count; n++) {
        if (!stfi_param_reduces(params[n].kind))
            continue;
        PRINT("stf_s%zu_ = (stf_t%zu_)(", n, n);
        write_param_code(writer, identity_of(&params[n]));
        PRINT(");\n");
    }
    PRINT("}\nvoid stf_fold_(const stf_sums_ &stf_other_) {\n");
    for (size_t n = 0; n < count; n++)
        if (stfi_param_reduces(params[n].kind))
            PRINT("stf_s%zu_ = %s(stf_s%zu_, stf_other_.stf_s%zu_);\n", n,
                  stfi_combine_of(&params[n]), n, n);
    PRINT("}\n");
    for (size_t n = 0; n < count; n++) {
        if (!stfi_param_reduces(params[n].kind))
            continue;
        PRINT("void stf_store%zu_(stf_t%zu_ *stf_to_) const {\n", n, n);
        if (params[n].accumulate)
            PRINT("*stf_to_ = %s(*stf_to_, stf_s%zu_);\n}\n", stfi_combine_of(&params[n]), n);
        else
            PRINT("*stf_to_ = stf_s%zu_;\n}\n", n);
    }
    PRINT("};\n");
}

static void list_macros_of(struct stfi_text *text, const char *code, const char *before,
                           const char *after) {
    static const char blanks[] = " \t\\\r\n";
    for (code = strchr(code, '#'); code; code = strchr(code, '#')) {
        code += 1 + strspn(code + 1, blanks);
        if (strncmp(code, "define", 6) != 0)
            continue;
        code += strcspn(code, blanks);
        code += strspn(code, blanks);
        int length = 0;
        while (stfi_is_name_character(code[length]))
            length++;
        if (length != 0)
            stfi_text_print(text, "%s%.*s%s", before, length, code, after);
    }
}

void stfi_list_macros(struct stfi_text *text, const stf_loop_source *source, const char *before,
                      const char *after) {
    for (size_t i = 0; i < source->definition_count; i++)
        list_macros_of(text, source->definitions[i]->text, before, after);
    list_macros_of(text, source->body, before, after);
}

/* A unit's macros must not reach the units and the kernel after it. */
static void forget_macros(const struct writer *writer) {
    if (!stfi_loop_is_expanded(writer->description->loop))
        stfi_list_macros(writer->text, writer->source, "#undef ", "\n");
}

void stfi_write_unit(struct stfi_text *text, const struct stfi_description *description,
                     unsigned number, bool wide, bool shares_reciprocals) {
    const stf_loop_source *source = &description->loop->source;
    struct stfi_translation translation = {
        .text = text, .shares_reciprocals = shares_reciprocals && !description->overloads};
    const struct writer *writer = &(struct writer){text, description, source, &translation};
    const char *math = source->cpp_math ? "stf_cpp_" : "stf_c_";
    if (may_call_body_functions(description->loop))
        PRINT("#include \"" STFI_BODY_FUNCTIONS "\"\n");
    if (description->bins != 0)
        PRINT("#include \"" STFI_BINS "\"\n");
    if (!stfi_loop_is_expanded(description->loop))
        PRINT("#include \"" STFI_BODY_MACROS "\"\n");

    PRINT("namespace stf_ { namespace %s { namespace " STFI_SCOPE " { namespace stf_unit%u_ {\n",
          math, number);
    PRINT("typedef stf_bounded_<%s> stf_host_indexing_;\n", wide ? "int64_t" : "int");
    write_files_math(writer);
    PRINT("namespace stf_own_code_ {\n");
    for (size_t i = 0; i < source->definition_count; i++) {
        begin_part(writer, "definitions ", source->definitions[i]->name);
        stfi_translate(writer->translation, stfi_group_code(description->loop, i));
    }
    write_types(writer);
    for (uint32_t left = description->bins | description->scans; left != 0; left &= left - 1)
        write_operation(writer, (size_t)__builtin_ctz(left));
    write_body(writer, wide);
    if (description->reduction_count != 0)
        write_sums(writer);
    begin_part(writer, "kernel", NULL);
    forget_macros(writer);
    PRINT("}}}}}\nnamespace " STFI_SCOPE " {\n");
    PRINT("namespace stf_u%u_ = %s::" STFI_SCOPE "::stf_unit%u_::stf_file_::stf_own_code_;\n}}\n",
          number, math, number);
}
