#define _GNU_SOURCE /* for fopencookie */
#include "lib/trace/file.h"

#include "lib/base/hash.h"
#include "lib/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAMES = 1024, NUMBER_ROOM = 24 };

struct stfi_sink {
    int descriptor;
    unsigned fork_count;
    char names[];
};

/* How often the process has used each name, as a context cannot know of those before it. Names past
 * the limit, or with one hash, share a count, which only makes them skip numbers. */
static struct {
    pthread_mutex_t lock;
    struct {
        uint64_t hash;
        unsigned long uses;
    } names[MAX_NAMES];
} used = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The counts make sense at every moment, so a child needs only the lock anew. */
static void renew_lock(void) {
    used.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* See lib/base/process.c for the priority, and for why nothing is reported. */
__attribute__((constructor(101))) static void follow_forks(void) {
    (void)pthread_atfork(NULL, NULL, renew_lock);
}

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
    char room[128];
    const char *reason = strerror_r(cause, room, sizeof room);
    return stfi_fail(error, STF_ERROR_FILE, "cannot write '%.700s': %s", file->path, reason);
}

/* A child's exit flushes every stream, so this is the only place where that can be stopped. */
static ssize_t write_to_sink(void *cookie, const char *bytes, size_t size) {
    const struct stfi_sink *sink = cookie;
    for (size_t done = 0; done < size && sink->fork_count == stfi_fork_count;) {
        const ssize_t written = write(sink->descriptor, bytes + done, size - done);
        if (written <= 0)
            return (ssize_t)done;
        done += (size_t)written;
    }
    return (ssize_t)size;
}

static int close_sink(void *cookie) {
    return close(((struct stfi_sink *)cookie)->descriptor);
}

stf_status stfi_file_open(struct stfi_file *file, const char *name, struct stfi_error *error) {
    const size_t size = strlen(name) + 1;
    struct stfi_sink *sink = malloc(sizeof *sink + 2 * size + NUMBER_ROOM);
    *file = (struct stfi_file){.sink = sink};
    if (!sink)
        return stfi_fail_host_memory(error, "a file's name");
    sink->fork_count = stfi_fork_count;
    file->name = memcpy(sink->names, name, size);
    file->path = memcpy(file->name + size, name, size);
    if (strcmp(name, "stderr") == 0) {
        file->stream = stderr;
        return STF_OK;
    }
    const cookie_io_functions_t functions = {.write = write_to_sink, .close = close_sink};
    sink->descriptor = open_descriptor(file);
    file->stream = sink->descriptor < 0 ? NULL : fopencookie(sink, "w", functions);
    if (file->stream)
        return STF_OK;
    const stf_status status = fail(file, errno, error);
    if (sink->descriptor >= 0)
        (void)give_up(sink->descriptor);
    free(file->sink);
    *file = (struct stfi_file){0};
    return status;
}

bool stfi_file_is_inherited(const struct stfi_file *file) {
    return file->sink && file->sink->fork_count != stfi_fork_count;
}

static bool takes_more(const struct stfi_file *file) {
    return file->failure == 0 && !stfi_file_is_inherited(file);
}

static void note(struct stfi_file *file, bool succeeded) {
    if (!succeeded && file->failure == 0)
        file->failure = errno != 0 ? errno : EIO;
}

void stfi_file_begin(struct stfi_file *file) {
    if (file->number == 0)
        return;
    note(file, ftruncate(file->sink->descriptor, 0) == 0);
    (void)pthread_mutex_lock(&used.lock);
    unsigned long *uses = uses_of(file->name);
    *uses = file->number > *uses ? file->number : *uses;
    (void)pthread_mutex_unlock(&used.lock);
}

void stfi_file_print(struct stfi_file *file, const char *format, ...) {
    if (!takes_more(file))
        return;
    va_list args;
    va_start(args, format);
    note(file, vfprintf(file->stream, format, args) >= 0);
    va_end(args);
}

void stfi_file_write(struct stfi_file *file, const char *bytes, size_t size) {
    if (takes_more(file))
        note(file, fwrite(bytes, 1, size, file->stream) == size);
}

static stf_status take_failure(struct stfi_file *file, struct stfi_error *error) {
    if (file->failure == 0 || file->reported)
        return STF_OK;
    file->reported = true;
    return fail(file, file->failure, error);
}

stf_status stfi_file_flush(struct stfi_file *file, struct stfi_error *error) {
    if (takes_more(file))
        note(file, fflush(file->stream) == 0);
    return take_failure(file, error);
}

stf_status stfi_file_close(struct stfi_file *file, struct stfi_error *error) {
    if (file->stream)
        note(file, (file->stream == stderr ? fflush(stderr) : fclose(file->stream)) == 0);
    const stf_status status = take_failure(file, error);
    free(file->sink);
    *file = (struct stfi_file){0};
    return status;
}

/* The length of the printable character at `text`, or 0 if there is none. Graphviz hands text on
 * to SVG, where U+FFFE and U+FFFF are not allowed. */
static size_t printable_length(const unsigned char *text) {
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return text[0] >= 0x20 && text[0] < 0x7f;
    const size_t length = 2 + (size_t)(text[0] >= 0xe0) + (size_t)(text[0] >= 0xf0);
    uint32_t code = text[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool excluded = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
    return code >= least[length] && code <= 0x10ffff && !excluded ? length : 0;
}

static const char *escape_of(enum stfi_syntax syntax, char c) {
    if (c == '\n')
        return "\\n";
    if (c == '\t')
        return " ";
    if (c == '"' && syntax != STFI_IN_LINE)
        return "\\\"";
    if (c == '\\' && syntax != STFI_IN_LINE)
        return "\\\\";
    return c == '&' && syntax == STFI_IN_DOT ? "&amp;" : NULL;
}

void stfi_write_escaped(struct stfi_file *file, enum stfi_syntax syntax, const char *text) {
    const char *unwritten = text;
    while (*text != '\0') {
        const char *escape = escape_of(syntax, *text);
        const size_t length = printable_length((const unsigned char *)text);
        if (!escape && length != 0) {
            text += length;
            continue;
        }
        stfi_file_write(file, unwritten, (size_t)(text - unwritten));
        stfi_file_print(file, "%s", escape ? escape : "\xef\xbf\xbd");
        unwritten = ++text;
    }
    stfi_file_write(file, unwritten, (size_t)(text - unwritten));
}

/* With one decimal, and not by %f, whose point depends on the locale. */
static struct stfi_amount amount(double value, const char *unit) {
    const uint64_t tenths = (uint64_t)(value * 10 + 0.5);
    struct stfi_amount made;
    (void)snprintf(made.text, sizeof made.text, "%" PRIu64 ".%u %s", tenths / 10,
                   (unsigned)(tenths % 10), unit);
    return made;
}

struct stfi_amount stfi_bytes_text(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024) {
        struct stfi_amount made;
        (void)snprintf(made.text, sizeof made.text, "%u B", (unsigned)bytes);
        return made;
    }
    size_t unit = 0;
    for (; bytes >= (uint64_t)1 << 20; bytes >>= 10)
        unit++;
    return amount((double)bytes / 1024, units[unit]);
}

struct stfi_amount stfi_time_text(double ns) {
    if (ns < 1e6)
        return amount(ns / 1e3, "\xc2\xb5s");
    return ns < 1e9 ? amount(ns / 1e6, "ms") : amount(ns / 1e9, "s");
}
