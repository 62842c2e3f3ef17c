#include "lib/record/sections.h"

stf_status stfi_sections_note(const struct stfi_sections *sections, struct stfi_epoch *epoch,
                              bool keeping, struct stfi_error *error) {
    if (epoch->task_count == epoch->tasks_in_sections)
        return STF_OK;
    const size_t first = keeping ? sections->outside : 0;
    const size_t count = stfi_sections_depth(sections) - first;
    const size_t size = count * sizeof(struct stfi_section);
    struct stfi_section_run *run = stfi_buffer_extend(&epoch->sections, sizeof *run + size);
    if (!run)
        return stfi_fail_host_memory(error, "a section");
    *run = (struct stfi_section_run){epoch->task_count, (uint16_t)count, keeping};
    if (count != 0)
        memcpy(run + 1, (const struct stfi_section *)sections->open.bytes + first, size);
    epoch->tasks_in_sections = epoch->task_count;
    return STF_OK;
}

stf_status stfi_sections_push(struct stfi_sections *sections, const char *name,
                              struct stfi_error *error) {
    if (stfi_sections_depth(sections) == STFI_MAX_SECTIONS)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "sections nest at most %d deep",
                         STFI_MAX_SECTIONS);
    struct stfi_section *section = stfi_buffer_extend(&sections->open, sizeof *section);
    if (!section)
        return stfi_fail_host_memory(error, "a section");
    *section = (struct stfi_section){.serial = ++sections->pushes};
    memcpy(section->name, name, strnlen(name, sizeof section->name - 1));
    return STF_OK;
}

void stfi_sections_pop(struct stfi_sections *sections) {
    sections->open.size -= sizeof(struct stfi_section);
    if (sections->outside > stfi_sections_depth(sections))
        sections->outside = stfi_sections_depth(sections);
}

static void extend_path(struct stfi_section_path *path, const struct stfi_section *sections,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        path->sections[path->count++] = &sections[i];
}

void stfi_sections_find(const struct stfi_sections *sections, const struct stfi_epoch *epoch,
                        uint32_t task, struct stfi_section_path *path) {
    static const struct stfi_section_run rest = {UINT32_MAX, 0, true};
    while (task >= path->end_task) {
        const struct stfi_section_run *run = &rest;
        if (path->next_run < epoch->sections.size)
            run = (const void *)((const char *)epoch->sections.bytes + path->next_run);
        path->next_run += sizeof *run + run->count * sizeof(struct stfi_section);
        path->end_task = run->end_task;
        path->count = 0;
        if (run->relative)
            extend_path(path, sections->open.bytes, stfi_sections_depth(sections));
        extend_path(path, (const void *)(run + 1), run->count);
    }
}

uint32_t stfi_sections_shared(const struct stfi_section_path *a,
                              const struct stfi_section_path *b) {
    uint32_t count = 0;
    while (count < a->count && count < b->count &&
           a->sections[count]->serial == b->sections[count]->serial)
        count++;
    return count;
}
