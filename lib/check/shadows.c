#include "lib/check/shadows.h"

#include "lib/base/size.h"

#include <stdlib.h>
#include <string.h>

/* A word is a point's number, above these. It is 0 until a point reads or changes the element. */
enum { READ = 1, CHANGED = 2, FLAG_BITS = 2 };

/* The element's bytes from before follow it. */
struct touch {
    const void *address;
    uint64_t *word;
    size_t size;
    unsigned param;
    bool may_read;
};

/* The memory that the loop may write in one datum. */
static struct stfi_shadow find_written(const struct stfi_checked_datum *data, size_t param_count,
                                       const struct stfi_datum *whole) {
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t i = 0; i < param_count; i++) {
        if (data[i].whole != whole || stfi_param_only_reads(data[i].param->kind) ||
            data[i].datum->layout.span == 0)
            continue;
        const uintptr_t first = (uintptr_t)data[i].first;
        start = first < start ? first : start;
        end = first + data[i].datum->layout.span > end ? first + data[i].datum->layout.span : end;
    }
    return (struct stfi_shadow){start, end != 0 ? end - start : 0, NULL};
}

bool stfi_shadows_make(struct stfi_shadows *shadows, const struct stfi_checked_datum *data,
                       size_t param_count, uint32_t watched) {
    for (size_t param = 0; param < param_count; param++) {
        if (!(watched >> param & 1) || shadows->of_param[param].words)
            continue;
        struct stfi_shadow shadow = find_written(data, param_count, data[param].whole);
        if (shadow.bytes == 0)
            continue;
        shadow.words = calloc(shadow.bytes / data[param].param->size, sizeof *shadow.words);
        if (!shadow.words)
            return false;
        shadows->owners |= UINT32_C(1) << param;
        shadows->of_param[param] = shadow;
        for (size_t i = 0; i < param_count; i++)
            if (data[i].whole == data[param].whole)
                shadows->of_param[i] = shadow;
    }
    return true;
}

bool stfi_shadows_touch(struct stfi_shadows *shadows, unsigned param, const void *address,
                        size_t size, bool may_read) {
    const struct stfi_shadow *shadow = &shadows->of_param[param];
    const uintptr_t offset = (uintptr_t)address - shadow->start;
    if (offset >= shadow->bytes)
        return true;
    struct touch *touch = stfi_buffer_extend(
        &shadows->touches, sizeof *touch + stfi_round_up(size, _Alignof(struct touch)));
    if (!touch)
        return false;
    *touch = (struct touch){address, &shadow->words[offset / size], size, param, may_read};
    memcpy(touch + 1, address, size);
    return true;
}

/* One reader is enough to remember, as any later change conflicts with it. */
static bool settle_touch(const struct touch *touch, int64_t point, struct stfi_conflict *conflict) {
    const bool changed = memcmp(touch + 1, touch->address, touch->size) != 0;
    const uint64_t flags = (touch->may_read ? READ : 0) | (changed ? CHANGED : 0);
    const uint64_t word = *touch->word;
    const int64_t earlier = (int64_t)(word >> FLAG_BITS);
    if (flags == 0)
        return false;
    if (word == 0 || earlier == point) {
        *touch->word |= (uint64_t)point << FLAG_BITS | flags;
        return false;
    }
    if (!changed && !(word & CHANGED))
        return false;
    *conflict = (struct stfi_conflict){.param = touch->param,
                                       .address = touch->address,
                                       .writer = word & CHANGED ? earlier : point,
                                       .other = word & CHANGED ? point : earlier,
                                       .both_write = changed && (word & CHANGED)};
    return true;
}

bool stfi_shadows_settle(struct stfi_shadows *shadows, int64_t point,
                         struct stfi_conflict *conflict) {
    const unsigned char *bytes = shadows->touches.bytes;
    bool found = false;
    for (size_t at = 0; at < shadows->touches.size && !found;) {
        const struct touch *touch = (const void *)(bytes + at);
        found = settle_touch(touch, point, conflict);
        at += sizeof *touch + stfi_round_up(touch->size, _Alignof(struct touch));
    }
    shadows->touches.size = 0;
    return found;
}

void stfi_shadows_free(struct stfi_shadows *shadows) {
    for (unsigned param = 0; param < STF_MAX_LOOP_PARAMS; param++)
        if (shadows->owners >> param & 1)
            free(shadows->of_param[param].words);
    stfi_buffer_free(&shadows->touches);
    *shadows = (struct stfi_shadows){0};
}
