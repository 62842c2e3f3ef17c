#include "lib/loop/host_version.h"

#include "lib/base/disk.h"
#include "lib/base/hash.h"
#include "lib/base/process.h"
#include "lib/base/shared_object.h"
#include "lib/codegen/host_unit.h"
#include "lib/loop/host_compiler.h"

#include <stdlib.h>

enum { BUCKETS = 256 };

struct version {
    struct version *next;
    struct stfi_host_options options;
    unsigned users;        /* threads that are making it, or waiting for it */
    struct stfi_lock lock; /* held while it is made */
    const stf_loop *loop;  /* NULL until then */
    char unit[];
};

static struct stfi_lock table_lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct version *buckets[BUCKETS];

/* A flag is for the whole source. Those that change layouts are taken from any group, as the types
 * of its file must keep theirs. */
static struct stfi_host_options options_of(const stf_loop_source *source) {
    struct stfi_host_options options = {source->reserved[0], source->cpp_math};
    for (size_t i = 0; i < source->definition_count; i++)
        options.dialect |=
            source->definitions[i]->reserved[0] &
            (STF_SHORT_ENUMS_ | STF_SHORT_WCHAR_ | STF_UNSIGNED_BITS_ | STF_MS_BITS_);
    return options;
}

static stf_status load(const struct stfi_buffer *object, const stf_loop **loop,
                       struct stfi_error *error) {
    const void *address = NULL;
    const stf_status status =
        stfi_shared_object_load(object, STFI_HOST_VERSION_SYMBOL, &address, error);
    if (status == STF_OK)
        *loop = *(const stf_loop *const *)address;
    return status;
}

/* The disk cache's key ends with the source. An entry that does not load, as one from a system with
 * a newer C library may not, is replaced. */
static stf_status make(const char *unit, struct stfi_host_options options, const stf_loop **loop,
                       struct stfi_error *error) {
    struct stfi_host_compiler compiler;
    stf_status status = stfi_host_compiler_find(&compiler, error);
    if (status != STF_OK)
        return status;
    struct stfi_text key = {0};
    struct stfi_buffer object = {0};
    struct stfi_error ignored;
    stfi_text_print(&key, "host version 1\n");
    stfi_host_compiler_describe(&compiler, options, &key);
    const size_t source_start = key.buffer.size;
    stfi_text_print(&key, "\n%s%s", stfi_host_headers(), unit);
    if (key.failed) {
        status = stfi_fail_host_memory(error, "a loop's source");
    } else if (!stfi_disk_get(key.buffer.bytes, key.buffer.size, &object) ||
               load(&object, loop, &ignored) != STF_OK) {
        status = stfi_host_compile(&compiler, options, (char *)key.buffer.bytes + source_start,
                                   &object, error);
        if (status == STF_OK)
            status = load(&object, loop, error);
        if (status == STF_OK)
            stfi_disk_put(key.buffer.bytes, key.buffer.size, object.bytes, object.size);
    }
    stfi_buffer_free(&object);
    stfi_buffer_free(&key.buffer);
    return status;
}

static struct version **link_to(const char *unit, struct stfi_host_options options) {
    struct version **link = &buckets[stfi_hash_bytes(unit, strlen(unit)) % BUCKETS];
    while (*link &&
           ((*link)->options.dialect != options.dialect ||
            (*link)->options.cpp_math != options.cpp_math || strcmp((*link)->unit, unit) != 0))
        link = &(*link)->next;
    return link;
}

/* Under the table's lock. NULL when out of memory. */
static struct version *join(const char *unit, struct stfi_host_options options) {
    struct version **link = link_to(unit, options);
    if (!*link) {
        const size_t size = strlen(unit) + 1;
        *link = malloc(sizeof **link + size);
        if (!*link)
            return NULL;
        **link = (struct version){.options = options, .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
        memcpy((*link)->unit, unit, size);
    }
    (*link)->users++;
    return *link;
}

static void leave(struct version *version) {
    (void)stfi_lock_take(&table_lock); /* it was not lost when joining */
    if (--version->users == 0 && !version->loop) {
        *link_to(version->unit, version->options) = version->next;
        free(version);
    }
    stfi_lock_release(&table_lock);
}

/* A child of fork does without the table if it has lost a lock. */
static stf_status find_or_make(const char *unit, struct stfi_host_options options,
                               const stf_loop **loop, struct stfi_error *error) {
    if (!stfi_lock_take(&table_lock))
        return make(unit, options, loop, error);
    struct version *version = join(unit, options);
    stfi_lock_release(&table_lock);
    if (!version)
        return stfi_fail_host_memory(error, "a compiled loop");
    stf_status status = STF_OK;
    if (stfi_lock_take(&version->lock)) {
        if (!version->loop)
            status = make(unit, options, &version->loop, error);
        *loop = version->loop;
        stfi_lock_release(&version->lock);
    } else {
        status = make(unit, options, loop, error);
    }
    leave(version);
    return status;
}

stf_status stfi_make_host_version(struct stfi_description *description, struct stfi_error *error) {
    struct stfi_text unit = {0};
    stfi_write_host_unit(&unit, description);
    const stf_status status =
        unit.failed ? stfi_fail_host_memory(error, "a loop's source")
                    : find_or_make(unit.buffer.bytes, options_of(&description->loop->source),
                                   &description->on_host, error);
    stfi_buffer_free(&unit.buffer);
    if (status != STF_OK)
        stfi_error_prefix(error, "compiling %s for the host",
                          stfi_loop_name(description->loop).text);
    return status;
}
