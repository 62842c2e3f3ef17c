#include "lib/fuse/step_source.h"

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)
#define FOR_BATCH "#pragma unroll\nfor (int stf_n_ = 0; stf_n_ < stf_batch_; stf_n_++)\n"

static bool reduces(const struct stfi_fused *fused, uint32_t loop) {
    return fused->loops[loop].member->traits.description->reduction_count != 0;
}

void stfi_write_step_sums(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s) {
    const struct stfi_fused_step *step = &fused->steps[s];
    PRINT("struct stf_g%u_ {\n", s);
    for (uint32_t l = step->first_loop; l < step->end_loop; l++)
        if (reduces(fused, l))
            PRINT("stf_u%u_::stf_sums_ stf_l%u_;\n", fused->loops[l].unit, l);
    PRINT("void stf_start_() {\n");
    for (uint32_t l = step->first_loop; l < step->end_loop; l++)
        if (reduces(fused, l))
            PRINT("stf_l%u_.stf_start_();\n", l);
    PRINT("}\nvoid stf_fold_(const stf_g%u_ &stf_other_) {\n", s);
    for (uint32_t l = step->first_loop; l < step->end_loop; l++)
        if (reduces(fused, l))
            PRINT("stf_l%u_.stf_fold_(stf_other_.stf_l%u_);\n", l, l);
    PRINT("}\n};\nstatic_assert(sizeof(stf_g%u_) <= %zu, \"its scratch holds it\");\n", s,
          step->sums_bytes);
}

static void write_argument(struct stfi_text *text, const struct stfi_fused *fused, uint32_t u) {
    const struct stfi_fused_use *use = &fused->uses[u];
    const stf_param_kind kind = use->param->kind;
    if (kind <= STF_PARAM_SCALAR)
        PRINT(", stf_v%u_", u);
    else if (stfi_param_is_whole(kind))
        PRINT(", stf_seen_from_(stf_f_.at[%u], stf_i_), (stf_y%u_ *)stf_d%u_", use->indexing, u,
              use->operand);
    else if (stfi_param_is_each(kind))
        PRINT(", %sstf_v%u_", kind == STF_PARAM_EACH_IN ? "" : "&", u);
    else
        PRINT(", &stf_own_.stf_l%u_.stf_s%u_", use->loop, use->position);
}

/* For point stf_n_ of the batch, whose element of operand k is stf_e<k>_[stf_n_]. */
static void write_call(struct stfi_text *text, const struct stfi_fused *fused, uint32_t l) {
    const struct stfi_fused_loop *loop = &fused->loops[l];
    const uint32_t end = loop->first_use + (uint32_t)stfi_member_source(loop->member)->param_count;
    for (uint32_t u = loop->first_use; u < end; u++)
        if (stfi_param_is_each(fused->uses[u].param->kind))
            PRINT("auto stf_v%u_ = stf_as_<stf_y%u_>(stf_e%u_[stf_n_]);\n", u, u,
                  fused->uses[u].operand);
    PRINT("stf_u%u_::stf_body_(stf_i_.index[0] + 32 * stf_n_", loop->unit);
    for (unsigned d = 1; d < loop->member->traits.description->rank; d++)
        PRINT(", stf_i_.index[%u]", d);
    for (uint32_t u = loop->first_use; u < end; u++)
        write_argument(text, fused, u);
    PRINT(");\n");
    for (uint32_t u = loop->first_use; u < end; u++)
        if (stfi_param_is_each(fused->uses[u].param->kind) && stfi_use_writes(&fused->uses[u]))
            PRINT("stf_copy_(stf_e%u_[stf_n_], stf_v%u_);\n", fused->uses[u].operand, u);
}

static void write_batch(struct stfi_text *text, const struct stfi_fused *fused,
                        const struct stfi_fused_step *step) {
    const struct stfi_fused_use *first = &fused->uses[step->first_use];
    const struct stfi_fused_use *end = &fused->uses[step->end_use];
    PRINT("constexpr int stf_batch_ = decltype(stf_size_)::value;\n");
    for (const struct stfi_fused_use *use = first; use < end; use++) {
        const uint32_t k = use->operand;
        if (use->moves)
            PRINT("stf_r%u_ stf_e%u_[stf_batch_] = {};\n", k, k);
        if (use->loads || use->stores)
            PRINT("auto stf_a%u_ = stf_d%u_ + stf_offset_(stf_f_.at[%u], stf_i_);\n", k, k,
                  use->indexing);
        if (use->loads)
            PRINT(FOR_BATCH "stf_e%u_[stf_n_] = stf_a%u_[32 * stf_n_];\n", k, k);
    }
    PRINT(FOR_BATCH "{\n");
    for (uint32_t l = step->first_loop; l < step->end_loop; l++)
        write_call(text, fused, l);
    PRINT("}\n");
    for (const struct stfi_fused_use *use = first; use < end; use++)
        if (use->stores)
            PRINT(FOR_BATCH "stf_a%u_[32 * stf_n_] = stf_e%u_[stf_n_];\n", use->operand,
                  use->operand);
}

void stfi_write_step(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s) {
    const struct stfi_fused_step *step = &fused->steps[s];
    const struct stfi_fused_box *box = &fused->boxes[step->box];
    const char *index = fused->wide ? "int64_t" : "int";
    PRINT("stf_keep_order_();\n");
    for (uint32_t u = step->first_use; u < step->end_use; u++)
        if (fused->uses[u].param->kind == STF_PARAM_SCALAR)
            PRINT("const auto stf_v%u_ = stf_as_<stf_y%u_>(*stf_d%u_);\n", u, u,
                  fused->uses[u].operand);
    if (step->sums_bytes != 0)
        PRINT("stf_g%u_ stf_own_;\nstf_own_.stf_start_();\n", s);
    if (step->alone)
        PRINT("stf_run_alone_<%u, %s>", box->rank, index);
    else
        PRINT("stf_run_shared_<%u, %u, %s>", box->rank, box->batch, index);
    PRINT("(stf_f_.head[%u], [&](auto stf_size_, const stf_point_<%s> stf_i_) {\n", step->box,
          index);
    write_batch(text, fused, step);
    PRINT("});\n");
}

void stfi_write_step_results(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s) {
    for (uint32_t u = fused->steps[s].first_use; u < fused->steps[s].end_use; u++) {
        const struct stfi_fused_use *use = &fused->uses[u];
        if (!stfi_param_reduces(use->param->kind))
            continue;
        /* In a resident kernel every block has the total. */
        if (fused->opening && fused->operands[use->operand].home == STFI_IN_MEMORY)
            PRINT("if (blockIdx.x == 0) ");
        PRINT("stf_own_.stf_l%u_.stf_store%u_((stf_y%u_ *)stf_d%u_);\n", use->loop, use->position,
              u, use->operand);
    }
}
