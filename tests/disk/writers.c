/* Writers that race, die, or run out of room. */
#include "folder.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The names that the linker's --wrap option uses. */
ssize_t real_write(int file, const void *bytes, size_t size) __asm__("__real_write");
ssize_t diverted_write(int file, const void *bytes, size_t size) __asm__("__wrap_write");

/* What happens once `room` bytes have been written. */
static enum { NO_MISHAP, DISK_FULL, KILLED, INTERRUPTED } mishap;
static size_t room;

ssize_t diverted_write(int file, const void *bytes, size_t size) {
    if (mishap == NO_MISHAP)
        return real_write(file, bytes, size);
    if (room != 0) {
        size = size < room ? size : room;
        room -= size;
        return real_write(file, bytes, size);
    }
    if (mishap == KILLED)
        (void)raise(SIGKILL);
    errno = mishap == DISK_FULL ? ENOSPC : EINTR;
    room = mishap == DISK_FULL ? 0 : 7;
    return -1;
}

enum { OLD = 10, NEW = 40, KEYS = 24 };

static void a_full_disk_leaves_the_old_value_and_no_draft(void **state) {
    (void)state;
    put(1, OLD);
    size_t bytes = 0;
    for (; get(1) == OLD && bytes < SMALL; bytes++) {
        mishap = DISK_FULL;
        room = bytes;
        put(1, NEW);
        mishap = NO_MISHAP;
        assert_int_equal(count_files(DRAFTS), 0);
    }
    assert_true(bytes > NEW);
    assert_int_equal(get(1), NEW);
}

static void short_and_interrupted_writes_are_finished(void **state) {
    (void)state;
    mishap = INTERRUPTED;
    put(1, SMALL);
    mishap = NO_MISHAP;
    assert_int_equal(get(1), SMALL);
}

static bool dies_after(unsigned bytes) {
    mishap = KILLED;
    room = bytes;
    put(1, NEW);
    return true;
}

static void a_killed_writer_leaves_the_old_value_and_a_draft_that_goes(void **state) {
    (void)state;
    put(1, OLD);
    size_t kills = 0;
    for (int status; (status = wait_for(start_child(dies_after, (unsigned)kills))) != 0; kills++) {
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        assert_int_equal(get(1), OLD);
    }
    assert_int_equal(get(1), NEW);
    assert_true(kills > NEW);

    glob_t drafts;
    assert_int_equal(glob(DRAFTS, 0, NULL, &drafts), 0);
    assert_int_equal(drafts.gl_pathc, kills);
    for (size_t i = 0; i < kills; i++)
        set_age(drafts.gl_pathv[i], HOUR);
    globfree(&drafts);
    set_bound(kills / 2);
    put(2, SMALL);
    assert_int_equal(count_files(DRAFTS), 0);
    assert_int_equal(get(1), NEW);
}

/* The tally passes the limit too, after a hundred puts. */
static bool survives_the_limit(unsigned unused) {
    (void)unused;
    sigset_t blocked;
    if (signal(SIGXFSZ, SIG_DFL) == SIG_ERR ||
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) != 0)
        return false;
    put(0, SMALL);
    for (unsigned i = 1; i < 150; i++)
        put(i, OLD);
    return get(0) == MISSING && get(149) == OLD && count_files(DRAFTS) == 0 &&
           pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGXFSZ);
}

static void the_limit_on_file_sizes_kills_nobody(void **state) {
    (void)state;
    assert_in_child(survives_the_limit);
}

/* Each writer's values have a size of their own, so a mixture of two would be WRONG. */
static bool replaces_and_never_misses(unsigned writer) {
    bool is_right = true;
    for (unsigned i = 0; i < 4 * KEYS; i++) {
        put(i % KEYS, 3 * BLOCK + writer);
        is_right &= get(i % KEYS) >= 3 * BLOCK;
    }
    return is_right;
}

static bool evicts(unsigned writer) {
    bool is_right = true;
    for (unsigned i = 0; i < 200; i++) {
        put(writer % 8 * 1000 + i, BLOCK + writer);
        is_right &= get((writer + 1) % 8 * 1000 + i) != WRONG;
    }
    return is_right;
}

static void run_processes(bool (*writer)(unsigned number)) {
    pid_t children[16];
    for (unsigned i = 0; i < 16; i++)
        children[i] = start_child(writer, i);
    int statuses = 0;
    for (unsigned i = 0; i < 16; i++)
        statuses |= wait_for(children[i]);
    assert_int_equal(statuses, 0);
    assert_int_equal(count_files(DRAFTS), 0);
}

static void many_processes_make_one_folder_and_share_its_entries(void **state) {
    (void)state;
    run_processes(replaces_and_never_misses);
    assert_int_equal(count_files(ENTRIES), KEYS);
}

/* A writer's entry may be missed by a count that runs while it is being renamed. */
static void many_processes_keep_near_the_bound(void **state) {
    (void)state;
    set_bound(256);
    run_processes(evicts);
    put(0, SMALL);
    assert_in_range(count_blocks(ENTRIES), 1, 256 + 256 / 4);
}

static atomic_bool has_failed, must_stop;

static void *write_until_stopped(void *number) {
    do {
        struct stfi_error error;
        if (!replaces_and_never_misses((unsigned)(uintptr_t)number) ||
            stfi_disk_check_settings(&error) != STF_OK || stf_disk_cache_configure(NULL) != STF_OK)
            has_failed = true;
    } while (!must_stop);
    return NULL;
}

static void *read_settings_until_stopped(void *unused) {
    struct stfi_error error;
    while (!must_stop)
        if (stfi_disk_check_settings(&error) != STF_OK)
            has_failed = true;
    return unused;
}

/* It allocates nothing, as the simulation's heap has a lock that a fork can lose. */
static bool puts_after_fork(unsigned number) {
    stfi_disk_put(&number, sizeof number, NULL, 0);
    return exists(path_of(number).text);
}

static void threads_and_their_forks_share_the_cache(void **state) {
    (void)state;
    pthread_t threads[4];
    put(0, SMALL);
    for (uintptr_t i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL,
                                        i == 0 ? read_settings_until_stopped : write_until_stopped,
                                        (void *)i),
                         0);
    int statuses = 0;
    for (unsigned i = 0; i < 30; i++)
        statuses |= wait_for(start_child(puts_after_fork, KEYS + i));
    must_stop = true;
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(statuses, 0);
    assert_false(has_failed);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(a_full_disk_leaves_the_old_value_and_no_draft),
        DISK_TEST(short_and_interrupted_writes_are_finished),
        DISK_TEST(a_killed_writer_leaves_the_old_value_and_a_draft_that_goes),
        DISK_TEST(the_limit_on_file_sizes_kills_nobody),
        DISK_TEST(many_processes_make_one_folder_and_share_its_entries),
        DISK_TEST(many_processes_keep_near_the_bound),
        DISK_TEST(threads_and_their_forks_share_the_cache),
    };
    RUN_SUITE(argc, argv, tests);
}
