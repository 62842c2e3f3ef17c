/* Names in the generated text, beside those of generate.c:
 *     the thread's part of its item is stf_t_, of the type stf_strip_type_
 *     version v  is the window stf_w<v>_
 *     buffer k   is the patch stf_n<k>_ within a run. If it is hidden, it is loaded from
 *                stf_from<k>_ and stored to stf_to<k>_ */
#include "lib/codegen/generate_strips.h"

#include "lib/codegen/generate_sweeps.h"

#include <stdio.h>

#define PRINT(...) stfi_text_print(text, __VA_ARGS__)

static void write_offsets(struct stfi_text *text, const struct stfi_offsets *offsets) {
    PRINT("stf_offsets_<%d, %d, %d, %d, %d, %d>", offsets->low[0], offsets->high[0],
          offsets->low[1], offsets->high[1], offsets->low[2], offsets->high[2]);
}

static unsigned components_of(const struct stfi_strips *s, uint32_t buffer) {
    return s->buffers[buffer].components != 0 ? s->buffers[buffer].components : 1;
}

static uint32_t slot_of(const struct stfi_kernel *kernel, uint32_t stage) {
    return kernel->sweeps[stage].box + 1;
}

static void write_windows(struct stfi_text *text, const struct stfi_strips *s) {
    for (const struct stfi_version *v = s->versions; v < s->versions + s->version_count; v++) {
        if (!v->demand.exists)
            continue;
        PRINT("stf_window_<stf_strip_type_, stf_r%u_, %u, %d, %d> stf_w%td_ = {};\n", v->buffer,
              components_of(s, v->buffer), v->lag, v->oldest, v - s->versions);
    }
}

/* Gates. Run r has gate r, and those of the loads and the stores follow. */

struct move_gates {
    int load;
    int not_loaded;
    int store;
    int not_stored;
};

/* Those of buffer `end`, each -1 if it has none. Sets *count to how many there are up to its last.
 */
static struct move_gates gates_of(const struct stfi_kernel *kernel, uint32_t end, int *count) {
    const struct stfi_strips *s = &kernel->strips;
    struct move_gates gates = {0};
    *count = (int)s->run_count;
    for (const struct stfi_strip_buffer *b = s->buffers; b <= s->buffers + end; b++) {
        const bool loads = b->loaded != STFI_NONE;
        gates.load = loads ? (*count)++ : -1;
        gates.not_loaded =
            loads && s->versions[b->first_version].demand.outside != STFI_NONE ? (*count)++ : -1;
        gates.store = b->stores ? (*count)++ : -1;
        gates.not_stored = b->not_stored != STFI_NONE ? (*count)++ : -1;
    }
    return gates;
}

static void write_gate(struct stfi_text *text, int gate, uint32_t slot,
                       const struct stfi_offsets *margin, int lag, const char *is_used,
                       bool is_exception) {
    if (gate < 0)
        return;
    PRINT("typedef stf_gate_<%d, %u, ", gate, slot);
    write_offsets(text, margin);
    PRINT(", %d> stf_g%d_;\nstf_t_.set_gate<stf_g%d_>(%s, %d);\n", lag, gate, gate, is_used,
          is_exception);
}

static void write_gate_pair(struct stfi_text *text, int gate, int unless) {
    PRINT(unless < 0 ? "stf_g%d_, stf_no_gate_" : "stf_g%d_, stf_g%d_", gate, unless);
}

/* A repeat's last pass stores what the others leave to the next. One that runs nothing only copies
 * what is hidden. */
static void write_move_gates(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t k) {
    static const struct stfi_offsets owned = {0};
    const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
    const struct stfi_version *first = &kernel->strips.versions[buffer->first_version];
    const int lag = kernel->strips.versions[buffer->last_version].lag;
    const char *works = kernel->opening ? "stf_steps_ != 0" : "true";
    int count = 0;
    const struct move_gates gates = gates_of(kernel, k, &count);
    write_gate(text, gates.load, buffer->loaded, &first->demand.margin, first->lag, "true", false);
    if (gates.not_loaded >= 0)
        write_gate(text, gates.not_loaded, slot_of(kernel, first->demand.outside),
                   &first->demand.margin, first->lag, works, true);
    write_gate(text, gates.store, buffer->stored, &owned, lag, buffer->hides ? "true" : works,
               false);
    write_gate(text, gates.not_stored, buffer->not_stored, &owned, lag,
               kernel->opening && !buffer->fate.dies ? "stf_passes_left_.left != stf_steps_"
                                                     : "true",
               true);
}

static void write_gates(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    for (const struct stfi_stage_run *run = s->runs; run < s->runs + s->run_count; run++) {
        char is_used[32] = "true";
        if (kernel->opening)
            (void)snprintf(is_used, sizeof is_used, "stf_steps_ > %u", run->step);
        if (run->is_needed)
            write_gate(text, (int)(run - s->runs), slot_of(kernel, run->stage), &run->margin,
                       run->lag, is_used, false);
    }
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (s->buffers[k].local_use != STFI_NONE)
            write_move_gates(text, kernel, k);
    PRINT("stf_t_.seal_gates();\n");
}

static const char *source_of(const struct stfi_strips *s, uint32_t buffer) {
    return s->buffers[buffer].hides ? "from" : "d";
}

static void write_prefetch(struct stfi_text *text, const struct stfi_strips *s, uint32_t k,
                           int gate, int unless, int reach) {
    if (s->shape.choice.prefetches == 0 || !stfi_strips_stream(&s->shape))
        return;
    PRINT("stf_t_.prefetch<");
    write_gate_pair(text, gate, unless);
    PRINT(", %u>(stf_%s%u_, stf_x%u_, %d);\n", components_of(s, k), source_of(s, k), k,
          s->buffers[k].local_use, s->shape.choice.prefetches + reach);
}

/* Those that come before this run. */
static void write_loads(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t run) {
    const struct stfi_strips *s = &kernel->strips;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        if (s->buffers[k].loaded == STFI_NONE || s->buffers[k].loaded_before != run)
            continue;
        int count = 0;
        const struct move_gates gates = gates_of(kernel, k, &count);
        PRINT("stf_w%u_.load<", s->buffers[k].first_version);
        write_gate_pair(text, gates.load, gates.not_loaded);
        PRINT(">(stf_t_, stf_%s%u_, stf_x%u_);\n", source_of(s, k), k, s->buffers[k].local_use);
        write_prefetch(text, s, k, gates.load, gates.not_loaded, 0);
    }
}

static void write_stores(struct stfi_text *text, const struct stfi_kernel *kernel) {
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const struct stfi_strip_buffer *buffer = &kernel->strips.buffers[k];
        if (!buffer->stores)
            continue;
        int count = 0;
        const struct move_gates gates = gates_of(kernel, k, &count);
        PRINT("stf_w%u_.store<", buffer->last_version);
        write_gate_pair(text, gates.store, gates.not_stored);
        PRINT(">(stf_t_, stf_%s%u_, stf_x%u_);\n", buffer->hides ? "to" : "d", k,
              buffer->local_use);
    }
}

/* Runs. */

static const struct stfi_touch *touch_of(const struct stfi_strips *s,
                                         const struct stfi_stage_run *run, uint32_t buffer) {
    const struct stfi_touch *touch = &s->touches[run->first_touch];
    while (touch->buffer != buffer)
        touch++;
    return touch;
}

static void write_indices(struct stfi_text *text, const struct stfi_stage *stage) {
    for (unsigned d = 0; d < stage->description->rank; d++)
        PRINT("%sstf_i_.index[%u]%s", d == 0 ? "" : ", ", d,
              stage->traits->width == STFI_SMALL_INDICES ? " & stf_small_" : "");
}

static void write_local(struct stfi_text *text, const struct stfi_kernel *kernel,
                        const struct stfi_stage_run *run, uint32_t u) {
    const struct stfi_strips *s = &kernel->strips;
    const struct stfi_stage_use *use = &kernel->uses[u];
    const struct stfi_stage *stage = &kernel->stages[use->stage];
    const uint32_t k = use->buffer;
    const bool is_direct = touch_of(s, run, k)->is_direct;
    const char *memory = source_of(s, k);
    if (stfi_param_is_each(use->param->kind)) {
        if (is_direct)
            PRINT(", ((stf_y%u_ *)stf_%s%u_)[stf_offset_(stf_x%u_, stf_i_)]", u, memory, k,
                  s->buffers[k].local_use);
        else
            PRINT(", %sstf_n%u_.at[stf_n%u_.offset(0, stf_row_, stf_v_) + stf_k_]",
                  stfi_stage_writes(use) ? "&" : "", k, k);
        return;
    }
    const bool has_further = stage->traits->further >> use->indexing & 1;
    PRINT(is_direct ? ", stf_t_.with_components(" : ", stf_n%u_.view(", k);
    stfi_write_around(text, kernel, u);
    write_indices(text, stage);
    if (is_direct) {
        PRINT("), %u), (stf_y%u_ *)stf_%s%u_", has_further ? s->components : 0, u, memory, k);
        return;
    }
    PRINT("), stf_row_, stf_v_, {");
    for (int axis = 0; axis < STFI_AXES; axis++)
        PRINT("%d, ", s->shape.index[axis] != STFI_NO_DIMENSION
                          ? stfi_reach(use->param, s->shape.index[axis])[0]
                          : 0);
    PRINT("}, stf_k_, %u), stf_n%u_.at", has_further ? s->components : 0, k);
}

static void write_call(struct stfi_text *text, const struct stfi_kernel *kernel,
                       const struct stfi_stage_run *run) {
    const struct stfi_stage *stage = &kernel->stages[run->stage];
    PRINT("stf_u%u_::stf_body_(", stage->unit);
    write_indices(text, stage);
    for (uint32_t u = stage->first_use; u < stage->end_use; u++) {
        if (stfi_param_is_local(kernel->uses[u].param->kind))
            write_local(text, kernel, run, u);
        else if (kernel->opening && kernel->uses[u].buffer == kernel->index)
            PRINT(", stf_as_<stf_y%u_>(stf_limit_ - stf_passes_left_.left + %u)", u, run->step);
        else
            stfi_write_argument(text, kernel, u, true);
    }
    PRINT(");\n");
}

/* Warps pass rows through two places in turn, so that one barrier a run is enough. `turns` counts
 * the runs that have. */
static void write_patches(struct stfi_text *text, const struct stfi_kernel *kernel,
                          const struct stfi_stage_run *run, unsigned *turns) {
    const struct stfi_strips *s = &kernel->strips;
    const struct stfi_touch *first = &s->touches[run->first_touch];
    const struct stfi_touch *end = &s->touches[run->end_touch];
    const size_t start = *turns % 2 * stfi_strips_shared_bytes(kernel) / 2;
    size_t place = start;
    for (const struct stfi_touch *t = first; t < end;
         place += stfi_touch_shared_bytes(kernel, t++)) {
        if (t->is_direct) {
            write_prefetch(text, s, t->buffer, (int)(run - s->runs), -1,
                           t->reach.high[STFI_STREAM]);
            continue;
        }
        PRINT("stf_patch_<stf_strip_type_, stf_y%u_, %u, %d, ", t->first_use,
              components_of(s, t->buffer), run->lag);
        write_offsets(text, &t->reach);
        PRINT("> stf_n%u_%s;\n", t->buffer, t->takes_window ? "" : " = {}");
        if (stfi_touch_shared_bytes(kernel, t) != 0)
            PRINT("stf_n%u_.share(stf_t_, stf_w%u_, stf_shared_ + %zu);\n", t->buffer, t->before,
                  place);
    }
    if (place != start) {
        PRINT("__syncthreads();\n");
        ++*turns;
    }
    place = start;
    for (const struct stfi_touch *t = first; t < end; place += stfi_touch_shared_bytes(kernel, t++))
        if (t->takes_window)
            PRINT("stf_n%u_.fill(stf_t_, stf_w%u_, stf_shared_ + %zu);\n", t->buffer, t->before,
                  place);
}

static void write_run(struct stfi_text *text, const struct stfi_kernel *kernel,
                      const struct stfi_stage_run *run, unsigned *turns) {
    const struct stfi_strips *s = &kernel->strips;
    const struct stfi_touch *first = &s->touches[run->first_touch];
    const struct stfi_touch *end = &s->touches[run->end_touch];
    PRINT("{\n");
    write_patches(text, kernel, run, turns);
    PRINT("stf_t_.each<stf_g%td_, stf_no_gate_>([&](int stf_row_, int stf_v_, stf_cell_ stf_c_) {\n"
          "#pragma unroll\nfor (int stf_k_ = 0; stf_k_ < %u; stf_k_++) {\n"
          "const auto stf_i_ = stf_t_.point(stf_c_, stf_k_);\n",
          run - s->runs,
          kernel->stages[run->stage].description->rank > s->rank ? s->components : 1);
    write_call(text, kernel, run);
    PRINT("}\n});\n");
    for (const struct stfi_touch *t = first; t < end; t++)
        if (t->writes && s->versions[t->after].demand.exists)
            PRINT("stf_n%u_.keep(stf_w%u_);\n", t->buffer, t->after);
    PRINT("}\n");
}

static void write_slice(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    unsigned turns = 0;
    for (uint32_t r = 0; r < s->run_count; r++) {
        write_loads(text, kernel, r);
        if (s->runs[r].is_needed)
            write_run(text, kernel, &s->runs[r], &turns);
    }
    write_stores(text, kernel);
    if (turns % 2 != 0 && (kernel->opening || stfi_strips_stream(&s->shape)))
        PRINT("__syncthreads();\n"); /* the next slice starts in the place that this has ended in */
    for (uint32_t v = 0; v < s->version_count; v++)
        if (s->versions[v].demand.exists)
            PRINT("stf_w%u_.age();\n", v);
}

/* Only a repeat's grid has fewer warps than its items need. */
static void write_items(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    const unsigned warps = stfi_block_warps(s->shape.choice);
    PRINT("#pragma unroll 1\nfor (unsigned stf_item_ = stf_strip_type_::first_item<%u>();\n"
          "stf_item_ < (unsigned)stf_f_.words[stf_strip_type_::ITEMS];\n"
          "stf_item_ += gridDim.x * %u) {\n"
          "stf_strip_type_ stf_t_(stf_f_.words, stf_item_);\n",
          warps, warps / s->shape.choice.warps);
    write_gates(text, kernel);
    write_windows(text, s);
    PRINT("#pragma unroll 1\n"
          "for (int stf_time_ = stf_t_.first + %d; stf_time_ < stf_t_.end + %d; stf_time_++) {\n"
          "stf_t_.go_to(stf_time_);\n",
          s->first_time, s->last_time);
    write_slice(text, kernel);
    PRINT("}\n%s}\n", kernel->opening ? "" : "break;\n");
}

static void write_passes(struct stfi_text *text, const struct stfi_kernel *kernel, bool hides) {
    PRINT(
        "#pragma unroll 1\n"
        "for (stf_passes_<%u, %d> stf_passes_left_(stf_limit_); stf_passes_left_.passes != 0;) {\n"
        "const int stf_steps_ = stf_passes_left_.steps();\n",
        kernel->strips.shape.choice.depth, hides);
    write_items(text, kernel);
    PRINT("stf_passes_left_.left -= stf_steps_;\n"
          "if (--stf_passes_left_.passes != 0) stf_sync_grid_(stf_f_.counters);\n");
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (kernel->strips.buffers[k].hides)
            PRINT("{\nconst auto stf_was_ = stf_from%u_;\nstf_from%u_ = stf_to%u_;\nstf_to%u_ = "
                  "stf_was_;\n}\n",
                  k, k, k, k);
    PRINT("}\nif (blockIdx.x == 0 && threadIdx.x == 0) *(int64_t *)stf_p%u_ = stf_limit_;\n",
          kernel->index);
}

void stfi_write_strips(struct stfi_text *text, const struct stfi_kernel *kernel) {
    const struct stfi_strips *s = &kernel->strips;
    PRINT("typedef stf_strip_<%u, %u, %u, ", s->shape.choice.cells, s->shape.choice.rows,
          s->shape.choice.warps);
    write_offsets(text, &s->margin);
    int gate_count = 0;
    (void)gates_of(kernel, kernel->buffer_count - 1, &gate_count);
    PRINT(", %u, %u, %u, %d, %d> stf_strip_type_;\n", s->shape.index[STFI_LANES],
          s->shape.index[STFI_ROWS], s->shape.index[STFI_STREAM], stfi_strips_stream(&s->shape),
          gate_count);
    const size_t shared = stfi_strips_shared_bytes(kernel);
    if (shared != 0)
        PRINT("__shared__ stf_bytes_<%zu, %d> stf_rows_;\n", shared, STFI_MAX_ALIGNMENT);
    PRINT("char *const stf_shared_ = %s;\n", shared != 0 ? "(char *)&stf_rows_" : "nullptr");
    bool hides = false;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        hides |= s->buffers[k].hides;
        if (s->buffers[k].hides)
            PRINT("stf_r%u_ *stf_from%u_ = stf_d%u_, *stf_to%u_ = (stf_r%u_ *)stf_q%u_;\n", k, k, k,
                  k, k, k);
    }
    for (uint32_t u = 0; u < kernel->use_count; u++)
        if (kernel->uses[u].param->kind == STF_PARAM_SCALAR &&
            !(kernel->opening && kernel->uses[u].buffer == kernel->index))
            stfi_write_scalar(text, kernel, u);
    if (kernel->opening)
        write_passes(text, kernel, hides);
    else
        write_items(text, kernel);
}
