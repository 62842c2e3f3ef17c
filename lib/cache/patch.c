#include "lib/cache/patch.h"

#include "lib/base/hash.h"

#include <string.h>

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
    if (kind == STFI_FETCH_BLOCK || kind == STFI_FETCH_WALK)
        return STFI_AT_BOTH | CHANGED_LAYOUT;
    return stfi_kind_moves(kind) || stfi_kind_streams(kind) || stfi_kind_opens(kind)
               ? STFI_AT(STFI_DEVICE) | CHANGED_LAYOUT
               : 0;
}

static void find_changes(struct stfi_form *form, const struct stfi_binding *before,
                         const struct stfi_job *job) {
    const struct stfi_binding *now = job->bindings;
    for (uint32_t i = 0; i < form->plan.schedule.datum_count; i++) {
        unsigned changes = 0;
        for (int place = 0; place < STFI_PLACES; place++)
            changes |= before[i].copies[place] != now[i].copies[place] ? STFI_AT(place) : 0;
        if (now[i].region != 0) {
            const struct stfi_region *old = stfi_region_of(job, before, i);
            const struct stfi_region *new = stfi_region_of(job, now, i);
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
static bool has_changed_argument(const struct stfi_form *form, const struct stfi_op *op,
                                 struct stfi_key key, unsigned matter) {
    const struct stfi_task task = stfi_key_task(key, op->task_start);
    for (uint32_t i = 0; op->kind < STFI_FETCH_BLOCK && i < task.arg_count; i++)
        if (stfi_arg_mode(task.args[i]) != 0 &&
            (form->changes[stfi_arg_number(task.args[i])] & matter))
            return true;
    return false;
}

static bool is_stale(const struct stfi_form *form, const struct stfi_op *op,
                     const struct stfi_job *job, bool moved) {
    const unsigned matter = changes_that_matter(op);
    if (matter == 0 || op->kind == STFI_STREAM_CAPTURED)
        return matter != 0;
    const struct stfi_access *accesses = form->plan.schedule.accesses + op->first_access;
    for (uint32_t i = 0; moved && i < op->access_count; i++)
        if (form->changes[accesses[i].datum] & matter)
            return true;
    if (moved && stfi_key_has_tiles(job->key) && has_changed_argument(form, op, job->key, matter))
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
        memcmp(variant->values, job->values, job->value_size) == 0)
        return STF_OK;
    if (moved)
        find_changes(form, variant->bindings, job);

    const struct stfi_schedule *schedule = &form->plan.schedule;
    form->changes[schedule->datum_count] = arena_moved ? STFI_AT_BOTH : 0;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        if (!is_stale(form, &schedule->ops[op], job, moved))
            continue;
        const stf_status status = backend->ops->patch(backend, executable, job, op);
        if (status != STF_OK) {
            refit->refused_task = schedule->ops[op].task;
            stfi_form_drop_variant(form, backend, 0);
            return status;
        }
        refit->patched_nodes++;
    }
    memcpy(variant->values, job->values, job->value_size);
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
    if (!backend->ops->patch || job->spread)
        return STF_OK;
    for (unsigned i = 0; i < form->variant_count; i++) {
        if (memcmp(form->variants[i].bindings, job->bindings, job->binding_size) == 0) {
            stfi_form_put_first(form, i);
            return patch_first(form, backend, job, false, refit);
        }
    }

    const bool recurring = stfi_form_note_bindings(form, job, max_variants);
    const size_t price = (size_t)PATCHES_PER_INSTANTIATION * form->plan.schedule.op_count;
    if (recurring && form->variant_count < max_variants && form->recurring_patches >= price) {
        form->recurring_patches = 0;
        const stf_status status = stfi_form_add_variant(form, backend, job);
        refit->instantiated = status == STF_OK;
        if (!stfi_may_work_otherwise(status))
            return status;
        /* A variant is only an optimisation: patching still works. */
    }

    stfi_form_put_first(form, form->variant_count - 1);
    const stf_status status = patch_first(form, backend, job, true, refit);
    if (recurring)
        form->recurring_patches += refit->patched_nodes;
    return status;
}
