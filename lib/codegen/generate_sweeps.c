#include "lib/codegen/generate_sweeps.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)
#define FOR_BATCH                                                                                  \
    "#pragma unroll\nfor (int stf_n_ = 0; stf_n_ < stf_batch_; stf_n_++)\nif (stf_n_ < "           \
    "stf_exist_)\n"

#define FOR_USES(u, range) for (uint32_t u = (range)->first_use; (u) < (range)->end_use; (u)++)

static bool reduces(const struct stfi_kernel *kernel, uint32_t stage) {
    return kernel->stages[stage].description->reduction_count != 0;
}

static const struct stfi_box_mapping *mapping_of(const struct stfi_kernel *kernel,
                                                 const struct stfi_sweep *sweep) {
    return &kernel->boxes[sweep->box].mapping;
}

void stfi_write_sweep_sums(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s) {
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
    PRINT("stf_around_<%s", stfi_index_type(kernel));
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
    else if (kind == STF_PARAM_BINS)
        PRINT(", stf_x%u_, stf_k%u_", u, u);
    else if (stfi_param_is_array(kind))
        PRINT(use->param->alignment > sizeof(uint64_t)
                  ? ", stf_x%u_, stf_aligned_((stf_y%u_ *)stf_d%u_)"
                  : ", stf_x%u_, (stf_y%u_ *)stf_d%u_",
              u, u, use->buffer);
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
    FOR_USES (u, stage)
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
    FOR_USES (u, &kernel->stages[l]) {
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
    FOR_USES (u, &kernel->stages[l])
        if (kernel->uses[u].producer != STFI_NONE &&
            kernel->uses[kernel->uses[u].producer].stage >= first)
            return true;
    return false;
}

static void write_operation(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u) {
    PRINT("stf_u%u_::stf_op%u_", kernel->stages[kernel->uses[u].stage].unit,
          kernel->uses[u].position);
}

static void write_scans(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t l) {
    FOR_USES (u, &kernel->stages[l]) {
        const stf_param_kind kind = kernel->uses[u].param->kind;
        if (!stfi_param_scans(kind))
            continue;
        PRINT("stf_tiling_here_.template scan<");
        write_operation(text, kernel, u);
        PRINT(", %d, %zu>(stf_e%u_, stf_exist_);\n", kind == STF_PARAM_INCLUSIVE_SCAN,
              stfi_scan_words_before(kernel, u), kernel->uses[u].buffer);
    }
}

static void write_stages(struct stfi_text *text, const struct stfi_kernel *kernel,
                         const struct stfi_sweep *sweep) {
    for (uint32_t first = sweep->first_stage, end = first; first < sweep->end_stage; first = end) {
        PRINT(FOR_BATCH "{\n");
        do
            write_call(text, kernel, end++, false);
        while (end < sweep->end_stage && kernel->stages[end - 1].description->scans == 0 &&
               !awaits_row(kernel, end, first));
        PRINT("}\n");
        write_scans(text, kernel, end - 1);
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
    bool loads = false;
    for (const struct stfi_stage_use *use = first; use < end; use++) {
        const uint32_t k = use->buffer;
        loads |= use->loads;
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
    if (loads) /* or the compiler would move each past the branches of the points before */
        PRINT("if (stf_batch_ > 1) stf_keep_order_();\n");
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
    const bool may_use_memory = stfi_kernel_is_in_place(kernel) && !kernel->has_scans;
    if (may_use_memory) {
        PRINT("if constexpr (stf_batch_ == 1) {\nif (stf_exist_ != 0) ");
        write_call(text, kernel, sweep->first_stage, true);
        PRINT("} else\n");
    }
    PRINT("{\n");
    if (!may_use_memory || mapping_of(kernel, sweep)->batch > 1)
        write_batch(text, kernel, sweep);
    PRINT("}\n}");
}

void stfi_write_sweep_results(struct stfi_text *text, const struct stfi_kernel *kernel,
                              uint32_t s) {
    FOR_USES (u, &kernel->sweeps[s]) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (!stfi_param_reduces(use->param->kind))
            continue;
        /* In a resident kernel every block has the total. */
        if (kernel->opening && kernel->buffers[use->buffer].home == STFI_IN_MEMORY)
            PRINT("if (blockIdx.x == 0) ");
        write_result(text, kernel, u);
    }
}

static void write_scalars(struct stfi_text *text, const struct stfi_kernel *kernel,
                          const struct stfi_sweep *sweep) {
    PRINT("stf_keep_order_();\n");
    FOR_USES (u, sweep) {
        const stf_param *param = kernel->uses[u].param;
        if (stfi_param_is_scalar(param->kind))
            stfi_write_scalar(text, kernel, u);
        if (param->kind == STF_PARAM_UPPER_BOUND && sweep->cut != STFI_NONE &&
            stfi_bounded_index(param) == stfi_bounded_index(kernel->uses[sweep->cut].param))
            PRINT("static_assert(stf_is_same_<stf_y%u_, stf_y%u_>, \"the bounds are one\");\n", u,
                  sweep->cut);
    }
}

static void write_box(struct stfi_text *text, const struct stfi_kernel *kernel,
                      const struct stfi_sweep *sweep) {
    PRINT("stf_b%u_", sweep->box);
    if (sweep->cut != STFI_NONE)
        PRINT(".below<%u>(stf_bound_of_(stf_v%u_))",
              stfi_bounded_index(kernel->uses[sweep->cut].param), sweep->cut);
}

/* A function that takes what a sweep's does, and prefetches the elements that some sweeps load. */
static void write_prefetches(struct stfi_text *text, const struct stfi_kernel *kernel,
                             uint32_t first_sweep, uint32_t end_sweep) {
    PRINT("[&](auto stf_size_, const auto stf_i_, const int stf_exist_ = 1) {\n"
          "constexpr int stf_batch_ = decltype(stf_size_)::value;\n");
    for (const struct stfi_sweep *sweep = kernel->sweeps + first_sweep;
         sweep < kernel->sweeps + end_sweep; sweep++) {
        FOR_USES (u, sweep) {
            if (!kernel->uses[u].loads)
                continue;
            PRINT(FOR_BATCH "stf_prefetch_(stf_d%u_ + stf_offset_of_(stf_x%u_, ",
                  kernel->uses[u].buffer, u);
            write_indices(text, mapping_of(kernel, sweep), false);
            PRINT("));\n");
        }
    }
    PRINT("}");
}

void stfi_write_prefetches(struct stfi_text *text, const struct stfi_kernel *kernel) {
    if (kernel->grid == STFI_GRID_ROWS) {
        PRINT("stf_b0_.prefetch(");
        write_prefetches(text, kernel, 0, 1);
        PRINT(", ");
        write_prefetches(text, kernel, 1, kernel->sweep_count);
        PRINT(");\n");
    }
    for (uint32_t s = 0; kernel->grid == STFI_GRID_ONE_BLOCK && s < kernel->sweep_count; s++) {
        PRINT("stf_b%u_.stride(", kernel->sweeps[s].box);
        write_prefetches(text, kernel, s, s + 1);
        PRINT(");\n");
    }
}

static void write_rows(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const bool holds = kernel->boxes[0].mapping.holds;
    write_box(text, kernel, kernel->sweeps);
    PRINT(holds ? ".hold(stf_own_, " : ".reduce(stf_own_, stf_partials_, stf_f_.counters, ");
    write_points(text, kernel, kernel->sweeps);
    PRINT(", [&](const auto stf_i_) {\n");
    if (!holds)
        stfi_write_sweep_results(text, kernel, 0);
    for (uint32_t s = 1; s < kernel->sweep_count; s++) {
        write_scalars(text, kernel, &kernel->sweeps[s]);
        write_points(text, kernel, &kernel->sweeps[s]);
        PRINT("(stf_count_<1>(), stf_b0_.of_row(stf_i_));\n");
    }
    PRINT("});\n");
}

static void write_scan(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const size_t words = stfi_scan_words_before(kernel, kernel->use_count);
    const bool has_sums = kernel->sums_bytes != 0;
    PRINT("auto stf_tiling_here_ = stf_tiling_of_(");
    write_box(text, kernel, kernel->sweeps);
    PRINT(", stf_partials_, %zu%s, stf_f_.counters);\nstf_tiling_here_.run(", words,
          has_sums ? " + stf_words_<stf_g0_>::count" : "");
    write_prefetches(text, kernel, 0, 1);
    PRINT(", ");
    write_points(text, kernel, kernel->sweeps);
    PRINT(", [&] {");
    if (has_sums)
        PRINT("stf_tiling_here_.leave_sums(stf_own_, %zu);", words);
    PRINT("});\nif (!stf_tiling_here_.ends_last()) return;\n");
    if (has_sums)
        PRINT("stf_tiling_here_.gather_sums(stf_own_, %zu);\n", words);
    PRINT("if (threadIdx.x != 0) return;\n");
}

static bool starts_bins(const struct stfi_stage_use *use) {
    return use->param->kind == STF_PARAM_BINS && !use->param->accumulate;
}

/* Sets the results that do not accumulate to the identity. Returns whether there are any. */
static bool write_start_of_results(struct stfi_text *text, const struct stfi_kernel *kernel) {
    bool any = false;
    FOR_USES (u, kernel->sweeps) {
        if (!starts_bins(&kernel->uses[u]))
            continue;
        PRINT("%sif (stf_most_ < stf_element_count_(stf_x%u_)) stf_most_ = "
              "stf_element_count_(stf_x%u_);\n",
              any ? "" : "uint64_t stf_most_ = 0;\n", u, u);
        any = true;
    }
    if (!any)
        return false;
    PRINT(
        "stf_prepare_(stf_f_.counters, stf_most_, [&](uint64_t stf_first_, uint64_t stf_end_) {\n");
    FOR_USES (u, kernel->sweeps) {
        if (!starts_bins(&kernel->uses[u]))
            continue;
        PRINT("stf_start_bins_<");
        write_operation(text, kernel, u);
        PRINT(", %s>((stf_y%u_ *)stf_d%u_, stf_x%u_, stf_first_, stf_end_);\n",
              stfi_index_type(kernel), u, kernel->uses[u].buffer, u);
    }
    PRINT("});\n");
    return true;
}

/* Returns whether the points combine with any result directly. */
static bool write_start_of_bins(struct stfi_text *text, const struct stfi_kernel *kernel) {
    bool is_direct = false;
    FOR_USES (u, kernel->sweeps) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (use->param->kind != STF_PARAM_BINS)
            continue;
        PRINT(use->copies != 0 ? "__shared__ stf_block_bins_<" : "stf_bins_<");
        write_operation(text, kernel, u);
        if (use->copies != 0)
            PRINT(", %u, %u> stf_m%u_[1];\nauto stf_k%u_ = stf_m%u_->begin<%s>();\n",
                  use->bins_class, use->copies, u, u, u, stfi_index_type(kernel));
        else
            PRINT(", %s> stf_k%u_ = {(stf_y%u_ *)stf_d%u_, 0};\n", stfi_index_type(kernel), u, u,
                  use->buffer);
        is_direct |= use->copies == 0;
    }
    return is_direct;
}

static void write_binned_sweep(struct stfi_text *text, const struct stfi_kernel *kernel) {
    static const char wait[] = "stf_await_prepared_(stf_f_.counters, stf_most_);\n";
    const bool is_direct = write_start_of_bins(text, kernel);
    const bool prepares = write_start_of_results(text, kernel);
    PRINT("%s", prepares && is_direct ? wait : "__syncthreads();\n");
    write_box(text, kernel, kernel->sweeps);
    PRINT(".stride(");
    write_points(text, kernel, kernel->sweeps);
    PRINT(");\n");
    FOR_USES (u, kernel->sweeps)
        if (kernel->uses[u].param->kind == STF_PARAM_BINS)
            PRINT("stf_k%u_.pass_on();\n", u);
    PRINT("%s", prepares && !is_direct ? wait : "__syncthreads();\n");
    FOR_USES (u, kernel->sweeps)
        if (kernel->uses[u].copies != 0)
            PRINT("stf_m%u_->end((stf_y%u_ *)stf_d%u_);\n", u, u, kernel->uses[u].buffer);
}

static void write_tile_copies(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t u = 0; u < kernel->use_count; u++)
        if (kernel->uses[u].is_tiled)
            PRINT("__shared__ stf_raw_<stf_y%u_> stf_m%u_[32 * decltype(stf_b0_)::pitch];\n"
                  "stf_b0_.copy(stf_m%u_, (const stf_raw_<stf_y%u_> *)stf_d%u_, stf_x%u_);\n",
                  u, u, u, u, kernel->uses[u].buffer, u);
}

static void write_plain_sweep(struct stfi_text *text, const struct stfi_kernel *kernel,
                              const struct stfi_sweep *sweep) {
    const bool covers = kernel->grid == STFI_GRID_COVERS || kernel->grid == STFI_GRID_TILES;
    write_tile_copies(text, kernel);
    write_box(text, kernel, sweep);
    PRINT(".%s(", sweep->alone ? "run_alone" : covers ? "cover" : "stride");
    write_points(text, kernel, sweep);
    PRINT(");\n");
}

void stfi_write_sweep(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s) {
    const struct stfi_sweep *sweep = &kernel->sweeps[s];
    write_scalars(text, kernel, sweep);
    if (sweep->sums_bytes != 0)
        PRINT("stf_g%u_ stf_own_;\nstf_own_.stf_start_();\n", s);
    if (kernel->grid == STFI_GRID_GIVEN) {
        PRINT("const stf_team_ stf_all_ = stf_team_of_(stf_f_.counters, stf_f_.words);\n");
        write_call(text, kernel, sweep->first_stage, true);
    } else if (kernel->grid == STFI_GRID_ROWS) {
        write_rows(text, kernel);
    } else if (kernel->has_scans && s == 0) {
        write_scan(text, kernel);
    } else if (kernel->has_bins && s == 0) {
        write_binned_sweep(text, kernel);
    } else {
        write_plain_sweep(text, kernel, sweep);
    }
}
