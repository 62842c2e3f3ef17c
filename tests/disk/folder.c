#define _GNU_SOURCE /* nftw, setgroups */

#include "folder.h"

#include "lib/base/hash.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char scratch[32];

int enter_scratch(void **state) {
    (void)state;
    (void)snprintf(scratch, sizeof scratch, "/tmp/stf-disk-XXXXXX");
    (void)umask(022);
    if (!mkdtemp(scratch) || chmod(scratch, 0755) != 0 || chdir(scratch) != 0)
        return 1;
    set_variable("STF_CACHE_BYTES", NULL);
    set_variable("STF_CACHE_DIR", CACHE);
    set_variable("XDG_CACHE_HOME", NULL);
    set_variable("HOME", scratch);
    return stf_disk_cache_configure(NULL) != STF_OK;
}

static int open_up(const char *path, const struct stat *about, int kind, struct FTW *position) {
    (void)about, (void)position;
    return kind == FTW_D ? chmod(path, 0700) : 0;
}

static int erase(const char *path, const struct stat *about, int kind, struct FTW *position) {
    (void)about, (void)kind, (void)position;
    return remove(path);
}

int leave_scratch(void **state) {
    (void)state;
    return unsetenv("STF_CACHE_BYTES") != 0 || setenv("STF_CACHE_DIR", "off", 1) != 0 ||
           chdir("/") != 0 || nftw(scratch, open_up, 8, FTW_PHYS) != 0 ||
           nftw(scratch, erase, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

struct path absolute(const char *name) {
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", scratch, name);
    return path;
}

void set_variable(const char *name, const char *value) {
    struct stfi_error error;
    assert_int_equal(value ? setenv(name, value, 1) : unsetenv(name), 0);
    assert_int_equal(stfi_disk_check_settings(&error), STF_OK);
}

void set_bound(size_t blocks) {
    const stf_disk_cache_params params = {.max_bytes = blocks * BLOCK};
    assert_int_equal(stf_disk_cache_configure(&params), STF_OK);
}

static unsigned char byte_of(unsigned number, size_t size, size_t position) {
    return (unsigned char)stfi_hash_word(((uint64_t)number << 48) + (size << 24) + position);
}

void put(unsigned number, size_t size) {
    unsigned char *value = malloc(size + 1);
    if (!value)
        abort();
    for (size_t i = 0; i < size; i++)
        value[i] = byte_of(number, size, i);
    stfi_disk_put(&number, sizeof number, value, size);
    free(value);
}

long get(unsigned number) {
    struct stfi_buffer value = {0};
    const bool found = stfi_disk_get(&number, sizeof number, &value);
    bool is_right = found || value.size == 0;
    for (size_t i = 0; i < value.size; i++)
        is_right &= ((unsigned char *)value.bytes)[i] == byte_of(number, value.size, i);
    const long size = found ? (long)value.size : MISSING;
    stfi_buffer_free(&value);
    return is_right ? size : WRONG;
}

struct path path_of(unsigned number) {
    struct path path;
    (void)snprintf(path.text, sizeof path.text, CACHE "/stf-%016" PRIx64,
                   stfi_hash_bytes(&number, sizeof number));
    return path;
}

bool exists(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0;
}

void write_file(const char *path, const void *bytes, size_t size) {
    const int file = open(path, O_WRONLY | O_CREAT, 0644);
    assert_true(file >= 0);
    assert_int_equal(pwrite(file, bytes, size, 0), size);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    assert_int_equal(close(file), 0);
}

void set_age(const char *path, long seconds) {
    const struct timespec then = {.tv_sec = time(NULL) - seconds};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static size_t sum_over(const char *pattern, bool counts_blocks) {
    glob_t found = {0};
    size_t sum = 0;
    (void)glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat about;
        if (lstat(found.gl_pathv[i], &about) == 0)
            sum += counts_blocks ? ((size_t)about.st_size + BLOCK - 1) / BLOCK : 1;
    }
    globfree(&found);
    return sum;
}

size_t count_files(const char *pattern) {
    return sum_over(pattern, false);
}

size_t count_blocks(const char *pattern) {
    return sum_over(pattern, true);
}

pid_t start_child(bool (*function)(unsigned argument), unsigned argument) {
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        (void)alarm(100);
        _exit(function(argument) ? 0 : 1);
    }
    return child;
}

int wait_for(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

bool drop_privileges(void) {
    return geteuid() != 0 ||
           (setgroups(0, NULL) == 0 && setgid(OTHER_USER) == 0 && setuid(OTHER_USER) == 0);
}

static bool can_drop_privileges(unsigned unused) {
    (void)unused;
    return drop_privileges();
}

void require_root(void) {
    if (geteuid() != 0 || wait_for(start_child(can_drop_privileges, 0)) != 0)
        skip();
}
