#define _GNU_SOURCE /* secure_getenv */

#include "lib/base/scratch_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LONGEST_PARENT = 960, READ_BYTES = 16384 };

static bool make_in(const char *parent, struct stfi_path *folder) {
    if (!parent || parent[0] != '/' || strlen(parent) > LONGEST_PARENT)
        return false;
    (void)snprintf(folder->text, sizeof folder->text, "%.*s/stf-XXXXXX", LONGEST_PARENT, parent);
    return mkdtemp(folder->text) != NULL;
}

stf_status stfi_scratch_folder_make(struct stfi_path *folder, struct stfi_error *error) {
    if (make_in(secure_getenv("TMPDIR"), folder) || make_in("/tmp", folder))
        return STF_OK;
    return stfi_fail(error, STF_ERROR_FILE,
                     "no temporary folder can be made: %s. Set TMPDIR to a writable folder",
                     strerror(errno));
}

void stfi_scratch_folder_remove(const struct stfi_path *folder) {
    DIR *names = opendir(folder->text);
    if (names) {
        for (const struct dirent *next; (next = readdir(names));)
            (void)unlinkat(dirfd(names), next->d_name, 0); /* it refuses . and .. */
        (void)closedir(names);
    }
    (void)rmdir(folder->text);
}

struct stfi_path stfi_path_in(const struct stfi_path *folder, const char *name) {
    struct stfi_path path;
    (void)snprintf(path.text, sizeof path.text, "%.990s/%.30s", folder->text, name);
    return path;
}

int stfi_write_whole(int file, const void *bytes, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(file, (const char *)bytes + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? EIO : errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int stfi_write_new_file(const char *path, const void *bytes, size_t size) {
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno;
    const int failure = stfi_write_whole(file, bytes, size);
    return close(file) != 0 && failure == 0 ? errno : failure;
}

static int read_rest(int file, struct stfi_buffer *contents) {
    for (;;) {
        if (!stfi_buffer_reserve(contents, READ_BYTES))
            return ENOMEM;
        char *end = (char *)contents->bytes + contents->size;
        const ssize_t count = read(file, end, READ_BYTES);
        if (count == 0) {
            *end = '\0';
            return 0;
        }
        if (count < 0 && errno != EINTR)
            return errno;
        contents->size += count > 0 ? (size_t)count : 0;
    }
}

int stfi_read_file(const char *path, struct stfi_buffer *contents) {
    contents->size = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    const int failure = read_rest(file, contents);
    (void)close(file);
    return failure;
}
