#include "lib/check/declarations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Wraps around, as the index may be anything. */
static int64_t offset_along(const struct stfi_access_at *access, unsigned d) {
    return (int64_t)((uint64_t)access->index[d] - (uint64_t)access->point[d]);
}

static bool fits_along(const struct stfi_access_at *access, unsigned d) {
    if (d >= access->description->rank)
        return access->index[d] >= 0 && access->index[d] < access->data->at->extent[d];
    const int8_t *reach = stfi_reach(access->data->param, d);
    return offset_along(access, d) >= reach[0] && offset_along(access, d) <= reach[1];
}

/* The access's count if there is none. */
static unsigned first_misfit(const struct stfi_access_at *access) {
    unsigned d = 0;
    while (d < access->count && fits_along(access, d))
        d++;
    return d;
}

bool stfi_is_as_declared(const struct stfi_access_at *access) {
    return access->count >= access->description->rank && first_misfit(access) == access->count;
}

static void append_offsets(struct stfi_phrase *phrase, const struct stfi_access_at *access,
                           unsigned misfit) {
    const struct stfi_description *description = access->description;
    const stf_param *param = access->data->param;
    for (unsigned d = 0; d < description->rank; d++)
        stfi_phrase_append(phrase, "%s%" PRId64, d == 0 ? " is at offset (" : ", ",
                           offset_along(access, d));
    stfi_phrase_append(phrase, "), beyond its declaration: ");
    if (param->kind == STF_PARAM_NEAR)
        stfi_phrase_append(phrase, "the offset along %.*s must be from %d to %d",
                           description->indices[misfit].length, description->indices[misfit].start,
                           stfi_reach(param, misfit)[0], stfi_reach(param, misfit)[1]);
    else
        stfi_phrase_append(phrase, "an %s has only the point's own elements",
                           param->kind == STF_PARAM_POINT_OUT ? "STF_POINT_OUT"
                                                              : "STF_POINT_INOUT");
}

struct stfi_phrase stfi_name_undeclared_access(const struct stfi_access_at *access) {
    struct stfi_phrase phrase = stfi_name_access(access->data, access->count, access->index);
    const unsigned rank = access->description->rank;
    const unsigned d = first_misfit(access);
    if (access->count < rank)
        stfi_phrase_append(&phrase, " has too few indices: its declaration needs the loop's %u",
                           rank);
    else if (d < rank)
        append_offsets(&phrase, access, d);
    else
        stfi_phrase_append(&phrase, " is out of range: its %s index must be from 0 to %" PRId64,
                           stfi_name_dimension(d), access->data->at->extent[d] - 1);
    return phrase;
}

bool stfi_duties_make(struct stfi_duties *duties, const struct stfi_description *description,
                      const struct stfi_checked_datum *data, uint32_t unseen) {
    const stf_loop_source *source = &description->loop->source;
    duties->rank = description->rank;
    for (size_t i = 0; i < source->param_count && !description->returns; i++) {
        if (source->params[i].kind != STF_PARAM_POINT_OUT || (unseen >> i & 1))
            continue;
        struct stfi_duty *duty = &duties->of_param[i];
        duty->count = 1;
        for (unsigned d = duties->rank; d < STF_MAX_RANK; d++)
            duty->count *= (size_t)data[i].at->extent[d];
        duty->is_done = calloc(duty->count, sizeof *duty->is_done);
        if (!duty->is_done)
            return false;
    }
    return true;
}

void stfi_duties_note(struct stfi_duties *duties, unsigned param,
                      const struct stfi_access_at *access) {
    if (!duties->of_param[param].is_done)
        return;
    int64_t number = 0;
    for (unsigned d = STF_MAX_RANK; d-- > duties->rank;)
        number = number * access->data->at->extent[d] + access->index[d];
    duties->of_param[param].is_done[number] = true;
}

static struct stfi_phrase name_component(const struct stfi_checked_datum *data, unsigned rank,
                                         const int64_t *point, int64_t number) {
    int64_t index[STF_MAX_RANK];
    memcpy(index, point, sizeof index);
    for (unsigned d = rank; d < STF_MAX_RANK; number /= data->at->extent[d++])
        index[d] = number % data->at->extent[d];
    const unsigned own_rank = data->datum->layout.rank;
    return stfi_name_access(data, own_rank > rank ? own_rank : rank, index);
}

bool stfi_duties_settle(struct stfi_duties *duties, const struct stfi_checked_datum *data,
                        const int64_t *point, unsigned *param, struct stfi_phrase *access) {
    for (unsigned i = 0; i < STF_MAX_LOOP_PARAMS; i++) {
        const struct stfi_duty *duty = &duties->of_param[i];
        for (size_t n = 0; n < duty->count; n++) {
            if (!duty->is_done[n]) {
                *param = i;
                *access = name_component(&data[i], duties->rank, point, (int64_t)n);
                return true;
            }
            duty->is_done[n] = false;
        }
    }
    return false;
}

void stfi_duties_free(struct stfi_duties *duties) {
    for (unsigned i = 0; i < STF_MAX_LOOP_PARAMS; i++)
        free(duties->of_param[i].is_done);
    *duties = (struct stfi_duties){0};
}
