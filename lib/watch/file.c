#include "lib/watch/file.h"

#include "lib/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAMES = 1024, NUMBER_ROOM = 24 };

/* How often the process has used each name, as a context cannot know of those before it. Names past
 * the limit, or with one hash, share a count, which only makes them skip numbers. */
static struct {
    pthread_mutex_t lock;
    struct {
        uint64_t hash;
        unsigned long uses;
    } names[MAX_NAMES];
} used = {.lock = PTHREAD_MUTEX_INITIALIZER};

static unsigned long *uses_of(const char *name) {
    const uint64_t hash = stfi_hash_bytes(name, strlen(name));
    size_t i = 0;
    while (i < MAX_NAMES - 1 && used.names[i].uses != 0 && used.names[i].hash != hash)
        i++;
    used.names[i].hash = hash;
    return &used.names[i].uses;
}

static void set_path(struct stfi_file *file, unsigned long number) {
    const char *slash = strrchr(file->name, '/');
    const char *base = slash ? slash + 1 : file->name;
    const char *dot = strrchr(base, '.');
    const char *extension = dot && dot != base ? dot : base + strlen(base);
    const size_t room = strlen(file->name) + NUMBER_ROOM;
    if (number == 1)
        (void)snprintf(file->path, room, "%s", file->name);
    else
        (void)snprintf(file->path, room, "%.*s.%lu%s", (int)(extension - file->name), file->name,
                       number, extension);
}

/* Keeps errno. */
static int give_up(int descriptor) {
    const int cause = errno;
    (void)close(descriptor); /* nothing was written */
    errno = cause;
    return -1;
}

/* The lock keeps out another process, and another spelling of the path. */
static int open_unused(struct stfi_file *file, unsigned long uses) {
    for (unsigned long number = uses + 1;; number++) {
        set_path(file, number);
        const int descriptor = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return -1;
        if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            (void)give_up(descriptor);
            continue;
        }
        file->number = number;
        return descriptor;
    }
}

/* Returns -1 and sets errno on failure. A device or a pipe cannot be overwritten, so is shared. */
static int open_descriptor(struct stfi_file *file) {
    struct stat about;
    if (strncmp(file->name, "/dev/std", strlen("/dev/std")) == 0 ||
        (stat(file->name, &about) == 0 && !S_ISREG(about.st_mode)))
        return open(file->name, O_WRONLY | O_APPEND | O_CLOEXEC);
    (void)pthread_mutex_lock(&used.lock);
    const int descriptor = open_unused(file, *uses_of(file->name));
    const int cause = errno;
    (void)pthread_mutex_unlock(&used.lock);
    errno = cause;
    return descriptor;
}

static stf_status fail(const struct stfi_file *file, int cause, struct stfi_error *error) {
    char reason[128] = "unknown error";
    (void)strerror_r(cause, reason, sizeof reason);
    return stfi_fail(error, STF_ERROR_FILE, "cannot write '%.700s': %s", file->path, reason);
}

stf_status stfi_file_open(struct stfi_file *file, const char *name, struct stfi_error *error) {
    const size_t size = strlen(name) + 1;
    *file = (struct stfi_file){.name = malloc(2 * size + NUMBER_ROOM)};
    if (!file->name)
        return stfi_fail_host_memory(error, "a file's name");
    memcpy(file->name, name, size);
    file->path = memcpy(file->name + size, name, size);
    if (strcmp(name, "stderr") == 0) {
        file->stream = stderr;
        return STF_OK;
    }
    const int descriptor = open_descriptor(file);
    file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file->stream)
        return STF_OK;
    const stf_status status = fail(file, errno, error);
    if (descriptor >= 0)
        (void)give_up(descriptor);
    free(file->name);
    *file = (struct stfi_file){0};
    return status;
}

static void note(struct stfi_file *file, bool succeeded) {
    if (!succeeded && file->failure == 0)
        file->failure = errno != 0 ? errno : EIO;
}

void stfi_file_begin(struct stfi_file *file) {
    if (file->number == 0)
        return;
    note(file, ftruncate(fileno(file->stream), 0) == 0);
    (void)pthread_mutex_lock(&used.lock);
    unsigned long *uses = uses_of(file->name);
    *uses = file->number > *uses ? file->number : *uses;
    (void)pthread_mutex_unlock(&used.lock);
}

void stfi_file_print(struct stfi_file *file, const char *format, ...) {
    if (file->failure != 0)
        return;
    va_list args;
    va_start(args, format);
    note(file, vfprintf(file->stream, format, args) >= 0);
    va_end(args);
}

void stfi_file_write(struct stfi_file *file, const char *bytes, size_t size) {
    if (file->failure == 0)
        note(file, fwrite(bytes, 1, size, file->stream) == size);
}

static stf_status take_failure(struct stfi_file *file, struct stfi_error *error) {
    if (file->failure == 0 || file->reported)
        return STF_OK;
    file->reported = true;
    return fail(file, file->failure, error);
}

stf_status stfi_file_flush(struct stfi_file *file, struct stfi_error *error) {
    if (file->failure == 0)
        note(file, fflush(file->stream) == 0);
    return take_failure(file, error);
}

stf_status stfi_file_close(struct stfi_file *file, struct stfi_error *error) {
    if (file->stream)
        note(file, (file->stream == stderr ? fflush(stderr) : fclose(file->stream)) == 0);
    const stf_status status = take_failure(file, error);
    free(file->name);
    *file = (struct stfi_file){0};
    return status;
}
