/* The folder holds three kinds of file, where each X is 16 hexadecimal digits:
 *
 *   stf-X        an entry, named by its key's hash: a header, the key and the value
 *   stf-X.X      a draft, which becomes an entry by being renamed once it is whole
 *   stf-tally-N  the tally of user N, whose length says how many blocks that user's files take
 *
 * Nothing waits for a lock, so a process that is stopped or killed holds up no other. Nothing is
 * synced either: after a power cut, the checksum tells which entries did not reach the disk. */
#define _GNU_SOURCE /* flock, O_PATH */

#include "lib/base/disk.h"

#include "lib/base/disk_settings.h"
#include "lib/base/hash.h"
#include "lib/base/scratch_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "stf-"
#define ENTRY_NAME PREFIX "%016" PRIx64
#define MAGIC 0x0001656863616373U /* "scache", and the version of the format */

/* Whatever has taken a file's place, opening it neither waits nor leads elsewhere. */
#define CAUTIOUSLY (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

enum { DIGITS = 16, BLOCK = 4096 };

enum {
    USE_SECONDS = 60,       /* how exactly an entry's time tells its last use */
    DRAFT_SECONDS = 600,    /* an older draft has lost its writer */
    RECOUNT_SECONDS = 86400 /* an older tally is counted again */
};

struct header {
    uint64_t magic, key_size, value_size;
    uint64_t checksum; /* of the value; the key is compared */
};

static uint64_t blocks_of(uint64_t bytes) {
    return bytes / BLOCK + (bytes % BLOCK != 0);
}

/* A time far in the future, as from another machine's clock, counts as old too. */
static bool is_older(const struct stat *about, time_t seconds) {
    const time_t now = time(NULL);
    return about->st_mtime < now - seconds || about->st_mtime > now + seconds;
}

static bool read_all(int file, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = read(file, (char *)bytes + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool write_all(int file, const void *bytes, size_t size) {
    return stfi_write_whole(file, bytes, size) == 0;
}

/* Getting. */

/* The process will run what it reads, and anyone can compute a checksum. */
static bool is_trusted(const struct stat *about) {
    return S_ISREG(about->st_mode) && (about->st_uid == 0 || about->st_uid == geteuid()) &&
           (about->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static bool read_entry(int file, uint64_t file_size, const void *key, size_t key_size,
                       struct stfi_buffer *value) {
    struct header header;
    const size_t start = sizeof header + key_size;
    if (file_size < start || !stfi_buffer_reserve(value, start) ||
        !read_all(file, value->bytes, start))
        return false;
    memcpy(&header, value->bytes, sizeof header);
    if (header.magic != MAGIC || header.key_size != key_size ||
        header.value_size != file_size - start ||
        (key_size != 0 && memcmp((char *)value->bytes + sizeof header, key, key_size) != 0))
        return false;
    if (!stfi_buffer_reserve(value, header.value_size) ||
        !read_all(file, value->bytes, header.value_size) ||
        stfi_hash_bytes(value->bytes, header.value_size) != header.checksum)
        return false;
    value->size = header.value_size;
    return true;
}

bool stfi_disk_get(const void *key, size_t key_size, struct stfi_buffer *value) {
    struct stfi_disk_settings settings;
    char path[PATH_MAX];
    value->size = 0;
    if (!stfi_disk_settings(&settings))
        return false;
    (void)snprintf(path, sizeof path, "%s/" ENTRY_NAME, settings.folder,
                   stfi_hash_bytes(key, key_size));
    const int file = open(path, O_RDONLY | CAUTIOUSLY);
    if (file < 0)
        return false;
    struct stat about;
    const bool found = fstat(file, &about) == 0 && is_trusted(&about) &&
                       read_entry(file, (uint64_t)about.st_size, key, key_size, value);
    if (found && is_older(&about, USE_SECONDS))
        (void)futimens(file, NULL); /* a read-only cache has no use for the time */
    (void)close(file);
    return found;
}

/* Keeping to the bound. A put appends a byte to the tally for each block that it is about to write,
 * which is atomic without a lock. The tally errs upwards, as for an entry that is replaced. Only
 * when it passes the bound is the folder read, which also puts the tally right. */

struct listed {
    struct timespec used;
    uint64_t blocks;
    char name[STFI_DISK_NAME_ROOM];
};

enum kind { FOREIGN, ENTRY, DRAFT };

static enum kind kind_of(const char *name) {
    static const char digits[] = "0123456789abcdef";
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 ||
        strspn(name + strlen(PREFIX), digits) != DIGITS)
        return FOREIGN;
    const char *rest = name + strlen(PREFIX) + DIGITS;
    if (*rest == '.' && strspn(rest + 1, digits) == DIGITS && rest[1 + DIGITS] == '\0')
        return DRAFT;
    return *rest == '\0' ? ENTRY : FOREIGN;
}

static int compare_uses(const void *first, const void *second) {
    const struct timespec a = ((const struct listed *)first)->used;
    const struct timespec b = ((const struct listed *)second)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

/* Lists this user's entries and drafts, and deletes the drafts that were abandoned. */
static bool list_files(int folder, struct stfi_buffer *list) {
    const int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *names = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!names) {
        if (descriptor >= 0)
            (void)close(descriptor);
        return false;
    }
    const uid_t user = geteuid();
    const time_t future = time(NULL) + RECOUNT_SECONDS;
    bool has_memory = true;
    for (const struct dirent *next; has_memory && (next = readdir(names));) {
        const enum kind kind = kind_of(next->d_name);
        struct stat about;
        if (kind == FOREIGN || fstatat(folder, next->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(about.st_mode) || about.st_uid != user)
            continue;
        if (kind == DRAFT && is_older(&about, DRAFT_SECONDS) &&
            unlinkat(folder, next->d_name, 0) == 0)
            continue;
        struct listed file = {.blocks = blocks_of((uint64_t)about.st_size)};
        if (about.st_mtime < future) /* or it would outlast all that are in use */
            file.used = about.st_mtim;
        memcpy(file.name, next->d_name, strlen(next->d_name));
        has_memory = stfi_buffer_append(list, &file, sizeof file);
    }
    (void)closedir(names);
    return has_memory;
}

/* Sets *blocks to what is left. It frees an eighth of the bound, so that many puts fit before the
 * next time. */
static bool evict(int folder, uint64_t bound, const char *spared, uint64_t *blocks) {
    struct stfi_buffer list = {0};
    const bool is_listed = list_files(folder, &list);
    struct listed *files = list.bytes;
    const size_t count = list.size / sizeof *files;
    const uint64_t goal = bound - bound / 8;
    *blocks = 0;
    for (size_t i = 0; i < count; i++)
        *blocks += files[i].blocks;
    if (count != 0 && *blocks > goal)
        qsort(files, count, sizeof *files, compare_uses);
    for (size_t i = 0; i<count && * blocks> goal; i++)
        if (strcmp(files[i].name, spared) != 0 &&
            (unlinkat(folder, files[i].name, 0) == 0 || errno == ENOENT))
            *blocks -= files[i].blocks;
    stfi_buffer_free(&list);
    return is_listed;
}

struct tally {
    int file;         /* -1 if something else has its name */
    bool is_in_doubt; /* it is new, old or could not be written */
};

static struct tally add_to_tally(int folder, uint64_t blocks) {
    static const char marks[512];
    char name[STFI_DISK_NAME_ROOM];
    (void)snprintf(name, sizeof name, PREFIX "tally-%ju", (uintmax_t)geteuid());
    const int file = openat(folder, name, O_WRONLY | O_APPEND | O_CREAT | CAUTIOUSLY, 0644);
    struct stat about;
    if (file < 0 || fstat(file, &about) != 0 || !S_ISREG(about.st_mode) ||
        about.st_uid != geteuid() || about.st_nlink != 1) {
        if (file >= 0)
            (void)close(file);
        (void)unlinkat(folder, name, 0); /* so that the next put can start a new one */
        return (struct tally){-1, true};
    }
    bool is_written = true;
    while (is_written && blocks > 0) {
        const size_t count = blocks < sizeof marks ? blocks : sizeof marks;
        is_written = write_all(file, marks, count);
        blocks -= count;
    }
    return (struct tally){file,
                          !is_written || about.st_size == 0 || is_older(&about, RECOUNT_SECONDS)};
}

static uint64_t read_tally(struct tally tally) {
    struct stat about;
    return tally.file >= 0 && fstat(tally.file, &about) == 0 ? (uint64_t)about.st_size : 0;
}

static void keep_bound(int folder, struct tally tally, uint64_t bound, const char *spared) {
    const uint64_t before = read_tally(tally);
    if (before <= bound && !tally.is_in_doubt)
        return;
    /* One process at a time is enough, unless it is stopped or cannot keep up. */
    if (tally.file >= 0 && flock(tally.file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
        before <= bound + bound / 8)
        return;
    uint64_t left = 0;
    const bool is_counted = evict(folder, bound, spared, &left);
    if (tally.file < 0)
        return;
    const uint64_t after = read_tally(tally);
    const uint64_t added_meanwhile = after > before ? after - before : 0;
    while (is_counted && ftruncate(tally.file, (off_t)(left + added_meanwhile)) != 0 &&
           errno == EINTR) {
    }
    (void)flock(tally.file, LOCK_UN); /* closing would not, if a child has been forked */
}

/* Putting. */

/* Under sudo, HOME may be another user's, who could not use a .cache that root had made there. */
static bool may_hold_default(const char *parent) {
    struct stat about;
    return stat(parent, &about) == 0 && (geteuid() != 0 || about.st_uid == 0);
}

/* Creates what is missing of the path. Of the default folder's, that may be only the last two
 * parts, so that a home which does not exist stays so. */
static void make_folder(struct stfi_disk_settings *settings) {
    char *path = settings->folder;
    size_t parts_left = 0;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        parts_left++;
    bool is_allowed = !settings->is_default || parts_left <= 2;
    for (char *end = path; (end = strchr(end + 1, '/')); *end = '/') {
        *end = '\0';
        if (is_allowed)
            (void)mkdir(path, 0700);
        if (settings->is_default && --parts_left <= 2)
            is_allowed = may_hold_default(path);
    }
    if (is_allowed)
        (void)mkdir(path, 0700);
}

static int open_folder(struct stfi_disk_settings *settings) {
    const int folder = open(settings->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 || errno != ENOENT)
        return folder;
    make_folder(settings);
    return open(settings->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Processes in different containers or on different machines can have one id. */
static uint64_t draw_draft_number(void) {
    static _Atomic uint32_t drafts;
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t words[] = {(uint64_t)getpid(), drafts++, (uint64_t)now.tv_sec,
                              (uint64_t)now.tv_nsec};
    return stfi_hash_bytes(words, sizeof words);
}

static void write_entry(int folder, uint64_t bound, const void *key, size_t key_size,
                        const void *value, size_t value_size) {
    const uint64_t blocks = blocks_of(sizeof(struct header) + key_size + value_size);
    const uint64_t hash = stfi_hash_bytes(key, key_size);
    char name[STFI_DISK_NAME_ROOM];
    char draft[STFI_DISK_NAME_ROOM];
    (void)snprintf(name, sizeof name, ENTRY_NAME, hash);
    (void)snprintf(draft, sizeof draft, ENTRY_NAME ".%016" PRIx64, hash, draw_draft_number());
    /* The folder's mode keeps others out, so opening the folder is enough to share the cache. */
    const int file =
        blocks > bound ? -1 : openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0)
        return;
    const struct tally tally = add_to_tally(folder, blocks);
    const struct header header = {MAGIC, key_size, value_size, stfi_hash_bytes(value, value_size)};
    const bool is_whole = write_all(file, &header, sizeof header) &&
                          write_all(file, key, key_size) && write_all(file, value, value_size);
    if (close(file) != 0 || !is_whole || renameat(folder, draft, folder, name) != 0)
        (void)unlinkat(folder, draft, 0);
    keep_bound(folder, tally, bound, name);
    if (tally.file >= 0)
        (void)close(tally.file);
}

static bool is_pending(int signal) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

stf_status stfi_disk_check_writable(struct stfi_error *error) {
    struct stfi_disk_settings settings;
    if (!stfi_disk_settings(&settings))
        return STF_OK;
    const int folder = open_folder(&settings);
    const bool is_writable = folder >= 0 && faccessat(folder, ".", W_OK | X_OK, AT_EACCESS) == 0;
    if (folder >= 0)
        (void)close(folder);
    return is_writable ? STF_OK
                       : stfi_fail(error, STF_ERROR_FILE,
                                   "the disk cache, %.300s, cannot be written", settings.folder);
}

void stfi_disk_put(const void *key, size_t key_size, const void *value, size_t value_size) {
    struct stfi_disk_settings settings;
    const int folder = stfi_disk_settings(&settings) ? open_folder(&settings) : -1;
    if (folder < 0)
        return;
    /* A write past RLIMIT_FSIZE sends its thread a signal that would end the process. */
    sigset_t too_large;
    sigset_t earlier_mask;
    (void)sigemptyset(&too_large);
    (void)sigaddset(&too_large, SIGXFSZ);
    if (pthread_sigmask(SIG_BLOCK, &too_large, &earlier_mask) == 0) {
        const bool was_pending = is_pending(SIGXFSZ);
        write_entry(folder, settings.max_bytes / BLOCK, key, key_size, value, value_size);
        if (!was_pending && is_pending(SIGXFSZ))
            (void)sigtimedwait(&too_large, NULL, &(struct timespec){0});
        (void)pthread_sigmask(SIG_SETMASK, &earlier_mask, NULL);
    }
    (void)close(folder);
}
