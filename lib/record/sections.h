/* Sections. Recording a task does nothing for them: a push or a pop notes in the epoch which were
 * open for the tasks since the last, and the tasks after that are in those open at the launch. */
#ifndef STF_LIB_RECORD_SECTIONS_H
#define STF_LIB_RECORD_SECTIONS_H

#include "lib/record/epoch.h"

#define STFI_MAX_SECTIONS 64

struct stfi_section {
    uint64_t serial; /* tells apart two of one name */
    uint64_t range;  /* in NVTX, or 0 */
    char name[104];
};

/* All zero is none. */
struct stfi_sections {
    struct stfi_buffer open; /* of struct stfi_section, the outermost first */
    uint64_t pushes;
    size_t outside; /* how many were open before the recording in hand, and still are */
};

/* In an epoch's `sections`, each is followed by its own. */
struct stfi_section_run {
    uint32_t end_task;
    uint16_t count;
    bool relative; /* they lie inside those that are open at the launch */
};

static inline size_t stfi_sections_depth(const struct stfi_sections *sections) {
    return sections->open.size / sizeof(struct stfi_section);
}

/* The innermost, or NULL. */
static inline struct stfi_section *stfi_sections_top(const struct stfi_sections *sections) {
    const size_t depth = stfi_sections_depth(sections);
    return depth ? (struct stfi_section *)sections->open.bytes + depth - 1 : NULL;
}

/* Notes the open sections for the epoch's latest tasks. `keeping` says that it is a recording. */
stf_status stfi_sections_note(const struct stfi_sections *sections, struct stfi_epoch *epoch,
                              bool keeping, struct stfi_error *error);

/* These come after that. A section must be open for a pop. */
stf_status stfi_sections_push(struct stfi_sections *sections, const char *name,
                              struct stfi_error *error);
void stfi_sections_pop(struct stfi_sections *sections);

/* The sections of one task of an epoch that is being launched. Start from all zero. */
struct stfi_section_path {
    size_t next_run; /* in the epoch's `sections` */
    uint32_t end_task;
    uint32_t count;
    const struct stfi_section *sections[2 * STFI_MAX_SECTIONS];
};

/* Tasks must be asked for in rising order. */
void stfi_sections_find(const struct stfi_sections *sections, const struct stfi_epoch *epoch,
                        uint32_t task, struct stfi_section_path *path);

/* How many sections, from the outermost, are the same in both. */
uint32_t stfi_sections_shared(const struct stfi_section_path *a, const struct stfi_section_path *b);

#endif
