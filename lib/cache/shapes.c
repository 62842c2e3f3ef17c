#include "lib/cache/shapes.h"

#include "lib/base/disk.h"

#include <stdlib.h>

/* With fewer points a light kernel is over too soon for its shape to be measured. */
enum {
    LEAST_TIMED_POINTS = 1 << 15,
    LEAST_REORDERED_POINTS = 1 << 12,
    LEAST_ITERATING_POINTS = 2 * STFI_WARP
};

static const struct stfi_launch_shape blocks[STFI_MAX_WAYS] = {
    {0},         {64, 0, 0}, {128, 0, 0}, {512, 0, 0}, {256, 1, 0},
    {128, 4, 0}, {64, 4, 0}, {32, 8, 0},  {32, 0, 0},
};

/* Each side's length, to within a factor of four. */
static uint32_t size_class_of(const struct stfi_frame_head *head) {
    uint32_t size_class = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        size_class =
            size_class << 8 | (unsigned)(64 - __builtin_clzll((uint64_t)head->count[d] | 1)) / 2;
    return size_class;
}

static bool is_worth_timing(const struct stfi_generated *kernel,
                            const struct stfi_box_mapping *mapping, int64_t points) {
    const int64_t least = mapping->order_varies ? LEAST_REORDERED_POINTS : LEAST_TIMED_POINTS;
    return kernel->grid == STFI_GRID_COVERS &&
           points >= (kernel->iterates ? LEAST_ITERATING_POINTS : least);
}

static void write_key(struct stfi_text *key, const struct stfi_loop_launch *launch,
                      const struct stfi_backend *backend) {
    const struct stfi_program *program = &launch->kernel->program;
    stfi_text_print(key, "launch shape 1\n%s\n%x %d %u %u\n%s", backend->device_kind,
                    launch->choice->size_class, program->arithmetic, program->facts.registers,
                    program->facts.instructions, program->text);
}

/* Whatever it finds is safe, as a shape is used only where it suits. */
static void recall(const struct stfi_loop_launch *launch, const struct stfi_backend *backend) {
    struct stfi_text key = {0};
    struct stfi_buffer value = {0};
    write_key(&key, launch, backend);
    if (!key.failed && stfi_disk_get(key.buffer.bytes, key.buffer.size, &value) &&
        value.size == sizeof launch->choice->shape) {
        memcpy(&launch->choice->shape, value.bytes, value.size);
        launch->choice->steps_done = STFI_SHAPE_STEPS;
    }
    stfi_buffer_free(&key.buffer);
    stfi_buffer_free(&value);
}

static void remember(const struct stfi_loop_launch *launch, const struct stfi_backend *backend) {
    struct stfi_text key = {0};
    write_key(&key, launch, backend);
    if (!key.failed)
        stfi_disk_put(key.buffer.bytes, key.buffer.size, &launch->choice->shape,
                      sizeof launch->choice->shape);
    stfi_buffer_free(&key.buffer);
}

void stfi_shapes_attach(const struct stfi_dag *plan, const unsigned char *recorded,
                        const struct stfi_backend *backend) {
    size_t count = 0;
    struct stfi_loop_launch *launches = stfi_launches(plan, &count);
    for (size_t i = 0; i < count; i++) {
        struct stfi_loop_launch *launch = &launches[i];
        const struct stfi_frame_source *box = stfi_launch_sources(plan, launch);
        const struct stfi_frame_head *head = stfi_source_head(box, recorded);
        if (!is_worth_timing(launch->kernel, &box->mapping, stfi_head_points(head)))
            continue;
        struct stfi_shape_choice **link = &launch->kernel->choices;
        while (*link && (*link)->size_class != size_class_of(head))
            link = &(*link)->next;
        const bool is_new = !*link;
        launch->choice = *link = is_new ? calloc(1, sizeof **link) : *link;
        if (is_new && launch->choice) {
            launch->choice->size_class = size_class_of(head);
            launch->choice->steps_done =
                box->mapping.order_varies ? STFI_ORDER_STEP : STFI_BLOCK_STEP;
            recall(launch, backend);
        }
    }
}

static void list_shapes(const struct stfi_dag *plan, const unsigned char *recorded,
                        struct stfi_shape_step *step) {
    const struct stfi_loop_launch *launch = step->launch;
    const struct stfi_frame_source *box = stfi_launch_sources(plan, launch);
    for (unsigned way = 0; way < STFI_MAX_WAYS; way++) {
        struct stfi_launch_shape *shape = &step->shapes[way];
        *shape = blocks[step->number == STFI_BLOCK_STEP ? way : 0];
        shape->fastest =
            step->number == STFI_BLOCK_STEP ? launch->choice->shape.fastest : (uint8_t)way;
        const bool is_futile =
            shape->threads == STFI_WARP && shape->rows == 0 && !launch->kernel->iterates;
        if (way != 0 && !is_futile &&
            stfi_shape_suits(*shape, launch->kernel, &box->mapping,
                             stfi_source_head(box, recorded)))
            step->challengers |= 1U << way;
    }
}

bool stfi_shapes_next_step(const struct stfi_dag *plan, const unsigned char *recorded, size_t *next,
                           struct stfi_shape_step *step) {
    size_t count = 0;
    const struct stfi_loop_launch *launches = stfi_launches(plan, &count);
    for (; *next < count; ++*next) {
        const struct stfi_shape_choice *choice = launches[*next].choice;
        if (!choice || choice->steps_done == STFI_SHAPE_STEPS)
            continue;
        *step = (struct stfi_shape_step){.launch = &launches[*next], .number = choice->steps_done};
        list_shapes(plan, recorded, step);
        return true;
    }
    return false;
}

void stfi_shapes_settle(const struct stfi_shape_step *step, unsigned winner,
                        const struct stfi_backend *backend) {
    struct stfi_shape_choice *choice = step->launch->choice;
    if (choice->steps_done != step->number)
        return;
    choice->shape = step->shapes[winner];
    if (++choice->steps_done == STFI_SHAPE_STEPS)
        remember(step->launch, backend);
}
