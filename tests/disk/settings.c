/* Choosing the folder and the bound, from the environment and from the program. */
#include "folder.h"

#include "lib/base/disk_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_stores_in(const char *folder) {
    char pattern[256];
    (void)snprintf(pattern, sizeof pattern, "%s/stf-????????????????", folder);
    assert_int_equal(count_files(pattern), 0);
    put(1, SMALL);
    assert_int_equal(get(1), SMALL);
    assert_int_equal(count_files(pattern), 1);
}

static void assert_stores_nothing(void) {
    put(2, SMALL);
    assert_int_equal(get(2), MISSING);
    assert_int_equal(count_files("*") + count_files(".c*"), 0);
}

static uint64_t bound(void) {
    struct stfi_disk_settings settings;
    assert_true(stfi_disk_settings(&settings));
    return settings.max_bytes;
}

static void a_simulated_program_starts_with_no_cache(void **state) {
    (void)state;
    struct stfi_disk_settings settings;
    assert_false(stfi_disk_settings(&settings));
}

static void each_setting_overrides_those_before_it(void **state) {
    (void)state;
    set_variable("STF_CACHE_DIR", "");
    set_variable("XDG_CACHE_HOME", "relative");
    assert_stores_in(".cache/stf");
    set_variable("XDG_CACHE_HOME", absolute("xdg").text);
    assert_stores_in("xdg/stf");
    set_variable("STF_CACHE_DIR", absolute("a/b//c/").text);
    assert_stores_in("a/b/c");
    assert_int_equal(stf_disk_cache_configure(&(stf_disk_cache_params){.folder = "own"}), STF_OK);
    set_variable("STF_CACHE_DIR", "off");
    assert_stores_in("own");
    assert_int_equal(stf_disk_cache_configure(NULL), STF_OK);
    assert_int_equal(get(1), MISSING);
}

static void new_folders_are_private(void **state) {
    (void)state;
    struct stat about;
    set_variable("STF_CACHE_DIR", "a/b");
    assert_stores_in("a/b");
    assert_true(stat("a", &about) == 0 && (about.st_mode & 0777) == 0700);
    assert_true(stat("a/b", &about) == 0 && (about.st_mode & 0777) == 0700);
}

static void a_relative_folder_stays_where_it_was(void **state) {
    (void)state;
    assert_int_equal(mkdir("elsewhere", 0700), 0);
    assert_int_equal(chdir("elsewhere"), 0);
    assert_stores_in("../" CACHE);
}

static void off_touches_no_file(void **state) {
    (void)state;
    assert_int_equal(stf_disk_cache_configure(&(stf_disk_cache_params){.disabled = true}), STF_OK);
    assert_stores_nothing();
    assert_int_equal(stf_disk_cache_configure(NULL), STF_OK);
    set_variable("STF_CACHE_DIR", "off");
    assert_stores_nothing();
}

static void without_a_home_there_is_no_cache(void **state) {
    (void)state;
    set_variable("STF_CACHE_DIR", NULL);
    set_variable("HOME", NULL);
    assert_stores_nothing();
    set_variable("HOME", absolute("missing").text);
    assert_stores_nothing();
}

static bool finds_nothing(unsigned unused) {
    (void)unused;
    if (!drop_privileges())
        return false;
    put(1, SMALL);
    return get(1) == MISSING;
}

static void a_read_only_home_is_no_error(void **state) {
    (void)state;
    set_variable("STF_CACHE_DIR", NULL);
    assert_int_equal(chmod(".", 0555), 0);
    assert_in_child(finds_nothing);
    assert_false(exists(".cache"));
}

static bool finds_its_own(unsigned unused) {
    (void)unused;
    if (!drop_privileges())
        return false;
    put(1, SMALL);
    return get(1) == SMALL;
}

static void root_makes_no_folder_in_another_users_home(void **state) {
    (void)state;
    require_root();
    set_variable("STF_CACHE_DIR", NULL);
    assert_int_equal(chown(".", OTHER_USER, OTHER_USER), 0);
    assert_stores_nothing();
    assert_in_child(finds_its_own);
}

static void the_bound_takes_units(void **state) {
    (void)state;
    assert_int_equal(bound(), 1 << 30);
    set_variable("STF_CACHE_BYTES", "500000");
    assert_int_equal(bound(), 500000);
    set_variable("STF_CACHE_BYTES", "64K");
    assert_int_equal(bound(), 64 << 10);
    set_variable("STF_CACHE_BYTES", "200M");
    assert_int_equal(bound(), 200 << 20);
    set_variable("STF_CACHE_BYTES", "5G");
    assert_int_equal(bound(), (uint64_t)5 << 30);
    set_bound(3);
    assert_int_equal(bound(), 3 * BLOCK);
}

static void keep_message(void *kept, stf_status status, const char *message) {
    (void)status;
    (void)snprintf(kept, sizeof(struct path), "%s", message);
}

static void assert_refused(const char *variable, const char *value) {
    struct path message = {""};
    const stf_context_params params = {.on_error = keep_message, .on_error_user = message.text};
    stf_context *ctx = NULL;
    assert_int_equal(setenv(variable, value, 1), 0);
    assert_int_equal(stf_context_create(&ctx, &params), STF_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(message.text, variable));
    assert_stores_nothing();
    assert_int_equal(unsetenv(variable), 0);
}

static const char *long_path(void) {
    static char path[PATH_MAX];
    return memset(path, 'a', sizeof path - 1);
}

static void a_malformed_variable_fails_a_new_context(void **state) {
    (void)state;
    static const char *const sizes[] = {
        "0", "-1", " 1", "1 ", "1.5G", "1GB", "G", "many", "18446744073709551617", "17179869185G"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        assert_refused("STF_CACHE_BYTES", sizes[i]);
    assert_refused("STF_CACHE_DIR", long_path());
}

static void bad_params_change_nothing(void **state) {
    (void)state;
    const stf_disk_cache_params bad[] = {
        {.folder = ""}, {.folder = long_path()}, {.disabled = true, .reserved[5] = 1}};
    assert_int_equal(stf_disk_cache_configure(&(stf_disk_cache_params){.folder = "own"}), STF_OK);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(stf_disk_cache_configure(&bad[i]), STF_ERROR_INVALID_ARGUMENT);
    assert_stores_in("own");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simulated_program_starts_with_no_cache),
        DISK_TEST(each_setting_overrides_those_before_it),
        DISK_TEST(new_folders_are_private),
        DISK_TEST(a_relative_folder_stays_where_it_was),
        DISK_TEST(off_touches_no_file),
        DISK_TEST(without_a_home_there_is_no_cache),
        DISK_TEST(a_read_only_home_is_no_error),
        DISK_TEST(root_makes_no_folder_in_another_users_home),
        DISK_TEST(the_bound_takes_units),
        DISK_TEST(a_malformed_variable_fails_a_new_context),
        DISK_TEST(bad_params_change_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
