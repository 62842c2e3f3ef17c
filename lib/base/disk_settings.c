#define _GNU_SOURCE /* secure_getenv */

#include "lib/base/disk_settings.h"

#include "lib/base/disk.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_BYTES ((uint64_t)1 << 30)

/* It is held only while settings are copied, so a fork can afford to wait for it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stfi_disk_settings from_program, from_environment;
static bool is_disabled;

static void take_lock(void) {
    (void)pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    (void)pthread_mutex_unlock(&lock);
}

/* See process.c for the priority, and for why nothing is reported. */
__attribute__((constructor(101))) static void follow_forks(void) {
    (void)pthread_atfork(take_lock, release_lock, release_lock);
}

/* NULL if it is unset or empty, or if the program is set-user-ID. */
static const char *variable(const char *name) {
    const char *text = secure_getenv(name);
    return text && *text != '\0' ? text : NULL;
}

/* Returns false, and leaves no folder, if the path is too long. A relative path in a working folder
 * that has been deleted leads nowhere, which is no fault of the setting. */
static bool set_folder(struct stfi_disk_settings *settings, const char *path, const char *suffix) {
    char *folder = settings->folder;
    const bool is_relative = *path != '/';
    const bool has_start = !is_relative || getcwd(folder, sizeof settings->folder);
    const size_t start = is_relative && has_start ? strlen(folder) + 1 : 0;
    const bool fits = start + strlen(path) + strlen(suffix) < sizeof settings->folder;
    if (!fits || !has_start) {
        *folder = '\0';
        return fits;
    }
    if (is_relative)
        folder[start - 1] = '/';
    (void)stpcpy(stpcpy(folder + start, path), suffix);
    return true;
}

static stf_status read_folder(struct stfi_disk_settings *settings, struct stfi_error *error) {
    const char *chosen = variable("STF_CACHE_DIR");
    if (chosen && strcmp(chosen, "off") != 0 && !set_folder(settings, chosen, ""))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "STF_CACHE_DIR is '%.40s...', which is too long for a path", chosen);
    if (chosen)
        return STF_OK;
    const char *caches = variable("XDG_CACHE_HOME");
    const char *home = variable("HOME");
    settings->is_default = true;
    if (caches && *caches == '/') /* the XDG specification has a relative path ignored */
        (void)set_folder(settings, caches, "/stf");
    else if (home && *home == '/')
        (void)set_folder(settings, home, "/.cache/stf");
    return STF_OK;
}

static stf_status read_bytes(uint64_t *bytes, struct stfi_error *error) {
    static const char units[] = "KMG";
    const char *text = variable("STF_CACHE_BYTES");
    if (!text)
        return STF_OK;
    uint64_t count = 0;
    bool overflows = false;
    const char *next = text;
    for (; *next >= '0' && *next <= '9'; next++)
        overflows |= __builtin_mul_overflow(count, 10, &count) ||
                     __builtin_add_overflow(count, *next - '0', &count);
    const char *unit = *next != '\0' ? strchr(units, *next) : NULL;
    if (unit) {
        overflows |= __builtin_mul_overflow(count, (uint64_t)1024 << 10 * (unit - units), &count);
        next++;
    }
    if (overflows || count == 0 || *next != '\0')
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "STF_CACHE_BYTES is '%.40s', and must be a positive number of bytes, "
                         "such as 500000, 64K, 200M or 4G",
                         text);
    *bytes = count;
    return STF_OK;
}

/* Under the lock. A malformed variable leaves no folder, and never the wrong one. */
static stf_status read_environment(struct stfi_error *error) {
    from_environment.folder[0] = '\0';
    from_environment.is_default = false;
    from_environment.max_bytes = DEFAULT_BYTES;
    const stf_status status = read_bytes(&from_environment.max_bytes, error);
    return status == STF_OK ? read_folder(&from_environment, error) : status;
}

stf_status stfi_disk_check_settings(struct stfi_error *error) {
    take_lock();
    const stf_status status = read_environment(error);
    release_lock();
    return status;
}

stf_status stfi_disk_configure(const stf_disk_cache_params *params, struct stfi_error *error) {
    struct stfi_disk_settings settings = {.max_bytes = params->max_bytes};
    if (params->folder && (*params->folder == '\0' || !set_folder(&settings, params->folder, "")))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the folder's path is empty or too long");
    take_lock();
    from_program = settings;
    is_disabled = params->disabled || (params->folder && *settings.folder == '\0');
    release_lock();
    return STF_OK;
}

bool stfi_disk_settings(struct stfi_disk_settings *settings) {
    struct stfi_error ignored; /* creating a context reports it */
    take_lock();
    if (from_environment.max_bytes == 0)
        (void)read_environment(&ignored);
    *settings = *from_program.folder != '\0' ? from_program : from_environment;
    settings->max_bytes =
        from_program.max_bytes != 0 ? from_program.max_bytes : from_environment.max_bytes;
    const bool is_on = !is_disabled && *settings->folder != '\0';
    release_lock();
    return is_on;
}
