#include "lib/loop/generate.h"

#include <stdio.h>
#include <string.h>

#define PRINT(...) stfi_text_print(writer->text, __VA_ARGS__)

/* Parameter n is called stf_p<n>_ in the kernel, and has the type stf_t<n>_. */
struct writer {
    struct stfi_text *text;
    const struct stfi_description *description;
    const stf_loop_source *source;
};

static const struct {
    const char *combine;
    const char *identity;
} operators[] = {
    [STF_PARAM_SUM] = {"stf_add_", "0"},
    [STF_PARAM_PRODUCT] = {"stf_multiply_", "1"},
    [STF_PARAM_MIN] = {"stf_lesser_", "stf_highest_()"},
    [STF_PARAM_MAX] = {"stf_greater_", "stf_lowest_()"},
    [STF_PARAM_ALL] = {"stf_both_", "1"},
    [STF_PARAM_ANY] = {"stf_either_", "0"},
    [STF_PARAM_BIT_AND] = {"stf_and_bits_", "-1"},
    [STF_PARAM_BIT_OR] = {"stf_or_bits_", "0"},
};

static const char *combine_of(const stf_param *param) {
    return param->kind == STF_PARAM_REDUCE ? param->combine : operators[param->kind].combine;
}

static const char *identity_of(const stf_param *param) {
    return param->kind == STF_PARAM_REDUCE ? param->identity : operators[param->kind].identity;
}

static void make_identifier(char *out, size_t size, const char *prefix, const char *name) {
    (void)snprintf(out, size, "%s%s", prefix, name ? name : "");
    for (; *out != '\0'; out++)
        if (!stfi_is_name_character(*out))
            *out = '_';
}

/* The compiler's log calls what follows by this name. */
static void begin_part(const struct writer *writer, const char *part, const char *name) {
    char plain[64];
    make_identifier(plain, sizeof plain, "", name);
    PRINT("\n#line 1 \"%s%s\"\n", part, plain);
}

static void write_users_code(const struct writer *writer, const char *code) {
    if (stfi_loop_is_expanded(writer->description->loop))
        stfi_text_add_expanded(writer->text, code);
    else
        stfi_text_add(writer->text, code, strlen(code));
}

static void write_types(const struct writer *writer) {
    begin_part(writer, "parameters", NULL);
    for (size_t n = 0; n < writer->source->param_count; n++) {
        const stf_param *param = &writer->source->params[n];
        PRINT("typedef %s stf_t%zu_;\n", param->type, n);
        PRINT("static_assert(sizeof(stf_t%zu_) == %zu", n, param->size);
        if (param->alignment != 0)
            PRINT(" && alignof(stf_t%zu_) == %zu", n, param->alignment);
        PRINT(", \"the type of '%s' has another size or alignment on the device\");\n",
              param->name);
    }
}

static bool is_read_only(stf_param_kind kind) {
    return kind == STF_PARAM_SCALAR || kind == STF_PARAM_IN || kind == STF_PARAM_EACH_IN;
}

static void write_body(const struct writer *writer) {
    const struct stfi_description *description = writer->description;
    PRINT("static __forceinline__ void stf_body_(%s",
          description->rank == 0 ? "const stf_team_ stf_team_here_" : "");
    for (unsigned d = 0; d < description->rank; d++)
        PRINT("%sconst int64_t %.*s", d == 0 ? "" : ", ", description->indices[d].length,
              description->indices[d].start);
    for (size_t n = 0; n < writer->source->param_count; n++) {
        const stf_param *param = &writer->source->params[n];
        const bool by_value = param->kind <= STF_PARAM_SCALAR || param->kind == STF_PARAM_EACH_IN;
        PRINT(",\n");
        if (stfi_param_is_whole(param->kind))
            PRINT("const stf_indexing_ stf_at_%s, ", param->name);
        PRINT("%sstf_t%zu_ %sconst %s", param->kind == STF_PARAM_IN ? "const " : "", n,
              by_value ? "" : "*", param->name);
    }
    PRINT(") {");
    begin_part(writer, "body", NULL);
    write_users_code(writer, writer->source->body);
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
        write_users_code(writer, identity_of(&params[n]));
        PRINT(");\n");
    }
    PRINT("}\nvoid stf_fold_(const stf_sums_ &stf_other_) {\n");
    for (size_t n = 0; n < count; n++)
        if (stfi_param_reduces(params[n].kind))
            PRINT("stf_s%zu_ = %s(stf_s%zu_, stf_other_.stf_s%zu_);\n", n, combine_of(&params[n]),
                  n, n);
    PRINT("}\n};\n");
}

/* Calls the body for the point stf_i_, or for point stf_n_ of the batch that starts there. */
static void write_call(const struct writer *writer, bool batched) {
    const unsigned rank = writer->description->rank;
    PRINT("stf_body_(%s%s", rank == 0 ? "stf_team_of_(stf_f_.head)" : "stf_i_.index[0]",
          batched ? " + 32 * stf_n_" : "");
    for (unsigned d = 1; d < rank; d++)
        PRINT(", stf_i_.index[%u]", d);
    for (size_t n = 0, at = 0; n < writer->source->param_count; n++) {
        const stf_param_kind kind = writer->source->params[n].kind;
        const char *address = kind == STF_PARAM_EACH_IN ? "" : "&";
        if (kind == STF_PARAM_VALUE)
            PRINT(", stf_p%zu_", n);
        else if (kind == STF_PARAM_SCALAR)
            PRINT(", stf_s%zu_", n);
        else if (stfi_param_is_whole(kind))
            PRINT(", stf_seen_from_(stf_f_.at[%zu], %s), stf_p%zu_", at,
                  rank == 0 ? "stf_point_<int64_t>()" : "stf_i_", n);
        else if (stfi_param_is_each(kind) && batched)
            PRINT(", %sstf_e%zu_[stf_n_]", address, n);
        else if (stfi_param_is_each(kind))
            PRINT(", %sstf_p%zu_[stf_offset_(stf_f_.at[%zu], stf_i_)]", address, n, at);
        else
            PRINT(", &stf_own_.stf_s%zu_", n);
        at += stfi_param_is_indexed(kind);
    }
    PRINT(");\n");
}

static void write_for_batch(const struct writer *writer) {
    PRINT("#pragma unroll\nfor (int stf_n_ = 0; stf_n_ < %u; stf_n_++)\n",
          writer->description->batch);
}

/* The elements of parameter n are at stf_a<n>_, and their copies in stf_e<n>_. */
static void write_batch(const struct writer *writer) {
    const stf_param *params = writer->source->params;
    for (size_t n = 0, at = 0; n < writer->source->param_count; n++) {
        if (stfi_param_is_each(params[n].kind)) {
            PRINT("auto stf_a%zu_ = stf_p%zu_ + stf_offset_(stf_f_.at[%zu], stf_i_);\n", n, n, at);
            PRINT("stf_plain_<stf_t%zu_> stf_e%zu_[%u];\n", n, n, writer->description->batch);
        }
        if (params[n].kind == STF_PARAM_EACH_IN || params[n].kind == STF_PARAM_EACH_INOUT) {
            write_for_batch(writer);
            PRINT("stf_e%zu_[stf_n_] = stf_a%zu_[32 * stf_n_];\n", n, n);
        }
        at += stfi_param_is_indexed(params[n].kind);
    }
    write_for_batch(writer);
    write_call(writer, true);
    for (size_t n = 0; n < writer->source->param_count; n++) {
        if (params[n].kind == STF_PARAM_EACH_OUT || params[n].kind == STF_PARAM_EACH_INOUT) {
            write_for_batch(writer);
            PRINT("stf_a%zu_[32 * stf_n_] = stf_e%zu_[stf_n_];\n", n, n);
        }
    }
}

static void write_walk(const struct writer *writer) {
    const struct stfi_description *description = writer->description;
    if (description->rank == 0) {
        write_call(writer, false);
        return;
    }
    PRINT("stf_walk_<%u, %u>(stf_f_.head, [&](const auto stf_i_) {\n", description->rank,
          description->batch);
    write_call(writer, false);
    PRINT("}, [&](const stf_point_<int> stf_i_) {\n");
    if (description->batch > 1)
        write_batch(writer);
    PRINT("});\n");
}

static void write_results(const struct writer *writer) {
    PRINT("if (!stf_fold_grid_<%s>(stf_own_, stf_partials_, stf_f_.head)) return;\n",
          writer->description->rank != 0 ? "true" : "false");
    for (size_t n = 0; n < writer->source->param_count; n++) {
        const stf_param *param = &writer->source->params[n];
        if (param->accumulate)
            PRINT("*stf_p%zu_ = %s(*stf_p%zu_, stf_own_.stf_s%zu_);\n", n, combine_of(param), n, n);
        else if (stfi_param_reduces(param->kind))
            PRINT("*stf_p%zu_ = stf_own_.stf_s%zu_;\n", n, n);
    }
}

static void write_kernel(const struct writer *writer, const char *name) {
    const stf_param *params = writer->source->params;
    const bool reduces = writer->description->reduction_count != 0;
    begin_part(writer, "kernel", NULL);
    PRINT("extern \"C\" __global__ void %s(\n", name);
    for (size_t n = 0; n < writer->source->param_count; n++)
        PRINT("%sstf_t%zu_ %sstf_p%zu_,\n", is_read_only(params[n].kind) ? "const " : "", n,
              params[n].kind == STF_PARAM_VALUE ? "" : "*", n);
    PRINT("const stf_frame_<%u> stf_f_", writer->description->indexed_count);
    PRINT("%s) {\n", reduces ? ",\nunsigned *stf_partials_" : "");
    for (size_t n = 0; n < writer->source->param_count; n++)
        if (params[n].kind == STF_PARAM_SCALAR)
            PRINT("const stf_t%zu_ stf_s%zu_ = *stf_p%zu_;\n", n, n, n);
    if (reduces)
        PRINT("stf_sums_ stf_own_;\nstf_own_.stf_start_();\n");
    write_walk(writer);
    if (reduces)
        write_results(writer);
    PRINT("}\n");
}

stf_status stfi_generate(const struct stfi_description *description, struct stfi_text *text,
                         struct stfi_program *program, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    const struct writer *writer = &(struct writer){text, description, source};
    make_identifier(program->kernel, sizeof program->kernel, "stf_loop_", source->site.name);

    PRINT("#include \"" STFI_PRELUDE "\"\n");
    if (!stfi_loop_is_expanded(description->loop))
        PRINT("#include \"" STFI_BODY_MACROS "\"\n");
    PRINT("namespace stf_ { namespace %s { namespace stf_unit_ {\n",
          source->cpp_math ? "stf_cpp_" : "stf_c_");
    for (size_t i = 0; i < source->block_count; i++) {
        begin_part(writer, "shared block ", source->blocks[i]->name);
        write_users_code(writer, source->blocks[i]->text);
    }
    write_types(writer);
    write_body(writer);
    if (description->reduction_count != 0)
        write_sums(writer);
    write_kernel(writer, program->kernel);
    PRINT("}}}\n");

    program->text = text->buffer.bytes;
    program->strict = description->strict;
    return text->failed ? stfi_fail_host_memory(error, "its source") : STF_OK;
}
