#include "lib/cache/form.h"

#include "lib/base/hash.h"

#include <stdlib.h>
#include <string.h>

static void *duplicate(const void *bytes, size_t size) {
    void *copy = malloc(size ? size : 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

stf_status stfi_form_create(const struct stfi_planner *planner, const struct stfi_job *job,
                            struct stfi_plan_request request, struct stfi_form **form) {
    struct stfi_dag plan;
    const stf_status status = stfi_planner_plan(planner, job, request, &plan);
    if (status != STF_OK)
        return status;
    struct stfi_form *made = calloc(1, sizeof *made + stfi_accessed_count(&plan));
    if (!made) {
        stfi_dag_free(&plan);
        return stfi_fail_host_memory(planner->backend->error, "a cache entry");
    }
    made->plan = plan;
    made->is_graph =
        planner->backend->kind == STF_GRAPH_BACKEND && !job->assignment && !plan.runs_in_order;
    made->binding_size = job->binding_size;
    made->changes = (uint8_t *)(made + 1);
    *form = made;
    return STF_OK;
}

void stfi_form_destroy(struct stfi_form *form, struct stfi_backend *backend) {
    if (!form)
        return;
    stfi_form_keep_variants(form, backend, 0);
    stfi_dag_free(&form->plan);
    free(form);
}

void stfi_form_forgo_graph(struct stfi_form *form) {
    form->is_graph = false;
    form->plan.runs_in_order = true;
}

static void form_put_first(struct stfi_form *form, unsigned index) {
    const struct stfi_variant variant = form->variants[index];
    memmove(form->variants + 1, form->variants, index * sizeof variant);
    form->variants[0] = variant;
}

stf_status stfi_form_add_variant(struct stfi_form *form, struct stfi_backend *backend,
                                 const struct stfi_job *job) {
    struct stfi_variant variant = {
        .values = duplicate(job->values, job->plan->value_size),
        .bindings = duplicate(job->bindings, form->binding_size),
    };
    const stf_status status = variant.values && variant.bindings
                                  ? backend->ops->build(backend, job, &variant.executable)
                                  : stfi_fail_host_memory(backend->error, "a cache entry");
    if (status != STF_OK) {
        free(variant.values);
        free(variant.bindings);
        return status;
    }
    if (stfi_dag_spills(job->plan))
        variant.executable->arena_version = backend->arena_version;
    form->variants[form->variant_count] = variant;
    form_put_first(form, form->variant_count++);
    return STF_OK;
}

static void form_drop_variant(struct stfi_form *form, struct stfi_backend *backend,
                              unsigned index) {
    struct stfi_variant *variant = &form->variants[index];
    backend->ops->discard(backend, variant->executable);
    free(variant->values);
    free(variant->bindings);
    form->variant_count--;
    memmove(variant, variant + 1, (form->variant_count - index) * sizeof *variant);
}

void stfi_form_keep_variants(struct stfi_form *form, struct stfi_backend *backend, unsigned most) {
    while (form->variant_count > most)
        form_drop_variant(form, backend, form->variant_count - 1);
}

size_t stfi_form_bytes(const struct stfi_form *form) {
    size_t bytes = sizeof *form + stfi_dag_bytes(&form->plan);
    for (unsigned i = 0; i < form->variant_count; i++)
        bytes += form->variants[i].executable->bytes + form->plan.value_size + form->binding_size;
    return bytes;
}

size_t stfi_form_variant_bytes(const struct stfi_form *form) {
    return stfi_gpu_graph_bytes(&form->plan) + form->plan.value_size + form->binding_size;
}

/* About what instantiating a node costs, in patches. A variant is built once patching between
 * recurring addresses has cost as much, so a short run never pays for one that it cannot use. */
enum { PATCHES_PER_INSTANTIATION = 4 };

/* What changed about a datum: the address at a place, or this, which a kernel does not see: its
 * layout or its allocation. */
enum { CHANGED_LAYOUT = STFI_AT(STFI_PLACES) };

static unsigned changes_that_matter(const struct stfi_op *op) {
    const enum stfi_kind kind = op->kind;
    if (stfi_op_is_direct(op))
        return 0;
    if (kind == STFI_KERNEL)
        return STFI_AT(STFI_DEVICE);
    if (stfi_kind_is_fetch(kind))
        return STFI_AT_BOTH | CHANGED_LAYOUT;
    return stfi_kind_is_transfer(kind) || stfi_kind_is_stream_task(kind) ||
                   stfi_kind_opens_region(kind)
               ? STFI_AT(STFI_DEVICE) | CHANGED_LAYOUT
               : 0;
}

static void find_changes(struct stfi_form *form, const struct stfi_binding *before,
                         const struct stfi_job *job) {
    const struct stfi_binding *now = job->bindings;
    for (uint32_t i = 0; i < stfi_bound_count(&form->plan); i++) {
        unsigned changes = 0;
        for (int place = 0; place < STFI_PLACES; place++)
            changes |= before[i].copies[place] != now[i].copies[place] ? STFI_AT(place) : 0;
        if (now[i].detail != 0) {
            const struct stfi_binding_detail *old = stfi_detail_of(job, before, i);
            const struct stfi_binding_detail *new = stfi_detail_of(job, now, i);
            changes |= old->offset != new->offset ? STFI_AT_BOTH : 0;

            if (old->allocation != new->allocation ||
                memcmp(&old->layout, &new->layout, sizeof new->layout) != 0)
                changes |= CHANGED_LAYOUT;
        }
        form->changes[i] = (uint8_t)changes;
    }
}

/* A task that names tiles of two splits, or a tile and its whole, has an access to the whole alone.
 * Its tiles can move while that stays. */
static bool has_changed_datum(const struct stfi_form *form, const struct stfi_op *op,
                              unsigned matter) {
    STFI_FOR_ACCESSES (access, &form->plan, op)
        if (form->changes[access->datum] & matter)
            return true;
    if (form->plan.has_tiles)
        STFI_FOR_DATA (operand, &form->plan, op)
            if (form->changes[operand->datum] & matter)
                return true;
    return false;
}

static bool is_stale(const struct stfi_form *form, const struct stfi_op *op,
                     const struct stfi_job *job, bool moved) {
    const unsigned matter = changes_that_matter(op);
    if (matter == 0 || op->kind == STFI_STREAM_CAPTURED)
        return matter != 0;
    if (moved && has_changed_datum(form, op, matter))
        return true;
    return memcmp(form->variants[0].values + op->value_start, job->values + op->value_start,
                  op->value_size) != 0;
}

/* `moved` says that the first variant's bindings are not the job's. */
static stf_status patch_first(struct stfi_form *form, struct stfi_backend *backend,
                              const struct stfi_job *job, bool moved, struct stfi_refit *refit) {
    struct stfi_variant *variant = &form->variants[0];
    struct stfi_executable *executable = variant->executable;
    const bool arena_moved =
        executable->arena_version != 0 && executable->arena_version != backend->arena_version;
    moved |= arena_moved;
    if (!moved && !form->plan.recaptures &&
        memcmp(variant->values, job->values, job->plan->value_size) == 0)
        return STF_OK;
    if (moved)
        find_changes(form, variant->bindings, job);

    const struct stfi_dag *plan = &form->plan;
    form->changes[plan->datum_count] = arena_moved ? STFI_AT_BOTH : 0;
    for (uint32_t op = 0; op < plan->op_count; op++) {
        if (!is_stale(form, &plan->ops[op], job, moved))
            continue;
        const stf_status status = stfi_gpu_patch(backend, executable, job, op);
        if (status != STF_OK) {
            refit->refused_task = plan->ops[op].task;
            form_drop_variant(form, backend, 0);
            return status;
        }
        refit->patched_nodes++;
    }
    memcpy(variant->values, job->values, job->plan->value_size);
    if (moved)
        memcpy(variant->bindings, job->bindings, job->binding_size);
    if (arena_moved)
        executable->arena_version = backend->arena_version;
    return STF_OK;
}

bool stfi_form_note_bindings(struct stfi_form *form, const struct stfi_job *job,
                             unsigned max_variants) {
    const uint64_t hash = stfi_hash_bytes(job->bindings, job->binding_size);
    uint64_t *recent = form->recent_bindings;
    bool seen = false;
    for (unsigned i = 0; i < max_variants; i++)
        seen |= recent[i] == hash;
    memmove(recent + 1, recent, (STFI_MAX_VARIANTS - 1) * sizeof *recent);
    recent[0] = hash;
    return seen;
}

stf_status stfi_form_refit(struct stfi_form *form, struct stfi_backend *backend,
                           const struct stfi_job *job, unsigned max_variants,
                           struct stfi_refit *refit) {
    if (!form->is_graph)
        return STF_OK;
    for (unsigned i = 0; i < form->variant_count; i++) {
        if (memcmp(form->variants[i].bindings, job->bindings, job->binding_size) == 0) {
            form_put_first(form, i);
            return patch_first(form, backend, job, false, refit);
        }
    }

    const bool recurring = stfi_form_note_bindings(form, job, max_variants);
    const size_t price = (size_t)PATCHES_PER_INSTANTIATION * form->plan.op_count;
    if (recurring && form->variant_count < max_variants && form->recurring_patches >= price) {
        form->recurring_patches = 0;
        const stf_status status = stfi_form_add_variant(form, backend, job);
        refit->instantiated = status == STF_OK;
        if (!stfi_may_work_otherwise(status))
            return status;
        /* A variant is only an optimisation: patching still works. */
    }

    form_put_first(form, form->variant_count - 1);
    const stf_status status = patch_first(form, backend, job, true, refit);
    if (recurring)
        form->recurring_patches += refit->patched_nodes;
    return status;
}
