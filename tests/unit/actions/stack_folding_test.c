#include <stdio.h>

#include "core/actions/stack_folding.h"
#include "core/base/strbuf.h"
#include "tests/support/test.h"

static void add_rank(struct stack_folder *folder, const char *host, int rank, const char *innermost)
{
    char text[512];
    snprintf(text, sizeof text,
             "Process %d: sglang::scheduler_TP%d   \n"
             "Python v3.11.2 (/usr/bin/python3.11)\n\n"
             "Thread %d (idle): \"Thread-1\"\n    wait (threading.py:%d)\n"
             "Thread %d (active): \"MainThread\"\n    %s\n    run (scheduler.py:12)\n",
             4100 + rank, rank, rank, rank, rank, innermost);
    stack_folder_add(folder, host, text, NULL);
}

static void the_odd_rank_comes_first(void **state)
{
    (void)state;
    struct stack_folder *folder = stack_folder_new();
    for (int rank = 0; rank < 8; rank++)
        add_rank(folder, rank < 4 ? "gpu01" : "gpu02", rank,
                 rank == 5 ? "read (weight_utils.py:7)" : "barrier (distributed_c10d.py:9)");
    struct stack_report report = stack_folder_finish(folder);
    assert_int_equal(report.stack_count, 2);
    assert_string_equal(report.stacks[0].who, "gpu02: sglang::scheduler_TP5 (pid 4105)");
    assert_int_equal(report.stacks[0].frame_count, 2);
    assert_string_equal(report.stacks[0].frames[0], "read (weight_utils.py:7)");
    assert_string_equal(report.stacks[1].who, "7 processes on gpu01 and gpu02");
    stack_report_clear(&report);
}

static void equal_notes_are_said_once(void **state)
{
    (void)state;
    struct stack_folder *folder = stack_folder_new();
    stack_folder_add(folder, "a", "!no py-spy\n", NULL);
    stack_folder_add(folder, "b", "!no py-spy", NULL);
    stack_folder_add(folder, "c", NULL, "the link is down");
    struct stack_report report = stack_folder_finish(folder);
    assert_int_equal(report.stack_count, 0);
    assert_int_equal(report.note_count, 2);
    assert_string_equal(report.notes[0], "a and b: no py-spy");
    assert_string_equal(report.notes[1], "c: the link is down");
    stack_report_clear(&report);
}

static void a_stack_that_is_cut_says_so(void **state)
{
    (void)state;
    struct strbuf text = {0};
    strbuf_puts(&text, "Process 1: python\nThread 1 (active): \"MainThread\"\n");
    for (int depth = 0; depth < 300; depth++)
        strbuf_printf(&text, "    descend (model.py:%d)\n", depth);
    strbuf_puts(&text, "[output cut: 5 more bytes]\n");
    struct stack_folder *folder = stack_folder_new();
    stack_folder_add(folder, "a", text.data, NULL);
    struct stack_report report = stack_folder_finish(folder);
    assert_int_equal(report.stacks[0].frame_count, 201);
    assert_contains(report.stacks[0].frames[200], "left out");
    assert_contains(report.notes[0], "cut at 1 MiB");
    stack_report_clear(&report);
    strbuf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_odd_rank_comes_first),
        cmocka_unit_test(equal_notes_are_said_once),
        cmocka_unit_test(a_stack_that_is_cut_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
