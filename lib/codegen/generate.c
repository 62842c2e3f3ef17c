/* Names in the generated text:
 *     buffer k   is passed as stf_p<k>_, has the type stf_r<k>_, and lies at stf_d<k>_
 *     use u      has the type stf_y<u>_ and the indexing stf_x<u>_. Where the body takes a copy,
 *                that is stf_v<u>_. Its tile is stf_m<u>_, and its row's result stf_z<u>_
 *     box b      is stf_b<b>_
 *     sweep s    has the accumulators stf_g<s>_, in which those of stage l are stf_l<l>_
 *
 * Stages may give one buffer different types, so a fused kernel holds elements as raw bytes. A
 * kernel that works in place has one use for each buffer, and keeps its type. */
#include "lib/codegen/generate.h"

#include "lib/codegen/generate_strips.h"
#include "lib/codegen/unit.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)
#define FOR_BATCH                                                                                  \
    "#pragma unroll\nfor (int stf_n_ = 0; stf_n_ < stf_batch_; stf_n_++)\nif (stf_n_ < "           \
    "stf_exist_)\n"

/* Sweeps. */

static bool reduces(const struct stfi_kernel *kernel, uint32_t stage) {
    return kernel->stages[stage].description->reduction_count != 0;
}

static const struct stfi_box_mapping *mapping_of(const struct stfi_kernel *kernel,
                                                 const struct stfi_sweep *sweep) {
    return &kernel->boxes[sweep->box].mapping;
}

static void write_sweep_sums(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s) {
    const struct stfi_sweep *sweep = &kernel->sweeps[s];
    PRINT("struct stf_g%u_ {\n", s);
    for (uint32_t l = sweep->first_stage; l < sweep->end_stage; l++)
        if (reduces(kernel, l))
            PRINT("stf_u%u_::stf_sums_ stf_l%u_;\n", kernel->stages[l].unit, l);
    PRINT("void stf_start_() {\n");
    for (uint32_t l = sweep->first_stage; l < sweep->end_stage; l++)
        if (reduces(kernel, l))
            PRINT("stf_l%u_.stf_start_();\n", l);
    PRINT("}\nvoid stf_fold_(const stf_g%u_ &stf_other_) {\n", s);
    for (uint32_t l = sweep->first_stage; l < sweep->end_stage; l++)
        if (reduces(kernel, l))
            PRINT("stf_l%u_.stf_fold_(stf_other_.stf_l%u_);\n", l, l);
    PRINT("}\n};\nstatic_assert(sizeof(stf_g%u_) <= %zu, \"its scratch holds it\");\n", s,
          sweep->sums_bytes);
}

static const char *index_type(const struct stfi_kernel *kernel) {
    return kernel->wide ? "int64_t" : "int";
}

/* Those of the point stf_i_, in memory. Otherwise of point stf_n_ of the batch that starts there.
 */
static void write_indices(struct stfi_text *text, const struct stfi_box_mapping *mapping,
                          bool in_memory) {
    for (unsigned d = 0; d < mapping->rank; d++) {
        PRINT("%sstf_i_.index[%u]", d == 0 ? "" : ", ", d);
        if (!in_memory && d == mapping->batch_index)
            PRINT(" + %u * stf_n_", stfi_batch_step(mapping));
    }
}

void stfi_write_around(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u) {
    const struct stfi_stage_use *use = &kernel->uses[u];
    PRINT("stf_around_<%s", index_type(kernel));
    for (unsigned d = 0; d < kernel->stages[use->stage].description->rank; d++)
        PRINT(", %d, %d", stfi_reach(use->param, d)[0], stfi_reach(use->param, d)[1]);
    PRINT(">(stf_x%u_, ", u);
}

static void write_neighbourhood(struct stfi_text *text, const struct stfi_kernel *kernel,
                                uint32_t u, bool in_memory) {
    const struct stfi_stage_use *use = &kernel->uses[u];
    PRINT(", ");
    stfi_write_around(text, kernel, u);
    write_indices(text, mapping_of(kernel, &kernel->sweeps[kernel->stages[use->stage].sweep]),
                  in_memory);
    PRINT("), (stf_y%u_ *)stf_d%u_", u, use->buffer);
}

static void write_input_by(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u,
                           bool in_memory) {
    const struct stfi_stage_use *use = &kernel->uses[u];
    if (use->producer != STFI_NONE) {
        PRINT(", stf_as_<stf_y%u_>(stf_z%u_)", u, use->producer);
    } else if (use->is_tiled) {
        PRINT(", stf_as_<stf_y%u_>(stf_m%u_[stf_b0_.own(%s)])", u, u, in_memory ? "0" : "stf_n_");
    } else if (in_memory) {
        PRINT(", ((stf_y%u_ *)stf_d%u_)[stf_offset_(stf_x%u_, stf_i_)]", u, use->buffer, u);
    } else {
        PRINT(", ((stf_y%u_ *)stf_d%u_)[stf_offset_of_(stf_x%u_, ", u, use->buffer, u);
        write_indices(text, mapping_of(kernel, &kernel->sweeps[kernel->stages[use->stage].sweep]),
                      false);
        PRINT(")]");
    }
}

void stfi_write_scalar(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u) {
    PRINT(stfi_kernel_is_in_place(kernel) ? "const stf_r%u_ stf_v%u_ = *stf_d%u_;\n"
                                          : "const auto stf_v%u_ = stf_as_<stf_y%u_>(*stf_d%u_);\n",
          stfi_kernel_is_in_place(kernel) ? kernel->uses[u].buffer : u, u, kernel->uses[u].buffer);
}

void stfi_write_argument(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u,
                         bool in_memory) {
    const struct stfi_stage_use *use = &kernel->uses[u];
    const stf_param_kind kind = use->param->kind;
    const char *address = kind == STF_PARAM_EACH_IN ? "" : "&";
    if (stfi_param_is_uniform(kind))
        PRINT(", stf_v%u_%s", u,
              stfi_small_values(&kernel->stages[use->stage]) >> use->position & 1 ? " & stf_small_"
                                                                                  : "");
    else if (kind == STF_PARAM_EACH_IN_BY)
        write_input_by(text, kernel, u, in_memory);
    else if (stfi_param_has_reach(kind))
        write_neighbourhood(text, kernel, u, in_memory);
    else if (stfi_param_is_array(kind))
        PRINT(", stf_x%u_, (stf_y%u_ *)stf_d%u_", u, u, use->buffer);
    else if (stfi_param_is_each(kind) && in_memory)
        PRINT(", %sstf_d%u_[stf_offset_(stf_x%u_, stf_i_)]", address, use->buffer, u);
    else if (stfi_param_is_each(kind) && stfi_kernel_is_in_place(kernel))
        PRINT(", %sstf_e%u_[stf_n_]", address, use->buffer);
    else if (stfi_param_is_each(kind))
        PRINT(", %sstf_v%u_", address, u);
    else
        PRINT(", &stf_own_.stf_l%u_.stf_s%u_", use->stage, use->position);
}

/* For the point stf_i_, in memory. Otherwise for point stf_n_ of the batch that starts there, whose
 * element of buffer k is stf_e<k>_[stf_n_]. */
static void write_call(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t l,
                       bool in_memory) {
    const struct stfi_stage *stage = &kernel->stages[l];
    const struct stfi_box_mapping *mapping = mapping_of(kernel, &kernel->sweeps[stage->sweep]);
    const unsigned rank = mapping->rank;
    for (uint32_t u = stage->first_use; !stfi_kernel_is_in_place(kernel) && u < stage->end_use; u++)
        if (stfi_param_is_each(kernel->uses[u].param->kind))
            PRINT("auto stf_v%u_ = stf_as_<stf_y%u_>(stf_e%u_[stf_n_]);\n", u, u,
                  kernel->uses[u].buffer);

    PRINT("stf_u%u_::stf_body_(%s", stage->unit, rank == 0 ? "stf_all_" : "");
    write_indices(text, mapping, in_memory);
    for (uint32_t u = stage->first_use; u < stage->end_use; u++)
        stfi_write_argument(text, kernel, u, in_memory);
    PRINT(");\n");

    for (uint32_t u = stage->first_use; !stfi_kernel_is_in_place(kernel) && u < stage->end_use; u++)
        if (stfi_param_is_each(kernel->uses[u].param->kind) && stfi_stage_writes(&kernel->uses[u]))
            PRINT("stf_copy_(stf_e%u_[stf_n_], stf_v%u_);\n", kernel->uses[u].buffer, u);
}

/* A row's is that of the point stf_i_. */
static void write_result_address(struct stfi_text *text, const struct stfi_kernel *kernel,
                                 uint32_t u) {
    PRINT("(stf_y%u_ *)stf_d%u_", u, kernel->uses[u].buffer);
    if (kernel->grid == STFI_GRID_ROWS)
        PRINT(" + stf_offset_(stf_x%u_, stf_i_)", u);
}

static void write_result(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u) {
    PRINT("stf_own_.stf_l%u_.stf_store%u_(", kernel->uses[u].stage, kernel->uses[u].position);
    write_result_address(text, kernel, u);
    PRINT(");\n");
}

/* Stores the results of a stage for the row that a team holds, and gives them to all its threads.
 */
static void write_held_results(struct stfi_text *text, const struct stfi_kernel *kernel,
                               uint32_t l) {
    PRINT("stf_b0_.fold_team(stf_own_.stf_l%u_);\n", l);
    for (uint32_t u = kernel->stages[l].first_use; u < kernel->stages[l].end_use; u++) {
        if (!stfi_param_reduces(kernel->uses[u].param->kind))
            continue;
        PRINT("stf_raw_<stf_y%u_> stf_z%u_ = {};\nif (stf_b0_.lane() == 0 && stf_exist_ != 0) {\n",
              u, u);
        write_result(text, kernel, u);
        PRINT("stf_copy_(stf_z%u_, *(", u);
        write_result_address(text, kernel, u);
        PRINT("));\n}\nstf_z%u_ = stf_b0_.share<%u>(stf_z%u_);\n", u, u, u);
    }
}

/* Whether the stage reads the result of one from `first` on. */
static bool awaits_row(const struct stfi_kernel *kernel, uint32_t l, uint32_t first) {
    for (uint32_t u = kernel->stages[l].first_use; u < kernel->stages[l].end_use; u++)
        if (kernel->uses[u].producer != STFI_NONE &&
            kernel->uses[kernel->uses[u].producer].stage >= first)
            return true;
    return false;
}

static void write_stages(struct stfi_text *text, const struct stfi_kernel *kernel,
                         const struct stfi_sweep *sweep) {
    for (uint32_t first = sweep->first_stage, end = first; first < sweep->end_stage; first = end) {
        PRINT(FOR_BATCH "{\n");
        for (; end < sweep->end_stage && !awaits_row(kernel, end, first); end++)
            write_call(text, kernel, end, false);
        PRINT("}\n");
        for (uint32_t l = first; mapping_of(kernel, sweep)->holds && l < end; l++)
            if (reduces(kernel, l))
                write_held_results(text, kernel, l);
    }
}

static void write_batch(struct stfi_text *text, const struct stfi_kernel *kernel,
                        const struct stfi_sweep *sweep) {
    const struct stfi_box_mapping *mapping = mapping_of(kernel, sweep);
    const struct stfi_stage_use *first = &kernel->uses[sweep->first_use];
    const struct stfi_stage_use *end = &kernel->uses[sweep->end_use];
    for (const struct stfi_stage_use *use = first; use < end; use++) {
        const uint32_t k = use->buffer;
        if (use->moves)
            PRINT("stf_plain_<stf_r%u_> stf_e%u_[stf_batch_]%s;\n", k, k,
                  stfi_kernel_is_in_place(kernel) ? "" : " = {}");
        const uint32_t u = (uint32_t)(use - kernel->uses);
        if (use->loads || use->stores)
            PRINT("auto stf_a%u_ = stf_d%u_ + stf_offset_(stf_x%u_, stf_i_);\n"
                  "const auto stf_s%u_ = %u * stf_x%u_.stride[%u];\n",
                  k, k, u, k, stfi_batch_step(mapping), u, mapping->batch_index);
        if (use->loads)
            PRINT(FOR_BATCH "stf_e%u_[stf_n_] = stf_a%u_[stf_s%u_ * stf_n_];\n", k, k, k);
    }
    write_stages(text, kernel, sweep);
    for (const struct stfi_stage_use *use = first; use < end; use++)
        if (use->stores)
            PRINT(FOR_BATCH "stf_a%u_[stf_s%u_ * stf_n_] = stf_e%u_[stf_n_];\n", use->buffer,
                  use->buffer, use->buffer);
}

/* The function that runs a point, or a batch of them. */
static void write_points(struct stfi_text *text, const struct stfi_kernel *kernel,
                         const struct stfi_sweep *sweep) {
    const bool has_teams = mapping_of(kernel, sweep)->has_teams;
    PRINT("[&](auto stf_size_, const auto stf_i_%s) {\n"
          "constexpr int stf_batch_ = decltype(stf_size_)::value%s;\n",
          has_teams ? ", const int stf_exist_" : "", has_teams ? "" : ", stf_exist_ = stf_batch_");
    if (stfi_kernel_is_in_place(kernel)) {
        PRINT("if constexpr (stf_batch_ == 1) {\nif (stf_exist_ != 0) ");
        write_call(text, kernel, sweep->first_stage, true);
        PRINT("} else\n");
    }
    PRINT("{\n");
    if (!stfi_kernel_is_in_place(kernel) || mapping_of(kernel, sweep)->batch > 1)
        write_batch(text, kernel, sweep);
    PRINT("}\n}");
}

static void write_sweep_results(struct stfi_text *text, const struct stfi_kernel *kernel,
                                uint32_t s) {
    for (uint32_t u = kernel->sweeps[s].first_use; u < kernel->sweeps[s].end_use; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (!stfi_param_reduces(use->param->kind))
            continue;
        /* In a resident kernel every block has the total. */
        if (kernel->opening && kernel->buffers[use->buffer].home == STFI_IN_MEMORY)
            PRINT("if (blockIdx.x == 0) ");
        write_result(text, kernel, u);
    }
}

static void write_rows(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const bool holds = kernel->boxes[0].mapping.holds;
    PRINT(holds ? "stf_b0_.hold(stf_own_, "
                : "stf_b0_.reduce(stf_own_, stf_partials_, stf_f_.counters, ");
    write_points(text, kernel, kernel->sweeps);
    if (!holds) {
        PRINT(", [&](const auto stf_i_) {\n");
        write_sweep_results(text, kernel, 0);
        PRINT("}");
    }
    PRINT(");\n");
}

static void write_tile_copies(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t u = 0; u < kernel->use_count; u++)
        if (kernel->uses[u].is_tiled)
            PRINT("__shared__ stf_raw_<stf_y%u_> stf_m%u_[32 * decltype(stf_b0_)::pitch];\n"
                  "stf_b0_.copy(stf_m%u_, (const stf_raw_<stf_y%u_> *)stf_d%u_, stf_x%u_);\n",
                  u, u, u, u, kernel->uses[u].buffer, u);
}

/* Leaves the thread's accumulators in stf_own_, unless it has rows, whose results it stores. It
 * needs a scope of its own. */
static void write_sweep(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s) {
    const struct stfi_sweep *sweep = &kernel->sweeps[s];
    PRINT("stf_keep_order_();\n");
    for (uint32_t u = sweep->first_use; u < sweep->end_use; u++)
        if (kernel->uses[u].param->kind == STF_PARAM_SCALAR)
            stfi_write_scalar(text, kernel, u);
    if (sweep->sums_bytes != 0)
        PRINT("stf_g%u_ stf_own_;\nstf_own_.stf_start_();\n", s);

    if (kernel->grid == STFI_GRID_GIVEN) {
        PRINT("const stf_team_ stf_all_ = stf_team_of_(stf_f_.counters, stf_f_.words);\n");
        write_call(text, kernel, sweep->first_stage, true);
        return;
    }
    if (kernel->grid == STFI_GRID_ROWS) {
        write_rows(text, kernel);
        return;
    }
    write_tile_copies(text, kernel);
    const char *shared =
        kernel->grid == STFI_GRID_COVERS || kernel->grid == STFI_GRID_TILES ? "cover" : "stride";
    PRINT("stf_b%u_.%s(", sweep->box, sweep->alone ? "run_alone" : shared);
    write_points(text, kernel, sweep);
    PRINT(");\n");
}

/* The kernel. */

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
            write_sweep_sums(text, kernel, s);
}

static void write_box_type(struct stfi_text *text, const struct stfi_kernel *kernel,
                           const struct stfi_box_mapping *mapping) {
    if (mapping->has_teams)
        PRINT("%s<stf_sides_<%s", mapping->kept != 0 ? "stf_rows_" : "stf_tiles_",
              index_type(kernel));
    else
        PRINT("stf_box_<%s, %u, %d, %u, %u, %u, %d", index_type(kernel), mapping->rank,
              mapping->small_indices, mapping->batch, mapping->batch_index,
              stfi_batch_step(mapping), mapping->order_varies);
    for (unsigned s = 0; s < mapping->rank; s++)
        PRINT(", %u", mapping->order[s]);
    if (mapping->has_teams)
        PRINT(">, %u, %u, %u, %u", mapping->kept != 0 ? mapping->kept : mapping->order[0],
              mapping->batch_index, mapping->batch, stfi_batch_step(mapping));
    if (mapping->kept != 0)
        PRINT(", %u, %d", 1U << mapping->group_shift, mapping->kept >> mapping->order[0] & 1);
    PRINT(">");
}

static void write_frame_parts(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t b = 0; kernel->grid != STFI_GRID_GIVEN && !stfi_grid_is_strips(kernel->grid) &&
                         b < kernel->box_count;
         b++) {
        PRINT("const ");
        write_box_type(text, kernel, &kernel->boxes[b].mapping);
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
    if (stfi_fixed_threads(kernel) != 0)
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
    PRINT("const stf_frame_<%s, %u> stf_f_%s%s) {\n", index_type(kernel), kernel->word_count,
          kernel->opening ? ",\nconst int64_t stf_limit_" : "",
          kernel->sums_bytes != 0 ? ",\nunsigned *stf_partials_" : "");
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_kernel_buffer *buffer = &kernel->buffers[k];
        if (buffer->home == STFI_IN_EACH_BLOCK)
            PRINT("__shared__ stf_bytes_<%d, %d> stf_h%u_;\n", STFI_MAX_FUSED_ELEMENT_BYTES,
                  STFI_MAX_ALIGNMENT, k);
        if (buffer->home != STFI_IN_REGISTERS && buffer->use_count != 0)
            PRINT("stf_r%u_ *const stf_d%u_ = (stf_r%u_ *)%s%u_;\n", k, k, k,
                  buffer->home == STFI_IN_EACH_BLOCK ? "&stf_h" : "stf_p", k);
    }
}

static void write_ordinary(struct stfi_text *text, const struct stfi_kernel *kernel) {
    PRINT("{\n");
    write_sweep(text, kernel, 0);
    if (kernel->sums_bytes != 0 && kernel->grid != STFI_GRID_ROWS) {
        PRINT("if (!stf_fold_grid_<%s>(stf_own_, stf_partials_, stf_f_.counters)) return;\n",
              kernel->grid != STFI_GRID_GIVEN ? "true" : "false");
        write_sweep_results(text, kernel, 0);
    } else if (kernel->sweep_count > 1) {
        PRINT("if (!stf_ends_last_(stf_f_.counters)) return;\n");
    }
    for (uint32_t s = 1; s < kernel->sweep_count; s++) {
        PRINT("}\n{\n");
        write_sweep(text, kernel, s);
    }
    PRINT("}\n");
}

static void write_one_block(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t s = 0; s < kernel->sweep_count; s++) {
        PRINT("%s%s{\n", s != 0 ? "__syncthreads();\n" : "",
              kernel->sweeps[s].alone ? "if (threadIdx.x == 0) " : "");
        write_sweep(text, kernel, s);
        if (kernel->sweeps[s].sums_bytes != 0) {
            PRINT("stf_fold_block_<true>(stf_own_);\nif (threadIdx.x == 0) {\n");
            write_sweep_results(text, kernel, s);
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
            write_sweep_results(text, kernel, *first);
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
        write_sweep(text, kernel, s);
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
    *program = (struct stfi_program){.arithmetic = kernel->stages[0].description->arithmetic};
    name_kernel(kernel, program);
    if (stfi_grid_is_strips(kernel->grid))
        PRINT("#include \"" STFI_STRIPS "\"\n");
    if (kernel->boxes[0].mapping.has_teams)
        PRINT("#include \"" STFI_TEAMS "\"\n");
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
        PRINT("stf_await_<%s>();\n", kernel->size == STFI_TINY ? "true" : "false");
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
