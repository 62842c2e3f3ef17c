/* Entries: what comes back, what is refused, and what is evicted. */
#include "folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct path tally(void) {
    struct path path;
    (void)snprintf(path.text, sizeof path.text, CACHE "/stf-tally-%u", (unsigned)geteuid());
    return path;
}

static size_t read_file(const char *path, unsigned char bytes[static BLOCK]) {
    const int file = open(path, O_RDONLY);
    assert_true(file >= 0);
    const ssize_t size = read(file, bytes, BLOCK);
    assert_in_range(size, 1, BLOCK - 1);
    assert_int_equal(close(file), 0);
    return (size_t)size;
}

static void a_get_yields_the_latest_put(void **state) {
    (void)state;
    assert_int_equal(get(1), MISSING);
    assert_false(exists(CACHE));
    const size_t sizes[] = {SMALL, 0, 5 << 20, 1, BLOCK};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        put(1, sizes[i]);
        assert_int_equal(get(1), sizes[i]);
        assert_int_equal(get(2), MISSING);
    }
    assert_int_equal(count_files(ENTRIES "*"), 1);
}

static void keys_may_be_long_or_empty(void **state) {
    (void)state;
    static char key[30000];
    struct stfi_buffer value = {0};
    stfi_disk_put(key, sizeof key, "long", 5);
    stfi_disk_put(NULL, 0, "empty", 6);
    assert_true(stfi_disk_get(key, sizeof key, &value));
    assert_string_equal(value.bytes, "long");
    assert_true(stfi_disk_get(NULL, 0, &value));
    assert_string_equal(value.bytes, "empty");
    assert_int_equal(value.size, 6);
    assert_false(stfi_disk_get(key, sizeof key - 1, &value));
    assert_int_equal(value.size, 0);
    stfi_buffer_free(&value);
}

static void another_key_with_the_same_hash_misses(void **state) {
    (void)state;
    put(1, SMALL);
    assert_int_equal(rename(path_of(1).text, path_of(2).text), 0);
    assert_int_equal(get(2), MISSING);
}

static void any_changed_bit_or_length_misses(void **state) {
    (void)state;
    const struct path path = path_of(1);
    unsigned char bytes[BLOCK] = {0};
    put(1, 43);
    const size_t size = read_file(path.text, bytes);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        write_file(path.text, bytes, size);
        assert_int_equal(get(1), MISSING);
        bytes[bit / 8] ^= 1U << bit % 8;
    }
    for (size_t length = 0; length < 2 * size; length++) {
        write_file(path.text, bytes, length);
        assert_int_equal(get(1), length == size ? 43 : MISSING);
    }
    memset(bytes + size - 43, 0, 43); /* as after a power cut */
    write_file(path.text, bytes, size);
    assert_int_equal(get(1), MISSING);
    put(1, 43);
    assert_int_equal(get(1), 43);
    assert_int_equal(truncate(path.text, (off_t)1 << 36), 0);
    assert_int_equal(get(1), MISSING);
}

static void other_kinds_of_file_miss(void **state) {
    (void)state;
    put(1, SMALL);
    assert_int_equal(rename(path_of(1).text, "target"), 0);
    assert_int_equal(symlink("../target", path_of(1).text), 0);
    assert_int_equal(mkfifo(path_of(2).text, 0600), 0);
    assert_int_equal(mkdir(path_of(3).text, 0700), 0);
    for (unsigned i = 1; i <= 3; i++) {
        assert_int_equal(get(i), MISSING);
        put(i, 2 * BLOCK);
        assert_int_equal(get(i), i == 3 ? MISSING : 2 * BLOCK);
    }
    assert_int_equal(count_blocks("target"), 1);
    assert_int_equal(count_files(DRAFTS), 0);
}

static void a_file_in_place_of_the_folder_is_left_alone(void **state) {
    (void)state;
    write_file(CACHE, "text", 4);
    put(1, 2 * BLOCK);
    assert_int_equal(get(1), MISSING);
    assert_int_equal(count_blocks(CACHE), 1);
}

static void the_folder_may_be_moved_or_deleted(void **state) {
    (void)state;
    put(1, SMALL);
    assert_int_equal(rename(CACHE, "moved"), 0);
    assert_int_equal(get(1), MISSING);
    put(2, SMALL);
    assert_int_equal(get(2), SMALL);
    set_variable("STF_CACHE_DIR", "moved");
    assert_int_equal(get(1), SMALL);
}

static void an_entry_that_others_can_write_misses(void **state) {
    (void)state;
    (void)umask(0);
    put(1, SMALL);
    assert_int_equal(get(1), SMALL);
    assert_int_equal(chmod(path_of(1).text, 0664), 0);
    assert_int_equal(get(1), MISSING);
    assert_int_equal(chmod(path_of(1).text, 0646), 0);
    assert_int_equal(get(1), MISSING);
}

static void another_users_entry_misses_and_is_not_evicted(void **state) {
    (void)state;
    require_root();
    set_bound(8);
    put(0, SMALL);
    assert_int_equal(chown(path_of(0).text, OTHER_USER, OTHER_USER), 0);
    assert_int_equal(get(0), MISSING);
    set_age(path_of(0).text, HOUR);
    for (unsigned i = 1; i < 30; i++)
        put(i, SMALL);
    assert_true(exists(path_of(0).text));
}

static bool only_reads(unsigned unused) {
    (void)unused;
    if (!drop_privileges())
        return false;
    put(1, 7);
    put(2, 7);
    return get(1) == SMALL && get(2) == MISSING;
}

static void a_cache_that_was_filled_ahead_works_read_only(void **state) {
    (void)state;
    put(1, SMALL);
    set_age(path_of(1).text, HOUR);
    assert_int_equal(chmod(CACHE, 0555), 0);
    assert_in_child(only_reads);
}

static void the_bound_holds_after_every_put(void **state) {
    (void)state;
    set_bound(64);
    for (unsigned i = 0; i < 400; i++) {
        const size_t size = i % 50 == 49 ? 63 * BLOCK : i * 977 % (5 * BLOCK);
        put(i % 150, size);
        assert_int_equal(get(i % 150), size);
        assert_in_range(count_blocks(ENTRIES "*"), 1, 64);
    }
    set_bound(4);
    put(0, SMALL);
    assert_in_range(count_blocks(ENTRIES "*"), 1, 4);
}

static void an_entry_beyond_the_bound_evicts_nothing(void **state) {
    (void)state;
    set_bound(8);
    put(1, SMALL);
    put(2, 8 * BLOCK);
    assert_int_equal(get(1), SMALL);
    assert_int_equal(get(2), MISSING);
}

static void the_least_recently_used_go_first(void **state) {
    (void)state;
    set_bound(16);
    for (unsigned i = 0; i < 16; i++) {
        put(i, SMALL);
        set_age(path_of(i).text, (long)(20 - i) * HOUR);
    }
    set_age(path_of(9).text, -1000L * HOUR); /* by another machine's clock */
    assert_int_equal(get(0), SMALL);
    put(16, SMALL);
    for (unsigned i = 0; i <= 16; i++)
        assert_int_equal(get(i), i == 1 || i == 2 || i == 9 ? MISSING : SMALL);
}

static void foreign_files_are_never_deleted(void **state) {
    (void)state;
    static const char *const names[] = {
        CACHE "/notes.txt",
        CACHE "/0123456789abcdef",
        CACHE "/stf-0123456789abcde",
        CACHE "/stf-0123456789abcdef0",
        CACHE "/stf-0123456789ABCDEF",
        CACHE "/stf-0123456789abcdef.bak",
        CACHE "/stf-0123456789abcdef.0123456789abcdef~",
    };
    assert_int_equal(mkdir(CACHE, 0700), 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        write_file(names[i], "text", 4);
        set_age(names[i], 100 * HOUR);
    }
    set_bound(4);
    for (unsigned i = 0; i < 20; i++)
        put(i, SMALL);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_true(exists(names[i]));
}

static void the_bound_holds_whatever_has_the_tallys_name(void **state) {
    (void)state;
    enum { NOTHING, EMPTY, HUGE, FIFO, SYMBOLIC_LINK, HARD_LINK, FOLDER, KINDS };
    const struct path path = tally();
    unsigned char bytes[BLOCK];
    write_file("target", "text", 4);
    set_bound(8);
    for (unsigned kind = 0; kind < KINDS; kind++) {
        put(0, SMALL);
        assert_int_equal(kind == EMPTY  ? truncate(path.text, 0)
                         : kind == HUGE ? truncate(path.text, 1 << 30)
                                        : unlink(path.text),
                         0);
        assert_int_equal(kind == FIFO            ? mkfifo(path.text, 0600)
                         : kind == SYMBOLIC_LINK ? symlink("../target", path.text)
                         : kind == HARD_LINK     ? link("target", path.text)
                         : kind == FOLDER        ? mkdir(path.text, 0700)
                                                 : 0,
                         0);
        for (unsigned i = 100 * kind + 1; i < 100 * kind + 20; i++) {
            put(i, SMALL);
            assert_int_equal(get(i), SMALL);
            assert_in_range(count_blocks(ENTRIES), 1, 8);
        }
    }
    assert_int_equal(read_file("target", bytes), 4);
}

/* An abandoned draft goes whenever the folder is read, and so shows when that is. */
static void a_put_seldom_reads_the_folder(void **state) {
    (void)state;
    static const char abandoned[] = CACHE "/stf-0123456789abcdef.0123456789abcdef";
    static const char in_progress[] = CACHE "/stf-0123456789abcdef.fedcba9876543210";
    put(0, SMALL);
    write_file(abandoned, "text", 4);
    write_file(in_progress, "text", 4);
    set_age(abandoned, HOUR);
    for (unsigned i = 1; i < 250; i++)
        put(i, SMALL);
    assert_true(exists(abandoned));
    set_age(tally().text, 25 * HOUR);
    put(0, SMALL);
    assert_false(exists(abandoned));
    assert_true(exists(in_progress));
    assert_int_equal(count_files(ENTRIES), 250);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(a_get_yields_the_latest_put),
        DISK_TEST(keys_may_be_long_or_empty),
        DISK_TEST(another_key_with_the_same_hash_misses),
        DISK_TEST(any_changed_bit_or_length_misses),
        DISK_TEST(other_kinds_of_file_miss),
        DISK_TEST(a_file_in_place_of_the_folder_is_left_alone),
        DISK_TEST(the_folder_may_be_moved_or_deleted),
        DISK_TEST(an_entry_that_others_can_write_misses),
        DISK_TEST(another_users_entry_misses_and_is_not_evicted),
        DISK_TEST(a_cache_that_was_filled_ahead_works_read_only),
        DISK_TEST(the_bound_holds_after_every_put),
        DISK_TEST(an_entry_beyond_the_bound_evicts_nothing),
        DISK_TEST(the_least_recently_used_go_first),
        DISK_TEST(foreign_files_are_never_deleted),
        DISK_TEST(the_bound_holds_whatever_has_the_tallys_name),
        DISK_TEST(a_put_seldom_reads_the_folder),
    };
    RUN_SUITE(argc, argv, tests);
}
