#include "lib/codegen/generate.h"

#include "lib/codegen/generate_strips.h"
#include "lib/codegen/generate_sweeps.h"
#include "lib/codegen/unit.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)

static void write_types(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t u = 0; u < kernel->use_count; u++)
        PRINT("typedef stf_u%u_::stf_t%u_ stf_y%u_;\n", kernel->stages[kernel->uses[u].stage].unit,
              kernel->uses[u].position, u);
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->buffers[k].use_count != 0)
            PRINT(stfi_kernel_is_in_place(kernel) ? "typedef stf_y%u_ stf_r%u_;\n"
                                                  : "typedef stf_raw_<stf_y%u_> stf_r%u_;\n",
                  kernel->buffers[k].first_use, k);
    for (uint32_t s = 0; s < kernel->sweep_count; s++)
        if (kernel->sweeps[s].sums_bytes != 0)
            stfi_write_sweep_sums(text, kernel, s);
}

static void write_order(struct stfi_text *text, const struct stfi_box_mapping *mapping) {
    for (unsigned s = 0; s < mapping->rank; s++)
        PRINT(", %u", mapping->order[s]);
}

static void write_teams_type(struct stfi_text *text, const struct stfi_kernel *kernel,
                             const struct stfi_box_mapping *mapping) {
    PRINT("%s<stf_sides_<%s",
          kernel->has_scans    ? "stf_scan_"
          : mapping->kept != 0 ? "stf_rows_"
                               : "stf_tiles_",
          stfi_index_type(kernel));
    write_order(text, mapping);
    if (kernel->has_scans)
        PRINT(">, %u, %u", mapping->batch, 1U << mapping->group_shift);
    else
        PRINT(">, %u, %u, %u, %u", mapping->kept != 0 ? mapping->kept : mapping->order[0],
              mapping->batch_index, mapping->batch, stfi_batch_step(mapping));
    if (mapping->kept != 0)
        PRINT(", %u, %d", 1U << mapping->group_shift, mapping->kept >> mapping->order[0] & 1);
    PRINT(">");
}

static void write_box_type(struct stfi_text *text, const struct stfi_kernel *kernel,
                           const struct stfi_box_mapping *mapping) {
    PRINT("stf_box_<%s, %u, %d, %u, %u, %u, %d, %d", stfi_index_type(kernel), mapping->rank,
          mapping->small_indices, mapping->batch, mapping->batch_index, stfi_batch_step(mapping),
          mapping->order_varies, mapping->interleaves);
    write_order(text, mapping);
    PRINT(">");
}

static void write_frame_parts(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t b = 0; kernel->grid != STFI_GRID_GIVEN && !stfi_grid_is_strips(kernel->grid) &&
                         b < kernel->box_count;
         b++) {
        PRINT("const ");
        (kernel->boxes[b].mapping.has_teams ? write_teams_type : write_box_type)(
            text, kernel, &kernel->boxes[b].mapping);
        PRINT(" stf_b%u_ = {stf_f_.words + %u};\n", b, kernel->boxes[b].first_word);
    }
    for (uint32_t u = 0; u < kernel->use_count; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (use->strides == STFI_NONE)
            continue;
        PRINT("const auto stf_x%u_ = stf_indexing_of_<%u", u, use->unit_dimension);
        if (stfi_by_count(use->param) != 0)
            PRINT(", %u", stfi_by_mask(use->param));
        PRINT(">(stf_f_.words + %u", use->strides);
        if (use->extents != STFI_NONE)
            PRINT(", stf_f_.words + %u", use->extents);
        PRINT(");\n");
    }
}

static void write_signature(struct stfi_text *text, const struct stfi_kernel *kernel,
                            const char *name) {
    PRINT("extern \"C\" __global__ void ");
    if (kernel->has_scans && stfi_kernel_is_batched(kernel))
        PRINT("__launch_bounds__(%u, %u) ", stfi_fixed_threads(kernel),
              STFI_MOST_THREADS / stfi_fixed_threads(kernel));
    else if (stfi_fixed_threads(kernel) != 0)
        PRINT("__launch_bounds__(%u) ", stfi_fixed_threads(kernel));
    else if (kernel->opening || kernel->grid == STFI_GRID_ONE_BLOCK)
        PRINT("__launch_bounds__(%d) ", STFI_MOST_THREADS);
    else if (kernel->has_room)
        PRINT("__launch_bounds__(%d, 1) ", STFI_PLAIN_THREADS);
    PRINT("%s(\n", name);
    for (uint32_t u = 0; u < kernel->use_count; u++) {
        if (kernel->uses[u].buffer == STFI_NONE)
            PRINT("const stf_y%u_ stf_v%u_,\n", u, u);
        else if (stfi_use_is_passed(kernel, u))
            PRINT("void *%sstf_p%u_,\n",
                  kernel->buffers[kernel->uses[u].buffer].restricted ? "__restrict__ " : "",
                  kernel->uses[u].buffer);
    }
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->buffers[k].use_count == 0)
            PRINT("void *stf_p%u_,\n", k);
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (stfi_buffer_is_hidden(kernel, k))
            PRINT("void *stf_q%u_,\n", k);
    PRINT("const stf_frame_<%s, %u> stf_f_%s%s) {\n", stfi_index_type(kernel), kernel->word_count,
          kernel->opening ? ",\nconst int64_t stf_limit_" : "",
          stfi_kernel_has_scratch(kernel) ? ",\nunsigned *stf_partials_" : "");
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_kernel_buffer *buffer = &kernel->buffers[k];
        const bool is_shared = buffer->home == STFI_IN_EACH_BLOCK || buffer->home == STFI_STAGED;
        if (is_shared)
            PRINT("__shared__ stf_bytes_<%d, %d> stf_h%u_;\n",
                  buffer->home == STFI_STAGED ? STFI_SMALL_INPUT_BYTES
                                              : STFI_MAX_FUSED_ELEMENT_BYTES,
                  STFI_MAX_ALIGNMENT, k);
        if (buffer->home != STFI_IN_REGISTERS && buffer->use_count != 0)
            PRINT("stf_r%u_ *const stf_d%u_ = (stf_r%u_ *)%s%u_;\n", k, k, k,
                  is_shared ? "&stf_h" : "stf_p", k);
    }
}

/* A grid that leaves room on the device lets its successor be launched at once. */
static void write_wait(struct stfi_text *text, const struct stfi_kernel *kernel) {
    stfi_write_prefetches(text, kernel);
    PRINT("stf_await_<%s>();\n", kernel->grid == STFI_GRID_ROWS ? "decltype(stf_b0_)::few_blocks"
                                 : kernel->size == STFI_TINY    ? "1"
                                                                : "0");
}

static void write_staging(struct stfi_text *text, const struct stfi_kernel *kernel) {
    bool any = false;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        if (kernel->buffers[k].home != STFI_STAGED)
            continue;
        PRINT("stf_stage_<stf_r%u_>(&stf_h%u_, stf_p%u_, stf_x%u_);\n", k, k, k,
              kernel->buffers[k].first_use);
        any = true;
    }
    if (any)
        PRINT("__syncthreads();\nstf_keep_order_();\n");
}

static void write_ordinary(struct stfi_text *text, const struct stfi_kernel *kernel) {
    PRINT("{\n");
    stfi_write_sweep(text, kernel, 0);
    if (kernel->grid == STFI_GRID_ROWS) {
        PRINT("}\n");
        return;
    }
    if (kernel->has_scans) {
        stfi_write_sweep_results(text, kernel, 0);
    } else if (kernel->sums_bytes != 0) {
        PRINT("if (!stf_fold_grid_<%s>(stf_own_, stf_partials_, stf_f_.counters)) return;\n",
              kernel->grid != STFI_GRID_GIVEN ? "true" : "false");
        stfi_write_sweep_results(text, kernel, 0);
    } else if (kernel->sweep_count > 1) {
        PRINT("if (!stf_ends_last_(stf_f_.counters)) return;\n");
    }
    for (uint32_t s = 1; s < kernel->sweep_count; s++) {
        PRINT("}\n{\n");
        stfi_write_sweep(text, kernel, s);
    }
    PRINT("}\n");
}

static void write_one_block(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t s = 0; s < kernel->sweep_count; s++) {
        PRINT("%s%s{\n", s != 0 ? "__syncthreads();\n" : "",
              kernel->sweeps[s].alone ? "if (threadIdx.x == 0) " : "");
        stfi_write_sweep(text, kernel, s);
        if (kernel->sweeps[s].sums_bytes != 0) {
            PRINT("stf_fold_block_<true>(stf_own_);\nif (threadIdx.x == 0) {\n");
            stfi_write_sweep_results(text, kernel, s);
            PRINT("}\n");
        }
        PRINT("}\n");
    }
}

static void write_totals(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s) {
    PRINT("stf_totals_<stf_g%u_>(stf_partials_, %zu, stf_index_)", s,
          kernel->sweeps[s].sums_before);
}

/* The first finishes the reductions of the sweeps from *first up to `end`. */
static void write_barriers(struct stfi_text *text, const struct stfi_kernel *kernel, unsigned count,
                           uint32_t *first, uint32_t end) {
    for (; count > 0; count--) {
        PRINT("__syncthreads();\nif (threadIdx.x < 32) {\n");
        PRINT("if (threadIdx.x == 0) stf_meet_(stf_f_.counters);\n__syncwarp();\n");
        for (; *first < end; ++*first) {
            if (kernel->sweeps[*first].sums_bytes == 0)
                continue;
            PRINT("{\nconst auto stf_own_ = stf_gather_(");
            write_totals(text, kernel, *first);
            PRINT(");\nif (threadIdx.x == 0) {\n");
            stfi_write_sweep_results(text, kernel, *first);
            PRINT("}\n}\n");
        }
        PRINT("}\n__syncthreads();\n");
    }
}

static void write_iteration(struct stfi_text *text, const struct stfi_kernel *kernel) {
    uint32_t first_open = 0;
    for (uint32_t s = 0; s < kernel->sweep_count; s++) {
        const struct stfi_sweep *sweep = &kernel->sweeps[s];
        write_barriers(text, kernel, sweep->barriers, &first_open, s);
        PRINT(sweep->alone ? "__syncthreads();\nif (threadIdx.x == 0) {\n" : "{\n");
        stfi_write_sweep(text, kernel, s);
        if (sweep->sums_bytes != 0) {
            PRINT("stf_leave_total_(stf_own_, ");
            write_totals(text, kernel, s);
            PRINT(");\n");
        }
        PRINT(sweep->alone ? "}\n__syncthreads();\n" : "}\n");
    }
    write_barriers(text, kernel, kernel->last_barriers, &first_open, kernel->sweep_count);
}

/* The barrier at the start keeps the first block from storing a scalar that another has yet to
 * load. */
static void write_resident(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->buffers[k].home == STFI_IN_EACH_BLOCK)
            PRINT("if (threadIdx.x == 0) *stf_d%u_ = *(stf_r%u_ *)stf_p%u_;\n", k, k, k);
    PRINT("stf_sync_grid_(stf_f_.counters);\n");
    PRINT("int64_t stf_index_ = 0;\nbool stf_goes_on_ = true;\n");
    PRINT("#pragma unroll 1\nfor (;; stf_index_++) {\nstf_keep_order_();\n");
    if (kernel->condition != STFI_NONE)
        PRINT("stf_goes_on_ = stf_holds_(*stf_d%u_);\n", kernel->condition);
    PRINT("if (!stf_goes_on_ || stf_index_ >= stf_limit_) break;\n");
    if (kernel->buffers[kernel->index].use_count != 0)
        PRINT("__syncthreads();\nif (threadIdx.x == 0) stf_copy_(*stf_d%u_, stf_index_);\n"
              "__syncthreads();\n",
              kernel->index);
    write_iteration(text, kernel);

    PRINT("}\nif (blockIdx.x != 0 || threadIdx.x != 0) return;\n");
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->buffers[k].home == STFI_IN_EACH_BLOCK && k != kernel->index)
            PRINT("*(stf_r%u_ *)stf_p%u_ = *stf_d%u_;\n", k, k, k);
    PRINT("*(int64_t *)stf_p%u_ = stf_index_;\n", kernel->index);
    if (kernel->capped != STFI_NONE)
        PRINT("*(int32_t *)stf_p%u_ = stf_goes_on_;\n", kernel->capped);
}

/* Profilers show it, so it has as many of the loops' names as fit. */
static void name_kernel(const struct stfi_kernel *kernel, struct stfi_program *program) {
    const char *prefix = kernel->stage_count == 1 ? "stf_loop_" : "stf_fused_";
    if (kernel->opening)
        prefix = "stf_resident_";
    if (stfi_grid_is_strips(kernel->grid))
        prefix = "stf_stencil_";
    for (uint32_t l = 0; l < kernel->stage_count; l++) {
        const size_t length = strlen(program->kernel);
        if (kernel->stages[l].unit == l)
            stfi_make_identifier(program->kernel + length, sizeof program->kernel - length,
                                 l == 0 ? prefix : "_",
                                 kernel->stages[l].description->loop->source.site.name);
    }
}

stf_status stfi_generate_body(const struct stfi_description *description, struct stfi_text *text,
                              struct stfi_program *program, struct stfi_error *error) {
    *program = (struct stfi_program){.arithmetic = description->arithmetic};
    stfi_make_identifier(program->kernel, sizeof program->kernel, "stf_loop_",
                         description->loop->source.site.name);
    stfi_write_unit(text, description, 0, false, false);
    program->text = text->buffer.bytes;
    return text->failed ? stfi_fail_host_memory(error, "a kernel's source") : STF_OK;
}

stf_status stfi_generate(const struct stfi_kernel *kernel, struct stfi_text *text,
                         struct stfi_program *program, struct stfi_error *error) {
    *program = (struct stfi_program){.arithmetic = kernel->stages[0].description->arithmetic,
                                     .is_long = stfi_grid_is_strips(kernel->grid)};
    name_kernel(kernel, program);
    if (stfi_grid_is_strips(kernel->grid))
        PRINT("#include \"" STFI_STRIPS "\"\n");
    if (kernel->boxes[0].mapping.has_teams)
        PRINT("#include \"%s\"\n", kernel->has_scans ? STFI_SCANS : STFI_TEAMS);
    for (uint32_t l = 0; l < kernel->stage_count; l++) {
        const struct stfi_description *description = kernel->stages[l].description;
        program->calls_subroutine |= description->calls_subroutine;
        program->alone |= !stfi_loop_is_expanded(description->loop);
        if (kernel->stages[l].unit == l)
            stfi_write_unit(text, description, l, kernel->wide, stfi_grid_is_strips(kernel->grid));
    }
    PRINT("namespace stf_ { namespace " STFI_SCOPE " {\n");
    write_types(text, kernel);
    write_signature(text, kernel, program->kernel);
    write_frame_parts(text, kernel);
    if (kernel->awaits)
        write_wait(text, kernel);
    write_staging(text, kernel);
    if (stfi_grid_is_strips(kernel->grid))
        stfi_write_strips(text, kernel);
    else if (kernel->opening)
        write_resident(text, kernel);
    else if (kernel->grid == STFI_GRID_ONE_BLOCK)
        write_one_block(text, kernel);
    else
        write_ordinary(text, kernel);
    PRINT("}\n}}\n");
    program->text = text->buffer.bytes;
    return text->failed ? stfi_fail_host_memory(error, "a kernel's source") : STF_OK;
}
