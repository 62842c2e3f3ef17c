/* Giving wrapped memory back without waiting: asynchronous destroys, and rebinding. */
#include "moves.h"

static void on_release(void *user, void *memory) {
    struct departure *departure = user;
    require(departure->state == DEPARTING, "memory is given back twice, or after a refusal");
    require(memory == departure->memory, "other memory is given back");
    require(stf_wait(NULL) == STF_ERROR_IN_HOST_TASK, "a release callback could call stf");
    departure->state = GIVEN_BACK;
}

/* Memory that the host cannot read at once is compared when the context ends. */
void follow_departures(struct caller *c, bool written_back) {
    for (struct departure *d = c->departures; d < c->departures + MAX_KEPT; d++) {
        if (d->state != GIVEN_BACK)
            continue;
        d->state = NOT_DEPARTING;
        if (!d->read_only && (d->no_write_back || !written_back))
            elements_mark(&d->elements, false);
        if (d->elements.bytes && d->elements.bytes < c->bytes + MEMORY_DEVICE * POOL_BYTES &&
            !sim_has_faulted())
            check_elements(&d->elements, d->memory, &d->elements.layout);
    }
}

void require_departures_over(const struct caller *c) {
    for (size_t i = 0; i < MAX_KEPT; i++)
        require(c->departures[i].state == NOT_DEPARTING, "memory has not been given back");
}

/* NULL if too many are under way. */
static struct departure *begin_departure(struct caller *c, const struct handle *handle) {
    for (struct departure *d = c->departures; d < c->departures + MAX_KEPT; d++) {
        if (d->state != NOT_DEPARTING)
            continue;
        *d = (struct departure){DEPARTING, handle->params.memory, handle->elements,
                                handle->params.read_only, handle->no_write_back};
        c->must_fail |= handle->params.kind != STF_DATA_WRAPPED;
        return d;
    }
    c->must_fail = false;
    return NULL;
}

/* Device memory may be wrapped again before it is given back. */
static bool end_call(struct caller *c, struct departure *departure, stf_status status,
                     const char *call) {
    if (status != STF_OK) {
        require(departure->state == DEPARTING, "%s failed, and gave memory back", call);
        departure->state = NOT_DEPARTING;
    } else if (departure->no_write_back && !departure->read_only) {
        elements_mark(&departure->elements, false);
    }
    return note_call(c, status, call) == STF_OK;
}

static struct handle *take_wrapped(struct caller *c) {
    const unsigned first = take_byte(c->in);
    for (unsigned i = take_one_in(c->in, 16) ? c->handle_count : 0; i < c->handle_count; i++) {
        struct handle *handle = &c->handles[(first + i) % c->handle_count];
        if (handle->live && handle->params.kind == STF_DATA_WRAPPED)
            return handle;
    }
    return take_handle(c);
}

void destroy_async(struct caller *c) {
    struct handle *handle = take_wrapped(c);
    struct departure *departure = begin_departure(c, handle);
    if (!departure ||
        !end_call(c, departure, stf_data_destroy_async(c->ctx, handle->data, on_release, departure),
                  "stf_data_destroy_async"))
        return;
    require(stf_data_get_shape(c->ctx, handle->data, &(stf_shape){0}) != STF_OK,
            "a handle outlived its destroy");
    handle->live = false;
    end_tiles(c, handle);
}

static void shift(struct elements *elements, ptrdiff_t distance) {
    if (!elements->bytes)
        return;
    elements->bytes += distance;
    elements->known += distance;
}

/* The datum's tiles and recordings follow it. */
static void move_reference(struct caller *c, struct handle *whole, ptrdiff_t distance) {
    for (struct statement *s = c->statements; s < c->statements + c->pending_from; s++)
        for (struct operand *at = s->operands; at < s->operands + s->operand_count; at++)
            if (at->whole.bytes == whole->elements.bytes) {
                shift(&at->part, distance);
                shift(&at->whole, distance);
            }
    for (struct handle *handle = c->handles; handle < c->handles + c->handle_count; handle++)
        if (handle->whole == whole)
            shift(&handle->elements, distance);
}

/* A logged statement does not tell such data apart. */
static bool shares_its_start(const struct caller *c, const struct handle *whole) {
    for (const struct handle *other = c->handles; other < c->handles + c->handle_count; other++)
        if (other != whole && other->live && other->whole == other && other->elements.bytes &&
            other->elements.bytes == whole->elements.bytes)
            return true;
    return false;
}

void rebind_data(struct caller *c) {
    struct handle *handle = take_wrapped(c);
    const size_t old =
        handle->elements.bytes && !c->must_fail
            ? (size_t)(handle->elements.bytes - c->bytes) % (MEMORY_KINDS * POOL_BYTES)
            : 0;
    const size_t pool = take_one_in(c->in, 16) ? take_below(c->in, MEMORY_KINDS) : old / POOL_BYTES;
    const size_t offset = take_below(c->in, 63) * 16 + old % 16 + take_one_in(c->in, 16);
    const void *memory = take_mistake(c->in) ? NULL : c->pools[pool] + offset;
    struct departure *departure = shares_its_start(c, handle) ? NULL : begin_departure(c, handle);
    if (!departure) {
        c->must_fail = false;
        return;
    }
    c->must_fail |= !memory && handle->elements.bytes;
    if (!end_call(c, departure,
                  stf_data_rebind(c->ctx, handle->data, memory, on_release, departure),
                  "stf_data_rebind"))
        return;
    handle->params.memory = memory;
    if (handle->elements.bytes)
        move_reference(c, handle, (ptrdiff_t)(pool * POOL_BYTES + offset) - (ptrdiff_t)old);
}
