#include <string.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/judge/service/kernel.h"
#include "tests/support/test.h"

static void every_labelled_line_gets_its_severity(void **state)
{
    (void)state;
    static const char *const severities[] = {"info", "warn", "error", "fatal"};
    struct strbuf table = {0};
    struct error error;
    assert_true(files_read(TESTS_DIR "/cases/kernel-lines.tsv", 1 << 20, &table, &error));
    char *rest = table.data;
    int rows = 0;
    strsep(&rest, "\n");
    for (char *row; (row = strsep(&rest, "\n")) && *row; rows++) {
        const char *line = strrchr(row, '\t') + 1;
        const char *kind = strsep(&row, "\t"), *severity = strsep(&row, "\t");
        struct kernel_report report = kernel_read(line);
        if (!text_equal(severities[report.severity], severity))
            fail_msg("%s, not %s: %s", severities[report.severity], severity, line);
        assert_int_equal(report.topic == KERNEL_OOM, text_equal(kind, "oom"));
        assert_int_equal(report.xid > 0, text_starts_with(kind, "xid"));
    }
    assert_true(rows > 20);
    strbuf_free(&table);
}

static void what_the_driver_calls_harmless_is_not_fatal(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "NVRM: Xid (PCI:0000:98:00): 154, GPU recovery action changed from 0x1 to 0x0 (None)",
        "NVRM: Xid (PCI:0009:01:00): 145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 03",
        "NVRM: Xid (PCI:0009:01:00): 999, something new",
        "NVRM: Xid (PCI:",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(kernel_read(lines[i]).severity, KERNEL_WARN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_labelled_line_gets_its_severity),
        cmocka_unit_test(what_the_driver_calls_harmless_is_not_fatal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
