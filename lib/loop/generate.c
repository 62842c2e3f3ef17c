#include "lib/loop/generate.h"

#include "lib/loop/unit.h"

#define PRINT(...) stfi_text_print(writer->text, __VA_ARGS__)

/* Parameter n is called stf_p<n>_ in the kernel, and has the type stf_t<n>_. */
struct writer {
    struct stfi_text *text;
    const struct stfi_description *description;
    const stf_loop_source *source;
};

/* Calls the body for the point stf_i_, or for point stf_n_ of the batch that starts there. */
static void write_call(const struct writer *writer, bool batched) {
    const unsigned rank = writer->description->rank;
    PRINT("stf_body_(%s%s", rank == 0 ? "stf_all_" : "stf_i_.index[0]",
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

/* On a grid of devices, a launch's body counts the blocks of the other parts too. */
static void write_team(const struct writer *writer) {
    PRINT("stf_team_ stf_all_ = stf_team_of_(stf_f_.head);\n"
          "stf_all_.rank[STF_BLOCK] += stf_f_.head.lower[0];\n"
          "stf_all_.rank[STF_GRID] += stf_f_.head.lower[0] * blockDim.x;\n"
          "stf_all_.size[STF_BLOCK] += stf_f_.head.lower[1];\n"
          "stf_all_.size[STF_GRID] += stf_f_.head.lower[1] * blockDim.x;\n");
}

static void write_walk(const struct writer *writer) {
    const struct stfi_description *description = writer->description;
    if (description->rank == 0) {
        write_team(writer);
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
    for (size_t n = 0; n < writer->source->param_count; n++)
        if (stfi_param_reduces(writer->source->params[n].kind))
            PRINT("stf_own_.stf_store%zu_(stf_p%zu_);\n", n, n);
}

static void write_kernel(const struct writer *writer, const char *name) {
    const stf_param *params = writer->source->params;
    const bool reduces = writer->description->reduction_count != 0;
    PRINT("namespace stf_ {\nusing namespace stf_u0_;\n");
    PRINT("extern \"C\" __global__ void %s(\n", name);
    for (size_t n = 0; n < writer->source->param_count; n++)
        PRINT("%sstf_t%zu_ %sstf_p%zu_,\n", stfi_param_only_reads(params[n].kind) ? "const " : "",
              n, params[n].kind == STF_PARAM_VALUE ? "" : "*", n);
    PRINT("const stf_frame_<%u> stf_f_", writer->description->indexed_count);
    PRINT("%s) {\nstf_await_();\n", reduces ? ",\nunsigned *stf_partials_" : "");
    for (size_t n = 0; n < writer->source->param_count; n++)
        if (params[n].kind == STF_PARAM_SCALAR)
            PRINT("const stf_t%zu_ stf_s%zu_ = *stf_p%zu_;\n", n, n, n);
    if (reduces)
        PRINT("stf_sums_ stf_own_;\nstf_own_.stf_start_();\n");
    write_walk(writer);
    if (reduces)
        write_results(writer);
    PRINT("}\n}\n");
}

stf_status stfi_generate(const struct stfi_description *description, struct stfi_text *text,
                         struct stfi_program *program, struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    const struct writer *writer = &(struct writer){text, description, source};
    stfi_make_identifier(program->kernel, sizeof program->kernel, "stf_loop_", source->site.name);

    PRINT("#include \"" STFI_PRELUDE "\"\n");
    stfi_write_unit(text, description, 0);
    write_kernel(writer, program->kernel);
    program->text = text->buffer.bytes;
    program->strict = description->strict;
    return text->failed ? stfi_fail_host_memory(error, "its source") : STF_OK;
}
