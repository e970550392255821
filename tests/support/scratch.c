#include "tests/support/scratch.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "tests/support/test.h"

int scratch_setup(void **state)
{
    char *folder = mem_strdup("/tmp/coldwatch-test-XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) | setenv("XDG_STATE_HOME", folder, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int scratch_teardown(void **state)
{
    scratch_limit_files(0);
    int result = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

void scratch_write(const char *path, const char *bytes, size_t length)
{
    struct error error;
    assert_true(files_make_parents(path, &error));
    FILE *file = fopen(path, "wbe");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

void scratch_write_text(const char *path, const char *text)
{
    scratch_write(path, text, strlen(text));
}

char *scratch_read(const char *path)
{
    struct error error;
    struct strbuf text = {0};
    if (!files_read(path, 64 << 20, &text, &error))
        fail_msg("%s", error.text);
    return strbuf_take(&text);
}

void scratch_limit_files(size_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes ? bytes : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}
