#include "lib/fuse/source.h"

#include "lib/fuse/step_source.h"
#include "lib/loop/unit.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)

static void write_types(struct stfi_text *text, const struct stfi_fused *fused) {
    for (uint32_t u = 0; u < fused->use_count; u++)
        PRINT("typedef stf_u%u_::stf_t%u_ stf_y%u_;\n", fused->loops[fused->uses[u].loop].unit,
              fused->uses[u].position, u);
    for (uint32_t k = 0; k < fused->operand_count; k++)
        if (fused->operands[k].use_count != 0)
            PRINT("typedef stf_raw_<stf_y%u_> stf_r%u_;\n", fused->operands[k].first_use, k);
    for (uint32_t s = 0; s < fused->step_count; s++)
        if (fused->steps[s].sums_bytes != 0)
            stfi_write_step_sums(text, fused, s);
}

static void write_signature(struct stfi_text *text, const struct stfi_fused *fused,
                            const char *name) {
    PRINT("extern \"C\" __global__ void ");
    if (fused->opening && fused->light)
        PRINT("__launch_bounds__(%d) ", STFI_RESIDENT_THREADS);
    PRINT("%s(\n", name);
    for (uint32_t k = 0; k < fused->operand_count; k++)
        if (fused->operands[k].home != STFI_IN_REGISTERS)
            PRINT("void *stf_p%u_,\n", k);
    for (uint32_t u = 0; u < fused->use_count; u++)
        if (fused->uses[u].operand == STFI_NONE)
            PRINT("const stf_y%u_ stf_v%u_,\n", u, u);
    PRINT("const stf_frames_<%u, %u> stf_f_%s%s) {\n", fused->box_count, fused->indexing_count,
          fused->opening ? ",\nconst int64_t stf_limit_" : "",
          fused->sums_bytes != 0 ? ",\nunsigned *stf_partials_" : "");
    for (uint32_t k = 0; k < fused->operand_count; k++) {
        const struct stfi_operand *operand = &fused->operands[k];
        if (operand->home == STFI_IN_EACH_BLOCK)
            PRINT("__shared__ stf_bytes_<%d, %d> stf_h%u_;\n", STFI_MAX_FUSED_ELEMENT_BYTES,
                  STFI_MAX_ALIGNMENT, k);
        if (operand->home != STFI_IN_REGISTERS && operand->use_count != 0)
            PRINT("stf_r%u_ *const stf_d%u_ = (stf_r%u_ *)%s%u_;\n", k, k, k,
                  operand->home == STFI_IN_EACH_BLOCK ? "&stf_h" : "stf_p", k);
    }
}

static void write_ordinary(struct stfi_text *text, const struct stfi_fused *fused) {
    PRINT("stf_await_();\n{\n");
    stfi_write_step(text, fused, 0);
    if (fused->sums_bytes != 0) {
        PRINT("if (!stf_fold_grid_<true>(stf_own_, stf_partials_, stf_f_.head[0])) return;\n");
        stfi_write_step_results(text, fused, 0);
    } else if (fused->step_count > 1) {
        PRINT("if (!stf_ends_last_(stf_f_.head[0])) return;\n");
    }
    for (uint32_t s = 1; s < fused->step_count; s++) {
        PRINT("}\n{\n");
        stfi_write_step(text, fused, s);
    }
    PRINT("}\n");
}

static void write_totals(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s) {
    PRINT("stf_totals_<stf_g%u_>(stf_partials_, %zu, stf_index_)", s, fused->steps[s].sums_before);
}

/* The first finishes the reductions of the steps from *first up to `end`. */
static void write_barriers(struct stfi_text *text, const struct stfi_fused *fused, unsigned count,
                           uint32_t *first, uint32_t end) {
    for (; count > 0; count--) {
        PRINT("__syncthreads();\nif (threadIdx.x < 32) {\n");
        PRINT("if (threadIdx.x == 0) stf_meet_(stf_f_.head[0].tickets);\n__syncwarp();\n");
        for (; *first < end; ++*first) {
            if (fused->steps[*first].sums_bytes == 0)
                continue;
            PRINT("{\nconst auto stf_own_ = stf_gather_(");
            write_totals(text, fused, *first);
            PRINT(");\nif (threadIdx.x == 0) {\n");
            stfi_write_step_results(text, fused, *first);
            PRINT("}\n}\n");
        }
        PRINT("}\n__syncthreads();\n");
    }
}

static void write_iteration(struct stfi_text *text, const struct stfi_fused *fused) {
    uint32_t first_open = 0;
    for (uint32_t s = 0; s < fused->step_count; s++) {
        const struct stfi_fused_step *step = &fused->steps[s];
        write_barriers(text, fused, step->barriers, &first_open, s);
        PRINT(step->alone ? "__syncthreads();\nif (threadIdx.x == 0) {\n" : "{\n");
        stfi_write_step(text, fused, s);
        if (step->sums_bytes != 0) {
            PRINT("stf_leave_total_(stf_own_, ");
            write_totals(text, fused, s);
            PRINT(");\n");
        }
        PRINT(step->alone ? "}\n__syncthreads();\n" : "}\n");
    }
    write_barriers(text, fused, fused->last_barriers, &first_open, fused->step_count);
}

/* The barrier at the start keeps the first block from storing a scalar that another has yet to
 * load. */
static void write_resident(struct stfi_text *text, const struct stfi_fused *fused) {
    for (uint32_t k = 0; k < fused->operand_count; k++)
        if (fused->operands[k].home == STFI_IN_EACH_BLOCK)
            PRINT("if (threadIdx.x == 0) *stf_d%u_ = *(stf_r%u_ *)stf_p%u_;\n", k, k, k);
    PRINT("stf_sync_grid_(stf_f_.head[0].tickets);\n");
    PRINT("int64_t stf_index_ = 0;\nbool stf_goes_on_ = true;\n");
    PRINT("#pragma unroll 1\nfor (;; stf_index_++) {\nstf_keep_order_();\n");
    if (fused->condition != STFI_NONE)
        PRINT("stf_goes_on_ = stf_holds_(*stf_d%u_);\n", fused->condition);
    PRINT("if (!stf_goes_on_ || stf_index_ >= stf_limit_) break;\n");
    if (fused->operands[fused->index].use_count != 0)
        PRINT("__syncthreads();\nif (threadIdx.x == 0) stf_copy_(*stf_d%u_, stf_index_);\n"
              "__syncthreads();\n",
              fused->index);
    write_iteration(text, fused);

    PRINT("}\nif (blockIdx.x != 0 || threadIdx.x != 0) return;\n");
    for (uint32_t k = 0; k < fused->operand_count; k++)
        if (fused->operands[k].home == STFI_IN_EACH_BLOCK && k != fused->index)
            PRINT("*(stf_r%u_ *)stf_p%u_ = *stf_d%u_;\n", k, k, k);
    PRINT("*(int64_t *)stf_p%u_ = stf_index_;\n", fused->index);
    if (fused->capped != STFI_NONE)
        PRINT("*(int32_t *)stf_p%u_ = stf_goes_on_;\n", fused->capped);
}

stf_status stfi_generate_fused(const struct stfi_fused *fused, struct stfi_text *text,
                               struct stfi_program *program, struct stfi_error *error) {
    const struct stfi_description *leader = fused->loops[0].member->traits.description;
    stfi_make_identifier(program->kernel, sizeof program->kernel,
                         fused->opening ? "stf_resident_" : "stf_fused_",
                         leader->loop->source.site.name);
    PRINT("#include \"" STFI_PRELUDE "\"\n#include \"" STFI_FUSED_PRELUDE "\"\n");
    for (uint32_t l = 0; l < fused->loop_count; l++)
        if (fused->loops[l].unit == l)
            stfi_write_unit(text, fused->loops[l].member->traits.description, l);
    PRINT("namespace stf_ {\n");
    write_types(text, fused);
    write_signature(text, fused, program->kernel);
    if (fused->opening)
        write_resident(text, fused);
    else
        write_ordinary(text, fused);
    PRINT("}\n}\n");
    program->text = text->buffer.bytes;
    program->strict = leader->strict;
    return text->failed ? stfi_fail_host_memory(error, "a fused kernel's source") : STF_OK;
}
