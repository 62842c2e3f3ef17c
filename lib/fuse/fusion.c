#include "lib/fuse/fusion.h"

#include "lib/fuse/group.h"
#include "lib/fuse/layout.h"

#include <stdlib.h>

bool stfi_load_add(struct stfi_load *load, const struct stfi_description *description) {
    const stf_loop_source *source = &description->loop->source;
    load->loops++;
    load->params += source->param_count;
    load->sums_bytes += description->reduction_count != 0 ? description->sums_size : 0;
    for (size_t n = 0; n < source->param_count; n++)
        if (source->params[n].kind == STF_PARAM_VALUE)
            load->value_bytes += stfi_padded(source->params[n].size) + source->params[n].alignment;
    return load->loops <= STFI_MAX_FUSED_LOOPS && load->params <= STFI_MAX_FUSED_PARAMS &&
           load->value_bytes <= STFI_MAX_FUSED_VALUE_BYTES &&
           load->sums_bytes <= STFI_MAX_FUSED_SUMS_BYTES;
}

/* A step works on copies of its elements, which nothing else in the loop must be able to reach. An
 * input by value may be the very element, and a result is stored after all else. */
static bool writes_through_alias(struct stfi_key key, const stf_loop_source *source,
                                 const uint32_t *args, size_t writer) {
    const stf_param_kind kind = source->params[writer].kind;
    const uint32_t datum = stfi_arg_number(args[writer]);
    for (size_t n = 0; n < source->param_count; n++) {
        const stf_param_kind other = source->params[n].kind;
        if (n == writer || other == STF_PARAM_VALUE ||
            stfi_key_whole(key, stfi_arg_number(args[n])) != stfi_key_whole(key, datum))
            continue;
        const bool same_element = stfi_param_is_each(kind) && other == STF_PARAM_EACH_IN &&
                                  stfi_arg_number(args[n]) == datum;
        const bool stored_later =
            stfi_param_reduces(kind) && (stfi_param_only_reads(other) || stfi_param_reduces(other));
        if (!same_element && !stored_later)
            return true;
    }
    return false;
}

static bool can_fuse(struct stfi_key key, const struct stfi_task *task) {
    const struct stfi_loop_traits traits = stfi_task_traits(task);
    if (traits.box == 0 || task->placed ||
        !stfi_load_add(&(struct stfi_load){0}, traits.description))
        return false;
    const stf_loop_source *source = &traits.description->loop->source;
    for (size_t n = 0; n < source->param_count; n++) {
        const stf_param *param = &source->params[n];
        if (stfi_param_is_each(param->kind) && param->size > STFI_MAX_FUSED_ELEMENT_BYTES)
            return false;
        if (param->kind != STF_PARAM_VALUE && !stfi_param_only_reads(param->kind) &&
            writes_through_alias(key, source, task->args, n))
            return false;
    }
    return true;
}

static void list_members(struct stfi_fusion *fusion) {
    size_t start = 0;
    size_t value_start = 0;
    for (uint32_t number = 0; number < fusion->count; number++) {
        const struct stfi_task task = stfi_key_task(fusion->key, start);
        struct stfi_member *member = &fusion->members[number];
        *member = (struct stfi_member){.number = number,
                                       .start = (uint32_t)start,
                                       .args = task.args,
                                       .value_start = value_start,
                                       .value_size = stfi_task_value_size(&task)};
        if (can_fuse(fusion->key, &task))
            member->traits = stfi_task_traits(&task);
        for (uint32_t i = 0; i < task.arg_count; i++)
            if (stfi_arg_mode(task.args[i]) != 0)
                fusion->mentions[stfi_key_whole(fusion->key, stfi_arg_number(task.args[i]))]++;
        value_start += member->value_size;
        start = task.end;
    }
}

static enum stfi_kind kind_of(const struct stfi_fusion *fusion, uint32_t member) {
    return stfi_key_task(fusion->key, fusion->members[member].start).kind;
}

/* The marker that ends the body, if that is only loops that one kernel can hold; or else 0. */
static uint32_t end_of_plain_body(const struct stfi_fusion *fusion, uint32_t opening) {
    const struct stfi_member *members = fusion->members;
    struct stfi_load load = {0};
    uint32_t end = opening + 1;
    for (; members[end].traits.description; end++)
        if (members[end].traits.vast || !stfi_load_add(&load, members[end].traits.description) ||
            members[end].traits.description->strict !=
                members[opening + 1].traits.description->strict)
            return 0;
    return load.loops != 0 && kind_of(fusion, end) == STFI_BLOCK_END ? end : 0;
}

static bool make_blocks_resident(struct stfi_fusion *fusion) {
    struct stfi_fused *trial = malloc(sizeof *trial);
    for (uint32_t opening = 0; trial && opening < fusion->count; opening++) {
        const enum stfi_kind kind = kind_of(fusion, opening);
        const uint32_t end = kind == STFI_BLOCK_REPEAT || kind == STFI_BLOCK_WHILE
                                 ? end_of_plain_body(fusion, opening)
                                 : 0;
        if (end == 0 || !stfi_fused_lay_out(fusion, opening, end + 1, trial))
            continue;
        for (uint32_t i = opening + 1; i <= end; i++)
            if (fusion->members[i].link == STFI_LINK_NONE)
                fusion->members[i].link = STFI_LINK_FOLLOWS;
    }
    const bool had_memory = trial != NULL;
    free(trial);
    return had_memory;
}

static bool has_links(const struct stfi_fusion *fusion) {
    for (uint32_t i = 0; i < fusion->count; i++)
        if (fusion->members[i].link != STFI_LINK_NONE)
            return true;
    return false;
}

bool stfi_fusion_plan(struct stfi_key key, struct stfi_optimiser_settings settings,
                      struct stfi_fusion *fusion) {
    *fusion = (struct stfi_fusion){
        .key = key, .keeps_in_registers = stfi_pass_is_on(settings, STF_PASS_REGISTERS)};
    if (!stfi_key_has_loops(key) || stfi_key_is_spread(key))
        return true;
    fusion->count = stfi_key_task_count(key);
    if (fusion->count < 2)
        return true;

    fusion->members = calloc(fusion->count, sizeof *fusion->members);
    fusion->mentions = calloc((size_t)stfi_key_datum_count(key) + 1, sizeof *fusion->mentions);
    bool ok = fusion->members && fusion->mentions;
    if (ok) {
        list_members(fusion);
        ok = stfi_group_loops(fusion, settings);
    }
    if (ok && stfi_key_has_blocks(key) && stfi_pass_is_on(settings, STF_PASS_RESIDENT))
        ok = make_blocks_resident(fusion);
    if (!ok || !has_links(fusion))
        stfi_fusion_free(fusion);
    return ok;
}

void stfi_fusion_free(struct stfi_fusion *fusion) {
    free(fusion->members);
    free(fusion->mentions);
    *fusion = (struct stfi_fusion){0};
}
