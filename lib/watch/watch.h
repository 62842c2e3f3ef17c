/* The watch: what a context that is being watched launches its epochs through.
 *
 *     launch ─┬─ through the cache, with a probe ─┬─> run ─┬─> summary, explanation
 *             └─ checking: serial ────────────────┘        ├─> spans ───┬─> costs
 *                  └─> inputs, outputs                     └─> outline ─┴─> trace, document ─> dot
 */
#ifndef STF_LIB_WATCH_WATCH_H
#define STF_LIB_WATCH_WATCH_H

#include "lib/base/error.h"
#include "lib/cache/cache.h"
#include "lib/trace/document.h"
#include "lib/trace/explanation.h"
#include "lib/trace/spans.h"
#include "lib/trace/summary.h"
#include "lib/trace/trace.h"

#include <stf/watch.h>

/* What to watch: the caller's params, completed from the environment. */

enum stfi_report {
    STFI_DOT,
    STFI_TRACE,
    STFI_SUMMARY,
    STFI_OUTPUTS,
    STFI_EXPLANATION,
    STFI_REPORTS
};

/* All zero is nothing. A switch is also on if a file implies it. */
struct stfi_watch_settings {
    const char *names[STFI_REPORTS];   /* the caller's or the environment's; or NULL */
    const char *sources[STFI_REPORTS]; /* the field or variable of each, for messages */
    bool dump;
    bool times;
    bool check;
    bool nvtx;
};

/* All zero watches nothing. */
struct stfi_watch {
    struct stfi_file files[STFI_REPORTS];
    bool dump;
    bool times;
    bool check;
    bool nvtx;
    struct stfi_cost_listener listener; /* while it is set, launches are timed */

    struct stfi_document document;
    struct stfi_trace trace;
    struct stfi_summary summary;
    struct stfi_explanation explanation;

    struct stfi_probe probe;
    struct stfi_dag plan;      /* of the latest epoch that was checked */
    struct stfi_error failure; /* the first since the last was taken; it cancelled nothing */
};

/* What the watch looks at. */
struct stfi_watched {
    struct stfi_cache *cache;
    struct stfi_storage *storage;
    const struct stfi_sections *sections;
};

/* New settings, with all done that can fail before they apply. */
struct stfi_watch_change {
    struct stfi_watch_settings settings;
    struct stfi_watch *watch; /* NULL if there neither was nor will be one */
    bool is_new;
    struct stfi_file opened[STFI_REPORTS];
};

/* `watch` may be NULL. After a success, one of the next two must follow. */
stf_status stfi_watch_prepare(struct stfi_watch *watch, const stf_watch_params *params,
                              struct stfi_watch_change *change, struct stfi_error *error);

/* Takes a change that is all zero too. */
void stfi_watch_abandon(struct stfi_watch_change *change);

/* Ends the reports that are not named any more, and begins the new ones. A failure to end one is
 * left in the watch. All-zero settings end all. */
void stfi_watch_commit(const struct stfi_watch_change *change, struct stfi_storage *storage);

/* In a child of fork, leaves the parent's reports to the parent, and begins new ones of the same
 * names. A failure is left in the watch. */
void stfi_watch_replace_inherited(struct stfi_watch *watch, struct stfi_storage *storage);

/* Returns the watch's failure, once. Frees a watch that watches nothing, and sets it to NULL. */
stf_status stfi_watch_take_failure(struct stfi_watch **watch, struct stfi_error *error);

/* Makes a watch if *watch is NULL. A listener that is all zero stops the listening. */
stf_status stfi_watch_listen(struct stfi_watch **watch, struct stfi_cost_listener listener,
                             struct stfi_error *error);

static inline bool stfi_watch_times(const struct stfi_watch *watch) {
    return watch->times || watch->listener.hear;
}

/* In place of stfi_cache_launch. */
stf_status stfi_watch_launch(struct stfi_watch *watch, struct stfi_watched watched,
                             const struct stfi_epoch *epoch, struct stfi_job *job);

/* Keeps `error` as the failure if `status` is one, and there is none yet or the device has faulted.
 */
static inline void stfi_watch_note(struct stfi_watch *watch, stf_status status,
                                   const struct stfi_error *error) {
    if (status != STF_OK && (watch->failure.status == STF_OK || status == STF_ERROR_DEVICE_FAULT))
        watch->failure = *error;
}

#endif
