/* The loop's text may hold directives and any commas, so none of it is a macro's argument. It goes
 * into typedefs and functions, and an STF_LOOP or STF_LAUNCH with names of its own calls those. */
#include "lib/codegen/host_unit.h"

#include "lib/codegen/dialect.h"
#include "lib/codegen/unit.h"
#include "lib/host_headers_text.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)

static const char *const macros[] = {
    [STF_PARAM_VALUE] = "STF_VALUE",
    [STF_PARAM_SCALAR] = "STF_SCALAR",
    [STF_PARAM_IN] = "STF_IN",
    [STF_PARAM_OUT] = "STF_OUT",
    [STF_PARAM_INOUT] = "STF_INOUT",
    [STF_PARAM_EACH_IN] = "STF_EACH_IN",
    [STF_PARAM_EACH_OUT] = "STF_EACH_OUT",
    [STF_PARAM_EACH_INOUT] = "STF_EACH_INOUT",
    [STF_PARAM_SUM] = "STF_SUM",
    [STF_PARAM_PRODUCT] = "STF_PRODUCT",
    [STF_PARAM_MIN] = "STF_MIN",
    [STF_PARAM_MAX] = "STF_MAX",
    [STF_PARAM_ALL] = "STF_ALL",
    [STF_PARAM_ANY] = "STF_ANY",
    [STF_PARAM_BIT_AND] = "STF_BIT_AND",
    [STF_PARAM_BIT_OR] = "STF_BIT_OR",
    [STF_PARAM_REDUCE] = "STF_REDUCE",
    [STF_PARAM_NEAR] = "STF_NEAR",
    [STF_PARAM_POINT_OUT] = "STF_POINT_OUT",
    [STF_PARAM_POINT_INOUT] = "STF_POINT_INOUT",
    [STF_PARAM_EACH_IN_BY] = "STF_EACH_IN",
    [STF_PARAM_BINS] = "STF_BINS",
    [STF_PARAM_INCLUSIVE_SCAN] = "STF_INCLUSIVE_SCAN",
    [STF_PARAM_EXCLUSIVE_SCAN] = "STF_EXCLUSIVE_SCAN",
    [STF_PARAM_UPPER_BOUND] = "STF_UPPER_BOUND",
};

const char *stfi_host_headers(void) {
    return (const char *)host_headers_text;
}

/* The compiler's log calls what follows by this name. */
static void begin_part(struct stfi_text *text, const char *part, const char *name,
                       uint64_t dialect) {
    char plain[64];
    stfi_make_identifier(plain, sizeof plain, "", name);
    PRINT("\n\n#pragma pack(%.0u)\n#line 1 \"%s%s\"\n",
          (unsigned)stfi_packing_at_start(dialect).now, part, plain);
}

static void write_types(struct stfi_text *text, const stf_loop_source *source) {
    begin_part(text, "parameters", NULL, 0);
    for (size_t n = 0; n < source->param_count; n++) {
        const stf_param *param = &source->params[n];
        PRINT("typedef %s stf_t%zu_;\nSTF_ASSERT_(sizeof(stf_t%zu_) == %zu", param->type, n, n,
              param->size);
        if (param->alignment != 0)
            PRINT(" && STF_ALIGNOF_(stf_t%zu_) == %zu", n, param->alignment);
        PRINT(", \"the type of %s has another size or alignment on the host\");\n", param->name);
        if (!stfi_has_own_operation(param))
            continue;
        PRINT("static inline stf_t%zu_ stf_identity%zu_(void) {\nreturn (stf_t%zu_)(%s);\n}\n", n,
              n, n, param->identity);
        PRINT("static inline stf_t%zu_ stf_combine%zu_(stf_t%zu_ stf_a_, stf_t%zu_ stf_b_) {\n"
              "return %s(stf_a_, stf_b_);\n}\n",
              n, n, n, n, param->combine);
    }
}

static void write_body(struct stfi_text *text, const struct stfi_description *description) {
    const stf_loop_source *source = &description->loop->source;
    PRINT("STF_SPECIALISED_ void ");
    stfi_write_body_head(text, description);
    for (size_t n = 0; n < source->param_count; n++) {
        const stf_param *param = &source->params[n];
        const bool by_value = param->kind == STF_PARAM_VALUE || stfi_param_is_loaded(param->kind);
        if (stfi_param_is_array(param->kind))
            PRINT(",\nconst stf_host_indexing_ stf_at_%s", param->name);
        PRINT(",\n%sstf_t%zu_ %sconst %s",
              !by_value && stfi_param_only_reads(param->kind) ? "const " : "", n,
              by_value ? "" : "*", param->name);
    }
    PRINT(") {");
    begin_part(text, "body", NULL, stfi_body_code(description->loop).dialect);
    PRINT("%s\n\n}\n", source->body);
}

/* Whether a reduction accumulates makes no difference to the functions. */
static void write_param(struct stfi_text *text, const stf_param *param, size_t n, unsigned rank) {
    const bool wraps_reduction =
        stfi_param_combines(param->kind) && !stfi_param_reduces(param->kind);
    const unsigned by_count = stfi_by_count(param);
    for (unsigned d = 0; d < by_count; d++)
        PRINT("%sstf_x%u_%s", d == 0 ? "STF_BY((" : "", stfi_by_index(param, d),
              d + 1 == by_count ? "), " : ", ");
    PRINT("%s(", macros[param->kind]);
    if (wraps_reduction)
        PRINT("%s(", macros[stfi_operation(param)]);
    if (param->kind == STF_PARAM_UPPER_BOUND)
        PRINT("stf_x%u_, ", stfi_bounded_index(param));
    PRINT("stf_t%zu_, stf_p%zu_", n, n);
    if (stfi_has_own_operation(param))
        PRINT(", stf_combine%zu_, stf_identity%zu_()", n, n);
    for (unsigned d = 0; param->kind == STF_PARAM_NEAR && d < rank; d++)
        PRINT(", (%d, %d)", stfi_reach(param, d)[0], stfi_reach(param, d)[1]);
    PRINT(")%s%s", wraps_reduction ? ")" : "", by_count != 0 ? ")" : "");
}

static void write_indices(struct stfi_text *text, unsigned rank) {
    for (unsigned d = 0; d < rank; d++)
        PRINT("%sstf_x%u_", d == 0 ? "" : ", ", d);
}

static void write_loop(struct stfi_text *text, const struct stfi_description *description) {
    const stf_loop_source *source = &description->loop->source;
    const unsigned rank = description->rank;
    PRINT("%s(stf_made_, (", rank == 0 ? "STF_LAUNCH" : "STF_LOOP");
    write_indices(text, rank);
    PRINT("%s", rank == 0 ? "" : "), (");
    for (size_t n = 0; n < source->param_count; n++) {
        PRINT("%s\n", n == 0 ? "" : ",");
        write_param(text, &source->params[n], n, rank);
    }
    PRINT("),\nstf_body_(%s", rank == 0 ? "stf_team_here_" : "");
    write_indices(text, rank);
    for (size_t n = 0; n < source->param_count; n++)
        PRINT(", %s(stf_p%zu_)", stfi_param_is_array(source->params[n].kind) ? "STF_ARRAY_ARG" : "",
              n);
    PRINT("););\nSTF_EXPORT_ const stf_loop *const " STFI_HOST_VERSION_SYMBOL " = &stf_made_;\n");
}

void stfi_write_host_unit(struct stfi_text *text, const struct stfi_description *description) {
    const stf_loop_source *source = &description->loop->source;
    PRINT("STF_BEGIN_OWN_CODE_\n");
    stfi_list_macros(text, source, "#pragma push_macro(\"", "\")\n");
    for (size_t i = 0; i < source->definition_count; i++) {
        const struct stfi_code code = stfi_group_code(description->loop, i);
        begin_part(text, "definitions ", source->definitions[i]->name, code.dialect);
        PRINT("%s", code.text);
    }
    write_types(text, source);
    write_body(text, description);
    begin_part(text, "loop", NULL, 0);
    stfi_list_macros(text, source, "#pragma pop_macro(\"", "\")\n");
    write_loop(text, description);
    PRINT("STF_END_OWN_CODE_\n");
}
